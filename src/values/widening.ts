// Types that hold all the values of a column, and more.
import {
  type Column,
  type ColumnType,
  type DecimalType,
  type IntegerType,
  integerFits,
  integerType,
  mostBytes,
  standardSize,
  type TextType,
} from '../core/columns.js';
import { BulkhaulError } from '../core/errors.js';
import { stalePlan } from '../core/guards.js';
import { mapping } from './mapping.js';
import { parseDecimal } from './numbers.js';
import { BadValue } from './rule.js';

const MOST_DIGITS = 38;

const isExact = (type: ColumnType): type is IntegerType | DecimalType =>
  type.kind === 'integer' || type.kind === 'decimal';

function widerNumber(have: IntegerType | DecimalType, need: IntegerType | DecimalType): ColumnType {
  if (have.kind === 'integer' && need.kind === 'integer') {
    if (integerFits(need, have)) return have;
    if (integerFits(have, need)) return need;
  }
  const [ours, theirs] = [standardSize(have), standardSize(need)];
  if (!ours) return have;
  if (!theirs) return { kind: 'decimal' };
  const scale = Math.max(ours.scale, theirs.scale);
  const precision = Math.max(ours.precision - ours.scale, theirs.precision - theirs.scale) + scale;
  return have.kind === 'decimal' && precision === ours.precision
    ? have
    : { kind: 'decimal', size: { precision, scale } };
}

function widerText(have: TextType, need: TextType): ColumnType {
  const [unit, needed] =
    have.maxChars === undefined
      ? (['maxBytes', mostBytes(need)] as const)
      : (['maxChars', need.maxChars ?? mostBytes(need)] as const);
  if (needed <= (have[unit] ?? Infinity)) return have;
  return needed === Infinity ? { kind: 'text' } : { kind: 'text', [unit]: needed };
}

/** The narrowest type that holds both. It is `have` itself where that does, and undefined where none does without loss. */
export function widerType(have: ColumnType, need: ColumnType): ColumnType | undefined {
  if (isExact(have) && isExact(need)) return widerNumber(have, need);
  if ('padded' in have && have.padded) return undefined;
  if (have.kind === 'text' && need.kind === 'text') return widerText(have, need);
  if (have.kind === 'binary' && need.kind === 'binary')
    return mostBytes(need) > mostBytes(have) ? { ...need, padded: false } : have;
  if (have.kind === 'float' && need.kind === 'float') return need.bits > have.bits ? need : have;
  if (have.kind === 'date' && need.kind === 'timestamp') return need;
  if (have.kind === 'timestamp' && need.kind === 'date') return have;
  if ('precision' in have && 'precision' in need && have.kind === need.kind)
    return need.precision > have.precision ? need : have;
  return undefined;
}

function numberFor(text: string, have: ColumnType): ColumnType {
  const { digits, exponent } = parseDecimal(text);
  const [whole, scale] = [Math.max(digits.length + exponent, 1), Math.max(-exponent, 0)];
  if (have.kind === 'integer' && scale === 0 && whole < 19) return integerType(64);
  return { kind: 'decimal', size: { precision: whole + scale, scale } };
}

/** Of the same kind as `have`, with room for a text to grow. */
function typeFor(text: string, have: ColumnType): ColumnType | undefined {
  if (isExact(have)) return numberFor(text, have);
  if (have.kind === 'text')
    return { ...have, [have.maxChars === undefined ? 'maxBytes' : 'maxChars']: 2 * Buffer.byteLength(text) };
  if (have.kind === 'binary') return { ...have, maxBytes: text.length };
  if (have.kind === 'float') return { kind: 'float', bits: 64 };
  if (have.kind === 'date') return { kind: 'timestamp', precision: 6 };
  return 'precision' in have ? { ...have, precision: /\.\d{6}0*[1-9]/.test(text) ? 9 : 6 } : undefined;
}

/** A type that holds a value which the column does not, if the column's size is all that is wrong. */
export function neededFor(text: string, from: Column, to: Column): ColumnType | undefined {
  try {
    const type = typeFor(text, to.type);
    if (!type || (widerType(to.type, type) ?? to.type) === to.type) return undefined;
    mapping(from, { ...to, type })?.convert(text);
    return type;
  } catch (error) {
    if (error instanceof BadValue || error instanceof BulkhaulError) return undefined;
    throw error;
  }
}

/** Leaves room for the next larger value, and leaves the rest of the digits to a fraction that may grow. */
export function withSpareDigits(type: ColumnType): ColumnType {
  const size = type.kind === 'decimal' && type.size;
  if (!size) return type;
  const roomy = size.precision <= 18 ? 18 : Math.min(18 + size.scale, MOST_DIGITS);
  return { kind: 'decimal', size: { ...size, precision: Math.max(size.precision, roomy) } };
}

/** For a database that cannot change a column's scale: a decimal of so many digits, with room for a longer fraction. */
export function withSpareScale(
  { digits, scale }: { digits: number; scale: number },
  precision: number,
): ColumnType | undefined {
  const roomy = Math.max(scale + 3, 6);
  return digits + roomy + 3 <= precision ? { kind: 'decimal', size: { precision, scale: roomy } } : undefined;
}

/** Has the table planned again, with columns that hold these types. */
export function needsWider(needs: [column: Column, type: ColumnType][]): BulkhaulError {
  const [{ name, declared }] = needs[0] as [Column, ColumnType];
  const lesson = { needs: needs.map(([column, type]): [string, ColumnType] => [column.name, type]) };
  return stalePlan(`A value needs more room than "${name}" has as ${declared}`, lesson);
}
