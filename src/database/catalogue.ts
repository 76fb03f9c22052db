import type { QualifiedName, TableName } from '../spi/plan.js';
import type { Session } from '../spi/session.js';
import type { Database, TargetDatabase } from './database.js';
import { newName } from './sql/dialect.js';
import { quoteTable } from './sql/quoting.js';
import type { Table } from './table.js';

/**
 * The exact spelling wins. Where the database tells cases apart, the next best is what its own SQL would find
 * for the name unquoted; `lenient` also takes the only table that differs in case alone.
 */
export async function findTable(
  database: Database,
  session: Session,
  given: TableName,
  lenient: boolean,
): Promise<Table | undefined> {
  const { schema, name } = await inNamespace(database, session, given);
  if (database.findSpelled) {
    const spelled = pickTable(database, await database.findSpelled(session, name), { schema, name }, false);
    if (spelled || !lenient) return spelled;
  }
  const tables = await database.findTables(session, name, schema);
  const inSchema = (schema: string | undefined) => pickTable(database, tables, { schema, name }, lenient);
  const nearest = schema === undefined ? tables.find(({ known }) => known?.inCurrentSchema) : undefined;
  const found =
    (nearest && inSchema(nearest.schema)) ??
    (schema === undefined && database.findOnPath
      ? await database.findOnPath(session, name, inSchema)
      : inSchema(schema));
  return found && inNamespace(database, session, found);
}

function pickTable(database: Database, tables: Table[], wanted: TableName, lenient: boolean): Table | undefined {
  const matching = (same: (real: string, given: string) => boolean) =>
    tables.filter(
      ({ schema, name, visible }) =>
        same(name, wanted.name) && (wanted.schema === undefined ? visible : same(schema, wanted.schema)),
    );
  const folded = (name: string) => (database.dialect.foldsUp ? name.toUpperCase() : name.toLowerCase());
  const alike = matching((real, given) => real.toLowerCase() === given.toLowerCase());
  return (
    matching((real, given) => real === given)[0] ??
    matching((real, given) => real === given || real === folded(given))[0] ??
    ((lenient || database.dialect.ignoresCase) && alike.length === 1 ? alike[0] : undefined)
  );
}

async function inNamespace<T extends TableName>(database: Database, session: Session, table: T): Promise<T> {
  return (await database.inNamespace?.(session, table)) ?? table;
}

/** Where an existing table is, or where one goes that is given this schema, or none. */
export async function placeNamed(
  database: TargetDatabase,
  session: Session,
  given: Omit<TableName, 'name'> | Table,
): Promise<Omit<QualifiedName, 'name'>> {
  const home = 'columns' in given && given.known ? given : await database.home(session);
  const named =
    'columns' in given ? given.schema : ((await schemaNamed(database, session, given.schema)) ?? home.schema);
  const { schema, namespaces } = await inNamespace(database, session, { ...given, schema: named, name: '' });
  return { ...(home.catalog && { catalog: home.catalog }), schema, ...(namespaces && { namespaces }) };
}

/** The schema that a user means by a name, whether or not it exists yet. */
async function schemaNamed(
  database: TargetDatabase,
  session: Session,
  name: string | undefined,
): Promise<string | undefined> {
  if (name === undefined || !database.dialect.foldsUp || (await database.hasSchema(session, name))) return name;
  return (await database.hasSchema(session, name.toUpperCase())) ? name.toUpperCase() : newName(name, database.dialect);
}

export async function hasRows(session: Session, table: TableName): Promise<boolean> {
  return (await session.query(`SELECT 1 FROM ${quoteTable(table)} LIMIT 1`)).length > 0;
}
