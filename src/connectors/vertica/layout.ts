// The primary key and partitioning that a table keeps on its way from one Vertica to another.

import { queryValue } from '../../database/database.js';
import { quoteName, quoteText, sqlFile } from '../../database/sql/quoting.js';
import { atColumns, fragment, withoutQualifier } from '../../database/sql/user-sql.js';
import type { Table } from '../../database/table.js';
import type { QualifiedName, TableForm, Warned } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import type { TableLayout } from '../../spi/source.js';
import type { VerticaSession } from './session.js';

export async function readLayout(session: VerticaSession, { schema, name, columns }: Table): Promise<TableLayout> {
  const rows = await session.query(sqlFile('vertica/layout.sql', { schema, name }));
  const [partition, group, , enabled] = rows[0] ?? [];
  const expressions = [partition, group].flatMap((sql) => (sql ? fragment(sql, "The table's partitioning") : []));
  return {
    key: rows.flatMap(([, , column]) => column ?? []),
    keyEnforced: enabled === 't',
    partitioning: atColumns(withoutQualifier(expressions.join(' GROUP BY '), name), columns),
  };
}

export function formOf(
  { key, keyEnforced, partitioning }: TableLayout,
  renamed: (name: string) => string | undefined,
): Warned<TableForm> {
  const warnings: string[] = [];
  const quoted = (name: string) => quoteName(renamed(name) ?? name);
  function kept(what: string, names: string[]): boolean {
    const missing = names.find((name) => !renamed(name));
    if (missing) warnings.push(`The new table gets no ${what}, because column "${missing}" is not copied.`);
    return names.length > 0 && !missing;
  }
  const keyed = kept('primary key', key);
  const partitioned = kept(
    'partitioning',
    partitioning.flatMap((part) => (typeof part === 'string' ? [] : part.column)),
  );
  const expression = partitioning.map((part) => (typeof part === 'string' ? part : quoted(part.column))).join('');
  return {
    // An enabled key would make parallel loads wait for each other.
    constraint: keyed ? `CONSTRAINT C_PRIMARY PRIMARY KEY (${key.map(quoted).join(', ')}) DISABLED` : undefined,
    finishing: keyed && keyEnforced ? 'ALTER CONSTRAINT C_PRIMARY ENABLED' : undefined,
    clause: partitioned ? `PARTITION BY ${expression}` : undefined,
    warnings,
  };
}

export function tableId(session: Session, { schema, name }: QualifiedName): Promise<string | undefined> {
  const same = (column: string, value: string) => `LOWER(${column}) = LOWER(${quoteText(value)})`;
  return queryValue(
    session,
    `SELECT table_id FROM v_catalog.tables WHERE ${same('table_schema', schema)} AND ${same('table_name', name)}`,
  );
}
