import { beforeAll, describe, expect, test } from 'vitest';
import { verify } from '../../src/app/index.js';
import { createTable, useDatabases, useMysql } from '../support/databases.js';
import { cli, copied } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = useDatabases();
const [postgres] = databases;
const mysql = useMysql();
const TARGETS = ['postgres', 'duckdb', 'vertica', '.csv', '.csv.gz', '/'];

function placeFor(label) {
  const database = databases.find(({ kind }) => kind === label);
  return database ? { target: database.url, into: database.qualify(fresh()) } : { target: scratchPath(label) };
}

async function verified(options) {
  const report = await verify(options);
  expect(report.error).toBeNull();
  return report.tables[0];
}

describe('after a copy of many types', () => {
  const sources = {};
  beforeAll(async () => {
    await postgres.sql(`SELECT setseed(0.5); CREATE TABLE many AS SELECT n AS id,
      CASE n % 5 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE E'"é,\\n' || n END AS words,
      (n % 100)::text::char(5) AS padded, 9007199254740993 + n AS big, (n / 8.0)::numeric(20,4) AS exact,
      trim_scale(n / 16.0) AS unbounded, random() * 10 ^ (n % 60 - 30) AS wide,
      (random() * 10 ^ (n % 14 - 3))::real AS narrow, n % 2 = 0 AS truth, DATE '1999-12-31' + n AS on_day,
      TIME '10:00' + n * INTERVAL '1.25 s' AS at_time, TIMESTAMP '2024-01-01' + n * INTERVAL '1.5 s' AS wall,
      TIMESTAMPTZ '1969-12-31 20:00+05:30' + n * INTERVAL '1 min' AS instant,
      n * INTERVAL '1 month 25 hours' AS span, md5(n::text)::uuid AS token, decode(repeat('00ff', n % 3), 'hex') AS raw,
      jsonb_build_object('n', n / 4.0, 'list', ARRAY[n]) AS document, ARRAY[n, 1] AS list
      FROM generate_series(1, 400) AS n`);
    sources.postgres = { source: postgres.url, table: 'many' };
    const definition = 'n INT(4) ZEROFILL, d DATE, t DATETIME(3), f FLOAT, b BIT(1), c CHAR(4)';
    const rows = [
      "7, '0000-00-00', '2024-01-01 10:00:00.500', 0.1, 1, 'a'",
      "8, '2024-02-29', '2024-02-30', 1e20, 0, ''",
    ];
    sources.mysql = {
      source: `${mysql.url}?zero_dates=null`,
      table: await createTable(mysql, fresh(), definition, rows),
    };
  });

  const pairs = ['postgres', 'mysql'].flatMap((source) => TARGETS.map((target) => [source, target]));
  test.each(pairs)('%s equals %s', async (source, target) => {
    const options = { ...sources[source], ...placeFor(target) };
    const { rowsLoaded } = await copied(options);
    const expected = { status: 'equal', columns: [], sourceRows: rowsLoaded, targetRows: rowsLoaded };
    expect(await verified(options)).toMatchObject(expected);
    const reversed = { source: options.target, table: options.into, target: options.source, into: options.table };
    expect(await verified(reversed)).toMatchObject(expected);
  });

  test("a file's loose spellings equal the typed table", async () => {
    const into = await createTable(
      postgres,
      fresh(),
      'n INT, d NUMERIC(5,2), t TIMESTAMPTZ, c CHAR(4), j JSONB, b BOOL',
    );
    const source = scratchFile('n;d;t;c;j;b\n007;1.5;2024-01-01T02:00+05:30;a;"{""z"":1e1,""a"":0}";yes\n"";;;;;\n');
    const options = { source, target: postgres.url, into, delimiter: ';' };
    await copied(options);
    expect(await verified(options)).toMatchObject({ status: 'equal', targetRows: 2 });
  });
});

describe.each(TARGETS)('against %s', (label) => {
  test("a changed character, swapped values and NULL against '' each name their column and key", async () => {
    const rows = ["1, 'Oslo', 10, 'a'", "2, 'Lima', 20, 'b'", "3, 'Pune', 30, 'c'", "4, 'Kyiv', 40, NULL"];
    const table = await createTable(postgres, fresh(), 'id INT, city TEXT, amount INT, note TEXT', rows);
    const options = { source: postgres.url, table, ...placeFor(label) };
    await copied(options);
    await postgres.sql(
      `UPDATE ${table} SET city = 'Osla' WHERE id = 1`,
      `UPDATE ${table} SET amount = 50 - amount WHERE id IN (2, 3)`,
      `UPDATE ${table} SET note = '' WHERE id = 4`,
    );
    expect(await verified(options)).toMatchObject({ status: 'different', columns: ['city', 'note'], sampleKeys: [] });
    expect(await verified({ ...options, key: 'id' })).toMatchObject({
      columns: ['city', 'amount', 'note'],
      sampleKeys: ['city', 'amount', 'amount', 'note'].map((name, at) => ({
        key: { id: String(at + 1) },
        difference: 'differs',
        columns: [name],
      })),
    });
  });
});

