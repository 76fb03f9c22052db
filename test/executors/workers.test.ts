import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { Redis } from 'ioredis';
import pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../../scripts/servers/throwaway.js';
import { copy, resume, run, verify } from '../../src/app/index.js';
import { proxyTo, usePostgres } from '../support/databases.js';
import { copied, readManifest, refused, startCli } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const [source, target] = [usePostgres(), usePostgres()];
const redis = { port: 0, child: undefined };
const PATIENCE = { timeout: 30_000, interval: 50 };

async function startRedis() {
  const args = ['--port', redis.port, '--bind', '127.0.0.1', '--save', '', '--requirepass', 'queue-secret'];
  redis.child = spawn(process.env.BULKHAUL_TEST_REDIS_SERVER, args);
  for await (const line of redis.child.stdout.iterator({ destroyOnReturn: false }))
    if (/ready to accept/i.test(line)) return;
}

async function stopRedis() {
  redis.child.kill('SIGKILL');
  await once(redis.child, 'exit');
}

beforeAll(async () => {
  redis.port = await freePort();
  await startRedis();
  vi.stubEnv('QUEUE', `redis://:queue-secret@127.0.0.1:${redis.port}`)
    .stubEnv('FROM', source.url)
    .stubEnv('TO', target.url);
  await source.sql('CREATE TABLE numbers AS SELECT n AS id, md5(n::text) AS word FROM generate_series(1, 6000) AS n');
  // Each staging table gets a trigger that holds its COPY, with the rows written, while a test has the gate closed.
  await target.sql(
    `CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END $$`,
    `CREATE FUNCTION add_gate() RETURNS event_trigger LANGUAGE plpgsql AS $$ DECLARE made text; BEGIN
       FOR made IN SELECT object_identity FROM pg_event_trigger_ddl_commands() WHERE object_identity ~ 'staging_[0-9a-f]+$' LOOP
         EXECUTE format('CREATE TRIGGER gate AFTER INSERT ON %s EXECUTE FUNCTION gate()', made);
       END LOOP; END $$`,
    "CREATE EVENT TRIGGER add_gate ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION add_gate()",
  );
});
afterAll(stopRedis);

