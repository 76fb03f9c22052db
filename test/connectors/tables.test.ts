// What every database must do, as a source and as a target.
import { describe, expect, test } from 'vitest';
import { copy, plan } from '../../src/app/index.js';
import { createTable, useDatabases, useMysql } from '../support/databases.js';
import { copied, exported, parseCsv, refused } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const databases = useDatabases().map((database) => [database.kind, database]);
const sortedRows = async (options) =>
  parseCsv(await exported(options))
    .slice(1)
    .map(String)
    .sort();

describe.each([...databases, ['mysql', useMysql()]])('%s as a source', (_, database) => {
  const from = async (definition, rows) => ({
    source: database.url,
    table: await createTable(database, fresh(), definition, rows),
  });

  test('hash chunks hold each row once, with NULL, negative and extreme keys', async () => {
    const lowest = database.kind === 'vertica' ? '-9223372036854775807' : "'-9223372036854775808'";
    const keys = [lowest, '-5', '-1', '0', '4', 'NULL', 'NULL', '9223372036854775807'];
    const table = await from(
      'k BIGINT, t VARCHAR(5)',
      keys.map((key, at) => `${key}, ${at % 2 ? 'NULL' : "'a'"}`),
    );
    const whole = await sortedRows(table);
    expect(whole).toHaveLength(keys.length);
    for (const splitBy of ['k', 't', 'k,t', 'MOD(k, 7), t']) {
      expect(await sortedRows({ ...table, split: 'hash', splitBy, chunks: 3 })).toEqual(whole);
    }
  });

  test('chunks select the remainders 0 to N-1', async () => {
    const table = await from('k INT', ['1']);
    const { split, parallel } = await plan({
      ...table,
      target: 'unwritten/',
      split: 'hash',
      splitBy: 'k',
      chunks: 4,
      parallel: 3,
    });
    expect(split.chunks.map(({ predicate }) => predicate.split(' = ')[1])).toEqual(['0', '1', '2', '3']);
    expect(parallel).toBe(3);
  });

  test('a query or condition with OR, a comment or a semicolon is not doubled by chunks', async () => {
    const { source, table } = await from('k INT', ['1', '2', '3', '4']);
    const chunks = { source, split: 'hash', splitBy: 'k', chunks: 3 };
    const sql = `SELECT k FROM ${table} WHERE k = 1 OR k = 2 OR ';' = '' ; -- two rows`;
    expect(await sortedRows({ ...chunks, sql })).toEqual(['1', '2']);
    expect(await sortedRows({ ...chunks, table, where: 'k = 1 OR k = 4 -- ends' })).toEqual(['1', '4']);
    expect(await sortedRows({ ...chunks, sql, where: 'k > 1' })).toEqual(['2']);
  });

  test('--columns picks and orders, --rename renames, and --where sees the columns left out', async () => {
    const table = await from('a INT, "b c" INT, d INT', ['1, 2, 3', '4, 5, 6']);
    const options = { ...table, columns: 'D,b c', rename: ['b c=x, y'], where: 'a = 4' };
    expect(await exported(options)).toBe('d,"x, y"\n6,5\n');
  });

  test("one CSV keeps the query's order, even when chunks are asked for", async () => {
    const { source, table } = await from('k INT', ['2', '3', '1']);
    const sql = `SELECT k FROM ${table} ORDER BY k DESC`;
    expect(await exported({ source, sql })).toBe('k\n3\n2\n1\n');
    expect(await exported({ source, sql, splitBy: 'k', chunks: 3 })).toBe('k\n3\n2\n1\n');
  });

  test('a view is read like a table', async () => {
    const { source, table } = await from('k INT', ['7']);
    const view = database.qualify(fresh());
    await database.sql(`CREATE VIEW ${view} AS SELECT k FROM ${table}`);
    expect(await exported({ source, table: view })).toBe('k\n7\n');
  });

  test('a missing table, an unknown column and repeated names are refused by name', async () => {
    const table = await from('k INT');
    const target = 'unwritten.csv';
    const missing = await refused({ source: database.url, table: database.qualify('nowhere'), target });
    expect(missing).toMatchObject({
      code: 'table_not_found',
      side: 'source',
      message: expect.stringContaining('nowhere'),
    });
    for (const option of [{ columns: 'zz' }, { splitBy: 'zz' }, { rename: 'zz=y' }]) {
      expect(await refused({ ...table, target, ...option })).toMatchObject({
        side: 'usage',
        message: expect.stringContaining('"zz"'),
      });
    }
    expect((await refused({ source: database.url, sql: 'SELECT 1 AS twin, 2 AS twin', target })).message).toContain(
      'twin',
    );
  });
});

