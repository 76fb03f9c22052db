import { fold } from '../bytes.js';
import { type SqlError, syntaxError } from '../errors.js';
import type { Name } from './ast.js';
import type { Token } from './tokenizer.js';

const RESERVED = new Set(
  `all and any array as asc between binary both case cast check column constraint create cross current_date
  current_schema current_timestamp current_user default desc distinct else encoded end except false for foreign from
  full grant group having ilike in inner intersect interval into is join ksafe leading left like limit minus natural
  not null offset on only or order outer over partition primary references right schema segmented select
  session_user some table tablesample then timeseries to trailing true union unique unsegmented user using when where window
  with`.split(/\s+/),
);
export const isReserved = (word: string) => RESERVED.has(fold(word));
const END: Token = { kind: 'end', text: '', start: 0, end: 0 };

/** A position in one statement's tokens. A phrase is lower-case keywords or symbols, separated by spaces. */
export class Cursor {
  private position = 0;
  private readonly keys: (string | undefined)[];

  constructor(
    private readonly tokens: Token[],
    private readonly source: string,
  ) {
    this.keys = tokens.map(({ kind, text }) => (kind === 'word' ? fold(text) : kind === 'symbol' ? text : undefined));
  }

  peek(ahead = 0): Token {
    return this.tokens[this.position + ahead] ?? END;
  }

  /** The keyword or symbol at the cursor. */
  key(ahead = 0): string {
    return this.keys[this.position + ahead] ?? '';
  }

  next(): Token {
    return this.tokens[this.position++] ?? END;
  }

  at(phrase: string): boolean {
    return phrase.includes(' ') ? phrase.split(' ').every((word, i) => this.key(i) === word) : this.key() === phrase;
  }

  accept(phrase: string): boolean {
    if (!this.at(phrase)) return false;
    this.position += phrase.split(' ').length;
    return true;
  }

  acceptAny<T extends string>(...phrases: T[]): T | undefined {
    return phrases.find((phrase) => this.accept(phrase));
  }

  expect<T extends string>(...phrases: T[]): T {
    const phrase = this.acceptAny(...phrases);
    if (phrase === undefined) throw this.error();
    return phrase;
  }

  take(kind: Token['kind']): string {
    if (this.peek().kind !== kind) throw this.error();
    return this.next().text;
  }

  integer(): number {
    if (!/^\d+$/.test(this.peek().text)) throw this.error();
    return Number(this.take('number'));
  }

  atIdentifier(): boolean {
    const { kind } = this.peek();
    return kind === 'quoted' || (kind === 'word' && !RESERVED.has(this.key()));
  }

  identifier(): string {
    if (!this.atIdentifier()) throw this.error();
    return this.next().text;
  }

  /** A name in a place where even a reserved word is allowed. */
  label(): string {
    return this.peek().kind === 'word' ? this.next().text : this.identifier();
  }

  name(): Name {
    const parts = [this.identifier()];
    while (parts.length < 3 && this.accept('.')) parts.push(this.label());
    return { name: parts.pop() as string, schema: parts.pop(), database: parts.pop() };
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  parenthesized<T>(inner: () => T): T {
    this.expect('(');
    const result = inner();
    this.expect(')');
    return result;
  }

  identifiers(): string[] {
    return this.parenthesized(() => this.list(() => this.identifier()));
  }

  /** Parses something and also gives its source text, for the catalogue. */
  spelled<T>(parse: () => T): [T, string] {
    const { start } = this.peek();
    const result = parse();
    return [result, this.source.slice(start, this.peek(-1).end)];
  }

  error(): SqlError {
    const { kind, start, end } = this.peek();
    return syntaxError(`Syntax error at or near "${kind === 'end' ? 'EOL' : this.source.slice(start, end)}"`);
  }
}
