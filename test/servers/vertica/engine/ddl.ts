import { fold, sameName } from '../bytes.js';
import { newContext } from '../compile/typed.js';
import { SqlError, syntaxError, unsupported } from '../errors.js';
import { dependentName, dependents, viewDefinition } from '../flex/tables.js';
import type { Ddl, Name } from '../sql/ast.js';
import { alterTable, setInheritance } from './alter.js';
import { isSuper, missingRelation, storageName, type Table, type View } from './catalog.js';
import { alreadyExists, createTable, createView, removeRelations, storageDefinition } from './create.js';
import { alterType, checkDroppable } from './dependencies.js';
import { defaultValue } from './dml.js';
import { createPolicy } from './policies.js';
import { createProjection, followRename, renameProjection } from './projections.js';
import { demand, demandSuperuser } from './rights.js';
import type { Session } from './session.js';
import { storageType } from './storage-types.js';
import { asSqlError } from './store.js';
import { changeGrants, createUser, dropUsers } from './users.js';

type Of<Kind> = Ddl & { kind: Kind };

const TAGS = {
  createTable: 'CREATE TABLE',
  createSchema: 'CREATE SCHEMA',
  createNamespace: 'CREATE NAMESPACE',
  createView: 'CREATE VIEW',
  rename: 'ALTER TABLE',
  addColumn: 'ALTER TABLE',
  alterType: 'ALTER TABLE',
  addConstraint: 'ALTER TABLE',
  setDefault: 'ALTER TABLE',
  setSchema: 'ALTER TABLE',
  setOwner: 'ALTER TABLE',
  setInheritance: 'ALTER TABLE',
  createProjection: 'CREATE PROJECTION',
  renameProjection: 'ALTER PROJECTION',
  comment: 'COMMENT',
  alterKey: 'ALTER TABLE',
  truncate: 'TRUNCATE TABLE',
  createPolicy: 'CREATE ACCESS POLICY',
  createUser: 'CREATE USER',
  dropUser: 'DROP USER',
  grant: 'GRANT PRIVILEGE',
  revoke: 'REVOKE PRIVILEGE',
};

/** DDL commits the open transaction when it succeeds, and rolls it back when it fails. */
export async function runDdl(session: Session, ddl: Ddl): Promise<{ tag: string; notices: SqlError[] }> {
  const notices: SqlError[] = [];
  try {
    await apply(session, ddl, notices);
  } catch (error) {
    throw asSqlError(error).withSeverity('ROLLBACK');
  }
  session.database.ledger.catalogChanges++;
  session.commit();
  return { tag: ddl.kind === 'drop' ? `DROP ${ddl.what.toUpperCase()}` : TAGS[ddl.kind], notices };
}

async function apply(session: Session, ddl: Ddl, notices: SqlError[]): Promise<void> {
  const { catalog } = session.database;
  switch (ddl.kind) {
    case 'createTable':
      notices.push(...(await createTable(session, ddl)));
      return;
    case 'createView':
      return createView(session, ddl);
    case 'createSchema': {
      demandSuperuser(session.user, 'create schemas');
      const name = catalog.schemaName(ddl.name.name, ddl.name.schema);
      if (!catalog.schemas.has(fold(name))) return catalog.addSchema(name, false, ddl.inherited);
      if (!ddl.ifNotExists) throw alreadyExists(name);
      return;
    }
    case 'createNamespace':
      demandSuperuser(session.user, 'create namespaces');
      if (!session.database.hasNamespaces) throw new SqlError('0A000', 'Namespaces need Eon Mode, and version 24.1');
      catalog.namespaces.set(fold(ddl.name), ddl.name);
      return;
    case 'drop':
      return drop(session, ddl, notices);
    case 'rename':
      return rename(session, ddl);
    case 'addColumn':
      return addColumn(session, ddl);
    case 'alterType':
      return alterType(session, ddl);
    case 'addConstraint':
    case 'alterKey':
    case 'setDefault':
    case 'setSchema':
    case 'setOwner':
    case 'comment':
      return alterTable(session, ddl);
    case 'setInheritance':
      return setInheritance(session, ddl);
    case 'createProjection':
      return createProjection(session, ddl);
    case 'renameProjection':
      return renameProjection(session, ddl);
    case 'truncate':
      return truncate(session, ddl.table);
    case 'createPolicy':
      return createPolicy(session, ddl);
    case 'createUser':
      return createUser(session, ddl);
    case 'dropUser':
      return dropUsers(session, ddl);
    case 'grant':
    case 'revoke':
      return changeGrants(session, ddl);
  }
}

async function truncate(session: Session, name: Name): Promise<void> {
  // The open transaction is committed even if the rest fails.
  session.commit();
  const table = await session.lockTable(name, 'O', ['truncate']);
  await session.duck.run(`CREATE OR REPLACE TABLE ${storageDefinition(table)}`);
  table.writes = [];
  table.containers = [];
}

