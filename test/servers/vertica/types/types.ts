export type IntervalField = 'year' | 'month' | 'day' | 'hour' | 'minute' | 'second';

const OIDS = {
  unknown: 4,
  boolean: 5,
  int: 6,
  float: 7,
  char: 8,
  varchar: 9,
  date: 10,
  time: 11,
  timestamp: 12,
  timestamptz: 13,
  interval: 14,
  timetz: 15,
  numeric: 16,
  varbinary: 17,
  uuid: 20,
  intervalym: 114,
  'long varchar': 115,
  'long varbinary': 116,
  binary: 117,
  geometry: 116,
};

export type Kind = keyof typeof OIDS;

export interface SqlType {
  kind: Kind;
  /** Width in bytes. */
  length?: number;
  /** Digits of a NUMERIC, or of the fraction of a second. */
  precision?: number;
  scale?: number;
  range?: [IntervalField, IntervalField];
  /** GEOGRAPHY, which here differs from GEOMETRY only in name. */
  geographic?: boolean;
}

/**
 * FLOAT is a number. Text, binary, UUID and GEOMETRY are byte strings (CHAR without its padding). The rest are
 * bigints: NUMERIC unscaled, DATE in days and timestamps in microseconds since 2000, TIMETZ packed as on the wire.
 */
export type Value = boolean | number | bigint | string;

export const MAX_INT = 2n ** 63n - 1n;
export const MAX_WIDTH = 65_000;
export const MAX_LONG_WIDTH = 32_000_000;
export const MAX_PRECISION = 1024;

export const UNKNOWN: SqlType = { kind: 'unknown' };
export const BOOLEAN: SqlType = { kind: 'boolean' };
export const INT: SqlType = { kind: 'int' };
export const FLOAT: SqlType = { kind: 'float' };
export const DATE: SqlType = { kind: 'date' };
export const TIMESTAMP: SqlType = { kind: 'timestamp' };
export const TIMESTAMPTZ: SqlType = { kind: 'timestamptz' };
export const INTERVAL: SqlType = { kind: 'interval', range: ['day', 'second'] };

export const numeric = (precision: number, scale: number): SqlType => ({
  kind: 'numeric',
  precision: Math.min(precision, MAX_PRECISION),
  scale: Math.min(scale, MAX_PRECISION),
});
export const varchar = (length: number): SqlType => sized('varchar', length);
export const varbinary = (length: number): SqlType => sized('varbinary', length);

function sized(kind: 'varchar' | 'varbinary', length: number): SqlType {
  return length > MAX_WIDTH ? { kind: `long ${kind}`, length: Math.min(length, MAX_LONG_WIDTH) } : { kind, length };
}

export const isText = ({ kind }: SqlType) => kind === 'varchar' || kind === 'char' || kind === 'long varchar';
export const isBinary = ({ kind }: SqlType) => kind === 'varbinary' || kind === 'binary' || kind === 'long varbinary';
export const isExact = ({ kind }: SqlType) => kind === 'int' || kind === 'numeric';
export const isNumber = (type: SqlType) => isExact(type) || type.kind === 'float';
export const isTimestamp = ({ kind }: SqlType) => kind === 'timestamp' || kind === 'timestamptz';
export const isDated = (type: SqlType) => type.kind === 'date' || isTimestamp(type);
export const isInterval = ({ kind }: SqlType) => kind === 'interval' || kind === 'intervalym';

export const baseName = (type: SqlType) => (type.geographic ? 'geography' : type.kind);
export const oidOf = (type: SqlType) => OIDS[type.kind];
export const widthOf = (type: SqlType) => type.length ?? 0;
export const scaleOf = (type: SqlType) => type.scale ?? 0;
export const digitsOf = (type: SqlType) => (type.kind === 'int' ? 19 : (type.precision ?? 0));

export const INTERVAL_FIELDS: IntervalField[] = ['year', 'month', 'day', 'hour', 'minute', 'second'];
const FIELD_BITS = { year: 18, month: 17, day: 19, hour: 26, minute: 27, second: 28 };

export function fieldsOf(type: SqlType): IntervalField[] {
  const [first, last] = type.range ?? ['day', 'second'];
  return INTERVAL_FIELDS.slice(INTERVAL_FIELDS.indexOf(first), INTERVAL_FIELDS.indexOf(last) + 1);
}

export function modifierOf(type: SqlType): number {
  if (type.length !== undefined) return type.length + 4;
  if (type.kind === 'numeric') return ((digitsOf(type) << 16) | scaleOf(type)) + 4;
  if (!isInterval(type)) return type.precision ?? -1;
  const precision = type.range?.[1] === 'second' ? (type.precision ?? 6) : 0;
  return fieldsOf(type).reduce((bits, field) => bits | (1 << FIELD_BITS[field]), precision);
}

/** Bytes of a fixed-size type, or -1. */
export function sizeOf(type: SqlType): number {
  if (type.length !== undefined || type.kind === 'numeric' || type.kind === 'unknown') return -1;
  return type.kind === 'boolean' ? 1 : type.kind === 'uuid' ? 16 : 8;
}

/** The spelling of `v_catalog.columns.data_type`. */
export function typeName(type: SqlType): string {
  if (type.length !== undefined) return `${baseName(type)}(${type.length})`;
  if (type.kind === 'numeric') return `numeric(${type.precision},${type.scale})`;
  const precision = type.precision === undefined ? '' : `(${type.precision})`;
  if (!type.range) return type.kind + precision;
  const range = [...new Set(type.range)].join(' to ');
  return `interval${range === 'day to second' ? '' : ` ${range}`}${precision}`;
}
