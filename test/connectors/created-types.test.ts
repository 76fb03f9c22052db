import { expect, test } from 'vitest';
import { createTable, useDatabases } from '../support/databases.js';
import { copied, exported, refused } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const [postgres, duckdb, vertica] = useDatabases();

const CATALOGUES = {
  postgres: (name) => `SELECT format_type(atttypid, atttypmod) || CASE WHEN attnotnull THEN '!' ELSE '' END
    FROM pg_attribute WHERE attrelid = '${name}'::regclass AND attnum > 0 ORDER BY attnum`,
  duckdb: (name) => `SELECT data_type || CASE WHEN is_nullable THEN '' ELSE '!' END
    FROM duckdb_columns() WHERE table_name = '${name}' ORDER BY column_index`,
  vertica: (name) => `SELECT LOWER(data_type) || CASE WHEN is_nullable THEN '' ELSE '!' END
    FROM v_catalog.columns WHERE table_name = '${name}' AND table_schema = '${vertica.schema}' ORDER BY ordinal_position`,
};

/** A column with spare places pads its fractions. */
const trimmed = (csv) => csv.replace(/(\.\d+?)0+(?=[,\n])/g, '$1');

/** Each case is a source type, a value, and the type created in each of `targets`. `!` stands for NOT NULL. */
async function expectMapping(source, targets, cases) {
  const definition = cases.map(([type], at) => `c${at} ${type}`).join(', ');
  const table = await createTable(source, fresh(), definition, [cases.map(([, value]) => value).join(', ')]);
  const original = await exported({ source: source.url, table });
  for (const [position, target] of targets.entries()) {
    const name = fresh();
    await copied({ source: source.url, table, target: target.url, into: target.qualify(name) });
    expect((await target.sql(CATALOGUES[target.kind](name))).flat()).toEqual(cases.map((each) => each[2 + position]));
    expect(trimmed(await exported({ source: target.url, table: target.qualify(name) }))).toBe(trimmed(original));
  }
}

test('from PostgreSQL', async () => {
  await postgres.sql(
    "CREATE TYPE mood AS ENUM ('ok')",
    'CREATE DOMAIN price AS numeric(7,3)',
    'CREATE DOMAIN cost AS price',
  );
  const long = '1'.repeat(45);
  await expectMapping(
    postgres,
    [postgres, duckdb, vertica],
    [
      ['smallint NOT NULL', '1', 'smallint!', 'SMALLINT!', 'int!'],
      ['numeric(12,2)', '1.5', 'numeric(12,2)', 'DECIMAL(12,2)', 'numeric(12,2)'],
      ['numeric(3,3)', '-0.5', 'numeric(3,3)', 'DECIMAL(3,3)', 'numeric(3,3)'],
      ['numeric(50,5)', `'${long}'`, 'numeric(50,5)', 'VARCHAR', 'numeric(50,5)'],
      ['numeric', '12.345', 'numeric', 'DECIMAL(38,3)', 'numeric(37,6)'],
      ['numeric', "'NaN'", 'numeric', 'VARCHAR', 'varchar(32)'],
      ['real', '0.1', 'real', 'FLOAT', 'float'],
      ['varchar(3)', "'😀😀😀'", 'character varying(3)', 'VARCHAR', 'varchar(12)'],
      ['char(3)', "'é'", 'character(3)', 'VARCHAR', 'varchar(12)'],
      ['text', "'short'", 'text', 'VARCHAR', 'varchar(32)'],
      ['text', "repeat('x', 70000)", 'text', 'VARCHAR', 'long varchar(140000)'],
      ['bytea', "'\\x00ff'", 'bytea', 'BLOB', 'varbinary(32)'],
      ['timestamp(3)', "'2024-01-01 01:02:03.456'", 'timestamp(3) without time zone', 'TIMESTAMP', 'timestamp(3)'],
      ['interval', "'1 year -2 days 3.5 s'", 'interval', 'INTERVAL', 'varchar(80)'],
      ['jsonb', `'{"a": [1, "x"]}'`, 'jsonb', 'JSON', 'varchar(32)'],
      ['uuid', 'gen_random_uuid()', 'uuid', 'UUID', 'uuid'],
      ['text[]', `ARRAY['a,b', NULL]`, 'text[]', 'VARCHAR', 'varchar(32)'],
      ['inet', "'10.0.0.0/8'", 'inet', 'VARCHAR', 'varchar(32)'],
      ['mood', "'ok'", 'text', 'VARCHAR', 'varchar(32)'],
      ['cost', '1.5', 'numeric(7,3)', 'DECIMAL(7,3)', 'numeric(7,3)'],
      ['money', '1234.5', 'numeric', 'DECIMAL(38,2)', 'numeric(37,6)'],
    ],
  );
});

