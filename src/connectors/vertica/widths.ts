// Vertica alters no column by which a projection is segmented, and by default it segments by the first columns.
import { type Column, type ColumnType, type DecimalType, mostBytes } from '../../core/columns.js';
import type { Widths } from '../../database/sql/dialect.js';
import { nameList } from '../../database/sql/quoting.js';
import type { Volume } from '../../spi/plan.js';
import { declare, MAX_LONG, MAX_VARCHAR, parseType } from './types.js';

const HASH_ARGUMENTS = 32;
/** A smaller table can have a copy on every node. */
const REPLICATED_BYTES = 100e6;

/** A VARCHAR stays one, since the vendor advises against sorting or joining by a LONG type. */
function limit(type: ColumnType): number | undefined {
  if ((type.kind !== 'text' && type.kind !== 'binary') || type.padded) return undefined;
  return mostBytes(type) > MAX_VARCHAR ? MAX_LONG : MAX_VARCHAR;
}

const segmentedBy = (columns: Column[]) => `SEGMENTED BY HASH(${nameList(columns.slice(0, HASH_ARGUMENTS))}) ALL NODES`;

function spread(columns: Column[], positions: number[], { bytes = Infinity }: Volume) {
  const usable = columns.filter(({ type }) => type.kind !== 'boolean' && limit(type) !== MAX_LONG);
  const fixed = usable.filter(({ growsTo }) => !growsTo);
  const key = positions.map((position) => columns[position] as Column);
  const lasting = fixed.filter(({ type }) => type.kind !== 'decimal');
  const by =
    key.length > 0 && key.every((column) => fixed.includes(column)) ? key : lasting.length > 0 ? lasting : fixed;
  if (by.length > 0) return { columns, layout: segmentedBy(by) };
  // Of a large table of text alone, the column that is likely to vary most gets its full width now.
  const [widest] = usable
    .filter((column) => !key.includes(column))
    .toSorted((a, b) => mostBytes(b.type) - mostBytes(a.type));
  if (!widest || bytes < REPLICATED_BYTES) return { columns, layout: 'UNSEGMENTED ALL NODES' };
  const declared = declare({ kind: widest.type.kind === 'binary' ? 'binary' : 'text' });
  const full = { ...widest, declared, type: parseType(declared), growsTo: undefined };
  return { columns: columns.map((column) => (column === widest ? full : column)), layout: segmentedBy([full]) };
}

/** ALTER leaves the stored values as they are, so a NUMERIC keeps its scale, and its number of 64-bit words. */
export function canWiden(from: ColumnType, to: ColumnType): boolean {
  if (from.kind !== 'decimal' || to.kind !== 'decimal') return limit(from) !== undefined && limit(from) === limit(to);
  const words = ({ size }: DecimalType) => Math.floor(Number(size?.precision) / 19);
  return from.size?.scale === to.size?.scale && words(from) === words(to);
}

export const widths: Widths = { limit, spread, joinByLength: "ALTER SESSION SET JoinDefaultTupleFormat = 'variable'" };
