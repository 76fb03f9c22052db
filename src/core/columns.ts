/**
 * What a column can hold, said without naming a database. Comparing a source's type with a target's
 * tells whether values need checking on the way.
 */
export type ColumnType =
  | { kind: 'boolean' }
  | { kind: 'uuid' }
  /** `parsed`: of a key that an object repeats, only the last value is kept. */
  | { kind: 'json'; parsed?: boolean }
  | IntegerType
  | DecimalType
  | { kind: 'float'; bits: 32 | 64 }
  | TextType
  | { kind: 'binary'; maxBytes?: number; padded?: boolean }
  | { kind: 'date'; finite?: boolean }
  | ClockType
  | IntervalType
  /** A type of one database, carried in its text form. `exact`: the server reads such text unchanged or fails. */
  | { kind: 'other'; name: string; exact: boolean }
  /** A type that no text form carries faithfully. */
  | { kind: 'unsupported'; remedy: string };

/** The bounds are decimal strings, because a plan is plain JSON. */
export interface IntegerType {
  kind: 'integer';
  min: string;
  max: string;
}

/** Without `size` it holds any number of digits. */
export interface DecimalType {
  kind: 'decimal';
  size?: { precision: number; scale: number };
  /** Holds NaN, and the infinities too when it has no size. */
  special?: boolean;
}

export interface TextType {
  kind: 'text';
  maxChars?: number;
  maxBytes?: number;
  padded?: boolean;
  noNul?: boolean;
  /** A field of a file, which may be the spelling of any type. */
  untyped?: boolean;
}

export interface ClockType {
  kind: 'time' | 'timetz' | 'timestamp' | 'timestamptz';
  precision: number;
  /** 24:00:00 would become midnight. */
  noEndOfDay?: boolean;
}

/** Each number is the smallest step that the column keeps of that part, or 0 where it keeps none. */
export interface IntervalType {
  kind: 'interval';
  months: number;
  micros: number;
  /** Holds `infinity` and `-infinity` too. */
  infinite?: boolean;
}

export interface Column {
  name: string;
  type: ColumnType;
  nullable: boolean;
  /** The name that it had before `--rename`. */
  sourceName?: string | undefined;
  /** The type as the column's own database spells it. */
  declared?: string;
  /** The declared type is one that another database of the same make may lack. */
  custom?: boolean;
  /** The source can hold dates or times that do not exist. This is what becomes of them. */
  invalid?: 'reject' | 'null';
  /** Of a target's column, what it gets in place of NULL. */
  ifNull?: string | undefined;
  /** Of a target's column, the bytes up to which a longer value gets a wider column. */
  growsTo?: number | undefined;
  /** Of a column of documents, the columns that the target's server fills from each. */
  fields?: Column[] | undefined;
  /** A table of its kind has it without being told. */
  implied?: boolean;
  /** The type that `--type`, or a file's manifest, gives it. */
  intended?: ColumnType | undefined;
  /** Of a file's column whose numbers or dates are not written as we write them. */
  notation?: Notation | undefined;
  /** Its type follows from today's values, and says nothing of tomorrow's. */
  inferred?: boolean;
  /** An expression of `--derive` gives its values. */
  derived?: boolean;
  /** Of a file's derived column: the columns that the expressions read, and the type that each has in them. */
  inputs?: { read: Column; typed: Column }[];
  hashed?: Hashing | undefined;
  /** It says where a row came from and when, and is no part of what the row holds. */
  audit?: boolean;
  /** Of a target's column, the value that every row of the load gets. */
  constant?: string | undefined;
  /** Of a target's column: a value that only a wider type holds has the column widened. */
  widens?: boolean;
}

interface Hashing {
  /** The column as the source reads it. */
  clear: Column;
  /** Tells keys apart, and gives none away. */
  keyId: string;
  /** The source is a file of rejects, in which the values may be hashes already. */
  keepsHashes?: boolean | undefined;
}

export type Notation = { decimal: '.' | ',' } | { dates: DateFormat };

export interface DateFormat {
  order: 'DMY' | 'MDY' | 'YMD';
  shortYear?: boolean;
  /** Nothing stands between the parts. */
  compact?: boolean;
}

/** The most that a column's values really need, where its type sets no limit. */
export interface Extent {
  bytes: number;
  /** Absent unless every value is a finite number. */
  number?: { digits: number; scale: number };
  /** Of a file's column, the type that suits its values. */
  type?: ColumnType | undefined;
}

export function integerType(bits: number, signed = true): IntegerType {
  const limit = 2n ** BigInt(signed ? bits - 1 : bits);
  return { kind: 'integer', min: signed ? String(-limit) : '0', max: String(limit - 1n) };
}

export function integerFits(inner: IntegerType, outer: IntegerType): boolean {
  return BigInt(inner.min) >= BigInt(outer.min) && BigInt(inner.max) <= BigInt(outer.max);
}

