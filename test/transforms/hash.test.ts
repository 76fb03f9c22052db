import { createHmac } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { copy, resume, verify } from '../../src/app/index.js';
import { createTable, proxyTo, useDatabases, useMysql } from '../support/databases.js';
import { copied, exported, parseCsv, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = useDatabases();
const [postgres, duckdb] = databases;
const mysql = useMysql();
const KEY = 'pepper-of-the-tests';
const hmac = (text) => createHmac('sha256', KEY).update(text).digest('hex');
beforeEach(() => void vi.stubEnv('BULKHAUL_HASH_KEY', KEY));
afterEach(() => void vi.unstubAllEnvs());

const HASHED = 'n,amount,t,fixed,at,nothing,empty';
const EXPECTED = [...['7', '1.5', 'é "q", x', 'ab', '2024-01-31 10:00:00.5'].map(hmac), null, hmac('')];

test.each([...databases, mysql])('one value hashes alike from $kind, whatever its width', async (database) => {
  const [at, fixed] = [database === mysql ? 'DATETIME(3)' : 'TIMESTAMP', database === duckdb ? 'VARCHAR' : 'CHAR(5)'];
  const definition = `n BIGINT, amount DECIMAL(9,4), t VARCHAR(30), "fixed" ${fixed}, "at" ${at}, "nothing" INT, "empty" VARCHAR(5)`;
  const table = await createTable(database, fresh(), definition, [
    `7, 1.5, 'é "q", x', 'ab', CAST('2024-01-31 10:00:00.5' AS ${at}), NULL, ''`,
  ]);
  expect(parseCsv(await exported({ source: database.url, table, hash: HASHED }))[1]).toEqual(EXPECTED);
});

test("a file's text hashes as it is written, or as the value of its --type", async () => {
  const source = scratchFile(`${HASHED}\n007,1.50,"é ""q"", x",ab,2024-01-31T10:00:00.500,,""\n`);
  const type = ['n=bigint', 'amount=decimal', 'at=timestamp'];
  expect(parseCsv(await exported({ source, hash: HASHED, type }))[1]).toEqual(EXPECTED);
  expect(parseCsv(await exported({ source, hash: 'code', rename: 'n=code' }))[1][0]).toBe(hmac('007'));
});

test('values of every length around a block hash as the reference has them', async () => {
  const values = Array.from({ length: 200 }, (_, length) => 'abc"é,'.repeat(40).slice(0, length));
  const source = [...values, '"'.repeat(5000)].map((v) => ({ v, w: 'x'.repeat(v.length) }));
  for (const key of ['k', 'k'.repeat(64), 'é'.repeat(33)]) {
    vi.stubEnv('BULKHAUL_HASH_KEY', key);
    const reference = (text) => createHmac('sha256', key).update(text).digest('hex');
    expect(parseCsv(await exported({ source, columns: 'v,w', hash: 'v,w' })).slice(1)).toEqual(
      source.map(({ v, w }) => [v, w].map(reference)),
    );
  }
});

const contentsOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(`${folder}/${name}`).isFile())
    .map((name) => readFileSync(`${folder}/${name}`, 'latin1'))
    .join();

test('neither the key nor a value reaches the target, the rejects, the state or a message', async () => {
  const into = await createTable(postgres, fresh(), 'id INT, card TEXT');
  const [proxy, state] = [await proxyTo(postgres), scratchPath()];
  const source = scratchFile('id,card\n1,4111111\nx,4222222\n3,4333333,more\n4,4444444x\n5,4555555\n');
  const load = { source, target: proxy.url, into, mode: 'append', hash: 'card', type: 'card=bigint', state };
  const reports = [await copy(load), await copy({ ...load, maxRejects: 2 }), await copy({ ...load, maxRejects: 3 })];
  expect(reports.map(({ status }) => status)).toEqual(['failed', 'failed', 'succeeded']);
  const { rejectsFile } = reports[2].tables[0];
  expect(parseCsv(readFileSync(rejectsFile), { relax_column_count: true })).toHaveLength(4);
  expect([JSON.stringify(reports), contentsOf(state), proxy.statements].join()).not.toMatch(/4(\d)\1{5}|pepper/);

  // The mended rejects load by the same command, and are not hashed twice.
  const mended = scratchFile(`bulkhaul_reason,id,card\nwhy,2,${hmac('4222222')}\nwhy,3,4333333\n`);
  await copied({ ...load, source: mended });
  const cards = await postgres.sql(`SELECT card FROM ${into} ORDER BY id`);
  expect(cards.flat()).toEqual(['4111111', '4222222', '4333333', '4555555'].map(hmac));
});

