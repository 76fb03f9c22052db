import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseTypeName } from '../../src/core/columns.js';
import { FieldCursor } from '../../src/csv/fields.js';
import { classifyFields } from '../../src/kernels/classify.js';
import { countByte } from '../../src/kernels/count.js';
import { encloseFields } from '../../src/kernels/enclose.js';
import { fieldEnds } from '../../src/kernels/fields.js';
import { hashRows } from '../../src/kernels/hash.js';
import { screenFields } from '../../src/kernels/screen.js';
import { mapping } from '../../src/values/mapping.js';
import { ColumnProfile, profileBatch } from '../../src/values/profile.js';
import { booleanSpelling, EXACT_NUMBER, floatSpelling } from '../../src/values/spelling/numbers.js';
import { BINARY, UNPADDED, VERBATIM } from '../../src/values/spelling/texts.js';
import { clockSpelling, DATE } from '../../src/values/spelling/times.js';
import { holds } from '../support/fuzz.js';

const canonical = (text) => (text === null ? '' : /^$|[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
const batchOf = (rows, encoding?) => Buffer.from(rows.map((row) => `${row.map(canonical)}\n`).join(''), encoding);
const anyByte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from(',"\n|\'\\')));

test('the index has each comma and line feed outside quotes', () =>
  holds(
    fc.property(fc.array(anyByte, { maxLength: 100, size: 'max' }), (bytes) => {
      let quoted = false;
      const expected = bytes.flatMap((byte, at) => {
        quoted = quoted !== (byte === 0x22);
        return !quoted && (byte === 0x2c || byte === 0x0a) ? at : [];
      });
      expect([...fieldEnds(Buffer.from(bytes))]).toEqual(expected);
    }),
    2000,
  ));

test('strings are enclosed and escaped, and their sizes summed', () => {
  const text = fc.option(
    fc.array(anyByte, { maxLength: 40, size: 'max' }).map((bytes) => String.fromCharCode(...bytes)),
  );
  const hex = fc.option(fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.from(bytes).toString('hex')));
  const values = {
    string: text,
    binary: hex,
    bare: fc.oneof({ arbitrary: fc.option(fc.nat().map(String)), weight: 9 }, text),
  };
  const escaped = (value) => value.replace(/[\\|'\n]/g, '\\$&');
  const written = { string: (value) => `'${escaped(value)}'`, binary: (value) => `0x${value}`, bare: escaped };
  const tables = fc
    .array(fc.constantFrom('string', 'binary', 'bare', 'bare'), { minLength: 2, maxLength: 8 })
    .chain((kinds) => fc.tuple(fc.constant(kinds), fc.array(fc.tuple(...kinds.map((kind) => values[kind])))));
  return holds(
    fc.property(tables, ([kinds, rows]) => {
      const lines = rows.map(
        (row) => `${row.map((value, at) => (value === null ? '' : written[kinds[at]](value))).join('|')}\n`,
      );
      const size = (value, kind) =>
        value === null || kind === 'bare' ? 0 : 1 + value.length / (kind === 'binary' ? 2 : 1);
      const { bytes, sizes } = encloseFields(batchOf(rows, 'latin1'), kinds);
      expect(bytes.toString('latin1')).toBe(lines.join(''));
      expect(sizes).toEqual(kinds.map((kind, at) => rows.reduce((sum, row) => sum + size(row[at], kind), 0)));
    }),
  );
});

const digits = (most) =>
  fc.string({ unit: fc.constantFrom(...'00123456789'), minLength: 1, maxLength: most, size: 'max' });
const two = (most) => fc.nat(most).map((number) => String(number).padStart(2, '0'));
const joined = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));
const maybe = (part) => fc.oneof(fc.constant(''), typeof part === 'string' ? fc.constant(part) : part);
const double = fc.double({ min: 1e-5, max: 1e16, noNaN: true });
const date = joined(
  fc.constantFrom('0000', '1900', '2000', '2023', '2024', '9999'),
  '-',
  two(13),
  '-',
  fc.oneof(two(32), fc.constantFrom('29', '30', '31')),
);
const clock = joined(two(24), ':', two(60), ':', two(60));
const KINDS = [
  joined(maybe('-'), digits(20)),
  joined(maybe('-'), digits(4), '.', digits(3)),
  joined(digits(1), '.', digits(2)),
  joined(maybe('-'), digits(3), '.', digits(22)),
  fc.oneof(
    double.map(String),
    double.map((number) => number.toPrecision(17)),
    double.map((number) => number.toPrecision(16)),
  ),
  date,
  joined(date, ' ', clock, maybe(joined('.', digits(8))), maybe(joined('+', two(16)))),
  clock,
  fc.constantFrom('true', 'false', 't', 'f'),
  fc.constantFrom('', ' ', '.', '-', '1.', '.5', '1,5', '1e5', 'a\0', 'TRUE', 'x"y', null),
];
const spoilt = fc
  .tuple(fc.oneof(...KINDS), fc.nat(30), fc.constantFrom(...'/:.-+ 09a'))
  .map(([text, at, other]) => text && text.slice(0, at) + other + text.slice(at + 1));

