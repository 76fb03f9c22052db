// A column that a source loses would be emptied, or go stale, without a word. So the log remembers what each load filled.

import { createHash } from 'node:crypto';
import { isLeftOut } from '../../core/column-names.js';
import type { Column } from '../../core/columns.js';
import type { Mode } from '../../spi/mode.js';
import type { Plan } from '../../spi/plan.js';
import { modeNamed } from '../../spi/registry.js';
import type { Session } from '../../spi/session.js';
import type { TableOptions } from '../options.js';
import { quoteName, quoteTable, showTable } from '../sql/quoting.js';
import type { Table, TableColumn } from '../table.js';
import { columnRefused } from './columns.js';
import { type Filled, fileEvents, type History, inEntries, type LogEvent, type Published } from './log-entries.js';
import { type TablePlan, workTables } from './staging/work-tables.js';

/** The source's last load. A file with a new name each day is a new source, so for that it is the last load of its kind. */
function lastFilled({ loads }: History, cursorKey: string, mode: Mode): Filled | undefined {
  const alike = loads.filter((load) => !load.mode || (load.columns && !modeNamed(load.mode).inserts === !mode.inserts));
  const last = alike.findLast((load) => load.cursorKey === cursorKey) ?? alike.at(-1);
  if (!last?.columns) return undefined;
  const later = loads.slice(loads.indexOf(last) + 1).flatMap(({ columns }) => columns?.filled ?? []);
  return { ...last.columns, cleared: last.columns.cleared.filter((name) => !later.includes(name)) };
}

/**
 * Where the log has no names, a replace is sure to lose what a column holds. An update leaves it stale only if our
 * loads put it there, and not if the table is someone else's.
 */
function wouldHarm({ loads }: History, mode: Mode): boolean {
  return !!mode.replaces || (!mode.appends && !!loads[0]?.fresh && !loads[0].columns);
}

async function holdingValues(session: Session, rows: string, columns: TableColumn[]): Promise<TableColumn[]> {
  if (columns.length === 0) return [];
  const counts = columns.map(({ name }) => `COUNT(${quoteName(name)})`);
  const [row = []] = await session.query(`SELECT ${counts.join(', ')} FROM ${rows}`);
  return columns.filter((_, at) => row[at] !== '0');
}

interface Planned {
  table: Table;
  history: History;
  cursorKey: string;
  /** The columns that this load fills, as the table names them. */
  names: string[];
  /** Those that it fills with what is no value of the source's. */
  own: string[];
  /** Selects the rows that it replaces, where those are not all. */
  slice: string | undefined;
}

/** Compares the columns of a load with those of the last, and refuses one that has lost some. */
export async function compareFilled(
  session: Session,
  { table, history, cursorKey, names, own, slice }: Planned,
  options: TableOptions,
): Promise<Pick<TablePlan, 'unfilled' | 'cleared'>> {
  const { mode, columns: chosen, onMissingColumn } = options;
  const last = lastFilled(history, cursorKey, mode);
  const isNew = (name: string) => !table.columns.some((column) => column.name === name);
  const unfilled = names.filter((name) => isNew(name) || (last && !last.filled.includes(name)));
  // Whoever lists the columns means to leave the others out.
  if (chosen && !onMissingColumn) return { unfilled };
  const isMeant = (column: Column) => own.includes(column.name) || (isLeftOut(options, column) && !onMissingColumn);
  const absent = table.columns.filter(
    (column) => column.fill !== 'computed' && !names.includes(column.name) && !isMeant(column),
  );
  const lost = absent.filter(({ name, fill }) =>
    last ? last.filled.includes(name) : fill === 'null' && wouldHarm(history, mode),
  );
  const listed = (columns: TableColumn[]) => columns.map(({ name }) => `"${name}"`).join(', ');
  const valued = await holdingValues(session, quoteTable(table) + (slice && !last ? ` WHERE ${slice}` : ''), lost);
  const accepted = onMissingColumn === 'null';
  if (valued.length > 0 && !accepted)
    throw columnRefused(
      `The source lacks ${listed(valued)}, which ${last ? 'the last load filled' : 'holds values'} in ${showTable(table)}`,
      'Give --rename if it has a new name, --on-missing-column null to load NULL, or --columns to load only some columns',
    );
  const required = valued.filter(({ nullable }) => !nullable);
  if (required.length > 0)
    throw columnRefused(
      `The source lacks ${listed(required)}, which is NOT NULL in ${showTable(table)}`,
      'Allow NULL there, or give --columns in place of --on-missing-column',
    );
  const emptied = accepted && last ? lost : valued;
  // A row that no load has touched since still has its old value, so the column stays cleared.
  const cleared = absent.filter(
    (column) => column.nullable && (emptied.includes(column) || last?.cleared.includes(column.name)),
  );
  return { unfilled, cleared: cleared.map(({ fill: _, ...column }) => column) };
}

