import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeWide, encodeWide } from '../engine/storage-types.js';
import { fromDays, toDays } from '../types/calendar.js';
import { cells, database, rawSession, simulator } from './harness.js';

const WIDE = `-${'9'.repeat(1000)}.${'1'.repeat(24)}`;

test('stores and prints each type as Vertica does', async () => {
  const { query, value } = await database();
  const cases = [
    ['BOOLEAN', 'yes', 't'],
    ['INT', '-9223372036854775807'],
    ['FLOAT', '0.30000000000000004', '0.3'],
    ['FLOAT', '1234567890123456789', '1.23456789012346e+18'],
    ['FLOAT', '0.00001', '1e-05'],
    ['FLOAT', '-0'],
    ['FLOAT', 'NaN'],
    ['FLOAT', '-Infinity'],
    ['NUMERIC(5,2)', '-1.005', '-1.01'],
    ['NUMERIC(1024,24)', WIDE],
    ['CHAR(4)', 'é', 'é  '],
    ['VARCHAR(4)', 'a '],
    ['BINARY(4)', 'a\\\\\\377', 'a\\\\\\377\\000'],
    ['DATE', '0044-03-15 BC'],
    ['DATE', '12345-01-01'],
    ['TIME(2)', '01:02:03.456', '01:02:03.46'],
    ['TIMETZ', '01:02:03+05:30'],
    ['TIMESTAMP(0)', '2023-12-31 23:59:59.5', '2024-01-01 00:00:00'],
    ['TIMESTAMP', '0001-01-01 00:00:00.000001 BC'],
    ['TIMESTAMP', '-infinity'],
    ['TIMESTAMPTZ', '2024-07-01T12:00:00Z', '2024-07-01 08:00:00-04'],
    ['TIMESTAMPTZ', '1800-01-01 12:00:00+00', '1800-01-01 07:03:58-04:56:02'],
    ['INTERVAL', '-1 02:03:04.5'],
    ['INTERVAL', '26 hours', '1 02:00'],
    ['INTERVAL HOUR', '26'],
    ['INTERVAL YEAR TO MONTH', '14 months', '1-2'],
    ['UUID', '6BBF0744-74B4-46B9-BB05-53905D4538E7', '6bbf0744-74b4-46b9-bb05-53905d4538e7'],
  ];
  for (const [i, [type, input, output = input]] of cases.entries()) {
    await query(`CREATE TABLE t${i} (v ${type}); INSERT INTO t${i} VALUES ('${input}')`);
    expect(await value(`SELECT v FROM t${i} ORDER BY v`), `${type} ${input}`).toBe(output);
  }
});

test('refuses values that do not fit, but a cast cuts', async () => {
  const { query, value } = await database('CREATE TABLE t (s VARCHAR(3))');
  const cases = {
    "INSERT INTO t VALUES ('éé')": '22001',
    "SELECT '-9223372036854775808'::INT": '22003',
    'SELECT 1000::NUMERIC(5,2)': '22003',
    "SELECT DATE '2023-02-29'": '22008',
    "SELECT DATE '0000-00-00'": '22008',
    'CREATE TABLE wide (s VARCHAR(65001))': '22023',
  };
  for (const [sql, code] of Object.entries(cases)) await expect(query(sql), sql).rejects.toMatchObject({ code });
  expect(await value("SELECT 'éé'::VARCHAR(3)")).toBe('é');
  expect(await value("SELECT E'a\\000b'")).toBe('a\0b');
});

test('orders, compares and sums wide numerics exactly', async () => {
  const { column, value } = await database(
    `CREATE TABLE t (n NUMERIC(60,1)); INSERT INTO t VALUES (10), (-2.5), (9), (-10), (${'1'.repeat(50)})`,
  );
  expect(await column('SELECT n FROM t WHERE n < 11 ORDER BY n')).toEqual(['-10.0', '-2.5', '9.0', '10.0']);
  expect(await value('SELECT SUM(n) FROM t')).toBe(`${'1'.repeat(49)}7.5`);
  fc.assert(
    fc.property(
      fc.bigInt(),
      fc.bigInt(),
      (a, b) => decodeWide(encodeWide(a)) === a && a < b === encodeWide(a) < encodeWide(b),
    ),
  );
});

test('the calendar agrees with Date', () => {
  fc.assert(
    fc.property(fc.integer({ min: -9e7, max: 9e7 }), (days) => {
      const date = new Date(Date.UTC(2000, 0, 1) + days * 86_400_000);
      expect(fromDays(days)).toEqual([date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()]);
      expect(toDays(...fromDays(days))).toBe(days);
    }),
    { numRuns: 2000 },
  );
});

test('the session zone is not UTC until it is set', async () => {
  const { query, value } = await database("CREATE TABLE t (at TIMESTAMPTZ); INSERT INTO t VALUES ('2024-01-01 00:00')");
  await query("SET TIME ZONE TO 'UTC'; SET DATESTYLE TO ISO; SET INTERVALSTYLE TO PLAIN");
  expect(await value('SELECT * FROM t')).toBe('2024-01-01 05:00:00+00');
});

test('types and modifiers pass through views, subqueries and casts', async () => {
  const { query } = await database(
    'CREATE TABLE t (s VARCHAR(7), n NUMERIC(10,2), ts TIMESTAMP(3)); CREATE VIEW v AS SELECT * FROM t',
  );
  const { fields } = await query('SELECT x.*, s::CHAR(2), s || s FROM (SELECT * FROM v) x');
  expect(fields.map((field) => [field.dataTypeID, field.dataTypeModifier])).toEqual([
    [9, 11],
    [16, (10 << 16) + 6],
    [12, 3],
    [8, 6],
    [9, 18],
  ]);
});

test.each([
  ['24.4', Buffer.from('-1.50').toString('hex')],
  ['9.2', 'ffffffffffffff6a'],
])('%s sends binary results on request', async (version, numeric) => {
  const raw = await rawSession(await simulator({ version }), { binary_data_protocol: '1' });
  const [description, row] =
    await raw.query(`SELECT TRUE, 0.1::FLOAT + 0.2, DATE '2000-01-02', TIMESTAMP '2000-01-01 00:00:01',
    TIMETZ '01:00+01', INTERVAL '1-1' YEAR TO MONTH, X'00ff', NULL::INT, (-1.5)::NUMERIC(5,2)`);
  expect(cells(row).map((cell) => cell?.toString('hex'))).toEqual([
    '01',
    '3fd3333333333334',
    '000000000025685a',
    '00000000000f4240',
    '0000000000014370',
    '000000000000000d',
    '00ff',
    undefined,
    numeric,
  ]);
  expect(description.body.at(-1)).toBe(version === '9.2' ? 1 : 0);
});

test('GEOMETRY comes through the type pool, and invalid UTF-8 comes back as stored', async () => {
  const raw = await rawSession(await simulator());
  await raw.query(
    "CREATE TABLE t (g GEOMETRY, s VARCHAR(2)); INSERT INTO t VALUES (ST_GeomFromText('POINT(1 2)'), E'\\xff\\xa0')",
  );
  const [description, row] = await raw.query('SELECT * FROM t');
  expect(description.body.toString('latin1', 2, 19)).toBe('\0\0\0\x01\0\0\0\x74geometry\0');
  expect(cells(row)[1]).toEqual(Buffer.of(0xff, 0xa0));
});
