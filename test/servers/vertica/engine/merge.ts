import { fold, sameName } from '../bytes.js';
import { compileCondition, compileExpression } from '../compile/expression.js';
import { Scope } from '../compile/scope.js';
import { compileSource } from '../compile/sources.js';
import { newContext, type Typed } from '../compile/typed.js';
import { SqlError } from '../errors.js';
import type { Expression, Merge } from '../sql/ast.js';
import { storageName, type Table } from './catalog.js';
import { changeRows, pairUp, rowSql, targetPositions } from './dml.js';
import { targetColumns } from './modify.js';
import type { Need } from './rights.js';
import type { Session } from './session.js';

// MERGE takes this many columns, and no IDENTITY. Vendor: MERGE (23.4), MERGE restrictions (24.2).
const MAX_COLUMNS = 831;

/** The names of the columns that a condition of plain equalities joins by. */
function joinedBy(on: Expression): string[] {
  if (on.kind === 'logic' && on.operator === 'and') return on.operands.flatMap(joinedBy);
  const isEquality = on.kind === 'binary' && on.operator === '=';
  return isEquality ? [on.left, on.right].flatMap((side) => (side.kind === 'column' ? side.name : [])) : [];
}

/**
 * Both clauses give every column the same value, and the join is on a declared key.
 * Vendor: MERGE (23.4), MERGE restrictions (24.2).
 */
function isOptimized(table: Table, { on, set, insert }: Merge): boolean {
  if (!set || !insert || set.length !== table.columns.length) return false;
  const inserted = (insert.columns ?? table.columns.map(({ name }) => name)).map(fold);
  const isAlike = ({ column, value }: (typeof set)[number]) =>
    JSON.stringify(value) === JSON.stringify(insert.values[inserted.indexOf(fold(column))]);
  const joined = joinedBy(on);
  const isJoined = (name: string) => joined.some((other) => sameName(other, name));
  return set.every(isAlike) && table.keys.some(({ columns }) => columns.every(isJoined));
}

/**
 * Counts the rows that it updated and inserted.
 * It marks each old row, and writes a new one. Vendor: UPDATE (11.0).
 */
export async function runMerge(session: Session, merge: Merge): Promise<number> {
  const { set, insert } = merge;
  const needs: Need[] = ['select', ...(set ? ['update' as const] : []), ...(insert ? ['insert' as const] : [])];
  const table = await session.lockTable(merge.table, 'X', needs);
  if (table.columns.length > MAX_COLUMNS)
    throw new SqlError('54011', `MERGE takes a table of at most ${MAX_COLUMNS} columns`);
  if (insert && table.columns.some(({ identity }) => identity))
    throw new SqlError('0A000', 'Sequence or IDENTITY/AUTO_INCREMENT column in merge query is not supported');
  const [context, stored] = [newContext(session), storageName(table)];
  const own = targetColumns(table, merge.alias);
  const source = compileSource(context, merge.source);
  const both = new Scope(context, [...own, ...source.bindings]);
  const on = `${session.visibleRows(table)} AND (${compileCondition(both, merge.on, 'ON')})`;
  const updated = new Map<number, Typed>(own.filter(({ pseudo }) => !pseudo).entries());
  const positions = targetPositions(table, set?.map(({ column }) => column) ?? []);
  for (const [at, { value }] of (set ?? []).entries())
    updated.set(positions[at] as number, compileExpression(both, value));
  const values = insert?.values.map((value) => compileExpression(new Scope(context, source.bindings), value));
  const inserted = values && pairUp(targetPositions(table, insert?.columns), values, true);
  const { ledger } = session.database;
  ledger.account(table).scans++;
  ledger.merges.push(isOptimized(table, merge));

  return session.write(table, async (id, tally) => {
    const stage = `stage${id}`;
    const add = (select: string) => changeRows(session, `INSERT INTO ${stage} SELECT ${select}`);
    await session.duck.run(`CREATE TABLE ${stage} AS SELECT *, 0::BIGINT AS replaces FROM ${stored} LIMIT 0`);
    try {
      const row = (given: Map<number, Typed | undefined>) => rowSql(context, table, given, id);
      const matched = set ? await add(`${row(updated)}, ${stored}.rowid FROM ${stored}, ${source.sql} WHERE ${on}`) : 0;
      if (inserted)
        await add(`${row(inserted)}, NULL FROM ${source.sql} WHERE NOT EXISTS (SELECT 1 FROM ${stored} WHERE ${on})`);
      const replaced = `rowid IN (SELECT replaces FROM ${stage})`;
      tally.deleted = await changeRows(session, `UPDATE ${stored} SET gone = ${id} WHERE ${replaced}`);
      if (matched > tally.deleted) throw new SqlError('23505', 'Duplicate MERGE key detected in join', 3147);
      return await changeRows(session, `INSERT INTO ${stored} SELECT * EXCLUDE (replaces) FROM ${stage}`);
    } finally {
      await session.duck.run(`DROP TABLE ${stage}`);
    }
  });
}
