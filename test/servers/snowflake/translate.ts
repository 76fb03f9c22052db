import { syntaxError } from './errors.js';
import { call, cast } from './functions.js';
import { informationView } from './information-schema.js';
import { underPolicies } from './policies.js';
import type { Session, Table } from './session.js';
import { literal, quote } from './store.js';
import { Cursor, is, isName, isReserved, split, type Token, token } from './tokens.js';
import { collate, readType } from './types.js';

const FOREIGN = ['RETURNING', 'CONFLICT', 'FILTER', 'SEMI', 'ANTI', 'POSITIONAL', 'ISNULL', 'NOTNULL', 'GLOB'];
const AFTER_FROM = ['WHERE', 'GROUP', 'HAVING', 'QUALIFY', 'ORDER', 'LIMIT', 'UNION', 'EXCEPT', 'MINUS', 'INTERSECT'];
const JOINING = ['JOIN', 'INNER', 'LEFT', 'RIGHT', 'FULL', 'CROSS', 'NATURAL', 'ON', 'USING'];
const NOT_CALLS = ['WHEN', 'OVER', 'USING', 'EXCEPT', 'JOIN', 'LIMIT'];

export function readAlias(cursor: Cursor): string | undefined {
  const next = cursor.peek();
  const bare = isName(next) && !isReserved(next) && !is(next, ...AFTER_FROM, ...JOINING);
  return cursor.accept('AS') || bare ? cursor.identifier() : undefined;
}

const written = (tokens: Token[]): string =>
  tokens.map((t) => (t.kind === 'group' ? `(${written(t.inner)})` : t.text.toUpperCase())).join('');

/**
 * Rewrites the queries and expressions of one statement for DuckDB.
 * It goes token by token, and knows only the functions in functions.ts.
 */
export class Translator {
  /** Those that the statement reads. */
  readonly tables: Table[] = [];
  private readonly commonTables = new Set<string>();
  constructor(private readonly session: Session) {}

  /** Gives an unnamed call its own text for a name, as Snowflake does. */
  query(tokens: Token[]): string {
    const cursor = new Cursor(tokens);
    const head = cursor.until('FROM', ...AFTER_FROM);
    if (!is(head[0], 'SELECT', 'WITH') && head[0]?.kind !== 'group') throw syntaxError(tokens[0]?.text);
    if (!is(head[0], 'SELECT')) return this.sql(tokens);
    const items = split(head.slice(1)).flatMap((item) => {
      const name = item.at(-1)?.kind === 'group' ? [token('word', 'AS'), token('quoted', written(item))] : [];
      return [token('symbol', ','), ...item, ...name];
    });
    return this.sql([head[0], ...items.slice(1), ...cursor.until()]);
  }

  /** Translates what follows FROM. */
  sources(tokens: Token[]): string {
    return this.sql(tokens, true);
  }

  sql(tokens: Token[], inFrom = false): string {
    const cursor = new Cursor(tokens);
    const out = inFrom ? [this.source(cursor)] : [];
    const cases: number[] = [];
    if (is(tokens[0], 'FROM') || is(tokens.at(-1), ',')) throw syntaxError(is(tokens[0], 'FROM') ? 'FROM' : ',');
    while (cursor.peek()) {
      const previous = cursor.peek(-1);
      const t = cursor.next();
      if (is(t, ...FOREIGN) || (is(t, 'ON') && is(previous, 'DISTINCT')) || (is(t, 'FROM') && is(previous, ',')))
        throw syntaxError(t.text);
      if (is(t, ...AFTER_FROM)) inFrom = false;
      if (isName(t) && is(cursor.peek(), 'AS') && cursor.peek(1)?.kind === 'group') this.commonTables.add(t.text);
      if ((is(t, 'FROM') && !is(previous, 'DISTINCT')) || is(t, 'JOIN') || (inFrom && is(t, ','))) {
        inFrom = true;
        out.push(t.text, this.source(cursor));
      } else if (is(t, '::')) out.push(cast(out.pop(), readType(cursor)));
      else if (is(t, '.')) out.push(`${out.pop()}.${cursor.accept('*') ?? quote(cursor.next().text)}`);
      else if (is(t, 'COLLATE')) out.push(collate(cursor.next('string').text));
      else if (is(t, 'OVER')) out.push(`${out.pop()} OVER (${this.sql(cursor.next('group').inner)})`);
      else if (is(t, 'CASE')) cases.push(out.push('CASE') - 1);
      else if (is(t, 'END') && cases.length) out.push(`${out.splice(cases.pop()).join(' ')} END`);
      else out.push(this.term(t, cursor));
    }
    return out.join(' ');
  }

  private term(t: Token, cursor: Cursor): string {
    if (t.kind === 'group') return `(${this.sql(t.inner)})`;
    if (t.kind === 'string') return literal(t.text);
    if (t.kind === 'quoted' || /^\$|^METADATA\$/.test(t.text)) return quote(t.text);
    if (t.kind !== 'word' || isReserved(t) || is(t, ...NOT_CALLS)) return t.text === 'MINUS' ? 'EXCEPT' : t.text;
    if (t.text === 'X' && cursor.peek()?.kind === 'string') return `from_hex(${literal(cursor.next().text)})`;
    const inner = cursor.group();
    if (!inner) return /^CURRENT_(DATE|TIME|TIMESTAMP|USER)$/.test(t.text) ? call(t.text, [], this.session) : t.text;
    if (!is(t, 'CAST', 'TRY_CAST'))
      return call(
        t.text,
        split(inner).map((arg) => this.sql(arg)),
        this.session,
      );
    const parts = new Cursor(inner);
    const value = this.sql(parts.until('AS'));
    parts.expect('AS');
    const type = readType(parts);
    parts.end();
    return cast(value, type, t.text === 'TRY_CAST');
  }

  private source(cursor: Cursor): string {
    const [relation, name] = this.relation(cursor);
    const alias = readAlias(cursor) ?? name;
    const columns = cursor.group();
    return `${relation}${alias ? ` AS ${quote(alias)}` : ''}${columns ? `(${this.sql(columns)})` : ''}`;
  }

  private relation(cursor: Cursor): [sql: string, name?: string] {
    if (cursor.accept('VALUES')) {
      const rows = [cursor.next('group').inner];
      while (cursor.peek(1)?.kind === 'group' && cursor.accept(',')) rows.push(cursor.group());
      const names = split(rows[0]).map((_, i) => `COLUMN${i + 1}`);
      return [`(FROM (VALUES ${rows.map((row) => `(${this.sql(row)})`)}) v(${names}))`];
    }
    const inner = cursor.group();
    if (inner) return is(inner[0], 'VALUES') ? this.relation(new Cursor(inner)) : [`(${this.query(inner)})`];
    const name = cursor.name();
    if (name.length === 1 && this.commonTables.has(name[0])) return [quote(name[0])];
    const [database, schema, table] = this.session.qualify(name);
    const { session } = this;
    const stored = schema === 'INFORMATION_SCHEMA' ? undefined : session.get('Table', name);
    if (stored) this.tables.push(stored);
    const sql = stored ? underPolicies(session, stored) : informationView(session, database, table);
    session.needWarehouse();
    return [sql, table];
  }
}
