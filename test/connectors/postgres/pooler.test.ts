// Through PgBouncer in transaction mode, while pgbench shares the pool.
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startPgbouncer } from '../../../scripts/servers/pgbouncer.js';
import { Throwaway } from '../../../scripts/servers/throwaway.js';
import { doctor } from '../../../src/app/doctor.js';
import { copy, resume, run, verify } from '../../../src/app/index.js';
import { createTable, proxyTo, usePostgres } from '../../support/databases.js';
import { copied, exported, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';
import { usePooler } from '../../support/servers.js';

const database = usePostgres(usePooler());
const CHUNKS = { split: 'range', splitBy: 'id', chunks: 4, parallel: 2 };
const ACTIVITY = 'FROM pg_stat_activity WHERE datname = current_database()';
const CLAIM = (table) => `hashtext('bulkhaul'), hashtext('public.${table}')`;

async function client(url) {
  const opened = new pg.Client(url).on('error', () => {});
  await opened.connect();
  onTestFinished(() => opened.end());
  return opened;
}

/** All that a client could find changed on a connection, and whatever it holds. */
const STATE = `SELECT pg_backend_pid() AS pid, concat_ws(' ', current_user, current_setting('app.tenant', true),
  (SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings),
  (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
  (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema())) AS state`;

afterEach(async () => {
  // PgBouncer itself lets a client without a name keep that of the last login, even pgbench's.
  const witness = (url) =>
    new pg.Client({ connectionString: `${url}?application_name=witness`, query_timeout: 30_000 });
  const [direct, pooled] = [database.directUrl, database.url].map(witness);
  await Promise.all([direct.connect(), pooled.connect()]);
  try {
    const [{ pid: own, state: untouched }] = (await direct.query(STATE)).rows;
    const seen = new Set([own]);
    // The pool lends its connections in turn.
    for (let unseen = [0], until = Date.now() + 30_000; unseen.length > 0; ) {
      if (Date.now() > until) expect.fail(`The pool no longer lends ${JSON.stringify(unseen)}`);
      const [{ pid, state }] = (await pooled.query(STATE)).rows;
      expect(state.split(' ')).toEqual(untouched.split(' '));
      seen.add(pid);
      const { rows } = await direct.query(`SELECT pid, state, query ${ACTIVITY} AND backend_type = 'client backend'`);
      unseen = rows.filter((row) => !seen.has(row.pid));
    }
  } finally {
    await Promise.all([direct.end(), pooled.end()]);
  }
});

async function spans(rows = 400) {
  const table = fresh();
  await database.sql(`CREATE TABLE ${table} AS
    SELECT g AS id, g * interval '-26 hours' AS span, g / 7.0::float8 AS part, timestamptz '2024-01-01 00:00Z' AS at
    FROM generate_series(1, ${rows}) g`);
  return table;
}

const differing = (a, b) =>
  database.value(
    `SELECT count(*) FROM ((TABLE ${a} EXCEPT ALL TABLE ${b}) UNION ALL (TABLE ${b} EXCEPT ALL TABLE ${a})) d`,
  );

test('a read gives what a direct one gives, and costs the pool no connection', async () => {
  const table = await spans();
  const pids = async () => (await database.sql(`SELECT pid ${ACTIVITY} AND pid <> pg_backend_pid()`)).flat();
  const before = await pids();
  const target = scratchPath('.csv');
  await copied({ source: database.url, table, target, verify: true, ...CHUNKS });
  expect(await pids()).toEqual(expect.arrayContaining(before));
  expect(readFileSync(target, 'utf8')).toBe(await exported({ source: database.directUrl, table }));
  expect((await verify({ source: database.url, table, target })).error).toBeNull();
});

test('loads, increments and a move within the database arrive whole', async () => {
  const [table, into, moved] = [await spans(), fresh(), fresh()];
  const both = { source: database.url, target: database.url };
  const merge = { ...both, table, into, mode: 'merge', key: ['id'], cursor: 'id' };
  await copied({ ...merge, ...CHUNKS, verify: true });
  await database.sql(`INSERT INTO ${table} VALUES (401, '1 day', 0.1, now())`);
  expect((await copied(merge)).rowsInserted).toBe(1);
  await copied({ ...both, sql: `TABLE ${into}`, into: moved });
  await copied({ ...both, table, into: moved, mode: 'replace', method: 'server', ...CHUNKS });
  expect([await differing(table, into), await differing(table, moved)]).toEqual(['0', '0']);
  expect((await verify({ ...both, table, into })).status).toBe('equal');
});

test('an interrupted load is resumed', async () => {
  const [table, into, state, stop] = [await spans(), fresh(), scratchPath(), new AbortController()];
  const both = { source: database.url, target: database.url, state };
  const onEvent = ({ type, chunk }) => type === 'chunk' && chunk === 1 && stop.abort();
  const options = { ...both, table, into, ...CHUNKS, parallel: 1, snapshot: 'none' };
  expect((await copy(options, { signal: stop.signal, onEvent })).resumable).toBe(true);
  expect((await resume(both)).error).toBeNull();
  expect(await differing(table, into)).toBe('0');
});

describe('the claim', () => {
  const loading = (into, target = database.url) => ({ source: scratchFile('id\n1\n'), target, into, mode: 'append' });

  test('keeps others out, but holds up neither vacuum nor the cursor of a view', async () => {
    const [into, view] = [await createTable(database, fresh(), 'id INT'), fresh()];
    await database.sql(`CREATE VIEW ${view} AS SELECT 1 AS id`);
    const proxy = await proxyTo(database);
    const stall = proxy.fault({ on: /^CREATE TABLE .*_staging_/, action: 'stall' });
    const first = copied(loading(into, proxy.url));
    await stall.reached;
    // Earlier versions take this lock.
    expect(await database.value(`SELECT pg_try_advisory_lock(${CLAIM(into)})`)).toBe('f');
    const [[owner, ...held]] = await database.sql(`SELECT virtualtransaction, backend_xmin, backend_xid,
        (SELECT count(*) FROM pg_locks WHERE pid = claim.pid AND relation IS NOT NULL)
      FROM pg_locks claim JOIN pg_stat_activity USING (pid)
      WHERE datname = current_database() AND locktype = 'advisory' AND classid = hashtext('bulkhaul')::oid`);
    expect(held).toEqual([null, null, '0']);
    let open;
    const onEvent = ({ plan }) => (open ??= plan?.increment.mark.open);
    const increment = { source: database.url, table: view, cursor: 'id', mode: 'append', dryRun: true };
    await copy({ ...increment, target: database.url, into: fresh() }, { onEvent });
    expect(open).toEqual(expect.not.arrayContaining([owner]));
    stall.release();
    await first;
    expect(await database.value(`SELECT pg_try_advisory_lock(${CLAIM(into)})`)).toBe('t');
  });

  test("yields to an earlier version's lock", async () => {
    const into = fresh();
    const earlier = await client(database.directUrl);
    await earlier.query(`SELECT pg_advisory_lock(${CLAIM(into)})`);
    expect((await refused(loading(into))).code).toBe('run_in_progress');
    await earlier.end();
  });

  test('ends an attempt that froze, but not one that is committing', async () => {
    const into = await createTable(database, fresh(), 'id INT');
    const proxy = await proxyTo(database);
    // Only a load that has lost an attempt looks for one.
    proxy.fault({ on: /^COPY/, action: 'drop' });
    const stall = proxy.fault({ on: /^COPY/, action: 'stall', afterBytes: 1 });
    const load = copied(loading(into, proxy.url));
    await stall.reached;
    const label = await database.value(`SELECT application_name ${ACTIVITY} AND application_name LIKE '%chunk%'`);
    const [frozen, committing] = [await client(database.url), await client(database.url)];
    for (const each of [frozen, committing]) await each.query(`BEGIN; SET LOCAL application_name = '${label}'`);
    await committing.query("SELECT pg_advisory_xact_lock(hashtext('bulkhaul commit'), pg_backend_pid())");
    stall.release();
    await load;
    await expect(frozen.query('COMMIT')).rejects.toThrow();
    expect((await committing.query('COMMIT')).command).toBe('COMMIT');
  });
});

test('exec has our settings, may come alone, and keeps what it sets to itself', async () => {
  const table = await createTable(database, fresh(), 'v text');
  await database.sql(`CREATE PROCEDURE steps() LANGUAGE plpgsql AS $$ BEGIN
    SET work_mem = '9MB'; COMMIT; INSERT INTO ${table} VALUES (timestamptz '2024-01-31 12:00Z'); END $$`);
  const entries = [
    `VACUUM ${table}`,
    `CREATE INDEX CONCURRENTLY ON ${table} (v)`,
    'CALL steps()',
    `INSERT INTO ${table} VALUES (interval '1 day') -- as we write it`,
    "SELECT pg_advisory_lock(7), set_config('app.tenant', '7', false)",
    ["SET search_path = ''", "CREATE TEMP TABLE one AS SELECT 'listed'", `INSERT INTO public.${table} TABLE one`],
    ['BEGIN', 'SET default_transaction_read_only = on', 'COMMIT;', "SET work_mem = '9MB'"],
    "SET work_mem = '9MB'; COMMIT; SELECT 1 / 0",
  ];
  const tables = Object.fromEntries(
    entries.map((exec, at) => [`e${at}`, { exec, ...(at > 0 && { after: `e${at - 1}` }) }]),
  );
  const report = await run({ file: scratchFile(JSON.stringify({ target: database.url, tables }), '.yaml') });
  expect(report.tables.map(({ error }) => error?.message)).toEqual([
    ...Array(entries.length - 1).fill(undefined),
    expect.stringContaining('division by zero'),
  ]);
  expect((await database.sql(`SELECT v FROM ${table} ORDER BY v`)).flat()).toEqual([
    '2024-01-31 12:00:00+00',
    'P1D',
    'listed',
  ]);
});

test('exec keeps our settings past its own SET and COMMIT, and a list that fails leaves nothing', async () => {
  const table = await createTable(database, fresh(), 'v text');
  const insert = `INSERT INTO ${table} VALUES (interval '1 day')`;
  const tables = {
    set: { exec: `SET work_mem = '9MB'; ${insert}` },
    text: { exec: `BEGIN ISOLATION LEVEL SERIALIZABLE; ${insert}; COMMIT; ${insert}` },
    list: { exec: [insert, 'COMMIT', insert] },
    plain: { exec: [insert, insert] },
    // A rollback undoes neither of the first two.
    failing: { exec: ['SELECT pg_advisory_lock(8)', 'PREPARE mine AS SELECT 1', insert, 'SELECT 1 / 0'] },
  };
  const report = await run({ file: scratchFile(JSON.stringify({ target: database.url, tables }), '.yaml') });
  expect(report.tables.flatMap(({ error }) => error?.message ?? [])).toEqual([expect.stringContaining('by zero')]);
  expect((await database.sql(`TABLE ${table}`)).flat()).toEqual(Array(7).fill('P1D'));
  const locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = 0 AND objid = 8";
  await vi.waitFor(async () => expect(await database.value(locks)).toBe('0'), 10_000);
});

test.each([['SELECT 1'], [['SELECT 1', 'SELECT 2']], ['SELECT 1 / 0']])(
  'exec of %j leaves no transaction to the next client of a slow server',
  async (exec) => {
    const proxy = await proxyTo({ url: database.directUrl });
    const pooler = new Throwaway();
    onTestFinished(() => pooler.stop());
    const target = (await startPgbouncer(pooler, proxy.url, { default_pool_size: 1 })).BULKHAUL_TEST_POOLER_URL;
    // The server is late with the BEGIN that follows the last statement.
    const stall = proxy.fault({ on: /^BEGIN$/, action: 'stall', skip: Array.isArray(exec) ? 1 : 0 });
    const ran = run({ file: scratchFile(JSON.stringify({ target, tables: { only: { exec } } }), '.yaml') });
    await stall.reached;
    await Promise.race([ran, setTimeout(300)]);
    const next = await client(target);
    const answer = next.query('SELECT 7 AS mine');
    await setTimeout(100);
    stall.release();
    await ran;
    expect([(await answer).rows, next.getTransactionStatus()]).toEqual([[{ mine: 7 }], 'I']);
    await pooler.stop();
  },
);

test('a wait for a lock names its holder, and an interrupt ends the wait on the server', async () => {
  const table = await createTable(database, fresh(), 'id INT');
  const holder = await client(database.directUrl);
  await holder.query(`BEGIN; LOCK ${table}`);
  const stop = new AbortController();
  const onEvent = ({ type }) => type === 'warning' && stop.abort();
  const options = { source: scratchFile('id\n1\n'), target: database.url, into: table };
  const { tables } = await copy(options, { signal: stop.signal, onEvent });
  expect(tables[0].warnings.join()).toContain(`held by process ${holder.processID} `);
  const waiting = `SELECT count(*) ${ACTIVITY} AND wait_event_type = 'Lock'`;
  await vi.waitFor(async () => expect(await database.value(waiting)).toBe('0'), 10_000);
  await holder.end();
});

test('doctor passes, and says that there is a pooler', async () => {
  const { status, checks } = await doctor({ address: database.url });
  expect([status, checks.find(({ id }) => id === 'transactions').detail]).toEqual(['passed', 'Through a pooler']);
});

describe('a pool that will not do', () => {
  const small = usePooler(undefined, { default_pool_size: 1, query_wait_timeout: 1 });
  const narrow = usePooler(undefined, { pool_mode: 'statement', ignore_startup_parameters: 'options' });
  const through = ({ poolerUrl }) => Object.assign(new URL(database.url), { port: new URL(poolerUrl).port }).href;
  const reading = { sql: 'SELECT 1 AS id', target: '-', retries: 0 };
  // Their connections are not the main pool's.
  afterEach(() => database.sql(`SELECT pg_terminate_backend(pid) ${ACTIVITY} AND application_name = 'other pool'`));
  const named = (pool, more = '') => `${through(pool)}?application_name=other+pool${more}`;

  test('is too small', async () => {
    const error = await refused({ source: scratchFile('id\n1\n'), target: named(small), into: fresh(), retries: 0 });
    expect(error).toMatchObject({ code: 'pool_exhausted', message: expect.stringContaining("raise the pool's size") });
  });

  test('is in statement mode', async () => {
    expect((await refused({ ...reading, source: named(narrow) })).message).toContain('is in statement mode');
    const { checks } = await doctor({ address: named(narrow) });
    expect(checks.filter(({ result }) => result === 'fail').map(({ id }) => id)).toEqual(['transactions']);
  });

  test.each(['search_path=dw', 'app.tenant=7'])('refuses or drops the option %s', async (option) => {
    const options = `options=${encodeURIComponent(`-c ${option}`)}`;
    for (const source of [`${database.url}?${options}`, named(narrow, `&${options}`)]) {
      const error = await refused({ ...reading, source });
      expect(error).toMatchObject({ code: 'pooler_refused', message: expect.stringContaining('ALTER ROLE') });
    }
  });
});
