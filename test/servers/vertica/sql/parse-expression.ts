import { fold } from '../bytes.js';
import type { Call, Expression } from './ast.js';
import type { Cursor } from './cursor.js';
import { atQuery, parseOrderBy, parseQuery } from './parse-query.js';
import { parseIntervalRange, parseType, secondsPrecision } from './parse-type.js';

const COMPARISONS = ['=', '<>', '!=', '<', '<=', '>', '>=', '<=>'];
const BARE_FUNCTIONS = [
  'current_user',
  'session_user',
  'current_schema',
  'current_date',
  'current_timestamp',
  'sysdate',
];
const LITERAL_TYPES = /^(date|time|timetz|timestamp|timestamptz|int|integer|float|numeric|boolean|uuid|varchar)$/;

const binary = (operator: string, left: Expression, right: Expression): Expression => ({
  kind: 'binary',
  operator,
  left,
  right,
});
const negatedIf = (negated: boolean, operand: Expression): Expression => (negated ? { kind: 'not', operand } : operand);

export const parseExpressions = (cursor: Cursor) => cursor.list(() => parseExpression(cursor));

export function parseExpression(cursor: Cursor): Expression {
  return parseLogic(cursor, 'or', () => parseLogic(cursor, 'and', () => parseNot(cursor)));
}

function parseLogic(cursor: Cursor, operator: 'and' | 'or', operand: () => Expression): Expression {
  const operands = [operand()];
  while (cursor.accept(operator)) operands.push(operand());
  return operands.length > 1 ? { kind: 'logic', operator, operands } : (operands[0] as Expression);
}

function parseNot(cursor: Cursor): Expression {
  if (cursor.accept('not')) return { kind: 'not', operand: parseNot(cursor) };
  let operand = parsePredicate(cursor);
  const operator = cursor.acceptAny(...COMPARISONS);
  if (operator) operand = binary(operator, operand, parsePredicate(cursor));
  while (cursor.accept('is')) {
    const negated = cursor.accept('not');
    operand = negatedIf(negated, { kind: 'is', operand, test: cursor.expect('null', 'true', 'false') });
  }
  return operand;
}

function parsePredicate(cursor: Cursor): Expression {
  const operand = parseArithmetic(cursor);
  const negated = ['in', 'between', 'like', 'ilike'].includes(cursor.key(1)) && cursor.accept('not');
  const keyword = cursor.acceptAny('in', 'between', 'like', 'ilike');
  if (!keyword) return operand;
  if (keyword === 'in')
    return negatedIf(
      negated,
      cursor.parenthesized(() => parseIn(cursor, operand)),
    );
  const first = parseArithmetic(cursor);
  if (keyword === 'between') {
    cursor.expect('and');
    const operands = [binary('>=', operand, first), binary('<=', operand, parseArithmetic(cursor))];
    return negatedIf(negated, { kind: 'logic', operator: 'and', operands });
  }
  const escapeWith = cursor.accept('escape') ? cursor.take('string') : '\\';
  return negatedIf(negated, { kind: 'like', operand, pattern: first, escapeWith, ignoreCase: keyword === 'ilike' });
}

function parseIn(cursor: Cursor, operand: Expression): Expression {
  if (!atQuery(cursor)) return { kind: 'inList', operand, list: parseExpressions(cursor) };
  return { kind: 'inQuery', operands: operand.kind === 'row' ? operand.items : [operand], query: parseQuery(cursor) };
}

const PRECEDENCE = [['||'], ['+', '-'], ['*', '/', '//', '%']];

export function parseArithmetic(cursor: Cursor, level = 0): Expression {
  const operators = PRECEDENCE[level];
  if (!operators) return parseUnary(cursor);
  let left = parseArithmetic(cursor, level + 1);
  while (operators.includes(cursor.key())) left = binary(cursor.next().text, left, parseArithmetic(cursor, level + 1));
  return left;
}

function parseUnary(cursor: Cursor): Expression {
  if (cursor.accept('-')) return { kind: 'negate', operand: parseUnary(cursor) };
  if (cursor.accept('+')) return parseUnary(cursor);
  let operand = parsePrimary(cursor);
  while (cursor.at('::') || cursor.at('::!'))
    operand = { kind: 'cast', operand, orNull: cursor.next().text === '::!', type: parseType(cursor) };
  if (cursor.acceptAny('at time zone', 'at timezone')) {
    return { kind: 'call', name: 'timezone', args: [parsePrimary(cursor), operand] };
  }
  return operand;
}

