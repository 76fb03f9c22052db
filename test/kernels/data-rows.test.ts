import fc from 'fast-check';
import { expect, test } from 'vitest';
import { valueFormOf } from '../../src/connectors/vertica/decoders.js';
import { OID } from '../../src/connectors/vertica/types.js';
import { dateText, decimalText, floatText, timestampText } from '../../src/csv/scalars.js';
import { decodeRows } from '../../src/kernels/data-rows.js';
import { holds } from '../support/fuzz.js';

function written(size, write) {
  const bytes = Buffer.alloc(size);
  write(bytes);
  return bytes;
}

const int32 = (number) => written(4, (bytes) => bytes.writeInt32BE(number));
const int64 = (number) => written(8, (bytes) => bytes.writeBigInt64BE(BigInt.asIntN(64, BigInt(number))));

function frameOf(values) {
  const body = Buffer.concat([
    Buffer.of(0, values.length),
    ...values.flatMap((value) => (value ? [int32(value.length), value] : [int32(-1)])),
  ]);
  return Buffer.concat([Buffer.from('D'), int32(body.length + 4), body]);
}

const binary = (oid, modifier = -1) => valueFormOf({ name: 'v', oid, modifier, binary: true });
const decoded = (form, values) =>
  decodeRows(
    values.map((value) => frameOf([value])),
    [form],
    1e6,
  )
    .bytes.toString()
    .split('\n')
    .slice(0, -1);
const many = (value) => fc.array(value, { maxLength: 50, size: 'max' });
const sized = (most) =>
  fc.integer({ min: 1, max: most }).chain((bits) => fc.bigInt(-(2n ** BigInt(bits)), 2n ** BigInt(bits) - 1n));

test('a double has the shortest digits that give it back', () => {
  const short = fc.tuple(sized(56), fc.nat(21)).map(([digits, scale]) => Number(`${digits}e-${scale}`));
  const near = fc
    .tuple(fc.constantFrom(2, 10), fc.integer({ min: -15, max: 52 }), fc.integer({ min: -3, max: 3 }))
    .map(([base, power, steps]) => Number(base === 2 ? 2 ** power : `1e${power % 17}`) * (1 + steps * 2 ** -53));
  const halves = fc.tuple(sized(53), fc.nat(30)).map(([digits, power]) => Number(digits) / 2 ** power);
  return holds(
    fc.property(many(fc.oneof(fc.double(), fc.double({ min: 1e-5, max: 1e16 }), short, near, halves)), (values) => {
      const sent = values.map((value) => written(8, (bytes) => bytes.writeDoubleBE(value)));
      expect(decoded(binary(OID.float), sent)).toEqual(values.map((value) => floatText(value)));
    }),
    1000,
  );
});

test('integers and decimals have all their digits', () =>
  holds(
    fc.property(many(sized(63)), many(sized(127)), fc.nat(40), (small, large, scale) => {
      expect(decoded(binary(OID.int), small.map(int64))).toEqual(small.map(String));
      const sent = large.map((number) => Buffer.concat([int64(number >> 64n), int64(number)]));
      expect(decoded(binary(OID.numeric, scale + 4), sent)).toEqual(large.map((number) => decimalText(number, scale)));
    }),
  ));

test('dates and timestamps are those of the calendar', () =>
  holds(
    fc.property(
      many(fc.integer({ min: -740_000, max: 2_930_000 })),
      many(fc.tuple(sized(59), fc.nat(7))),
      (days, moments) => {
        expect(
          decoded(
            binary(OID.date),
            days.map((day) => int64(day + 2_451_545)),
          ),
        ).toEqual(days.map((day) => dateText(day)));
        const micros = moments.map(([number, zeros]) => number - (number % 10n ** BigInt(zeros)));
        expect(decoded(binary(OID.timestamptz), micros.map(int64))).toEqual(
          micros.map((each) => timestampText(each, '+00')),
        );
      },
    ),
  ));

test('strings are quoted where they must be, and only whole frames are taken', () => {
  const text = fc.option(
    fc.string({ unit: fc.constantFrom('a', 'bcdefgh', ',', '"', '\n', '\r', '\\', '.', '\uFEFF'), maxLength: 6 }),
  );
  const field = (value) =>
    value === null ? '' : /^$|^\\\.$|^\uFEFF|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
  return holds(
    fc.property(many(fc.tuple(text, text)), fc.nat(), (rows, cut) => {
      const frames = rows.map((row) => frameOf(row.map((value) => (value === null ? null : Buffer.from(value)))));
      const all = Buffer.concat(frames);
      const sent = all.subarray(0, cut % (all.length + 1));
      const whole = frames.filter((_, at) => Buffer.concat(frames.slice(0, at + 1)).length <= sent.length);
      const { bytes, ...counts } = decodeRows(
        [sent.subarray(0, 7), sent.subarray(7)],
        [binary(OID.varchar), binary(OID.varchar)],
        1e6,
      );
      expect(counts).toEqual({ rows: whole.length, consumed: Buffer.concat(whole).length });
      expect(bytes.toString()).toBe(
        rows
          .slice(0, whole.length)
          .map((row) => `${row.map(field)}\n`)
          .join(''),
      );
    }),
  );
});

test('a row of another width is an error', () => {
  for (const values of [[int64(1)], [int64(1), int64(2), int64(3)]])
    expect(() => decodeRows([frameOf(values)], [binary(OID.int), binary(OID.int)], 1e6)).toThrow('does not match');
});
