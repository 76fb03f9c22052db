import { SqlError } from '../errors.js';
import {
  INTERVAL_FIELDS,
  type IntervalField,
  type Kind,
  MAX_LONG_WIDTH,
  MAX_PRECISION,
  MAX_WIDTH,
  numeric,
  type SqlType,
} from '../types/types.js';
import type { Cursor } from './cursor.js';

/** Longer spellings come before their prefixes. */
const SPELLINGS: [Kind, ...string[]][] = [
  ['int', 'int', 'integer', 'bigint', 'int8', 'smallint', 'tinyint'],
  ['varchar', 'varchar', 'varchar2', 'character varying'],
  ['boolean', 'boolean', 'bool'],
  ['float', 'float', 'float8', 'real', 'double precision'],
  ['numeric', 'numeric', 'decimal', 'number', 'money'],
  ['char', 'char', 'character'],
  ['long varchar', 'long varchar'],
  ['long varbinary', 'long varbinary'],
  ['varbinary', 'varbinary', 'binary varying', 'bytea', 'raw'],
  ['binary', 'binary'],
  ['date', 'date'],
  ['time', 'time'],
  ['timetz', 'timetz'],
  ['timestamp', 'timestamp', 'datetime', 'smalldatetime'],
  ['timestamptz', 'timestamptz'],
  ['interval', 'interval'],
  ['uuid', 'uuid'],
  ['geometry', 'geometry', 'geography'],
];

const WIDTHS: Partial<Record<Kind, [usual: number, limit: number]>> = {
  char: [1, MAX_WIDTH],
  binary: [1, MAX_WIDTH],
  varchar: [80, MAX_WIDTH],
  varbinary: [80, MAX_WIDTH],
  'long varchar': [1_048_576, MAX_LONG_WIDTH],
  'long varbinary': [1_048_576, MAX_LONG_WIDTH],
  geometry: [1_048_576, 10_000_000],
};
const NUMERIC_DEFAULTS: Record<string, SqlType> = { number: numeric(38, 0), money: numeric(18, 4) };

function bounded(value: number, low: number, high: number, what: string): number {
  if (value >= low && value <= high) return value;
  throw new SqlError('22023', `${what} must be between ${low} and ${high}`);
}

function optionalSize(cursor: Cursor, low: number, high: number, what: string): number | undefined {
  return cursor.at('(') ? cursor.parenthesized(() => bounded(cursor.integer(), low, high, what)) : undefined;
}

export const secondsPrecision = (cursor: Cursor) => optionalSize(cursor, 0, 6, 'Precision');

export function parseIntervalRange(cursor: Cursor, precision?: number): SqlType {
  const first = cursor.acceptAny(...INTERVAL_FIELDS);
  const months = first === 'year' || first === 'month';
  let last: IntervalField = first ?? 'second';
  if (first && cursor.accept('to')) {
    last = cursor.expect(...INTERVAL_FIELDS.slice(INTERVAL_FIELDS.indexOf(first) + 1, months ? 2 : undefined));
  }
  return {
    kind: months ? 'intervalym' : 'interval',
    range: [first ?? 'day', last],
    precision: last === 'second' ? (secondsPrecision(cursor) ?? precision) : undefined,
  };
}

export function parseType(cursor: Cursor): SqlType {
  for (const [kind, ...spellings] of SPELLINGS) {
    const spelling = cursor.acceptAny(...spellings);
    if (spelling) return parseModifiers(cursor, kind, spelling);
  }
  throw new SqlError('42704', `Type "${cursor.identifier()}" does not exist`, 5108);
}

function parseModifiers(cursor: Cursor, kind: Kind, spelling: string): SqlType {
  if (spelling === 'geography') return { ...parseModifiers(cursor, kind, kind), geographic: true };
  const widths = WIDTHS[kind];
  if (widths) return { kind, length: optionalSize(cursor, 1, widths[1], `Length for type ${kind}`) ?? widths[0] };
  if (kind === 'interval') return parseIntervalRange(cursor, secondsPrecision(cursor));
  if (kind === 'float') optionalSize(cursor, 1, 53, 'Precision for type float');
  if (kind === 'numeric') {
    if (!cursor.at('(')) return NUMERIC_DEFAULTS[spelling] ?? numeric(37, 15);
    return cursor.parenthesized(() => {
      const precision = bounded(cursor.integer(), 1, MAX_PRECISION, 'NUMERIC precision');
      return numeric(precision, cursor.accept(',') ? bounded(cursor.integer(), 0, precision, 'NUMERIC scale') : 0);
    });
  }
  if (kind === 'timetz' || kind === 'timestamptz') return { kind, precision: secondsPrecision(cursor) };
  if (kind !== 'time' && kind !== 'timestamp') return { kind };
  const precision = secondsPrecision(cursor);
  const zoned = cursor.acceptAny('with time zone', 'with timezone', 'without time zone')?.startsWith('with ');
  return { kind: zoned ? `${kind}tz` : kind, precision };
}
