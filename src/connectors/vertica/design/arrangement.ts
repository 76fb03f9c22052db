// How a new table is sorted, segmented and partitioned. Vertica alters no column by which a table is segmented or
// partitioned, and by itself it would segment by the first columns, whatever they are.

import { positionsOf } from '../../../core/column-names.js';
import { type Column, mostBytes } from '../../../core/columns.js';
import { usageError } from '../../../core/errors.js';
import type { TargetDialect, Unarranged } from '../../../database/sql/dialect.js';
import { mayRead } from '../../../database/sql/mentions.js';
import { nameList } from '../../../database/sql/quoting.js';
import { fragment } from '../../../database/sql/user-sql.js';
import { orderClause, spreadClause } from '../../../database/target/form.js';
import type { TableForm } from '../../../spi/plan.js';
import type { VerticaOptions } from '../options.js';
import { declare, HASH_ARGUMENTS, parseType } from '../types.js';
import { isLong } from '../widths.js';

/** A smaller table is best joined from a copy on every node. */
const REPLICATED = { rows: 100_000, bytes: 100e6 };

const hashOf = (columns: Pick<Column, 'name'>[]) => `HASH(${nameList(columns.slice(0, HASH_ARGUMENTS))})`;
const namesOf = (columns: Pick<Column, 'name'>[]) => columns.map(({ name }) => name);

export const laidOutBy: NonNullable<TargetDialect['laidOutBy']> = (key) =>
  key.some(({ type }) => type && isLong(type)) ? undefined : orderClause(namesOf(key)) + spreadClause(hashOf(key));

/** The columns to segment by, of which none need ever grow. None for a copy on every node. */
function spread({ columns, volume: { rows = 0, bytes = Infinity }, grows }: Unarranged, key: Column[]): Column[] {
  if (!grows && rows < REPLICATED.rows && bytes < REPLICATED.bytes) return [];
  const usable = columns.filter(({ type }) => type.kind !== 'boolean' && !isLong(type));
  const fixed = usable.filter(({ growsTo }) => !growsTo);
  if (key.length > 0 && key.every((column) => fixed.includes(column))) return key;
  const lasting = fixed.filter(({ type }) => type.kind !== 'decimal');
  if (fixed.length > 0 || bytes < REPLICATED.bytes) return lasting.length > 0 ? lasting : fixed;
  // Of a large table of text alone, this is the column that is likely to vary most.
  const others = usable.filter((column) => !key.includes(column));
  return others.toSorted((a, b) => mostBytes(b.type) - mostBytes(a.type)).slice(0, 1);
}

/** It cannot be widened later, so it gets its full width now. */
function atFullWidth(column: Column): Column {
  const declared = declare({ kind: column.type.kind === 'binary' ? 'binary' : 'text' });
  return { ...column, declared, type: parseType(declared), growsTo: undefined };
}

function chosen(columns: Column[], items: string[] | undefined, flag: string): Column[] | undefined {
  const found = items && positionsOf(items, columns, columns, flag).map((at) => columns[at] as Column);
  const long = found?.find(({ type }) => isLong(type));
  if (long) throw usageError(`${flag} names "${long.name}", which is ${long.declared}`, 'Name a shorter column');
  return found;
}

export function layOut(table: Unarranged): { columns: Column[]; form: TableForm } {
  const { orderBy, segmentBy, partitionBy } = (table.options ?? {}) as Partial<VerticaOptions>;
  const form = { ...table.form };
  if (partitionBy) form.clause = `PARTITION BY ${fragment(partitionBy, '--partition-by')}`;
  const sorted = chosen(table.columns, orderBy, '--order-by');
  const isNone = segmentBy?.join().trim().toLowerCase() === 'none';
  const asked = isNone ? [] : chosen(table.columns, segmentBy, '--segment-by');
  const main = form.projections?.find(({ isSuper }) => isSuper);
  const kept = form.projections?.map(({ segmentation }, at, all) => (asked && all[at] === main ? '' : segmentation));
  // The source cannot widen these either.
  const bound = [form.constraint, partitionBy ? '' : form.clause, ...(kept ?? [])].filter(Boolean).join(' ');
  const columns = table.columns.map((column) =>
    mayRead(bound, column.name) ? { ...column, growsTo: undefined } : column,
  );
  const key = table.key.map((position) => columns[position] as Column);
  const by = asked ?? (main ? undefined : spread({ ...table, columns }, key));
  const segmentation = by?.length ? hashOf(by) : undefined;
  if (main) {
    const arranged = { ...main, ...(sorted && { orderBy: namesOf(sorted) }), ...(by && { segmentation }) };
    form.projections = form.projections?.map((projection) => (projection === main ? arranged : projection));
  } else {
    const order = sorted ?? key.filter(({ type }) => !isLong(type));
    form.layout = orderClause(namesOf(order)) + spreadClause(segmentation);
  }
  const isFrozen = ({ name, growsTo }: Column) =>
    !!growsTo && (!!by?.some((each) => each.name === name) || mayRead(partitionBy ?? '', name));
  return { columns: columns.map((column) => (isFrozen(column) ? atFullWidth(column) : column)), form };
}
