// Writes job.schema.json from the options, so that the two cannot drift apart.
import './build.js';
import { writeFileSync } from 'node:fs';
import { root, run } from './shell.js';

const { COPY_FLAGS } = await import('../dist/cli/flags.js');
const { jobSchema } = await import('../dist/job/schema.js');

const flags = Object.values(COPY_FLAGS).flat();
const help = (key) => flags.find(([flag]) => flag.split(' ')[0] === `--${key.replaceAll('_', '-')}`)?.[1];
writeFileSync(new URL('job.schema.json', root), JSON.stringify(jobSchema(help)));
run('npx', ['biome', 'format', '--write', 'job.schema.json']);
