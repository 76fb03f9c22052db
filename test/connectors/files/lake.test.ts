import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { copy, resume } from '../../../src/app/index.js';
import { safeNames } from '../../../src/database/sql/raw.js';
import { useDatabases } from '../../support/databases.js';
import { cli, copied, exported, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const databases = useDatabases();
const [postgres, duckdb] = databases;
const HEADER = 'Order No.;Qté;Note\n';

afterEach(() => vi.useRealTimers());
const setNow = (time) => vi.useFakeTimers({ toFake: ['Date'], now: new Date(time), shouldAdvanceTime: true });

function localLake() {
  const root = scratchPath();
  return {
    source: `${root}/{yyyy}/{MM}/{dd}/sales_*.csv`,
    async put(name, rows) {
      mkdirSync(dirname(`${root}/${name}`), { recursive: true });
      writeFileSync(`${root}/${name}`, HEADER + rows);
    },
  };
}

const rowsOf = async ({ url }, table, list = '*') =>
  (await exported({ source: url, sql: `SELECT ${list} FROM ${table} ORDER BY 1`, outHeader: false }))
    .trim()
    // Each database gives a file's decimals its own number of places.
    .replace(/(?<=,\d+)(?:\.0+|(\.\d+?)0+)(?=,)/g, '$1')
    .split('\n');

async function night(time, job) {
  setNow(time);
  const report = await copy(job);
  expect(report.error).toBeNull();
  return report.tables;
}

function jobOn(database, { source }) {
  const [rawTable, into] = [database.qualify(fresh('raw')), database.qualify(fresh('ods'))];
  return { source, target: database.url, rawTable, into, key: 'Order No.', filesDays: 3, timezone: 'UTC' };
}

describe.each([...databases.map((database) => ({ database, makeLake: localLake }))])(
  '$database.kind',
  ({ database, makeLake }) => {
    test('three nights, with a file corrected on the second, end with the right rows', async () => {
      const lake = await makeLake();
      const job = jobOn(database, lake);
      const loaded = async (time) => (await night(time, job)).map(({ rowsLoaded }) => rowsLoaded);
      await lake.put('2026/02/27/sales_9.csv', '1;1,5;first\n2;2;first\n3;3;first\n3;3,5;""\n');
      await lake.put('2026/02/27/sales_10.csv', '1;1,25;second file\n');
      await lake.put('2026/02/28/sales_1.csv', '3;9;wrong key\n4;4;first\n');
      expect(await loaded('2026-02-28T23:00Z')).toEqual([7, 4]);

      await lake.put('2026/02/28/sales_1.csv', '4;40;corrected\n5;5;corrected\n');
      await lake.put('2026/03/01/sales_1.csv', '5;50;newer\n2;;newer\n');
      expect(await loaded('2026-03-01T23:00Z')).toEqual([4, 4]);

      await lake.put('2026/03/02/sales_1.csv', '6;6;last\n');
      expect(await loaded('2026-03-02T23:00Z')).toEqual([1, 1]);
      expect(await loaded('2026-03-02T23:30Z')).toEqual([0, 0]);
      expect(await rowsOf(database, job.into)).toEqual([
        '1,1.25,second file',
        '2,,newer',
        '3,3.5,""',
        '4,40,corrected',
        '5,50,newer',
        '6,6,last',
      ]);
      expect((await rowsOf(database, job.rawTable)).at(-1)).toMatch(
        /^6,6,last,.*2026\/03\/02\/sales_1.csv,2026-03-02 00:00:00,1,2026-03-02 23:00:\d\d/,
      );
      expect(await database.stagingTables()).toEqual([]);
    });
  },
);

test.each(databases)('a file that is corrected to no rows withdraws its own, in $kind', async (database) => {
  const lake = localLake();
  const job = jobOn(database, lake);
  await lake.put('2026/02/28/sales_1.csv', '1;1;old\n');
  await lake.put("2026/03/01/sales_o'1.csv", '1;1;wrong\n2;2;wrong\n');
  await night('2026-03-01T01:00Z', job);
  await lake.put("2026/03/01/sales_o'1.csv", '');
  await night('2026-03-01T02:00Z', job);
  expect(await rowsOf(database, job.into)).toEqual(['1,1,old', '2,2,wrong']);
  const [, typed] = await night('2026-03-01T03:00Z', { ...job, deleteMissing: true });
  expect([typed.rowsLoaded, await rowsOf(database, job.into)]).toEqual([0, ['1,1,old']]);
});

test('no file is read twice through two days, a hidden copy or an unfinished export', async () => {
  const root = scratchPath();
  mkdirSync(`${root}/2026.03.01`, { recursive: true });
  for (const name of ['2026.03.01/a.csv', '2026.03.01/.a.csv.tmp', '2026.03.01_02.csv'])
    writeFileSync(`${root}/${name}`, 'id\n1\n');
  setNow('2026-03-02T12:00Z');
  const window = { filesDays: 2, timezone: 'UTC' };
  expect(await exported({ source: `${root}/{yyyy}.{MM}.{dd}/`, ...window })).toBe('id\n1\n');
  const target = scratchPath('.csv');
  const twice = await refused({ source: `${root}/{yyyy}.{MM}*{dd}*.csv`, target, ...window });
  expect(twice.message).toContain('matches both 2026-03-01 and 2026-03-02');
  for (const label of ['00000-0a1b2c3d', 'joined-0a1b2c3d']) {
    const source = scratchPath();
    mkdirSync(source);
    writeFileSync(`${source}/part-20260301-120000-0a1b2c-${label}-00001.csv.gz`, gzipSync('id\n1\n'));
    expect((await refused({ source, target })).message).toContain('no manifest.json');
  }
});

test('a bad value stops at the raw table until its file is corrected, and a withdrawn key goes on request', async () => {
  const lake = localLake();
  const job = jobOn(postgres, lake);
  await lake.put('2026/03/01/sales_1.csv', '1;1;a\n2;2;b\n');
  await night('2026-03-01', job);
  await lake.put('2026/03/01/sales_1.csv', '1;1;a\n3;1,5;c\n');
  const failed = await copy({ ...job, onNarrowColumn: 'fail' });
  expect(failed.tables.map(({ status }) => status)).toEqual(['succeeded', 'failed']);
  expect(failed.error.message).toMatch(/sales_1.csv, row 2, column "qte" \(bigint\): "1.5" has a fraction/);
  expect((await resume({ run: failed.run, target: postgres.url })).error.code).toBe('bad_value');
  expect(await rowsOf(postgres, job.rawTable, 'count(*)')).toEqual(['4']);

  await lake.put('2026/03/01/sales_1.csv', '1;1;a\n3;15;c\n');
  await night('2026-03-02', { ...job, deleteMissing: true });
  expect(await rowsOf(postgres, job.into)).toEqual(['1,1,a', '3,15,c']);
});

test('an append takes each file once, catches up after a gap, and refuses a file that has changed', async () => {
  const lake = localLake();
  const job = {
    source: lake.source,
    target: duckdb.url,
    into: fresh(),
    mode: 'append',
    filesDays: 1,
    timezone: 'Asia/Tokyo',
  };
  for (const day of [1, 2, 3, 4]) await lake.put(`2026/03/0${day}/sales_1.csv`, `${day};1;x\n`);
  await night('2026-02-28T15:00Z', job);
  const [{ warnings, rowsLoaded }] = await night('2026-03-04T00:00Z', job);
  expect([rowsLoaded, warnings]).toEqual([3, [expect.stringMatching(/Also loading 2 files .*03\/02/)]]);

  const since = { ...job, filesDays: undefined, filesSince: '2026-03-01' };
  await lake.put('2026/03/01/sales_1.csv', '1;1;x\n');
  expect(await copied(since)).toMatchObject({ rowsLoaded: 0, warnings: [] });
  expect(await rowsOf(duckdb, job.into)).toEqual(['1,1,x', '2,1,x', '3,1,x', '4,1,x']);
  await lake.put('2026/03/01/sales_1.csv', '1;2;x\n');
  expect((await refused(since)).code).toBe('file_changed');
  expect((await copied({ ...since, mode: 'replace' })).rowsLoaded).toBe(4);
  expect((await copied(since)).rowsLoaded).toBe(0);
});

describe('in a merge, the newer day wins', () => {
  const mergeOn = (database, lake) => ({ ...jobOn(database, lake), rawTable: undefined, mode: 'merge' });

  test.each(databases)('within one load, and over a late or corrected file, in $kind', async (database) => {
    const lake = localLake();
    const job = { ...mergeOn(database, lake), verify: true };
    await lake.put('2026/03/01/sales_1.csv', '1;1;first\n2;1;first\n');
    await lake.put('2026/03/02/sales_1.csv', '2;2;third\n3;2;third\n9;2;third\n');
    await night('2026-03-02', job);
    expect(await rowsOf(database, job.into)).toEqual(['1,1,first', '2,2,third', '3,2,third', '9,2,third']);
    await database.sql(`DELETE FROM ${job.into} WHERE "Order No." = 9`);

    await lake.put('2026/02/28/sales_1.csv', '1;0;late\n3;0;late\n4;0;late\n5;0;late\n');
    await lake.put('2026/03/01/sales_1.csv', '1;1;fixed\n2;1;fixed\n5;1;fixed\n');
    expect(await night('2026-03-02', job)).toMatchObject([{ rowsInserted: 2, rowsUpdated: 1, rowsSuperseded: 7 }]);
    expect(await rowsOf(database, job.into)).toEqual(['1,1,fixed', '2,2,third', '3,2,third', '4,0,late', '5,1,fixed']);
    expect((await night('2026-03-02', job))[0].rowsRead).toBe(0);
  });

  test.each(['parquet', 'jsonl'])('in %s too', async (format) => {
    const root = scratchPath();
    mkdirSync(root);
    const job = { ...mergeOn(postgres, { source: `${root}/{yyyy}-{MM}-{dd}.${format}` }), key: 'id', columns: 'id,v' };
    for (const files of [{ '03-01': [1, 2], '03-02': [2, 3] }, { '02-28': [1, 3, 4] }]) {
      for (const [day, ids] of Object.entries(files))
        await duckdb.value(`COPY (SELECT unnest([${ids}]) AS id, 'of ${day}' AS v) TO '${root}/2026-${day}.${format}'`);
      await night('2026-03-02', job);
    }
    expect(await rowsOf(postgres, job.into)).toEqual(['1,of 03-01', '2,of 03-02', '3,of 03-02', '4,of 02-28']);
  });

  test('but not within a day, and rejects have only their own columns', async () => {
    const lake = localLake();
    const job = { ...mergeOn(postgres, lake), maxRejects: 1 };
    await postgres.sql(`CREATE TABLE ${job.into} ("Order No." int, "Qté" int CHECK ("Qté" > 0), "Note" text)`);
    await lake.put('2026/03/01/sales_1.csv', '1;1;old\n2;0;refused\n');
    await lake.put('2026/03/02/sales_1.csv', '1;1;new\n1;2;new\n');
    setNow('2026-03-02');
    expect((await refused(job)).code).toBe('duplicate_key');
    await lake.put('2026/03/02/sales_1.csv', '1;2;new\n');
    const { rejectsFile } = await copied(job);
    expect(await exported({ source: rejectsFile })).toBe('Order No.,Qté,Note\n2,0,refused\n');
    expect(await rowsOf(postgres, job.into)).toEqual(['1,2,new']);
  });

  test('or the load is refused, where the newer file is gone', async () => {
    const lake = localLake();
    const job = mergeOn(postgres, lake);
    await lake.put('2026/03/02/sales_1.csv', '1;2;new\n');
    await night('2026-03-02', job);
    rmSync(job.source.replace(/\{.*/, '2026/03/02'), { recursive: true });
    await lake.put('2026/03/01/sales_1.csv', '1;1;late\n');
    expect((await refused(job)).message).toMatch(/03\/01\/sales_1.csv could overwrite .*03\/02\/sales_1.csv.*--cursor/);
    await copied({ ...job, cursor: 'Qté' });
    expect(await rowsOf(postgres, job.into)).toEqual(['1,2,new']);
  });

  test.each(databases)('through a raw table, however a key is spelled, in $kind', async (database) => {
    const lake = localLake();
    const job = jobOn(database, lake);
    await lake.put('2026/03/02/sales_1.csv', '7;1,5;newer\n');
    await night('2026-03-02', job);
    await lake.put('2026/03/01/sales_1.csv', '07;1;late\n8;1;late\n');
    await night('2026-03-02', job);
    expect(await rowsOf(database, job.into)).toEqual(['7,1.5,newer', '8,1,late']);
  });
});

test('more files than one entry of the log holds are all remembered', async () => {
  const lake = localLake();
  const job = {
    source: lake.source,
    target: postgres.url,
    into: fresh(),
    mode: 'append',
    filesDays: 1,
    timezone: 'UTC',
  };
  for (let at = 0; at < 150; at++) await lake.put(`2026/03/01/sales_${at}.csv`, `${at};1;x\n`);
  expect(
    [await night('2026-03-01', job), await night('2026-03-01', job)].map(([{ rowsLoaded }]) => rowsLoaded),
  ).toEqual([150, 0]);
});

test.each([
  [{ filesDays: undefined }, /needs a range of days/],
  [{ source: 'lake/{yyyy}/{mm}/x.csv' }, /exactly those upper-case and lower-case letters/],
  [{ source: 'lake/x.csv' }, /--files-days has no effect/],
  [{ filesDays: undefined, filesSince: '2999-01-01' }, /after today/],
  [{ timezone: 'Mars/Olympus' }, /must be a time zone/],
  [{ key: undefined }, /needs a key/],
  [{ mode: 'replace' }, /is merged/],
  [{ rawTable: undefined, mode: 'merge', deleteMissing: true }, /--delete-missing.*only new files/],
  [{}, /No file matches .* from \d{4}-/],
])('%j is refused', async (options, message) => {
  expect((await copy({ ...jobOn(duckdb, localLake()), ...options })).error.message).toMatch(message);
});

test('safe names are distinct, and the same in any order', () => {
  const names = ['Prix (€)', 'prix', 'Größe', '2nd  Name', '', '名前', 'prix_2', '_file_name'];
  const safe = ['prix_3', 'prix', 'grosse', 'c_2nd_name', 'column', '名前', 'prix_2', 'file_name'];
  expect(safeNames(names)).toEqual(safe);
  expect(safeNames(names.toReversed())).toEqual(safe.toReversed());
});

describe('ddl', () => {
  const content = 'Order No.,Qté,Qté,Sold on\n1,2.5,a,2026-01-31\n1,3.5,b,\n';

  test.each([
    ['postgres', '"Qté" numeric,'],
    ['vertica', '"Qté_3" varchar(32)'],
    ['duckdb', '"Sold on" DATE'],
    ['snowflake', '"Order No." NUMBER(38,0)'],
  ])('prints a table for %s', async (dialect, column) => {
    const { stdout } = await cli(['ddl', scratchFile(content), '--for', dialect, '--into', 's.t']);
    expect(stdout).toMatch(/^CREATE TABLE "s"."t" \(\n.*\n\)( UNSEGMENTED ALL NODES)?;\n$/is);
    expect(stdout).toContain(column);
  });

  test.each([postgres, duckdb])(
    'prints tables that copy loads, and a MERGE that agrees with it, for $kind',
    async (database) => {
      const [source, rawTable, into] = [scratchFile(content), fresh('raw'), fresh('ods')];
      const args = [
        'ddl',
        source,
        '--for',
        database.kind,
        '--raw-table',
        rawTable,
        '--into',
        into,
        '--key',
        'Order No.',
        '--json',
      ];
      const [raw, typed, merge] = JSON.parse((await cli(args)).stdout).statements;
      await database.sql(raw, typed);
      await copied({ source, target: database.url, rawTable, into, key: 'order_no' });
      const rows = await exported({ source: database.url, table: into });
      expect(rows).toBe('order_no,qte,qte_3,sold_on\n1,3.5,b,\n');
      await database.sql(`DELETE FROM ${into}`, merge, merge);
      expect(await exported({ source: database.url, table: into })).toBe(rows);
    },
  );

  test('describes a query, and refuses an unknown dialect', async () => {
    const args = ['ddl', postgres.url, '--sql', 'SELECT 1.5::numeric(4,1) AS n', '--into', 't', '--for'];
    expect((await cli([...args, 'vertica'])).stdout).toBe(
      'CREATE TABLE "t" (\n  "n" numeric(4,1)\n) UNSEGMENTED ALL NODES;\n',
    );
    expect(await cli([...args, 'oracle'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('must be one of'),
    });
  });
});
