import { fromBytes } from '../bytes.js';
import { raise } from '../engine/store.js';
import { divisionByZero } from '../errors.js';
import { addMonths, DAY } from '../types/calendar.js';
import { checkTimestamp, isInfinite } from '../types/datetime.js';
import { checkRange, divideRounded, pow10, rescale } from '../types/numbers.js';
import {
  BOOLEAN,
  DATE,
  digitsOf,
  FLOAT,
  INT,
  INTERVAL,
  isBinary,
  isDated,
  isExact,
  isInterval,
  isNumber,
  isText,
  numeric,
  type SqlType,
  scaleOf,
  TIMESTAMP,
  varbinary,
  varchar,
  widthOf,
} from '../types/types.js';
import { asText, cast, missingOperator, unify } from './coerce.js';
import { type Context, compute, constant, type Typed } from './typed.js';

const COMPARISONS: Record<string, string> = {
  '=': '=',
  '<>': '<>',
  '!=': '<>',
  '<': '<',
  '<=': '<=',
  '>': '>',
  '>=': '>=',
  // It joins tables. Vendor: Equi-Joins and Non Equi-Joins (9.2).
  // Guess: it correlates a subquery wherever `=` does.
  '<=>': 'IS NOT DISTINCT FROM',
};
const QUOTIENT_SCALE = 18;

const isLoose = ({ untyped, type }: Typed) => untyped || type.kind === 'unknown';

export function applyOperator(context: Context, operator: string, left: Typed, right: Typed): Typed {
  const comparison = COMPARISONS[operator];
  if (comparison) {
    const sides = unify(context, [left, right], missingOperator(operator));
    return { sql: `(${sides.map(({ sql }) => sql).join(` ${comparison} `)})`, type: BOOLEAN };
  }
  if (operator === '||') return concatenate(context, left, right);
  const [a = left, b = right] =
    isLoose(left) || isLoose(right) ? unify(context, [left, right], missingOperator(operator)) : [];
  const result =
    isNumber(a.type) && isNumber(b.type) ? arithmetic(context, operator, a, b) : temporal(context, operator, a, b);
  if (!result) throw missingOperator(operator)(a.type, b.type);
  return result;
}

export function negate(context: Context, operand: Typed): Typed {
  const { type } = operand;
  if (!isNumber(type) && !isInterval(type)) throw missingOperator('-')(INT, type);
  return compute(context, 'negate', [operand], type, (value: bigint) => -value);
}

function concatenate(context: Context, left: Typed, right: Typed): Typed {
  const bytes = isBinary(left.type) && isBinary(right.type);
  const [a, b] = bytes ? [left, right] : [asText(context, left), asText(context, right)];
  return { sql: `(${a.sql} || ${b.sql})`, type: (bytes ? varbinary : varchar)(widthOf(a.type) + widthOf(b.type)) };
}

function arithmetic(context: Context, operator: string, left: Typed, right: Typed): Typed {
  const integers = left.type.kind === 'int' && right.type.kind === 'int' && operator !== '/';
  if (!integers && isExact(left.type) && isExact(right.type)) return exactArithmetic(context, operator, left, right);
  const type = integers ? INT : FLOAT;
  const [a, b] = [left, right].map((side) => cast(context, side, type).sql);
  const sql = operator === '//' && !integers ? `trunc(${a} / ${b})` : `(${a} ${operator} ${b})`;
  // DuckDB answers NULL where Vertica fails.
  const mayFail = integers && (operator === '%' || operator === '//') && !right.value;
  return { sql: mayFail ? `(CASE WHEN ${b} = 0 THEN ${raise(divisionByZero())} ELSE ${sql} END)` : sql, type };
}

