import { expect, test } from 'vitest';
import { database } from './harness.js';

const SETUP = `CREATE SCHEMA s; CREATE TABLE s.t (k INT, j INT, c VARCHAR(5)); CREATE TABLE s.stage LIKE s.t;
  INSERT INTO s.t VALUES (1, NULL, 'a'), (2, 2, 'b'), (3, 3, 'c');
  INSERT INTO s.stage VALUES (1, NULL, 'x'), (2, 2, 'y'), (4, NULL, 'z'); COMMIT`;
const ALL = 'SELECT c FROM s.t ORDER BY k';

test.each([
  ['s.stage AS x WHERE t.k = x.k AND t.j = x.j', '1', 'ayc'],
  ['s.stage AS x WHERE s.t.k = x.k AND s.t.j <=> x.j', '2', 'xyc'],
  ['(SELECT * FROM s.stage WHERE k < 2) AS x WHERE t.k = x.k', '1', 'xbc'],
])('UPDATE FROM %s', async (from, count, expected) => {
  const { column, query, value } = await database(SETUP);
  expect(await value(`UPDATE s.t SET c = x.c, j = x.j FROM ${from}`)).toBe(count);
  expect(await column(ALL)).toEqual([...expected]);
  await query('ROLLBACK');
  expect(await column(ALL)).toEqual([...'abc']);
});

test('UPDATE refuses a self join, and several matches for one row', async () => {
  const { column, query } = await database(SETUP);
  await expect(query('UPDATE s.t SET c = x.c FROM s.t x WHERE t.k = x.k')).rejects.toMatchObject({ code: '0A000' });
  await expect(query('UPDATE s.t SET c = x.c FROM s.stage x WHERE t.j <=> x.j')).rejects.toMatchObject({
    code: '23505',
  });
  expect(await column(ALL)).toEqual([...'abc']);
});

test.each([
  ['=', 'axcz'],
  ['<=>', 'acz'],
])('EXISTS correlates with %s in DELETE and INSERT', async (equals, expected) => {
  const { column, query } = await database(SETUP);
  const match = `t.k = x.k AND t.j ${equals} x.j`;
  await query(`INSERT INTO s.t SELECT * FROM s.stage x WHERE NOT EXISTS (SELECT 1 FROM s.t WHERE ${match})`);
  await query(`DELETE FROM s.t WHERE k = 2 AND EXISTS (SELECT 1 FROM s.stage x WHERE ${match})`);
  expect(await column(`${ALL}, c`)).toEqual([...expected]);
  await query(`DELETE FROM s.t WHERE NOT EXISTS (SELECT 1 FROM s.stage x WHERE ${match})`);
  expect(await column(ALL)).toEqual(equals === '=' ? [] : ['a', 'z']);
});

test('every scalar type can be partitioned, ranked, grouped and united', async () => {
  const samples = Object.entries({
    INT: '1',
    FLOAT: 'NaN',
    BOOLEAN: 't',
    'NUMERIC(9,2)': '1.5',
    'NUMERIC(60,2)': '-1.5',
    'CHAR(3)': 'a',
    VARCHAR: 'a',
    'LONG VARCHAR': 'a',
    'BINARY(2)': 'a',
    VARBINARY: 'a',
    'LONG VARBINARY': 'a',
    DATE: '2020-01-01',
    TIME: '01:02:03',
    TIMETZ: '01:02:03+02',
    TIMESTAMP: '2020-01-01 01:02:03',
    TIMESTAMPTZ: '2020-01-01 01:02:03+02',
    INTERVAL: '1 02:00',
    'INTERVAL YEAR TO MONTH': '1-2',
    UUID: '00000000-0000-0000-0000-000000000001',
  });
  const names = samples.map((_, i) => `c${i}`);
  const row = samples.map(([, text]) => `'${text}'`);
  const { column, rows } = await database(`CREATE TABLE t (n INT, ${samples.map(([type], i) => `c${i} ${type}`)});
    INSERT INTO t VALUES (1, ${row}), (1, ${row}), (NULL, ${row}); INSERT INTO t (n) VALUES (7)`);
  const ranked = `OVER (PARTITION BY ${names} ORDER BY n DESC NULLS LAST)`;
  const whole = `OVER (PARTITION BY ${names})`;
  const found = await rows(
    `SELECT SUM(n) ${whole}, COUNT(*) ${whole}, ROW_NUMBER() ${ranked}, RANK() ${ranked}, n FROM t ORDER BY 1, 3`,
  );
  expect(found.map(String)).toEqual(['2,3,1,1,1', '2,3,2,1,1', '2,3,3,3,', '7,1,1,1,7']);
  expect(await rows(`SELECT DISTINCT ${names} FROM t`)).toHaveLength(2);
  const twice = `SELECT ${names} FROM t UNION ALL SELECT ${names} FROM t`;
  expect(await column(`SELECT COUNT(*) FROM (${twice}) u GROUP BY ${names} ORDER BY 1`)).toEqual(['2', '6']);
});

test('an enabled key spans its columns', async () => {
  const { query } = await database('CREATE TABLE t (a INT, b INT, PRIMARY KEY (a, b) ENABLED)');
  await query('INSERT INTO t VALUES (1, 1), (1, 2)');
  await expect(query('INSERT INTO t VALUES (1, 2)')).rejects.toMatchObject({ code: '23505' });
});
