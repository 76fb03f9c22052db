// The types that a file's columns are written as.

import { type Column, type ColumnType, isUntyped, standardSize } from '../../core/columns.js';
import { targetError } from '../../core/errors.js';
import type { SourceDescription } from '../../spi/source.js';

const MAX_PRECISION = 38;
/** Decimals up to this size are kept in 64 bits. */
const SHORT_PRECISION = 18;

/** A file's column that has a type from its manifest or from `--type` is written as that type. */
export function intendedColumns(columns: Column[]): Column[] {
  return columns.map(({ intended, ...column }) => ({ ...column, type: intended ?? column.type }));
}

/** The size of an exact number, if warehouses have a type for it. */
export function portableSize(type: ColumnType): { precision: number; scale: number } | undefined {
  const size = (type.kind === 'integer' || type.kind === 'decimal') && standardSize(type);
  return size && size.precision <= MAX_PRECISION && size.scale < MAX_PRECISION ? size : undefined;
}

/** A file's text gets the type that a new table would give it. With `sized`, a decimal gets the size of its values. */
export async function inferredColumns(
  { columns, measure, increment }: SourceDescription,
  sized: boolean,
): Promise<Column[]> {
  const given = intendedColumns(columns);
  // The next increment goes into the same table, and may need more digits.
  const unsized = (type: ColumnType) => sized && !increment && type.kind === 'decimal' && !type.size;
  const open = given.flatMap((column, at) => (isUntyped(column) || unsized(column.type) ? at : []));
  const extents = open.length > 0 ? await measure(open) : [];
  return given.map((column, at): Column => {
    const extent = extents[open.indexOf(at)];
    if (!extent) return column;
    const type = extent.type ?? (isUntyped(column) ? { kind: 'text' } : column.type);
    const { digits, scale } = extent.number ?? { digits: Infinity, scale: 0 };
    const precision = [SHORT_PRECISION, MAX_PRECISION].find((most) => digits + scale <= most);
    return { ...column, type: unsized(type) && precision ? { kind: 'decimal', size: { precision, scale } } : type };
  });
}

/** Where columns are found by name, readers must be able to tell each from the others. */
export function checkNames(columns: Column[], title: string): void {
  const seen = new Map<string, string>();
  const refusal = (problem: string) => targetError('column_refused', problem, 'Change it with --rename');
  for (const { name } of columns) {
    const twin = seen.get(name.toLowerCase());
    if (twin) throw refusal(`"${twin}" and "${name}" differ only in case, which readers of ${title} cannot tell apart`);
    if (name === '' || name.includes('\0'))
      throw refusal(`A column's name is empty or holds NUL, which readers of ${title} refuse`);
    seen.set(name.toLowerCase(), name);
  }
}