function exactArithmetic(context: Context, operator: string, left: Typed, right: Typed): Typed {
  const [scaleA, scaleB] = [scaleOf(left.type), scaleOf(right.type)];
  const [wholeA, wholeB] = [digitsOf(left.type) - scaleA, digitsOf(right.type) - scaleB];
  const scale = Math.max(scaleA, scaleB);
  const yields = (type: SqlType, run: (a: bigint, b: bigint) => bigint) =>
    compute(context, operator, [left, right], type, (a: bigint, b: bigint) => {
      if (b === 0n && ['/', '//', '%'].includes(operator)) throw divisionByZero();
      return checkRange(run(rescale(a, scaleA, scale), rescale(b, scaleB, scale)), type);
    });
  const sum = numeric(Math.max(wholeA, wholeB) + scale + 1, scale);
  switch (operator) {
    case '+':
      return yields(sum, (a, b) => a + b);
    case '-':
      return yields(sum, (a, b) => a - b);
    case '%':
      return yields(sum, (a, b) => a % b);
    case '//':
      return yields(numeric(wholeA + scaleB + 1, 0), (a, b) => a / b);
    case '*': {
      const product = numeric(wholeA + wholeB + scaleA + scaleB, scaleA + scaleB);
      return yields(product, (a, b) => rescale(a * b, scale * 2, scaleOf(product)));
    }
    default: {
      const quotient = numeric(wholeA + scaleB + scaleA + QUOTIENT_SCALE, scaleA + QUOTIENT_SCALE);
      return yields(quotient, (a, b) => divideRounded(a * pow10(scaleOf(quotient)), b));
    }
  }
}

function temporal(context: Context, operator: string, left: Typed, right: Typed): Typed | undefined {
  const [a, b] = [left.type, right.type];
  const swap = (operator === '+' && isDated(b) && !isDated(a)) || (operator === '*' && isInterval(b) && isNumber(a));
  if (swap) return temporal(context, operator, right, left);
  if (operator === '*' && isInterval(a) && b.kind === 'int') return { sql: `(${left.sql} * ${right.sql})`, type: a };
  if (operator !== '+' && operator !== '-') return undefined;
  const natively = (sides: Typed[], type?: SqlType) => ({
    sql: `(${sides.map(({ sql }) => sql).join(` ${operator} `)})`,
    type: type ?? (sides[0] as Typed).type,
  });
  const alike = () => unify(context, [left, right], missingOperator(operator));
  if (isInterval(a) && a.kind === b.kind) return natively(alike());
  if (!isDated(a)) return undefined;
  if (a.kind === 'date' && b.kind === 'int') return natively([left, right], DATE);
  if (isDated(b))
    return operator === '-' ? natively(alike(), a.kind === 'date' && b.kind === 'date' ? INT : INTERVAL) : undefined;
  if (!isInterval(b) && b.kind !== 'int') return undefined;
  const start = cast(context, left, a.kind === 'date' ? TIMESTAMP : { kind: a.kind });
  return compute(context, operator, [start, right], start.type, (micros: bigint, amount: bigint) => {
    if (isInfinite(micros)) return micros;
    const step = operator === '-' ? -amount : amount;
    return checkTimestamp(
      b.kind === 'intervalym' ? addMonths(micros, Number(step)) : micros + (b.kind === 'int' ? step * DAY : step),
    );
  });
}

export function like(context: Context, operand: Typed, pattern: Typed, escapeWith: string, ignoreCase: boolean): Typed {
  if (operand.type.kind === 'unknown' || pattern.type.kind === 'unknown') return constant(null, BOOLEAN);
  if (!isText(operand.type) || !isText(pattern.type)) throw missingOperator('~~')(operand.type, pattern.type);
  let last: { source: string; expression: RegExp } | undefined;
  return compute(
    context,
    `like ${escapeWith} ${ignoreCase}`,
    [operand, pattern],
    BOOLEAN,
    (text: string, source: string) => {
      if (last?.source !== source)
        last = { source, expression: likeExpression(fromBytes(source), escapeWith, ignoreCase) };
      return last.expression.test(fromBytes(text));
    },
  );
}

function likeExpression(pattern: string, escapeWith: string, ignoreCase: boolean): RegExp {
  let source = '';
  let escaped = false;
  for (const character of pattern) {
    if (!escaped && character === escapeWith) {
      escaped = true;
      continue;
    }
    const wildcard = escaped ? undefined : { '%': '.*', _: '.' }[character];
    source += wildcard ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
    escaped = false;
  }
  return new RegExp(`^${source}$`, ignoreCase ? 'isu' : 'su');
}
