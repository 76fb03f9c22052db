import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';
import { beforeAll, describe, expect, test } from 'vitest';
import { verify } from '../../../src/app/index.js';
import { createTable, usePostgres } from '../../support/databases.js';
import { BIN, cli, copied, exported, readManifest, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const postgres = usePostgres();

const parquetRows = (bytes) => parquetReadObjects({ file: new Uint8Array(bytes).buffer, utf8: false });

/** By readers that share no code with ours. */
async function objectsIn(target) {
  if (target.endsWith('/'))
    return (await Promise.all(readManifest(target).files.map(({ name }) => objectsIn(target + name)))).flat();
  const bytes = readFileSync(target);
  if (target.endsWith('.parquet')) return parquetRows(bytes);
  const lines = String(target.endsWith('.gz') ? gunzipSync(bytes) : bytes).split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

async function expectEqual(options) {
  const { error, tables } = await verify(options);
  expect([error, tables[0].difference]).toEqual([null, null]);
}

const TARGETS = [
  ['.parquet', undefined],
  ['.jsonl', undefined],
  ['.jsonl.gz', undefined],
  ['/', 'parquet'],
  ['/', 'jsonl'],
];

describe('awkward values', () => {
  const table = fresh();
  beforeAll(() =>
    createTable(
      postgres,
      table,
      `id INT, "a ""b""" TEXT, big BIGINT, d NUMERIC(38,10), n NUMERIC, wide NUMERIC(50,1), f FLOAT8, r REAL, b BYTEA,
        day DATE, at TIMESTAMPTZ, ts TIMESTAMP, t TIME, tz TIMETZ, i INTERVAL, u UUID, j JSON, ok BOOL`,
      [
        `1, E'\\uFEFFx,"y"\\\\ \\r\\n\\té😀', 9223372036854775807, 1234567890123456789012345678.0123456789, 1.25, ${'9'.repeat(49)}.5,
          0.30000000000000004, 0.1, '\\x00ff', '2024-02-29', '2024-05-01 10:00:00.123456+02', '9999-12-31 23:59:59.999999',
          '23:59:59.000001', '10:00+05:30', '1 mon 0.000001 sec', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
          E'{"k": [1,\\n 2.50]}', true`,
        `2, '', -9223372036854775808, -0.5, 100, 0, 'NaN', '-Infinity', '', '0044-03-15 BC', '0044-03-15 10:00+00 BC',
          '1500-01-01', '00:00', NULL, '-3 days', NULL, 'null', false`,
        `3${', NULL'.repeat(17)}`,
        `4, '\\N', 0, 0, NULL, NULL, 1e300, 1e-30${', NULL'.repeat(8)}, '"text"', NULL`,
      ],
    ),
  );

  test.each(TARGETS)('survive %s %s', async (ending, outFormat) => {
    const [from, target, into] = [{ source: postgres.url, table }, scratchPath(ending), fresh()];
    await copied({ ...from, target, outFormat, verify: true });
    await expectEqual({ ...from, target });

    const rows = await objectsIn(target);
    expect(rows.map((row) => row['a "b"'])).toEqual(['\uFEFFx,"y"\\ \r\n\té😀', '', null, '\\N']);
    expect(rows.map(({ f }) => String(f))).toEqual(['0.30000000000000004', 'NaN', 'null', '1e+300']);
    expect(rows.map(({ j }) => j).slice(1)).toEqual(['null', null, '"text"']);
    expect(rows[0]).toMatchObject({ tz: '10:00:00+05:30', i: 'P1MT0.000001S', ok: true, n: 1.25 });
    const typed = `${ending}${outFormat}`.includes('parquet')
      ? { big: 9223372036854775807n, at: new Date('2024-05-01T08:00:00.123Z'), b: new Uint8Array([0, 255]) }
      : { j: { k: [1, 2.5] }, b: '00ff' };
    expect(rows[0]).toMatchObject(typed);

    if (!outFormat) return;
    expect(readManifest(target)).toMatchObject({ version: 2, format: outFormat });
    await copied({ source: target, target: postgres.url, into });
    await expectEqual({
      ...from,
      target: postgres.url,
      into,
      ...(outFormat === 'jsonl' && { columns: 'id,d,at,b,tz,i' }),
    });
  });
});

describe.each(['parquet', 'jsonl'])('%s', (outFormat) => {
  test.each([false, true])('segments are in range and hold each row once, with threads %s', async (threads) => {
    const [table, target] = [fresh(), scratchPath('/')];
    await postgres.sql(`CREATE TABLE ${table} AS SELECT g AS id, md5(g::text) AS note FROM generate_series(1, 9000) g`);
    const split = { split: 'range', splitBy: 'id', chunks: 5, parallel: 2, threads };
    await copied({ source: postgres.url, table, target, outFormat, segmentSize: '30KB-60KB', verify: true, ...split });
    const sizes = readManifest(target).files.map(({ name }) => statSync(target + name).size);
    expect(sizes.length).toBeGreaterThan(3);
    expect(sizes.filter((size, at) => size > 60e3 || (size < 30e3 && at < sizes.length - 1))).toEqual([]);
    const ids = (await objectsIn(target)).map(({ id }) => id).sort((a, b) => a - b);
    expect(ids).toEqual(Array.from({ length: 9000 }, (_, at) => at + 1));
  });

  test("a CSV file's columns get types", async () => {
    const source = scratchFile('id;zip;price;day;ok\n1;01234;1,5;31/01/2026;TRUE\n2;99999;20,25;01/02/2026;false\n');
    for (const target of [scratchPath(`.${outFormat}`), scratchPath('/')]) {
      await copied({ source, target, outFormat, verify: true });
      const [{ id, day, ...rest }] = await objectsIn(target);
      expect([Number(id), new Date(day), rest]).toEqual([
        1,
        new Date('2026-01-31'),
        { zip: '01234', price: 1.5, ok: true },
      ]);
      await expectEqual({ source, target });
    }
  });

  test('a lone column keeps its NULLs, and an export may be empty or replace one of another format', async () => {
    const [source, target] = [postgres.url, scratchPath('/')];
    const sql = 'SELECT * FROM (VALUES (NULL), (1), (NULL)) v (n)';
    await copied({ source, sql, target });
    await copied({ source, sql, target, outFormat, mode: 'replace' });
    expect(await exported({ source: target })).toBe('n\n\n1\n\n');
    await copied({
      source,
      sql: `${sql} LIMIT 0`,
      target,
      outFormat,
      mode: 'replace',
      allowEmpty: true,
      maxShrink: '100%',
    });
    expect([await objectsIn(target), readdirSync(target).length]).toEqual([[], 3]);
    expect(await exported({ source: target })).toBe('n\n');
  });

  test('an empty file equals an empty source, and no other', async () => {
    const options = { source: postgres.url, target: scratchPath(`.${outFormat}`) };
    const sql = `SELECT 1 AS id, 'x' AS "a,b"`;
    await copied({ ...options, sql: `${sql} LIMIT 0` });
    await expectEqual({ ...options, sql: `${sql} LIMIT 0` });
    expect((await verify({ ...options, sql })).tables[0]).toMatchObject({ status: 'different', targetRows: 0 });
  });

  test('a file that is replaced is counted', async () => {
    const target = scratchPath(`.${outFormat}`);
    await copied({ source: scratchFile('a\n"x""\n"\ny\nz\n'), target });
    const { rowsDeleted } = await copied({ source: scratchFile('a\nx\ny\n'), target, mode: 'replace' });
    expect(rowsDeleted).toBe(3);
  });

  test.each([
    [{ outDelimiter: ';' }, /--out-delimiter has no effect on/],
    [{ sql: 'SELECT 1 AS a, 2 AS "A"' }, /"a" and "A" differ only in case/],
    [{ target: scratchPath('.csv') }, /is not named as a file of --out-format/],
  ])('refuses %j', async (options, message) => {
    const error = await refused({
      source: postgres.url,
      sql: 'SELECT 1 AS a',
      target: scratchPath('/'),
      outFormat,
      ...options,
    });
    expect(error.message).toMatch(message);
  });
});

test.each([`'infinity'::date`, `'-infinity'::timestamptz`, `'24:00:00'::time`, `'NaN'::numeric(5,2)`])(
  'Parquet rejects the row of %s',
  async (value) => {
    const options = {
      source: postgres.url,
      sql: `SELECT ${value} AS v FROM (VALUES (1)) a UNION ALL SELECT NULL::${value.split('::')[1]}`,
      target: scratchPath('.parquet'),
    };
    expect((await refused(options)).message).toMatch(/Row 1, column "v"/);
    expect(await copied({ ...options, maxRejects: 1, verify: true })).toMatchObject({ rowsLoaded: 1, rowsRejected: 1 });
  },
);

test('standard output takes each format, and JSON spells its numbers as JSON does', async () => {
  const args = ['copy', scratchFile('a,b\n007,+.5\n'), '-', '--type', 'a=bigint', '--type', 'b=double', '--out-format'];
  expect((await cli([...args, 'jsonl'])).stdout).toBe('{"a":7,"b":0.5}\n');
  expect(await parquetRows(spawnSync(process.execPath, [BIN, ...args, 'parquet']).stdout)).toEqual([{ a: 7n, b: 0.5 }]);
});

test('--out-decimal-separator changes only fractions, in one CSV file', async () => {
  const source = scratchFile('price,version,day\n1.50,1.2.3,31/01/2026\n-1000.25,v1.5,01/02/2026\n');
  const style = { outDecimalSeparator: ',', outDelimiter: ';' };
  const target = scratchPath('.csv');
  await copied({ source, target, ...style, verify: true });
  expect(readFileSync(target, 'utf8')).toBe('price;version;day\n1,50;1.2.3;31/01/2026\n-1000,25;v1.5;01/02/2026\n');
  await expectEqual({ source, target, ...style });
  const query = { source: postgres.url, sql: 'SELECT 1.125 AS n, 2.5e-20::float8 AS f', outDecimalSeparator: ',' };
  await copied({ ...query, target, mode: 'replace', maxShrink: '100%' });
  expect(readFileSync(target, 'utf8')).toBe('n,f\n"1,125","2,5e-20"\n');
  await expectEqual({ ...query, target });
  expect((await refused({ source, target: scratchPath('/'), ...style })).message).toMatch(/no effect on segments/);
});

test.each([
  ['.csv', 'a,b,c,d\n"\\N",NULL,x\\ty,\n'],
  ['.tsv', 'a\tb\tc\td\n"\\N"\t"NULL"\t"x\\ty"\t\n'],
])('a %s file quotes what a dump would mean otherwise', async (ending, text) => {
  const options = {
    source: postgres.url,
    sql: `SELECT E'\\\\N' a, 'NULL' b, E'x\\\\ty' c, NULL d`,
    target: scratchPath(ending),
  };
  await copied(options);
  expect(readFileSync(options.target, 'utf8')).toBe(text);
  await expectEqual(options);
});