function parsePrimary(cursor: Cursor): Expression {
  const { kind } = cursor.peek();
  if (kind === 'number' || kind === 'string' || kind === 'hex') return { kind, text: cursor.next().text };
  if (cursor.accept('null')) return { kind: 'null' };
  if (cursor.at('true') || cursor.at('false')) return { kind: 'boolean', value: fold(cursor.next().text) === 'true' };
  if (cursor.at('(')) return cursor.parenthesized(() => parseBracketed(cursor));
  if (cursor.accept('case')) return parseCase(cursor);
  if (cursor.accept('exists')) return { kind: 'exists', query: cursor.parenthesized(() => parseQuery(cursor)) };
  return parseKeywordCall(cursor) ?? parseTypedLiteral(cursor) ?? parseReference(cursor);
}

function parseBracketed(cursor: Cursor): Expression {
  if (atQuery(cursor)) return { kind: 'subquery', query: parseQuery(cursor) };
  const items = parseExpressions(cursor);
  return items.length > 1 ? { kind: 'row', items } : (items[0] as Expression);
}

function parseKeywordCall(cursor: Cursor): Expression | undefined {
  if (cursor.accept('cast (')) {
    const operand = parseExpression(cursor);
    cursor.expect('as');
    const type = parseType(cursor);
    cursor.expect(')');
    return { kind: 'cast', operand, type };
  }
  if (cursor.accept('extract (')) {
    const field: Expression = { kind: 'string', text: cursor.take('word') };
    cursor.expect('from');
    const args = [field, parseExpression(cursor)];
    cursor.expect(')');
    return { kind: 'call', name: 'date_part', args };
  }
  const name = cursor.acceptAny(...BARE_FUNCTIONS);
  if (!name) return undefined;
  cursor.accept('( )');
  return { kind: 'call', name, args: [] };
}

function parseTypedLiteral(cursor: Cursor): Expression | undefined {
  if (cursor.accept('interval')) {
    const precision = secondsPrecision(cursor);
    const operand: Expression = { kind: 'string', text: cursor.take('string') };
    return { kind: 'cast', operand, type: parseIntervalRange(cursor, precision) };
  }
  const zoned = /^time(stamp)?$/.test(cursor.key()) && /^with(out)?$/.test(cursor.key(1));
  if (!zoned && !(cursor.peek(1).kind === 'string' && LITERAL_TYPES.test(cursor.key()))) return undefined;
  const type = parseType(cursor);
  return { kind: 'cast', type, operand: { kind: 'string', text: cursor.take('string') } };
}

function parseReference(cursor: Cursor): Expression {
  if (cursor.key(1) === '(' && (cursor.atIdentifier() || cursor.at('left') || cursor.at('right')))
    return parseCall(cursor);
  const { database, schema, name } = cursor.name();
  return { kind: 'column', name, qualifier: schema === undefined ? undefined : { schema: database, name: schema } };
}

function parseCall(cursor: Cursor): Call {
  const call: Call = { kind: 'call', name: cursor.next().text, args: [] };
  cursor.parenthesized(() => {
    call.star = cursor.accept('*');
    if (call.star || cursor.at(')')) return;
    call.distinct = cursor.accept('distinct');
    call.args = parseExpressions(cursor);
  });
  if (cursor.accept('over')) {
    call.over = cursor.parenthesized(() => ({
      partitionBy: cursor.accept('partition by') ? parseExpressions(cursor) : [],
      orderBy: parseOrderBy(cursor, true),
    }));
  }
  return call;
}

function parseCase(cursor: Cursor): Expression {
  const subject = cursor.at('when') ? undefined : parseExpression(cursor);
  const branches = [];
  do {
    cursor.expect('when');
    const test = parseExpression(cursor);
    cursor.expect('then');
    branches.push({ when: subject ? binary('=', subject, test) : test, result: parseExpression(cursor) });
  } while (cursor.at('when'));
  const otherwise: Expression = cursor.accept('else') ? parseExpression(cursor) : { kind: 'null' };
  cursor.expect('end');
  return { kind: 'case', branches, otherwise };
}
