// The views of a schema, each after those that it reads.

import { unquote } from '../../../core/column-names.js';
import type { SchemaCopy, SchemaStatement } from '../../../database/schema-objects.js';
import { tablesIn } from '../../../database/sql/mentions.js';
import { nameList, quoteTable, showTable, sqlFile } from '../../../database/sql/quoting.js';
import { fragment, tokenize } from '../../../database/sql/user-sql.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { findTables } from '../catalogue.js';

export interface Moved {
  from: QualifiedName;
  to: QualifiedName;
}

export const keyOf = ({ schema, name }: { schema?: string | undefined; name: string }) =>
  `${schema}.${name}`.toLowerCase();

/** A word is written in quotes or not as the server pleases. */
const wordsOf = (sql: string) =>
  tokenize(sql, {})
    .map(({ text }) => (text.startsWith("'") ? text : unquote(text).toLowerCase()))
    .join(' ');

/** The catalogue has every table of a view with its schema. */
function withNewNames(query: string, places: Map<string, QualifiedName>): string {
  const tokens = tokenize(query, {});
  const textAt = (at: number) => tokens[at]?.text ?? '';
  return tokens.reduceRight((rest, { start }, at) => {
    const place = (length: number) => {
      const parts = Array.from({ length }, (_, part) => unquote(textAt(at + 2 * part)));
      const isPath = parts.slice(1).every((_, part) => textAt(at + 2 * part + 1) === '.') && textAt(at - 1) !== '.';
      const to = isPath ? places.get(parts.join('.').toLowerCase()) : undefined;
      return to && rest.slice(0, start) + quoteTable(to) + rest.slice(tokens[at + 2 * length - 2]?.end);
    };
    return place(3) ?? place(2) ?? rest;
  }, query);
}

async function viewsOf(session: Session) {
  const rows = await session.query(sqlFile('vertica/views.sql'));
  return rows.map(([schema, name, query]) => ({ schema: String(schema), name: String(name), query: query ?? '' }));
}

export async function planViews(source: Session, target: Session, { tables, placeOf }: SchemaCopy) {
  const waiting = (await viewsOf(source)).flatMap(({ query, ...from }) => {
    const to = placeOf(from);
    const reads = tablesIn(query).flatMap((parts) =>
      parts.length > 1 ? parts.map(unquote).join('.').toLowerCase() : [],
    );
    return to ? { from, to, query, reads } : [];
  });
  const [statements, left, copied]: [SchemaStatement[], string[], Moved[]] = [[], [], []];
  if (waiting.length === 0) return { statements, left, copied };
  const places = new Map(tables.map(({ from, to }) => [keyOf(from), to]));
  const present = new Set(
    (await target.query(sqlFile('vertica/relations.sql'))).map(([schema, name]) =>
      keyOf({ schema: String(schema), name: String(name) }),
    ),
  );
  const existing = new Map((await viewsOf(target)).map((view) => [keyOf(view), view.query]));
  const wanted = new Set(waiting.map(({ from }) => keyOf(from)));
  const isThere = (name: string) =>
    places.has(name) || (!wanted.has(name) && (present.has(name) || /^v_(catalog|monitor|internal)\./.test(name)));
  for (;;) {
    const at = waiting.findIndex(({ query, reads }) => query && reads.every(isThere));
    const [view] = at < 0 ? [] : waiting.splice(at, 1);
    if (!view) break;
    const { from, to } = view;
    const what = `the view ${showTable(from)}`;
    const query = fragment(withNewNames(view.query, places), `The query of ${what}`);
    const had = existing.get(keyOf(to));
    if (present.has(keyOf(to)) && wordsOf(had ?? '') !== wordsOf(query)) {
      left.push(`${what}, because the target has another ${showTable(to)}`);
      continue;
    }
    places.set(keyOf(from), to);
    copied.push({ from, to });
    if (had !== undefined) continue;
    const { columns = [] } = (await findTables(source, from.name)).find(({ schema }) => schema === from.schema) ?? {};
    const names = columns.length > 0 ? ` (${nameList(columns)})` : '';
    statements.push({ what, sql: `CREATE VIEW ${quoteTable(to)}${names} AS ${query}`, needed: true });
  }
  for (const { from, reads } of waiting) {
    const missing = reads.find((name) => !isThere(name));
    left.push(
      `the view ${showTable(from)}, because ${missing ? `${missing} is not copied` : 'the user may not see its query'}`,
    );
  }
  return { statements, left, copied };
}