const TYPES =
  'smallint bigint decimal(5,2) decimal(38,20) decimal real double boolean date timestamp(3) timestamptz varchar(5)';

test('a value that passes its screen is one that the slow check takes', () => {
  const from = { name: 'v', nullable: true, type: { kind: 'text', untyped: true } } as const;
  const rules = TYPES.split(' ').map((name) =>
    mapping(from, { ...from, type: { ...parseTypeName(name), noNul: true } }),
  );
  const screens = rules.map(({ screen }) => ({ screen, takesNull: false }));
  return holds(
    fc.property(fc.array(fc.oneof(...KINDS, spoilt), { maxLength: 20, size: 'max' }), (values) => {
      const suspects = new Set(screenFields(batchOf(values.map((text) => rules.map(() => text))), screens));
      for (const [row, text] of values.entries())
        for (const [column, rule] of rules.entries())
          if (!suspects.has(row * rules.length + column))
            expect(() => rule.convert(text), `${text} in column ${column}`).not.toThrow();
    }),
    1000,
  );
});

test('the usual values pass', () => {
  const doubles = fc.sample(fc.double({ min: 1e-3, max: 1e9, noNaN: true }), {
    seed: 1,
    numRuns: 2000,
    unbiased: true,
  });
  const screen = { test: 'float', digits: 15, longer: true } as const;
  expect(
    screenFields(batchOf(doubles.map((number) => [String(number)])), [{ screen, takesNull: true }]).length,
  ).toBeLessThan(20);
});

test('a profile is the same whether its values are counted by their shapes or added one by one', () => {
  const column = fc.constantFrom(...KINDS).chain((kind) =>
    fc.array(fc.oneof({ arbitrary: kind, weight: 30 }, { arbitrary: spoilt, weight: 1 }), {
      maxLength: 40,
      size: 'max',
    }),
  );
  return holds(
    fc.property(column, fc.constantFrom({}, {}, { decimal: '.' }, { decimal: ',' }), (values, given) => {
      const bytes = batchOf(values.map((text) => [text]));
      const [counted, single] = [new ColumnProfile(given), new ColumnProfile(given)];
      profileBatch([counted], bytes, classifyFields({ bytes, settings: [counted.likeness] }), String);
      for (const field = new FieldCursor(bytes); field.next(); ) if (!field.isBlank) single.add(field, 1, String);
      single.bytes = Math.max(0, ...values.map((text) => Buffer.byteLength(text ?? '')));
      const outcome = (profile) => ({ ...profile, versions: given.decimal ?? profile.versions.reason('v') });
      expect(outcome(counted)).toEqual(outcome(single));
    }),
    1500,
  );
});

/** The hash that receipts store, in plain arithmetic. */
function plainHash(text) {
  const bytes = Buffer.from(text?.replaceAll('"', '""') ?? '');
  const whole = bytes.length & ~3;
  const body = Array.from({ length: whole / 4 }, (_, at) => bytes.readInt32LE(4 * at));
  const words =
    text === null ? [-1] : [...body, bytes.subarray(whole).reduce((tail, byte) => (tail << 8) | byte, 0), bytes.length];
  let [high, low] = [0x243f6a88, 0x13198a2e];
  for (const word of [...words, 0x3c6ef372, 0x510e527f, 0x1f83d9ab]) {
    const product = Math.imul(high ^ word, 0x85ebca6b);
    const first = product ^ (product >>> 15);
    const second = Math.imul(low + first, 0xc2b2ae35);
    [high, low] = [second ^ (second >>> 13), first];
  }
  return [low, high];
}

test('a value is hashed in its single spelling, whether or not the kernel knows that by its bytes', () => {
  const floats = [{ kind: 'float', bits: 64 }, { kind: 'text' }].map((own) => floatSpelling(own, 64));
  const clocks = ['time', 'timestamp', 'timestamptz'].map(clockSpelling);
  const spellings = [
    VERBATIM,
    UNPADDED,
    BINARY,
    EXACT_NUMBER,
    booleanSpelling({ kind: 'text' }),
    DATE,
    ...floats,
    ...clocks,
  ];
  const columns = spellings.map(({ usual, respell }) => ({
    usual,
    emptyIsNull: false,
    respell(text) {
      try {
        return respell(text);
      } catch {
        return text;
      }
    },
  }));
  return holds(
    fc.property(fc.array(fc.oneof(...KINDS, spoilt), { maxLength: 10, size: 'max' }), (values) => {
      const expected = values.flatMap((text) =>
        columns.flatMap(({ respell }) => plainHash(text === null ? null : respell(text))),
      );
      expect([...hashRows(batchOf(values.map((text) => columns.map(() => text))), columns, []).values]).toEqual(
        expected,
      );
    }),
    500,
  );
});

test('a byte is counted wherever it lies', () =>
  holds(
    fc.property(fc.array(anyByte, { maxLength: 100, size: 'max' }), anyByte, (bytes, byte) => {
      expect(countByte(byte, Buffer.from(bytes))).toBe(bytes.filter((each) => each === byte).length);
    }),
  ));
