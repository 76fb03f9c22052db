import { fold } from '../bytes.js';
import { BINARY_LOCALE, ignoresCase } from '../engine/locale.js';
import { SqlError, syntaxError } from '../errors.js';
import type { Call, Expression, Ordering, Query } from '../sql/ast.js';
import { parseDouble } from '../types/numbers.js';
import { parseHex } from '../types/text.js';
import {
  BOOLEAN,
  FLOAT,
  INT,
  isBinary,
  isText,
  MAX_INT,
  MAX_PRECISION,
  numeric,
  UNKNOWN,
  varbinary,
  varchar,
} from '../types/types.js';
import { AGGREGATES, ANALYTICS } from './aggregates.js';
import { cannotMatch, cast, castOrNull, condition, missingOperator, unify } from './coerce.js';
import { SCALARS } from './functions.js';
import { applyOperator, like, negate } from './operators.js';
import { compileSubquery } from './query.js';
import type { Scope } from './scope.js';
import { constant, type Typed } from './typed.js';

const predicate = (sql: string): Typed => ({ sql: `(${sql})`, type: BOOLEAN });

export const compileCondition = (scope: Scope, expression: Expression, clause: string) =>
  condition(scope.context, compileExpression(scope, expression), clause);

export function compileExpression(scope: Scope, node: Expression): Typed {
  const { context } = scope;
  const compile = (child: Expression) => compileExpression(scope, child);
  switch (node.kind) {
    case 'null':
      return constant(null, UNKNOWN);
    case 'boolean':
      return constant(node.value, BOOLEAN);
    case 'number':
      return numberLiteral(node.text);
    case 'string':
      return { ...constant(node.text, varchar(Math.max(1, node.text.length))), untyped: true };
    case 'hex':
      return constant(parseHex(node.text), varbinary(Math.max(1, Math.ceil(node.text.length / 2))));
    case 'column': {
      const column = scope.resolve(node.name, node.qualifier);
      const collated = isText(column.type) && ignoresCase(context.session.settings.locale);
      return collated ? { ...column, sql: `(${column.sql} COLLATE NOCASE)` } : column;
    }
    case 'not':
      if (node.operand.kind === 'inQuery') checkNotIn(scope, node.operand.operands.map(compile));
      return predicate(`NOT ${compileCondition(scope, node.operand, 'NOT')}`);
    case 'negate':
      return negate(context, compile(node.operand));
    case 'logic':
      return predicate(
        node.operands.map((operand) => compileCondition(scope, operand, node.operator)).join(` ${node.operator} `),
      );
    case 'binary': {
      const [left, right] = [compile(node.left), compile(node.right)];
      const weakened =
        node.operator === '<=>' &&
        context.session.database.has('null-safe-equals-not-correlated') &&
        (scope.isCorrelated(left) || scope.isCorrelated(right));
      return applyOperator(context, weakened ? '=' : node.operator, left, right);
    }
    case 'is':
      return predicate(
        `${node.test === 'null' ? compile(node.operand).sql : compileCondition(scope, node.operand, 'IS')} IS ${node.test}`,
      );
    case 'like':
      return like(context, compile(node.operand), compile(node.pattern), node.escapeWith, node.ignoreCase);
    case 'inList': {
      const [operand, ...list] = unify(context, [node.operand, ...node.list].map(compile), missingOperator('=')).map(
        ({ sql }) => sql,
      );
      return predicate(`${operand} IN (${list})`);
    }
    case 'inQuery':
      return inQuery(scope, node.operands.map(compile), node.query);
    case 'exists':
      return predicate(`EXISTS (${compileSubquery(context, node.query, scope).sql})`);
    case 'subquery': {
      const { sql, columns } = compileSubquery(context, node.query, scope);
      if (!columns[0] || columns.length > 1) throw syntaxError('Subquery must return only one column');
      return { sql: `(${sql})`, type: columns[0].type };
    }
    case 'case': {
      const results = [node.otherwise, ...node.branches.map(({ result }) => result)].map(compile);
      const [otherwise, ...values] = unify(context, results, cannotMatch('CASE')) as [Typed, ...Typed[]];
      const branches = node.branches.map(
        ({ when }, i) => `WHEN ${compileCondition(scope, when, 'CASE')} THEN ${values[i]?.sql}`,
      );
      return { sql: `(CASE ${branches.join(' ')} ELSE ${otherwise.sql} END)`, type: otherwise.type };
    }
    case 'cast': {
      const operand = compile(node.operand);
      // The vendor's "Cast Failures": a date or time that does not convert is NULL, unless it is a literal.
      const isLenient = isText(operand.type) && /^(date|time)/.test(node.type.kind) && operand.value === undefined;
      return (node.orNull || isLenient ? castOrNull : cast)(context, operand, node.type);
    }
    case 'call':
      return compileCall(scope, node);
    case 'row':
      throw syntaxError('A list of values must be followed by IN and a subquery');
  }
}

