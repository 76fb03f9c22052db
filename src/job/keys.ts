// The keys of a job file: the options in snake case, and the few that only a job has.

import { closestMatch } from 'leven';
import type { Option } from '../spi/option.js';
import { declaredOptions } from '../spi/parse-options.js';

export const snakeCase = (key: string) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** These belong to a run, and not to one of its tables. */
const NOT_IN_JOBS = ['dryRun', 'state', 'queue'];

/** By each key in a job file, its option. `no_header` is to the file what `--no-header` is to the command line. */
export function optionKeys(): Map<string, Option & { name: string; negated?: boolean }> {
  const keys = Object.entries(declaredOptions()).flatMap(([name, option]) => {
    if (NOT_IN_JOBS.includes(name) || !(option.heading || name === 'source' || name === 'target')) return [];
    const negated = option.off &&
      !option.help && [`no_${snakeCase(name)}`, { ...option, name, help: option.off, negated: true }];
    return [[snakeCase(name), { ...option, name }], ...(negated ? [negated] : [])];
  });
  return new Map(keys as [string, Option & { name: string }][]);
}

export const JOB_KEYS = [
  'source',
  'target',
  'schedule',
  'max_sessions',
  'queue',
  'on_failure',
  'on_success',
  'retry',
  'vars',
  'defaults',
  'tables',
];
export const SCHEDULE_KEYS = ['cron', 'timezone'];
export const RETRY_KEYS = ['times', 'after'];
export const ENTRY_KEYS = ['enabled', 'after', 'exec', 'assert'];
const ON_TARGET_KEYS = ['enabled', 'after', 'target', 'timeout', 'warehouse'];
export const EXEC_KEYS = [...ON_TARGET_KEYS, 'exec', 'repeatable'];
export const ASSERT_KEYS = [...ON_TARGET_KEYS, 'assert'];

/** Where a key belongs that is spelled right, but stands in the wrong place. */
export function placeOfKey(key: string, atTop: boolean): string | undefined {
  if (!atTop && JOB_KEYS.includes(key)) return 'Put it at the top level of the file';
  if (NOT_IN_JOBS.map(snakeCase).includes(key)) return 'Give it as a flag of bulkhaul run';
  return atTop && optionKeys().has(key) ? 'Put it under defaults, or in an entry' : undefined;
}

export function nearest(given: string, known: string[]): string | undefined {
  const spelled = snakeCase(given.slice(0, 100))
    .replace(/^[-_]+/, '')
    .replaceAll('-', '_');
  return closestMatch(spelled, known);
}
