import { SqlError } from '../errors.js';
import { digitsOf, MAX_INT, type SqlType, scaleOf, typeName } from './types.js';

const powers: bigint[] = [];
export function pow10(exponent: number): bigint {
  powers[exponent] ??= 10n ** BigInt(exponent);
  return powers[exponent];
}

export const abs = (value: bigint) => (value < 0n ? -value : value);

export const invalidInput = (text: string, type: string) =>
  new SqlError('22V02', `Invalid input syntax for ${type}: "${text}"`, 3681);

/** Rounds half away from zero. */
export function divideRounded(dividend: bigint, divisor: bigint): bigint {
  const quotient = (abs(dividend) * 2n + abs(divisor)) / (abs(divisor) * 2n);
  return dividend < 0n !== divisor < 0n ? -quotient : quotient;
}

export function rescale(value: bigint, from: number, to: number): bigint {
  if (from === to) return value;
  return to > from ? value * pow10(to - from) : divideRounded(value, pow10(from - to));
}

/** Refuses what an INT or NUMERIC cannot hold. -2^63 is how Vertica stores a NULL integer. */
export function checkRange(value: bigint, type: SqlType): bigint {
  const fits = type.kind === 'numeric' ? abs(value) < pow10(digitsOf(type)) : abs(value) <= MAX_INT;
  if (fits) return value;
  throw new SqlError('22003', `Value exceeds range of type ${typeName(type)}`, 5411);
}

const INTEGER = /^ *[+-]?\d+ *$/;
const DECIMAL = /^ *([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))? *$/i;

export function parseInteger(text: string, type: SqlType): bigint {
  if (!INTEGER.test(text)) throw invalidInput(text, 'integer');
  return text.length < 16 ? BigInt(Number(text)) : checkRange(BigInt(text), type);
}

export function parseNumeric(text: string, type: SqlType): bigint {
  const match = DECIMAL.exec(text);
  if (!match) throw invalidInput(text, 'numeric');
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  return checkRange(rescale(BigInt(`${sign}${whole}${fraction}`), fraction.length - +exponent, scaleOf(type)), type);
}

export function formatNumeric(value: bigint, scale: number): string {
  if (scale === 0) return String(value);
  const digits = String(abs(value)).padStart(scale + 1, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export function parseDouble(text: string): number {
  if (DECIMAL.test(text)) {
    const value = Number(text);
    if (Number.isFinite(value)) return value;
    throw new SqlError('22003', `"${text}" is out of range for type float`);
  }
  const special = /^ *([+-]?)(inf|infinity|nan) *$/i.exec(text);
  if (!special) throw invalidInput(text, 'float');
  if (special[2]?.toLowerCase() === 'nan') return Number.NaN;
  return special[1] === '-' ? -Infinity : Infinity;
}

/** C's `%.15g`, which loses the last digits of most doubles. */
export function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const [mantissa = '', power = ''] = value.toExponential(14).split('e');
  const exponent = Number(power);
  if (exponent >= -4 && exponent < 15) return String(Number(value.toPrecision(15)));
  return `${mantissa.replace(/\.?0+$/, '')}e${power[0]}${power.slice(1).padStart(2, '0')}`;
}
