import { trimEnd } from '../bytes.js';
import { SqlError } from '../errors.js';
import { DAY, dayOf, daysInMonth, floorMod, fromDays, now, SECOND, toDays } from './calendar.js';
import { abs, divideRounded, invalidInput, pow10 } from './numbers.js';
import { MAX_INT, type SqlType } from './types.js';
import { toLocal, toUtc, type Zone, zoneNamed } from './zone.js';

export const isInfinite = (micros: bigint) => abs(micros) === MAX_INT;

const CLOCK = String.raw`(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?`;
const ZONE = String.raw`([+-][\d:]+|(?!BC|AD)[A-Z][\w/]*)`;
const TIME = new RegExp(`^ *${CLOCK} ?${ZONE}? *$`, 'i');
const DATED = new RegExp(
  String.raw`^ *(\d{3,9})-(\d\d?)-(\d\d?)(?:[ T]${CLOCK})?(?: (BC|AD))? ?${ZONE}?(?: (BC|AD))? *$`,
  'i',
);

const outOfRange = (text: string) => new SqlError('22008', `Date/time field value out of range: "${text}"`, 2992);

export function fractionMicros(digits: string | undefined): number {
  if (!digits) return 0;
  return Number(digits.slice(0, 6).padEnd(6, '0')) + (digits.charAt(6) >= '5' ? 1 : 0);
}

function clockMicros(text: string, match: RegExpExecArray, at: number): bigint {
  const minutes = Number(match[at + 1] ?? 0);
  const seconds = Number(match[at + 2] ?? 0);
  const micros = (Number(match[at] ?? 0) * 3600 + minutes * 60 + seconds) * 1e6 + fractionMicros(match[at + 3]);
  if (minutes > 59 || seconds > 60 || micros > 86_400e6) throw outOfRange(text);
  return BigInt(micros);
}

function calendarDays(text: string, match: RegExpExecArray): bigint {
  const written = Number(match[1]);
  const year = (match[8] ?? match[10])?.toUpperCase() === 'BC' ? 1 - written : written;
  const month = Number(match[2]);
  const day = Number(match[3]);
  if (written === 0 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) throw outOfRange(text);
  return BigInt(toDays(year, month, day));
}

export function roundSeconds(micros: bigint, { precision = 6 }: SqlType): bigint {
  if (precision === 6 || isInfinite(micros)) return micros;
  const unit = pow10(6 - precision);
  return divideRounded(micros, unit) * unit;
}

export function checkTimestamp(micros: bigint): bigint {
  if (abs(micros) < MAX_INT) return micros;
  throw new SqlError('22008', 'Timestamp out of range');
}

export function parseDate(text: string): bigint {
  const match = DATED.exec(text);
  if (!match || (match[9] && !match[4])) throw invalidInput(text, 'date');
  return calendarDays(text, match);
}

/** A TIMESTAMP without time zone ignores an offset in its input. */
export function parseTimestamp(text: string, type: SqlType, zone: Zone): bigint {
  const match = DATED.exec(text);
  if (!match) {
    if (/^-?infinity$/i.test(text)) return text[0] === '-' ? -MAX_INT : MAX_INT;
    throw invalidInput(text, type.kind);
  }
  const local = calendarDays(text, match) * DAY + clockMicros(text, match, 4);
  const given = match[9] ? zoneNamed(match[9]) : zone;
  return checkTimestamp(roundSeconds(type.kind === 'timestamptz' ? toUtc(local, given) : local, type));
}

export function packTimeTz(local: bigint, offset: number): bigint {
  return (floorMod(local - BigInt(offset) * SECOND, DAY) << 24n) | BigInt(86_400 - offset);
}

export function unpackTimeTz(packed: bigint): [local: bigint, offset: number] {
  const offset = 86_400 - Number(packed & 0xffffffn);
  return [floorMod((packed >> 24n) + BigInt(offset) * SECOND, DAY), offset];
}

/** A date before the time serves only to find the zone's offset. */
export function parseTime(text: string, type: SqlType, zone: Zone): bigint {
  const dated = DATED.exec(text);
  const [match, clockAt, zoneAt] = dated?.[4] ? [dated, 4, 9] : [TIME.exec(text), 1, 5];
  if (!match) throw invalidInput(text, type.kind);
  const local = roundSeconds(clockMicros(text, match, clockAt), type) % DAY;
  const given = match[zoneAt] ? zoneNamed(match[zoneAt]) : zone;
  const instant = dated ? toUtc(calendarDays(text, dated) * DAY + local, given) : now();
  return type.kind === 'time' ? local : packTimeTz(local, given.offsetAt(instant));
}

export const twoDigits = (value: number | bigint) => (value < 10 ? `0${value}` : String(value));
export const formatFraction = (micros: number) =>
  micros === 0 ? '' : `.${trimEnd(String(micros).padStart(6, '0'), '0')}`;

export function formatTime(micros: bigint): string {
  const seconds = Math.floor(Number(micros) / 1e6);
  const clock = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60].map(twoDigits).join(':');
  return clock + formatFraction(Number(micros) % 1e6);
}

function formatOffset(offset: number): string {
  return (offset < 0 ? '-' : '+') + formatTime(BigInt(Math.abs(offset)) * SECOND).replace(/(:00){1,2}$/, '');
}

export function formatTimeTz(packed: bigint): string {
  const [local, offset] = unpackTimeTz(packed);
  return formatTime(local) + formatOffset(offset);
}

export function formatDate(days: bigint, time = ''): string {
  const [year, month, day] = fromDays(Number(days));
  const written = String(year > 0 ? year : 1 - year).padStart(4, '0');
  return `${written}-${twoDigits(month)}-${twoDigits(day)}${time}${year > 0 ? '' : ' BC'}`;
}

export function formatTimestamp(micros: bigint, zone?: Zone): string {
  if (isInfinite(micros)) return micros < 0n ? '-infinity' : 'infinity';
  const local = zone ? toLocal(micros, zone) : micros;
  const offset = zone ? formatOffset(zone.offsetAt(micros)) : '';
  return formatDate(dayOf(local), ` ${formatTime(floorMod(local, DAY))}${offset}`);
}
