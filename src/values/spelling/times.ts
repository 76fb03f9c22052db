import type { ClockType } from '../../core/columns.js';
import { dateText, intervalOfMicros, intervalText, parseInterval, timeText, totalMicros } from '../../csv/scalars.js';
import { BadValue } from '../rule.js';
import { INFINITE, toClock, toDate } from '../times.js';
import { ANY_TEXT, converter, type Spelling } from './spelling.js';

const DAY_SECONDS = 86_400;
const DAYS_IN_400_YEARS = 146_097;
const ZONED = /^(\d+)-(\d\d)-(\d\d) (\d\d:\d\d:\d\d)(\.\d+)?([+-])([\d:]+)( BC)?$/;

const unpadYear = (text: string) => text.replace(/^0+(?=\d{4})/, '');
const readDate = converter(toDate(ANY_TEXT));

export const DATE: Spelling = {
  usual: 'date',
  respell: (text) => unpadYear(readDate(text)),
};

export const INTERVAL: Spelling = {
  usual: 'none',
  respell(text) {
    if (INFINITE.test(text)) return text;
    const interval = parseInterval(text.trim());
    if (!interval) throw new BadValue('is not an interval');
    return intervalText({ ...intervalOfMicros(totalMicros(interval)), months: interval.months });
  },
};

function secondsOf(clock: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = clock.split(':').map(Number);
  return hours * 3600 + minutes * 60 + seconds;
}

function inUtc(text: string): string {
  const [, year, month, day, clock = '', fraction = '', sign, offset = '', era] = ZONED.exec(text) ?? [];
  if (year === undefined) return text;
  // The calendar repeats every 400 years, which brings any year within the range of a Date.
  const since2000 = (era ? 1 - Number(year) : Number(year)) - 2000;
  const cycles = Math.floor(since2000 / 400);
  const inCycle = Date.UTC(2000 + since2000 - cycles * 400, Number(month) - 1, Number(day)) - Date.UTC(2000, 0, 1);
  const seconds = secondsOf(clock) - (sign === '-' ? -1 : 1) * secondsOf(offset);
  const carried = Math.floor(seconds / DAY_SECONDS);
  const days = cycles * DAYS_IN_400_YEARS + inCycle / (DAY_SECONDS * 1000) + carried;
  return dateText(days, ` ${timeText((seconds - carried * DAY_SECONDS) * 1e6)}${fraction}+00`);
}

/** A zoned timestamp is an instant. A zoned time keeps its offset, as the databases do. */
export function clockSpelling(kind: ClockType['kind']): Spelling {
  const read = converter(toClock(ANY_TEXT, { kind, precision: Infinity }));
  const dated = kind.startsWith('timestamp');
  const zoned = kind.endsWith('tz');
  return {
    usual: kind === 'timetz' ? 'none' : kind,
    respell: dated ? (text) => (zoned ? inUtc : unpadYear)(read(text)) : read,
  };
}
