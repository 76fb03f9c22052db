import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createTable, useDatabases, useSnowflake } from '../support/databases.js';
import { cli, copied, readRecords, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = [...useDatabases(), useSnowflake()];
const [postgres, duckdb] = databases;
const file = (...rows) => scratchFile(`id,email,n\n${rows.join('\n')}\n`);

async function failure(options) {
  const { code, message } = await refused(options);
  expect(code, message).toBe('check_failed');
  return message.toLowerCase().replace(/\. nothing was published.*/, '');
}

describe.each(databases)('in $kind', (database) => {
  test('a check that fails names its rows and publishes nothing', async () => {
    const into = await createTable(database, fresh(), 'id INT, email VARCHAR(9), n INT', ["1, 'a', 1", "2, 'b', 1"]);
    const load = { target: database.url, into, mode: 'merge', key: 'id' };
    expect(await failure({ ...load, source: file('3,,5', '4,d,-1', '5,e,'), notNull: 'email', check: 'n > 0' })).toBe(
      '--not-null email fails for 1 row: id = "3", email = null. --check n > 0 fails for 1 row: id = "4", n = "-1"',
    );
    expect(await failure({ ...load, source: file('3,a,1'), unique: 'email' })).toMatch(
      /1 value that .* would hold more than once: email = "a"/,
    );
    expect(await failure({ ...load, source: file('3,c,1', '4,d,1'), maxGrowth: '50%' })).toMatch(/from 2 rows to 4/);
    expect(await database.sql(`SELECT id FROM ${into} ORDER BY id`)).toEqual([['1'], ['2']]);
    // What counts is the table afterwards, in which the two have swapped. NULL repeats nothing.
    const checks = { unique: [['email'], ['id', 'n']], notNull: 'id', check: ['n > 0'], minRows: 4, maxGrowth: '100%' };
    await copied({ ...load, source: file('1,b,1', '2,a,1', '3,,', '4,,1'), ...checks });
    expect(await database.stagingTables()).toEqual([]);
  });

  test('a table that fails one is not created', async () => {
    const load = { source: file('1,a,1', '2,a,1'), target: database.url, into: database.qualify(fresh()) };
    await failure({ ...load, unique: 'email,n' });
    await expect(database.sql(`SELECT 1 FROM ${load.into}`)).rejects.toThrow();
  });
});

test('a mistake in a check is found before any row moves', async () => {
  const load = { source: file('1,a,1'), target: postgres.url, into: fresh(), dryRun: true };
  expect((await refused({ ...load, check: 'm > 0' })).message).toMatch(/--check m > 0: .*"m" does not exist/);
  for (const options of [{ unique: 'm' }, { notNull: 'm' }, { check: 'true); DROP TABLE t; --' }])
    expect((await refused({ ...load, ...options })).code).toBe('usage');
});

test('a check sees the row that wins its key, and may look at other tables', async () => {
  const parents = await createTable(duckdb, fresh(), 'id INT', ['2']);
  const load = {
    target: duckdb.url,
    into: fresh(),
    mode: 'merge',
    key: 'id',
    cursor: 'n',
    notNull: 'email',
    check: `n IN (SELECT id FROM ${parents})`,
  };
  await copied({ ...load, source: file('1,,1', '1,a,2') });
  expect(await failure({ ...load, source: file('1,a,3', '2,a,3', '3,a,3', '4,a,3') })).toMatch(
    /fails for 4 rows: for example (id = "\d", n = "3";? ?){3}$/,
  );
});

test('each --unique is a key of its own, and a failure exits with 1', async () => {
  const args = ['copy', file('1,a,1', '2,a,2'), duckdb.url, '--into', fresh(), '--unique'];
  expect(await cli([...args, 'email', '--unique', 'n'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--unique email fails'),
  });
  expect((await cli([...args, 'email,n'])).code).toBe(0);
});

test.each(['.csv', '.parquet', '/'])('a target that ends in %s is checked too', async (ending) => {
  const load = { source: file('1,a,1', '2,,1'), target: scratchPath(ending), mode: 'replace' };
  expect(await failure({ ...load, notNull: 'email' })).toBe('--not-null email fails for 1 row: id = "2", email = null');
  expect(await failure({ ...load, minRows: 3 })).toBe('--min-rows 3: the load has 2 rows');
  expect(existsSync(ending === '/' ? `${load.target}manifest.json` : load.target)).toBe(false);
  await copied({ ...load, source: file('1,a,1'), notNull: 'email' });
  await failure({ ...load, maxGrowth: '99%' });
  if (ending !== '.parquet') expect(readRecords(load.target)).toHaveLength(2);
});
