// What a name without a schema means: the first table or view that has it, along the user's search path.

import { splitAtCommas, unquote } from '../../core/column-names.js';
import { BulkhaulError, codeOf } from '../../core/errors.js';
import { queryValue } from '../../database/database.js';
import { namespaceOf, quoteTable, sqlFile } from '../../database/sql/quoting.js';
import type { Table } from '../../database/table.js';
import { ifRefused, isRefusal } from '../../database/wire/server-errors.js';
import type { QualifiedName, TableName } from '../../spi/plan.js';
import type { Row, Session } from '../../spi/session.js';
import type { VerticaSession } from './session.js';

const folded = (name: unknown) => String(name).replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** Its schemas in order, and the first that exists and may be used. */
export async function searchPath(session: VerticaSession): Promise<{ path: string[]; current: string }> {
  const [[user, current] = []] = await session.query('SELECT CURRENT_USER, CURRENT_SCHEMA()');
  const path = splitAtCommas(session.defaults?.searchPath ?? '')
    .map((item) => (item.trim().match(/(?:"[^"]*"|[^."])+/g) ?? []).map(unquote).join('.'))
    .map((schema) => (schema === '$user' ? String(user) : schema));
  return { path, current: String(current) };
}

/** What the user lacks the right to, if anything. */
export async function denied(session: VerticaSession, table: TableName): Promise<'schema' | 'table' | undefined> {
  try {
    await session.query(`SELECT 1 FROM ${quoteTable(await inNamespace(session, table))} LIMIT 0`);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (codeOf(error) === 'permission_denied') return /for schema/i.test(error.problem) ? 'schema' : 'table';
  }
  return undefined;
}

/** The server skips a schema that the user may not use. It does not skip a table that the catalogue hides from them. */
export async function findOnPath(
  session: VerticaSession,
  name: string,
  inSchema: (schema: string) => Table | undefined,
): Promise<Table | undefined> {
  const { path } = await searchPath(session);
  let found: Table | undefined;
  for (const table of path.flatMap((schema) => inSchema(schema) ?? [])) {
    const denial = await denied(session, table);
    if (denial === 'table') return table;
    if (denial === 'schema') continue;
    found = table;
    break;
  }
  if (!(await denied(session, { name }))) return found;
  const { shown, side } = session.server;
  throw new BulkhaulError(`On the search path of ${shown}, ${name} is a table that the user has no right to`, {
    code: 'permission_denied',
    side,
    remedy: 'Grant the user SELECT on it, or write the name with its schema',
  });
}

/** Gives each table that a pattern may match: its schema, its name, and whether that alone finds it. */
export async function listTables(session: VerticaSession): Promise<Row[]> {
  const rows = await session.query(sqlFile('vertica/relations.sql'));
  const all = rows.map(([schema, name, matched]) => ({ schema: String(schema), name: String(name), matched }));
  const first = new Map<string, QualifiedName>();
  for (const schema of (await searchPath(session)).path) {
    const own = all.filter((each) => folded(each.schema) === folded(schema));
    if (!own[0] || (await denied(session, own[0])) === 'schema') continue;
    for (const each of own) if (!first.has(folded(each.name))) first.set(folded(each.name), each);
  }
  return all
    .filter(({ matched }) => matched === 't')
    .map((each) => [each.schema, each.name, String(first.get(folded(each.name)) === each)]);
}

/**
 * The namespaces of Eon Mode. No schema's own name may start with one and a dot, so the catalogue's `n1.s` has one meaning.
 * Gives the name as the catalogue has it, with its namespace marked unless that is the default one.
 */
export async function inNamespace<T extends TableName>(session: Session, table: T): Promise<T> {
  const { schema } = table;
  if (!schema?.includes('.')) return table;
  const startsWith = (outer: unknown) => schema.toLowerCase().startsWith(`${String(outer).toLowerCase()}.`);
  const without = (outer: string) => ({ ...table, schema: schema.slice(outer.length + 1), namespaces: undefined });
  // Before version 24.1 there is no such list.
  const listed = await session.query('SELECT namespace_name, is_default FROM v_catalog.namespaces').catch(ifRefused);
  const [namespace, isDefault] = listed?.find(([name]) => startsWith(name)) ?? [];
  if (namespace)
    return isDefault === 't' ? without(namespace) : { ...table, namespaces: [schema.slice(0, namespace.length)] };
  const given = namespaceOf(table);
  if (given === undefined) return table;
  if (startsWith(await queryValue(session, 'SELECT CURRENT_DATABASE()'))) return without(given);
  throw new BulkhaulError(`The database has no namespace ${given}`, {
    code: 'table_not_found',
    side: 'usage',
    remedy: "Check the name, or put a schema's name that holds a dot in double quotes",
  });
}
