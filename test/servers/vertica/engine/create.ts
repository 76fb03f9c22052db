import { fold, sameName } from '../bytes.js';
import { compileQuery } from '../compile/query.js';
import { renamed } from '../compile/sources.js';
import { newContext, type Relation } from '../compile/typed.js';
import { SqlError, unsupported } from '../errors.js';
import { dependents, flexColumns, keysColumns, viewDefinition } from '../flex/tables.js';
import type { ColumnDefinition, Constraints, CreateTable, Ddl, Key, Name } from '../sql/ast.js';
import { spellExpression } from '../sql/spell.js';
import { now } from '../types/calendar.js';
import { varchar } from '../types/types.js';
import { columnPosition, refuseDuplicates, type Schema, storageName, type Table, type View } from './catalog.js';
import { checkOver } from './containers.js';
import { defaultValue, insertRelation, sequenceName } from './dml.js';
import { twinProjections } from './projections.js';
import { demand } from './rights.js';
import type { Session } from './session.js';
import { storageType } from './storage-types.js';

const MAX_COLUMNS = 1600;

export const alreadyExists = (name: string) => new SqlError('42710', `Object "${name}" already exists`, 4213);

function homeOf(session: Session, name: Name): Schema {
  const [schema] = session.database.catalog.candidates(name, session.settings.searchPath);
  if (!schema || schema.system) throw new SqlError('42501', `Permission denied for schema ${schema?.name}`, 4367);
  demand(session.user, schema, 'create');
  return schema;
}

function columnsOf({ columns }: Relation): ColumnDefinition[] {
  return columns.map(({ name, type }) => ({ name, type: type.kind === 'unknown' ? varchar(1) : type, notNull: false }));
}

export function storageDefinition(table: Table): string {
  const columns = table.columns.map(({ type }, position) => `c${position} ${storageType(type)}`);
  return `${storageName(table)} (made BIGINT, gone BIGINT, ${columns})`;
}

export async function removeRelations(session: Session, named: (Table | View)[]): Promise<void> {
  const relations = new Set([...named, ...named.flatMap(dependents)]);
  for (const { schema, name } of relations) schema.relations.delete(fold(name));
  for (const relation of relations)
    if (relation.kind === 'table') await session.duck.run(`DROP TABLE ${storageName(relation)}`);
}

function addKey(table: Table, key: Key): void {
  if (key.primary && table.keys.some(({ primary }) => primary)) {
    throw new SqlError('42V16', `Multiple primary keys for table "${table.name}" are not allowed`);
  }

  const columns = key.columns.map((name) => table.columns[columnPosition(table, name)] as ColumnDefinition);
  if (key.primary) for (const column of columns) column.notNull = true;
  table.keys.push(key);
}

export function addConstraints(session: Session, table: Table, { keys, checks, foreignKeys }: Constraints): void {
  const named = (name: string | undefined, kind: string) => {
    const taken = (wanted: string) =>
      [...table.keys, ...table.checks, ...table.references].some((other) => sameName(String(other.name), wanted));
    if (name !== undefined && taken(name))
      throw new SqlError('42710', `Constraint "${name}" already exists on table "${table.name}"`);
    let free = name ?? kind;
    for (let count = 1; taken(free); count++) free = `${kind}_${count}`;
    return free;
  };
  for (const key of keys)
    addKey(table, { ...key, name: key.primary && !key.name ? 'C_PRIMARY' : named(key.name, 'C_UNIQUE') });
  for (const check of checks) {
    checkOver(session, table, check.expression);
    table.checks.push({ ...check, name: named(check.name, 'C_CHECK') });
  }
  for (const { name, columns, parent: given, parentColumns } of foreignKeys) {
    const parent = session.database.catalog.table(given, session.settings.searchPath);
    demand(session.user, parent, 'references');
    for (const column of columns) columnPosition(table, column);
    if (!parent.keys.some(({ primary }) => primary))
      throw new SqlError('42830', `There is no primary key for referenced table "${parent.name}"`);
    table.references.push({ name: named(name, 'C_FOREIGN'), columns, parent, parentColumns });
  }
}

/**
 * Fills in a new table's definition. Gives the loading step of CREATE TABLE AS.
 * LIKE copies keys and checks, but no default, foreign key or IDENTITY. Vendor: Replicating a Table (10.1).
 * Guess: LIKE copies no grants, and only the owner of a table may name it.
 * CREATE TABLE AS takes AT EPOCH. Vendor: CREATE TABLE (9.3).
 */
function define(session: Session, table: Table, source: CreateTable['source']): (() => Promise<number>) | undefined {
  const { catalog } = session.database;
  if (source.kind === 'query') {
    const epoch = session.database.has('epoch-ignored-in-create-as') ? undefined : source.epoch;
    const context = newContext(session, session.database.readableEpoch(epoch));
    const relation = renamed(compileQuery(context, source.query), source.columns);
    table.columns = columnsOf(relation);
    return () => insertRelation(context, table, relation);
  }
  if (source.kind === 'columns') {
    table.columns = source.columns;
    addConstraints(session, table, source);
    return undefined;
  }
  const model = catalog.table(source.table, session.settings.searchPath);
  demand(session.user, model, 'owner');
  // The twin of an IDENTITY column is a plain integer, and no column keeps its default.
  table.columns = model.columns.map((column) => ({ ...column, identity: undefined, default: undefined }));
  table.keys = [...model.keys];
  table.checks = [...model.checks];
  table.layout = { partition: model.layout.partition, partitionGroup: model.layout.partitionGroup };
  if (source.projections) table.projections = twinProjections(session, model, table.name);
  return undefined;
}

