import { expect, test } from 'vitest';
import { database, session } from './harness.js';

test('CREATE TABLE AS and INSERT read an epoch', async () => {
  const { query, value, column } = await database('CREATE TABLE t (a INT); INSERT INTO t VALUES (1); COMMIT');
  const epoch = await value('SELECT GET_CURRENT_EPOCH() - 1');
  await query('INSERT INTO t VALUES (2); COMMIT');
  await query(`CREATE TABLE u AS /*+DIRECT*/ AT EPOCH ${epoch} SELECT a FROM t`);
  await query(`INSERT /*+DIRECT*/ INTO u (a) AT EPOCH ${epoch} SELECT a + 10 FROM t`);
  expect(await column('SELECT a FROM u ORDER BY a')).toEqual(['1', '11']);
});

test('a partition expression is qualified, follows a rename and is accepted again', async () => {
  const columns = '(day TIMESTAMP NOT NULL)';
  const { query, rows } = await database(
    `CREATE TABLE old ${columns} PARTITION BY day::DATE GROUP BY EXTRACT(year FROM day::DATE); ALTER TABLE old RENAME TO sales`,
  );
  const shown = () => rows('SELECT partition_expression, partition_group_expression FROM tables');
  const expressions = ['(sales.day)::date', "date_part('year', (sales.day)::date)"];
  expect(await shown()).toEqual([expressions]);
  const clause = `PARTITION BY ${expressions.join(' GROUP BY ')}`;
  await expect(query(`CREATE TABLE other ${columns} ${clause}`)).rejects.toMatchObject({ code: '42703' });
  await query(`DROP TABLE sales; CREATE TABLE sales ${columns} ${clause}`);
  expect(await shown()).toEqual([expressions]);
});

test('enabling a key checks the rows', async () => {
  const { query, rows } = await database(
    'CREATE TABLE t (a INT, b INT, CONSTRAINT c PRIMARY KEY (b, a) DISABLED); INSERT INTO t VALUES (1, 1), (1, 1); COMMIT',
  );
  await expect(query('ALTER TABLE t ALTER CONSTRAINT c ENABLED')).rejects.toMatchObject({ code: '23505' });
  await query('TRUNCATE TABLE t; ALTER TABLE t ALTER CONSTRAINT c ENABLED');
  expect(await rows('SELECT column_name, is_enabled FROM primary_keys ORDER BY ordinal_position')).toEqual([
    ['b', 't'],
    ['a', 't'],
  ]);
});

test('ANALYZE_STATISTICS commits, and needs a right to write', async () => {
  const { sim, query, value } = await database("CREATE TABLE t (a INT); CREATE USER u IDENTIFIED BY 'p'");
  const user = await session(sim, { user: 'u', password: 'p' });
  const analyze = `SELECT ANALYZE_STATISTICS('"public"."t"')`;
  await expect(user.query(analyze)).rejects.toMatchObject({ code: '42501' });
  await query('GRANT INSERT ON t TO u');
  await user.query('INSERT INTO t VALUES (1)');
  expect(await user.value(analyze)).toBe('0');
  expect(await value('SELECT COUNT(*) FROM t')).toBe('1');
});
