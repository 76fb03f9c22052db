import { queryValue } from '../../database/database.js';
import { quoteText, sqlFile } from '../../database/sql/quoting.js';
import { groupTables, type Table } from '../../database/table.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Row, Session } from '../../spi/session.js';
import { parseType } from './types.js';

const TEMPORARY = 'a temporary table, whose rows end with the session that loads them';
const EXTERNAL = 'an external table, whose rows are in files';

export const typeOf = ([declared]: Row) => ({ declared: String(declared), type: parseType(String(declared)) });

export async function findTables(session: Session, name: string): Promise<Table[]> {
  const rows = await session.query(sqlFile('vertica/columns.sql', { name }));
  return groupTables(rows, typeOf).map((table) => {
    const own = rows.filter(([schema, spelled]) => schema === table.schema && spelled === table.name);
    const [id, current, temporary, external] = own[0]?.slice(8) ?? [];
    const keepsNoRows = temporary === 't' ? TEMPORARY : external === 't' ? EXTERNAL : undefined;
    const sequenced = own.flatMap((row) => (row.at(-1) === 't' ? String(row[4]) : []));
    return { ...table, known: { id: String(id), inCurrentSchema: current === 't', keepsNoRows, sequenced } };
  });
}

export async function tablesLike(session: Session, schema: string, prefix: string): Promise<string[]> {
  const sql = `SELECT table_name FROM v_catalog.tables
    WHERE LOWER(table_schema) = LOWER(${quoteText(schema)}) AND table_name ILIKE ${quoteText(`${prefix}%`)}`;
  return (await session.query(sql)).map(String).filter((name) => name.toLowerCase().startsWith(prefix));
}

export function tableId(session: Session, { schema, name }: QualifiedName): Promise<string | undefined> {
  const same = (column: string, value: string) => `LOWER(${column}) = LOWER(${quoteText(value)})`;
  return queryValue(
    session,
    `SELECT table_id FROM v_catalog.tables WHERE ${same('table_schema', schema)} AND ${same('table_name', name)}`,
  );
}

/** The tables and views that take the rights which are granted on the schema. */
export async function inheritingIn(session: Session, schema: string): Promise<string[]> {
  const sql = `SELECT object_name FROM v_catalog.inheriting_objects WHERE LOWER(object_schema) = LOWER(${quoteText(schema)})`;
  return (await session.query(sql)).map(String);
}

export const inherits = async (session: Session, { schema, name }: QualifiedName) =>
  (await inheritingIn(session, schema)).includes(name);
