import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { frame } from '../index.js';
import { database, rawSession, session, simulator, sqlState, typesOf } from './harness.js';

const TABLE = 'CREATE TABLE t (a INT)';
const COPY = 'COPY t FROM LOCAL STDIN';

test('checks the password, user and database when it has a password', async () => {
  const sim = await simulator({ password: 'p@ss' });
  expect(sim.url).toBe(`vertica://dbadmin:p%40ss@127.0.0.1:${sim.port}/vdb`);
  await expect(session(sim, { password: 'wrong' })).rejects.toMatchObject({ code: '28000' });
  await expect(session(sim, { password: 'p@ss', user: 'other' })).rejects.toMatchObject({ code: '28000' });
  await expect(session(sim, { password: 'p@ss', database: 'other' })).rejects.toMatchObject({ code: '3D000' });
  expect(await (await session(sim, { password: 'p@ss' })).value('SELECT 1')).toBe('1');
});

test('speaks TLS only when it has a certificate', async () => {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout -';
  const pem = execFileSync('openssl', request.split(' '), { stdio: 'pipe' });
  const sim = await simulator({ tls: { key: pem, cert: pem } });
  expect(await (await session(sim, { tls_mode: 'require' })).value('SELECT 1')).toBe('1');
  expect(sim.sessions[0].tls).toBe(true);
  await expect(session(await simulator(), { tls_mode: 'require' })).rejects.toThrow(/does not support/);
});

test.each([
  ['9.2', 8],
  ['24.4', 16],
])('%s negotiates protocol 3.%i', async (version, minor) => {
  const { greeting } = await rawSession(await simulator({ version }));
  expect(greeting.map(({ body }) => String(body))).toContain(`protocol_version\0${(3 << 16) | minor}\0`);
});

test('refuses prepared statements, and records what it receives', async () => {
  const { sim, client, query } = await database();
  await expect(client.query('SELECT ?', [1])).rejects.toMatchObject({ code: '0A000' });
  await query("SELECT 'é;'; SELECT 2;");
  expect(sim.statements).toEqual([
    { session: 1, sql: "SELECT 'é;'" },
    { session: 1, sql: 'SELECT 2' },
  ]);
});

test('fails the chosen statements', async () => {
  const { sim, query, column } = await database(TABLE);
  sim.fault({
    on: /INSERT/,
    action: 'fail',
    skip: 1,
    error: { code: '53000', severity: 'ROLLBACK', message: 'Too many ROS' },
  });
  await query('INSERT INTO t VALUES (1)');
  await expect(query('INSERT INTO t VALUES (2)')).rejects.toMatchObject({ code: '53000', message: 'Too many ROS' });
  await query('INSERT INTO t VALUES (3)');
  expect(await column('SELECT a FROM t')).toEqual(['3']);
});

test.each([
  ['before', '0'],
  ['after', '1'],
])('drops the connection %s a COMMIT', async (when, count) => {
  const { sim, query } = await database(`${TABLE}; INSERT INTO t VALUES (1)`);
  sim.fault({ on: /COMMIT/, action: 'drop', when });
  await expect(query('COMMIT')).rejects.toThrow(/terminated/);
  expect(await (await session(sim)).value('SELECT COUNT(*) FROM t')).toBe(count);
});

test('a stalled COPY stops reading its socket', async () => {
  const { sim, value } = await database('CREATE TABLE t (a VARCHAR(999))');
  const fault = sim.fault({ on: /COPY/, action: 'stall', afterBytes: 1500 });
  const raw = await rawSession(sim);
  await raw.startCopy(COPY);
  const data = Buffer.from(`${'x'.repeat(999)}\n`.repeat(100));
  for (let i = 0; i < 400; i++) raw.send('d', data);
  raw.send('c');
  await fault.reached;
  await sleep(150);
  expect(sim.sessions[1].copyBytes).toBe(1500);
  expect(raw.socket.writableLength).toBeGreaterThan(10e6);
  fault.release();
  await raw.until('Z');
  expect(await value('SELECT COUNT(*) FROM t')).toBe('40000');
});

test('a result waits for its reader, and can be cancelled', async () => {
  const { sim, copy } = await database(TABLE);
  await copy(COPY, '1\n'.repeat(1000));
  const raw = await rawSession(sim);
  raw.send('Q', "SELECT REPEAT('x', 1000) FROM t, t u");
  await vi.waitFor(() => expect(sim.sessions[1].rowsSent).toBeGreaterThan(0));
  await sleep(200);
  expect(sim.sessions[1].rowsSent).toBeLessThan(50_000);
  raw.cancel();
  expect(sqlState(await raw.until('Z'))).toBe('57014');
});

test('a cancel ends a stall and a long computation', async () => {
  const { sim, copy } = await database(TABLE);
  await copy(COPY, '1\n'.repeat(5000));
  const raw = await rawSession(sim);
  const fault = sim.fault({ on: /SELECT/, action: 'stall', afterRows: 2 });
  const stalled = raw.query('SELECT a FROM t');
  await fault.reached;
  raw.cancel();
  expect(typesOf(await stalled)).toBe('TDDEZ');
  expect(sim.sessions[1].cancelled).toBe(true);
  const slow = raw.query('SELECT MAX(HASH(t.a, u.a, v.a)) FROM t, t u, t v');
  await sleep(100);
  raw.cancel();
  expect(sqlState(await slow)).toBe('57014');
  expect(typesOf(await raw.query('SELECT 1'))).toBe('TDCZ');
});

test('injects raw frames, until faults are cleared', async () => {
  const sim = await simulator();
  const raw = await rawSession(sim);
  sim.fault({
    on: /SELECT/,
    action: 'send',
    afterRows: 1,
    times: Infinity,
    frames: frame('N', 'SNOTICE', 'Mhello', ''),
  });
  expect(typesOf(await raw.query('SELECT 1 UNION ALL SELECT 2'))).toBe('TDNDCZ');
  sim.clearFaults();
  expect(typesOf(await raw.query('SELECT 1'))).toBe('TDCZ');
});

test('runs from the command line', async () => {
  const main = fileURLToPath(new URL('../main.ts', import.meta.url));
  const fault = JSON.stringify({ on: 'select 2', action: 'fail', error: { code: '53000' } });
  const child = spawn(process.execPath, ['--import', 'tsx', main, '--version', '9.2', '--fault', fault]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const [[url], [ready]] = await Promise.all([once(child.stderr, 'data'), once(child.stdout, 'data')]);
  expect(String(ready)).toBe('ready\n');
  const { query, value } = await session(
    { port: Number(new URL(String(url)).port) },
    { user: 'anyone', password: 'x', database: 'any' },
  );
  expect(await value('SELECT VERSION()')).toMatch(/v9\.2/);
  await expect(query('SELECT 2')).rejects.toMatchObject({ code: '53000' });
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
});
