import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { database, session } from './harness.js';

const TABLE = 'CREATE TABLE t (a INT)';
const ALL = 'SELECT a FROM t ORDER BY a';
const isWaiting = (promise) => Promise.race([promise.then(() => false), sleep(100, true)]);

test('others see only what is committed, and closing rolls back', async () => {
  const { sim, column, query } = await database(TABLE);
  const writer = await session(sim);
  await writer.query('INSERT INTO t VALUES (1)');
  expect([await column(ALL), await writer.column(ALL)]).toEqual([[], ['1']]);
  await writer.query('COMMIT; DELETE FROM t; INSERT INTO t VALUES (2)');
  await writer.client.end();
  await query('LOCK TABLE t IN EXCLUSIVE MODE');
  expect(await column(ALL)).toEqual(['1']);
  expect(sim.sessions.map(({ open }) => open)).toEqual([true, false]);
});

test('ERROR undoes the statement, failed DDL the transaction, and DDL commits', async () => {
  const { column, query } = await database(`${TABLE}; INSERT INTO t VALUES (1)`);
  await expect(query('UPDATE t SET a = a // 0')).rejects.toMatchObject({ severity: 'ERROR' });
  expect(await column(ALL)).toEqual(['1']);
  await expect(query('DROP TABLE nowhere')).rejects.toMatchObject({ severity: 'ROLLBACK' });
  await query('INSERT INTO t VALUES (2); CREATE TABLE other (a INT); ROLLBACK; INSERT INTO t VALUES (3)');
  await expect(query('TRUNCATE TABLE nowhere')).rejects.toMatchObject({ code: '42V01' });
  await query('SET SESSION AUTOCOMMIT TO ON; INSERT INTO t VALUES (4); ROLLBACK');
  expect(await column(ALL)).toEqual(['2', '3', '4']);
});

test('inserts share a table, while X and O locks wait', async () => {
  const { sim, query } = await database(`${TABLE}; INSERT INTO t VALUES (1)`);
  const other = await session(sim);
  await other.query('INSERT INTO t VALUES (2); COMMIT');
  const deletion = other.value('DELETE FROM t');
  expect(await isWaiting(deletion)).toBe(true);
  await query('COMMIT');
  expect(await deletion).toBe('2');
  const drop = query('DROP TABLE t');
  expect(await isWaiting(drop)).toBe(true);
  await other.query('ROLLBACK');
  await drop;
});

test('lock waits time out, and deadlocks are broken', async () => {
  const { sim, query } = await database(`${TABLE}; INSERT INTO t VALUES (1)`, { lockTimeoutMs: 400 });
  const other = await session(sim);
  await expect(other.query('DELETE FROM t')).rejects.toMatchObject({ code: '55V03' });
  await other.query('INSERT INTO t VALUES (2)');
  const deletion = other.value('DELETE FROM t');
  await isWaiting(deletion);
  await expect(query('DELETE FROM t')).rejects.toMatchObject({ code: '40V01', severity: 'ROLLBACK' });
  expect(await deletion).toBe('1');
});

test('epochs keep history until the AHM passes or the table is truncated', async () => {
  const { sim, column, query, value } = await database(
    `${TABLE}; CREATE VIEW v AS SELECT a FROM t; INSERT INTO t VALUES (1), (2); COMMIT`,
  );
  const epoch = Number(await value('SELECT GET_CURRENT_EPOCH() - 1'));
  await query('UPDATE t SET a = 3 WHERE a = 1; COMMIT; DELETE FROM t');
  expect(await column(`AT EPOCH ${epoch} SELECT a FROM (SELECT * FROM v) s ORDER BY a`)).toEqual(['1', '2']);
  expect(await column(`AT EPOCH LATEST ${ALL}`)).toEqual(['2', '3']);
  await expect(query(`AT EPOCH ${epoch + 2} ${ALL}`)).rejects.toMatchObject({ code: '22V21' });
  sim.advanceAhm();
  await expect(query(`AT EPOCH ${epoch} ${ALL}`)).rejects.toThrow(/Ancient History Mark/);
  await query('TRUNCATE TABLE t');
  expect(await column(`AT EPOCH ${epoch + 1} ${ALL}`)).toEqual([]);
});

test('savepoints nest, and cover COPY NO COMMIT', async () => {
  const { column, copy, query } = await database(`${TABLE}; INSERT INTO t VALUES (1); SAVEPOINT x`);
  await copy('COPY t FROM LOCAL STDIN NO COMMIT', '2\n');
  await query('SAVEPOINT y; DELETE FROM t; SAVEPOINT x; RELEASE SAVEPOINT x; ROLLBACK TO SAVEPOINT y');
  expect(await column(ALL)).toEqual(['1', '2']);
  await query('ROLLBACK TO SAVEPOINT x; UPDATE t SET a = 5; ROLLBACK TO X');
  await expect(query('ROLLBACK TO SAVEPOINT y')).rejects.toMatchObject({ code: '3B001' });
  await query('INSERT INTO t VALUES (3); RELEASE SAVEPOINT x; SAVEPOINT z; COMMIT');
  await expect(query('RELEASE SAVEPOINT z')).rejects.toMatchObject({ code: '3B001' });
  expect(await column(ALL)).toEqual(['1', '3']);
});

test('a COPY that aborts leaves no rows, and keeps the transaction', async () => {
  const { column, copy, query } = await database(`${TABLE}; INSERT INTO t VALUES (1); SAVEPOINT x`);
  await expect(copy('COPY t FROM LOCAL STDIN ABORT ON ERROR NO COMMIT', '2\nbad\n')).rejects.toMatchObject({
    severity: 'ERROR',
  });
  await query('RELEASE SAVEPOINT x; COMMIT');
  expect(await column(ALL)).toEqual(['1']);
});

test.each([
  ['COMMIT', '23505'],
  ['ROLLBACK', '1'],
])('an enabled key waits for the %s of another writer', async (end, expected) => {
  const { sim, query } = await database('CREATE TABLE t (a INT PRIMARY KEY ENABLED); INSERT INTO t VALUES (1)');
  const other = await session(sim);
  const insertion = other.value('INSERT INTO t VALUES (1)').catch(({ code }) => code);
  expect(await isWaiting(insertion)).toBe(true);
  await query(end);
  expect(await insertion).toBe(expected);
  // A violation gives up the lock, though its transaction stays open.
  if (end === 'COMMIT') await query('INSERT INTO t VALUES (2)');
});
