import { compileCondition, compileExpression } from '../compile/expression.js';
import { hasSubquery, nodesOf } from '../compile/restrictions.js';
import { Scope } from '../compile/scope.js';
import { bind, compileSource, epochColumn, tableColumns } from '../compile/sources.js';
import { newContext, type Typed } from '../compile/typed.js';
import { SqlError } from '../errors.js';
import type { Dml, Expression, Source, Update } from '../sql/ast.js';
import { storageName, type Table } from './catalog.js';
import { checkUpdatable } from './dependencies.js';
import { changeRows, rowSql, targetPositions } from './dml.js';
import { demand } from './rights.js';
import type { Session } from './session.js';

export function targetColumns(table: Table, alias?: string) {
  const owner = alias === undefined ? { schema: table.schema.name, name: table.name } : { name: alias };
  return [
    ...bind(tableColumns(table), storageName(table), owner),
    epochColumn(table, `${storageName(table)}.made`, owner),
  ];
}

const matching = (scope: Scope, table: Table, where?: Expression) =>
  `${scope.context.session.visibleRows(table)} AND ${where ? compileCondition(scope, where, 'WHERE') : 'true'}`;

function joins(session: Session, source: Source, table: Table): boolean {
  return [...nodesOf(source, true)].some(
    (node) =>
      node.kind === 'relation' && session.database.catalog.find(node.name, session.settings.searchPath) === table,
  );
}

// DELETE only marks rows. Vendor: UPDATE (11.0).
export async function runDelete(session: Session, { table: name, where }: Dml & { kind: 'delete' }): Promise<number> {
  const table = await session.lockTable(name, 'X', where ? ['delete', 'select'] : ['delete']);
  const matches = matching(new Scope(newContext(session), targetColumns(table)), table, where);
  session.database.ledger.account(table).scans++;
  return session.write(table, async (id, tally) => {
    tally.made = 0;
    tally.deleted = await changeRows(session, `UPDATE ${storageName(table)} SET gone = ${id} WHERE ${matches}`);
    return tally.deleted;
  });
}

/**
 * As in Vertica, an UPDATE deletes the old rows and inserts new ones.
 * Vendor: UPDATE (11.0).
 * It refuses a subquery in SET, and its own table in FROM. Vendor: Subquery restrictions (23.3).
 * Guess: its own table is refused in a subquery of FROM too.
 */
export async function runUpdate(session: Session, { table: name, alias, set, from, where }: Update): Promise<number> {
  const table = await session.lockTable(name, 'X', where ? ['update', 'select'] : ['update']);
  if (from.some((source) => joins(session, source, table)))
    throw new SqlError('0A000', 'Self joins in UPDATE statements are not allowed');
  if (hasSubquery(set)) throw new SqlError('0A000', 'Subqueries in the SET clause of UPDATE are not supported');
  const names = set.map(({ column }) => column);
  checkUpdatable(session, table, names);
  const stored = storageName(table);
  const context = newContext(session);
  const own = targetColumns(table, alias);
  const sources = from.map((source) => compileSource(context, source));
  const scope = new Scope(context, [...own, ...sources.flatMap(({ bindings }) => bindings)]);
  const positions = targetPositions(table, names);
  const values = set.map(({ value }) => compileExpression(scope, value));
  if (values.some(({ sql }) => sql.includes(`${stored}.c`))) demand(session.user, table, 'select');
  const given = new Map<number, Typed>(own.filter(({ pseudo }) => !pseudo).entries());
  for (const [i, value] of values.entries()) given.set(positions[i] as number, value);
  const rows = `${[stored, ...sources.map(({ sql }) => sql)]} WHERE ${matching(scope, table, where)}`;

  session.database.ledger.account(table).scans++;
  return session.write(table, async (id, tally) => {
    // The join runs once, so that the rows deleted and the rows inserted agree even if its sources are volatile.
    const stage = `stage${id}`;
    await session.duck.run(`CREATE TABLE ${stage} AS SELECT *, 0::BIGINT AS replaces FROM ${stored} LIMIT 0`);
    try {
      const made = await changeRows(
        session,
        `INSERT INTO ${stage} SELECT ${rowSql(context, table, given, id)}, ${stored}.rowid FROM ${rows}`,
      );
      tally.deleted = await changeRows(
        session,
        `UPDATE ${stored} SET gone = ${id} WHERE rowid IN (SELECT replaces FROM ${stage})`,
      );
      // Guess: several matches for one row fail. A real server may pick one instead.
      if (made > tally.deleted) throw new SqlError('23505', 'Duplicate primary/unique key detected in join', 3149);
      return await changeRows(session, `INSERT INTO ${stored} SELECT * EXCLUDE (replaces) FROM ${stage}`);
    } finally {
      await session.duck.run(`DROP TABLE ${stage}`);
    }
  });
}
