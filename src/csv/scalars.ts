// The canonical text of values that reach us as numbers. It is the text that PostgreSQL prints, so that
// the most common source needs no rewriting.

const MICROS_PER_DAY = 86_400_000_000n;

export function floatText(value: number, exponentFrom = 1e15): string {
  const size = Math.abs(value);
  if (size === 0) return Object.is(value, -0) ? '-0' : '0';
  // The same digits as String's in under half the time, because it skips V8's cache of numbers.
  if (size >= 1e-4 && size < exponentFrom) return JSON.stringify(value);
  if (!Number.isFinite(size)) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}

/** The fewest digits that give the same 32-bit float back. */
export function float32Text(value: number): string {
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return floatText(value === 0 ? value : Number(value.toPrecision(digits)), 1e6);
}

export function decimalText(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

const two = (value: number) => (value < 10 ? `0${value}` : String(value));

function fractionText(micros: number): string {
  return micros === 0 ? '' : `.${String(micros).padStart(6, '0').replace(/0+$/, '')}`;
}

export function timeText(micros: number): string {
  const seconds = Math.floor(micros / 1e6);
  const clock = `${two(Math.floor(seconds / 3600))}:${two(Math.floor(seconds / 60) % 60)}:${two(seconds % 60)}`;
  return clock + fractionText(micros % 1e6);
}

export function offsetText(seconds: number): string {
  return (seconds < 0 ? '-' : '+') + timeText(Math.abs(seconds) * 1e6).replace(/(:00)+$/, '');
}

/** A day of the proleptic Gregorian calendar, counted from 2000-01-01, as 512 times its year, 32 times its month and its day. */
function civilDate(days: number): number {
  // Years that start on 1 March end with their leap day, and repeat every 400.
  const sinceMarch = days - 60;
  const cycle = Math.floor(sinceMarch / 146_097);
  const inCycle = sinceMarch - cycle * 146_097;
  const century = Math.min(Math.floor(inCycle / 36_524), 3);
  const inCentury = inCycle - century * 36_524;
  const group = Math.floor(inCentury / 1461);
  const inGroup = inCentury - group * 1461;
  const yearInGroup = Math.min(Math.floor(inGroup / 365), 3);
  const inYear = inGroup - yearInGroup * 365;
  const monthFromMarch = Math.floor((5 * inYear + 2) / 153);
  const day = inYear - Math.floor((153 * monthFromMarch + 2) / 5) + 1;
  const year = 2000 + cycle * 400 + century * 100 + group * 4 + yearInGroup + (monthFromMarch >= 10 ? 1 : 0);
  return year * 512 + (((monthFromMarch + 2) % 12) + 1) * 32 + day;
}

/** `time` goes before the era. */
export function dateText(days: number, time = ''): string {
  const packed = civilDate(days);
  const year = Math.floor(packed / 512);
  const inYear = packed - year * 512;
  const shownYear = String(year > 0 ? year : 1 - year).padStart(4, '0');
  return `${shownYear}-${two(inYear >> 5)}-${two(inYear & 31)}${time}${year > 0 ? '' : ' BC'}`;
}

/** Microseconds since 2000-01-01 00:00:00. */
export function timestampText(micros: bigint, offset = ''): string {
  const inDay = ((micros % MICROS_PER_DAY) + MICROS_PER_DAY) % MICROS_PER_DAY;
  return dateText(Number((micros - inDay) / MICROS_PER_DAY), ` ${timeText(Number(inDay))}${offset}`);
}

export interface Interval {
  months: bigint;
  days: bigint;
  micros: bigint;
}

/** ISO 8601, each part with its own sign. */
export function intervalText({ months, days, micros }: Interval): string {
  const part = (amount: bigint, unit: string) => (amount === 0n ? '' : `${amount}${unit}`);
  const inMinute = micros % 60_000_000n;
  const seconds = inMinute === 0n ? '' : `${decimalText(inMinute, 6).replace(/\.?0+$/, '')}S`;
  const date = part(months / 12n, 'Y') + part(months % 12n, 'M') + part(days, 'D');
  const time = part(micros / 3_600_000_000n, 'H') + part((micros / 60_000_000n) % 60n, 'M') + seconds;
  return date || time ? `P${date}${time && `T${time}`}` : 'PT0S';
}

const ISO_INTERVAL =
  /^P(?=.)(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?=.)(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(?:\.(\d{1,6}))?S)?)?$/;

export function parseInterval(text: string): Interval | undefined {
  const match = ISO_INTERVAL.exec(text);
  if (!match) return undefined;
  const [, years = '0', months = '0', days = '0', hours = '0', minutes = '0', seconds = '0', fraction = ''] = match;
  return {
    months: BigInt(years) * 12n + BigInt(months),
    days: BigInt(days),
    micros: (BigInt(hours) * 60n + BigInt(minutes)) * 60_000_000n + BigInt(seconds + fraction.padEnd(6, '0')),
  };
}

/** Takes a day as 24 hours. */
export function totalMicros({ days, micros }: Interval): bigint {
  return days * MICROS_PER_DAY + micros;
}

export function intervalOfMicros(micros: bigint): Interval {
  return { months: 0n, days: micros / MICROS_PER_DAY, micros: micros % MICROS_PER_DAY };
}

const MONTH_DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** 0 for a month that does not exist. The year before 1 is 0. */
export function daysIn(year: number, month: number): number {
  const leap = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return leap ? 29 : (MONTH_DAYS[month - 1] ?? 0);
}
