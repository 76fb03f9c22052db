import { compileError, lacks, syntaxError } from './errors.js';

/** A `word` is an unquoted name or keyword, folded. A `group` is a pair of parentheses. */
export interface Token {
  kind: 'word' | 'quoted' | 'string' | 'number' | 'stage' | 'symbol' | 'group';
  text: string;
  inner: Token[];
}
export type Bindings = Record<string, { type: string; value: unknown }>;
export type Options = Record<string, Token>;

const LEXEMES = [
  ['space', /\s+|--.*|\/\/.*|\/\*[\s\S]*?\*\//y],
  ['file', /file:\/\/\S+/iy],
  ['string', /'[^'\\]*(?:(?:''|\\[\s\S])[^'\\]*)*'/y],
  ['dollars', /\$\$[\s\S]*?\$\$/y],
  ['quoted', /"(?:[^"]|"")*"/y],
  ['stage', /@(?:"[^"]*"|[^\s"(),;])+/y],
  ['number', /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ['word', /[a-z_][\w$]*|\$\d+/iy],
  ['bind', /\?|:\d+/y],
  ['symbol', /::|<>|!=|<=|>=|=>|==|\|\||[-+*/%=<>.,;()]/y],
] as const;
const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', 0: '\0' };

export const token = (kind: Token['kind'], text: string, inner: Token[] = []): Token => ({ kind, text, inner });
export const is = (t: Token | undefined, ...texts: string[]) =>
  (t?.kind === 'word' || t?.kind === 'symbol') && texts.includes(t.text);
export const isName = (t?: Token) => t?.kind === 'word' || t?.kind === 'quoted';

const unescaped = (body: string) =>
  body.replace(/''|\\(?:([0-7]{3})|x([\da-fA-F]{2})|u([\da-fA-F]{4})|([\s\S]))/g, (all, octal, hex, unit, other) => {
    if (all === "''") return "'";
    if (other) return ESCAPES[other] ?? other;
    return String.fromCharCode(octal ? Number.parseInt(octal, 8) : Number.parseInt(hex ?? unit, 16));
  });

function bound(binding?: Bindings[string]): Token {
  if (!binding) throw compileError('002049', '42601', 'Bind variable ? not set.');
  if (Array.isArray(binding.value)) throw lacks('array binds');
  if (binding.value === null) return token('word', 'NULL');
  const text = String(binding.value);
  if (binding.type === 'BOOLEAN') return token('word', text.toUpperCase());
  return token(['FIXED', 'REAL'].includes(binding.type) ? 'number' : 'string', text);
}

export function tokenize(sql: string, bindings: Bindings = {}): Token[] {
  const open: Token[][] = [[]];
  let binds = 0;
  for (let at = 0; at < sql.length; ) {
    const found = LEXEMES.find(([, pattern]) => {
      pattern.lastIndex = at;
      return pattern.test(sql);
    });
    if (!found) throw syntaxError(sql[at]);
    const [kind, { lastIndex }] = found;
    const text = sql.slice(at, lastIndex);
    const out = open.at(-1);
    at = lastIndex;
    if (kind === 'space') continue;
    if (text === '==' || (text === ')' && open.length === 1)) throw syntaxError(text);
    if (text === '(') {
      out.push(token('group', '('));
      open.push(out.at(-1).inner);
    } else if (text === ')') open.pop();
    else if (kind === 'string') out.push(token(kind, unescaped(text.slice(1, -1))));
    else if (kind === 'dollars') out.push(token('string', text.slice(2, -2)));
    else if (kind === 'file') out.push(token('string', text));
    else if (kind === 'bind') out.push(bound(bindings[text === '?' ? ++binds : text.slice(1)]));
    else if (kind === 'quoted') out.push(token(kind, text.slice(1, -1).replaceAll('""', '"')));
    else out.push(token(kind, kind === 'word' ? text.toUpperCase() : text));
    if (isName(out.at(-1)) && [...out.at(-1).text].length > 255) throw syntaxError(text);
  }
  if (open.length > 1) throw syntaxError();
  return open[0];
}

