// Replaces a table with its twin, which must first be given all that LIKE does not copy.

import type { HandOver, Parcel } from '../../../database/column-store.js';
import { queryValue } from '../../../database/database.js';
import { quoteName, quoteSchema, quoteTable, sqlFile } from '../../../database/sql/quoting.js';
import type { Table } from '../../../database/table.js';
import { finishingOf } from '../../../database/target/form.js';
import { inherits, tableId } from '../catalogue.js';
import { readDefinition } from '../design/definition.js';
import { grantsOn } from '../design/grants.js';
import { spelled } from '../layout.js';
import { policiesOn } from '../row-security.js';
import type { VerticaSession } from '../session.js';

export async function whyNotRenamed(session: VerticaSession, table: Table): Promise<string | undefined> {
  const { left, references } = await readDefinition(session, table);
  const referring = await queryValue(
    session,
    sqlFile('vertica/referring.sql', { schema: table.schema, name: table.name }),
  );
  const lost = [
    ...left,
    ...references.map(({ name }) => `the foreign key ${name}`),
    ...(referring ? [`the foreign key of ${referring}`] : []),
    ...((await policiesOn(session, table))?.length === 0 ? [] : ['any access policy that it has']),
  ];
  return lost.length > 0 ? `it would lose ${lost.join(', ')}` : undefined;
}

/** Each statement may be repeated. */
export async function renameTwin(session: VerticaSession, parcel: Parcel): Promise<HandOver | string> {
  const { tables, existing } = parcel;
  const { target, finished } = tables;
  const why = await whyNotRenamed(session, existing);
  if (why) return why;
  const { defaults, comments } = await readDefinition(session, existing);
  const about = { schema: existing.schema, name: existing.name };
  const keys = await session.query(sqlFile('vertica/enabled-keys.sql', about));
  const owner = await queryValue(
    session,
    `SELECT owner_name FROM v_catalog.tables WHERE table_id = ${existing.known?.id}`,
  );
  const twin = { ...tables.staging, schema: target.schema };
  const alter = (action: string) => `ALTER TABLE ${quoteTable(twin)} ${action}`;
  const statements = [
    ...(twin.schema === tables.staging.schema
      ? []
      : [`ALTER TABLE ${quoteTable(tables.staging)} SET SCHEMA ${quoteSchema(target)}`]),
    ...keys.map(([name]) => alter(`ALTER CONSTRAINT ${quoteName(String(name))} ENABLED`)),
    ...defaults.map(({ column, sql }) => alter(`ALTER COLUMN ${quoteName(column)} SET DEFAULT ${spelled(sql)}`)),
    ...finishingOf(twin, { comments }).map(({ sql }) => sql),
    ...((await inherits(session, existing)) ? [alter('INCLUDE SCHEMA PRIVILEGES')] : []),
    ...(await grantsOn(session, about, 'TABLE')).map((grant) => grant.on(quoteTable(twin))),
    alter(`OWNER TO ${quoteName(String(owner))}`),
  ];
  for (const sql of statements) await session.execute(sql);
  const [before, after] = [String(existing.known?.id), await tableId(session, twin)];
  return {
    sql: `ALTER TABLE ${quoteTable(target)}, ${quoteTable(twin)} RENAME TO ${quoteName(finished.name)}, ${quoteName(target.name)}`,
    evidence: { by: 'rename', staging: twin, before, after },
    tableId: after,
  };
}