function numberLiteral(text: string): Typed {
  const [whole = '', fraction] = text.split('.');
  const digits = whole.replace(/^0+/, '') + (fraction ?? '');
  if (/e/i.test(text) || digits.length > MAX_PRECISION) return constant(parseDouble(text), FLOAT);
  const value = BigInt(digits);
  return constant(
    value,
    fraction === undefined && value <= MAX_INT ? INT : numeric(Math.max(1, digits.length), fraction?.length ?? 0),
  );
}

// Unless the locale is binary, a NOT IN of several columns takes no text. Vendor: Locale handling in Vertica (24.1).
function checkNotIn({ context }: Scope, operands: Typed[]): void {
  if (context.session.settings.locale === BINARY_LOCALE || operands.length < 2) return;
  if (operands.some(({ type }) => isText(type)))
    throw new SqlError(
      '0A000',
      'Multi-expression NOT IN subquery is not supported because a left hand expression could be NULL',
    );
}

function inQuery(scope: Scope, operands: Typed[], query: Query): Typed {
  const { sql, columns } = compileSubquery(scope.context, query, scope);
  if (columns.length !== operands.length) throw syntaxError('Subquery has the wrong number of columns');
  const alias = scope.context.nextAlias();
  const pairs = columns.map(({ type }, i) =>
    unify(scope.context, [operands[i] as Typed, { sql: `${alias}.c${i}`, type }], missingOperator('=')),
  );
  const side = (index: number) => pairs.map((pair) => pair[index]?.sql);
  return predicate(`(${side(0)}) IN (SELECT ${side(1)} FROM (${sql}) ${alias})`);
}

/**
 * In a query's ORDER BY, NULL sorts lowest for the types stored as integers. Elsewhere it sorts highest.
 * Guess: NULL sorts last for text, binary, FLOAT and BOOLEAN, else first.
 * Guess: NULLS FIRST and NULLS LAST work only in a window.
 */
export function orderingSql({ sql, type }: Typed, { descending, nulls }: Ordering, inWindow = false): string {
  const nullsHigh = inWindow || isText(type) || isBinary(type) || type.kind === 'float' || type.kind === 'boolean';
  return `${sql} ${descending ? 'DESC' : 'ASC'} NULLS ${nulls ?? (nullsHigh === descending ? 'FIRST' : 'LAST')}`;
}

function windowSql(scope: Scope, { partitionBy, orderBy }: NonNullable<Call['over']>): string {
  const partitions = partitionBy.map((expression) => compileExpression(scope, expression).sql);
  const order = orderBy.map((ordering) => orderingSql(compileExpression(scope, ordering.expression), ordering, true));
  return ` OVER (${partitions.length ? `PARTITION BY ${partitions}` : ''} ${order.length ? `ORDER BY ${order}` : ''})`;
}

function compileCall(scope: Scope, call: Call): Typed {
  const name = fold(call.name);
  const args = call.args.map((argument) => compileExpression(scope, argument));
  const over = call.over ? windowSql(scope, call.over) : '';
  if (ANALYTICS.has(name) && !over) throw syntaxError(`Analytic function ${call.name} needs an OVER clause`);
  const aggregate = AGGREGATES.get(name) ?? ANALYTICS.get(name);
  const invoke = (native: string, ...operands: string[]) =>
    `${native}(${call.distinct ? 'DISTINCT ' : ''}${operands})${over}`;
  let result: Typed | undefined;
  if (call.star) result = name === 'count' ? { sql: invoke('count', '*'), type: INT } : undefined;
  else if (aggregate) result = aggregate(scope.context, invoke, args);
  else if (!over && !call.distinct) result = SCALARS.get(name)?.(scope.context, args);
  if (result) return result;
  const signature = `${call.name}(${args.map(({ type, untyped }) => (untyped ? 'unknown' : type.kind)).join(', ')})`;
  throw new SqlError('42883', `Function ${signature} does not exist, or permission is denied for ${signature}`, 3457);
}
