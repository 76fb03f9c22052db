// The keys that a schema's tables declare. Snowflake enforces them only on hybrid tables.

import { quoteName } from '../../database/sql/quoting.js';
import type { Row } from '../../spi/session.js';
import type { SnowflakeSession } from './session.js';

export async function primaryKeys(session: SnowflakeSession, schema: string): Promise<Row[]> {
  const listed = await session.records(`SHOW PRIMARY KEYS IN SCHEMA ${quoteName(schema)}`);
  return listed
    .toSorted((a, b) => Number(a.key_sequence) - Number(b.key_sequence))
    .map(({ table_name, column_name }) => [String(table_name), String(column_name)]);
}

export async function foreignKeys(session: SnowflakeSession, schema: string): Promise<Row[]> {
  const listed = await session.records(`SHOW IMPORTED KEYS IN SCHEMA ${quoteName(schema)}`);
  return listed
    .filter((key) => key.pk_database_name === key.fk_database_name)
    .map((key) => [key.fk_table_name, key.pk_schema_name, key.pk_table_name].map(String));
}
