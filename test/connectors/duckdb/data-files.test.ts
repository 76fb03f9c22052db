import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openSource } from '../../../src/engine/open.js';
import { DocumentScanner, membersOf } from '../../../src/formats/json/scanner.js';
import { parseOptions } from '../../../src/spi/parse-options.js';
import { parseAddress } from '../../../src/spi/registry.js';
import { parseDecimal } from '../../../src/values/numbers.js';
import { createTable, useDuckdb } from '../../support/databases.js';
import { copied, exported, parseCsv, readRecords, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const database = useDuckdb();
const jsonl = (content) => scratchFile(content, '.jsonl');
const refusal = async (source, options = {}) =>
  (await refused({ source, target: scratchPath('.csv'), ...options })).message;

function open(format, path) {
  const options = parseOptions({ source: path, target: '-', format });
  return openSource({ address: parseAddress(path, 'source'), options, signal: new AbortController().signal });
}

async function parquet(query, path = scratchPath('.parquet')) {
  await database.value(`COPY (${query}) TO '${path.replaceAll("'", "''")}' (FORMAT parquet, ROW_GROUP_SIZE 20000)`);
  return path;
}

async function parquetFolder(...queries) {
  const folder = scratchPath('/year=2026/');
  mkdirSync(folder, { recursive: true });
  for (const [at, query] of queries.entries()) await parquet(query, `${folder}${at}.parquet`);
  return `${folder}*.parquet`;
}

/** Written by make-fixtures.py. */
const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}.parquet`, import.meta.url));

/** For the types that DuckDB does not write. The bytes are Thrift. */
function editFooter(path, from, to) {
  const bytes = readFileSync(path, 'latin1');
  expect(bytes).toContain(from);
  writeFileSync(path, bytes.replaceAll(from, to), 'latin1');
  return path;
}

describe('JSON Lines', () => {
  const lines = [
    '{"id":9007199254740993,"code":"007","price":0.10,"tags":{"n":[1.10, 12345678901234567890123]},"note":""}',
    '{"note":null,"id":2,"price":12345678901234567.25,"code":"a\\n\\"\\u00e9\\u0000"}',
    '{}',
  ];
  const clean = `${lines.join('\n')}\n`;

  test.each([
    ['clean', clean],
    ['a byte-order mark', `\uFEFF${clean}`],
    ['CRLF and blank lines', `\r\n${lines.join('\r\n \r\n')}`],
    ['an array', `[\n${lines.join(',\n')}\n]`],
    ['gzip under a plain name', gzipSync(clean)],
  ])('every value is kept: %s', async (_, content) => {
    expect(parseCsv(await exported({ source: jsonl(content) }))).toEqual([
      ['id', 'code', 'price', 'tags', 'note'],
      ['9007199254740993', '007', '0.10', '{"n":[1.10,12345678901234567890123]}', ''],
      ['2', 'a\n"é\0', '12345678901234567.25', null, null],
      [null, null, null, null, null],
    ]);
  });

  test('types come from the whole input', async () => {
    const cases = [
      ['1', '-9223372036854775808', 'BIGINT'],
      ['1', '9223372036854775808', 'DECIMAL(38,0)'],
      ['1', '2.5e-3', 'DECIMAL(18,4)'],
      ['1', '1e300', 'DOUBLE'],
      ['1', '1e400', 'VARCHAR'],
      ['1', '1'.repeat(39), 'VARCHAR'],
      ['1', '"1"', 'VARCHAR'],
      ['true', 'null', 'BOOLEAN'],
      ['"2026-01-31"', '"2024-02-29"', 'DATE'],
      ['"2026-01-31"', '"2026-02-29"', 'VARCHAR'],
      ['"2026-01-31"', '"01/02/2026"', 'VARCHAR'],
      ['null', '"2026-01-31T08:00:00.5"', 'TIMESTAMP'],
      ['null', '"2026-01-31T08:00:00.1234567"', 'VARCHAR'],
      ['"2026-01-31T08:00:00Z"', '"2026-01-31T08:00:00+05:30"', 'TIMESTAMP WITH TIME ZONE'],
      ['"2026-01-31T08:00:00Z"', '"2026-01-31T08:00:00"', 'VARCHAR'],
      ['[]', '{}', 'JSON'],
    ];
    const line = (side) => `{${cases.map((each, at) => `"k${at}":${each[side]}`)}}\n`;
    const source = await open('jsonl', jsonl(line(0).repeat(3000) + line(1)));
    const { columns } = await source.describe().finally(() => source.close());
    expect(columns.map(({ declared }) => declared)).toEqual(cases.map((each) => each[2]));
  });

  test('a number keeps its value, however it is written', async () => {
    const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,20})?([eE][+-]?[0-4]?\d)?$/);
    const rows = [1, 2].map((seed) => fc.sample(number, { seed, numRuns: 200 }));
    const source = jsonl(rows.map((row) => `{${row.map((value, at) => `"k${at}":${value}`)}}`).join('\n'));
    const read = parseCsv(await exported({ source })).slice(1);
    expect(read.flat().map(parseDecimal)).toEqual(rows.flat().map(parseDecimal));
  });

  test('members agree with JSON.parse wherever a piece ends', () => {
    const objects = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ stringUnit: 'binary' })));
    const property = fc.property(objects, fc.integer({ min: 1, max: 9 }), (given, size) => {
      const bytes = Buffer.from(JSON.stringify(given, null, size % 3));
      const [scanner, found] = [new DocumentScanner({ bytes: Infinity, recovers: false }), []];
      for (let at = 0; at < bytes.length; at += size) {
        for (const { bytes: object } of scanner.scan(bytes.subarray(at, at + size)))
          found.push(`{${membersOf(String(object)).map((member) => member.join(':'))}}`);
      }
      scanner.end();
      expect(`[${found}]`).toBe(JSON.stringify(given));
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test.each([
    ['{"a":1,"\\u0061":2}', 'the key "a" is repeated'],
    ['{"A":1}', '"A" and "a" differ only in case'],
    ['{"":1}', "a column's name is empty"],
    ['[{"a":1}]', 'there is something other than a JSON object'],
    ['7', 'there is something other than a JSON object'],
    ['{"a":NaN}', 'the object is not valid JSON'],
    ['{"a":1 2}', 'the object is not valid JSON'],
    ['{"a":1\n{"a":2}', 'an object is never closed'],
    ['{"a":"\xe9"}', 'the text is not UTF-8'],
    ['{"a":"\\ud800"}', '"\\ud800" holds half of a surrogate pair'],
    [`{${Array.from({ length: 1600 }, (_, at) => `"k${at}":1`)}}`, 'there are more than 1,600 columns'],
  ])('bad line %# is refused with its place', async (line, problem) => {
    const source = jsonl(Buffer.from(`{"a":0}\n${line}\n`, 'latin1'));
    expect(await refusal(source)).toContain(`${source}, line 2: ${problem}`);
  });

  test('what is cut short or endless is refused', async () => {
    expect(await refusal(jsonl(gzipSync(clean).subarray(0, -4)))).toContain('cut short');
    expect(await refusal(jsonl('[{"a":1},'))).toContain('the array is never closed');
    expect(await refusal(jsonl(gzipSync(`{"a":"${'x'.repeat(65 << 20)}`, { level: 1 })))).toContain('over 64 MB');
  });

  test('a column of text takes values as they are written, and --where sees their types', async () => {
    const source = jsonl('{"at":"2026-01-31T08:00:00+05:30","n":10.5}\n{"at":null,"n":9.25}\n');
    const into = await createTable(database, fresh(), '"at" VARCHAR, n VARCHAR');
    await copied({ source, target: database.url, into, mode: 'append', where: 'n > 9.5' });
    expect(await exported({ source: database.url, table: into })).toBe('at,n\n2026-01-31T08:00:00+05:30,10.5\n');
    expect(await exported({ source, columns: 'at' })).toBe('at\n2026-01-31 02:30:00+00\n\n');
  });
});

