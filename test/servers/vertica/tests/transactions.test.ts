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
