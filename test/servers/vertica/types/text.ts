import { cutText, trimEnd } from '../bytes.js';
import { SqlError } from '../errors.js';
import {
  formatDate,
  formatTime,
  formatTimestamp,
  formatTimeTz,
  parseDate,
  parseTime,
  parseTimestamp,
} from './datetime.js';
import { formatInterval, parseInterval } from './interval.js';
import { formatDouble, formatNumeric, invalidInput, parseDouble, parseInteger, parseNumeric } from './numbers.js';
import { isText, type SqlType, scaleOf, typeName, type Value, widthOf } from './types.js';
import type { Zone } from './zone.js';

/** The session settings that change how values are read and printed. */
export interface Style {
  zone: Zone;
  intervalUnits: boolean;
}

export type Overflow = 'cut' | 'refuse';

/** Fits a text or binary value to its type's width. */
export function fitWidth(bytes: string, type: SqlType, overflow: Overflow): string {
  const width = widthOf(type);
  let value = type.kind === 'char' ? trimEnd(bytes) : bytes;
  if (value.length > width) {
    if (overflow === 'refuse') {
      throw new SqlError('22001', `String of ${value.length} octets is too long for type ${typeName(type)}`, 4800);
    }
    value = isText(type) ? cutText(value, width) : value.slice(0, width);
  }
  return type.kind === 'binary' ? value.padEnd(width, '\0') : value;
}

export function parseHex(text: string): string {
  const digits = /^0x/i.test(text) ? text.slice(2) : text;
  if (/[^0-9a-f]/i.test(digits)) throw invalidInput(text, 'hex string');
  return Buffer.from(digits.length % 2 ? `0${digits}` : digits, 'hex').toString('latin1');
}

const unescapeOctal = (text: string) =>
  text.replace(/\\(\\|[0-3][0-7]{2})/g, (_, code) =>
    code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 8)),
  );

const escapeOctal = (bytes: string) =>
  bytes.replace(/[^ -~]|\\/g, (byte) => `\\${byte === '\\' ? byte : byte.charCodeAt(0).toString(8).padStart(3, '0')}`);

function parseBoolean(text: string): boolean {
  if (/^ *(t|true|y|yes|1) *$/i.test(text)) return true;
  if (/^ *(f|false|n|no|0) *$/i.test(text)) return false;
  throw invalidInput(text, 'boolean');
}

function parseUuid(text: string): string {
  const digits = text.replace(/^\{(.*)\}$/, '$1').replaceAll('-', '');
  if (!/^[0-9a-f]{32}$/i.test(digits)) throw invalidInput(text, 'uuid');
  return digits.toLowerCase().replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export function parserFor(type: SqlType, { zone }: Style, overflow: Overflow): (text: string) => Value {
  switch (type.kind) {
    case 'boolean':
      return parseBoolean;
    case 'int':
      return (text) => parseInteger(text, type);
    case 'float':
      return parseDouble;
    case 'numeric':
      return (text) => parseNumeric(text, type);
    case 'date':
      return parseDate;
    case 'time':
    case 'timetz':
      return (text) => parseTime(text, type, zone);
    case 'timestamp':
    case 'timestamptz':
      return (text) => parseTimestamp(text, type, zone);
    case 'interval':
    case 'intervalym':
      return (text) => parseInterval(text, type);
    case 'uuid':
      return parseUuid;
    case 'binary':
    case 'varbinary':
    case 'long varbinary':
      return (text) => fitWidth(unescapeOctal(text), type, overflow);
    case 'geometry':
      return (text) => {
        throw invalidInput(text, 'geometry');
      };
    default:
      return (text) => fitWidth(text, type, overflow);
  }
}

export function formatterFor(type: SqlType, style: Style): (value: Value) => string {
  switch (type.kind) {
    case 'boolean':
      return (value) => (value ? 't' : 'f');
    case 'float':
      return (value) => formatDouble(value as number);
    case 'numeric':
      return (value) => formatNumeric(value as bigint, scaleOf(type));
    case 'char':
      return (value) => (value as string).padEnd(widthOf(type));
    case 'date':
      return (value) => formatDate(value as bigint);
    case 'time':
      return (value) => formatTime(value as bigint);
    case 'timetz':
      return (value) => formatTimeTz(value as bigint);
    case 'timestamp':
      return (value) => formatTimestamp(value as bigint);
    case 'timestamptz':
      return (value) => formatTimestamp(value as bigint, style.zone);
    case 'interval':
    case 'intervalym':
      return (value) => formatInterval(value as bigint, type, style.intervalUnits);
    case 'binary':
    case 'varbinary':
    case 'long varbinary':
    case 'geometry':
      return (value) => escapeOctal(value as string);
    default:
      return String;
  }
}
