import { fold, sameName } from '../bytes.js';
import { missingRelation, storageName, type Table, type View } from '../engine/catalog.js';
import { policyOn } from '../engine/policies.js';
import { demand } from '../engine/rights.js';
import { quote, storageType } from '../engine/storage-types.js';
import { type SystemTable, systemTable } from '../engine/system-tables.js';
import { SqlError } from '../errors.js';
import type { Name, Source } from '../sql/ast.js';
import { INT } from '../types/types.js';
import { cannotMatch, cast, unify } from './coerce.js';
import { compileCondition, compileExpression } from './expression.js';
import { compileQuery, compileSubquery } from './query.js';
import { type Binding, Scope } from './scope.js';
import type { Context, Output, Relation, Typed } from './typed.js';

const MAX_VIEW_DEPTH = 50;

export interface Bound {
  sql: string;
  bindings: Binding[];
}

export const tableColumns = (table: Table): Output[] =>
  table.columns.map(({ name, type }, position) => ({ name, type, sql: `c${position}`, origin: { table, position } }));

export const bind = (columns: Output[], alias: string, owner?: Name): Binding[] =>
  columns.map(({ name, type, origin }, i) => ({ name, type, origin, owner, sql: `${alias}.c${i}` }));

/**
 * The epoch of each row's commit, and NULL until then.
 * Views and subqueries do not have it.
 * Guess: it is NULL until the commit. A table may have a real column of that name, which then hides it.
 */
export function epochColumn({ writes }: Table, madeBy: string, owner: Name): Binding {
  const cases = writes.map(({ id, epoch, shownEpoch }) => `WHEN ${id} THEN ${shownEpoch ?? epoch ?? 'NULL'}`);
  const sql = `(CASE ${madeBy} WHEN 0 THEN NULL ${cases.join(' ')} END)::BIGINT`;
  return { name: 'epoch', type: INT, sql, owner, pseudo: true };
}

export function renamed(relation: Relation, names: string[] = []): Relation {
  if (names.length > relation.columns.length)
    throw new SqlError('42V10', 'More column names were given than there are columns');
  return { ...relation, columns: relation.columns.map((column, i) => ({ ...column, name: names[i] ?? column.name })) };
}

export function valuesSql(rows: string[][]): string {
  const names = rows[0]?.map((_, i) => `c${i}`);
  return `SELECT * FROM (VALUES ${rows.map((row) => `(${row})`)}) v(${names})`;
}

/**
 * The query is rewritten as Vertica does it: first the row policy, then those of the columns, for every user.
 * Vendor: Access policies and query optimization (24.4).
 * Guess: policies hold through views, and for the superuser.
 */
function tableRelation(context: Context, table: Table): Relation {
  const { session, epoch } = context;
  context.read?.add(table);
  if (!context.unread) session.database.ledger.account(table).scans++;
  const columns = tableColumns(table);
  const scope = new Scope(context, bind(columns, storageName(table), { schema: table.schema.name, name: table.name }));
  const list = columns.map(({ name, type, sql }) => {
    const mask = policyOn(table, name);
    return mask?.enabled ? `${cast(context, compileExpression(scope, mask.expression), type).sql} AS ${sql}` : sql;
  });
  const filter = policyOn(table);
  const shown = filter?.enabled ? ` AND (${compileCondition(scope, filter.expression, 'WHERE')})` : '';
  return {
    sql: `SELECT ${list}, made AS write_id FROM ${storageName(table)} WHERE (${session.visibleRows(table, epoch)})${shown}${context.backwards ? ' ORDER BY rowid DESC' : ''}`,
    columns,
    table,
  };
}

/** A view is compiled afresh at each use, so it follows its tables by name. */
function viewRelation(context: Context, view: View): Relation {
  if (context.viewDepth > MAX_VIEW_DEPTH)
    throw new SqlError('42V17', `Infinite recursion detected in view "${view.name}"`);
  const inner = {
    ...context,
    user: view.owner,
    searchPath: view.searchPath,
    named: [],
    viewDepth: context.viewDepth + 1,
  };
  const { sql, columns } = renamed(
    compileQuery(inner, view.query),
    view.columns.map(({ name }) => name),
  );
  return { sql, columns: columns.slice(0, view.columns.length) };
}

/** One constant binds much faster than a literal for each cell. */
function systemRelation({ session }: Context, { columns: all, rows, lacks }: SystemTable): Relation {
  const columns = lacks?.(session) ? all.slice(0, -1) : all;
  const cells = JSON.stringify(rows(session).map((row) => row.map((value) => (value === null ? null : String(value)))));
  const list = columns.map(({ type }, i) => `v[${i + 1}]::${storageType(type)} AS c${i}`);
  return {
    sql: `SELECT ${list} FROM (SELECT unnest(from_json(${quote(cells)}, '[["VARCHAR"]]')) AS v)`,
    columns: columns.map((column, i) => ({ ...column, sql: `c${i}` })),
  };
}

function resolve(context: Context, name: Name): [Relation, schema?: string] {
  const named = name.schema === undefined && context.named.findLast((query) => sameName(query.name, name.name));
  if (named) return [renamed(compileSubquery(named.context, named.query), named.columns)];
  for (const schema of context.session.database.catalog.candidates(name, context.searchPath)) {
    const system = systemTable(schema.name, name.name);
    if (system) return [systemRelation(context, system), schema.name];
    const found = schema.relations.get(fold(name.name));
    if (!found) continue;
    demand(context.user, found, 'select');
    return [found.kind === 'table' ? tableRelation(context, found) : viewRelation(context, found), schema.name];
  }
  throw missingRelation(name);
}

export function compileSource(context: Context, source: Source, outer?: Scope): Bound {
  if (source.kind === 'join') return compileJoin(context, source, outer);
  const [relation, schema] =
    source.kind === 'subquery' ? [compileSubquery(context, source.query, outer)] : resolve(context, source.name);
  const owner =
    source.kind === 'relation' && source.alias === undefined
      ? { schema, name: source.name.name }
      : { name: source.alias as string };
  const { samplePercent } = source;
  const sql = samplePercent ? `SELECT * FROM (${relation.sql}) WHERE random() * 100 < ${samplePercent}` : relation.sql;
  const alias = context.nextAlias();
  const bindings = bind(renamed(relation, source.columns).columns, alias, owner);
  if (relation.table) bindings.push(epochColumn(relation.table, `${alias}.write_id`, owner));
  return { sql: `(${sql}) ${alias}`, bindings };
}

function compileJoin(context: Context, join: Source & { kind: 'join' }, outer?: Scope): Bound {
  const left = compileSource(context, join.left, outer);
  const right = compileSource(context, join.right, outer);
  const both = [...left.bindings, ...right.bindings];
  const conditions = join.on ? [compileCondition(new Scope(context, both, outer), join.on, 'ON')] : [];
  const merged = (join.using ?? []).map((name): Binding => {
    const sides = [left, right].map(({ bindings }) => new Scope(context, bindings).resolve(name));
    for (const side of sides) side.qualifiedOnly = true;
    const [a, b] = unify(context, sides, cannotMatch('USING')) as [Typed, Typed];
    conditions.push(`${a.sql} = ${b.sql}`);
    return { name, type: a.type, sql: `coalesce(${a.sql}, ${b.sql})` };
  });
  const on = conditions.length ? ` ON ${conditions.join(' AND ')}` : '';
  return { sql: `(${left.sql} ${join.type} JOIN ${right.sql}${on})`, bindings: [...merged, ...both] };
}
