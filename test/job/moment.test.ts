import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { copy, resume, run } from '../../src/app/index.js';
import { SharedMoment } from '../../src/engine/shared-moment.js';
import {
  createTable,
  mysqlNumbers,
  proxyTo,
  useDuckdb,
  useMysql,
  usePostgres,
  useSnowflake,
  useVertica,
} from '../support/databases.js';
import { copied, readRecords } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';
import { writerOn } from '../support/writers.js';

const [postgres, other, mysql, duckdb] = [usePostgres(), usePostgres(), useMysql(), useDuckdb()];
const [vertica, snowflake] = [useVertica({}), useSnowflake()];

const job = (text) => scratchFile(text, '.yaml');
const idsIn = (target) =>
  readRecords(target)
    .slice(1)
    .map(([id]) => Number(id))
    .sort();
const statuses = ({ tables }) => tables.map(({ status }) => status);
const HOLDERS = "FROM pg_stat_activity WHERE datname = current_database() AND query = 'SELECT pg_export_snapshot()'";

async function twoTables(database) {
  const name = fresh();
  const make = (suffix) => createTable(database, name + suffix, 'id INT PRIMARY KEY', ['1', '2']);
  const [a, b] = [await make('_a'), await make('_b')];
  return { a, b, write: () => database.sql(`INSERT INTO ${a} VALUES (3)`, `INSERT INTO ${b} VALUES (3)`) };
}

/** Reads `a`, does something while an entry between the two waits, and then reads `b`. */
async function across(database, { a, b }, meanwhile, { second = '', source = database.url, ...options } = {}) {
  const proxy = await proxyTo(other);
  const pause = proxy.fault({ on: /^SELECT 'pause'/, action: 'stall' });
  const [first, last] = [scratchPath('/'), scratchPath('/')];
  const file = job(`source: ${source}
tables:
  a: { table: ${a}, target: ${first} }
  pause: { exec: "SELECT 'pause'", target: "${proxy.url}", after: a }
  b: { table: ${b}, target: ${last}, after: pause, ${second} }`);
  const running = run({ file, ...options });
  await Promise.race([pause.reached, running]);
  await meanwhile();
  pause.release();
  return { ...(await running), first, last };
}

describe.each([postgres, mysql, vertica])('on $kind', (database) => {
  test.each([
    ['in one chunk', ''],
    ['in chunks, on threads', 'split: range, split_by: id, chunks: 2, threads: true'],
  ])('a later table is read %s as it was at the start', async (_, second) => {
    const tables = await twoTables(database);
    const report = await across(database, tables, tables.write, { second });
    expect(report.error).toBeNull();
    expect(idsIn(report.last)).toEqual([1, 2]);
    expect(report.tables[2].reasons.snapshot).toContain("one for the run's 2 tables");
  });

  test('a list of values is read at that moment too', async () => {
    const tables = await twoTables(database);
    const second = `split_by: id, values_from: "${tables.a}:id"`;
    const report = await across(database, tables, () => database.sql(`DELETE FROM ${tables.a}`), { second });
    expect(idsIn(report.last)).toEqual([1, 2]);
  });

  test('--snapshot-scope table gives each its own', async () => {
    const tables = await twoTables(database);
    expect(idsIn((await across(database, tables, tables.write, { snapshotScope: 'table' })).last)).toEqual([1, 2, 3]);
  });

  test('the keys of --delete-missing are of the moment of the rows', async () => {
    const { a } = await twoTables(database);
    const proxy = await proxyTo(other);
    const load = { source: database.url, table: a, target: proxy.url, into: fresh(), mode: 'merge', key: 'id' };
    await copied(load);
    const keys = proxy.fault({ on: /^COPY .*_keys/, action: 'stall' });
    const copying = copied({ ...load, deleteMissing: true });
    await keys.reached;
    await database.sql(`UPDATE ${a} SET id = 3 WHERE id = 2`);
    keys.release();
    await copying;
    expect(await other.sql(`SELECT id FROM ${load.into} ORDER BY 1`)).toEqual([['1'], ['2']]);
  });
});

test.each([postgres, vertica])(
  '$kind: a table that is reloaded before its turn fails, and a resume says that it is later',
  async (database) => {
    const tables = await twoTables(database);
    const reload = () => database.sql(`TRUNCATE TABLE ${tables.b}`, `INSERT INTO ${tables.b} VALUES (7)`);
    const report = await across(database, tables, reload);
    expect(report).toMatchObject({ resumable: true, error: { code: 'moment_lost' } });
    expect(report.error.message).toMatch(/truncated.*would not match a.*use snapshot_scope table/);
    const resumed = await resume({ run: report.run });
    expect(resumed.tables[2].warnings).toEqual([expect.stringContaining('a was read before the run stopped')]);
    expect(idsIn(report.last)).toEqual([7]);
  },
);

