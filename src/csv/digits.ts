// The commonest values, written as bytes. Each gives the text of its slower twin in scalars.ts, and makes no string.
import type { ByteSink } from './bytes.js';
import { civilDate } from './scalars.js';

const [SPACE, MINUS, POINT, ZERO, COLON] = [0x20, 0x2d, 0x2e, 0x30, 0x3a];
/** Counted from 2000-01-01: the years 1 to 9999. */
const [FIRST_DAY, LAST_DAY] = [-730_119, 2_921_939];

export const isCommonDay = (days: number) => days >= FIRST_DAY && days <= LAST_DAY;

/** Writes `count` digits of a number below 2^31, with leading zeros. */
function put(bytes: Buffer, at: number, value: number, count: number): number {
  let rest = value | 0;
  for (let place = at + count - 1; place >= at; place--) {
    const tenth = (rest / 10) | 0;
    bytes[place] = ZERO + rest - 10 * tenth;
    rest = tenth;
  }
  return at + count;
}

/** For all but the lowest of them. */
export function writeInt32(sink: ByteSink, value: number): void {
  const bytes = sink.reserve(11);
  if (value < 0) bytes[sink.length++] = MINUS;
  const size = Math.abs(value);
  let count = 1;
  for (let limit = 10; limit <= size; limit *= 10) count++;
  sink.length = put(bytes, sink.length, size, count);
}

/** A table's dates repeat, so the last that fell in each slot is kept. */
const SLOTS = 4096;
const [cachedDays, cachedDates] = [new Int32Array(SLOTS).fill(LAST_DAY + 1), new Int32Array(SLOTS)];

/** For a day that `isCommonDay`. */
export function writeDate(sink: ByteSink, days: number): void {
  const bytes = sink.reserve(10);
  const slot = days & (SLOTS - 1);
  if (cachedDays[slot] !== days) [cachedDays[slot], cachedDates[slot]] = [days, civilDate(days)];
  const packed = cachedDates[slot] as number;
  const at = sink.length;
  put(bytes, at, packed >> 9, 4);
  put(bytes, at + 5, (packed >> 5) & 15, 2);
  sink.length = put(bytes, at + 8, packed & 31, 2);
  bytes[at + 4] = MINUS;
  bytes[at + 7] = MINUS;
}

/** Microseconds since 2000-01-01, below 2^53 either way. */
export function writeTimestamp(sink: ByteSink, micros: number): void {
  const fraction = ((micros % 1e6) + 1e6) % 1e6;
  const seconds = (micros - fraction) / 1e6;
  const days = Math.floor(seconds / 86_400);
  const inDay = (seconds - days * 86_400) | 0;
  writeDate(sink, days);
  const bytes = sink.reserve(16);
  const at = sink.length;
  bytes[at] = SPACE;
  bytes[put(bytes, at + 1, inDay / 3600, 2)] = COLON;
  bytes[put(bytes, at + 4, ((inDay / 60) | 0) % 60, 2)] = COLON;
  let end = put(bytes, at + 7, inDay % 60, 2);
  if (fraction > 0) {
    bytes[end] = POINT;
    end = put(bytes, end + 1, fraction, 6);
    while (bytes[end - 1] === ZERO) end--;
  }
  sink.length = end;
}
