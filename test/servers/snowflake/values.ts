import { compileError, lacks, SqlError } from './errors.js';
import { formatMoment, inZone, readMoment, storedMoment } from './times.js';
import { catalogName, type Type } from './types.js';

/** Values travel as DuckDB's text for them, and binary ones as hex. */
export type Value = string | null;
export type Parameters = Record<string, string>;

const NUMERIC = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i;
const notNumeric = (text: string) => new SqlError('100038', '22018', `Numeric value '${text}' is not recognized`);
const isTemporal = ({ kind }: Type) => kind === 'date' || kind.startsWith('time');
const isNumeric = ({ kind }: Type) => kind === 'fixed' || kind === 'real';

function decimalText(units: bigint, scale: number): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return (units < 0n ? '-' : '') + (scale ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

function toFixed(text: string, { precision, scale }: Type): string {
  const match = NUMERIC.exec(text.trim());
  if (!match) throw notNumeric(text);
  const [, sign, whole, fraction, exponent = 0] = match;
  const shift = scale + Number(exponent) - fraction.length;
  const [digits, power] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(shift))];
  const units = shift >= 0 ? digits * power : (digits + power / 2n) / power;
  if (units >= 10n ** BigInt(precision))
    throw new SqlError('100039', '22003', `Numeric value '${text}' is out of range`);
  return decimalText(sign === '-' ? -units : units, scale);
}

export function toBinary(text: string, format: string): string {
  if (/^UTF-?8$/i.test(format)) return Buffer.from(text).toString('hex');
  const hex = format.toUpperCase() === 'HEX';
  if (hex ? /[^\da-f]/i.test(text) || text.length % 2 : !/^[a-z\d+/]*={0,2}$/i.test(text))
    throw new SqlError(
      '100115',
      '22000',
      `The following string is not a legal ${format.toLowerCase()}-encoded value: '${text}'`,
    );
  return hex ? text : Buffer.from(text, 'base64').toString('hex');
}

/** The one numeric format here is a sign, fixed digits and an exponent. NaN and the infinities overflow it. */
function scientific(text: string, from: Type, format: string): string {
  const [, places] = /^S0\.(0+)EE$/.exec(format) ?? [];
  if (!places || from.kind !== 'real') throw lacks('other number formats');
  const value = Number(text);
  if (!Number.isFinite(value)) return format.replace(/[^.]/g, '#');
  const digits = Math.abs(value).toExponential(places.length).replace(/e\+?/, 'E');
  return ((value < 0 ? '-' : '+') + digits).padEnd(places.length + 10);
}

export function display(text: string, from: Type, parameters: Parameters, format?: string): string {
  if (isTemporal(from)) {
    const moment = readMoment(text, from.kind);
    const layout =
      format ?? (parameters[`${from.kind.toUpperCase()}_OUTPUT_FORMAT`] || parameters.TIMESTAMP_OUTPUT_FORMAT);
    return formatMoment(moment.offset === undefined ? moment : inZone(moment, parameters.TIMEZONE), layout);
  }
  if (from.kind === 'binary') {
    const encoding = (format ?? parameters.BINARY_OUTPUT_FORMAT).toLowerCase() as BufferEncoding;
    return encoding === 'hex' ? text.toUpperCase() : Buffer.from(text, 'hex').toString(encoding);
  }
  if (format) return scientific(text, from, format);
  if (from.kind === 'variant' && text.startsWith('"')) return JSON.parse(text);
  if (from.kind === 'fixed') return text.replace(/^(-?)\./, '$10.');
  return from.kind === 'real' ? text.replace(/\.0$/, '').replace(/-?nan/, 'NaN') : text;
}

/** Converts as an assignment or a cast does. */
export function convert(value: Value, from: Type, to: Type, parameters: Parameters): Value {
  if (value === null) return null;
  const textual = from.kind === 'text' || from.kind === 'variant';
  const text = from.kind === 'variant' && to.kind !== 'variant' ? display(value, from, parameters) : value;
  if (to.kind === 'text') {
    const shown = display(value, from, parameters);
    if (shown.length > to.length && [...shown].length > to.length)
      throw new SqlError('100078', '22000', `String '${shown.slice(0, 200)}' is too long and would be truncated`);
    return shown;
  }
  if (isNumeric(to) && from.kind === 'boolean') return text === 'true' ? '1' : '0';
  if (to.kind === 'fixed' && (textual || isNumeric(from))) return toFixed(text, to);
  if (to.kind === 'real' && (textual || isNumeric(from))) {
    if (!NUMERIC.test(text.trim()) && !/^[+-]?(nan|inf|infinity)$/i.test(text)) throw notNumeric(text);
    return text;
  }
  if (to.kind === 'boolean' && isNumeric(from)) return String(Number(text) !== 0);
  if (to.kind === 'boolean' && (textual || from.kind === 'boolean')) {
    if (/^(true|t|yes|y|on|1)$/i.test(text)) return 'true';
    if (/^(false|f|no|n|off|0)$/i.test(text)) return 'false';
    throw new SqlError('100037', '22018', `Boolean value '${text}' is not recognized`);
  }
  if (to.kind === 'binary' && (textual || from.kind === 'binary')) {
    const hex = textual ? toBinary(text, parameters.BINARY_INPUT_FORMAT) : text;
    if (hex.length / 2 > to.length)
      throw new SqlError('100078', '22000', `Binary value '${hex.slice(0, 200)}' is too long and would be truncated`);
    return hex;
  }
  if (isTemporal(to) && (textual || isTemporal(from))) {
    const format = parameters[`${to.kind.split('_')[0].toUpperCase()}_INPUT_FORMAT`];
    if (textual && format.toUpperCase() !== 'AUTO') throw lacks('date and time input formats other than AUTO');
    const moment = readMoment(text, to.kind);
    const local = textual || moment.offset === undefined ? moment : inZone(moment, parameters.TIMEZONE);
    return storedMoment(local, to, parameters.TIMEZONE);
  }
  if (to.kind === 'variant' && from.kind === 'variant') return text;
  throw compileError(
    '002023',
    '22000',
    `Expression type does not match column data type, expecting ${catalogName(to)} but got ${catalogName(from)}`,
  );
}

/**
 * The form that a value takes in a JSON rowset.
 * Guess: floats become text with all their digits. Infinities are sent as `inf` and `-inf`, which the driver reads as
 * NaN.
 */
export function encode(value: Value, type: Type, parameters: Parameters): Value {
  if (value === null) return null;
  if (type.kind === 'boolean') return value === 'true' ? '1' : '0';
  if (type.kind === 'variant') return value;
  if (!isTemporal(type)) return display(value, type, parameters, type.kind === 'binary' ? 'HEX' : undefined);
  const moment = readMoment(value, type.kind);
  if (type.kind === 'date') return String(moment.seconds / 86400);
  const epoch = decimalText(BigInt(moment.seconds) * 10n ** 9n + BigInt(moment.fraction), 9);
  return type.kind === 'timestamp_tz' ? `${epoch} ${inZone(moment, parameters.TIMEZONE).offset + 1440}` : epoch;
}