test('finds single rows among many that are read in parallel chunks, and gives ten samples at most', async () => {
  await postgres.sql(
    'CREATE TABLE big AS SELECT n AS id, md5(n::text) AS body FROM generate_series(1, 60000) AS n',
    'CREATE TABLE twin AS SELECT id AS code, body FROM big WHERE id <> 5',
    "INSERT INTO twin VALUES (70000, 'x'), (9, md5('9')); UPDATE twin SET body = upper(body) WHERE code = 4242",
  );
  const { url } = postgres;
  const options = { source: url, target: url, table: 'big', into: 'twin', rename: 'id=code', chunks: 4, parallel: 2 };
  const found = await verified({ ...options, key: 'id' });
  expect(found).toMatchObject({ sourceRows: 60000, targetRows: 60001, columns: ['body'] });
  expect(found.sampleKeys).toEqual([
    { key: { code: '5' }, difference: 'missing in target', columns: [] },
    { key: { code: '9' }, difference: 'only in target', columns: [] },
    { key: { code: '4242' }, difference: 'differs', columns: ['body'] },
    { key: { code: '70000' }, difference: 'only in target', columns: [] },
  ]);
  await postgres.sql("UPDATE twin SET body = ''");
  expect((await verified({ ...options, key: 'code' })).sampleKeys).toHaveLength(10);
});

test('--where narrows both databases, and only the columns of the source count', async () => {
  const table = await createTable(postgres, fresh(), 'id INT, a INT', ['1, 1', '2, 2']);
  await createTable(mysql, table, 'shape POINT, ID INT, a INT', ['NULL, 1, 1', 'NULL, 3, 3']);
  const options = { source: postgres.url, target: mysql.url, table };
  expect(await verified({ ...options, where: 'id < 2' })).toMatchObject({ status: 'equal', targetRows: 1 });
  expect(await verified(options)).toMatchObject({ status: 'different', columns: ['id', 'a'] });
});

test('a column that the target lacks is a difference, and the rest is still compared', async () => {
  const options = { source: scratchFile('a,id,b\n1,2,3\n'), target: scratchFile('b,id\n4,2\n'), key: 'id' };
  expect(await verified(options)).toMatchObject({
    status: 'different',
    columns: ['a', 'b'],
    sampleKeys: [{ key: { id: '2' }, columns: ['b'] }],
  });
});

test('a file is read in the style that it was written in', async () => {
  const options = { source: scratchFile('a,b\n1,\n2,""\n'), target: scratchPath('.csv') };
  const style = { outDelimiter: '|', outNull: 'NULL', outHeader: false };
  await copied({ ...options, ...style });
  expect(await verified({ ...options, ...style })).toMatchObject({ status: 'equal', targetRows: 2 });
});

test('failures and interrupts are reported, not thrown', async () => {
  const options = { source: scratchFile('a\n1\n'), target: postgres.url, into: 'absent' };
  expect((await verify(options)).error).toMatchObject({ code: 'table_not_found', side: 'target' });
  expect((await verify({ ...options, track: 'a' })).error.message).toContain('--track has no effect');
  expect((await verify({ ...options, key: 'b' })).error.message).toContain('--key b');
  expect((await verify(undefined)).error.side).toBe('usage');
  expect((await verify(options, { signal: AbortSignal.abort() })).status).toBe('interrupted');
});

test('the command exits with 0, 3, 1 or 2, and shows no password', async () => {
  const into = await createTable(postgres, fresh(), 'id INT, city TEXT', ["1, 'Oslo'"]);
  const run = (city, ...args) => cli(['verify', '-', postgres.url, ...args], { input: `id,city\n1,${city}\n` });
  const results = await Promise.all([
    run('Oslo', '--into', into),
    run('Osla', '--into', into, '--key', 'id'),
    run('Oslo', '--into', 'absent', '--json'),
    run('Oslo'),
  ]);
  expect(results.map(({ code }) => code)).toEqual([0, 3, 1, 2]);
  expect(results[0].stdout).toBe(`${into}: equal, 1 row on each side.\n`);
  expect(results[1].stdout).toMatch(/column "city".*id="1" +differs +city/s);
  expect(JSON.parse(results[2].stdout)).toMatchObject({ status: 'failed', error: { code: 'table_not_found' } });
  expect(JSON.stringify(results)).not.toContain(`:${new URL(postgres.url).password}@`);
});
