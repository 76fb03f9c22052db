import { lacks, SqlError } from './errors.js';
import type { Type } from './types.js';

/** A wall-clock reading: whole seconds as if in UTC, nine digits of fraction, and minutes east of UTC if known. */
export interface Moment {
  seconds: number;
  fraction: string;
  offset?: number;
}

const AUTO =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:([ T])(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)?(?: ?(Z|[+-]\d\d(?::?\d\d)?))?)?$/;
const pad = (value: number, width = 2) => String(value).padStart(width, '0');
const clocks = new Map<string, Intl.DateTimeFormat>();

export function zoneOffset(timeZone: string, seconds: number): number {
  if (timeZone === 'UTC') return 0;
  if (!clocks.has(timeZone))
    clocks.set(timeZone, new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }));
  const [, sign, hours = 0, minutes = 0] = /GMT(?:([+-])(\d\d):(\d\d))?/.exec(
    clocks.get(timeZone).format(seconds * 1000),
  );
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

export function inZone(moment: Moment, zone: string): Moment {
  const guess = () => zoneOffset(zone, moment.seconds - zoneOffset(zone, moment.seconds) * 60);
  const instant = moment.seconds - (moment.offset ?? guess()) * 60;
  const offset = zoneOffset(zone, instant);
  return { seconds: instant + offset * 60, fraction: moment.fraction, offset };
}

export function unrecognized(text: string, kind: Type['kind']): SqlError {
  const [code, name] = { date: ['100040', 'Date'], time: ['100108', 'Time'] }[kind] ?? ['100035', 'Timestamp'];
  return new SqlError(code, '22007', `${name} '${text}' is not recognized`);
}

/** Reads the ISO forms that AUTO lists, US dates and epochs. */
export function readMoment(text: string, kind: Type['kind']): Moment {
  if (/^-?\d+$/.test(text)) {
    let nanos = BigInt(text) * 10n ** 9n;
    while (nanos >= 31_536_000_000n * 10n ** 9n) nanos /= 1000n;
    return { seconds: Number(nanos / 10n ** 9n), fraction: pad(Number(nanos % 10n ** 9n), 9), offset: 0 };
  }
  const iso = text.trim().replace(/^(\d\d)\/(\d\d)\/(\d{4})/, '$3-$1-$2');
  const match = AUTO.exec(kind === 'time' && /^\d+:/.test(iso) ? `1970-01-01 ${iso}` : iso);
  if (!match) throw unrecognized(text, kind);
  const [, year, month, day, separator, hour = '0', minute = '0', second = '0', fraction = '', zone] = match;
  const wall = `${year}-${pad(+month)}-${pad(+day)}T${pad(+hour)}:${pad(+minute)}:${pad(+second)}.000Z`;
  const date = new Date(wall);
  if (date.toJSON() !== wall || year === '0000' || (separator === 'T' && zone?.length === 3))
    throw unrecognized(text, kind);
  const digits = zone?.replace(/\D/g, '') ?? '';
  const offset = zone && (zone[0] === '-' ? -1 : 1) * (Number(digits.slice(0, 2)) * 60 + Number(digits.slice(2)));
  return { seconds: date.getTime() / 1000, fraction: fraction.padEnd(9, '0'), offset };
}

export function formatMoment({ seconds, fraction, offset }: Moment, format: string): string {
  const [YYYY, MM, DD, HH24, MI, SS] = new Date(seconds * 1000).toISOString().split(/\D/);
  const minutes = Math.abs(offset ?? 0);
  const TZH = `${offset < 0 ? '-' : '+'}${pad(Math.floor(minutes / 60))}`;
  const parts = { YYYY, YY: YYYY.slice(2), MM, DD, HH24, HH: HH24, MI, SS, TZH, TZM: pad(minutes % 60) };
  return format.replace(
    /"([^"]*)"|FF(\d?)|TZH:?TZM|YYYY|HH24|HH12|MON|DY|AM|PM|TZH|TZM|YY|MM|DD|HH|MI|SS/gi,
    (all, literal, digits) => {
      const element = all.toUpperCase();
      if (literal !== undefined) return literal;
      if (digits !== undefined) return fraction.slice(0, Number(digits || 9));
      // Guess: Snowflake writes a zero offset as Z under TZH:TZM.
      if (element === 'TZH:TZM' && !minutes) return 'Z';
      if (element.length > 4) return element.replace('TZH', TZH).replace('TZM', parts.TZM);
      if (!parts[element]) throw lacks(`the format element ${element}`);
      return parts[element];
    },
  );
}

/** The text that DuckDB reads as a value of the type. */
export function storedMoment(moment: Moment, { kind, scale }: Type, zone: string): string {
  if (kind === 'date') return formatMoment(moment, 'YYYY-MM-DD');
  const cut = { ...moment, fraction: moment.fraction.slice(0, scale).padEnd(9, '0') };
  if (!cut.fraction.endsWith('000')) throw lacks('fractions finer than a microsecond');
  if (kind === 'time') return formatMoment(cut, 'HH24:MI:SS.FF6');
  if (kind === 'timestamp_ntz') return formatMoment(cut, 'YYYY-MM-DD HH24:MI:SS.FF6');
  return formatMoment(cut.offset === undefined ? inZone(cut, zone) : cut, 'YYYY-MM-DD HH24:MI:SS.FF6TZHTZM');
}