export function split(tokens: Token[], separator = ','): Token[][] {
  const parts: Token[][] = [[]];
  for (const t of tokens) is(t, separator) ? parts.push([]) : parts.at(-1).push(t);
  return tokens.length ? parts : [];
}

const RESERVED =
  /^(ALL|ALTER|AND|ANY|AS|BETWEEN|BY|CHECK|COLUMN|CONNECT|CREATE|CURRENT|DELETE|DISTINCT|DROP|ELSE|EXISTS|FOLLOWING|FOR|FROM|GRANT|GROUP|HAVING|ILIKE|IN|INCREMENT|INSERT|INTERSECT|INTO|IS|LIKE|MINUS|NOT|NULL|OF|ON|OR|ORDER|QUALIFY|REGEXP|REVOKE|RLIKE|ROW|ROWS|SAMPLE|SELECT|SET|SOME|START|TABLE|TABLESAMPLE|THEN|TO|TRIGGER|UNION|UNIQUE|UPDATE|VALUES|WHENEVER|WHERE|WITH)$/;
export const isReserved = (t?: Token) => t?.kind === 'word' && RESERVED.test(t.text);

export class Cursor {
  private at = 0;
  constructor(private readonly tokens: Token[]) {}

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.at + ahead];
  }

  next(kind?: Token['kind']): Token {
    const t = this.tokens[this.at++];
    if (!t || (kind && t.kind !== kind)) throw syntaxError(t?.text);
    return t;
  }

  /** Consumes the first of the phrases that comes next. */
  accept(...phrases: string[]): string | undefined {
    const phrase = phrases.find((words) => words.split(' ').every((word, i) => is(this.peek(i), word)));
    if (phrase) this.at += phrase.split(' ').length;
    return phrase;
  }

  expect(...phrases: string[]): string {
    const phrase = this.accept(...phrases);
    if (!phrase) throw syntaxError(this.peek()?.text);
    return phrase;
  }

  identifier(): string {
    if (!isName(this.peek()) || isReserved(this.peek())) throw syntaxError(this.peek()?.text);
    return this.next().text;
  }

  name(): string[] {
    const parts = [this.identifier()];
    while (this.accept('.')) parts.push(this.identifier());
    return parts;
  }

  group(): Token[] | undefined {
    return this.peek()?.kind === 'group' ? this.next().inner : undefined;
  }

  /** Everything before one of the words, passing over CASE expressions and IS DISTINCT FROM. */
  until(...words: string[]): Token[] {
    const start = this.at;
    for (let depth = 0; this.peek(); this.at++) {
      if (depth === 0 && is(this.peek(), ...words) && !is(this.peek(-1), 'DISTINCT')) break;
      if (is(this.peek(), 'CASE')) depth++;
      if (is(this.peek(), 'END')) depth--;
    }
    return this.tokens.slice(start, this.at);
  }

  /** Reads `NAME = value` pairs to the end. A dotted name comes as a group. */
  options(known?: string[]): Options {
    const options: Options = {};
    while (this.peek()) {
      const { text } = this.next('word');
      if (known && !known.includes(text)) throw compileError('001008', '22023', `invalid parameter '${text}'`);
      this.expect('=');
      const value = [this.next()];
      while (is(this.peek(), '.')) value.push(this.next(), this.next());
      options[text] = value.length > 1 ? token('group', '.', value) : value[0];
      this.accept(',');
    }
    return options;
  }

  end(): void {
    if (this.peek()) throw syntaxError(this.peek().text);
  }
}

/** The object that an option names, as an identifier or in a string. */
export const nameIn = (t: Token) =>
  new Cursor(t.kind === 'string' ? tokenize(t.text) : t.kind === 'group' ? t.inner : [t]).name();
export const isTrue = (t?: Token) => t?.text.toUpperCase() === 'TRUE';
