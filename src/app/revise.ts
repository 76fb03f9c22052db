// Brings a stopped run into line with its job file, as that is now.

import { escapeBraces } from '../core/variables.js';
import { parseTableName } from '../database/sql/quoting.js';
import { abandon } from '../engine/abandon.js';
import { meansTheSame } from '../engine/meaning.js';
import { isUnlisted, loadOf, mayBeOnePlace, stepsOf } from '../engine/patterns.js';
import { broughtWith, schemaStepOf } from '../engine/schema-step.js';
import { type Entry, entryOf, TableSpec } from '../engine/table-spec.js';
import { type JobFile, readJobFile } from '../job/file.js';
import { type GivenInputs, inputsAgain } from '../job/inputs.js';
import { identityOf } from '../spi/address.js';
import type { GivenOptions } from '../spi/options.js';
import type { RunFlags, TableRecord, Task } from '../state/history.js';
import { specsOf } from './job-specs.js';

const STARTS_AGAIN = 'Its entry in the job file has changed. Starting the table again.';

/** The options that `resume` was given. */
type Overrides = Partial<GivenOptions>;

/** A load that the file asks for. `index` is its entry's place among the file's loads. */
interface Wanted {
  spec: TableSpec;
  index: number;
  position?: number;
}

/** The first release did not note `--only`, so there an entry that the run lacks stays out. */
function flagsOf(tasks: Task[]): RunFlags {
  const { from, cap, options } = tasks[0] as Task;
  const only = tasks.map((task) => String(task.from?.entry));
  return from?.flags ?? { only, maxSessions: cap, queue: options.queue };
}

function specsNow(tasks: Task[], file: JobFile, changes: Overrides): TableSpec[] {
  const flags = flagsOf(tasks);
  const only = flags.only?.filter((name) => file.entries.some((entry) => entry.enabled && entry.name === name));
  const { source, target, queue = flags.queue, ...rest } = changes;
  const given = Object.entries(rest).filter(([, value]) => value !== undefined);
  return specsOf(file, { ...flags, only, queue }).map((spec) => {
    // An address that is given again brings its password, for the tables that have that address.
    const again = Object.entries({ source, target }).filter(([side, address]) => {
      const sideOf = ({ addresses }: TableSpec) => identityOf(side === 'source' ? addresses.source : addresses.target);
      return address && sideOf(new TableSpec({ ...spec.given, [side]: address }, spec.placement)) === sideOf(spec);
    });
    const options = Object.fromEntries([...(spec.placement.exec ? [] : given), ...again]);
    const placement = { ...spec.placement, from: spec.placement.from && { ...spec.placement.from, flags } };
    return Object.assign(new TableSpec({ ...spec.given, ...options }, placement), { rivals: spec.rivals });
  });
}

/** A pattern keeps the tables that it had listed, unless the file may now give it others. */
async function expanded(spec: TableSpec, tasks: Task[], signal: AbortSignal): Promise<TableSpec[]> {
  const { entry, listing } = spec.placement.from ?? {};
  const own = tasks.filter(({ from, order }) => from?.entry === entry && order !== undefined);
  if (!isUnlisted(spec) || own.length === 0) return [spec];
  const loads = own.filter(({ step }) => step !== 'schema');
  if (loads.some(({ from, listed }) => !listed || from?.listing !== listing)) return stepsOf(spec, signal);
  const hasStep = loads.length < own.length || broughtWith(spec).length > 0;
  return [
    ...loads.flatMap(({ listed }) => (listed ? loadOf(spec, listed) : [])),
    ...(hasStep ? [schemaStepOf(spec)] : []),
  ];
}

/** Stands for a table that will not run, and knows only its place. */
function standIn({ task: { options, identities, name, step, from, cap } }: TableRecord): TableSpec {
  const { table, into } = options;
  const place = step === 'raw' ? options.rawTable : (into ?? (table && escapeBraces(table)));
  for (const target of [escapeBraces(identities.target), options.target]) {
    try {
      const spec = new TableSpec({ source: 'unread', target, into: place }, { name, from, cap });
      if (spec.task.identities.target === identities.target) return spec;
    } catch {}
  }
  return new TableSpec({ source: 'unread', target: 'unwritten' }, { name, from, cap });
}

/** Whether it takes the same rows to the same place, under whatever name and options. */
function isSameLoad(record: TableRecord, spec: TableSpec): boolean {
  const { task, targetKey } = record;
  if (task.exec || spec.placement.exec) return targetKey === spec.targetKey;
  const read = ({ options: { table, sql }, identities }: Task) =>
    JSON.stringify([identities.source, sql, table && parseTableName(table.toLowerCase(), '--table', true).name]);
  return read(task) === read(spec.task) && (targetKey === spec.targetKey || mayBeOnePlace(standIn(record), spec));
}