async function startWorker(env = {}) {
  const { child, done } = startCli(['worker', '--queue', 'env:QUEUE', '--parallel', '1', '--lock-timeout', '2s'], {
    env,
  });
  const worker = { child, done, log: '' };
  child.stderr.on('data', (text) => {
    worker.log += text;
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  await expect.poll(() => worker.log, PATIENCE).toContain('ready');
  return worker;
}

/** Holds every chunk until `open` is called. */
async function closeGate() {
  const client = new pg.Client(target.url);
  await client.connect();
  await client.query('SELECT pg_advisory_lock(1)');
  return {
    holds: (chunks) =>
      expect
        .poll(
          () =>
            target.value(
              "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()",
            ),
          PATIENCE,
        )
        .toBe(String(chunks)),
    open: () => client.end(),
  };
}

async function queuedText() {
  const client = new Redis(process.env.QUEUE);
  const stored = await Promise.all(
    (await client.keys('*')).map(async (key) => ((await client.type(key)) === 'hash' ? client.hgetall(key) : key)),
  );
  client.disconnect();
  return JSON.stringify(stored);
}

const numbers = () => ({ source: 'env:FROM', target: 'env:TO', table: 'numbers', into: fresh() });
const queued = { queue: 'env:QUEUE', split: 'range', splitBy: 'id', chunks: 6, parallel: 3 };

async function expectExact(job) {
  expect((await verify(job)).tables[0]).toMatchObject({ status: 'equal', targetRows: 6000 });
  expect(await target.stagingTables()).toEqual([]);
}

test('of three workers one is killed, and one frozen past its lock and released', async () => {
  const [killed, frozen, steady] = await Promise.all([startWorker(), startWorker(), startWorker()]);
  const [job, gate, attempts] = [numbers(), await closeGate(), []];
  const onEvent = (event) => event.type === 'chunk' && attempts.push(event);
  const running = copy({ ...job, ...queued }, { onEvent });
  await gate.holds(3);
  killed.child.kill('SIGKILL');
  frozen.child.kill('SIGSTOP');

  const stored = await queuedText();
  expect(stored).toContain('env:FROM');
  expect(stored).not.toMatch(new RegExp(`${new URL(source.url).password}|queue-secret`));

  await gate.open();
  await expect.poll(() => attempts.filter(({ error }) => /stopped answering/.test(error)), PATIENCE).toHaveLength(2);
  frozen.child.kill('SIGCONT');
  expect((await running).tables[0]).toMatchObject({ status: 'succeeded', rowsRead: 6000, rowsLoaded: 6000 });
  expect(attempts.some(({ worker, error }) => !error && worker.endsWith(`:${steady.child.pid}`))).toBe(true);
  frozen.child.kill('SIGTERM');
  expect((await frozen.done).code).toBe(0);
  await expectExact(job);
});

test("workers shape rows as the run does, with their own copy of the hash's key", async () => {
  vi.stubEnv('BULKHAUL_HASH_KEY', 'pepper');
  await startWorker();
  const job = { ...numbers(), mode: 'history', key: 'id', derive: 'twice=id * 2', hash: 'word', audit: true };
  await copied({ ...job, ...queued, unique: 'word', check: 'length(word) = 64 AND _run_id IS NOT NULL' });
  expect(await queuedText()).not.toContain('pepper');
  await expectExact(job);
});

test('a worker that wakes after the publish changes nothing, and rejects outlive a lost answer to a commit', async () => {
  const [frozen, proxy] = [await startWorker(), await proxyTo(target)];
  await target.sql('CREATE TABLE woken (id INT)');
  const job = { source: scratchFile('id\n1\nx\n'), into: 'woken', mode: 'append', maxRejects: 1, queue: 'env:QUEUE' };
  const gate = await closeGate();
  const running = copied({ ...job, target: 'env:TO' });
  await gate.holds(1);
  frozen.child.kill('SIGSTOP');
  await gate.open();
  const second = await startWorker();
  expect(await running).toMatchObject({ rowsLoaded: 1, rowsRejected: 1 });
  frozen.child.kill('SIGCONT');
  await expect.poll(() => frozen.log, PATIENCE).toContain('chunk');
  expect(await target.sql('SELECT * FROM woken')).toEqual([['1']]);
  expect(await target.stagingTables()).toEqual([]);

  for (const { child } of [frozen, second]) child.kill('SIGKILL');
  vi.stubEnv('PROXIED', proxy.url);
  await startWorker();
  // The claim commits first, and the chunk's commit is never answered.
  const fault = proxy.fault({ on: /^COMMIT/, skip: 1, atReply: true, action: 'drop' });
  const [report] = await Promise.all([copied({ ...job, target: 'env:PROXIED' }), fault.reached]);
  expect(readFileSync(report.rejectsFile, 'utf8')).toMatch(/line 3.*,x\n$/);
  expect(await target.sql('SELECT * FROM woken')).toEqual([['1'], ['1']]);
});

test('a Redis that restarts empty costs a retry, and one that stays away a resume', async () => {
  await startWorker();
  for (const comesBack of [true, false]) {
    const job = numbers();
    const gate = await closeGate();
    const running = copy({ ...job, ...queued, retries: comesBack ? 3 : 0 });
    await gate.holds(1);
    await stopRedis();
    if (comesBack) await startRedis();
    await gate.open();
    const report = await running;
    if (!comesBack) {
      expect(report).toMatchObject({ resumable: true, error: { code: 'queue_lost' } });
      await startRedis();
    }
    expect((await resume({ run: report.run })).status).toBe('succeeded');
    expect(report.status).toBe(comesBack ? 'succeeded' : 'failed');
    await expectExact(job);
  }
});

test("workers' rejects reach the run, and workers write segments", async () => {
  await startWorker();
  await target.sql('CREATE TABLE small (id INT CHECK (id <> 7))');
  const file = scratchFile(`id\n${[...Array(100).keys()].join('\n')}\nx\n`);
  const report = await copied({
    source: file,
    target: 'env:TO',
    into: 'small',
    queue: 'env:QUEUE',
    chunks: 2,
    maxRejects: 2,
    verify: true,
  });
  expect(report).toMatchObject({ rowsRead: 101, rowsLoaded: 99, rowsRejected: 2 });
  expect(readFileSync(report.rejectsFile, 'utf8')).toMatch(/line 9.*,7\n.*line 102.*,x\n$/);

  const folder = scratchPath('/');
  await copied({ source: 'env:FROM', target: folder, table: 'numbers', ...queued });
  expect(readManifest(folder)).toMatchObject({ rows: 6000, files: [{ rows: 6000 }] });

  const parquet = { source: file, target: scratchPath('/'), outFormat: 'parquet' };
  expect(await copied({ ...parquet, queue: 'env:QUEUE', chunks: 2, verify: true })).toMatchObject({ rowsLoaded: 101 });
});

test("workers read a job's tables at one moment, and take the secrets in its SQL from their own environment", async () => {
  const [worker, table, first, second] = [await startWorker({ WORD: 'hushmoney' }), fresh(), fresh(), fresh()];
  await source.sql(`CREATE TABLE ${table} AS SELECT id, 'hushmoney' AS word FROM generate_series(1, 10) AS id`);
  const file = scratchFile(
    `source: env:FROM\ntarget: env:TO\nqueue: env:QUEUE
defaults: { table: ${table}, mode: replace-slice, where: "word = '\${WORD}' AND id <= \${MOST}" }
tables: { a: { into: ${first} }, b: { into: ${second}, after: a, split: range, split_by: id, chunks: 2 } }`,
    '.yaml',
  );
  vi.stubEnv('WORD', 'hushmoney').stubEnv('MOST', '8');
  const gate = await closeGate();
  const running = run({ file });
  await gate.holds(1);
  const stored = await queuedText();
  await source.sql(`DELETE FROM ${table}`);
  await gate.open();
  expect((await running).tables).toMatchObject([{ rowsLoaded: 8 }, { rowsLoaded: 8 }]);
  expect(stored).toContain('<= 8');
  expect(stored + worker.log).not.toContain('hushmoney');

  vi.stubEnv('WORD', 'another');
  expect((await run({ file })).error.message).toMatch(/does not have the run's value of WORD/);
});

test('a worker that sees another source, or not the same files, moves no row', async () => {
  await startWorker({ FROM: target.url });
  expect((await refused({ ...numbers(), ...queued })).message).toMatch(/On worker .* the source is/);
  const file = scratchFile('id\n1\n');
  const report = await copy(
    { source: file, target: 'env:TO', into: fresh(), queue: 'env:QUEUE' },
    { onEvent: ({ type }) => type === 'planned' && rmSync(file) },
  );
  expect(report.error.code).toBe('files_not_shared');
});

test.each([
  [() => ({ source: source.url }), /password typed in it, which would be stored in Redis/],
  [() => ({ target: `duckdb:${scratchPath()}` }), /DuckDB/],
  [() => ({ target: scratchPath('.csv'), into: undefined }), /cannot share the writing of one file/],
  [() => ({ queue: 'http://x' }), /not a Redis address/],
  [() => ({ queue: `redis://:wrong@127.0.0.1:${redis.port}` }), /WRONGPASS.*Check the password/],
])('what workers cannot do is refused: %#', async (options, message) => {
  expect((await refused({ ...numbers(), ...queued, ...options() })).message).toMatch(message);
});

test('a Redis that evicts gets one warning from the worker, in JSON, and one from the run', async () => {
  const client = new Redis(process.env.QUEUE);
  await client.config('SET', 'maxmemory', '1gb');
  await client.config('SET', 'maxmemory-policy', 'volatile-lru');
  onTestFinished(() => client.config('SET', 'maxmemory', '0').finally(() => client.disconnect()));
  const worker = await startWorker();
  const { warnings } = await copied({ ...numbers(), ...queued, split: 'hash', chunks: 2 });
  expect(warnings).toEqual([expect.stringMatching(/volatile-lru.*noeviction/)]);
  const logged = worker.log
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).msg);
  expect(logged.filter((message) => message.includes('noeviction'))).toEqual(warnings);
});

test("a worker has the run's date, vars, sets and query, and takes a value that may be a secret from its environment", async () => {
  await startWorker({ word: 'hush' });
  const [into, lake] = [fresh(), scratchPath()];
  const query = scratchFile(`SELECT id, '\${date} \${n} \${word}'::text AS v FROM numbers`, '.sql');
  const file = scratchFile(
    `source: env:FROM\ntarget: env:TO\nqueue: env:QUEUE\nvars: { n: 1, word: ~ }\ndefaults: { sql_file: ${query}, chunks: 2, split_by: id }
tables: { a: { into: ${into} }, b: { target: "${lake}/{dd}/" } }`,
    '.yaml',
  );
  const workers = [];
  const onEvent = (event) =>
    event.type === 'planned' ? rmSync(query, { force: true }) : event.worker && workers.push(event.worker);
  const report = await run({ file, date: '2026-01-02', var: ['n=2', 'word=hush'], set: 'where=id < 10' }, { onEvent });
  expect([report.error, workers.length]).toEqual([null, 4]);
  expect(await target.sql(`SELECT v, count(*) FROM ${into} GROUP BY v`)).toEqual([['2026-01-02 2 hush', '9']]);
  expect(readManifest(`${lake}/02/`).rows).toBe(9);
});
