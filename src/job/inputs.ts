// `--var`, `--set` and `--date`. No error repeats a value, which may be a secret.

import { isDay } from '../core/days.js';
import { usageError } from '../core/errors.js';
import { hasTypedSecret } from '../core/variables.js';
import type { RunInputs } from '../spi/run-inputs.js';
import { nearest, optionKeys, snakeCase } from './keys.js';

/** NAME=VALUE items, or a mapping. */
export type Pairs = string | string[] | Record<string, string | number | boolean>;

export interface GivenInputs {
  /** Values for the file's `vars`. */
  var?: Pairs | undefined;
  /** Options in place of the file's, each as KEY or ENTRY.KEY. */
  set?: Pairs | undefined;
  /** The run's date, as YYYY-MM-DD. */
  date?: string | undefined;
  /** The instant at which the run was due, in milliseconds. Without `date`, its day is the run's. */
  firedAt?: number | undefined;
}

/** One key of `--set`. */
export interface Override {
  /** As KEY or ENTRY.KEY. */
  label: string;
  /** Absent where it is for every entry on which it has an effect. */
  entry: string | undefined;
  key: string;
  /** Empty where the key is to be left out. */
  values: string[];
}

const itemsOf = (pairs: Pairs = []) =>
  typeof pairs === 'string' || Array.isArray(pairs)
    ? [pairs].flat()
    : Object.entries(pairs).map(([name, value]) => `${name}=${value}`);

export function checkDay(day: string | undefined, flag: string): void {
  if (day !== undefined && !isDay(day)) throw usageError(`${flag} must be a date such as 2026-12-31`);
}

export function parseInputs(given: GivenInputs): RunInputs {
  const values = new Map<string, string>();
  for (const item of itemsOf(given.var)) {
    const [, name, value = ''] = /^(\w+)=(.*)$/s.exec(item) ?? [];
    if (!name) throw usageError('--var must be NAME=VALUE');
    if (name === 'date') throw usageError('--var cannot give the date', 'Use --date');
    if (values.has(name)) throw usageError(`--var ${name} was given twice`);
    values.set(name, value);
  }
  checkDay(given.date, '--date');
  const { date, firedAt } = given;
  return { var: Object.fromEntries(values), set: itemsOf(given.set), folder: process.cwd(), date, firedAt };
}

export function overrideOf(item: string): Override {
  const [, entry, spelled, value = ''] = /^(?:(.+?)\.)??([\w-]+)=(.*)$/s.exec(item) ?? [];
  if (!spelled) throw usageError('--set must be KEY=VALUE or ENTRY.KEY=VALUE');
  const key = snakeCase(spelled).replaceAll('-', '_');
  const known = [...optionKeys().keys(), ...(entry ? ['enabled', 'repeatable'] : [])];
  if (!known.includes(key))
    throw usageError(`--set names "${spelled}", which is not an option`, `The nearest is ${nearest(key, known)}`);
  return { label: entry ? `${entry}.${key}` : key, entry, key, values: value ? [value] : [] };
}

/** Those for one entry come last, and so win. */
export function overridesOf(items: string[] = []): Override[] {
  const byLabel = new Map<string, Override>();
  for (const override of items.map(overrideOf)) {
    const { label, key, values } = override;
    const earlier = byLabel.get(label);
    if (earlier && !optionKeys().get(key)?.repeatable) throw usageError(`--set ${label} was given twice`);
    byLabel.set(label, { ...override, values: [...(earlier?.values ?? []), ...values] });
  }
  return [...byLabel.values()].toSorted((a, b) => Number(!!a.entry) - Number(!!b.entry));
}

export function hasPassword({ key, values: [value = ''] }: Override): boolean {
  return (key === 'source' || key === 'target') && hasTypedSecret(value);
}

/** A stopped run's inputs, with those that were not stored. The others cannot change. */
export function inputsAgain(stored: RunInputs, given: GivenInputs): RunInputs {
  const { withheld = [], set: kept = [] } = stored;
  const again = parseInputs(given);
  const sets = (again.set ?? []).filter((item) => !kept.includes(item));
  const vars = Object.entries(again.var ?? {}).filter(([name, value]) => stored.var?.[name] !== value);
  const named = [...vars.map(([name]) => `--var ${name}`), ...sets.map((item) => `--set ${overrideOf(item).label}`)];
  const changed = named.find((flag) => !withheld.includes(flag));
  if (changed) throw usageError(`A resume cannot change ${changed}`, 'Leave it out, or start a new run');
  const missing = withheld.filter((flag) => !named.includes(flag));
  if (missing.length > 0)
    throw usageError(
      'The run was started with a value that may be a secret, so that value was not saved',
      `Give it again with ${missing.map((flag) => `${flag}=VALUE`).join(' ')}`,
    );
  return { ...stored, var: { ...stored.var, ...Object.fromEntries(vars) }, set: [...kept, ...sets] };
}