/** Gives each load the position of the table that it was, or else a new one. The surest matches are made first. */
function place(wanted: Wanted[], records: TableRecord[]): void {
  const named = ({ task }: TableRecord, { placement }: TableSpec) =>
    task.from?.entry === placement.from?.entry && task.name === placement.name;
  const tests: (typeof named)[] = [
    (record, spec) => named(record, spec) && record.targetKey === spec.targetKey && !(isUnlisted(spec) && record.plan),
    (record, spec) => record.targetKey === spec.targetKey && meansTheSame(record, spec),
    (record, spec) => named(record, spec) && isSameLoad(record, spec),
    isSameLoad,
    // A pattern may stand for more than the one table that its entry has loaded.
    (record, spec) => named(record, spec) && !(isUnlisted(spec) && record.plan),
  ];
  const free = new Set(records.keys());
  for (const test of tests) {
    for (const load of wanted.filter(({ position }) => position === undefined)) {
      load.position = [...free].find((position) => test(records[position] as TableRecord, load.spec));
      free.delete(load.position ?? -1);
    }
  }
  let next = records.length;
  for (const load of wanted) load.position ??= next++;
}

/** The loads by their positions in the run, with `after` and `order` to match. */
function positioned(wanted: Wanted[]): Map<number, TableSpec> {
  const firsts = new Map(wanted.toReversed().map(({ index, position }) => [index, Number(position)]));
  return new Map(
    wanted.map(({ spec, index, position }) => {
      spec.placement.after = spec.placement.after?.flatMap((earlier) => firsts.get(earlier) ?? []);
      spec.placement.order = spec.placement.listed || spec.placement.step === 'schema' ? firsts.get(index) : undefined;
      return [Number(position), spec];
    }),
  );
}

function finished(record: TableRecord, spec: TableSpec | undefined, changed: boolean): Entry {
  const { report, task } = record;
  const note = 'It was loaded before its entry changed, and is not loaded again.';
  if (report.status !== 'succeeded') report.rowsLoaded = report.rowsRead - report.rowsRejected;
  Object.assign(report, { status: 'succeeded', error: null });
  if (spec && changed && !report.warnings.includes(note)) report.warnings.push(note);
  record.task = { ...task, after: spec?.placement.after, order: spec?.placement.order };
  return { spec: spec ?? standIn(record), record };
}

function dropped(record: TableRecord): Entry {
  const { task, targetKey } = record;
  const spec = standIn(record);
  const warnings = ['Skipped, because the job file no longer asks for it.'];
  const report = { ...entryOf(spec).record.report, name: record.report.name, status: 'skipped', warnings } as const;
  const rest = { task: { ...task, after: undefined, order: undefined }, targetKey, phase: 'new', plan: null } as const;
  return { spec, record: { ...rest, report }, dropped: true };
}

interface Revision {
  changes: Overrides;
  /** The values of `--var` and `--set` that were not stored. */
  inputs: GivenInputs;
  /** When the run started, which is all that the first release noted of its date. */
  startedAt: number;
  stateFolder: string;
  signal: AbortSignal;
}

/**
 * What is published stays so. Every other table follows the file, and keeps its plan only if it means the same.
 * Positions do not move, since attempts and rejects are stored under them.
 */
export async function revise(records: TableRecord[], path: string, how: Revision): Promise<Entry[]> {
  const { changes, signal } = how;
  const tasks = records.map(({ task }) => task);
  const flags = flagsOf(tasks);
  const file = readJobFile(path, inputsAgain(flags.date ? flags : { firedAt: how.startedAt }, how.inputs));
  const wanted: Wanted[] = [];
  for (const [index, spec] of specsNow(tasks, file, changes).entries())
    for (const load of await expanded(spec, tasks, signal)) wanted.push({ spec: load, index });
  place(wanted, records);
  const specs = positioned(wanted);
  const targets = [...new Set([changes.target ?? [], file.entries.map(({ options }) => options.target)].flat())];

  // What an assertion found may have changed. It is spared only where it was the gate of loads that are all done.
  function isStillAsked(position: number): boolean {
    const waiting = [...specs].filter(([, { placement }]) => placement.after?.includes(position));
    return waiting.length === 0 || waiting.some(([at]) => records[at]?.report.status !== 'succeeded');
  }

  const entries: Entry[] = [];
  for (const [position, record] of records.entries()) {
    const spec = specs.get(position);
    const same = !!spec && meansTheSame(record, spec);
    const done = record.report.status === 'succeeded';
    const notes = same || done ? [] : [(await abandon(record, { ...how, targets, position })) ?? []].flat();
    if (spec?.placement.assertion && record.task.exec && (!done || isStillAsked(position))) entries.push(entryOf(spec));
    else if (done || (!same && record.phase === 'published')) entries.push(finished(record, spec, !same));
    else if (!spec) entries.push(dropped(record));
    else if (same) entries.push({ spec, record: { ...record, task: spec.task } });
    else entries.push({ ...entryOf(spec), notes: [...(record.plan ? [STARTS_AGAIN] : []), ...notes] });
    if (!spec) entries[position]?.record.report.warnings.push(...notes);
  }
  for (const [position, spec] of specs) entries[position] ??= entryOf(spec);

  // A pattern that is yet to be listed must not load again what an entry that is gone has published.
  const isOrphan = ({ phase, task }: TableRecord, at: number) => phase === 'published' && !task.exec && !specs.has(at);
  const published = records.filter(isOrphan).map(standIn);
  for (const { spec } of entries) if (isUnlisted(spec)) spec.rivals.push(...published);
  return entries;
}