/** The digest that a publish stores of its columns, and the entries that spell it out unless the log has them. */
function describeFilled(plan: Plan, history: History): { digest?: string; events: LogEvent[] } {
  const { write, mode, delivery } = plan;
  if (modeNamed(mode).keysAlone || write.columns[0]?.fields || delivery?.files.length === 0) return { events: [] };
  const [filled = [], cleared = []] = [write.columns.filter(({ audit }) => !audit), workTables(plan).cleared ?? []].map(
    (columns) => columns.map(({ name }) => name).sort(),
  );
  const digest = createHash('sha256')
    .update(JSON.stringify([filled, cleared]))
    .digest('hex')
    .slice(0, 32);
  if (history.columnsOf(digest)) return { digest, events: [] };
  const events = [
    ...inEntries(filled).map((names): LogEvent => ({ kind: 'columns', digest, filled: names, cleared: [] })),
    ...inEntries(cleared).map((names): LogEvent => ({ kind: 'columns', digest, filled: [], cleared: names })),
  ];
  return { digest, events };
}

export function hashedOf(from: Column[], to: Column[]): Published['hashed'] {
  const keyId = from.find(({ hashed }) => hashed)?.hashed?.keyId;
  return keyId === undefined
    ? undefined
    : { keyId, names: to.flatMap(({ name }, at) => (from[at]?.hashed ? name : [])) };
}

/** Hashes of two keys never join, and clear values beside hashes are a leak. */
export function checkHashedAlike(table: Table, { loads }: History, to: Column[], hashed: Published['hashed']): void {
  const keyFor = (of: Published['hashed'], name: string) => (of?.names.includes(name) ? of.keyId : undefined);
  for (const { name } of to) {
    const last = loads.findLast(({ columns, mode }) => !mode || columns?.filled.includes(name));
    const [was, now] = [keyFor(last?.hashed, name), keyFor(hashed, name)];
    if (!last || was === now || !table.columns.some((column) => column.name === name)) continue;
    const held =
      was && now
        ? 'hashes of another BULKHAUL_HASH_KEY'
        : was
          ? 'hashes, and this load has no --hash for it'
          : 'unhashed values';
    throw columnRefused(
      `Column "${name}" of ${showTable(table)} holds ${held}`,
      'Keep --hash and its key as they were, or load every row anew: with --mode replace, or into an empty table',
    );
  }
}

/** Adds a publish to the log, after its files and its columns. */
export async function logPublish(
  { plan, history, log }: { plan: Plan; history: History; log(event: LogEvent, follows?: boolean): Promise<void> },
  event: Extract<LogEvent, Published>,
): Promise<void> {
  const { digest, events } = describeFilled(plan, history);
  const files = plan.delivery ? fileEvents(plan.delivery) : [];
  for (const each of [...files, ...events]) await log(each, true);
  await log({ ...event, filled: digest });
}
