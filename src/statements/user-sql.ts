import { usageError } from '../core/errors.js';

interface Token {
  text: string;
  start: number;
  end: number;
  /** How many brackets enclose it. */
  depth: number;
}

const TOKEN =
  /--[^\n\r]*|\/\*[\s\S]*?\*\/|e'(?:[^'\\]|\\[\s\S]|'')*'|'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|(\$(?:[a-z_]\w*)?\$)[\s\S]*?\1|[\p{L}\d_][\p{L}\d_$]*|\S/giu;

/** Just enough of SQL's lexical rules to tell code from strings and comments. */
function tokenize(sql: string): Token[] {
  const tokens: Token[] = [];
  let depth = 0;
  for (const { 0: text, index: start } of sql.matchAll(TOKEN)) {
    if (text.startsWith('--') || text.startsWith('/*')) continue;
    if (text === ')' || text === ']') depth--;
    tokens.push({ text, start, end: start + text.length, depth });
    if (text === '(' || text === '[') depth++;
  }
  return tokens;
}

/**
 * Makes a user's query or expression safe to put in brackets: without the semicolon or comment that may end it,
 * and refused if it would close our bracket or start another statement.
 */
export function fragment(sql: string, flag: string): string {
  const tokens = tokenize(sql);
  while (tokens.at(-1)?.text === ';') tokens.pop();
  const last = tokens.at(-1);
  if (!last) throw usageError(`${flag} holds no SQL`);
  if (tokens.some(({ text }) => text === ';')) throw usageError(`${flag} holds several statements`, 'Give one');
  if (last.depth !== 0 || last.text === '(' || tokens.some(({ text, depth }) => depth < 0 || /^['"]$/.test(text))) {
    throw usageError(`${flag} has an unmatched bracket or quote`);
  }
  return sql.slice(0, last.end).trim();
}

/** Splits `a, f(b, c)` at the commas outside brackets and quotes. */
export function splitList(sql: string): string[] {
  const commas = tokenize(sql).filter(({ text, depth }) => text === ',' && depth === 0);
  const starts = [0, ...commas.map(({ end }) => end)];
  return starts.map((start, index) => sql.slice(start, commas[index]?.start).trim());
}

export function isOrdered(sql: string): boolean {
  return tokenize(sql).some(({ text, depth }) => depth === 0 && text.toLowerCase() === 'order');
}

const UNSTABLE_WORDS =
  /^(limit|offset|fetch|tablesample|sample|current_(date|time|timestamp)|localtime(stamp)?|sysdate)$/;
const UNSTABLE_CALLS =
  /^(rand|random\w*|\w*uuid\w*|nextval|now|today|getdate|getutcdate|\w+_timestamp|timeofday|row_number|ntile|any_value)$/;

/** The first word that could make two executions give different rows, even of unchanged data. */
export function unstableWord(sql: string): string | undefined {
  const words = tokenize(sql).map(({ text }) => text.toLowerCase());
  return words.find((word, index) => {
    const next = words[index + 1];
    if (word === 'distinct' && next === 'on') return true;
    return UNSTABLE_WORDS.test(word) || (next === '(' && word !== 'to_timestamp' && UNSTABLE_CALLS.test(word));
  });
}