describe.each(databases)('%s as a target', (_, database) => {
  const load = (csv, into, more = {}) => ({ source: scratchFile(csv), target: database.url, into, ...more });
  const rowsOf = async (table, columns = '*') => database.sql(`SELECT ${columns} FROM ${table} ORDER BY 1`);

  test('create refuses a table that has rows, append adds to it, and replace swaps them', async () => {
    const table = await createTable(database, fresh(), 'v INT');
    await copied(load('v\n1\n', table));
    expect((await refused(load('v\n2\n', table))).code).toBe('target_not_empty');
    await copied(load('v\n3\n', table, { mode: 'append' }));
    expect(await rowsOf(table)).toEqual([['1'], ['3']]);
    await database.sql(`CREATE VIEW ${table}_view AS SELECT v FROM ${table}`);
    await copied(load('v\n4\n', table, { mode: 'replace' }));
    expect(await rowsOf(`${table}_view`)).toEqual([['4']]);
    expect(await database.stagingTables()).toEqual([]);
  });

  test.each(['append', 'replace'])('%s creates a missing table', async (mode) => {
    const table = database.qualify(fresh());
    await copied(load('v\nx\n', table, { mode }));
    expect(await rowsOf(table)).toEqual([['x']]);
  });

  test('a failed load leaves the old rows, no new table and no staging', async () => {
    const table = await createTable(database, fresh(), 'v INT NOT NULL', ['7']);
    const error = await refused(load('v\n1\n\n', table, { mode: 'replace' }));
    expect(error.message).toMatch(/line 3, column "v".*NULL/);
    expect(await rowsOf(table)).toEqual([['7']]);
    const name = fresh();
    await refused(load(`a,b\n${'1,2\n'.repeat(1_500_000)}3\n`, database.qualify(name)));
    expect((await database.sql(database.tablesSql)).flat()).not.toContain(name);
    expect(await database.stagingTables()).toEqual([]);
  });

  test('an empty source replaces rows only with --allow-empty', async () => {
    const table = await createTable(database, fresh(), 'v INT', ['7']);
    expect((await refused(load('v\n', table, { mode: 'replace' }))).code).toBe('empty_source');
    expect(await rowsOf(table)).toEqual([['7']]);
    await copied(load('v\n', table, { mode: 'replace', allowEmpty: true }));
    expect(await rowsOf(table)).toEqual([]);
  });

  test('an interrupt before the publish changes nothing, and the next run clears up', async () => {
    const table = await createTable(database, fresh(), 'v INT', ['7']);
    const interrupt = new AbortController();
    const onEvent = ({ type }) => type === 'chunk' && interrupt.abort();
    const report = await copy(load('v\n1\n', table, { mode: 'replace' }), { signal: interrupt.signal, onEvent });
    expect(report.status).toBe('interrupted');
    expect(await rowsOf(table)).toEqual([['7']]);
    await copied(load('v\n2\n', table, { mode: 'replace' }));
    expect(await database.stagingTables()).toEqual([]);
  });

  test('columns match by name, and one left out gets its default', async () => {
    const table = await createTable(database, fresh(), 'a INT, b INT DEFAULT 9 NOT NULL, c INT');
    await copied(load('C,a\n3,1\n', table));
    expect(await rowsOf(table)).toEqual([['1', '9', '3']]);
    expect((await refused(load('a,z\n1,2\n', table, { mode: 'append' }))).message).toContain('no column "z"');
    const strict = await createTable(database, fresh(), 'a INT, needed INT NOT NULL');
    expect((await refused(load('a\n1\n', strict))).message).toContain('"needed"');
  });

  test('names arrive intact, and are never taken for SQL', async () => {
    const names = ['Mixed Case', 'select', 'a"b', "it's", 'x.y', 'größe', 'z); DROP TABLE t; --', '{name}', '$&'];
    const header = names.map((name) => (name.includes('"') ? `"${name.replaceAll('"', '""')}"` : name)).join(',');
    const csv = `${header}\n${names.map((_, at) => at)}\n`;
    const table = database.qualify(`"Odd ""${fresh()}'s.$&"`);
    await copied(load(csv, table));
    expect(await exported({ source: database.url, table, splitBy: ['a"b', 'x.y'], chunks: 2 })).toBe(csv);
  });

  test.each([
    ['NUMERIC(5,2)', '1.005', /rounded to 2 decimal places/],
    ['NUMERIC(5,2)', '1000', /more than 3 digits/],
    ['INT', '1.7', /fraction/],
    ['BIGINT', '9223372036854775808', /range/],
    ['DOUBLE PRECISION', '9007199254740993', /rounded/],
    ['TIMESTAMP(3)', '2024-01-01 00:00:00.1234', /rounded to 3 digits/],
    ['TIMESTAMP', '2024-01-01 00:00:00.1234567', /rounded to 6 digits/],
    ['TIMESTAMP', '2024-01-01 10:00:00+05', /time zone/],
    ['TIMESTAMPTZ', '2024-01-01 10:00:00', /no offset/],
    ['DATE', '2024-01-01 10:00:00', /has a time/],
    ['DATE', '0000-00-00', /calendar/],
    ['DATE', '01/02/24', /YYYY-MM-DD.*--date-format/],
  ])('%s refuses %s rather than change it', async (type, value, reason) => {
    const table = await createTable(database, fresh(), `v ${type}`);
    const error = await refused(load(`v\n${value}\n`, table));
    expect(error.code).toBe('bad_value');
    expect(error.message).toMatch(reason);
    expect(error.message).toContain(`line 2, column "v"`);
    expect(await rowsOf(table)).toEqual([]);
  });

  // DuckDB's strings have no width.
  test.each(database.kind === 'duckdb' ? [] : ['VARCHAR(3)', 'CHAR(3)'])('%s never cuts spaces', async (type) => {
    const table = await createTable(database, fresh(), `v ${type}`);
    expect((await refused(load('v\nabc  \n', table))).message).toContain('holds 3');
  });

  test('other spellings of a value that fits are loaded', async () => {
    const table = await createTable(database, fresh(), 'i INT, n NUMERIC(5,2), t TIMESTAMPTZ, d DATE, e INT');
    await copied(load('i,n,t,d,e\n2.0,1.500,2024-01-01T10:00+05:30,2024-02-29 00:00:00,""\n', table));
    const expected = 'i,n,t,d,e\n2,1.50,2024-01-01 04:30:00+00,2024-02-29,\n';
    expect(await exported({ source: database.url, table })).toBe(expected);
  });

  test('dates before our era and after the year 9999 keep their year', async () => {
    const table = await createTable(database, fresh(), 'd DATE, t TIMESTAMP, z TIMESTAMPTZ');
    const csv = [
      'd,t,z',
      '0044-03-15 BC,0044-03-15 10:00:00.5 BC,0044-03-15 10:00:00+00 BC',
      '12345-06-07,infinity,-infinity\n',
    ].join('\n');
    await copied(load(csv, table));
    expect(await exported({ source: database.url, sql: `SELECT * FROM ${table} ORDER BY d` })).toBe(csv);
    expect(await database.value(`SELECT COUNT(*) FROM ${table} WHERE d < '0001-01-01' AND t < '0001-01-01'`)).toBe('1');
  });

  test('floats have one text form', async () => {
    const values = [
      'NaN',
      'Infinity',
      '-Infinity',
      '-0',
      '0',
      '100',
      '0.0001',
      '1e-05',
      '123456789012345.6',
      '1e+15',
      '-1.25e+15',
      '1e+100',
    ];
    const table = await createTable(database, fresh(), 'n INT, f DOUBLE PRECISION');
    const csv = `n,f\n${values.map((value, at) => `${at},${value}\n`).join('')}`;
    await copied(load(csv, table));
    expect(await exported({ source: database.url, sql: `SELECT * FROM ${table} ORDER BY n` })).toBe(csv);
  });

  test('intervals and zoned times keep every part', async () => {
    const [months, time] = database.kind === 'duckdb' ? ['', ''] : [' YEAR TO MONTH', ' DAY TO SECOND'];
    const table = await createTable(database, fresh(), `n INT, m INTERVAL${months}, t INTERVAL${time}, z TIMETZ`);
    const csv =
      'n,m,t,z\n1,P1Y2M,P3DT4H5M6.000007S,10:00:00.5+05:30\n2,P-3M,PT-0.5S,00:00:01-08\n3,PT0S,PT10S,23:00:00+00\n4,,,\n';
    await copied(load(csv, table));
    expect(await exported({ source: database.url, sql: `SELECT * FROM ${table} ORDER BY n` })).toBe(csv);
  });

  test('a row that is only \\. and a leading U+FEFF are data', async () => {
    const table = database.qualify(fresh());
    await copied(load('v\n\uFEFFa\n\\.\nafter\n', table));
    expect((await rowsOf(table, "'<' || v")).flat().sort()).toEqual(['<\\.', '<after', '<\uFEFFa']);
    const lines = (await exported({ source: database.url, table })).split('\n');
    expect(lines.sort()).toEqual(['', '"\\."', '"\uFEFFa"', 'after', 'v']);
  });

  test('a NUL byte is stored or refused, never a place to cut', async () => {
    const table = database.qualify(fresh());
    const options = load('v\nleft\0right\n', table);
    if (database.kind === 'postgres') return expect((await refused(options)).message).toContain('NUL');
    await copied(options);
    expect(await exported({ source: database.url, table })).toBe('v\nleft\0right\n');
  });

  test('a value of several mebibytes arrives whole', async () => {
    const table = database.qualify(fresh());
    const csv = `v\n"${'é,\n'.repeat(800_000)}"\n`;
    await copied(load(csv, table));
    expect((await exported({ source: database.url, table })) === csv).toBe(true);
  });

  test('a zoned column is refused for a zoneless one before any write', async () => {
    const from = await createTable(database, fresh(), 'v TIMESTAMPTZ');
    const into = await createTable(database, fresh(), 'v TIMESTAMP');
    const error = await refused({ source: database.url, target: database.url, table: from, into, dryRun: true });
    expect(error).toMatchObject({ code: 'column_refused', remedy: expect.stringContaining('AT TIME ZONE') });
  });

  test('a table is replaced from itself', async () => {
    const table = await createTable(database, fresh(), 'v INT', ['1', '2', '3']);
    await copied({ source: database.url, target: database.url, table, into: table, where: 'v > 1', mode: 'replace' });
    expect(await rowsOf(table)).toEqual([['2'], ['3']]);
  });

  test('a dry run creates nothing', async () => {
    const before = await database.sql(database.tablesSql);
    const report = await copied(load('v\n1\n', database.qualify(fresh()), { dryRun: true }));
    expect(report).toMatchObject({ status: 'planned', rowsLoaded: 0 });
    expect((await database.sql(database.tablesSql)).sort()).toEqual(before.sort());
  });
});
