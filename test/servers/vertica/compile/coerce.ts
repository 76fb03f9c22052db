import { isWideNumeric } from '../engine/storage-types.js';
import { SqlError } from '../errors.js';
import { conversion } from '../types/cast.js';
import { fitWidth, type Overflow } from '../types/text.js';
import {
  BOOLEAN,
  digitsOf,
  FLOAT,
  INTERVAL,
  isBinary,
  isDated,
  isExact,
  isNumber,
  isText,
  isTimestamp,
  numeric,
  type SqlType,
  scaleOf,
  TIMESTAMP,
  TIMESTAMPTZ,
  typeName,
  varbinary,
  varchar,
  widthOf,
} from '../types/types.js';
import { type Context, compute, constant, styleOf, type Typed } from './typed.js';

const sameFamily = (a: SqlType, b: SqlType) =>
  a.kind === b.kind || [isText, isBinary, isNumber, isDated].some((family) => family(a) && family(b));

/** True if the stored form of every `from` value is already a valid `to` value. */
function alreadyFits(from: SqlType, to: SqlType): boolean {
  if (typeName(from) === typeName(to)) return true;
  if (to.kind === 'char' || to.kind === 'binary' || !sameFamily(from, to)) return false;
  if (to.length !== undefined) return widthOf(from) <= to.length;
  if (from.kind !== to.kind) return false;
  if (to.kind !== 'numeric') return !to.range && to.precision === undefined;
  return scaleOf(from) === scaleOf(to) && digitsOf(from) <= digitsOf(to) && isWideNumeric(from) === isWideNumeric(to);
}

export function cast(context: Context, operand: Typed, to: SqlType, overflow: Overflow = 'cut'): Typed {
  const from = operand.type;
  if (from.kind === 'unknown') return constant(null, to);
  if (alreadyFits(from, to)) return { sql: operand.sql, value: operand.value, type: to };
  const convert =
    isText(from) && isBinary(to) && !operand.untyped ? undefined : conversion(from, to, styleOf(context), overflow);
  if (!convert) throw new SqlError('42846', `Cannot cast type ${from.kind} to ${to.kind}`, 2366);
  if (from.kind === 'int' && to.kind === 'float' && operand.value === undefined)
    return { sql: `(${operand.sql})::DOUBLE`, type: to };
  return compute(context, `cast ${overflow}`, [operand], to, convert);
}

/** The `::!` cast, which gives NULL for a value that does not convert. It is how a map's values are read. */
export function castOrNull(context: Context, operand: Typed, to: SqlType): Typed {
  if (isText(operand.type) && isBinary(to))
    return compute(context, 'bytes', [operand], to, (bytes: string) => fitWidth(bytes, to, 'cut'));
  const convert = conversion(operand.type, to, styleOf(context), 'cut');
  if (!convert) return cast(context, operand, to);
  return compute(context, 'cast or null', [operand], to, (value: never) => {
    try {
      return convert(value);
    } catch (error) {
      if (error instanceof SqlError) return null;
      throw error;
    }
  });
}

/**
 * Converts for storing in a column: fewer conversions than a cast allows, and a long string fails.
 * Guess: a bare string literal fits any type. A VARCHAR value, as from a UNION of literals, fits only text and FLOAT.
 */
export function assign(context: Context, value: Typed, column: { name: string; type: SqlType }): Typed {
  const from = value.type;
  const to = column.type;
  const allowed =
    value.untyped ||
    from.kind === 'unknown' ||
    sameFamily(from, to) ||
    (isText(to) && !isBinary(from)) ||
    (isText(from) && to.kind === 'float') ||
    (from.kind.startsWith('time') && to.kind.startsWith('time') && !isTimestamp(to)) ||
    [from.kind, to.kind].sort().join() === 'boolean,int';
  if (allowed) return cast(context, value, to, 'refuse');
  throw new SqlError(
    '42804',
    `Column "${column.name}" is of type ${to.kind} but expression is of type ${from.kind}`,
    2631,
  );
}

function wider(a: SqlType, b: SqlType): SqlType | undefined {
  if (typeName(a) === typeName(b)) return a;
  if (!sameFamily(a, b)) return undefined;
  const width = Math.max(widthOf(a), widthOf(b));
  if (isText(a)) return varchar(width);
  if (isBinary(a)) return varbinary(width);
  if (isExact(a) && isExact(b)) {
    const scale = Math.max(scaleOf(a), scaleOf(b));
    return numeric(Math.max(digitsOf(a) - scaleOf(a), digitsOf(b) - scaleOf(b)) + scale, scale);
  }
  if (isNumber(a)) return FLOAT;
  if (isDated(a)) return a.kind === 'timestamptz' || b.kind === 'timestamptz' ? TIMESTAMPTZ : TIMESTAMP;
  if (a.kind === 'interval') return INTERVAL;
  if (a.kind === 'intervalym') return { kind: a.kind, range: ['year', 'month'] };
  return { kind: a.kind, length: width || undefined };
}

/** The type in which a string literal is read beside a value of type `other`, without being cut or rounded. */
function literalType(literal: Typed, other: SqlType): SqlType {
  if (isBinary(other)) return varbinary(widthOf(literal.type));
  if (isText(other)) return literal.type;
  if (other.kind === 'numeric')
    return numeric(widthOf(literal.type), /\.(\d*)/.exec(String(literal.value))?.[1]?.length ?? 0);
  return { ...other, precision: undefined };
}

export function commonType(values: Typed[], mismatch: (a: SqlType, b: SqlType) => SqlError): SqlType {
  const known = values.filter(({ type }) => type.kind !== 'unknown');
  const anchor = known.find(({ untyped }) => !untyped)?.type;
  const types = known.map((value) => (anchor && value.untyped ? literalType(value, anchor) : value.type));
  return types.reduce((a, b) => {
    const type = wider(a, b);
    if (!type) throw mismatch(a, b);
    return type;
  }, types[0] ?? varchar(1));
}

export const cannotMatch = (construct: string) => (a: SqlType, b: SqlType) =>
  new SqlError('42804', `For '${construct}', types ${a.kind} and ${b.kind} are inconsistent`, 3429);

export const missingOperator = (operator: string) => (a: SqlType, b: SqlType) =>
  new SqlError('42883', `Operator does not exist: ${a.kind} ${operator} ${b.kind}`, 4286);

export function unify(context: Context, values: Typed[], mismatch: (a: SqlType, b: SqlType) => SqlError): Typed[] {
  const type = commonType(values, mismatch);
  return values.map((value) => cast(context, value, type));
}

export function condition(context: Context, value: Typed, clause: string): string {
  if (value.untyped || ['boolean', 'int', 'unknown'].includes(value.type.kind))
    return cast(context, value, BOOLEAN).sql;
  throw new SqlError('42804', `Argument of ${clause} must be type boolean, not type ${value.type.kind}`);
}

export const asText = (context: Context, value: Typed): Typed =>
  isText(value.type) ? value : cast(context, value, varchar(Math.max(80, digitsOf(value.type) + 3)));
