// The type and notation that a column's values settle. Where they leave a doubt, the user is asked.
import { type ColumnType, integerType, type Notation } from '../core/columns.js';
import { BulkhaulError, excerpt } from '../core/errors.js';
import type { ColumnProfile, Conventions, Example, Readings } from './profile.js';

/** The most digits that every target's exact numbers hold. */
const MAX_DIGITS = 38;
const SMALL_DIGITS = 18;

export interface Evidence {
  name: string;
  profile: ColumnProfile;
  given: Conventions;
  /** The file has signs of a place where a point groups thousands. */
  pointMayGroup: boolean;
}

export const isNumeric = ({ kind }: ColumnType) => ['integer', 'decimal', 'float'].includes(kind);
export const isDated = ({ kind }: ColumnType) => kind === 'date' || kind.startsWith('timestamp');

function ambiguity({ name }: Evidence, { text, place }: Example, doubt: string, remedy: string): BulkhaulError {
  return new BulkhaulError(`${place}, column "${name}": ${excerpt(text)} ${doubt}`, {
    code: 'ambiguous_file',
    side: 'source',
    remedy: `${remedy}, or for a new table --type ${name}=text`,
  });
}

const commoner = <K extends string>({ keys: [first, second], counts }: Readings<K>) =>
  counts[second] > counts[first] ? second : first;

function settleDecimal(evidence: Evidence): '.' | ',' {
  const { profile, given, pointMayGroup } = evidence;
  const { needed, twofold, local } = profile.numbers;
  if (given.decimal) return given.decimal;
  const decimal = commoner(profile.numbers);
  // 192.168.100.200 has the form of a number whose thousands are grouped.
  const onlyGrouped = decimal === ',' && !profile.hasDecimalComma && local;
  const open = needed.length === 2 || (needed.length === 0 && (pointMayGroup || profile.hasDecimalComma));
  const example = onlyGrouped || (open && twofold);
  if (!example) return decimal;
  const doubt = 'could have a decimal separator or a thousands separator';
  throw ambiguity(evidence, example, doubt, 'Give --decimal-separator . or --decimal-separator ,');
}

/** How the column must be read to give that type. Undefined where it can be taken as it is. */
export function settleNotation(evidence: Evidence, type: ColumnType): Notation | undefined {
  const { profile, given } = evidence;
  if (isNumeric(type)) {
    const decimal = settleDecimal(evidence);
    return decimal === ',' || profile.numbers.local || given.decimal ? { decimal } : undefined;
  }
  if (!isDated(type)) return undefined;
  if (given.dates) return { dates: given.dates };
  const { needed, twofold, local } = profile.dates;
  if (twofold && needed.length !== 1) {
    throw ambiguity(
      evidence,
      twofold,
      'could have the day or the month first',
      'Give --date-format DD/MM/YYYY or MM/DD/YYYY',
    );
  }
  return local && { dates: { order: commoner(profile.dates) } };
}

const readsAll = <K extends string>(readings: Readings<K>, values: number) =>
  readings.counts[commoner(readings)] === values;

function numberType(evidence: Evidence): ColumnType | undefined {
  const { profile } = evidence;
  const { digits, scale } = profile.sizes[settleDecimal(evidence)];
  if (scale === 0 && !profile.exceedsBigint) return integerType(64);
  // The spare digits cost nothing, and leave room for tomorrow's values.
  const precision = [SMALL_DIGITS, MAX_DIGITS].find((most) => digits + scale <= most);
  if (precision) return { kind: 'decimal', size: { precision, scale } };
  return profile.hasExponent && !profile.exceedsDouble ? { kind: 'float', bits: 64 } : undefined;
}

/** The type that holds every value unchanged. Undefined where only text does. */
export function inferType(evidence: Evidence): ColumnType | undefined {
  const { values, numbers, dates, moments, booleans, times, coded } = evidence.profile;
  if (values === 0) return { kind: 'text' };
  if (booleans === values) return { kind: 'boolean' };
  if (times === values) return { kind: 'time', precision: 6 };
  if (readsAll(dates, values)) {
    if (moments.date === values) return { kind: 'date' };
    if (moments.timestamptz === values) return { kind: 'timestamptz', precision: 6 };
    if (moments.timestamptz === 0) return { kind: 'timestamp', precision: 6 };
  }
  return readsAll(numbers, values) && !coded ? numberType(evidence) : undefined;
}

/** For a column that is text although most of its values are not. */
export function whyText({ name, profile }: Evidence): string | undefined {
  const { values, numbers, dates, misfits, coded } = profile;
  const kind = numbers.total * 2 >= values && !coded ? 'number' : dates.total * 2 >= values ? 'date' : undefined;
  if (!kind || values === 0) return undefined;
  const misfit = misfits[kind];
  const cause = misfit
    ? `${excerpt(misfit.text)} (${misfit.place}) is no ${kind}`
    : `no one type holds all of its ${kind}s as they are written`;
  return `Column "${name}" is text, because ${cause}. Correct that, or give --null or --type.`;
}
