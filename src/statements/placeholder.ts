import type { Column } from '../core/columns.js';
import type { Placeholder } from '../core/plan.js';
import type { Dialect } from './dialect.js';

const literalOf = (value: string | null | undefined, column: Column, dialect: Dialect) =>
  typeof value === 'string' ? dialect.literal(value, column) : 'NULL';

/** The condition that selects the placeholder row. */
export function isPlaceholder({ values, key }: Placeholder, columns: Column[], dialect: Dialect): string {
  const equal = (column: Column, at: number) =>
    `${dialect.quote(column.name)} = ${literalOf(values[at], column, dialect)}`;
  return key.map((at) => equal(columns[at] as Column, at)).join(' AND ');
}

/** What follows the columns of an INSERT. */
export function placeholderValues({ values }: Placeholder, columns: Column[], dialect: Dialect): string {
  return `SELECT ${columns.map((column, at) => literalOf(values[at], column, dialect)).join(', ')}`;
}
