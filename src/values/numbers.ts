import { type ColumnType, type DecimalType, type IntegerType, integerFits, integerType } from '../core/columns.js';
import { plural } from '../core/units.js';
import { allBut, BadValue, type Mapping } from './rule.js';

/** `digits` times ten to the `exponent`, with no zero at either end of the digits. */
interface Decimal {
  sign: '' | '-';
  digits: string;
  exponent: number;
}

const NUMBER = /^\s*([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,5}))?\s*$/i;
const NUMERIC_KINDS = ['integer', 'decimal', 'float', 'text'];

export function parseDecimal(text: string): Decimal {
  const [, sign, whole, fraction = '', exponent = '0'] = NUMBER.exec(text) ?? [];
  if (whole === undefined) throw new BadValue('is not a plain number', 'for a file give --decimal-separator or --null');
  const all = (whole + fraction).replace(/^0+/, '');
  let length = all.length;
  while (all[length - 1] === '0') length--;
  if (length === 0) return { sign: '', digits: '', exponent: 0 };
  const shift = Number(exponent) - fraction.length + all.length - length;
  return { sign: sign === '-' ? '-' : '', digits: all.slice(0, length), exponent: shift };
}

function plainText({ sign, digits, exponent }: Decimal): string {
  if (exponent >= 0) return sign + (digits + '0'.repeat(exponent) || '0');
  const padded = digits.padStart(1 - exponent, '0');
  return `${sign}${padded.slice(0, exponent)}.${padded.slice(exponent)}`;
}

function specialText(text: string): string | undefined {
  if (/^nan$/i.test(text)) return 'NaN';
  return /^[+-]?inf(inity)?$/i.test(text) ? `${text.startsWith('-') ? '-' : ''}Infinity` : undefined;
}

/** A large float prints fewer digits than the whole number that it is. */
function exactValue(text: string, from: ColumnType): Decimal {
  const value = from.kind === 'float' && (from.bits === 32 ? Math.fround(Number(text)) : Number(text));
  return parseDecimal(Number.isInteger(value) ? String(BigInt(value)) : text);
}

export function toInteger(from: ColumnType, to: IntegerType): Mapping {
  const [min, max] = [BigInt(to.min), BigInt(to.max)];
  const outOfRange = `is outside the column's range, ${min} to ${max}`;
  if (from.kind === 'boolean') return { convert: (text) => (text === 'true' ? '1' : '0') };
  if (from.kind === 'integer' && integerFits(from, to)) return 'lossless';
  if (from.kind === 'integer' && integerFits(from, { ...to, min: String(min - 1n) }))
    return allBut(from.min, outOfRange);
  if (!NUMERIC_KINDS.includes(from.kind)) return 'refused';
  return {
    screen: { test: min < 0n ? 'signed' : 'unsigned', whole: to.max.length - 1, scale: 0 },
    convert(text) {
      const number = exactValue(text, from);
      if (number.exponent < 0) throw new BadValue('has a fraction, which would be rounded away');
      const value = number.digits.length + number.exponent > 40 ? undefined : BigInt(plainText(number));
      if (value === undefined || value < min || value > max) throw new BadValue(outOfRange);
      return String(value);
    },
  };
}

export function toDecimal(from: ColumnType, to: DecimalType): Mapping {
  if (!NUMERIC_KINDS.includes(from.kind)) return 'refused';
  const scale = to.size?.scale ?? Infinity;
  const whole = to.size ? to.size.precision - scale : Infinity;
  if (from.kind === 'integer' && from.max.length <= whole && scale >= 0) return 'lossless';
  if (from.kind === 'decimal') {
    const { size } = from;
    const fits = !to.size || (size && size.scale <= scale && size.precision - size.scale <= whole);
    if (fits) return from.special && !to.special ? allBut('NaN', 'is not a number') : 'lossless';
  }
  return {
    screen: { test: 'signed', whole, scale },
    convert(text) {
      const special = specialText(text);
      if (special && to.special && (special === 'NaN' || !to.size)) return special;
      const number = exactValue(text, from);
      if (!number.digits) return '0';
      if (-number.exponent > scale) throw new BadValue(`would be rounded to ${plural(scale, 'decimal place')}`);
      if (number.digits.length + number.exponent > whole)
        throw new BadValue(`has more than ${whole} digits before the point`);
      return plainText(number);
    },
  };
}

export function toFloat(from: ColumnType, bits: 32 | 64): Mapping {
  if (!NUMERIC_KINDS.includes(from.kind)) return 'refused';
  const safeDigits = bits === 32 ? 6 : 15;
  if (from.kind === 'float' && from.bits <= bits) return 'lossless';
  if (from.kind === 'integer' && integerFits(from, integerType(bits === 32 ? 24 : 53))) return 'lossless';
  return {
    screen: { test: 'float', digits: safeDigits, longer: bits === 64 },
    convert(text) {
      const special = specialText(text);
      if (special) return special;
      const number = parseDecimal(text);
      const stored = bits === 32 ? Math.fround(Number(text)) : Number(text);
      // A float holds a number if it gives the same digits back when asked for as many.
      const spellings = [stored.toPrecision(Math.min(Math.max(number.digits.length, 1), 100)), String(stored)];
      const same = ({ digits, exponent }: Decimal) => digits === number.digits && exponent === number.exponent;
      // The zeros that end a whole number are digits too, unless a float or an exponent stands in for them.
      const written = from.kind !== 'float' && number.exponent >= 0 && !/e/i.test(text);
      const holds = () =>
        written ? BigInt(stored) === BigInt(plainText(number)) : spellings.map(parseDecimal).some(same);
      if (Number.isFinite(stored) && holds()) return text.trim();
      throw new BadValue(`would be rounded to fit a ${bits}-bit float`);
    },
  };
}

export function toBoolean(from: ColumnType): Mapping {
  if (from.kind === 'boolean') return 'lossless';
  if (from.kind !== 'text' && from.kind !== 'integer') return 'refused';
  return {
    screen: { test: 'truth' },
    convert(text) {
      if (/^(t|true|y|yes|1)$/i.test(text.trim())) return 'true';
      if (/^(f|false|n|no|0)$/i.test(text.trim())) return 'false';
      throw new BadValue('is neither true nor false');
    },
  };
}