function checkLayout(session: Session, table: Table, layout: CreateTable['layout']): void {
  for (const expression of [layout.partition, layout.partitionGroup, layout.segmentation]) {
    if (!expression) continue;
    checkOver(session, table, expression);
    spellExpression(expression, table.name);
  }
}

const emptyParts = () => ({
  ...{ keys: [], checks: [], references: [], comments: new Map() },
  ...{ projections: [], containers: [], writes: [] },
});

async function addFlexObjects(session: Session, table: Table): Promise<void> {
  const { schema, name, owner } = table;
  const shared = () => ({ id: session.database.catalog.nextId(), schema, owner, grants: new Map() });
  const keys = {
    ...table,
    ...shared(),
    name: `${name}_keys`,
    columns: keysColumns(),
    layout: {},
    ...emptyParts(),
  };
  const definition = viewDefinition(table);
  const columns = columnsOf(compileQuery(newContext(session), definition.query));
  const view: View = { ...shared(), ...definition, kind: 'view', name: `${name}_view`, columns, searchPath: [] };
  await session.duck.run(`CREATE TABLE ${storageDefinition(keys)}`);
  table.flex = { keys, view };
}

// A global temporary table's rows belong to one session. Vendor: Creating Temporary Tables (10.1).
// A table in a schema made with DEFAULT INCLUDE SCHEMA PRIVILEGES takes the schema's grants, unless it is created with
// EXCLUDE SCHEMA PRIVILEGES. Vendor: CREATE TABLE and CREATE FLEXIBLE TABLE (10.1), Setting Privileges Inheritance on
// Tables and Views (9.2).
export async function createTable(
  session: Session,
  { name, ifNotExists, flex, source, layout, inherits, temporary, external }: CreateTable,
): Promise<SqlError[]> {
  const { catalog } = session.database;
  const schema = homeOf(session, name);
  const key = fold(name.name);
  const taken = () => {
    if (!ifNotExists) throw alreadyExists(name.name);
    return [new SqlError('42710', `Object "${name.name}" already exists; nothing was done`, 4214, 'NOTICE')];
  };
  if (schema.relations.has(key)) return taken();
  const table: Table = {
    kind: 'table',
    id: catalog.nextId(),
    schema,
    name: name.name,
    owner: session.user,
    grants: new Map(),
    createdAt: now(),
    columns: [],
    layout,
    inherits: inherits ?? schema.inherited,
    temporary,
    external,
    ...emptyParts(),
  };
  if (flex && source.kind !== 'columns') throw unsupported('CREATE FLEX TABLE AS');
  const load = define(session, table, source);
  if (flex) table.columns = flexColumns(table.columns);
  refuseDuplicates(table.columns.map((column) => column.name));
  if (table.columns.length > MAX_COLUMNS) throw new SqlError('54011', `Tables can have at most ${MAX_COLUMNS} columns`);
  for (const column of table.columns) defaultValue(newContext(session), column);
  for (const column of layout.orderBy ?? []) columnPosition(table, column);
  checkLayout(session, table, layout);
  if (layout.orderBy || layout.segmentation !== undefined) catalog.ensureProjection(table);

  await session.duck.run(`CREATE TABLE ${storageDefinition(table)}`);
  const identity = table.columns.find((column) => column.identity)?.identity;
  if (identity)
    await session.duck.run(
      `CREATE SEQUENCE ${sequenceName(table)} MINVALUE 0 START ${identity.start} INCREMENT ${identity.step}`,
    );
  await load?.();
  if (flex) await addFlexObjects(session, table);
  // Another session may have taken the name meanwhile.
  if (schema.relations.has(key)) return taken();
  const made = table.flex ? [table, table.flex.keys, table.flex.view] : [table];
  const clash = made.find((object) => schema.relations.has(fold(object.name)));
  if (clash) throw alreadyExists(clash.name);
  for (const object of made) schema.relations.set(fold(object.name), object);
  return [];
}

export function createView(
  session: Session,
  { name, replace, columns: names, query, text }: Ddl & { kind: 'createView' },
): void {
  const schema = homeOf(session, name);
  const existing = schema.relations.get(fold(name.name));
  if (existing && !(replace && existing.kind === 'view')) throw alreadyExists(name.name);
  if (existing) demand(session.user, existing, 'owner');
  const relation = compileQuery({ ...newContext(session), unread: true }, query);
  const columns = columnsOf(renamed(relation, names));
  refuseDuplicates(columns.map((column) => column.name));
  schema.relations.set(fold(name.name), {
    kind: 'view',
    id: session.database.catalog.nextId(),
    schema,
    name: name.name,
    owner: session.user,
    grants: new Map(),
    columns,
    query,
    text,
    searchPath: session.settings.searchPath,
    renames: columns.some((column, at) => column.name !== relation.columns[at]?.name),
    inherits: schema.inherited,
  });
}
