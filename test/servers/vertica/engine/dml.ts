import { assign } from '../compile/coerce.js';
import { compileExpression } from '../compile/expression.js';
import { compileQuery, readFrom } from '../compile/query.js';
import { Scope } from '../compile/scope.js';
import { type Context, constant, newContext, type Relation, type Typed } from '../compile/typed.js';
import { SqlError, syntaxError } from '../errors.js';
import type { ColumnDefinition, Dml } from '../sql/ast.js';
import { columnPosition, refuseDuplicates, storageName, type Table } from './catalog.js';
import type { Session } from './session.js';
import { raise } from './store.js';

export const sequenceName = (table: Table) => `s${table.id}`;

export function defaultValue(context: Context, column: ColumnDefinition): Typed {
  if (!column.default) return constant(null, column.type);
  return assign(context, compileExpression(new Scope(context), column.default.expression), column);
}

/** The positions of the columns that a statement writes. Without names, that is all but the IDENTITY column. */
export function targetPositions(table: Table, names?: string[]): number[] {
  if (!names) return table.columns.flatMap(({ identity }, position) => (identity ? [] : position));
  refuseDuplicates(names);
  const positions = names.map((name) => columnPosition(table, name));
  const identity = positions.map((position) => table.columns[position]).find((column) => column?.identity);
  if (identity)
    throw new SqlError('42601', `Cannot insert into or update IDENTITY/AUTO_INCREMENT column "${identity.name}"`, 2444);
  return positions;
}

/** SQL for a whole stored row, made of the given values and the other columns' defaults. */
export function rowSql(context: Context, table: Table, given: Map<number, Typed | undefined>, writeId: number): string {
  const cells = table.columns.map((column, position) => {
    const supplied = given.get(position);
    if (!supplied && column.identity) return `nextval('${sequenceName(table)}')`;
    const { sql, value } = supplied ? assign(context, supplied, column) : defaultValue(context, column);
    if (!column.notNull || (value !== undefined && value !== null)) return sql;
    const message = `Cannot set a NOT NULL column (${column.name}) to a NULL value in INSERT/UPDATE statement`;
    return `coalesce(${sql}, ${raise(new SqlError('22004', message, 2501))})`;
  });
  return [writeId, 'NULL', ...cells].join(', ');
}

export function pairUp(positions: number[], values: (Typed | undefined)[], named: boolean) {
  if (values.length > positions.length) throw syntaxError('INSERT has more expressions than target columns');
  if (named && values.length < positions.length) throw syntaxError('INSERT has more target columns than expressions');
  return new Map(values.map((value, i) => [positions[i] as number, value]));
}

export const changeRows = async (session: Session, sql: string) => (await session.duck.run(sql)).rowsChanged;

export function insertRelation(context: Context, table: Table, relation: Relation, names?: string[]): Promise<number> {
  const { values, from } = readFrom(context, relation);
  const given = pairUp(targetPositions(table, names), values, Boolean(names));
  return context.session.write(table, (id) =>
    changeRows(context.session, `INSERT INTO ${storageName(table)} SELECT ${rowSql(context, table, given, id)}${from}`),
  );
}

async function insertValues(session: Session, { table: name, columns, rows }: Dml & { kind: 'insertValues' }) {
  if (rows.length > 1 && !session.database.options.version.multiRowValues)
    throw syntaxError('Syntax error at or near ","');
  const table = await session.lockTable(name, 'I', ['insert']);
  const scope = new Scope(newContext(session));
  const positions = targetPositions(table, columns);
  const given = rows.map((row) => {
    const values = row.map((cell) => (cell === 'default' ? undefined : compileExpression(scope, cell)));
    return pairUp(positions, values, Boolean(columns));
  });
  return session.write(table, (id) =>
    changeRows(
      session,
      `INSERT INTO ${storageName(table)} VALUES ${given.map((row) => `(${rowSql(scope.context, table, row, id)})`)}`,
    ),
  );
}

function rowsSpelled(dml: Dml & { kind: 'insertValues' | 'insertQuery' }): number {
  if (dml.kind === 'insertValues') return dml.rows.length;
  return dml.query.body.kind === 'set' ? dml.query.body.branches.length : 1;
}

/** Runs INSERT, and counts the rows. */
export async function runInsert(
  session: Session,
  dml: Dml & { kind: 'insertValues' | 'insertQuery' },
): Promise<number> {
  if (session.database.has('many-rows-refused') && rowsSpelled(dml) > 2)
    throw new SqlError('54001', 'The query contains a SET operation tree that is too complex to analyze');
  if (dml.kind === 'insertValues') return insertValues(session, dml);
  const table = await session.lockTable(dml.table, 'I', ['insert']);
  const context = newContext(session, session.database.readableEpoch(dml.epoch));
  return insertRelation(context, table, compileQuery(context, dml.query), dml.columns);
}
