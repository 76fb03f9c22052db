// The statements that compare staged rows with a target's. They are the same SQL on every database.
import type { Column } from '../../core/columns.js';
import type { Placeholder, TableName } from '../../spi/plan.js';
import type { Dialect, TargetDialect } from './dialect.js';
import { nameList, quoteName } from './quoting.js';

export const comparable = (columns: Column[], dialect: TargetDialect) =>
  columns.map((column) => dialect.comparable?.(column) ?? quoteName(column.name));

/** The columns by which rows are alike or differ. */
export const contentOf = (columns: Column[]) => columns.filter(({ audit }) => !audit);

export const staged = (rows: string) => `${rows} AS bulkhaul_staged`;

/** A column with the COLLATE clause under which the target compares it, where staging would not. */
export type Collated = Column & { collate?: string | undefined };

export const collated = (key: Collated[]) =>
  key.map(({ name, collate }) => quoteName(name) + (collate ? ` ${collate}` : '')).join(', ');

export function repeatedKeys(rows: string, key: Collated[]): string {
  return `SELECT ${collated(key)} FROM ${staged(rows)} GROUP BY ${collated(key)} HAVING COUNT(*) > 1`;
}

/** For each key, the rows with its highest cursor: one of them by ROW_NUMBER, or all that tie by RANK. */
export function latestRows(
  rows: string,
  columns: Column[],
  key: Collated[],
  cursor: Column,
  numbering: 'ROW_NUMBER' | 'RANK',
): string {
  const window = `PARTITION BY ${collated(key)} ORDER BY ${quoteName(cursor.name)} DESC NULLS LAST`;
  const numbered = `SELECT ${nameList(columns)}, ${numbering}() OVER (${window}) AS bulkhaul_place FROM ${staged(rows)}`;
  return `(SELECT ${nameList(columns)} FROM (${numbered}) AS numbered WHERE bulkhaul_place = 1)`;
}

export function distinctRows(rows: string, columns: Column[], dialect: TargetDialect): string {
  const list = comparable(columns, dialect).map((value, at) => `${value} AS ${quoteName(columns[at]?.name ?? '')}`);
  return `(SELECT DISTINCT ${list.join(', ')} FROM ${staged(rows)})`;
}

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

/**
 * How the target's rows are paired with staged ones by a key, in which NULL equals NULL.
 * `rows` is what follows FROM and is called `bulkhaul_staged`. `had` likewise, under the target's own name.
 */
export interface Match {
  /** The condition of a join. */
  on: string;
  /** Some staged key holds NULL. */
  hasNulls: boolean;
  /** The condition for a row of the target whose key is among the rows. */
  among(rows: string): string;
  notAmong(rows: string): string;
  /** What follows FROM for the rows whose key the target lacks. */
  unmatched(rows: string, had: string): string;
}

/**
 * Plain equality can use an index, so it serves where no staged key is NULL.
 * `spelling` keeps texts apart in a session that has a locale, which also allows none in a NOT IN of several columns.
 */
export function keyMatch(
  target: TableName,
  key: Column[],
  withNulls: boolean[],
  dialect: TargetDialect,
  spelling?: (value: string) => string,
): Match {
  const spell = ({ type }: Column, value: string) => (type.kind === 'text' ? spelling?.(value) : undefined);
  const table = quoteName(target.name);
  const pairs = key.map((column, at) => {
    const { name } = column;
    const [ours, theirs] = [`${table}.${quoteName(name)}`, `bulkhaul_staged.${quoteName(name)}`];
    const equal = withNulls[at] ? dialect.same(ours, theirs) : `${ours} = ${theirs}`;
    return spell(column, ours) ? `${equal} AND ${spell(column, ours)} = ${spell(column, theirs)}` : equal;
  });
  const on = pairs.join(' AND ');
  const [{ standIn }, hasNulls] = [dialect, withNulls.includes(true)];
  if (!standIn || !hasNulls) {
    const among = (rows: string) => `EXISTS (SELECT 1 FROM ${rows} WHERE ${on})`;
    const notAmong = (rows: string) => `NOT ${among(rows)}`;
    return { on, hasNulls, among, notAmong, unmatched: (rows, had) => `${rows} WHERE ${notAmong(had)}` };
  }

  // A DELETE takes no join, and IN never matches a NULL. So each column becomes two values that are not NULL.
  const withoutNulls = (owner: string) =>
    key
      .map((column) => {
        const value = `${owner}.${quoteName(column.name)}`;
        const known = spell(column, value) ?? `COALESCE(${value}, ${standIn(column)})`;
        return `${known}, CASE WHEN ${value} IS NULL THEN 1 ELSE 0 END`;
      })
      .join(', ');
  const listed = (operator: string) => (rows: string) =>
    `(${withoutNulls(table)}) ${operator} (SELECT ${withoutNulls('bulkhaul_staged')} FROM ${rows})`;
  return {
    on,
    hasNulls,
    among: listed('IN'),
    notAmong: listed('NOT IN'),
    unmatched: (rows, had) =>
      staged(`(SELECT bulkhaul_staged.* FROM ${rows}
        LEFT JOIN (SELECT ${nameList(key)}, 1 AS bulkhaul_found FROM ${had}) AS ${table} ON ${on}
        WHERE ${table}.bulkhaul_found IS NULL)`),
  };
}
