export { BulkhaulError } from '../core/errors.js';
export type { CopyOptions } from '../core/options.js';
export type { Plan } from '../core/plan.js';
export { copy, type Hooks, plan } from './copy.js';
export type { Report } from './report.js';
export { type VerifyReport, verify } from './verify.js';
export type { VerifyOptions } from './verify-options.js';
