// From a job file's entries to the loads of one run.

import { createHash } from 'node:crypto';
import { splitAtCommas, unquote } from '../core/column-names.js';
import { dayAt } from '../core/days.js';
import { BulkhaulError, Mistakes, usageError } from '../core/errors.js';
import { hasTypedSecret, isPattern } from '../core/variables.js';
import { checkTakesSql } from '../engine/exec.js';
import { checkPattern, isUnlisted, rivalsOf } from '../engine/patterns.js';
import { TableSpec } from '../engine/table-spec.js';
import { type FileOptions, windowOptions } from '../files/options.js';
import { formatOf } from '../files/source/file-names.js';
import type { JobEntry } from '../job/entry.js';
import type { JobFile } from '../job/file.js';
import { nearest, optionKeys } from '../job/keys.js';
import { identityOf } from '../spi/address.js';
import { flagName, givenAmong, type OptionSet } from '../spi/option.js';
import type { GivenOptions } from '../spi/options.js';
import { declaredOptions } from '../spi/parse-options.js';
import { connectorOf, isFiles, optionsAmong, parseAddress, registry, substituteAddress } from '../spi/registry.js';
import { DEFAULT_CAP } from '../spi/sessions.js';
import type { RunFlags } from '../state/history.js';
import type { CopyOptions } from './registry.js';
import './registry.js';

export interface JobChoices {
  /** The names of the entries to run, without those that they come after. One item may list several, with commas. */
  only?: string | string[] | undefined;
  dryRun?: boolean | undefined;
  maxSessions?: number | string | undefined;
  queue?: string | undefined;
  /** In place of the file's, for every entry. */
  snapshotScope?: CopyOptions['snapshotScope'];
}

/** An item that is itself an entry's name stays whole, commas and all. */
function namesIn(only: string | string[], { entries, path }: JobFile): string[] {
  const names = entries.map(({ name }) => name);
  const split = (item: string) =>
    names.includes(item) || !/[^,]/.test(item) ? item : splitAtCommas(item).map(unquote);
  const wanted = [only].flat().flatMap(split);
  for (const name of names.length > 0 ? wanted : []) {
    const entry = entries[names.indexOf(name)];
    if (!entry) throw usageError(`${path} has no entry "${name}"`, `The nearest is ${nearest(name, names)}`);
    if (!entry.enabled)
      throw usageError(`${name} is not enabled`, `Enable it in the job file, or with --set ${name}.enabled=true`);
  }
  return wanted;
}

/** The names of all the entries that one comes after, through those that do not run as well. */
function ancestors({ entries }: JobFile, entry: JobEntry): Set<string> {
  const found = new Set(entry.after);
  for (const name of found)
    for (const earlier of entries.find((each) => each.name === name)?.after ?? []) found.add(earlier);
  return found;
}

/** A queue whose password was typed is left out. */
function flagsOf(
  { inputs }: JobFile,
  only: string[] | undefined,
  { maxSessions, snapshotScope, queue }: JobChoices,
): RunFlags {
  const storable = queue && !hasTypedSecret(queue);
  return { ...inputs, only, maxSessions, snapshotScope, ...(storable && { queue }) };
}

/** Changes with anything in the file that decides which tables its patterns have. It takes in no password. */
function listingOf({ entries }: JobFile): string {
  const place = (address: string) => {
    try {
      return identityOf(parseAddress(substituteAddress(address), 'source'));
    } catch {
      return '';
    }
  };
  const parts = entries.map(({ name, options: { source, target, table, exclude, into } }) => [
    name,
    [source, target].map(place),
    { table, exclude, into },
  ]);
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}

/** An entry with a zone of its own has its own today, unless the date was given. */
function dateFor({ timezone }: GivenOptions, { inputs: { date, firedAt }, timezone: usual }: JobFile): string {
  return firedAt !== undefined && timezone && timezone !== usual ? dayAt(firedAt, timezone) : date;
}

/** Notes each value that is wrong by itself, and gives whether there was none. */
function checkValues({ options, note, incomplete }: JobEntry): boolean {
  const declared = declaredOptions();
  const wrong = Object.entries(options).flatMap(([key, value]) => {
    const [issue] = declared[key]?.schema.safeParse(value, { jitless: true }).error?.issues ?? [];
    return issue && !(incomplete && value === '') ? usageError(`${flagName(key)} ${issue.message}`) : [];
  });
  for (const error of wrong) note(error);
  return wrong.length === 0;
}

/** Whether the load's source or target would refuse the option as having no effect, once they are opened. */
function isUntaken(name: string, { addresses, options }: TableSpec): boolean {
  const { connectors, formats } = registry;
  const { source, target } = addresses;
  const named = isFiles(source) && ((options as FileOptions).format ?? formatOf(source.path));
  const format =
    named && (formats.find(({ claims }) => claims?.(options)) ?? formats.find(({ names }) => named in names));
  const lacks = (own: OptionSet | undefined, offered: OptionSet) =>
    givenAmong(offered, options).includes(name) && !own?.[name];
  return (
    (['source', 'target'] as const).some((side) =>
      lacks(connectorOf(addresses[side])[side]?.options, optionsAmong(connectors.map((each) => each[side]))),
    ) ||
    lacks(optionsAmong([source, target].map(connectorOf)), optionsAmong(connectors)) ||
    (!!format && lacks(format.options, optionsAmong(formats))) ||
    (name in windowOptions && !(isFiles(source) && source.path.includes('{yyyy}'))) ||
    (name === 'method' && isFiles(target))
  );
}