test.each([postgres, vertica, duckdb])(
  '$kind: a table after an entry that writes to the source sees what it wrote',
  async (database) => {
    const { a, b } = await twoTables(database);
    const target = database.kind === 'duckdb' ? database.url : (await proxyTo(database)).url;
    const folder = scratchPath();
    const file = job(`source: ${database.url}
max_sessions: 4
tables:
  a: { table: ${a}, target: ${folder}/a.csv }
  drain: { exec: ["TRUNCATE TABLE ${a}", "INSERT INTO ${b} VALUES (3)"], target: "${target}", after: a }
  before: { table: ${b}, target: ${folder}/before.csv, after: a }
  later: { table: ${b}, target: ${folder}/later.csv, after: drain }`);
    expect((await run({ file })).error).toBeNull();
    expect(['before', 'later'].map((name) => idsIn(`${folder}/${name}.csv`))).toEqual([
      [1, 2],
      [1, 2, 3],
    ]);
  },
);

describe('PostgreSQL', () => {
  test("a pattern's tables and a load within the database share the moment, and their cursors are noted first", async () => {
    const { a, b, write } = await twoTables(postgres);
    const proxy = await proxyTo(postgres);
    const taken = proxy.fault({ on: /^SET TRANSACTION SNAPSHOT/, action: 'stall' });
    const noted = vi.spyOn(SharedMoment.prototype, 'beforeSnapshot');
    onTestFinished(() => noted.mockRestore());
    const running = run({
      file: job(`source: ${proxy.url}
tables:
  within: { sql: SELECT id FROM ${b}, target: "${proxy.url}", into: within }
  all: { table: "${a.slice(0, -1)}?", target: "${other.url}", mode: append, cursor: id }`),
    });
    await taken.reached;
    expect(noted.mock.calls.map(([{ options }]) => options.table)).toEqual([a, b]);
    await write();
    taken.release();
    expect((await running).tables[0]).toMatchObject({ method: 'server', rowsLoaded: 2 });
    expect(await other.sql(`SELECT (SELECT count(*) FROM ${a}), (SELECT count(*) FROM ${b})`)).toEqual([['2', '2']]);
    expect(await postgres.value(`SELECT count(*) ${HOLDERS}`)).toBe('0');
  });

  test('a snapshot that is lost before any table is read is replaced for all', async () => {
    const { a, b, write } = await twoTables(postgres);
    const proxy = await proxyTo(postgres);
    const reading = proxy.fault({ on: new RegExp(`^COPY .*${a}"\\) TO`), action: 'stall' });
    const joining = proxy.fault({ on: new RegExp(`^SELECT .*${b}.* LIMIT 0;`), action: 'stall' });
    const folder = scratchPath();
    const copying = copy({ source: proxy.url, table: `${a.slice(0, -1)}?`, target: `${folder}/{table}.csv` });
    await Promise.all([reading.reached, joining.reached]);
    await postgres.sql(`SELECT pg_terminate_backend(pid, 5000) ${HOLDERS}`);
    await write();
    joining.release();
    await vi.waitFor(() => readFileSync(`${folder}/${b}.csv`), 10_000);
    reading.release();
    expect((await copying).error).toBeNull();
    expect([a, b].map((table) => idsIn(`${folder}/${table}.csv`).length)).toEqual([3, 3]);
  });

  test.each([
    ['a new column', (b) => `ALTER TABLE ${b} ADD note TEXT`, 'succeeded'],
    ['a new partition', (b) => `CREATE TABLE ${b}_new PARTITION OF ${b} FOR VALUES IN (3)`, 'succeeded'],
    ['a detached partition', (b) => `ALTER TABLE ${b} DETACH PARTITION ${b}_old`, 'failed'],
    ['a table made anew', (b) => `DROP TABLE ${b}; CREATE TABLE ${b} AS SELECT 1 AS id`, 'failed'],
  ])('with %s, the run holds nobody up and reads the table as it was or not at all', async (_, change, status) => {
    const [a, b] = [await createTable(postgres, fresh(), 'id INT'), fresh()];
    await postgres.sql(
      `CREATE TABLE ${b} (id INT) PARTITION BY LIST (id); CREATE TABLE ${b}_old PARTITION OF ${b} FOR VALUES IN (1)`,
      `INSERT INTO ${b} VALUES (1)`,
    );
    const report = await across(postgres, { a, b }, () => postgres.sql(change(b)));
    expect(report.tables[2]).toMatchObject({ status, rowsLoaded: status === 'failed' ? 0 : 1 });
  });
});

