// Writes all that is made from the declarations, so that it cannot drift from them.
import './build.js';
import { writeFileSync } from 'node:fs';
import { root, run } from './shell.js';

const [{ jobSchema }, { referencePages }] = [await import('./job-schema.js'), await import('./reference.js')];
const files = { 'job.schema.json': JSON.stringify(jobSchema()), ...referencePages() };
for (const [path, text] of Object.entries(files)) writeFileSync(new URL(path, root), text);
run('npx', ['biome', 'format', '--write', ...Object.keys(files)]);
