import { SqlError } from '../errors.js';
import { DAY, dayOf, floorMod, fromDays, now, SECOND, toDays, UNIX_SECONDS_AT_2000 } from '../types/calendar.js';
import { isInfinite } from '../types/datetime.js';
import { DATE, INT, numeric, TIMESTAMP, TIMESTAMPTZ } from '../types/types.js';
import { toLocal, toUtc, zoneNamed } from '../types/zone.js';
import { cast } from './coerce.js';
import { either, type Scalar, takes } from './signature.js';
import { type Context, compute, constant, type Typed } from './typed.js';

const MINUTE = 60n * SECOND;
const HOUR = 60n * MINUTE;
/** 2000-01-01 was a Saturday. */
const daysSinceMonday = (micros: bigint) => floorMod(dayOf(micros) + 5n, 7n);
const civil = (micros: bigint) => fromDays(Number(dayOf(micros)));
const floorTo = (unit: bigint) => (micros: bigint) => micros - floorMod(micros, unit);
const floorToMonths = (count: number) => (micros: bigint) => {
  const [year, month] = civil(micros);
  return BigInt(toDays(year, month - ((month - 1) % count), 1)) * DAY;
};

type Fields = Record<string, (micros: bigint) => bigint>;

const TRUNCATIONS: Fields = {
  year: floorToMonths(12),
  quarter: floorToMonths(3),
  month: floorToMonths(1),
  week: (micros) => (dayOf(micros) - daysSinceMonday(micros)) * DAY,
  day: floorTo(DAY),
  hour: floorTo(HOUR),
  minute: floorTo(MINUTE),
  second: floorTo(SECOND),
};

/** Each gives millionths, so that seconds keep their fraction. */
const PARTS: Fields = {
  year: (micros) => BigInt(civil(micros)[0]) * SECOND,
  month: (micros) => BigInt(civil(micros)[1]) * SECOND,
  day: (micros) => BigInt(civil(micros)[2]) * SECOND,
  hour: (micros) => (floorMod(micros, DAY) / HOUR) * SECOND,
  minute: (micros) => (floorMod(micros, HOUR) / MINUTE) * SECOND,
  second: (micros) => floorMod(micros, MINUTE),
  epoch: (micros) => micros + BigInt(UNIX_SECONDS_AT_2000) * SECOND,
};

function pick(fields: Fields, unit: string) {
  const field = fields[unit.toLowerCase()];
  if (!field) throw new SqlError('22023', `Timestamp units "${unit}" not recognized`);
  return field;
}

function datePart(context: Context, unit: string, value: Typed): Typed {
  const part = pick(PARTS, unit);
  const moment = cast(context, value, part === PARTS.epoch ? TIMESTAMPTZ : TIMESTAMP);
  const whole = part !== PARTS.epoch && part !== PARTS.second;
  return compute(context, `date_part ${unit}`, [moment], whole ? INT : numeric(24, 6), (micros: bigint) => {
    if (isInfinite(micros)) return null;
    return whole ? part(micros) / SECOND : part(micros);
  });
}

/** Recent days stand alone. Older ones fall into their month, and the oldest into their year. */
function calendarGroup(context: Context, value: Typed, ...counts: Typed[]): Typed {
  const [months = 2, years = 2] = counts.map((count) => Number(count.value));
  return compute(context, `calendar ${months} ${years}`, [cast(context, value, DATE)], DATE, (days: bigint) => {
    const [year, month] = fromDays(Number(days));
    const [thisYear, thisMonth] = civil(now());
    if (thisYear - year >= years) return BigInt(toDays(year, 1, 1));
    return (thisYear - year) * 12 + thisMonth - month >= months ? BigInt(toDays(year, month, 1)) : days;
  });
}

const instant = takes([], () => constant(now(), TIMESTAMPTZ));
const localNow = takes([], (context) => cast(context, constant(now(), TIMESTAMPTZ), TIMESTAMP));

export const DATE_FUNCTIONS: Record<string, Scalar> = {
  now: instant,
  current_timestamp: instant,
  clock_timestamp: instant,
  sysdate: localNow,
  getdate: localNow,
  current_date: takes([], (context) => cast(context, constant(now(), TIMESTAMPTZ), DATE)),
  date: takes(['any'], (context, value) => cast(context, value, DATE)),
  year: takes(['dated'], (context, value) => datePart(context, 'year', value)),
  month: takes(['dated'], (context, value) => datePart(context, 'month', value)),
  day: takes(['dated'], (context, value) => datePart(context, 'day', value)),
  date_part: takes(['text', 'dated'], (context, unit, value) => datePart(context, String(unit.value), value)),
  date_trunc: takes(['text', 'dated'], (context, unit, value) => {
    const local = compute(
      context,
      'date_trunc',
      [unit, cast(context, value, TIMESTAMP)],
      TIMESTAMP,
      (name: string, micros: bigint) => (isInfinite(micros) ? micros : pick(TRUNCATIONS, name)(micros)),
    );
    return value.type.kind === 'timestamptz' ? cast(context, local, TIMESTAMPTZ) : local;
  }),
  calendar_hierarchy_day: either(
    ...[0, 1, 2].map((counts) => takes(['dated', ...Array(counts).fill('int')], calendarGroup)),
  ),
  timezone: takes(['text', 'dated'], (context, zone, value) => {
    const zoned = value.type.kind === 'timestamptz';
    const args = [zone, zoned ? value : cast(context, value, TIMESTAMP)];
    return compute(context, 'timezone', args, zoned ? TIMESTAMP : TIMESTAMPTZ, (name: string, micros: bigint) =>
      isInfinite(micros) ? micros : (zoned ? toLocal : toUtc)(micros, zoneNamed(name)),
    );
  }),
};