test('from DuckDB', async () => {
  await expectMapping(
    duckdb,
    [duckdb, postgres, vertica],
    [
      ['TINYINT NOT NULL', '-128', 'TINYINT!', 'smallint!', 'int!'],
      ['UBIGINT', '18446744073709551615', 'UBIGINT', 'numeric(20,0)', 'numeric(20,0)'],
      ['HUGEINT', '170141183460469231731687303715884105727', 'HUGEINT', 'numeric(39,0)', 'numeric(39,0)'],
      ['TIMESTAMP_S', "'2024-01-01 01:02:03'", 'TIMESTAMP_S', 'timestamp(0) without time zone', 'timestamp(0)'],
      ['TIMETZ', "'10:00:00+05:00:12'", 'TIME WITH TIME ZONE', 'time with time zone', 'timetz'],
      ['VARCHAR[]', "['a,b', NULL, 'NULL']", 'VARCHAR[]', 'text', 'varchar(64)'],
      ["ENUM('a', 'b')", "'b'", "ENUM('a', 'b')", 'text', 'varchar(32)'],
    ],
  );
});

test('from Vertica', async () => {
  await expectMapping(
    vertica,
    [vertica, postgres, duckdb],
    [
      ['INT NOT NULL', '1', 'int!', 'bigint!', 'BIGINT!'],
      ['NUMERIC(10,4)', '1.5', 'numeric(10,4)', 'numeric(10,4)', 'DECIMAL(10,4)'],
      ['VARCHAR(7)', "'é'", 'varchar(7)', 'text', 'VARCHAR'],
      ['CHAR(4)', "'é'", 'char(4)', 'character varying(4)', 'VARCHAR'],
      ['LONG VARCHAR(100000)', "'x'", 'long varchar(100000)', 'text', 'VARCHAR'],
      ['BINARY(3)', "HEX_TO_BINARY('01')", 'binary(3)', 'bytea', 'BLOB'],
      ['TIME(2)', "'01:02:03.45'::TIME", 'time(2)', 'time(2) without time zone', 'TIME'],
    ],
  );
});

test("a file's columns are text, as wide in Vertica as the whole file needs", async () => {
  const name = fresh();
  const source = scratchFile(`a,b\n${'1,x\n'.repeat(1_100_000)}007,"é""${'é'.repeat(7)}"\n`);
  await copied({ source, target: vertica.url, into: vertica.qualify(name) });
  expect((await vertica.sql(CATALOGUES.vertica(name))).flat()).toEqual(['varchar(32)', 'varchar(64)']);
});

test('a name that the target would cut or confuse is refused', async () => {
  const long = { source: duckdb.url, sql: `SELECT 1 AS ${'n'.repeat(64)}`, into: 'named', target: postgres.url };
  expect((await refused(long)).message).toMatch(/63 bytes.*--rename/);
  const alike = { source: postgres.url, sql: 'SELECT 1 AS a, 2 AS "A"', into: 'named', target: duckdb.url };
  expect((await refused(alike)).message).toContain('"a" and "A"');
});

test("the target table takes the source's name, and its schema unless that is the default one", async () => {
  await postgres.sql(
    'CREATE SCHEMA dw',
    'CREATE TABLE dw."Facts" AS SELECT 1 AS v',
    'CREATE TABLE plain AS SELECT 2 AS v',
  );
  for (const table of ['dw.facts', 'public.plain']) await copied({ source: postgres.url, table, target: duckdb.url });
  const names = "SELECT schema_name, table_name FROM duckdb_tables() WHERE table_name IN ('Facts', 'plain') ORDER BY 1";
  expect(await duckdb.sql(names)).toEqual([
    ['dw', 'Facts'],
    ['main', 'plain'],
  ]);
});
