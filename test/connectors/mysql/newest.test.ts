// The short form of `npm run test:servers -- mysql`: what MySQL 9 does differently from MariaDB.
import dns from 'node:dns';
import { join } from 'node:path';
import Database from 'libsql';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { doctor } from '../../../src/app/doctor.js';
import { copy, plan, resume } from '../../../src/app/index.js';
import { openTransactions } from '../../../src/connectors/mysql/commits.js';
import { openDatabase } from '../../../src/connectors/mysql/database.js';
import { withSession } from '../../../src/database/database.js';
import { parseAddress } from '../../../src/spi/registry.js';
import { createTable, mysqlNumbers, useMysql, usePostgres } from '../../support/databases.js';
import { copied, exported, readRecords, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';
import { useNewestMysql } from '../../support/servers.js';
import { writerOn } from '../../support/writers.js';

const [mysql, postgres] = [useMysql(useNewestMysql()), usePostgres()];
const ROWS = 1000;
const HASHED = { table: 'orders', split: 'hash', splitBy: 'note', chunks: 4 };
const openMysql = () =>
  openDatabase(parseAddress(mysql.url, 'source'), { shown: 'it', side: 'source', timeoutMs: 60_000 });

beforeAll(async () => {
  await mysql.sql(
    'CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(20))',
    `INSERT INTO orders SELECT seq, CONCAT('note ', seq) FROM ${mysqlNumbers(ROWS)}`,
    'ANALYZE TABLE orders',
  );
  // A name in .test is one of another machine to bulkhaul, and leads to loopback.
  const { lookup } = dns;
  vi.spyOn(dns, 'lookup').mockImplementation((name, ...rest) =>
    lookup(name.endsWith('.test') ? '127.0.0.1' : name, ...rest),
  );
});

test('hash chunks are even, and hold each row once in one snapshot', async () => {
  const target = scratchPath('/');
  const { reasons } = await copied({ source: mysql.url, target, ...HASHED, verify: true });
  expect(reasons.snapshot).toContain('has the same snapshot');
  expect(new Set(readRecords(target).map(([id]) => id)).size).toBe(ROWS + 1);
  for (const { predicate } of (await plan({ source: mysql.url, target: 'unwritten/', ...HASHED })).split.chunks) {
    expect(Number(await mysql.value(`SELECT COUNT(*) FROM orders WHERE ${predicate}`))).toBeGreaterThan(200);
  }
});

test('a saved plan that hashes with MD5 starts again, and keeps none of its chunks', async () => {
  const [state, target] = [scratchPath(), scratchPath('/')];
  const stop = new AbortController();
  const onEvent = ({ type }) => type === 'chunk' && stop.abort();
  await copy(
    { source: mysql.url, target, state, ...HASHED, snapshot: 'none', parallel: 1 },
    { signal: stop.signal, onEvent },
  );
  const database = new Database(join(state, 'state.db'));
  database.exec("UPDATE run_tables SET plan = replace(replace(plan, 'SHA2(', 'MD5('), ', 256)', ')')");
  database.close();
  const { error, tables } = await resume({ state, source: mysql.url });
  expect([error, tables[0].warnings]).toEqual([null, [expect.stringMatching(/MD5.*Starting the table again/)]]);
  expect(new Set(readRecords(target).map(([id]) => id)).size).toBe(ROWS + 1);
});

test('the planner estimates the rows', async () => {
  const database = openMysql();
  const rows = await withSession(database, undefined, (session) =>
    database.estimateRows(session, 'SELECT 1 FROM orders'),
  );
  expect(rows / ROWS).toBeCloseTo(1, 0);
});

test('an invisible index is no reason to split on its column', async () => {
  const name = await createTable(mysql, fresh(), 'a INT, b INT, KEY (a) INVISIBLE, KEY (b), KEY ((a + b))');
  const database = openMysql();
  const table = { schema: mysql.name, name };
  expect((await withSession(database, undefined, (session) => database.storage(session, table))).indexed).toEqual([
    'b',
  ]);
});

test.each([
  ['POINT', 'POINT(1, 2)', 'ST_AsText', 'POINT(1 2)'],
  ['VECTOR(1)', "STRING_TO_VECTOR('[1.5]')", 'VECTOR_TO_STRING', '[1.50000e+00]'],
])(
  'a %s is refused by name in a table or a query, unless left out or converted',
  async (type, value, convert, text) => {
    const table = await createTable(mysql, fresh(), `id INT, v ${type}`, [`1, ${value}`]);
    for (const what of [{ table }, { sql: `SELECT * FROM ${table}` }]) {
      const { message } = await refused({ source: mysql.url, ...what, target: 'unwritten/' });
      expect(message).toMatch(new RegExp(`"v".*${convert}`));
      expect(await exported({ source: mysql.url, ...what, columns: 'id' })).toBe('id\n1\n');
    }
    expect(await exported({ source: mysql.url, sql: `SELECT ${convert}(v) AS v FROM ${table}` })).toBe(`v\n${text}\n`);
  },
);

test("the server's time limit does not end a read", async () => {
  await mysql.sql('SET GLOBAL max_execution_time = 50');
  onTestFinished(() => mysql.sql('SET GLOBAL max_execution_time = 0'));
  const sql = 'SELECT id, SLEEP(0.1) AS slept FROM orders WHERE id < 3';
  expect(await exported({ source: mysql.url, sql })).toBe('id,slept\n1,0\n2,0\n');
});

describe('a default account that the server does not remember, without TLS', () => {
  const at = (hostname, ...settings) =>
    Object.assign(new URL(mysql.url), { hostname, search: ['ssl-mode=DISABLED', ...settings].join('&') }).href;
  async function logIn(source) {
    await mysql.sql('FLUSH PRIVILEGES');
    const { error } = await copy({ source, sql: 'SELECT 1 AS n', target: scratchPath('.csv') });
    return error ? `${error.code}: ${error.message}` : 'connected';
  }

  test('logs in on loopback', async () => {
    expect(await logIn(at('127.0.0.1'))).toBe('connected');
    expect(await logIn(at('127.0.0.1', 'get-server-public-key=false'))).toMatch(/^login_refused/);
  });

  test('from another machine needs the key, or leave to fetch it, and the error says so', async () => {
    expect(await logIn(at('db.test'))).toMatch(
      /^login_refused: (?!.*allowPublic).*server-public-key-path=FILE.*get-server-public-key=true/,
    );
    expect(await logIn(at('db.test', 'get-server-public-key=true'))).toBe('connected');
    const [[, key]] = await mysql.sql("SHOW STATUS LIKE 'Caching_sha2_password_rsa_public_key'");
    expect(await logIn(at('db.test', `server-public-key-path=${scratchFile(key, '.pem')}`))).toBe('connected');
    for (const path of ['absent', scratchFile('no key', '.pem')]) {
      expect(await logIn(at('db.test', `server-public-key-path=${path}`))).toMatch(/^usage: .*server-public-key-path/);
    }
    expect(await logIn(at('db.test', 'get-server-public-key=yes'))).toMatch(/^usage: .* true or false/);
  });

  test('is what doctor warns of while the server still remembers it', async () => {
    await mysql.sql('SELECT 1');
    const { checks } = await doctor({ address: at('db.test') });
    expect(checks.filter(({ result }) => result === 'warn').map(({ id }) => id)).toEqual(['tls', 'login-key']);
  });
});

test('doctor passes, and has tried a hash, an estimate and the list of transactions', async () => {
  const { status, checks } = await doctor({ address: mysql.url });
  expect(status).toBe('passed');
  expect(checks.filter(({ result }) => result === 'pass').map(({ id }) => id)).toEqual(
    expect.arrayContaining(['values', 'hash', 'estimates', 'time-limit', 'open-transactions', 'login-key']),
  );
});

test.each([
  ['has written', 'INSERT INTO @ VALUES (2)', 'DO 0'],
  ['has only read so far', 'SELECT * FROM @', 'INSERT INTO @ VALUES (2)'],
])('a row arrives from a transaction that %s, and commits late', async (_, before, after) => {
  const table = await createTable(mysql, fresh(), 'id INT PRIMARY KEY', ['1']);
  const options = { source: mysql.url, table, target: postgres.url, mode: 'append', cursor: 'id' };
  await copied(options);
  const slow = await writerOn(mysql);
  await slow('BEGIN', before.replace('@', table));
  await mysql.sql(`INSERT INTO ${table} VALUES (3)`);
  await copied(options);
  await slow(after.replace('@', table), 'COMMIT');
  expect((await plan(options)).increment.rule).toBe('transactions');
  await copied(options);
  expect((await postgres.sql(`SELECT id FROM ${table} ORDER BY 1`)).flat()).toEqual(['1', '2', '3']);
});

test('a wait for a lock names its holder', async () => {
  const holder = await mysql.connect();
  await holder.query('LOCK TABLES orders WRITE');
  const onEvent = ({ type }) => type === 'warning' && holder.end();
  const { tables } = await copy({ source: mysql.url, table: 'orders', target: scratchPath('.csv') }, { onEvent });
  expect(tables[0]).toMatchObject({
    rowsLoaded: ROWS,
    warnings: [expect.stringContaining(`connection ${holder.threadId} (user tester`)],
  });
});

test('a transaction that has only read for an hour holds no load back', async () => {
  await (await writerOn(mysql))('BEGIN', 'SELECT * FROM orders');
  const anHourOlder = ([id, own, began]) => [id, own, String(own === '1' ? began : began - 3600)];
  await withSession(openMysql(), undefined, async (session) => {
    expect(await openTransactions(session)).toHaveLength(1);
    const query = session.query.bind(session);
    session.query = async (sql) => (/innodb_trx/.test(sql) ? (await query(sql)).map(anHourOlder) : query(sql));
    expect(await openTransactions(session)).toEqual([]);
  });
});

test.each([
  ['DATE', ['0000-00-00', '2020-00-10', '2021-02-30', '2020-05-06']],
  ['DATETIME(6)', ['0000-00-00', '2020-00-10 10:10:10.000001', '2020-00-10 10:10:10.000002', '2020-05-06']],
  ['TIMESTAMP NULL', ['0000-00-00', '2020-05-06']],
])('value chunks hold each %s that does not exist once', async (type, dates) => {
  const table = await createTable(mysql, fresh(), `id INT, d ${type}`, [
    ...dates.map((date, id) => `${id}, '${date}'`),
    '9, NULL',
  ]);
  const [source, target] = [`${mysql.url}?zero_dates=null`, scratchPath('/')];
  const { split } = await copied({ source, table, target, split: 'values', splitBy: 'd', valuesPerChunk: 1 });
  expect(split.chunks).toBe(dates.length + 1);
  expect(
    readRecords(target)
      .slice(1)
      .map(([id]) => Number(id))
      .sort(),
  ).toEqual([...dates.keys(), 9]);
});
