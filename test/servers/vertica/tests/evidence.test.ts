// What the integration tests of the vendor's Python client show of a real server's results.
import { expect, test } from 'vitest';
import { cells, database, rawSession, sqlState, typesOf } from './harness.js';

test('reads short years, a time after a date, and abbreviated intervals', async () => {
  const { value } = await database();
  const cases = [
    ['TIMESTAMP', '476-9-4 01:00', '0476-09-04 01:00:00'],
    ['TIMETZ', '2024-07-01 09:30 Europe/Paris', '09:30:00+02'],
    ['TIMETZ', '2024-01-01 09:30 Europe/Paris', '09:30:00+01'],
    ['INTERVAL YEAR TO MONTH', '3y 4m', '3-4'],
    ['INTERVAL YEAR TO MONTH', '3 4', '3-4'],
    ['INTERVAL YEAR', '3y 11m', '3'],
    ['INTERVAL', '1y 2h 4m 8s 16ms 32us', '365 02:04:08.016032'],
    ['INTERVAL HOUR TO MINUTE', '7 5', '07:05'],
    ['INTERVAL HOUR TO MINUTE', '1 07:05:00', '31:05'],
  ];
  for (const [type, input, output] of cases) expect(await value(`SELECT '${input}'::${type}`), input).toBe(output);
});

test('an error in a later row follows a row, and ends the query string', async () => {
  const { sim } = await database('CREATE TABLE t (n INT); INSERT INTO t VALUES (5), (0); COMMIT');
  const raw = await rawSession(sim);
  const late = await raw.query('SELECT 11 % n FROM t; SELECT 1');
  expect([typesOf(late), String(cells(late[1])), sqlState(late)]).toEqual(['TDEZ', '1', '22012']);
  expect(typesOf(await raw.query('SELECT 11 % (n - 5) FROM t'))).toBe('TEZ');
});

test('the type pool names each spatial type once, and columns point into it', async () => {
  const { sim, query, value } = await database('CREATE TABLE t (a GEOGRAPHY(90), b GEOMETRY(90), c GEOGRAPHY(70))');
  const [{ body }] = await (await rawSession(sim)).query('SELECT * FROM t');
  const text = body.toString('latin1');
  expect(text.slice(2, 33)).toBe('\0\0\0\x02\0\0\0\x74geography\0\0\0\0\x74geometry\0');
  const indexes = text.split('public\0t\0').slice(1);
  expect(indexes.map((field) => field.charCodeAt(6))).toEqual([0, 1, 0]);
  await query("INSERT INTO t (a) VALUES (ST_GeographyFromText('POINT(3 4)'))");
  expect(await value('SELECT ST_AsText(a) FROM t')).toBe('POINT (3 4)');
});

test('TIMESERIES fills the slices between the first and the last time', async () => {
  const { column } = await database(
    "CREATE TABLE t (seen TIMESTAMP); INSERT INTO t VALUES ('1999-12-31 22:30'), ('2000-01-01 00:00')",
  );
  expect(await column("SELECT hourly FROM t TIMESERIES hourly AS '1 hour' OVER (ORDER BY seen) ORDER BY 1")).toEqual([
    '1999-12-31 22:00:00',
    '1999-12-31 23:00:00',
    '2000-01-01 00:00:00',
  ]);
});

test('THROW_ERROR fails with its text, and ATAN gives a FLOAT', async () => {
  const { value } = await database();
  await expect(value("SELECT THROW_ERROR('no')")).rejects.toThrow('USER GENERATED ERROR: no');
  expect(await value('SELECT ATAN(1) * 4')).toBe('3.14159265358979');
});
