import { appendFileSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { copy, resume } from '../../src/app/index.js';
import { BlockFile } from '../../src/files/staging/block-file.js';
import { createTable, OWN, proxyTo, useDatabases, useDuckdb, useVertica } from '../support/databases.js';
import { cli, copied, readRecords, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = useDatabases(OWN);
const [postgres, duckdb, vertica] = databases;
const simulated = useVertica({});
const file = useDuckdb();
const SIX = ['1', '2', '3', '4', '5', '6'];
const THREE_CHUNKS = { split: 'range', splitBy: 'id', chunks: 3, parallel: 1 };
const idsIn = async (database, table) => (await database.sql(`SELECT id FROM ${table} ORDER BY id`)).flat();
const six = async (database) => ({
  source: database.url,
  table: await createTable(database, fresh(), 'id INT', SIX),
  ...THREE_CHUNKS,
});

/** Runs a copy until the event that `when` picks, and gives what `resume` needs. */
async function stopped(options, when) {
  const interrupt = new AbortController();
  const state = scratchPath();
  const report = await copy(
    { ...options, state },
    { signal: interrupt.signal, onEvent: (event) => when(event) && interrupt.abort() },
  );
  expect(report).toMatchObject({ status: 'interrupted', resumable: true });
  return { state, source: options.source, target: options.target };
}
const afterSecondChunk = ({ type, chunk }) => type === 'chunk' && chunk === 1;

async function resumed(options) {
  const chunks = [];
  const { error, tables } = await resume(options, {
    onEvent: (event) => event.type === 'chunk' && chunks.push(event.chunk),
  });
  expect(error).toBeNull();
  return { chunks, ...tables[0] };
}

describe.each([postgres, vertica])('retrying on $kind', (database) => {
  async function through(fault, more = {}) {
    const proxy = await proxyTo(database);
    const struck = proxy.fault(fault);
    const into = await createTable(database, fresh(), 'id INT');
    const options = { ...(await six(file)), target: proxy.url, into, mode: 'append', method: 'copy-direct', ...more };
    return { proxy, struck, options, ids: () => idsIn(database, into) };
  }

  test('a chunk whose COMMIT reply is lost is not loaded again', async () => {
    const { options, ids, proxy } = await through({
      on: /^COMMIT/,
      action: 'drop',
      atReply: true,
      skip: database === postgres ? 1 : 2,
    });
    expect(await copied(options)).toMatchObject({
      rowsRead: 6,
      warnings: expect.arrayContaining([expect.stringContaining('Trying chunk 0 again')]),
    });
    expect([await ids(), proxy.statements.filter((sql) => sql.startsWith('COPY')).length]).toEqual([SIX, 3]);
  });

  test.each([false, true])('a publish that is cut at its COMMIT (answered: %s) takes effect once', async (atReply) => {
    const { options, ids } = await through({
      on: /^COMMIT/,
      action: 'drop',
      atReply,
      skip: database === postgres ? 4 : 5,
    });
    expect((await copied(options)).warnings).toContainEqual(expect.stringContaining('Trying the publish again'));
    expect(await ids()).toEqual(SIX);
  });

  test("a silent server ends in a time-out, and the retry ends the frozen attempt's session", async () => {
    const frozen = { on: /^COMMIT/, action: 'stall', skip: database === postgres ? 1 : 2 };
    const { options, ids } = await through(frozen, { timeout: '2s' });
    expect((await copied(options)).warnings).toContainEqual(expect.stringContaining('silent for 2 s'));
    expect([await ids(), await database.stagingTables()]).toEqual([SIX, []]);
  });

  test('a second live run is refused, and the first goes on', async () => {
    const { options, ids, struck } = await through({ on: /^COPY/, action: 'stall' });
    const first = copied(options);
    await struck.reached;
    expect((await refused({ ...options, target: database.url })).code).toBe('run_in_progress');
    struck.release();
    await first;
    expect(await ids()).toEqual(SIX);
  });

  test('a load goes on where another has claimed its table and failed since it was planned', async () => {
    const { options, ids, struck } = await through({ on: /pg_try_advisory_xact_lock|bulkhaul owner/, action: 'stall' });
    const direct = { ...options, target: database.url };
    await refused({ ...direct, minRows: 7 }).then(({ code }) => expect(code).toBe('check_failed'));
    const first = copied({ ...options, retries: 0 });
    await struck.reached;
    await refused({ ...direct, minRows: 7 });
    struck.release();
    await first;
    expect([await ids(), await database.stagingTables()]).toEqual([SIX, []]);
  });

  test('a run that was taken for dead cannot publish over the one that took over', async () => {
    // On PostgreSQL a label is no statement, and the publish starts with the second look for sessions to end.
    const start = database === postgres ? { on: /pg_terminate_backend/, skip: 1 } : { on: /bulkhaul \w+ publish/ };
    const { options, ids, struck, proxy } = await through({ ...start, action: 'stall' });
    let second;
    // The second run ends the first one's sessions. A retry before its claim would only find that staging is gone.
    const first = copy(options, { sleep: () => second });
    await struck.reached;
    proxy.sessions.find(({ statements }) => statements.some((sql) => /advisory_lock|bulkhaul owner/.test(sql))).cut();
    second = copied({ ...options, target: database.url });
    await second;
    struck.release();
    expect(await first).toMatchObject({ error: { code: 'overtaken' }, tables: [{ rowsLoaded: 0 }] });
    expect(await ids()).toEqual(SIX);
  });
});

test('a source that drops in mid-stream is read again, into a table or into one file', async () => {
  const sql = 'SELECT g AS id, md5(g::text) AS t FROM generate_series(1, 100000) g';
  for (const to of [{ target: duckdb.url, into: fresh() }, { target: scratchPath('.csv') }]) {
    const proxy = await proxyTo(postgres);
    proxy.fault({ on: /TO STDOUT/, skip: 1, action: 'drop', afterBytes: 2e6 });
    expect(await copied({ source: proxy.url, sql, ...to })).toMatchObject({
      rowsRead: 100_000,
      warnings: [expect.stringContaining('again')],
    });
    expect(
      to.into ? Number(await duckdb.value(`SELECT count(*) FROM ${to.into}`)) : readRecords(to.target).length - 1,
    ).toBe(100_000);
  }
});

test.each([
  ['55V03', 'Locking failure', 1],
  ['40V01', 'Deadlock', 1],
  ['53000', 'Too many ROS containers', 1],
  ['54000', 'Too many partitions', 0],
])('Vertica error %s (%s) is retried %i times', async (code, message, retries) => {
  simulated.simulator.fault({ on: /^COPY/, action: 'fail', error: { code, message, severity: 'ROLLBACK' } });
  const { tables } = await copy({
    source: scratchFile('v\n1\n'),
    target: simulated.url,
    into: fresh(),
    method: 'copy-direct',
  });
  expect([tables[0].rowsLoaded, tables[0].warnings.length]).toEqual([retries, retries]);
});

test("a permanent error cancels the other chunks' queries", async () => {
  const table = await createTable(simulated, fresh(), 'id INT', SIX);
  const slow = simulated.simulator.fault({ on: /"id" >= /, action: 'stall' });
  const proxy = await proxyTo(simulated);
  const held = proxy.fault({ on: /"id" < /, action: 'stall' });
  simulated.simulator.fault({ on: /"id" < /, action: 'fail', error: { code: '42703', message: 'No such column' } });
  const failing = refused({
    source: proxy.url,
    table,
    target: scratchPath('/'),
    ...THREE_CHUNKS,
    chunks: 2,
    parallel: 2,
  });
  await slow.reached;
  held.release();
  expect((await failing).message).toContain('No such column');
  expect(proxy.cancelled).toHaveLength(1);
});

describe.each(databases)('resuming into $kind', (database) => {
  const copyOf = async (source) => ({
    ...(await six(source)),
    target: database.url,
    into: database.qualify(fresh()),
    mode: 'append',
  });

  test.each([file, simulated])('finished chunks of a $kind source are kept', async (source) => {
    const options = await copyOf(source);
    const run = await stopped(options, afterSecondChunk);
    // An epoch still shows the rows as they were.
    if (source === simulated) await source.sql(`DELETE FROM ${options.table}`);
    expect(await resumed(run)).toMatchObject({ chunks: [2], rowsRead: 6, rowsLoaded: 6 });
    expect([await idsIn(database, options.into), await database.stagingTables()]).toEqual([SIX, []]);
    expect((await resume(run)).error.message).toContain('no stopped run');
  });

  test('a snapshot that is gone restarts the table, and says why', async () => {
    const options = await copyOf(file);
    const run = await stopped(options, afterSecondChunk);
    await file.sql(`DELETE FROM ${options.table} WHERE id = 1`);
    const { chunks, warnings } = await resumed(run);
    expect([chunks, await idsIn(database, options.into)]).toEqual([[0, 1, 2], SIX.slice(1)]);
    expect(warnings).toContainEqual(expect.stringContaining('the file has changed'));
  });

  test('a run that stopped before its publish needs no source', async () => {
    const options = await copyOf(postgres);
    const run = await stopped(options, ({ type }) => type === 'publishing');
    await postgres.sql(`DROP TABLE ${options.table}`);
    expect([(await resumed(run)).chunks, await idsIn(database, options.into)]).toEqual([[], SIX]);
  });

  test('a new run clears what an abandoned one staged, which is then refused', async () => {
    const options = await copyOf(file);
    const run = await stopped(options, afterSecondChunk);
    expect(await database.stagingTables()).not.toEqual([]);
    await copied(options);
    expect(await database.stagingTables()).toEqual([]);
    expect((await resume(run)).error.code).toBe('overtaken');
    expect(await idsIn(database, options.into)).toEqual(SIX);
  });
});

test('a failed run resumes with another --max-rejects, and only with its own addresses', async () => {
  const state = scratchPath();
  const table = await createTable(
    file,
    fresh(),
    'id INT, v DOUBLE',
    SIX.map((id) => `${id}, ${id === '6' ? 0.5 : 1}`),
  );
  const into = await createTable(postgres, fresh(), 'id INT, v INT');
  await refused({ source: file.url, table, ...THREE_CHUNKS, target: postgres.url, into, state });
  expect((await resume({ state })).error.message).toContain('--target');
  expect((await resume({ state, target: vertica.url })).error.message).toContain("The run's target was");
  expect(await resumed({ state, target: postgres.url, maxRejects: 1, parallel: 2 })).toMatchObject({
    chunks: [2],
    rowsLoaded: 5,
    rowsRejected: 1,
  });
});

test('a CSV file that changes while it is read starts the table again', async () => {
  const source = scratchFile('id\n1\n');
  const onEvent = vi.fn(
    ({ type }) =>
      type === 'chunk' &&
      onEvent.mock.calls.filter(([event]) => event.type === 'chunk').length === 1 &&
      appendFileSync(source, '2\n'),
  );
  expect((await copy({ source, target: scratchPath('/') }, { onEvent })).tables[0].rowsLoaded).toBe(2);
});

describe('segments', () => {
  test('an export resumes', async () => {
    const target = scratchPath('/');
    const run = await stopped({ ...(await six(file)), target }, afterSecondChunk);
    expect(readdirSync(target)).toEqual(['.bulkhaul']);
    expect((await resumed(run)).chunks).toEqual([2]);
    expect([readRecords(target).flat(), readdirSync(target).length]).toEqual([['id', ...SIX], 3]);
  });

  test('a full disk is explained, frees what was staged, and leaves the old export', async () => {
    const options = { ...(await six(file)), target: scratchPath('/'), mode: 'replace' };
    await copied({ ...options, where: 'id = 1' });
    const full = Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
    const finish = vi.spyOn(BlockFile.prototype, 'finish').mockRejectedValue(full);
    onTestFinished(() => finish.mockRestore());
    expect((await refused(options)).message).toMatch(/no space left on device\. Free some space/);
    expect([readRecords(options.target).flat(), readdirSync(options.target).length]).toEqual([['id', '1'], 3]);
  });
});

test('--verify stops a publish whose staging was altered', async () => {
  const into = await createTable(postgres, fresh(), 'id INT');
  const proxy = await proxyTo(postgres);
  const reading = proxy.fault({ on: /TO STDOUT/, action: 'stall' });
  const running = cli(['copy', scratchFile('id\n1\n2\n'), proxy.url, '--into', into, '--verify']);
  await reading.reached;
  const [staging] = (await postgres.stagingTables()).sort();
  await postgres.sql(`UPDATE ${staging} SET id = 3 WHERE id = 2`);
  reading.release();
  expect(await running).toMatchObject({ code: 3, stderr: expect.stringContaining('id') });
  expect(await idsIn(postgres, into)).toEqual([]);
});

test('a target whose type was changed before the resume is planned again, so nothing is rounded', async () => {
  const into = await createTable(postgres, fresh(), 'v numeric(10,3)');
  const run = await stopped(
    { source: scratchFile('v\n1.256\n'), target: postgres.url, into },
    ({ type }) => type === 'publishing',
  );
  await postgres.sql(`ALTER TABLE ${into} ALTER v TYPE numeric(10,1)`);
  expect((await resume(run)).error.message).toContain('would be rounded');
});

test.each([postgres, vertica])(
  'a stalled $kind stops the source after the same few rows, however many there are',
  async (database) => {
    for (const count of [1e6, 1e7]) {
      const proxy = await proxyTo(database);
      const stall = proxy.fault({ on: /^COPY/, action: 'stall', afterBytes: 1 });
      const sql = `SELECT repeat('x', 99)::varchar(99) AS t FROM (SELECT generate_series(1, ${count})) AS g`;
      const interrupt = new AbortController();
      let rows = 0;
      const onEvent = (event) => {
        rows = Math.max(rows, event.rows ?? 0);
      };
      const options = { source: postgres.url, sql, target: proxy.url, into: database.qualify(fresh()) };
      const copying = copy(options, { signal: interrupt.signal, onEvent });
      await stall.reached;
      for (let before = -1; before !== rows; await sleep(500)) before = rows;
      interrupt.abort();
      await copying;
      expect(rows).toBeLessThan(300_000);
    }
  },
);