test('no plan shows a value, no server moves the rows, and threads hash as the run does', async () => {
  const table = fresh();
  await postgres.sql(
    `CREATE TABLE ${table} AS SELECT 770000 + g AS id, g AS n FROM generate_series(1, 999) g; ALTER TABLE ${table} ADD PRIMARY KEY (id)`,
  );
  const load = { source: postgres.url, table, target: postgres.url, into: fresh(), hash: 'id' };
  for (const splitting of [{ split: 'range', where: 'n > 0' }, { splitBy: 'id' }]) {
    const { error, tables } = await copy({ ...load, ...splitting, chunks: 3, dryRun: true });
    expect([error, JSON.stringify(tables[0].plan.split)]).toEqual([null, expect.not.stringMatching(/770\d{3}/)]);
  }
  const refusals = [{ split: 'range', splitBy: 'id' }, { method: 'server' }, { mode: 'append', cursor: 'id' }];
  for (const options of refusals) expect((await refused({ ...load, ...options })).code).toBe('usage');
  await copied({ ...load, chunks: 2, parallel: 2, threads: true });
  expect((await verify(load)).status).toBe('equal');
  expect((await copied({ ...load, table: undefined, sql: `TABLE ${table}`, into: fresh() })).method).toBe('copy');
});

test('a load needs the key, and the one that its table and its first chunks have', async () => {
  const source = scratchFile(
    `id,email\n${Array.from({ length: 99 }, (_, id) => `${id},u${id}@example.com\n`).join('')}`,
  );
  const load = { source, target: duckdb.url, into: fresh(), mode: 'merge', key: 'id', hash: 'email' };
  await copied(load);
  expect((await refused({ ...load, hash: undefined })).message).toContain('holds hashes, and this load has no --hash');
  expect((await refused({ ...load, hash: 'id,email' })).message).toContain('holds unhashed values');

  const [state, stop] = [scratchPath(), new AbortController()];
  const onEvent = ({ type, chunk }) => type === 'chunk' && chunk === 1 && stop.abort();
  await copy({ ...load, into: fresh(), chunks: 4, parallel: 1, state }, { signal: stop.signal, onEvent });
  vi.stubEnv('BULKHAUL_HASH_KEY', 'another');
  expect((await resume({ state })).error.message).toContain('not the one that the run started with');
  expect((await refused(load)).message).toContain('another BULKHAUL_HASH_KEY');
  await copied({ ...load, mode: 'replace', key: undefined });
  vi.stubEnv('BULKHAUL_HASH_KEY', '');
  expect((await refused(load)).message).toContain('BULKHAUL_HASH_KEY is not set');
});

test('a raw table holds the hash too', async () => {
  const [folder, rawTable, into] = [scratchPath('/'), fresh(), fresh()];
  mkdirSync(folder);
  writeFileSync(`${folder}a.csv`, 'Id,E Mail\n1,ann@example.com\n');
  await copied({ source: folder, target: duckdb.url, rawTable, into, key: 'id', hash: 'E Mail' });
  const found = await duckdb.sql(`SELECT e_mail FROM ${rawTable} UNION ALL SELECT e_mail FROM ${into}`);
  expect(found.flat()).toEqual(Array(2).fill(hmac('ann@example.com')));
});

test('an expression that fails on a value does not show it', async () => {
  const table = await createTable(postgres, fresh(), 'v TEXT', [`'sec"ret o''brien'`]);
  const file = scratchFile("v\no'brien\n");
  for (const read of [
    { source: postgres.url, table, derive: 'n=v::int' },
    { source: file, derive: "n=strptime(v, '%Y')" },
  ]) {
    const { message } = await refused({ ...read, target: duckdb.url, into: fresh(), hash: 'v' });
    expect([message.includes('brien'), message]).toEqual([false, expect.stringContaining('without --hash')]);
    const mistyped = await refused({ ...read, derive: 'n=nope(v)', target: duckdb.url, into: fresh(), hash: 'v' });
    expect(mistyped.message).toContain('nope');
  }
});

test('verify does not look in the target for a value that was hashed', async () => {
  const table = await createTable(postgres, fresh(), 'id INT, v TEXT', ["1, 'a'", "2, 'b'"]);
  const load = { source: postgres.url, table, target: duckdb.url, where: "v = 'a'", hash: 'v' };
  await copied(load);
  expect((await verify(load)).status).toBe('equal');
});

test('every row of a large file is hashed once, and a bad one is known by its line', async () => {
  const ids = Array.from({ length: 40_000 }, (_, at) => at);
  const rows = ids.map((id) => `${id === 31_000 ? 'bad' : id},"v,${id}\n${'x'.repeat(id % 50)}"`);
  const load = { source: scratchFile(`id,v\n${rows.join('\n')}\n`), target: duckdb.url, into: fresh() };
  const shaped = { ...load, hash: 'v', audit: true, type: 'id=bigint' };
  expect((await refused(shaped)).message).toContain('line 62002');
  expect((await copied({ ...shaped, maxRejects: 1 })).rowsRejected).toBe(1);
  expect((await duckdb.sql(`SELECT id, v FROM ${load.into} ORDER BY id`)).join(' ')).toBe(
    ids.flatMap((id) => (id === 31_000 ? [] : `${id},${hmac(`v,${id}\n${'x'.repeat(id % 50)}`)}`)).join(' '),
  );
});