describe('Parquet', () => {
  test('a path is taken literally', async () => {
    const path = await parquet('SELECT 1 AS a', scratchPath("it's [1]*.parquet"));
    await parquet('SELECT 2 AS b', path.replace('[1]*', '1'));
    const source = await open('parquet', path);
    expect((await source.describe().finally(() => source.close())).columns).toMatchObject([{ name: 'a' }]);
  });

  test('files match by name, types widen, and a folder adds no column', async () => {
    const source = await parquetFolder("SELECT 9007199254740993 AS n, 'x' AS t", "SELECT '' AS t, 0.25 AS n");
    expect(await exported({ source })).toBe('n,t\n9007199254740993.00,x\n0.25,""\n');
  });

  test('a missing column needs leave', async () => {
    const source = await parquetFolder('SELECT 1 AS a, 2 AS b', 'SELECT 3 AS a');
    expect(await refusal(source)).toMatch(/1\.parquet: it lacks the column "b"/);
    expect(await exported({ source, allowMissingColumns: true })).toBe('a,b\n1,2\n3,\n');
  });

  test('types that no one type holds are refused, unless the column is left out', async () => {
    const source = await parquetFolder('SELECT 1 AS a, 9007199254740993 AS n', 'SELECT 2 AS a, 0.5::DOUBLE AS n');
    expect(await refusal(source)).toMatch(/BIGINT in .*0\.parquet but DOUBLE in .*1\.parquet/);
    expect(await refusal(source, { columns: 'a', where: 'n > 0' })).toContain('but DOUBLE');
    expect(await exported({ source, columns: 'a' })).toBe('a\n1\n2\n');
  });

  test('zoned nanoseconds are read only where no digit is lost', async () => {
    const zoned = async (fraction) =>
      editFooter(
        await parquet(`SELECT TIMESTAMP_NS '2026-01-31 08:00:00.${fraction}' AS t`),
        '\x8c\x12\x1c\x3c',
        '\x8c\x11\x1c\x3c',
      );
    expect(await exported({ source: await zoned('123456') })).toBe('t\n2026-01-31 08:00:00.123456+00\n');
    expect(await refusal(await zoned('123456789'))).toContain('nanoseconds with a time zone');
  });

  test('a decimal that DuckDB would read as a double is refused', async () => {
    const source = editFooter(await parquet('SELECT 1::DECIMAL(38,0) AS d'), '\x15\x4c', '\x15\x4e');
    expect(await refusal(source)).toContain('more than 38 digits');
  });

  test('INT96 keeps its nanoseconds, and is refused where no type holds it', async () => {
    const source = fixture('int96');
    const times = ['2026-01-31 08:00:00.123456789', '', '1969-12-31 23:59:59.999999999'];
    expect(await exported({ source, columns: 'fine' })).toBe(`fine\n${times.join('\n')}\n`);
    expect(await exported({ source, columns: 'whole,whole_list' })).toBe(
      "whole,whole_list\n9999-12-31 00:00:00.000001,['2026-01-31 08:00:00']\n,\n1500-01-01 00:00:00,[]\n",
    );
    expect(await refusal(source, { columns: 'fine_map' })).toContain('nanoseconds in INT96 within a nested value');
    const into = await createTable(database, fresh(), 'fine TIMESTAMP');
    expect(await refusal(source, { columns: 'fine', target: database.url, into })).toContain('.123456789');

    // With its length in front, this blob reads as 12 nanoseconds and a Julian day.
    const int96 = async (day) =>
      editFooter(await parquet(`SELECT unhex('00000000${day}${day}') AS t`), '\x15\x0c\x25', '\x15\x06\x25');
    expect(await refusal(await int96('01000000'))).toContain('outside the years 1 to 9999');
    expect(await refusal(await int96('80841e00'))).toContain('years outside 1678 to 2261');
  });

  test('a page that does not match its checksum is refused', async () => {
    const bytes = readFileSync(fixture('checksums'));
    const rows = Array.from({ length: 40 }, (_, at) => `${1_000_000 + at},word ${at % 3}\n`);
    expect(await exported({ source: fixture('checksums') })).toBe(`n,word\n${rows.join('')}`);
    // Each lies in a page, not in statistics: the first in a dictionary, the second in the last group's last page.
    for (const value of [Buffer.from('word 1'), Buffer.from('66420f00', 'hex')]) {
      const damaged = Buffer.from(bytes);
      damaged[bytes.indexOf(value)] ^= 1;
      expect(await refusal(scratchFile(damaged, '.parquet'))).toContain('does not match its checksum');
    }
  });

  test('a file that is cut short is named', async () => {
    const source = scratchFile(readFileSync(await parquet('SELECT 1 AS a')).subarray(0, -9), '.parquet');
    expect(await refusal(source)).toContain(`Cannot read ${source}`);
  });

  test.each([1, 4])('a large input of %i files loads in chunks, each row once', async (count) => {
    const size = 120_000 / count;
    const queries = Array.from({ length: count }, (_, at) => `FROM range(${at * size}, ${(at + 1) * size}) AS r (i)`);
    const target = scratchPath('/');
    const { split, reasons } = await copied({ source: await parquetFolder(...queries), target });
    expect(split.chunks).toBeGreaterThan(1);
    expect(reasons.snapshot).toContain('a file that changes');
    const values = readRecords(target).slice(1).map(Number);
    expect([values.length, new Set(values).size]).toEqual([120_000, 120_000]);
  });
});

test('a file that changes loses the snapshot', async () => {
  const path = jsonl('{"a":1}\n');
  const source = await open('jsonl', path);
  appendFileSync(path, '{"a":2}\n');
  await expect(source.confirm({}, 1).finally(() => source.close())).rejects.toMatchObject({ code: 'snapshot_lost' });
});
