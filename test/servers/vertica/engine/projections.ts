import { fold, sameName } from '../bytes.js';
import { SqlError, unsupported } from '../errors.js';
import type { CreateProjection, Ddl } from '../sql/ast.js';
import {
  columnPosition,
  hashOf,
  isSuper,
  type Projection,
  refuseDuplicates,
  type Schema,
  type Table,
} from './catalog.js';
import { checkOver } from './containers.js';
import type { Session } from './session.js';

function checkCollision(session: Session, { projecting, name }: Table): void {
  const { database } = session;
  if (!projecting || projecting === session.transaction || !database.has('first-loads-collide')) return;
  if ([...database.sessions].some(({ transaction }) => transaction === projecting))
    throw new SqlError('55V03', `Locking failure: a projection of table "${name}" is being created`, 5156);
}

/**
 * A table's first load makes its superprojection, unless its definition did.
 * Vendor: Auto-projections (11.1).
 * Guess: ORDER BY or a segmentation clause makes the projection at once.
 */
export function projectForLoad(session: Session, table: Table): void {
  checkCollision(session, table);
  if (table.projections.some((projection) => isSuper(table, projection))) return;
  session.database.catalog.ensureProjection(table);
  table.projecting = session.begin();
}

/**
 * An enabled key gets its projection only when the table gets rows.
 * Vendor: Projections for enforced constraints (24.3).
 */
export function projectKeys(session: Session, table: Table, rows: number): void {
  checkCollision(session, table);
  if (rows === 0 || table.keyProjection || !table.keys.some(({ enabled }) => enabled)) return;
  table.keyProjection = true;
  table.projecting = session.begin();
}

function findProjection(schema: Schema, name: string): [Table, Projection] | undefined {
  const tables = [...schema.relations.values()].filter((relation) => relation.kind === 'table');
  return tables
    .flatMap((table) => table.projections.map((projection): [Table, Projection] => [table, projection]))
    .find(([, projection]) => sameName(projection.name, name));
}

function refuseTaken(schema: Schema, name: string): void {
  if (findProjection(schema, name) || schema.relations.has(fold(name)))
    throw new SqlError('42710', `Object "${name}" already exists`, 4213);
}

export async function createProjection(session: Session, ddl: CreateProjection): Promise<void> {
  const table = await session.lockTable(ddl.table, 'O', ['owner']);
  if (table.containers.length > 0) throw unsupported('a projection of a table that has rows, which needs a refresh');
  refuseTaken(table.schema, ddl.name.name);
  const own = (name: string) => String(table.columns[columnPosition(table, name)]?.name);
  const columns = ddl.columns.map(({ name, encoding }) => ({ name: own(name), encoding }));
  const names = columns.map(({ name }) => name);
  refuseDuplicates(names);
  const { orderBy = names, segmentation = hashOf(names.slice(0, 32)), origin } = ddl;
  for (const name of orderBy) columnPosition({ columns }, name);
  if (segmentation) checkOver(session, table, segmentation);
  const id = session.database.catalog.nextId();
  table.projections.push({ id, name: ddl.name.name, columns, sortedBy: orderBy.map(own), segmentation, origin });
}

export async function renameProjection(session: Session, { name, to }: Ddl & { kind: 'renameProjection' }) {
  const schemas = session.database.catalog.candidates(name, session.settings.searchPath);
  const [table, projection] = schemas.map((schema) => findProjection(schema, name.name)).find(Boolean) ?? [];
  if (!table || !projection) throw new SqlError('42V01', `Projection "${name.name}" does not exist`);
  await session.lockTable({ schema: table.schema.name, name: table.name }, 'O', ['owner']);
  refuseTaken(table.schema, to);
  projection.name = to;
}

/**
 * A projection whose name starts with its table's follows a rename of that.
 * Guess: a real server renames it too (doctor: `layout`).
 */
export function followRename(table: Table, to: string): void {
  for (const projection of table.projections)
    if (fold(projection.name).startsWith(fold(`${table.name}_`)))
      projection.name = to + projection.name.slice(table.name.length);
}

export function twinProjections(session: Session, model: Table, name: string): Projection[] {
  return model.projections.map((projection) => {
    const prefixed = fold(projection.name).startsWith(fold(`${model.name}_`));
    return {
      ...projection,
      id: session.database.catalog.nextId(),
      name: `${name}_${projection.name.slice(prefixed ? model.name.length + 1 : 0)}`,
      columns: [...projection.columns],
    };
  });
}
