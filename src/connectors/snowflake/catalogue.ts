import type { Column } from '../../core/columns.js';
import { subquery } from '../../statements/selection.js';
import { quoteString } from '../../statements/snowflake/dialect.js';
import { parseType } from '../../statements/snowflake/types.js';
import { sqlFile } from '../../statements/sql-file.js';
import { groupTables, type Table } from '../../tables/catalogue.js';
import type { SnowflakeSession } from './session.js';

type Size = string | number | null | undefined;

/** The catalogue and a result's description each have names of their own for the types. */
function typeOf(given: string, length: Size, precision: Size, scale: Size, digits: Size) {
  const name = given.toUpperCase();
  const spellings: Record<string, string> = {
    TEXT: `VARCHAR(${length ?? 2 ** 24})`,
    BINARY: `BINARY(${length ?? 2 ** 23})`,
    NUMBER: `NUMBER(${precision},${scale})`,
    FIXED: `NUMBER(${precision},${scale})`,
    REAL: 'FLOAT',
  };
  const declared = spellings[name] ?? (name.startsWith('TIME') ? `${name}(${digits})` : name);
  return { declared, type: parseType(declared) };
}

export async function findTables(session: SnowflakeSession, name: string, home: string): Promise<Table[]> {
  const rows = await session.query(sqlFile('snowflake/columns.sql', { name, home }, quoteString));
  return groupTables(rows, ([type, length, precision, scale, digits]) =>
    typeOf(String(type), length, precision, scale, digits),
  );
}

export async function describeQuery(session: SnowflakeSession, query: string): Promise<Column[]> {
  const statement = await session.run(`SELECT * FROM ${subquery(query)} LIMIT 0`);
  return (statement.getColumns() ?? []).map((column) => ({
    name: column.getName(),
    nullable: true,
    ...typeOf(column.getType(), undefined, column.getPrecision(), column.getScale(), column.getScale()),
  }));
}
