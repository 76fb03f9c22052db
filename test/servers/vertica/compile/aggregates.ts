import { decodeWide, isWideNumeric } from '../engine/storage-types.js';
import {
  BOOLEAN,
  digitsOf,
  FLOAT,
  INT,
  isInterval,
  isNumber,
  MAX_LONG_WIDTH,
  numeric,
  scaleOf,
  varchar,
} from '../types/types.js';
import { cast } from './coerce.js';
import { type Context, compute, type Typed } from './typed.js';

/** Writes the call of a DuckDB aggregate, with the DISTINCT and OVER of the original. */
type Invoke = (native: string, ...operands: string[]) => string;
type Aggregate = (context: Context, invoke: Invoke, args: Typed[]) => Typed | undefined;

const unary =
  (build: (context: Context, invoke: Invoke, value: Typed) => Typed | undefined): Aggregate =>
  (context, invoke, [value, extra]) =>
    value && !extra ? build(context, invoke, value) : undefined;

const keepsType = (native: string) => unary((_, invoke, { sql, type }) => ({ sql: invoke(native, sql), type }));
const overFloats = (native: string) =>
  unary((context, invoke, value) =>
    isNumber(value.type) ? { sql: invoke(native, cast(context, value, FLOAT).sql), type: FLOAT } : undefined,
  );
const overBooleans = (native: string) =>
  unary((_, invoke, { sql, type }) =>
    type.kind === 'boolean' ? { sql: invoke(native, sql), type: BOOLEAN } : undefined,
  );

const sum = unary((context, invoke, { sql, type }) => {
  if (type.kind === 'float') return { sql: invoke('sum', sql), type };
  if (type.kind === 'int' || type.kind === 'boolean') return { sql: `(${invoke('sum', sql)})::BIGINT`, type: INT };
  if (isInterval(type)) return { sql: `(${invoke('sum', sql)})::BIGINT`, type };
  if (type.kind !== 'numeric') return undefined;
  const total = numeric(digitsOf(type) + 19, scaleOf(type));
  const text = (aggregate: string) => [{ sql: `(${aggregate})::VARCHAR`, type: varchar(MAX_LONG_WIDTH) }];
  if (!isWideNumeric(type)) return compute(context, 'sum', text(invoke('sum', sql)), total, BigInt);
  return compute(context, 'wide sum', text(invoke('string_agg', sql)), total, (list: string) =>
    list.split(',').reduce((all, item) => all + decodeWide(item), 0n),
  );
});

export const AGGREGATES = new Map<string, Aggregate>(
  Object.entries({
    count: unary((_, invoke, { sql }) => ({ sql: invoke('count', sql), type: INT })),
    approximate_count_distinct: unary((_, invoke, { sql }) => ({
      sql: invoke('approx_count_distinct', sql),
      type: INT,
    })),
    sum,
    sum_float: overFloats('sum'),
    avg: overFloats('avg'),
    stddev: overFloats('stddev_samp'),
    min: keepsType('min'),
    max: keepsType('max'),
    bool_and: overBooleans('bool_and'),
    bool_or: overBooleans('bool_or'),
  }),
);

const ranking =
  (native: string): Aggregate =>
  (_, invoke, args) =>
    args.length ? undefined : { sql: invoke(native), type: INT };

export const ANALYTICS = new Map<string, Aggregate>(
  Object.entries({
    row_number: ranking('row_number'),
    rank: ranking('rank'),
    dense_rank: ranking('dense_rank'),
    ntile: unary((_, invoke, { sql, type }) => (type.kind === 'int' ? { sql: invoke('ntile', sql), type } : undefined)),
    lag: keepsType('lag'),
    lead: keepsType('lead'),
    first_value: keepsType('first_value'),
  }),
);
