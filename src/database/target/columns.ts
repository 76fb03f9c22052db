import { createHash } from 'node:crypto';
import { positionsOf } from '../../core/column-names.js';
import { type Column, type ColumnType, type Extent, findNamed, isUntyped, mostBytes } from '../../core/columns.js';
import { type BulkhaulError, targetError, usageError } from '../../core/errors.js';
import type { Options } from '../../spi/options.js';
import type { SchemaChange, Warned } from '../../spi/plan.js';
import type { SourceDescription } from '../../spi/source.js';
import { givenTypes } from '../../values/given-types.js';
import type { TableOptions } from '../options.js';
import { newNames, type TargetDialect } from '../sql/dialect.js';
import { showTable } from '../sql/quoting.js';
import type { Table } from '../table.js';
import type { Resized } from './staging/work-tables.js';

export function columnRefused(problem: string, remedy: string): BulkhaulError {
  return targetError('column_refused', problem, remedy);
}

/** PostgreSQL would shorten a long name without a word. */
export function checkName(name: string, dialect: TargetDialect, flag: string): void {
  if (Buffer.byteLength(name) <= dialect.maxNameBytes && !name.includes('\0')) return;
  const problem = name.includes('\0') ? 'holds a NUL character' : `is longer than ${dialect.maxNameBytes} bytes`;
  throw targetError(
    'name_refused',
    `The name ${JSON.stringify(name)} ${problem}, which ${dialect.name} does not allow`,
    `Give another with ${flag}`,
  );
}

function cut(name: string, bytes: number): string {
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(bytes));
  return name.slice(0, read).trimEnd();
}

/**
 * A file's header is seldom written for a database. Names that are too long are cut, and those that it could then
 * not tell apart get a suffix that depends on the name alone, so that tomorrow's file matches in any order.
 */
export function fitNames(
  columns: Column[],
  { name: database, maxNameBytes, ignoresCase }: TargetDialect,
): Warned<{ columns: Column[] }> {
  const within = (name: string, room: number) => (Buffer.byteLength(name) > room ? cut(name, room) : name);
  const folded = columns.map(({ name }) => within(ignoresCase ? name.toLowerCase() : name, maxNameBytes));
  const warnings: string[] = [];
  const fitted = columns.map((column, at) => {
    if (!isUntyped(column) || column.name !== column.sourceName) return column;
    const shared = folded.indexOf(folded[at] as string) !== folded.lastIndexOf(folded[at] as string);
    const plain = column.name === folded[at];
    const suffix = shared && !plain ? `_${createHash('sha256').update(column.name).digest('hex').slice(0, 6)}` : '';
    const name = within(column.name, maxNameBytes - suffix.length) + suffix;
    if (name !== column.name)
      warnings.push(`Column "${column.name}" is "${name}" in ${database}. --rename gives it another name.`);
    return { ...column, name };
  });
  return { columns: fitted, warnings };
}

/** The bytes of the longest value in each of the source's columns at these positions. */
export async function lengthsOf(description: SourceDescription, positions: number[]): Promise<number[]> {
  if (positions.length === 0) return [];
  return description.lengths?.(positions) ?? (await description.measure(positions)).map(({ bytes }) => bytes);
}

export function mayGrow<C extends Column>(column: C, { widths }: TargetDialect): C {
  const growsTo = widths?.limit(column.type);
  return growsTo && growsTo > mostBytes(column.type) ? { ...column, growsTo } : column;
}

/** A decimal whose size is only that of today's values. */
function withRoomToGrow(
  from: Column,
  type: ColumnType,
  extent: Extent | undefined,
  dialect: TargetDialect,
): ColumnType {
  if (type.kind !== 'decimal' || (type.size && (from.intended || !(from.inferred || isUntyped(from))))) return type;
  const size =
    extent?.number ?? (type.size && { digits: type.size.precision - type.size.scale, scale: type.size.scale });
  return (size && dialect.roomy?.(size)) || type;
}

/** The columns to create for the source's at these positions. */
export async function newColumns(
  description: SourceDescription,
  dialect: TargetDialect,
  positions: number[],
): Promise<Column[]> {
  const at = (position: number) => description.columns[position] as Column;
  const seen = new Map<string, string>();
  for (const { name } of positions.map(at)) {
    checkName(name, dialect, '--rename');
    const folded = dialect.ignoresCase ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : name;
    const twin = seen.get(folded);
    if (twin)
      throw columnRefused(
        `"${twin}" and "${name}" are the same column name in ${dialect.name}`,
        'Change one with --rename',
      );
    seen.set(folded, name);
  }
  const kept = ({ declared, custom, intended }: Column) =>
    description.dialect === dialect.name && !custom && !intended ? declared : undefined;
  const wanted = (column: Column) => (isUntyped(column) ? column.type : (column.intended ?? column.type));
  // A number or a time that is to be text is no longer than its type allows.
  const spelled = (column: Column) =>
    wanted(column).kind !== column.type.kind && mostBytes(column.type) < Infinity
      ? { bytes: mostBytes(column.type) }
      : undefined;
  const measured = (column: Column) =>
    isUntyped(column) || (!kept(column) && !spelled(column) && dialect.needsExtent(wanted(column)));
  const unbounded = positions.filter((position) => measured(at(position)));
  const extents = unbounded.length > 0 ? await description.measure(unbounded) : [];
  if (dialect.widths && description.lengths) {
    // A column whose type was given has not been read.
    const unread = extents.filter(({ bytes, type }) => bytes === 0 && type && dialect.needsExtent(type));
    const lengths = await lengthsOf(
      description,
      unread.map((extent) => unbounded[extents.indexOf(extent)] as number),
    );
    for (const [index, extent] of unread.entries()) extent.bytes = lengths[index] ?? 0;
  }
  const names = newNames(
    description.columns.map(({ name }) => name),
    dialect,
  );
  return positions.map((position) => {
    const from = at(position);
    const name = names[position] as string;
    const extent: Extent | undefined = extents[unbounded.indexOf(position)] ?? spelled(from);
    const type = extent?.type ?? wanted(from);
    const declared = kept(from) ?? dialect.declare(withRoomToGrow(from, type, extent, dialect), extent);
    const column = { name, nullable: from.nullable, declared, type: dialect.parseType(declared) };
    if (!isUntyped(from) && from.intended?.kind === 'decimal' && column.type.kind === 'text')
      throw columnRefused(
        `${dialect.name} has no decimal type wide enough for every value that "${from.name}" could hold`,
        'Give its size in --type, such as decimal(18,2)',
      );
    // A width that is taken over grows too, since the source's may.
    const isFixed = from.audit || from.hashed || (from.intended && !dialect.needsExtent(type));
    return isFixed ? column : mayGrow(column, dialect);
  });
}

