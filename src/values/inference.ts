// The type and notation that a column's values settle. Where they leave a doubt, the user is asked.

import { type ColumnType, integerType, isDated, type Notation } from '../core/columns.js';
import { type BulkhaulError, excerpt, sourceError } from '../core/errors.js';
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

function ambiguity({ name }: Evidence, { text, place }: Example, doubt: string, remedy: string): BulkhaulError {
  return sourceError(
    'ambiguous_file',
    `${place}, column "${name}": ${excerpt(text)} ${doubt}`,
    `${remedy}, or for a new table --type ${name}=text`,
  );
}

const commoner = <K extends string>({ keys: [first, second], counts }: Readings<K>) =>
  counts[second] > counts[first] ? second : first;

function separatorDoubt(evidence: Evidence, example: Example): BulkhaulError {
  const doubt = 'could have a decimal separator or a thousands separator';
  return ambiguity(evidence, example, doubt, 'Give --decimal-separator . or --decimal-separator ,');
}

function settleDecimal(evidence: Evidence): '.' | ',' {
  const { profile, given, pointMayGroup } = evidence;
  const { needed, twofold } = profile.numbers;
  if (given.decimal) return given.decimal;
  const open = needed.length === 2 || (needed.length === 0 && (pointMayGroup || profile.decimalCommas > 0));
  if (open && twofold) throw separatorDoubt(evidence, twofold);
  return commoner(profile.numbers);
}

/** A few values such as 2,2 among whole numbers are more likely lists. */
export const hasFewCommas = ({ decimalCommas, values }: ColumnProfile) =>
  decimalCommas > 0 && 2 * decimalCommas < values;

const mayBeLists = ({ profile, given, pointMayGroup }: Evidence) =>
  !given.decimal && !pointMayGroup && hasFewCommas(profile) && commoner(profile.numbers) === ',';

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
  if (twofold && needed.length !== 1)
    throw ambiguity(
      evidence,
      twofold,
      'could have the day or the month first',
      'Give --date-format DD/MM/YYYY or MM/DD/YYYY',
    );
  return local && { dates: { order: commoner(profile.dates) } };
}

const readsAll = <K extends string>(readings: Readings<K>, values: number) =>
  readings.counts[commoner(readings)] === values;

const whyVersions = ({ name, profile: { versions, sizes }, given }: Evidence) =>
  given.decimal || sizes['.'].scale !== 2 ? undefined : versions.reason(name);

function numberType(evidence: Evidence): ColumnType | undefined {
  const { profile, given } = evidence;
  if (mayBeLists(evidence) || whyVersions(evidence) || profile.addresses === profile.values) return undefined;
  const { digits, scale } = profile.sizes[settleDecimal(evidence)];
  const { local, needed } = profile.numbers;
  // 1,234 is a whole number only if some value, such as 1,234,567, can be read in no other way.
  if (scale === 0 && !given.decimal && needed.length !== 1 && local && /\d[.,]\d{3}/.test(local.text))
    throw separatorDoubt(evidence, local);
  if (scale === 0 && !profile.exceedsBigint) return integerType(64);
  // The spare digits cost nothing, and leave room for tomorrow's values.
  const precision = [SMALL_DIGITS, MAX_DIGITS].find((most) => digits + scale <= most);
  if (precision) return { kind: 'decimal', size: { precision, scale } };
  return profile.hasExponent && !profile.exceedsDouble ? { kind: 'float', bits: 64 } : undefined;
}

/** The type that holds every value unchanged. Undefined where only text does. */
export function inferType(evidence: Evidence): ColumnType | undefined {
  const { values, numbers, dates, moments, booleans, letters, times, coded, codedDate } = evidence.profile;
  if (values === 0) return { kind: 'text' };
  if (booleans === values || (letters.t > 0 && letters.f > 0 && letters.t + letters.f === values))
    return { kind: 'boolean' };
  if (times === values) return { kind: 'time', precision: 6 };
  if (readsAll(dates, values) && !codedDate) {
    if (moments.date === values) return { kind: 'date' };
    if (moments.timestamptz === values) return { kind: 'timestamptz', precision: 6 };
    if (moments.timestamptz === 0) return { kind: 'timestamp', precision: 6 };
  }
  return readsAll(numbers, values) && !coded ? numberType(evidence) : undefined;
}

/** Files need not share a convention, so one cannot settle what another leaves in doubt. */
export function checkSettledInEach(evidence: Evidence, type: ColumnType): void {
  const { profile, pointMayGroup } = evidence;
  const { numbers, dates } = profile;
  const mayDiffer = isNumeric(type) && numbers.needed.length > 0 && (pointMayGroup || numbers.local);
  const example = isDated(type) ? dates.unsettled : mayDiffer && numbers.unsettled;
  if (!example) return;
  const dayFirst = commoner(dates) === 'DMY';
  const [reading, option] = isDated(type)
    ? [`the ${dayFirst ? 'day' : 'month'} first`, `--date-format ${dayFirst ? 'DD/MM' : 'MM/DD'}/YYYY`]
    : [`"${commoner(numbers)}" before the decimals`, `--decimal-separator ${commoner(numbers)}`];
  const doubt = `can be read in two ways, and only other files show ${reading}`;
  throw ambiguity(evidence, example, doubt, `Load the files separately if they differ. Otherwise give ${option}`);
}

/** For a column that is text although most of its values are not. */
export function whyText(evidence: Evidence): string | undefined {
  const { name, profile } = evidence;
  const { values, numbers, dates, misfits, coded } = profile;
  const kind = numbers.total * 2 >= values && !coded ? 'number' : dates.total * 2 >= values ? 'date' : undefined;
  if (!kind || values === 0) return undefined;
  const misfit = misfits[kind];
  const sign = !misfit && whyVersions(evidence);
  if (sign)
    return `Column "${name}" is text, because ${sign}. If they are numbers, give --type or --decimal-separator.`;
  if (profile.addresses === values) return undefined;
  if (!misfit && numbers.local && mayBeLists(evidence))
    return `Column "${name}" is text, because few of its values have a comma, as ${excerpt(numbers.local.text)} does. If they are numbers, give --type or --decimal-separator.`;
  if (!misfit && kind === 'date' && profile.codedDate)
    return `Column "${name}" is text, because its values may be codes or spans of hours. If they are dates, give --type or --date-format.`;
  const cause = misfit
    ? `${excerpt(misfit.text)} (${misfit.place}) is no ${kind}`
    : `no one type holds all of its ${kind}s as they are written`;
  return `Column "${name}" is text, because ${cause}. Correct that, or give --null or --type.`;
}
