import { type ColumnType, type DecimalType, mostBytes } from '../../core/columns.js';
import type { Widths } from '../../database/sql/dialect.js';
import { MAX_LONG, MAX_VARCHAR } from './types.js';

/** A VARCHAR stays one, since the vendor advises against sorting or joining by a LONG type. */
function limit(type: ColumnType): number | undefined {
  if ((type.kind !== 'text' && type.kind !== 'binary') || type.padded) return undefined;
  return mostBytes(type) > MAX_VARCHAR ? MAX_LONG : MAX_VARCHAR;
}

export const isLong = (type: ColumnType) => limit(type) === MAX_LONG;

/** ALTER leaves the stored values as they are, so a NUMERIC keeps its scale, and its number of 64-bit words. */
export function canWiden(from: ColumnType, to: ColumnType): boolean {
  if (from.kind !== 'decimal' || to.kind !== 'decimal') return limit(from) !== undefined && limit(from) === limit(to);
  const words = ({ size }: DecimalType) => Math.floor(Number(size?.precision) / 19);
  return from.size?.scale === to.size?.scale && words(from) === words(to);
}

export const widths: Widths = { limit, joinByLength: "ALTER SESSION SET JoinDefaultTupleFormat = 'variable'" };
