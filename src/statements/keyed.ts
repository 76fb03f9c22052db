// The statements that compare staged rows with a target's. They are the same SQL on every database.
import type { Column } from '../core/columns.js';
import type { TableName } from '../core/plan.js';
import type { TargetDialect } from './dialect.js';
import { nameList, quoteName, quoteTable } from './quoting.js';

const comparable = (columns: Column[], dialect: TargetDialect) =>
  columns.map((column) => dialect.comparable?.(column) ?? quoteName(column.name));

/** Joins the target to rows called `staged`. Plain equality can use an index, so it serves where no key is NULL. */
export function keyMatch(target: TableName, key: Column[], withNulls: boolean[], dialect: TargetDialect): string {
  const pairs = key.map(({ name }, at) => {
    const [ours, theirs] = [`${quoteName(target.name)}.${quoteName(name)}`, `bulkhaul_staged.${quoteName(name)}`];
    return withNulls[at] ? dialect.same(ours, theirs) : `${ours} = ${theirs}`;
  });
  return pairs.join(' AND ');
}

export const staged = (rows: string) => `${rows} AS bulkhaul_staged`;

export function repeatedKeys(rows: string, key: Column[]): string {
  return `SELECT ${nameList(key)} FROM ${staged(rows)} GROUP BY ${nameList(key)} HAVING COUNT(*) > 1`;
}

/** For each key, the rows with its highest cursor: one of them by ROW_NUMBER, or all that tie by RANK. */
export function latestRows(
  rows: string,
  columns: Column[],
  key: Column[],
  cursor: Column,
  numbering: 'ROW_NUMBER' | 'RANK',
): string {
  const window = `PARTITION BY ${nameList(key)} ORDER BY ${quoteName(cursor.name)} DESC NULLS LAST`;
  const numbered = `SELECT ${nameList(columns)}, ${numbering}() OVER (${window}) AS bulkhaul_place FROM ${staged(rows)}`;
  return `(SELECT ${nameList(columns)} FROM (${numbered}) AS numbered WHERE bulkhaul_place = 1)`;
}

export function distinctRows(rows: string, columns: Column[], dialect: TargetDialect): string {
  const list = comparable(columns, dialect).map((value, at) => `${value} AS ${quoteName(columns[at]?.name ?? '')}`);
  return `(SELECT DISTINCT ${list.join(', ')} FROM ${staged(rows)})`;
}

/**
 * The staged rows less those of the target's window, as multisets. Among equal rows the target's are numbered
 * first, so with n of them, the staged ones numbered up to 2n are the ones it already has.
 */
export function newRows(
  staging: TableName,
  target: TableName,
  window: string | undefined,
  columns: Column[],
  dialect: TargetDialect,
): string {
  const names = nameList(columns);
  const both = `SELECT ${names}, 1 AS bulkhaul_old FROM ${quoteTable(target)}${window ? ` WHERE ${window}` : ''}
    UNION ALL SELECT ${names}, 0 FROM ${quoteTable(staging)}`;
  const equal = `PARTITION BY ${comparable(columns, dialect).join(', ')}`;
  return `SELECT ${names} FROM (SELECT ${names}, bulkhaul_old,
      ROW_NUMBER() OVER (${equal} ORDER BY bulkhaul_old DESC) AS bulkhaul_place,
      SUM(bulkhaul_old) OVER (${equal}) AS bulkhaul_had
    FROM (${both}) AS together) AS numbered WHERE bulkhaul_place > 2 * bulkhaul_had`;
}
