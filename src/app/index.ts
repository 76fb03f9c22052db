export { BulkhaulError } from '../core/errors.js';
export type { CopyOptions } from '../core/options.js';
export type { Plan } from '../core/plan.js';
export type { Report } from '../core/report.js';
export { copy, plan } from './copy.js';
export { type ResumeOptions, resume } from './resume.js';
export type { Hooks } from './table-run.js';
export { type VerifyReport, verify } from './verify.js';
export type { VerifyOptions } from './verify-options.js';
