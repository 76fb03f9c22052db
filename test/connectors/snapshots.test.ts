import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { copy, plan } from '../../src/app/index.js';
import { createTable, OWN, proxyTo, useDuckdb, useMysql, usePostgres, useVertica } from '../support/databases.js';
import { copied, readRecords, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const [postgres, mysql, duckdb] = [usePostgres(), useMysql(), useDuckdb()];
const vertica = useVertica(OWN);
const ACCOUNTS = 64;
const SIXTEEN = { split: 'range', splitBy: 'id', chunks: 16, parallel: 2 };

function accounts(database) {
  const rows = Array.from({ length: ACCOUNTS }, (_, id) => `${id}, 100`);
  return createTable(database, fresh(), 'id INT PRIMARY KEY, amount INT', rows);
}
const transfer = (table) => `UPDATE ${table} SET amount = amount + CASE WHEN id < ${ACCOUNTS / 2} THEN -1 ELSE 1 END`;
const amountsIn = (target) =>
  readRecords(target)
    .slice(1)
    .map(([, amount]) => Number(amount));
const total = (target) => amountsIn(target).reduce((sum, amount) => sum + amount, 0);

/** Copies in chunks, and does something to the source while the sixth chunk waits to start. */
async function interrupted(database, table, meanwhile, options = {}) {
  const proxy = await proxyTo(database);
  const sixth = proxy.fault({ on: /"id" >= /, action: 'stall', skip: 4 });
  const target = scratchPath('/');
  const copying = copy({ source: proxy.url, table, target, ...SIXTEEN, parallel: 1, ...options });
  await sixth.reached;
  await meanwhile();
  sixth.release();
  const { error, tables } = await copying;
  return { error, target, ...tables[0] };
}

test.each([postgres, mysql, vertica])(
  '$kind: while amounts move between rows, 16 chunks have the exact total',
  async (database) => {
    const table = await accounts(database);
    let transfers = 0;
    let copying = true;
    const moving = (async () => {
      for (; copying; transfers++) await database.sql(transfer(table));
    })();
    await vi.waitFor(() => expect(transfers).toBeGreaterThan(0), 10_000);
    const targets = [];
    // A quick copy could fall between two transfers, so it is repeated until many have overlapped it.
    for (const enough = transfers + 15; transfers < enough; ) {
      targets.push(scratchPath('/'));
      const report = await copied({ source: database.url, table, target: targets.at(-1), ...SIXTEEN });
      expect(report.split.chunks).toBe(16);
    }
    copying = false;
    await moving;
    expect(new Set(targets.map(total))).toEqual(new Set([100 * ACCOUNTS]));
  },
);

test.each([postgres, vertica])(
  '$kind: only --snapshot none mixes two moments, and the plan says so',
  async (database) => {
    const table = await accounts(database);
    const move = () => database.sql(transfer(table));
    expect(total((await interrupted(database, table, move)).target)).toBe(100 * ACCOUNTS);
    const mixed = await interrupted(database, table, move, { snapshot: 'none' });
    expect(total(mixed.target)).not.toBe(100 * ACCOUNTS);
    expect(mixed.reasons.snapshot).toContain('at different times');
  },
);

test.each([postgres, mysql, vertica, duckdb])(
  '$kind: a view is split only if it gives the same rows every time',
  async (database) => {
    const table = await accounts(database);
    const [some, outer, steady] = [fresh(), fresh(), fresh()].map(database.qualify);
    await database.sql(
      `CREATE VIEW ${some} AS SELECT id FROM ${table} LIMIT 40`,
      `CREATE VIEW ${outer} AS SELECT id FROM ${some}`,
      `CREATE VIEW ${steady} AS SELECT id FROM ${table}`,
    );
    const splitOf = async (view) =>
      (await plan({ source: database.url, table: view, target: 'unwritten/', ...SIXTEEN })).split;
    expect(await splitOf(outer)).toMatchObject({ kind: 'none', reason: expect.stringContaining('LIMIT') });
    expect((await splitOf(steady)).chunks).toHaveLength(16);
  },
);

describe('PostgreSQL', () => {
  async function otherSession() {
    const client = new pg.Client(postgres.url);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  }
  const waiting =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

  test.each([
    [
      'TRUNCATE and reload',
      (table) => `TRUNCATE ${table}; INSERT INTO ${table} SELECT g, 7 FROM generate_series(0, 63) g`,
    ],
    ['ALTER', (table) => `ALTER TABLE ${table} ALTER amount TYPE bigint USING 7`],
  ])('a %s that queues behind the holder restarts the table', async (_, change) => {
    const table = await accounts(postgres);
    const other = await otherSession();
    let changing;
    const { error, target, warnings } = await interrupted(postgres, table, async () => {
      changing = other.query(change(table));
      await vi.waitFor(async () => expect(await postgres.value(waiting)).toBe('1'), 10_000);
    });
    await changing;
    expect(error).toBeNull();
    expect(warnings).toEqual([expect.stringContaining('Starting the table again')]);
    expect(amountsIn(target)).toEqual(Array(ACCOUNTS).fill(7));
  });

  test('a holder that is ended restarts the table, unless rows have gone to standard output', async () => {
    const table = await accounts(postgres);
    const endHolder = `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
      WHERE datname = current_database() AND query = 'SELECT pg_export_snapshot()'`;
    const meanwhile = () => postgres.sql(endHolder, transfer(table));
    const { target, warnings } = await interrupted(postgres, table, meanwhile);
    expect([total(target), warnings]).toEqual([100 * ACCOUNTS, [expect.stringContaining('was ended')]]);
    const write = vi.spyOn(process.stdout, 'write').mockImplementation((_, done) => done());
    onTestFinished(() => write.mockRestore());
    expect((await interrupted(postgres, table, meanwhile, { target: '-' })).error.code).toBe('snapshot_lost');
  });

  test("the server's limit on idle transactions does not end the holder", async () => {
    const table = await accounts(postgres);
    // A pooler refuses the option.
    const proxy = await proxyTo({ url: postgres.directUrl });
    const late = proxy.fault({ on: /^SET TRANSACTION SNAPSHOT/, action: 'stall', skip: 3 });
    const source = `${proxy.url}?options=-c%20idle_in_transaction_session_timeout%3D100`;
    const copying = copied({ source, table, target: scratchPath('/'), ...SIXTEEN });
    await late.reached;
    await postgres.sql('SELECT pg_sleep(0.3)');
    late.release();
    expect((await copying).warnings).toEqual([]);
  });

  test('a partition that is attached meanwhile restarts the table', async () => {
    const [first, second, table] = [await accounts(postgres), await accounts(postgres), fresh()];
    await postgres.sql(
      `UPDATE ${second} SET amount = 7`,
      `CREATE TABLE ${table} (id INT, amount INT) PARTITION BY LIST (amount)`,
      `ALTER TABLE ${table} ATTACH PARTITION ${first} FOR VALUES IN (100)`,
    );
    const attach = () => postgres.sql(`ALTER TABLE ${table} ATTACH PARTITION ${second} FOR VALUES IN (7)`);
    const { target, warnings } = await interrupted(postgres, table, attach);
    expect([total(target), warnings.at(-1)]).toEqual([107 * ACCOUNTS, expect.any(String)]);
  });

  test('the snapshot is released before the publish', async () => {
    const table = await accounts(postgres);
    const proxy = await proxyTo(postgres);
    const publish = proxy.fault({ on: /^DELETE/, action: 'stall' });
    const copying = copied({ source: postgres.url, target: proxy.url, table, mode: 'replace', ...SIXTEEN });
    await publish.reached;
    const holders =
      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query = 'SELECT pg_export_snapshot()'";
    expect(await postgres.value(holders)).toBe('0');
    publish.release();
    expect((await copying).rowsLoaded).toBe(ACCOUNTS);
  });

  test('a type that changes after the plan restarts the table, so no value goes unchecked', async () => {
    const table = await createTable(postgres, fresh(), 'v numeric(5,2)', ['1.5']);
    const into = await createTable(postgres, fresh(), 'v numeric(5,2)');
    const proxy = await proxyTo(postgres);
    const planned = proxy.fault({ on: /^CREATE TABLE/, action: 'stall' });
    const copying = refused({ source: postgres.url, table, target: proxy.url, into });
    await planned.reached;
    await postgres.sql(`ALTER TABLE ${table} ALTER v TYPE numeric(6,3) USING 1.005`);
    planned.release();
    expect((await copying).message).toContain('"1.005" would be rounded');
  });
});

describe('Vertica', () => {
  const simulated = useVertica({});

  test('a TRUNCATE, which empties past epochs too, restarts the table', async () => {
    const table = await accounts(vertica);
    const { target, warnings } = await interrupted(vertica, table, () =>
      vertica.sql(`TRUNCATE TABLE ${table}`, `INSERT INTO ${table} VALUES (1, 7)`),
    );
    expect(amountsIn(target)).toEqual([7]);
    expect(warnings).toContainEqual(expect.stringContaining('64 rows were counted'));
  });

  test('an epoch that expires restarts the table, and one that keeps expiring fails it', async () => {
    const table = await accounts(simulated);
    const { target, warnings } = await interrupted(simulated, table, async () => {
      await simulated.sql(transfer(table));
      simulated.simulator.advanceAhm();
    });
    expect(total(target)).toBe(100 * ACCOUNTS);
    expect(warnings).toContainEqual(expect.stringMatching(/epoch \d+ has expired/));
    const error = {
      code: '22V21',
      message: "Can't run historical queries at epochs prior to the Ancient History Mark",
    };
    simulated.simulator.fault({ on: /^AT EPOCH.*"id" >= /, action: 'fail', error, times: 100 });
    const failure = await refused({ source: simulated.url, table, target: scratchPath('/'), ...SIXTEEN });
    expect(failure).toMatchObject({ code: 'snapshot_lost', remedy: expect.stringContaining('--snapshot none') });
  });
});

describe('MySQL', () => {
  const planOf = (options) => plan({ source: mysql.url, target: 'unwritten/', ...SIXTEEN, ...options });

  test('without the lock, one transaction reads all of the chunks', async () => {
    const table = await accounts(mysql);
    expect(await planOf({ table })).toMatchObject({ parallel: 2, snapshot: { kind: 'sessions' } });
    const user = `${fresh('reader')}_${process.pid}`;
    await mysql.sql(`CREATE USER ${user}@'%' IDENTIFIED BY 'pw'`, `GRANT SELECT ON ${table} TO ${user}@'%'`);
    onTestFinished(() => mysql.sql(`DROP USER ${user}@'%'`));
    const source = Object.assign(new URL(mysql.url), { username: user, password: 'pw' }).href;
    expect(await planOf({ table, source })).toMatchObject({
      parallel: 1,
      snapshot: { reason: expect.stringContaining('LOCK TABLES') },
    });
    expect((await copied({ source, table, target: scratchPath('/'), ...SIXTEEN })).rowsLoaded).toBe(ACCOUNTS);
  });

  test('an engine without snapshots is read in one chunk, or refused where one is required', async () => {
    const table = await accounts(mysql);
    await mysql.sql(`ALTER TABLE ${table} ENGINE = MyISAM`);
    expect(await planOf({ table })).toMatchObject({
      split: { kind: 'none' },
      warnings: [expect.stringContaining('MyISAM engine has no snapshots')],
    });
    expect((await planOf({ table, snapshot: 'none' })).split.chunks).toHaveLength(16);
    for (const what of [{ table }, { sql: `SELECT id, ABS(amount) AS a FROM ${table}` }]) {
      await expect(planOf({ ...what, snapshot: 'required' })).rejects.toMatchObject({ code: 'no_snapshot' });
    }
  });
});

test('DuckDB: a publish by another copy in this process does not reach the later chunks', async () => {
  const table = await accounts(duckdb);
  const proxy = await proxyTo(postgres);
  const sixth = proxy.fault({ on: /FROM STDIN/, action: 'stall', skip: 5 });
  const replace = { source: scratchFile('id,amount\n63,1\n'), target: duckdb.url, into: table, mode: 'replace' };
  // A writer must hold the file first, or the reader would open it read-only.
  const keeper = await proxyTo(postgres);
  const kept = keeper.fault({ on: /^COPY/, action: 'stall', skip: 1 });
  const keeping = copied({ source: keeper.url, sql: 'SELECT 1 AS v', target: duckdb.url, into: fresh() });
  await kept.reached;
  const copying = copied({
    source: duckdb.url,
    table,
    target: proxy.url,
    into: 'from_duckdb',
    ...SIXTEEN,
    parallel: 1,
  });
  await sixth.reached;
  await copied(replace);
  sixth.release();
  kept.release();
  await Promise.all([copying, keeping]);
  expect(await postgres.value('SELECT sum(amount) FROM from_duckdb')).toBe(String(100 * ACCOUNTS));
});
