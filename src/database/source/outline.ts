// What the catalogue says of tables that bears on how to load them.

import type { Column } from '../../core/columns.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Row, Session } from '../../spi/session.js';
import type { SourceKey } from '../../spi/source.js';
import { findTable } from '../catalogue.js';
import type { SourceDatabase } from '../database.js';
import { quoteTable, sqlFile } from '../sql/quoting.js';
import type { Table } from '../table.js';
import { isRefusal } from '../wire/server-errors.js';

export interface Outline {
  columns: Column[];
  /** The columns that identify a row, all of which can be copied and are never NULL. */
  key: SourceKey | undefined;
  /** The tables that its foreign keys refer to. */
  parents: QualifiedName[];
  /** Why this user cannot read it. */
  unreadable: string | undefined;
}

/** The table's first key whose columns are all among these, and never NULL. `declared` is its schema's `declaredKeys.primary`. */
export async function sourceKeyOf(
  database: SourceDatabase,
  session: Session,
  table: Table,
  declared: Row[] = [],
): Promise<SourceKey | undefined> {
  const isUsable = (name: string) =>
    table.columns.some((each) => each.name === name && !each.nullable && each.type.kind !== 'unsupported');
  const layout = await database.layout?.(session, table);
  const keys = layout
    ? [{ names: layout.key, enforced: layout.keyEnforced }]
    : ((await database.commits.uniqueKeys?.(session, table)) ?? []).map((names) => ({ names, enforced: true }));
  const own = declared.flatMap(([name, column]) => (name === table.name ? String(column) : []));
  return [...keys, { names: own, enforced: false }].find(({ names }) => names.length > 0 && names.every(isUsable));
}

/** A catalogue may list tables that the user has no right to. */
async function whyUnreadable({ dialect }: SourceDatabase, session: Session, table: Table): Promise<string | undefined> {
  try {
    await session.query(`SELECT * FROM ${quoteTable(table, dialect.quote)} LIMIT 0`);
    return undefined;
  } catch (error) {
    if (isRefusal(error)) return error.message;
    throw error;
  }
}

/** In the order of `tables`. `kind` is the folder of the database's catalogue queries. */
export async function outlinesOf(database: SourceDatabase, session: Session, kind: string, tables: QualifiedName[]) {
  const { dialect } = database;
  const literal = (text: string) => dialect.literal(text, { name: '', nullable: false, type: { kind: 'text' } });
  const schemas = new Map<string, { primary: Row[]; foreign: Row[] }>();
  for (const schema of new Set(tables.map((table) => table.schema)))
    schemas.set(schema, {
      primary: (await database.declaredKeys?.primary(session, schema)) ?? [],
      foreign: await (database.declaredKeys?.foreign(session, schema) ??
        session.query(sqlFile(`${kind}/foreign-keys.sql`, { schema }, literal))),
    });
  const outlines: Outline[] = [];
  for (const { schema, name } of tables) {
    const own = (rows: Row[] = []) => rows.filter(([table]) => table === name);
    const { primary, foreign } = schemas.get(schema) ?? {};
    const table = await findTable(database, session, { schema, name }, false);
    outlines.push({
      columns: table?.columns ?? [],
      key: table && (await sourceKeyOf(database, session, table, primary)),
      parents: own(foreign).map(([, within, parent]) => ({ schema: String(within), name: String(parent) })),
      unreadable: table
        ? await whyUnreadable(database, session, table)
        : 'The catalogue shows this user none of its columns.',
    });
  }
  return outlines;
}
