import { existsSync, mkdirSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createTable, useDuckdb } from '../../support/databases.js';
import { copied, exported, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const database = useDuckdb();

test('the temporary folder may have a name that looks like a glob', async () => {
  const folder = scratchPath('[a]');
  mkdirSync(folder);
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const into = fresh();
  await copied({ source: scratchFile('id\n1\n'), target: database.url, into });
  expect(await database.sql(`SELECT id FROM ${into}`)).toEqual([['1']]);
});

test('a query that fails half-way fails the run, though the driver ends its stream quietly', async () => {
  const sql = "SELECT CASE WHEN i = 1500000 THEN error('boom') ELSE i END AS v FROM range(2000000) AS t (i)";
  const target = scratchPath('.csv');
  expect((await refused({ source: 'duckdb::memory:', sql, target })).message).toContain('boom');
  const chunked = { source: 'duckdb::memory:', sql, target: scratchPath('/'), splitBy: 'v', chunks: 2 };
  expect((await refused(chunked)).message).toContain('boom');
  expect(existsSync(target)).toBe(false);
});

test('a load of several spool files arrives whole', async () => {
  const sql = "SELECT i, repeat('x', 1000) || i AS t FROM range(110000) AS r (i)";
  await copied({ source: 'duckdb::memory:', sql, target: database.url, into: 'spooled' });
  expect(await database.value(`SELECT count(*) FROM spooled JOIN (${sql}) USING (i, t)`)).toBe('110000');
});

test('neither a missing source nor a dry run creates a file', async () => {
  const path = scratchPath('.duckdb');
  expect((await refused({ source: `duckdb:${path}`, table: 't', target: '-' })).message).toContain('no such file');
  await copied({ source: scratchFile('v\n1\n'), target: `duckdb:${path}`, dryRun: true });
  expect(existsSync(path)).toBe(false);
});

test('nanoseconds are refused where they would be rounded', async () => {
  const table = await createTable(database, fresh(), 'v TIMESTAMP_NS', ["'2024-01-01 00:00:00.123456789'"]);
  expect(await exported({ source: database.url, table })).toBe('v\n2024-01-01 00:00:00.123456789\n');
  const into = await createTable(database, fresh(), 'v TIMESTAMP');
  expect((await refused({ source: database.url, table, target: database.url, into })).message).toContain('rounded');
});

test('two columns of a query whose names differ only in case are refused', async () => {
  const error = await refused({ source: 'duckdb::memory:', sql: 'SELECT 1 AS a, 2 AS "A"', target: 'unwritten.csv' });
  expect(error.message).toContain('two columns');
});

test('a schema may have the name of its file', async () => {
  const table = `${basename(database.path, '.duckdb')}.orders`;
  await copied({ source: scratchFile('v\n1\n'), target: database.url, into: table });
  expect(await exported({ source: database.url, table })).toBe('v\n1\n');
});

test.each([
  [
    'many columns',
    `SELECT ${Array.from({ length: 400 }, (_, at) => `md5((i + ${at})::VARCHAR) AS c${at}`)} FROM range(3000) AS r (i)`,
  ],
  ['long values', 'SELECT i, repeat(md5(i::VARCHAR), 3000) AS t FROM range(3000) AS r (i)'],
])('a table of %s gets the memory that it needs', async (_, sql) => {
  const table = fresh();
  await copied({ source: 'duckdb::memory:', sql, target: database.url, into: table });
  expect((await copied({ source: database.url, table, target: scratchPath('/') })).rowsLoaded).toBe(3000);
});