const optionNamed = (key: string) => optionKeys().get(key)?.name ?? key;

/** The key that an error refuses as having no effect. */
function idleKeyOf(error: unknown): string | undefined {
  const flag = error instanceof BulkhaulError ? /^--([a-z-]+) has no effect/.exec(error.problem)?.[1] : undefined;
  return flag?.replaceAll('-', '_');
}

/** Gives none where the entry has a mistake, which it notes. It does without a `--set` for all that has no effect here. */
function stepsOf(entry: JobEntry, make: (entry: JobEntry) => TableSpec[]): TableSpec[] {
  if (!checkValues(entry) || entry.incomplete) return [];
  const general = entry.overrides.filter((override) => !override.entry && override.values.length > 0);
  try {
    const steps = make(entry);
    const untaken = general.find(({ key }) => isUntaken(optionNamed(key), steps[0] as TableSpec));
    if (untaken) return stepsOf(entry.without(untaken), make);
    for (const step of steps) step.overrides = entry.overrides.map(({ label }) => label);
    return steps;
  } catch (error) {
    const key = idleKeyOf(error) ?? '';
    const name = optionNamed(key);
    const idle = general.find((override) => optionNamed(override.key) === name);
    if (idle) return stepsOf(entry.without(idle), make);
    const isOverruled = key && entry.overrides.length > 0 && !entry.overrides.some((override) => override.key === key);
    entry.note(isOverruled ? usageError((error as BulkhaulError).problem, `Leave it out with --set ${key}=`) : error);
    // The other options may have mistakes of their own.
    const { [name]: refused, ...options } = entry.options as Record<string, unknown>;
    if (refused !== undefined) stepsOf({ ...entry, options: options as GivenOptions }, make);
    return [];
  }
}

/** Checks every option of a job file without connecting, and gives the loads to run. It throws all mistakes at once. */
export function specsOf(file: JobFile, given: JobChoices = {}): TableSpec[] {
  const { dryRun, maxSessions, snapshotScope, queue = file.queue } = given;
  const only = given.only === undefined ? undefined : namesIn(given.only, file);
  const [flags, listing] = [flagsOf(file, only, given), listingOf(file)];
  const cap = Number(maxSessions ?? file.maxSessions ?? DEFAULT_CAP);
  if (!Number.isInteger(cap) || cap < 1) throw usageError('--max-sessions must be a whole number from 1 up');
  const specs: TableSpec[] = [];

  function make({ name, exec, assertion, repeatable, variables, options }: JobEntry): TableSpec[] {
    const from = { file: file.path, entry: name, flags, listing };
    const placement = {
      name,
      exec,
      ...(assertion && { assertion }),
      repeatable,
      variables,
      values: file.values,
      cap,
      from,
    };
    const ofRun = exec
      ? {}
      : { runDate: dateFor(options, file), ...(queue && { queue }), ...(snapshotScope && { snapshotScope }) };
    const steps = TableSpec.steps({ ...options, dryRun: !!dryRun, ...ofRun }, placement, specs.length);
    for (const step of steps) {
      const { source, target } = step.addresses;
      if ([source.shown, target.shown].includes('-'))
        throw usageError('a job cannot use standard input or output', 'Name a file');
      if (exec) checkTakesSql(assertion ? 'assert' : 'exec', target);
      checkPattern(step);
      if (isUnlisted(step)) step.rivals = rivalsOf(file, name);
    }
    return steps;
  }

  const placed = file.entries
    .filter(({ name, enabled }) => enabled && (only?.includes(name) ?? true))
    .flatMap((entry) => {
      const steps = stepsOf(entry, make);
      return steps.length > 0 ? { entry, steps, last: specs.push(...steps) - 1, before: ancestors(file, entry) } : [];
    });
  for (const own of placed) {
    const { entry, steps, before } = own;
    const [first] = steps as [TableSpec];
    first.placement.after = placed.filter((other) => before.has(other.entry.name)).map(({ last }) => last);
    const collides = (other: typeof own) =>
      !before.has(other.entry.name) &&
      !other.before.has(entry.name) &&
      other.steps.some(({ targetKey }) => steps.some((step) => step.targetKey === targetKey));
    const rival = !entry.exec && !isPattern(first.options.table) && placed.slice(0, placed.indexOf(own)).find(collides);
    if (rival)
      entry.note(
        usageError(
          `${rival.entry.name} loads the same place`,
          'Give one of the two entries an after key that names the other',
        ),
      );
  }
  const mistakes = file.mistakes();
  if (mistakes.length > 0) throw mistakes.length > 1 ? new Mistakes(mistakes) : mistakes[0];
  return specs;
}