async function lockForDrop(session: Session, { what, cascade }: Of<'drop'>, name: Name): Promise<(Table | View)[]> {
  const { catalog } = session.database;
  if (what === 'table') {
    const table = await session.lockTable(name, 'O', ['owner']);
    checkDroppable(session, table, cascade);
    return [table];
  }
  if (what === 'view') {
    const view = catalog.find(name, session.settings.searchPath);
    if (!view) throw missingRelation(name, 'View');
    if (view.kind !== 'view') throw new SqlError('42809', `"${view.name}" is not a view`);
    demand(session.user, view, 'owner');
    return [view];
  }
  const schema = catalog.schema(catalog.schemaName(name.name, name.schema));
  demand(session.user, schema, 'owner');
  if (schema.system) throw new SqlError('42501', `Permission denied for schema ${schema.name}`, 4367);
  if (schema.relations.size > 0 && !cascade) throw new SqlError('2BV01', 'DROP failed due to dependencies', 3128);
  for (const relation of schema.relations.values()) if (relation.kind === 'table') await session.lock(relation, 'O');
  return [...schema.relations.values()];
}

async function drop(session: Session, ddl: Of<'drop'>, notices: SqlError[]): Promise<void> {
  const doomed = new Set<Table | View>();
  for (const name of ddl.names) {
    try {
      for (const relation of await lockForDrop(session, ddl, name)) doomed.add(relation);
    } catch (error) {
      if (!ddl.ifExists || !['42V01', '3F000'].includes(asSqlError(error).code)) throw error;
      notices.push(new SqlError('00000', 'Nothing was dropped', 4185, 'NOTICE'));
    }
  }
  const { catalog } = session.database;
  if (ddl.what === 'schema')
    for (const { name, schema } of ddl.names) catalog.schemas.delete(fold(catalog.schemaName(name, schema)));
  await removeRelations(session, [...doomed]);
}

/** Renames in order, all or nothing. A later step may name the result of an earlier one, which is how tables swap. */
async function rename(session: Session, { tables, to }: Of<'rename'>): Promise<void> {
  if (tables.length !== to.length)
    throw syntaxError('The number of tables to rename does not match the number of new names');
  const { catalog } = session.database;
  const { searchPath } = session.settings;
  for (const name of tables) if (catalog.find(name, searchPath)) await session.lockTable(name, 'O', ['owner']);
  const move = (table: Table | View, name: string) => {
    table.schema.relations.delete(fold(table.name));
    table.schema.relations.set(fold(name), table);
    if (table.kind === 'table') followRename(table, name);
    table.name = name;
    if (table.kind === 'table' && table.flex) Object.assign(table.flex.view, viewDefinition(table, table.flex.items));
  };
  const done: [Table | View, string][] = [];
  try {
    for (const [i, name] of to.entries()) {
      const table = catalog.table(tables[i] as Name, searchPath);
      if (done.some(([other]) => other.schema !== table.schema))
        throw new SqlError('0A000', 'Tables renamed together must be in the same schema');
      for (const object of [table, ...dependents(table)]) {
        const next = object === table ? name : dependentName(name, object);
        if (table.schema.relations.has(fold(next))) throw alreadyExists(next);
        done.push([object, object.name]);
        move(object, next);
      }
    }
  } catch (error) {
    for (const [table, name] of done.reverse()) move(table, name);
    throw error;
  }
  if (!session.database.has('rename-changes-table-id')) return;
  for (const [table] of done) if (table.kind === 'table') table.shownId = catalog.nextId();
}

async function addColumn(session: Session, { table: name, column, ifNotExists }: Of<'addColumn'>): Promise<void> {
  if (column.identity) throw unsupported('adding an IDENTITY column');
  const table = await session.lockTable(name, 'O', ['owner']);
  if (table.columns.some((other) => sameName(other.name, column.name))) {
    if (ifNotExists) return;
    throw new SqlError('42701', `Duplicate column name: ${column.name}`);
  }
  const stored = storageName(table);
  const initial = defaultValue(newContext(session), column);
  if (column.notNull && initial.value === null) {
    const { rowCount } = await session.duck.run(`SELECT 1 FROM ${stored} WHERE ${session.visibleRows(table)} LIMIT 1`);
    if (rowCount > 0)
      throw new SqlError(
        '22004',
        `Cannot set column "${column.name}" in table "${table.name}" to NOT NULL since it contains null values`,
      );
  }
  await session.duck.run(
    `CREATE OR REPLACE TABLE ${stored} AS SELECT *, (${initial.sql})::${storageType(column.type)} AS c${table.columns.length} FROM ${stored}`,
  );
  for (const projection of table.projections.filter((each) => isSuper(table, each)))
    projection.columns.push({ name: column.name, encoding: column.encoding });
  table.columns.push(column);
}
