// What the catalogue says of a table's key, partitions and sort order.

import { unquote } from '../../core/column-names.js';
import { findNamed } from '../../core/columns.js';
import type { SourceDatabase } from '../../database/database.js';
import { KEY, type Storage } from '../../database/source/split/survey.js';
import { quoteName, quoteTable, sqlFile } from '../../database/sql/quoting.js';
import { fragment, tokenize, withoutQualifier } from '../../database/sql/user-sql.js';
import type { Table } from '../../database/table.js';
import type { Session } from '../../spi/session.js';
import type { SqlPart, TableLayout } from '../../spi/source.js';
import type { VerticaSession } from './session.js';

/** Takes apart an expression of the catalogue's, where each column, and no keyword, has the table's name before it. */
export function partsOf(sql: string, table: Table): SqlPart[] {
  const tokens = tokenize(sql, {});
  const columnAt = (at: number) =>
    tokens[at - 1]?.text === '.' && unquote(tokens[at - 2]?.text ?? '').toLowerCase() === table.name.toLowerCase()
      ? findNamed(table.columns, unquote(tokens[at]?.text ?? ''))
      : undefined;
  return tokens.flatMap(({ text, start }, at): SqlPart[] => {
    const [gap, column] = [start > (tokens[at - 1]?.end ?? start) ? ' ' : '', columnAt(at)];
    if (column) return [{ column: column.name }];
    return columnAt(at + 1) || columnAt(at + 2) ? [gap] : [gap + text];
  });
}

export const spelled = (parts: SqlPart[], renamed = (name: string) => name) =>
  parts.map((part) => (typeof part === 'string' ? part : quoteName(renamed(part.column)))).join('');

export async function readLayout(session: Session, table: Table): Promise<TableLayout> {
  const rows = await session.query(sqlFile('vertica/layout.sql', { schema: table.schema, name: table.name }));
  const [partition, group, , enabled] = rows[0] ?? [];
  const expressions = [partition, group].flatMap((sql) => (sql ? fragment(sql, "The table's partitioning") : []));
  return {
    key: rows.flatMap(([, , column]) => column ?? []),
    keyEnforced: enabled === 't',
    partitioning: partsOf(expressions.join(' GROUP BY '), table),
  };
}

/** The expression of a partition's key, and that of the group whose rows share a container. */
export function partitioningOf(clause: string): { key: string; group: string } {
  const tokens = tokenize(clause, {});
  const at = tokens.findIndex(({ text, depth }) => depth === 0 && text === 'GROUP');
  if (at < 0) return { key: clause, group: clause };
  return { key: clause.slice(0, tokens[at]?.start).trim(), group: clause.slice(tokens[at + 1]?.end).trim() };
}

export async function readStorage(
  database: SourceDatabase<VerticaSession>,
  session: VerticaSession,
  table: Table,
  whole?: boolean,
): Promise<Storage> {
  const facts = await session.query(sqlFile('vertica/storage.sql', { schema: table.schema, name: table.name }));
  const named = (kind: string) => facts.filter(([fact]) => fact === kind).map(([, column]) => String(column));
  const unpinnable = named('external').length > 0 ? 'an epoch does not cover an external table' : undefined;
  const storage = { pruning: named('sort'), hashKey: named('key'), unpinnable };
  const [partition] = named('partition');
  if (whole || !partition) return storage;
  const sql = `(${spelled(partsOf(fragment(partition, "The table's partitioning"), table))})`;
  const [column] = await database.describeQuery(
    session,
    `SELECT ${sql} AS ${quoteName(KEY)} FROM ${quoteTable(table)}`,
  );
  return { ...storage, partitionKey: column && { shown: withoutQualifier(partition, table.name), sql, column } };
}
