import { expect, test } from 'vitest';
import { integerType } from '../../src/core/columns.js';
import { withoutRejects } from '../../src/csv/records.js';
import { Conformer } from '../../src/values/conform.js';

const text = { kind: 'text' };
const jsonb = { kind: 'json', parsed: true };
const decimal = (precision, scale) => ({ kind: 'decimal', size: { precision, scale } });
const [float32, float64] = [32, 64].map((bits) => ({ kind: 'float', bits }));
const conformer = (from, to) => new Conformer(...[from, to].map((type) => [{ name: 'v', nullable: true, type }]));
function conform(from, to, value) {
  const batch = conformer(from, to).conform({ bytes: Buffer.from(`${value}\n`), rows: 1 }, () => 'here');
  return withoutRejects(batch).bytes.toString().slice(0, -1);
}

test.each([
  [text, integerType(16), '-32768', '-32768'],
  [text, integerType(16), ' +1e2 ', '100'],
  [float64, decimal(8, 6), '1e-05', '0.00001'],
  [text, decimal(2, 2), '0.50', '0.5'],
  [text, decimal(2, -2), '1200', '1200'],
  [text, float64, '0.10000000000000001', '0.10000000000000001'],
  [float64, float32, '0.1', '0.1'],
  [float64, integerType(64), '4.611686018427388e+18', '4611686018427387904'],
  [text, jsonb, '"{""a"": {""a"": ""a""}}"', '"{""a"": {""a"": ""a""}}"'],
  [text, float64, '-inf', '-Infinity'],
  [integerType(32), { kind: 'boolean' }, '0', 'false'],
  [text, { kind: 'text', maxChars: 2 }, '😀😀', '😀😀'],
  [{ kind: 'text', untyped: true }, { kind: 'binary' }, '\\x00FF', '00ff'],
  [{ kind: 'date' }, { kind: 'timestamp', precision: 0 }, '0044-03-15 BC', '0044-03-15 00:00:00 BC'],
])('%j to %j takes %s as %s', (from, to, value, expected) => {
  expect(conform(from, to, value)).toBe(expected);
});

test.each([
  [text, integerType(16), '32768'],
  [text, integerType(8, false), '-1'],
  [text, integerType(32), '1e99999'],
  [text, integerType(32), '0x10'],
  [text, integerType(32), '1_000'],
  [text, integerType(32), '""'],
  [text, decimal(2, -2), '1250'],
  [{ ...decimal(5, 2), special: true }, decimal(5, 2), 'NaN'],
  [integerType(32), float32, '16777217'],
  [float64, float32, '0.30000000000000004'],
  [integerType(32), float32, '1000000100'],
  [text, float64, '1234567890123456800'],
  [text, jsonb, '"{""a"": 1, ""b"": {}, ""a"": 2}"'],
  [{ kind: 'time', precision: 6 }, { kind: 'time', precision: 6, noEndOfDay: true }, '24:00:00'],
  [text, float64, '1e-400'],
  [text, float64, '1e400'],
  [text, { kind: 'text', maxBytes: 3 }, 'éé'],
  [text, { kind: 'text', maxChars: 5, padded: true }, 'a '],
  [{ kind: 'binary' }, { kind: 'binary', maxBytes: 2, padded: true }, '01'],
  [text, { kind: 'date' }, '2023-02-29'],
  [text, { kind: 'time', precision: 6 }, '23:59:60'],
  [{ kind: 'date' }, { kind: 'date', finite: true }, '-infinity'],
  [{ kind: 'interval', months: 1, micros: 1 }, { kind: 'interval', months: 0, micros: 1 }, 'P1M'],
])('%j to %j refuses %s', (from, to, value) => {
  expect(() => conform(from, to, value)).toThrow(/^here, column "v"/);
});

test('a batch that is provably lossless is passed on untouched', () => {
  const batch = { bytes: Buffer.from('not even a number\n'), rows: 1 };
  expect(conformer(integerType(32), decimal(12, 2)).conform(batch, () => '')).toBe(batch);
});
