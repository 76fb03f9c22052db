import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { integerType } from '../../src/core/columns.js';
import { Digester, describeDifference, sumDigests } from '../../src/verify/digest.js';

const TYPES = {
  file: { kind: 'text', untyped: true },
  text: { kind: 'text' },
  char: { kind: 'text', maxChars: 5, padded: true },
  int: integerType(64),
  decimal: { kind: 'decimal', special: true },
  real: { kind: 'float', bits: 32 },
  double: { kind: 'float', bits: 64 },
  jsonb: { kind: 'json', parsed: true },
  interval: { kind: 'interval', months: 1, micros: 1 },
};
const column = (name) => ({ name, nullable: true, type: TYPES[name] ?? { kind: name, precision: 6 } });
const quote = (text) => `"${text.replaceAll('"', '""')}"`;

function digestOf(lines, columns, other?, key?) {
  const digester = new Digester(columns, other, key);
  digester.add({ bytes: Buffer.from(lines.map((line) => `${line}\n`).join('')), rows: lines.length });
  return digester.digest();
}

function same(leftType, left, rightType, right) {
  const [a, b] = [[column(leftType)], [column(rightType)]];
  return describeDifference(digestOf([left], a, b), digestOf([right], b, a), ['value']) === undefined;
}

test.each([
  ['text', 'a', 'file', '"a"'],
  ['text', 'ab', 'char', 'ab   '],
  ['char', '""', 'char', '     '],
  ['decimal', '1.50', 'file', '001.5'],
  ['decimal', '1.5e0', 'decimal', '1.5000'],
  ['int', '007', 'int', '7'],
  ['int', '100', 'decimal', '100.00'],
  ['int', '0', 'file', '-0.0'],
  ['int', '', 'file', '""'],
  ['decimal', 'NaN', 'double', 'nan'],
  ['double', '1e+15', 'int', '1000000000000000'],
  ['double', '9.999999999999999e+22', 'double', '1e+23'],
  ['double', '9.999999999999999e+22', 'file', '1e+23'],
  ['double', '1e+23', 'decimal', '99999999999999991611392'],
  ['double', '1e-05', 'file', '0.000010'],
  ['double', '-Infinity', 'file', '-inf'],
  ['real', '0.1', 'double', '0.1'],
  ['real', '0.1', 'real', '0.100000001'],
  ['real', '1e+23', 'double', '1e+23'],
  ['real', '3.3554448e+07', 'double', '33554450'],
  ['real', '2.0971522e+06', 'file', '2.0971522e+06'],
  ['boolean', 'true', 'int', '1'],
  ['boolean', 'false', 'file', 'No'],
  ['date', '2024-02-29', 'timestamp', '2024-02-29 00:00:00'],
  ['timestamp', '2024-01-01 10:00:00.5', 'file', '2024-01-01T10:00:00.500'],
  ['timestamptz', '2024-03-01 01:00:00.25+05:30', 'timestamptz', '2024-02-29 19:30:00.25+00'],
  ['timestamptz', '0001-12-31 23:00:00+00 BC', 'file', '0001-01-01 00:00+01'],
  ['timestamptz', '294000-01-01 01:00:00+00', 'file', '293999-12-31 23:00:00-02'],
  ['time', '09:05:00', 'file', '9:05'],
  ['timetz', '09:05:00+05:30', 'file', '09:05:00.0+0530'],
  ['interval', 'P1Y1D', 'interval', 'P12MT24H'],
  ['uuid', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'file', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'],
  ['binary', '00ff', 'file', '\\x00FF'],
  ['jsonb', quote('{"a": [100, "é"], "b": {}}'), 'json', quote('{"b":{ },"a":[1e2,"\\u00e9"]}')],
])('%s %s equals %s %s', (...pair) => expect(same(...pair)).toBe(true));

test.each([
  ['text', '', 'text', '""'],
  ['text', '', 'file', '""'],
  ['binary', '', 'file', '""'],
  ['char', '', 'char', '     '],
  ['int', '', 'text', '""'],
  ['text', 'a', 'text', 'a '],
  ['text', 'a', 'text', '\0a'],
  ['text', '1.5', 'file', '1.50'],
  ['int', '10', 'int', '1'],
  ['int', '1', 'file', '1x'],
  ['int', '9007199254740993', 'int', '9007199254740992'],
  ['int', '9007199254740993', 'double', '9.007199254740992e+15'],
  ['int', '123456790', 'real', '1.2345679e+08'],
  ['decimal', '0.1000000000000000000001', 'double', '0.1'],
  ['double', '0.30000000000000004', 'double', '0.3'],
  ['double', 'Infinity', 'file', '1e400'],
  ['real', '0.1', 'double', '0.100000001'],
  ['real', '1.6777216e+07', 'double', '16777217'],
  ['boolean', 'true', 'int', '2'],
  ['date', '2024-02-29', 'timestamp', '2024-02-29 00:00:01'],
  ['date', '0044-03-15', 'date', '0044-03-15 BC'],
  ['timestamptz', '2024-01-01 10:00:00+00', 'file', '2024-01-01 10:00:00'],
  ['timestamp', '2024-01-01 10:00:00', 'file', '2024-01-01 10:00:00.0000001'],
  ['interval', 'P1M', 'interval', 'P30D'],
  ['json', quote('{"a": 1}'), 'json', quote('{"a":1}')],
  ['jsonb', '[9007199254740993]', 'json', '[9007199254740992]'],
  ['jsonb', '"[1,2]"', 'json', '"[2,1]"'],
  ['jsonb', '1', 'json', quote('"1"')],
  ['jsonb', quote('{"a": 2}'), 'json', quote('{"a":1,"a":2}')],
])('%s %s differs from %s %s', (...pair) => expect(same(...pair)).toBe(false));

test('a date that does not exist is NULL only where the source says so', () => {
  const nulled = [{ ...column('date'), invalid: 'null' }];
  const plain = [column('date')];
  const expected = digestOf(['', '', '2023-02-28'], plain);
  expect(digestOf(['0000-00-00', '2023-02-30', '2023-02-28'], nulled, plain)).toEqual(expected);
  expect(digestOf(['0000-00-00', '2023-02-30', '2023-02-28'], plain)).not.toEqual(expected);
});

test('an instant is the same at any offset', () => {
  const instants = fc.date({ min: new Date('0002-01-01'), max: new Date('9998-01-01'), noInvalidDate: true });
  const atOffset = (instant, hours) => {
    const local = new Date(instant.getTime() + hours * 3600e3).toISOString().slice(0, 19).replace('T', ' ');
    return `${local}${hours < 0 ? '-' : '+'}${String(Math.abs(hours)).padStart(2, '0')}`;
  };
  const holds = (instant, hours) => same('timestamptz', atOffset(instant, 0), 'file', atOffset(instant, hours));
  fc.assert(fc.property(instants, fc.integer({ min: -14, max: 14 }), holds), { seed: 1, numRuns: 500 });
});

describe('a set of rows', () => {
  const columns = [column('int'), column('text'), column('text')];
  const names = ['id', 'city', 'note'];
  const rows = ['1,Oslo,a', '2,Lima,', '3,Pune,c'];
  const difference = (left, right, key?) =>
    describeDifference(digestOf(left, columns, columns, key), digestOf(right, columns, columns, key), names);

  test('has one digest in any order and in any parts', () => {
    const parts = [rows.slice(2), [], rows.slice(0, 2).reverse()].map((part) => digestOf(part, columns, columns, [0]));
    expect(sumDigests([sumDigests([]), ...JSON.parse(JSON.stringify(parts))])).toEqual(
      digestOf(rows, columns, columns, [0]),
    );
    expect(describeDifference(sumDigests([]), digestOf([], columns), names)).toBeUndefined();
    expect(describeDifference(digestOf([], columns), sumDigests([]), names)).toBeUndefined();
  });

  test('shows a missing row, a changed character, and NULL against the empty string', () => {
    expect(difference(rows, rows.slice(1))).toBe('The source has 3 rows and the target has 2');
    expect(difference(rows, rows.with(0, '1,Osla,a'))).toBe('The values differ in column "city"');
    expect(difference(rows, rows.with(1, '2,Lima,""'))).toBe('The values differ in column "note"');
  });

  test('shows swapped values, and with a key their column', () => {
    const swapped = ['1,Lima,a', '2,Oslo,', '3,Pune,c'];
    expect(difference(rows, swapped)).toBe('The rows differ, although each column holds the same values');
    expect(difference(rows, swapped, [0])).toBe('The values differ in column "city"');
  });

  test('shows pairs of duplicates, which XOR would cancel', () => {
    expect(difference(['1,a,x', '1,a,x'], ['1,b,x', '1,b,x'])).toBe('The values differ in column "city"');
  });

  test('shows a character that moved to the next column', () => {
    expect(difference(['1,ab,c'], ['1,a,bc'])).toBe('The values differ in columns "city", "note"');
  });
});

test('one changed bit changes about half of the bits of each half of the hash', () => {
  const hashOf = (bytes) => BigInt(`0x${digestOf([bytes.toString()], [column('text')]).columns[0]}`);
  const ones = (bits) => bits.toString(2).replaceAll('0', '').length;
  for (let at = 0; at < 11; at++) {
    const changes = Array.from({ length: 300 }, (_, row) => {
      const bytes = Buffer.from(String(row).padStart(11, '0'));
      const before = hashOf(bytes);
      bytes[at] ^= 1;
      return before ^ hashOf(bytes);
    });
    for (const shift of [0n, 32n]) {
      const changed = changes.reduce((sum, bits) => sum + ones((bits >> shift) & 0xffffffffn), 0);
      expect(Math.abs(changed / changes.length - 16)).toBeLessThan(1);
    }
  }
});
