import { toBytes } from '../bytes.js';
import { SqlError, syntaxError } from '../errors.js';

export interface Token {
  kind: 'word' | 'quoted' | 'string' | 'hex' | 'number' | 'symbol' | 'end';
  /** The token's value: strings and quoted names are already unescaped. */
  text: string;
  start: number;
  end: number;
}

const MAX_NAME_BYTES = 128;
const BLANK = /[ \t\r\n\f]+|--[^\n]*|\/\*.*?\*\//sy;
const PLAIN: [Token['kind'], RegExp][] = [
  ['number', /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ['word', /[A-Za-z_\x80-\xff][\w$\x80-\xff]*/y],
  ['symbol', /<=>|<>|!=|<=|>=|::!?|\|\||\/\/|\/(?!\*)|[-+*%=<>(),.;]/y],
];
const ESCAPE = /\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|(.))/sy;
const CONTROLS: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

function matchAt(pattern: RegExp, sql: string, at: number) {
  pattern.lastIndex = at;
  return pattern.exec(sql);
}

function readQuoted(sql: string, open: number, backslashes: boolean): [text: string, end: number] {
  const quote = sql.charAt(open);
  let text = '';
  let from = open + 1;
  for (let at = from; at < sql.length; at++) {
    if (sql[at] === quote) {
      text += sql.slice(from, at);
      if (sql[at + 1] !== quote) return [text, at + 1];
      from = ++at;
    } else if (backslashes && sql[at] === '\\') {
      const [all = '\\', octal, hex, unicode, other = ''] = matchAt(ESCAPE, sql, at) ?? [];
      text += sql.slice(from, at);
      if (unicode) text += toBytes(String.fromCharCode(Number.parseInt(unicode, 16)));
      else if (other) text += CONTROLS[other] ?? other;
      else text += String.fromCharCode(Number.parseInt(octal ?? hex ?? '0', octal ? 8 : 16) & 0xff);
      from = at + all.length;
      at = from - 1;
    }
  }
  throw syntaxError(`Unterminated quoted ${quote === '"' ? 'identifier' : 'string'} at or near "${sql.slice(open)}"`);
}

function readToken(sql: string, start: number, standardStrings: boolean): Token {
  const prefix = sql[start + 1] === "'" ? /[ex]/.exec(sql.charAt(start).toLowerCase())?.[0] : undefined;
  if (prefix || sql[start] === "'") {
    const [text, end] = readQuoted(sql, prefix ? start + 1 : start, prefix === 'e' || !standardStrings);
    return { kind: prefix === 'x' ? 'hex' : 'string', text, start, end };
  }
  if (sql[start] === '"') {
    const [text, end] = readQuoted(sql, start, false);
    if (!text) throw syntaxError('Zero-length delimited identifier');
    return { kind: 'quoted', text, start, end };
  }
  for (const [kind, pattern] of PLAIN) {
    const text = matchAt(pattern, sql, start)?.[0];
    if (text) return { kind, text, start, end: start + text.length };
  }
  throw syntaxError(`Syntax error at or near "${sql[start]}"`);
}

/** Splits a query string into statements. Comments and hints are dropped, since hints change no result. */
export function tokenize(sql: string, standardStrings: boolean): { text: string; tokens: Token[] }[] {
  const statements: { text: string; tokens: Token[] }[] = [];
  let tokens: Token[] = [];
  let from = 0;
  const finish = (end: number) => {
    if (tokens.length) statements.push({ text: sql.slice(from, end).replace(/^[ \t\r\n]+/, ''), tokens });
    tokens = [];
    from = end + 1;
  };
  for (let at = 0; at < sql.length; ) {
    const blank = matchAt(BLANK, sql, at);
    if (blank) {
      at += blank[0].length;
      continue;
    }
    const token = readToken(sql, at, standardStrings);
    if ((token.kind === 'word' || token.kind === 'quoted') && token.text.length > MAX_NAME_BYTES) {
      const limit = `is ${token.text.length} octets long. Maximum limit is ${MAX_NAME_BYTES} octets`;
      throw new SqlError('42622', `Identifier "${token.text}" ${limit}`);
    }
    if (token.kind === 'symbol' && token.text === ';') finish(at);
    else tokens.push(token);
    at = token.end;
  }
  finish(sql.length);
  return statements;
}
