// Rows from anywhere go in COPY's binary format too, where all their columns are of the common types.

import type { Column } from '../../core/columns.js';
import { excerpt, targetError } from '../../core/errors.js';
import { ROW_REFUSED } from '../../database/wire/server-errors.js';
import { type TupleForm, writeTuples } from '../../kernels/tuples.js';

const FORMS: [RegExp, TupleForm][] = [
  [/^(text|character varying|varchar)(\(\d+\))?$/, 'text'],
  [/^date$/, 'date'],
  [/^timestamp(\(\d\))?( without time zone)?$/, 'timestamp'],
  [/^(timestamp(\(\d\))? with time zone|timestamptz(\(\d\))?)$/, 'timestamptz'],
  [/^boolean$/, 'boolean'],
  [/^(numeric|decimal)(\(\d+, ?\d+\))?$/, 'numeric'],
  [/^double precision$/, 'double'],
  [/^smallint$/, 'int16'],
  [/^integer$/, 'int32'],
  [/^bigint$/, 'int64'],
];
const MOMENT =
  /^(\d{4,})-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d{1,6})0*)?(?:([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?)?)?( BC)?$/;
const DAYS_IN_400_YEARS = 146_097;
const NUMERIC_SIGNS = new Map(Object.entries({ NaN: 'c0', Infinity: 'd0', '-Infinity': 'f0' }));

function integerBytes(value: bigint, size: number): Buffer | undefined {
  const bytes = Buffer.alloc(8);
  if (BigInt.asIntN(8 * size, value) !== value) return undefined;
  bytes.writeBigInt64BE(value);
  return bytes.subarray(8 - size);
}

/** The ends of the range are the infinities. Whatever lies near them, the server refuses as out of range. */
function momentBytes(text: string, size: number): Buffer | undefined {
  const most = 2n ** BigInt(8 * size - 1) - 1n;
  if (/^-?infinity$/.test(text)) return integerBytes(text.startsWith('-') ? -most - 1n : most, size);
  const [, year, month, day, hours, minutes, seconds, fraction = '', sign, ...rest] = MOMENT.exec(text) ?? [];
  if (year === undefined) return undefined;
  // The calendar repeats every 400 years, which brings any year within the range of a Date.
  const since2000 = (rest[3] ? 1 - Number(year) : Number(year)) - 2000;
  const cycles = Math.floor(since2000 / 400);
  const inCycle =
    (Date.UTC(2000 + since2000 - 400 * cycles, Number(month) - 1, Number(day)) - Date.UTC(2000, 0, 1)) / 86_400_000;
  const days = BigInt(cycles * DAYS_IN_400_YEARS + inCycle);
  const inSeconds = (parts: (string | undefined)[]) => parts.reduce((sum, part) => 60 * sum + Number(part ?? 0), 0);
  const time = inSeconds([hours, minutes, seconds]) - (sign === '-' ? -1 : 1) * inSeconds(rest.slice(0, 3));
  const value = size === 4 ? days : (days * 86_400n + BigInt(time)) * 1_000_000n + BigInt(fraction.padEnd(6, '0'));
  return integerBytes(value >= most || value <= -most ? most - 1n : value, size);
}

function rareBytes(text: string, form: TupleForm): Buffer | undefined {
  if (form === 'numeric')
    return NUMERIC_SIGNS.has(text) ? Buffer.from(`00000000${NUMERIC_SIGNS.get(text)}000000`, 'hex') : undefined;
  if (form.startsWith('int'))
    return /^-?\d+$/.test(text) ? integerBytes(BigInt(text), Number(form.slice(3)) / 8) : undefined;
  if (form !== 'double') return momentBytes(text, form === 'date' ? 4 : 8);
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(Number(text));
  return Number.isNaN(Number(text)) && text !== 'NaN' ? undefined : bytes;
}

/** Turns a batch's bytes into tuples. Undefined where some column is of another type. */
export function tupleWriter(columns: Column[]): ((bytes: Buffer) => Buffer) | undefined {
  const forms = columns.flatMap(
    ({ declared = '', custom }) => (!custom && FORMS.find(([name]) => name.test(declared.toLowerCase()))?.[1]) || [],
  );
  if (forms.length < columns.length) return undefined;
  return (bytes) =>
    writeTuples(bytes, forms, (text, at) => {
      const found = rareBytes(text, forms[at] as TupleForm);
      if (found) return found;
      throw targetError(
        ROW_REFUSED,
        `Column "${columns[at]?.name}" cannot hold ${excerpt(text)}`,
        "Correct the value or the column's type",
      );
    });
}
