import { SqlError } from '../errors.js';
import { DAY, dayOf, SECOND, UNIX_SECONDS_AT_2000 } from './calendar.js';

export interface Zone {
  name: string;
  /** Seconds east of UTC at an instant. */
  offsetAt(utc: bigint): number;
}

const LAST_JS_MILLISECOND = 8.64e15;
const zones = new Map<string, Zone>();

export function parseOffset(text: string): number | undefined {
  const match = /^([+-])(\d\d?)(?::?(\d\d)(?::(\d\d))?)?$/.exec(text);
  if (!match) return undefined;
  const [, sign, hours, minutes = 0, seconds = 0] = match;
  if (Number(hours) > 15 || +minutes > 59 || +seconds > 59) return undefined;
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + +minutes * 60 + +seconds);
}

export function zoneNamed(name: string): Zone {
  const zone = zones.get(name) ?? createZone(name);
  zones.set(name, zone);
  return zone;
}

function createZone(name: string): Zone {
  const fixed = /^(utc|gmt|z)$/i.test(name) ? 0 : parseOffset(name);
  if (fixed !== undefined) return { name, offsetAt: () => fixed };
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  } catch {
    throw new SqlError('22023', `Time zone "${name}" not recognized`);
  }
  const lookUp = (utc: bigint) => {
    const millis = Number(utc / 1000n) + UNIX_SECONDS_AT_2000 * 1000;
    const text = format.format(Math.max(-LAST_JS_MILLISECOND, Math.min(LAST_JS_MILLISECOND, millis)));
    return parseOffset(text.split('GMT')[1] ?? '') ?? 0;
  };
  // Intl is slow, so it is asked per instant only on days when the offset changes.
  const midnights = new Map<bigint, number>();
  const atMidnight = (day: bigint) => {
    const offset = midnights.get(day) ?? lookUp(day * DAY);
    midnights.set(day, offset);
    return offset;
  };
  return {
    name,
    offsetAt(utc) {
      const day = dayOf(utc);
      return atMidnight(day) === atMidnight(day + 1n) ? atMidnight(day) : lookUp(utc);
    },
  };
}

export const toLocal = (utc: bigint, zone: Zone) => utc + BigInt(zone.offsetAt(utc)) * SECOND;

export function toUtc(local: bigint, zone: Zone): bigint {
  const estimate = local - BigInt(zone.offsetAt(local)) * SECOND;
  return local - BigInt(zone.offsetAt(estimate)) * SECOND;
}
