// What a query reads, as far as its text tells.

import { unquote } from '../../core/column-names.js';
import { type Lexicon, tokenize } from './user-sql.js';

const ENDS_FROM = /^(select|with|values|where|group|having|qualify|order|limit|union|intersect|except|minus)$/i;
const NAME = /^[\p{L}_"]/u;

/** The parts of each name that stands where a table does, as they are written. Some may be names of a WITH. */
export function tablesIn(sql: string, lexicon: Lexicon = {}): string[][] {
  const tokens = tokenize(sql, lexicon);
  const textAt = (at: number) => tokens[at]?.text ?? '';
  const tables: string[][] = [];
  /** By depth, whether we are within a FROM clause. */
  const inFrom: boolean[] = [];
  let expected = false;
  for (const [at, { text, depth }] of tokens.entries()) {
    const opens = /^join$/i.test(text) || (/^from$/i.test(text) && !/^distinct$/i.test(textAt(at - 1)));
    if (opens || ENDS_FROM.test(text)) inFrom[depth] = opens;
    else if (text === '(' || text === '[') inFrom[depth + 1] = expected;
    else if (expected && NAME.test(text)) {
      const parts = [text];
      for (let next = at + 1; textAt(next) === '.'; next += 2) parts.push(textAt(next + 1));
      tables.push(parts);
    }
    expected = opens || (text === ',' && !!inFrom[depth]) || (text === '(' && expected);
  }
  return tables;
}

/** Whether a query names a column in any case, or takes all of some table's. */
export function mayRead(sql: string, column: string, lexicon: Lexicon = {}): boolean {
  const words = tokenize(sql, lexicon).map(({ text }) => text.toLowerCase());
  return words.some((word, at) =>
    word === '*'
      ? /^(select|distinct|all|[,.])$/.test(words[at - 1] ?? '')
      : unquote(word.replace(/^`(.*)`$/s, '$1')) === column.toLowerCase(),
  );
}