test('Vertica: once the epoch has expired, only a table that has not changed is read', async () => {
  for (const changed of ['a', 'b']) {
    const tables = await twoTables(vertica);
    const report = await across(vertica, tables, async () => {
      await vertica.sql(`UPDATE ${tables[changed]} SET id = 3 WHERE id = 2`);
      vertica.simulator.advanceAhm();
    });
    if (changed === 'a') expect(idsIn(report.last)).toEqual([1, 2]);
    else expect(report.error.message).toContain('HistoryRetentionTime');
  }
});

test.each([false, true])(
  'Vertica: a resume keeps chunks only if they match the tables that are left (changed: %s)',
  async (changed) => {
    const { a, b, write } = await twoTables(vertica);
    const [first, last] = [scratchPath('/'), scratchPath('/')];
    const file = job(`source: ${vertica.url}
tables:
  a: { table: ${a}, target: ${first}, split: range, split_by: id, chunks: 2, parallel: 1 }
  b: { table: ${b}, target: ${last}, after: a }`);
    const stop = new AbortController();
    const stopped = await run(
      { file },
      { signal: stop.signal, onEvent: ({ type }) => type === 'chunk' && stop.abort() },
    );
    await (changed ? write() : twoTables(vertica));
    expect((await resume({ run: stopped.run })).tables[0].warnings.join()).toMatch(
      changed ? /do not match the snapshot of the remaining tables/ : /^$/,
    );
    expect([first, last].map(idsIn)).toEqual(Array(2).fill(changed ? [1, 2, 3] : [1, 2]));
  },
);

test('MySQL: without LOCK TABLES one session reads every table, and outlives those that fail', async () => {
  const { a, b } = await twoTables(mysql);
  const user = `${fresh('moment')}_${process.pid}`;
  await mysql.sql(`CREATE USER ${user}@'%' IDENTIFIED BY 'pw'`, `GRANT SELECT ON ${mysql.name}.* TO ${user}@'%'`);
  onTestFinished(() => mysql.sql(`DROP USER ${user}@'%'`));
  const into = await createTable(other, fresh(), 'id BOOLEAN');
  const file = job(`source: ${Object.assign(new URL(mysql.url), { username: user, password: 'pw' }).href}
target: ${other.url}
max_sessions: 6
tables:
  refused: { sql: "SELECT seq + 5 AS id FROM ${mysqlNumbers(400000)}", into: ${into}, mode: append }
  a: { table: ${a} }
  b: { table: ${b} }`);
  const report = await run({ file });
  expect(statuses(report)).toEqual(['failed', 'succeeded', 'succeeded']);
  expect(report.tables[0].error.code).toBe('bad_value');
  expect(report.tables[2].reasons.snapshot).toContain('LOCK TABLES');
});

test('where a source has no snapshots, a dry run says so', async () => {
  const { a } = await twoTables(snowflake);
  const options = { source: snowflake.url, table: `${a.slice(0, -1)}?`, target: 'unwritten/{table}.csv', dryRun: true };
  expect((await copy(options)).tables[1].reasons.snapshot).toContain("the run's other tables are read at other times");
  expect((await copy({ ...options, snapshot: 'required' })).error.code).toBe('no_snapshot');
});

test.each([
  ['an increment', ({ b }) => `table: ${b}, mode: merge, key: id, cursor: id`],
  ['a query', ({ b }) => `sql: SELECT * FROM ${b}, mode: replace`],
])('on MySQL, %s is read past an ALTER that waits for the run', async (_, entry) => {
  const [tables, into, proxy] = [await twoTables(mysql), fresh(), await proxyTo(other)];
  const file = job(`source: ${mysql.url}
target: ${other.url}
tables:
  a: { table: ${tables.a} }
  pause: { exec: "SELECT 'pause'", target: "${proxy.url}", after: a }
  b: { ${entry(tables)}, into: ${into}, after: pause }`);
  await run({ file, only: 'b' });
  await mysql.sql(`DELETE FROM ${tables.b} WHERE id = 2`);
  const pause = proxy.fault({ on: /^SELECT 'pause'/, action: 'stall' });
  const running = run({ file });
  await pause.reached;
  const altering = (await writerOn(mysql))(`ALTER TABLE ${tables.b} ADD later INT`);
  const waiting = `SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE '%metadata lock' AND db = DATABASE()`;
  await expect.poll(async () => Number(await mysql.value(waiting))).toBe(1);
  pause.release();
  const { error, tables: reports } = await running;
  expect([error, reports[2].rowsRead]).toEqual([null, 1]);
  await altering;
});
