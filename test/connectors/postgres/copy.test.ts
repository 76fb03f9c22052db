import { expect, test } from 'vitest';
import { createTable, proxyTo, usePostgres } from '../../support/databases.js';
import { copied, exported, refused } from '../../support/run.js';
import { fresh } from '../../support/scratch.js';

const from = usePostgres();
const to = usePostgres();

/** Copies a table, and gives the format in which its rows were read. */
async function formatOf(table, options = {}) {
  const proxy = await proxyTo(from);
  proxy.fault({ on: /TO STDOUT \(FORMAT binary\)/, action: 'drop' });
  const job = { table, target: to.url, into: table, mode: 'replace', retries: 0, ...options };
  const format = await copied({ ...job, source: proxy.url }).then(
    () => 'csv',
    () => 'binary',
  );
  await copied({ ...job, source: from.url });
  return format;
}

const contents = (database, table) => database.sql(`SELECT t::text FROM ${table} t ORDER BY 1`);

test('equal built-in types pass in binary, and arrive as they do by CSV', async () => {
  const definition =
    'b boolean, i bigint, n numeric, f float8, c char(4), v text, y bytea, d date, z timestamptz(3), t timetz, j json, u uuid';
  const table = await createTable(from, fresh(), definition, [
    `true, -9223372036854775807, 'NaN', '-0', 'a', E'\\\\.\\n"', '\\xffff', '4713-01-01 BC', 'infinity', '24:00+15', '{"a":  1}', NULL`,
    `NULL, NULL, 1.500, 5e-324, '', repeat('\uFEFFé', 1e6::int), '', NULL, '2020-01-01 00:00:00.123Z', NULL, 'null', gen_random_uuid()`,
  ]);
  for (const [options, format] of [
    [{}, 'binary'],
    [{ verify: true }, 'csv'],
    [{ maxRejects: 1 }, 'csv'],
  ]) {
    expect(await formatOf(table, options)).toBe(format);
    expect(await contents(to, table)).toEqual(await contents(from, table));
  }
});

test.each([
  ['real', 'integer', '1'],
  ['integer', 'bigint', '1'],
  ['numeric(5,2)', 'numeric(6,3)', '1.25'],
  ['interval', 'interval', "'1 day'"],
  ['integer[]', 'integer[]', "'{1}'"],
])('%s into %s passes as CSV', async (source, target, value) => {
  const table = await createTable(from, fresh(), `v ${source}`, [value]);
  await createTable(to, table, `v ${target}`);
  expect(await formatOf(table)).toBe('csv');
  expect(await to.value(`SELECT v = ${value} FROM ${table}`)).toBe('t');
});

test('binary chunks may be empty, or span many batches', async () => {
  const table = fresh();
  await from.sql(`CREATE TABLE ${table} AS SELECT 1 AS k, g, md5(g::text) AS t FROM generate_series(1, 100000) g`);
  expect(await formatOf(table, { split: 'hash', splitBy: 'k', chunks: 4 })).toBe('binary');
  expect(await to.sql(`SELECT count(DISTINCT g), bool_and(t = md5(g::text)) FROM ${table}`)).toEqual([['100000', 't']]);
});

test('a row that the target refuses in binary is named', async () => {
  const table = await createTable(from, fresh(), 'v int', ['1', '-5']);
  await createTable(to, table, 'v int CHECK (v > 0)');
  expect((await refused({ source: from.url, target: to.url, table, mode: 'append' })).message).toContain('-5');
});

test('notices between the rows are passed over', async () => {
  await from.sql(
    "CREATE FUNCTION loud(v int) RETURNS int AS $$ BEGIN RAISE NOTICE 'd'; RETURN v; END $$ LANGUAGE plpgsql",
  );
  const rows = Array.from({ length: 5000 }, (_, at) => `${at}\n`).join('');
  const sql = 'SELECT loud(g) AS v FROM generate_series(0, 4999) g';
  expect(await exported({ source: from.url, sql })).toBe(`v\n${rows}`);
});
