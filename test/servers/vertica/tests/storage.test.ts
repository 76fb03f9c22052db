import { expect, test } from 'vitest';
import { database, session } from './harness.js';

const TWINS = `CREATE TABLE t (k INT NOT NULL, part INT, PRIMARY KEY (k)) ORDER BY k PARTITION BY part GROUP BY MOD(part, 2);
  CREATE TABLE u LIKE t INCLUDING PROJECTIONS;
  INSERT INTO t VALUES (1, 1), (2, 2), (3, 3); INSERT INTO u VALUES (4, 1); COMMIT`;
const swap = (more = ', true') => `SELECT SWAP_PARTITIONS_BETWEEN_TABLES('u', 1, 1, 't'${more})`;

test('a second COPY_TABLE doubles the rows, and a second swap undoes the first', async () => {
  const { query, column } = await database(TWINS);
  const keys = () => column('SELECT k FROM t ORDER BY k');
  await query(swap());
  expect(await keys()).toEqual(['2', '3', '4']);
  await query(swap());
  expect(await keys()).toEqual(['1', '2', '3']);
  await query("SELECT COPY_TABLE('u', 't'); SELECT COPY_TABLE('u', 't')");
  expect(await keys()).toEqual(['1', '2', '3', '4', '4']);
});

test('a range that cuts a group needs force-split, which writes the group again', async () => {
  const { sim, query } = await database(TWINS);
  await expect(query(swap(''))).rejects.toThrow(/only a part of a container/);
  sim.ledger.clear();
  await query(swap());
  expect(sim.ledger.of('t')).toMatchObject({ rowsWritten: 2, deleteMarkers: 0 });
});

test.each([
  ['ALTER TABLE u ADD COLUMN more INT', /column definitions/],
  ['ALTER TABLE u ADD UNIQUE (part)', /key constraints/],
  ['ALTER TABLE u ADD CHECK (k > 0)', /check constraints/],
  ['TRUNCATE TABLE u; CREATE PROJECTION p (k) AS SELECT k FROM u', /projections/],
  ['ALTER TABLE t ALTER CONSTRAINT C_PRIMARY ENABLED; INSERT INTO u VALUES (1, 1); COMMIT', /Duplicate key/],
])('after %s, no storage is handed over', async (change, message) => {
  const { query, value } = await database(`${TWINS}; ${change}`);
  await expect(query("SELECT COPY_TABLE('u', 't')")).rejects.toThrow(message);
  expect(await value('SELECT COUNT(*) FROM t')).toBe('3');
});

test('each function needs its own rights', async () => {
  const { sim, query } = await database(`${TWINS}; CREATE USER loader IDENTIFIED BY 'pw'; GRANT SELECT ON u TO loader`);
  const user = await session(sim, { user: 'loader', password: 'pw' });
  for (const [call, grant] of [
    ["SELECT COPY_TABLE('u', 't')", 'INSERT ON t'],
    ["SELECT MOVE_PARTITIONS_TO_TABLE('u', 1, 3, 't')", 'TRUNCATE ON u'],
    [swap(), 'TRUNCATE, INSERT, SELECT ON t, u'],
  ]) {
    await expect(user.query(call)).rejects.toMatchObject({ code: '42501' });
    await user.query('ROLLBACK');
    await query(`GRANT ${grant} TO loader`);
    await user.query(call);
  }
});

test('the ledger counts what UPDATE, DELETE and MERGE write and mark', async () => {
  const { sim, query } = await database(TWINS);
  sim.ledger.clear();
  const merge = (set) =>
    `MERGE INTO t USING u ON t.k = u.k WHEN MATCHED THEN UPDATE SET ${set} WHEN NOT MATCHED THEN INSERT VALUES (u.k, u.part)`;
  await query(
    `UPDATE t SET part = 1 WHERE k < 3; DELETE FROM t WHERE k = 3; ${merge('part = u.part')}; ${merge('k = u.k, part = u.part')}`,
  );
  expect(sim.ledger.of('t')).toMatchObject({ rowsWritten: 4, deleteMarkers: 4, scans: 4 });
  expect(sim.ledger.merges).toEqual([false, true]);
});

test('a projection takes 1,024 containers, and only those of one partition are merged', async () => {
  const { query, copy } = await database('CREATE TABLE t (part INT) PARTITION BY part; CREATE TABLE plain (a INT)');
  const load = () => copy('COPY t FROM LOCAL STDIN', `${Array.from({ length: 512 }, (_, part) => part).join('\n')}\n`);
  await load();
  await load();
  await expect(query('INSERT INTO t VALUES (1)')).rejects.toMatchObject({ code: '53000' });
  await query(Array(1025).fill('INSERT INTO plain VALUES (1); COMMIT').join('; '));
});