/** The narrowest of SQL's three integer types that holds the range. */
export function standardInteger(type: IntegerType): string | undefined {
  const sizes = { SMALLINT: 16, INTEGER: 32, BIGINT: 64 };
  return Object.entries(sizes).find(([, bits]) => integerFits(type, integerType(bits)))?.[0];
}

/** A size that every database accepts: PostgreSQL alone allows a scale below zero or above the precision. */
export function standardSize(type: IntegerType | DecimalType): DecimalType['size'] {
  if (type.kind === 'integer') return { precision: type.max.length, scale: 0 };
  if (!type.size) return undefined;
  const scale = Math.max(type.size.scale, 0);
  return { precision: Math.max(type.size.precision - type.size.scale, 0) + scale, scale };
}

/** The most bytes that a value's canonical text can take, or that a binary value can hold. */
export function mostBytes(type: ColumnType): number {
  switch (type.kind) {
    case 'text':
      return Math.min(type.maxBytes ?? Infinity, (type.maxChars ?? Infinity) * 4);
    case 'binary':
      return type.maxBytes ?? Infinity;
    case 'integer':
    case 'decimal':
      return (standardSize(type)?.precision ?? Infinity) + '-0.'.length;
    case 'json':
    case 'other':
    case 'unsupported':
      return Infinity;
    default:
      return 80;
  }
}

/** The type's name in manifests, plans and messages. */
export function typeName(type: ColumnType): string {
  switch (type.kind) {
    case 'integer':
      return standardInteger(type)?.toLowerCase() ?? `decimal(${type.max.length},0)`;
    case 'decimal': {
      const size = standardSize(type);
      return size ? `decimal(${size.precision},${size.scale})` : 'decimal';
    }
    case 'float':
      return type.bits === 32 ? 'real' : 'double';
    case 'text': {
      const length = type.maxChars ?? type.maxBytes;
      return length === undefined ? 'text' : `varchar(${length})`;
    }
    case 'binary':
      return type.maxBytes === undefined ? 'binary' : `binary(${type.maxBytes})`;
    case 'other':
      return 'text';
    default:
      return 'precision' in type ? `${type.kind}(${type.precision})` : type.kind;
  }
}

const NAMED_TYPES: Record<string, ColumnType> = {
  smallint: integerType(16),
  integer: integerType(32),
  int: integerType(32),
  bigint: integerType(64),
  real: { kind: 'float', bits: 32 },
  double: { kind: 'float', bits: 64 },
  float: { kind: 'float', bits: 64 },
  interval: { kind: 'interval', months: 1, micros: 1 },
  ...Object.fromEntries((['boolean', 'date', 'uuid', 'json'] as const).map((kind) => [kind, { kind }])),
};

/** The reverse of `typeName`. Undefined for what is no type. */
export function parseTypeName(text: string): ColumnType | undefined {
  const [, name = '', first, second] =
    /^(\w+)(?:\((\d{1,9})(?:,(\d{1,4}))?\))?$/.exec(text.toLowerCase().replaceAll(' ', '')) ?? [];
  const size = first === undefined ? undefined : Number(first);
  if (name === 'decimal' || name === 'numeric') {
    const scale = Number(second ?? 0);
    if (size === undefined) return { kind: 'decimal' };
    return size > 0 && scale <= size ? { kind: 'decimal', size: { precision: size, scale } } : undefined;
  }
  if (second !== undefined) return undefined;
  if (/^time(stamp)?(tz)?$/.test(name)) return { kind: name as ClockType['kind'], precision: size ?? 6 };
  if (size === 0) return undefined;
  if (name === 'text' || name === 'varchar') return { kind: 'text', ...(size && { maxChars: size }) };
  if (name === 'binary') return { kind: 'binary', ...(size && { maxBytes: size }) };
  return size === undefined && Object.hasOwn(NAMED_TYPES, name) ? NAMED_TYPES[name] : undefined;
}

export const isDated = ({ kind }: ColumnType) => kind === 'date' || kind.startsWith('timestamp');

export const isUntyped = ({ type }: Column) => type.kind === 'text' && !!type.untyped;

/** Finds by the exact name, or else by the only one that differs from it in case alone. */
export function findNamed<T extends { name: string }>(items: readonly T[], name: string): T | undefined {
  const alike = items.filter((item) => item.name.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : alike.find((item) => item.name === name);
}

/** The limit that a copy of the column keeps. A varying width in bytes is one that grows with its values. */
export function lastingLength({ maxChars, maxBytes, padded }: ColumnType & { kind: 'text' }): number | undefined {
  return maxChars ?? (padded ? maxBytes : undefined);
}

/** The one column of a source whose rows are whole documents. */
export const DOCUMENT: Column = { name: 'document', declared: 'json', type: { kind: 'json' }, nullable: false };
