import { SqlError, syntaxError } from '../errors.js';
import type { Epoch, Ordering, Query, QueryBody, Select, SelectItem, Source, Timeseries } from './ast.js';
import type { Cursor } from './cursor.js';
import { parseExpression, parseExpressions } from './parse-expression.js';

export const atQuery = (cursor: Cursor) => cursor.at('select') || cursor.at('with');

export function atBracketedQuery(cursor: Cursor): boolean {
  let ahead = 0;
  while (cursor.key(ahead) === '(') ahead++;
  return ahead > 0 && ['select', 'with'].includes(cursor.key(ahead));
}

export function parseEpoch(cursor: Cursor): Epoch | undefined {
  if (!cursor.accept('at epoch')) return undefined;
  return cursor.accept('latest') ? 'latest' : cursor.integer();
}

export const parseFrom = (cursor: Cursor) => (cursor.accept('from') ? cursor.list(() => parseJoins(cursor)) : []);
export const parseWhere = (cursor: Cursor) => (cursor.accept('where') ? parseExpression(cursor) : undefined);
export const parseColumnNames = (cursor: Cursor) =>
  cursor.at('(') && !atBracketedQuery(cursor) ? cursor.identifiers() : undefined;

export function parseAlias(cursor: Cursor): string | undefined {
  if (cursor.accept('as')) return cursor.label();
  return cursor.atIdentifier() ? cursor.identifier() : undefined;
}

export function parseQuery(cursor: Cursor): Query {
  const named = cursor.accept('with') ? cursor.list(() => parseNamedQuery(cursor)) : [];
  const body = parseSet(cursor, ['union all', 'union', 'except', 'minus'], () =>
    parseSet(cursor, ['intersect'], () =>
      cursor.at('(') ? cursor.parenthesized(() => parseQuery(cursor)) : parseSelect(cursor),
    ),
  );
  const query: Query = { kind: 'query', with: named, body, orderBy: parseOrderBy(cursor, false) };
  if (cursor.accept('offset')) query.offset = cursor.integer();
  if (cursor.accept('limit') && !cursor.accept('all')) query.limit = cursor.integer();
  if (query.offset === undefined && cursor.accept('offset')) query.offset = cursor.integer();
  return query;
}

function parseNamedQuery(cursor: Cursor) {
  const name = cursor.identifier();
  const columns = parseColumnNames(cursor);
  cursor.expect('as');
  return { name, columns, query: cursor.parenthesized(() => parseQuery(cursor)) };
}

/** A run of one operator stays flat, so that hundreds of branches need no deep recursion. */
function parseSet(cursor: Cursor, operators: string[], branch: () => QueryBody): QueryBody {
  let body = branch();
  for (let found = cursor.acceptAny(...operators); found; found = cursor.acceptAny(...operators)) {
    const operator = found === 'minus' ? 'except' : found;
    if (body.kind === 'set' && body.operator === operator) body.branches.push(branch());
    else body = { kind: 'set', operator, branches: [body, branch()] };
  }
  return body;
}

/** Vertica takes NULLS FIRST and NULLS LAST only inside a window. */
export function parseOrderBy(cursor: Cursor, inWindow: boolean): Ordering[] {
  if (!cursor.accept('order by')) return [];
  return cursor.list(() => ({
    expression: parseExpression(cursor),
    descending: cursor.acceptAny('asc', 'desc') === 'desc',
    nulls: inWindow && cursor.accept('nulls') ? cursor.expect('first', 'last') : undefined,
  }));
}

function parseSelect(cursor: Cursor): Select {
  cursor.expect('select');
  return {
    kind: 'select',
    distinct: cursor.acceptAny('distinct', 'all') === 'distinct',
    items: cursor.list(() => parseItem(cursor)),
    from: parseFrom(cursor),
    where: parseWhere(cursor),
    timeseries: cursor.accept('timeseries') ? parseTimeseries(cursor) : undefined,
    groupBy: cursor.accept('group by') ? parseExpressions(cursor) : [],
    having: cursor.accept('having') ? parseExpression(cursor) : undefined,
  };
}

function parseTimeseries(cursor: Cursor): Timeseries {
  const name = cursor.identifier();
  cursor.expect('as');
  const length = cursor.take('string');
  cursor.expect('over ( order by');
  const time = parseExpression(cursor);
  cursor.expect(')');
  return { name, length, time };
}

function parseItem(cursor: Cursor): SelectItem {
  if (cursor.accept('*')) return { star: true };
  if (cursor.key(1) === '.' && cursor.key(2) === '*') {
    const name = cursor.identifier();
    cursor.expect('. *');
    return { star: true, qualifier: { name } };
  }
  return { expression: parseExpression(cursor), alias: parseAlias(cursor) };
}

function parseJoins(cursor: Cursor): Source {
  let left = parseSource(cursor);
  for (;;) {
    const type = cursor.at('join') ? 'inner' : cursor.acceptAny('inner', 'cross', 'left', 'right', 'full');
    if (!type) return left;
    if (type !== 'inner' && type !== 'cross') cursor.accept('outer');
    cursor.expect('join');
    const join: Source = { kind: 'join', type, left, right: parseSource(cursor) };
    const condition = type === 'cross' ? undefined : cursor.expect('on', 'using');
    if (condition === 'on') join.on = parseExpression(cursor);
    if (condition === 'using') join.using = cursor.identifiers();
    left = join;
  }
}

export function parseSource(cursor: Cursor): Source {
  if (atBracketedQuery(cursor)) {
    const query = cursor.parenthesized(() => parseQuery(cursor));
    const alias = parseAlias(cursor);
    if (alias === undefined) throw syntaxError('Subquery in FROM must have an alias');
    return { kind: 'subquery', query, alias, columns: parseColumnNames(cursor), samplePercent: parseSample(cursor) };
  }
  if (cursor.at('(')) return cursor.parenthesized(() => parseJoins(cursor));
  const name = cursor.name();
  const alias = parseAlias(cursor);
  const columns = alias === undefined ? undefined : parseColumnNames(cursor);
  return { kind: 'relation', name, alias, columns, samplePercent: parseSample(cursor) };
}

function parseSample(cursor: Cursor): number | undefined {
  if (!cursor.accept('tablesample')) return undefined;
  const percent = Number(cursor.parenthesized(() => cursor.take('number')));
  if (percent > 0 && percent <= 100) return percent;
  throw new SqlError('22023', 'TABLESAMPLE percentage must be greater than 0 and at most 100');
}
