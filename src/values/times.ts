import type { ClockType, ColumnType, IntervalType } from '../core/columns.js';
import type { FieldCursor } from '../csv/fields.js';
import { daysIn, intervalOfMicros, intervalText, offsetText, parseInterval, totalMicros } from '../csv/scalars.js';
import { allBut, BadValue, type Mapping, type Rule } from './rule.js';

const TIME = /^(\d\d?):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)? ?(Z|UTC|[+-]\d\d(?::?[0-5]\d){0,2})?$/;
const MOMENT = /^(\d{4,7})-(\d\d)-(\d\d)(?:[T ](\d.*?))?( BC)?$/;
export const INFINITE = /^-?infinity$/;
const ENDLESS = 'is infinite, which the column cannot hold';

function convertTime(text: string, { kind, precision, noEndOfDay }: ClockType): string {
  const [, hours, minutes, seconds = '00', digits = '', zone] = TIME.exec(text) ?? [];
  if (hours === undefined) throw new BadValue('has no time in the form HH:MM:SS');
  const fraction = digits.replace(/0+$/, '');
  const clock = `${hours.padStart(2, '0')}:${minutes}:${seconds}${fraction && `.${fraction}`}`;
  const endOfDay = clock === '24:00:00' && !kind.startsWith('timestamp') && !noEndOfDay;
  if (Number(hours) > 23 && !endOfDay) throw new BadValue('has an hour past 23');
  if (fraction.length > precision) throw new BadValue(`would be rounded to ${precision} digits of a second`);
  if (!kind.endsWith('tz')) {
    if (zone) throw new BadValue('has a time zone, which the column would drop');
    return clock;
  }
  if (!zone) throw new BadValue('has no offset such as +00, so its time zone would be a guess');
  const [zoneHours = 0, zoneMinutes = 0, zoneSeconds = 0] = (zone.match(/\d\d/g) ?? []).map(Number);
  if (zoneHours > 15) throw new BadValue('has an offset that no time zone has');
  return clock + offsetText((zone.startsWith('-') ? -1 : 1) * (zoneHours * 3600 + zoneMinutes * 60 + zoneSeconds));
}

function parseMoment(text: string): { date: string; time: string | undefined; era: string } {
  const [, year, month, day, time, era = ''] = MOMENT.exec(text.trim()) ?? [];
  if (year === undefined)
    throw new BadValue('has no date in the form YYYY-MM-DD', 'for a file give --date-format or --null');
  const days = daysIn(era ? 1 - Number(year) : Number(year), Number(month));
  if (Number(year) === 0 || Number(day) < 1 || Number(day) > days) throw new BadValue('is not a day of the calendar');
  return { date: `${year}-${month}-${day}`, time, era };
}

export function toDate(from: ColumnType, finite = false): Mapping {
  if (from.kind === 'date') return finite && !from.finite ? allBut('infinity', ENDLESS) : 'lossless';
  if (from.kind !== 'text' && from.kind !== 'timestamp') return 'refused';
  return {
    screen: { test: 'moment', kind: 'date', precision: 0 },
    convert(text) {
      if (INFINITE.test(text) && finite) throw new BadValue(ENDLESS);
      if (INFINITE.test(text)) return text;
      const { date, time, era } = parseMoment(text);
      if (time && !/^0?0:00(:00(\.0+)?)?$/.test(time)) throw new BadValue('has a time, which the column would drop');
      return date + era;
    },
  };
}

/** Between zoned and zoneless types there is no mapping: either way a time zone would be a guess. */
export function toClock(from: ColumnType, to: ClockType): Mapping {
  if (from.kind === to.kind && from.precision <= to.precision) {
    return to.noEndOfDay && !from.noEndOfDay
      ? { needle: '24:00:00', convert: (text) => convertTime(text, to) }
      : 'lossless';
  }
  if (from.kind !== to.kind && from.kind !== 'text' && !(from.kind === 'date' && to.kind === 'timestamp'))
    return 'refused';
  if (!to.kind.startsWith('timestamp')) return { convert: (text) => convertTime(text.trim(), to) };
  return {
    screen: { test: 'moment', kind: to.kind, precision: to.precision },
    convert(text) {
      if (INFINITE.test(text)) return text;
      const { date, time = '00:00', era } = parseMoment(text);
      return `${date} ${convertTime(time, to)}${era}`;
    },
  };
}

export function toInterval(from: ColumnType, to: IntervalType): Mapping {
  if (from.kind !== 'interval' && from.kind !== 'text') return 'refused';
  const keeps = (amount: bigint, step: number) => (step === 0 ? amount === 0n : amount % BigInt(step) === 0n);
  if (from.kind === 'interval' && keeps(BigInt(from.months), to.months) && keeps(BigInt(from.micros), to.micros))
    return from.infinite && !to.infinite ? allBut('infinity', ENDLESS) : 'lossless';
  return {
    convert(text) {
      if (INFINITE.test(text) && !to.infinite) throw new BadValue(ENDLESS);
      if (INFINITE.test(text)) return text;
      const interval = parseInterval(text.trim());
      if (!interval) throw new BadValue('is not an interval in the form P1Y2M3DT4H5M6S');
      const micros = totalMicros(interval);
      if (!keeps(interval.months, to.months) || !keeps(micros, to.micros))
        throw new BadValue('has a part that the column would drop');
      // A column of whole days drops the hours, even 48 of them.
      const wholeDays = to.micros === 0 || to.micros === 86_400e6;
      return intervalText(wholeDays ? { ...intervalOfMicros(micros), months: interval.months } : interval);
    },
  };
}

export interface Existence extends Rule {
  /** True for most values that exist, and for no other. */
  passes(field: FieldCursor): boolean;
}

/** Finds the dates and times that MySQL can hold though they do not exist, such as 0000-00-00 and 838:00:00. */
export function existence({ kind }: ColumnType): Existence {
  const twoDigits = (bytes: Buffer, at: number) => ((bytes[at] as number) - 48) * 10 + (bytes[at + 1] as number) - 48;
  if (kind === 'time')
    return {
      passes: ({ bytes, start }) => bytes[start + 2] === 0x3a && twoDigits(bytes, start) < 24,
      convert(text) {
        if (text !== '24:00:00') throw new BadValue('is not a time of day');
        return text;
      },
    };
  return {
    screen: { test: 'moment', kind, precision: 6 },
    passes({ bytes, start }) {
      const day = twoDigits(bytes, start + 8);
      return twoDigits(bytes, start) > 0 && twoDigits(bytes, start + 5) > 0 && day > 0 && day < 29;
    },
    convert(text) {
      parseMoment(text);
      return text;
    },
  };
}

export function exists(text: string, type: ColumnType): boolean {
  try {
    return type.kind === 'time' ? /^([01]\d|2[0-3]):/.test(text) : !!parseMoment(text);
  } catch {
    return false;
  }
}

/** A moment, in milliseconds since 1970, as the canonical text of a zoned timestamp. */
export const instantText = (milliseconds: number) =>
  new Date(milliseconds)
    .toISOString()
    .replace('T', ' ')
    .replace(/(\.000|0*)Z$/, '+00');
