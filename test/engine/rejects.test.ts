import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { copy } from '../../src/app/index.js';
import { createTable, useDatabases, useMysql } from '../support/databases.js';
import { cli, copied, parseCsv, readRecords, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = useDatabases();
const [postgres, duckdb, vertica] = databases;
const mysql = useMysql();
const rejectsOf = ({ rejectsFile }) => parseCsv(readFileSync(rejectsFile), { relax_column_count: true });

describe.each([postgres, vertica])('$kind', (database) => {
  test('a row of too many fields and one too long fail the run, or are set aside whole and can be loaded again', async () => {
    const into = await createTable(database, fresh(), 'id INT, t VARCHAR(4)');
    const options = { source: scratchFile('1,ok\n2,a,b\n3,toolong\n'), header: false, target: database.url, into };
    expect((await refused(options)).message).toContain('line 2');
    expect((await refused({ ...options, maxRejects: 1 })).code).toBe('too_many_rejects');
    expect(await database.sql(`SELECT * FROM ${into}`)).toEqual([]);

    const rejectsDir = scratchPath();
    const report = await copied({ ...options, maxRejects: 2, rejectsDir });
    expect(report).toMatchObject({
      rowsRead: 3,
      rowsLoaded: 1,
      rowsRejected: 2,
      rejectsFile: expect.stringContaining(rejectsDir),
    });
    expect(rejectsOf(report)).toEqual([
      ['bulkhaul_reason', 'id', 't'],
      [expect.stringMatching(/line 2: .*3 fields/), '2', 'a', 'b'],
      [expect.stringMatching(/line 3, column "t".*holds 4/), '3', 'toolong'],
    ]);
    const corrected = readFileSync(report.rejectsFile, 'utf8')
      .replace(',a,b\n', ',"a,b"\n')
      .replace(',toolong\n', ',fits\n');
    await copied({ source: scratchFile(corrected), target: database.url, into, mode: 'append' });
    expect(await database.sql(`SELECT t FROM ${into} ORDER BY id`)).toEqual([['ok'], ['a,b'], ['fits']]);
  });
});

test.each([
  [postgres, 'v INT CHECK (v <> 13)', '5', '13'],
  [postgres, 'v inet', '10.0.0.1', 'nonsense'],
  [duckdb, 'v INT CHECK (v <> 13)', '5', '13'],
  [duckdb, 'v JSON', '{}', '{'],
  [vertica, 'v TIMESTAMP', '2024-01-01', '999999-01-01'],
])('a row that only the server refuses is found, and can be set aside: %#', async (database, definition, good, bad) => {
  const into = await createTable(database, fresh(), `id INT, ${definition}`);
  const lines = Array.from({ length: 1500 }, (_, id) => `${id},${[700, 1499].includes(id) ? bad : good}\n`);
  const options = { source: scratchFile(`id,v\n${lines.join('')}`), target: database.url, into };
  expect(await refused(options)).toMatchObject({
    code: 'bad_value',
    message: expect.stringContaining(`line 702 ("700,${bad}`),
  });
  const report = await copied({ ...options, maxRejects: 2, verify: true });
  expect(
    rejectsOf(report)
      .slice(1)
      .map(([, id]) => id),
  ).toEqual(['700', '1499']);
  expect(await database.value(`SELECT COUNT(*) FROM ${into}`)).toBe('1498');
});

test("a domain's condition refuses a row in staging", async () => {
  await postgres.sql('CREATE DOMAIN positive AS INT CHECK (VALUE > 0)');
  const into = await createTable(postgres, fresh(), 'v positive');
  expect(
    (await copied({ source: scratchFile('v\n1\n-1\n'), target: postgres.url, into, maxRejects: 1 })).rowsRejected,
  ).toBe(1);
});

test('a share is of the rows read, over all chunks', async () => {
  const into = await createTable(duckdb, fresh(), 'id INT, v INT');
  const sql = 'SELECT g AS id, CASE WHEN g % 50 = 0 THEN 0.5 ELSE 1 END AS v FROM generate_series(1, 200) g';
  const options = { source: postgres.url, sql, target: duckdb.url, into, splitBy: 'id', chunks: 4 };
  expect((await refused({ ...options, maxRejects: '1.9%' })).message).toContain('4 rows of 200');
  expect(await copied({ ...options, maxRejects: '2%' })).toMatchObject({ rowsLoaded: 196, rowsRejected: 4 });
});

test("MySQL's impossible date is a reject on the way to files too", async () => {
  const table = await createTable(mysql, fresh(), 'd DATE', ["'2020-05-06'", "'0000-00-00'"]);
  const target = scratchPath('/');
  const report = await copied({ source: mysql.url, table, target, maxRejects: 1, verify: true });
  expect([readRecords(target), rejectsOf(report)[1][1]]).toEqual([[['d'], ['2020-05-06']], '0000-00-00']);
});

test.each([postgres, duckdb])('$kind: rows that break a unique or foreign key are set aside', async (database) => {
  const parent = await createTable(database, fresh(), 'id INT PRIMARY KEY', ['1']);
  const into = await createTable(database, fresh(), `id INT PRIMARY KEY, up INT REFERENCES ${parent} (id)`, ['1, 1']);
  const options = {
    source: scratchFile('id,up\n1,1\n2,9\n2,1\n3,\n3,1\n'),
    target: database.url,
    into,
    mode: 'append',
  };
  expect((await refused(options)).code).toBe('row_refused');
  const report = await copied({ ...options, maxRejects: 3, verify: true });
  expect(report).toMatchObject({ rowsRead: 5, rowsLoaded: 2, rowsRejected: 3 });
  expect(
    rejectsOf(report)
      .slice(1)
      .map(([, ...row]) => row.join())
      .sort(),
  ).toEqual(['1,1', '2,9', '3,1']);
  expect(await database.sql(`SELECT * FROM ${into} ORDER BY id`)).toEqual([
    ['1', '1'],
    ['2', '1'],
    ['3', null],
  ]);
});

test('a replace whose every row is rejected changes nothing', async () => {
  const into = await createTable(duckdb, fresh(), 'v INT', ['7']);
  const options = {
    source: scratchFile('v\nx\n'),
    target: duckdb.url,
    into,
    mode: 'replace',
    maxRejects: 5,
    allowEmpty: true,
  };
  expect((await refused(options)).message).toContain('Every row was rejected');
});

test('a table that fails for its share of rejects reports their count and their file', async () => {
  const into = await createTable(postgres, fresh(), 'id INT');
  const { tables } = await copy({
    source: scratchFile('id\n1\nx\ny\n'),
    target: postgres.url,
    into,
    maxRejects: '10%',
  });
  expect(tables).toMatchObject([{ error: { code: 'too_many_rejects' }, rowsLoaded: 0, rowsRejected: 2 }]);
  expect(rejectsOf(tables[0]).map(([, id]) => id)).toEqual(['id', 'x', 'y']);
});

test.each([
  ['all of a few', 7, /7 rows of 8 are in/, 7],
  ['the first of very many', 30_000, /there may be more\. The last: .* the record has 1 field/, 10_004],
])('a table that has more rejects than are allowed reports %s', async (_, bad, message, found) => {
  const target = scratchPath('.csv');
  const source = scratchFile(`a,b\n1,2\n${'3\n'.repeat(bad)}`);
  const { tables } = await copy({ source, target, maxRejects: 3, delimiter: ',', skipRows: 0, allText: true });
  expect(tables).toMatchObject([
    { error: { message: expect.stringMatching(message) }, rowsLoaded: 0, rowsRejected: found },
  ]);
  expect([rejectsOf(tables[0]).length, existsSync(target)]).toEqual([found + 1, false]);
});

test('standard output gets no row from after the reject that is one too many', async () => {
  const source = scratchFile(`a,b\n${'3\n'.repeat(5)}${'1,2\n'.repeat(1000)}`);
  const { code, stdout } = await cli([
    'copy',
    source,
    '-',
    '--max-rejects',
    '3',
    '--delimiter',
    ',',
    '--skip-rows',
    '0',
    '--all-text',
  ]);
  expect([code, stdout.includes('1,2')]).toEqual([1, false]);
});
