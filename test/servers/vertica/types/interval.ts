import { DAY, SECOND } from './calendar.js';
import { formatFraction, roundSeconds, twoDigits } from './datetime.js';
import { abs, checkRange, divideRounded, invalidInput, pow10 } from './numbers.js';
import { fieldsOf, type IntervalField, type SqlType } from './types.js';

const UNITS = { year: 12n, month: 1n, day: DAY, hour: 3600n * SECOND, minute: 60n * SECOND, second: SECOND };
const MONTH_WORDS: Record<string, bigint> = { year: 12n, yr: 12n, y: 12n, month: 1n, mon: 1n, m: 1n };
const TIME_WORDS: Record<string, bigint> = {
  ...UNITS,
  year: 365n * DAY,
  y: 365n * DAY,
  month: 30n * DAY,
  mon: 30n * DAY,
  week: 7n * DAY,
  hr: UNITS.hour,
  h: UNITS.hour,
  min: UNITS.minute,
  m: UNITS.minute,
  sec: SECOND,
  s: SECOND,
  millisecond: 1000n,
  msec: 1000n,
  ms: 1000n,
  microsecond: 1n,
  us: 1n,
};

function times(amount: string, unit: bigint): bigint {
  const [whole, fraction = ''] = amount.split('.');
  return divideRounded(BigInt(whole + fraction) * unit, pow10(fraction.length));
}

/** Drops whatever is finer than the type's last field. */
export function fitInterval(value: bigint, type: SqlType): bigint {
  const last = fieldsOf(type).at(-1) as IntervalField;
  return checkRange(last === 'second' ? roundSeconds(value, type) : value - (value % UNITS[last]), type);
}

/** A leading minus negates the whole interval, unlike in PostgreSQL, where it belongs to the first field. */
export function parseInterval(text: string, type: SqlType): bigint {
  const [, sign, body = '', ago] = /^ *([+-]?) *(.*?)( ago)? *$/s.exec(text.toLowerCase()) ?? [];
  const value = type.kind === 'intervalym' ? parseMonths(body, type) : parseMicros(body, type);
  if (value === undefined) throw invalidInput(text, 'interval');
  return fitInterval((sign === '-') !== Boolean(ago) ? -value : value, type);
}

function parseMonths(body: string, type: SqlType): bigint | undefined {
  const match = /^(\d+)(?:[- ](\d+))?$/.exec(body);
  if (!match) return parseWords(body, MONTH_WORDS);
  const [, first = '', months] = match;
  return months ? BigInt(first) * 12n + BigInt(months) : BigInt(first) * UNITS[type.range?.[0] ?? 'year'];
}

function parseMicros(body: string, type: SqlType): bigint | undefined {
  const leading = type.range?.[0] ?? 'day';
  if (/^\d+(\.\d+)?$/.test(body)) return times(body, UNITS[leading]);
  if (leading === 'hour' && /^\d+ \d+$/.test(body)) return parseMicros(body.replace(' ', ':'), type);
  const match = /^(?:(.+) )?(\d+(?::\d+){0,2}(?:\.\d+)?)$/.exec(body);
  if (!match) return parseWords(body, TIME_WORDS);
  const [, before = '0', clock = ''] = match;
  const days = /^\d+$/.test(before) ? BigInt(before) * DAY : parseWords(before, TIME_WORDS);
  const parts = clock.split(':');
  const minutesFirst = parts.length === 2 && (leading === 'minute' || clock.includes('.'));
  const units = [UNITS.hour, UNITS.minute, SECOND].slice(minutesFirst ? 1 : 0);
  return days === undefined ? days : parts.reduce((sum, part, i) => sum + times(part, units[i] as bigint), days);
}

function parseWords(body: string, words: Record<string, bigint>): bigint | undefined {
  let total = 0n;
  let read = 0;
  for (const [all, amount = '', written = ''] of body.matchAll(/(-?\d+(?:\.\d+)?) *([a-z]+) */gy)) {
    const word = Object.hasOwn(words, written) ? written : written.replace(/(?<=..)s$/, '');
    if (!Object.hasOwn(words, word)) return undefined;
    total += times(amount, words[word] as bigint);
    read += all.length;
  }
  return read > 0 && read === body.length ? total : undefined;
}

export function formatInterval(value: bigint, type: SqlType, withUnits: boolean): string {
  let rest = abs(value);
  const parts = fieldsOf(type).map((field) => {
    const amount = rest / UNITS[field];
    rest %= UNITS[field];
    const fraction = field === 'second' ? formatFraction(Number(rest)) : '';
    return { field, amount, fraction, zero: amount === 0n && !fraction };
  });
  const sign = value < 0n ? '-' : '';
  const worded = ({ field, amount, fraction }: (typeof parts)[number]) =>
    `${amount}${fraction}${withUnits ? ` ${field}${amount === 1n ? '' : 's'}` : ''}`;
  if (parts.length === 1 || type.kind === 'intervalym') return sign + parts.map(worded).join(withUnits ? ' ' : '-');

  const days = parts[0]?.field === 'day' ? parts.shift() : undefined;
  if (days && parts.every((part) => part.zero)) return sign + worded(days);
  if (parts.length === 3 && parts[2]?.zero) parts.pop();
  const clock = parts.map((part) => twoDigits(part.amount) + part.fraction).join(':');
  return days && (!days.zero || parts.length === 1) ? `${sign}${worded(days)} ${clock}` : sign + clock;
}