export interface Matched {
  /** The positions of the source's columns that the table takes. */
  taken: number[];
  /** The table's side of each. */
  columns: Column[];
  /** The positions, among those, of the columns that must be added first. */
  added: number[];
}

/** Matches the `wanted` source columns to an existing table's by name. */
export async function matchColumns(
  description: SourceDescription,
  wanted: number[],
  table: Table,
  dialect: TargetDialect,
  { mode, onNewColumn = 'fail' }: TableOptions,
  /** The columns that the mode fills. */
  own: string[],
): Promise<Matched> {
  const shown = showTable(table);
  const fillable = table.columns.filter(({ fill }) => fill !== 'computed');
  const isAudit = (position: number) => !!description.columns[position]?.audit;
  const match = (position: number) =>
    findNamed(table.columns, description.columns[position]?.name ?? '') ??
    (description.positional && !isAudit(position) ? fillable[position] : undefined);
  const unknown = wanted.filter((position) => !match(position) && !isAudit(position));
  const mayLackHeader = description.positional === false && !description.headless && unknown.length === wanted.length;
  const orNoHeader = mayLackHeader ? ', or --no-header if the first row is data' : '';
  if (unknown.length > 0 && onNewColumn === 'fail') {
    const names = unknown.map((position) => `"${description.columns[position]?.name}"`).join(', ');
    throw columnRefused(
      `${shown} has no column ${names}`,
      `Use --on-new-column add or ignore, or --rename${orNoHeader}`,
    );
  }
  // Whoever asks for an audit asks for its columns.
  const taken = wanted.filter((position) => match(position) || isAudit(position) || onNewColumn === 'add');
  if (taken.every(isAudit))
    throw columnRefused(`${shown} has none of the source's columns`, `Check --into, or use --rename${orNoHeader}`);
  const lacking = taken.filter((position) => !match(position));
  const additions = await newColumns(description, dialect, lacking);
  const matched = taken.flatMap((position) => match(position) ?? []);
  const { inserts } = mode;
  for (const column of table.columns) {
    const feeds = matched.filter((each) => each === column).length;
    if (feeds > 1)
      throw columnRefused(`Two source columns match "${column.name}" of ${shown}`, 'Change one with --rename');
    if (feeds === 1 && inserts && column.fill === 'computed')
      throw columnRefused(`${shown} computes column "${column.name}" itself`, 'Leave it out with --columns');
    if (feeds === 0 && inserts && !column.nullable && column.fill === 'null' && !own.includes(column.name))
      throw columnRefused(
        `Column "${column.name}" of ${shown} is NOT NULL, and the source has no such column`,
        'Supply it with --rename or --sql, or give it a default',
      );
  }
  const columns = taken.map((position): Column => {
    const existing = match(position);
    // The rows that the table already has will hold NULL there.
    if (!existing) return { ...(additions[lacking.indexOf(position)] as Column), nullable: true };
    const { fill: _, ...column } = existing;
    return column;
  });
  return { taken, columns, added: [...taken.keys()].filter((at) => !match(taken[at] as number)) };
}

/** Takes a column's name in the target, or else in the source. */
export const positionOf = ({ columns }: SourceDescription, name: string, flag: string) =>
  positionsOf([name], columns, columns, flag)[0] as number;

/** The positions of the key by which a load finds rows. `--changes` goes by the source's own, unless one is given. */
export async function loadKey(
  description: SourceDescription,
  { key, changes }: Options,
): Promise<number[] | undefined> {
  const { columns } = description;
  if (key || !changes) return key && positionsOf(key, columns, columns, '--key');
  const own = await description.key?.();
  if (!own)
    throw usageError(
      '--changes needs a key, and no primary key of the source is copied',
      'Name its columns with --key',
    );
  return own.names.map((name) => columns.findIndex(({ sourceName }) => sourceName === name));
}

/** A manifest's types are as open to change as the source that they came from. */
export const isTypeGiven = (column: Column | undefined, options: Options) =>
  !!column?.intended && !!findNamed(givenTypes(options), column.sourceName ?? column.name);

export function schemaChanges({ columns: had }: Table, columns: Column[], resized: Resized[]): SchemaChange[] {
  return columns.flatMap(({ name: column, declared: to = '' }): SchemaChange[] => {
    if (!had.some(({ name }) => name === column)) return [{ change: 'added', column, from: null, to }];
    const from = resized.find(({ name, altered }) => altered && name === column)?.declared;
    return from ? [{ change: 'widened', column, from, to }] : [];
  });
}
