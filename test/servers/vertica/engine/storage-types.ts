import { BIGINT, BOOLEAN, DOUBLE, VARCHAR } from '@duckdb/node-api';
import { abs } from '../types/numbers.js';
import { digitsOf, type SqlType, type Value } from '../types/types.js';

/**
 * DuckDB holds every value as one of four plain types. Its own dates, decimals and strings have other ranges and
 * rules than Vertica's, and would leak them.
 */
export const STORAGE_TYPES = { BIGINT, BOOLEAN, DOUBLE, VARCHAR };
export type StorageType = keyof typeof STORAGE_TYPES;

export const isWideNumeric = (type: SqlType) => type.kind === 'numeric' && digitsOf(type) > 18;

export function storageType(type: SqlType): StorageType {
  if (type.kind === 'boolean') return 'BOOLEAN';
  if (type.kind === 'float') return 'DOUBLE';
  const textual = type.length !== undefined || type.kind === 'uuid' || type.kind === 'unknown';
  return textual || isWideNumeric(type) ? 'VARCHAR' : 'BIGINT';
}

const LENGTH_BIAS = 5000;
const complement = (digits: string) => digits.replace(/\d/g, (digit) => String(9 - Number(digit)));

/** A wide NUMERIC becomes text that sorts as the number does: a biased digit count, then the digits. */
export function encodeWide(value: bigint): string {
  const digits = String(abs(value));
  return value < 0n ? `${LENGTH_BIAS - digits.length}${complement(digits)}` : `${LENGTH_BIAS + digits.length}${digits}`;
}

export function decodeWide(text: string): bigint {
  return Number(text.slice(0, 4)) < LENGTH_BIAS ? -BigInt(complement(text.slice(4))) : BigInt(text.slice(4));
}

export type Cells = (Value | null)[];

export const toStorage = (values: Cells, type: SqlType): Cells =>
  isWideNumeric(type) ? values.map((value) => (value === null ? null : encodeWide(value as bigint))) : values;

export const fromStorage = (values: Cells, type: SqlType): Cells =>
  isWideNumeric(type) ? values.map((value) => (value === null ? null : decodeWide(value as string))) : values;

export function quote(text: string): string {
  const literal = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\0') ? `decode(unhex('${Buffer.from(text).toString('hex')}'))` : literal;
}

export function storageLiteral(value: Value | null, type: SqlType): string {
  const [stored = null] = toStorage([value], type);
  const text = stored === null ? 'NULL' : quote(Object.is(stored, -0) ? '-0' : String(stored));
  return `${text}::${storageType(type)}`;
}
