import { DAY, dayOf, floorMod, now } from './calendar.js';
import { checkTimestamp, isInfinite, packTimeTz, roundSeconds, unpackTimeTz } from './datetime.js';
import { fitInterval } from './interval.js';
import { checkRange, formatNumeric, invalidInput, parseNumeric, rescale } from './numbers.js';
import { fitWidth, formatterFor, type Overflow, parserFor, type Style } from './text.js';
import {
  isBinary,
  isDated,
  isExact,
  isInterval,
  isText,
  isTimestamp,
  type SqlType,
  scaleOf,
  type Value,
} from './types.js';
import { toLocal, toUtc, type Zone } from './zone.js';

export type Conversion = (value: never) => Value;

const isClock = ({ kind }: SqlType) => kind === 'time' || kind === 'timetz';

/** How a value of one type becomes a value of another, if it can at all. */
export function conversion(from: SqlType, to: SqlType, style: Style, overflow: Overflow): Conversion | undefined {
  if (
    (isText(from) && isText(to)) ||
    (isBinary(from) && isBinary(to)) ||
    (from.kind === 'geometry' && to.kind === 'geometry')
  ) {
    return (value: string) => fitWidth(value, to, overflow);
  }
  if (isText(from)) return parserFor(to, style, overflow);
  if (isBinary(from) || from.kind === 'geometry') return undefined;
  if (isText(to)) {
    const format = formatterFor(from, style);
    return (value: Value) => fitWidth(format(value), to, overflow);
  }
  if (isDated(from) && isDated(to)) return (value: bigint) => convertDated(value, from, to, style.zone);
  if ((isTimestamp(from) || isClock(from)) && isClock(to))
    return (value: bigint) => toClock(value, from, to, style.zone);
  if (isInterval(from) && from.kind === to.kind) return (value: bigint) => fitInterval(value, to);
  return numberConversion(from, to);
}

function numberConversion(from: SqlType, to: SqlType): Conversion | undefined {
  if (isExact(from) && isExact(to))
    return (value: bigint) => checkRange(rescale(value, scaleOf(from), scaleOf(to)), to);
  if (isExact(from) && to.kind === 'float') return (value: bigint) => Number(formatNumeric(value, scaleOf(from)));
  if (from.kind === 'float' && isExact(to)) return (value: number) => parseNumeric(String(value), to);
  if (from.kind === 'boolean' && to.kind === 'int') return (value: boolean) => BigInt(value);
  if (from.kind === 'int' && to.kind === 'boolean') return (value: bigint) => value !== 0n;
  return undefined;
}

function convertDated(value: bigint, from: SqlType, to: SqlType, zone: Zone): bigint {
  if (from.kind === to.kind) return roundSeconds(value, to);
  if (isInfinite(value)) {
    if (to.kind === 'date') throw invalidInput('infinity', 'date');
    return value;
  }
  const local = from.kind === 'date' ? value * DAY : from.kind === 'timestamptz' ? toLocal(value, zone) : value;
  if (to.kind === 'date') return dayOf(local);
  return checkTimestamp(roundSeconds(to.kind === 'timestamptz' ? toUtc(local, zone) : local, to));
}

function toClock(value: bigint, from: SqlType, to: SqlType, zone: Zone): bigint {
  const [local, offset] =
    from.kind === 'timetz'
      ? unpackTimeTz(value)
      : from.kind === 'timestamptz'
        ? [toLocal(value, zone), zone.offsetAt(value)]
        : [value, zone.offsetAt(now())];
  const time = floorMod(roundSeconds(local, to), DAY);
  return to.kind === 'time' ? time : packTimeTz(time, offset);
}
