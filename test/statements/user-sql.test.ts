import { expect, test } from 'vitest';
import { fragment, isOrdered, splitList, unstableWord } from '../../src/statements/user-sql.js';

test.each([
  ['SELECT 1; -- done\n', 'SELECT 1'],
  ["SELECT ';', $a$ ) $a$, E'\\'', \"(\" /* ; */ ;;", "SELECT ';', $a$ ) $a$, E'\\'', \"(\""],
  ["t = date'2024-01-01' OR p = 'C:\\'", "t = date'2024-01-01' OR p = 'C:\\'"],
])('%j can be bracketed as %j', (sql, expected) => {
  expect(fragment(sql, '--sql')).toBe(expected);
});

test.each(['a = 1) OR (b = 2', 'SELECT 1; DROP TABLE t', "a = 'open", '(a', 'f(', '-- nothing'])(
  '%j is refused',
  (sql) => {
    expect(() => fragment(sql, '--where')).toThrow('--where');
  },
);

test('words count only where they are code', () => {
  expect(splitList("a, f(b, c), 'd,e'")).toEqual(['a', 'f(b, c)', "'d,e'"]);
  expect(['SELECT a FROM t ORDER BY a', 'SELECT sum(a) OVER (ORDER BY b) FROM t'].map(isOrdered)).toEqual([
    true,
    false,
  ]);
  const queries = [
    'SELECT * FROM (SELECT a FROM t LIMIT 5) s',
    'SELECT random()',
    `SELECT 'limit', "limit", random FROM t`,
  ];
  expect(queries.map(unstableWord)).toEqual(['limit', 'random', undefined]);
});
