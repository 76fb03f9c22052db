// The variables in a job's SQL. What is stored, queued or shown has their names in place of their values.

import { BulkhaulError, usageError } from '../core/errors.js';
import { escaped, hideVariables, WORD } from '../core/masking.js';
import { type RunVariables, valuesIn, variableNamed } from '../core/variables.js';
import type { GivenOptions } from './options.js';
import type { Chunk, Plan } from './plan.js';

/** The options that hold SQL, as one text or a list. Digests are stored, so a new one goes at the end. */
export const SQL_OPTIONS = ['sql', 'where', 'valuesSql', 'derive', 'check'];

/** A date, a time or a short number is no secret. It differs from run to run, so no worker could be given it. */
const PLAIN = /^(-?\d{1,8}|\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?)?)$/;

export const isPlain = (value: string) => PLAIN.test(value);

type Rewrite = (sql: string) => string;

/** The names of the variables that may put a secret into these texts. */
export function secretVariablesIn(templates: string[], own?: RunVariables): string[] | undefined {
  const values = new Map(templates.flatMap((template) => [...valuesIn(template, own)]));
  const names = [...values].flatMap(([name, value]) => (isPlain(value) ? [] : name));
  return names.length > 0 ? names : undefined;
}

export function rewriteOptions(options: GivenOptions, rewrite: Rewrite): GivenOptions {
  const rewritten: Record<string, unknown> = { ...options };
  for (const key of SQL_OPTIONS) {
    const sql = rewritten[key] as string | string[] | undefined;
    if (sql) rewritten[key] = Array.isArray(sql) ? sql.map((item) => rewrite(item)) : rewrite(sql);
  }
  return rewritten as GivenOptions;
}

export function rewriteChunk(chunk: Chunk, rewrite: Rewrite): Chunk {
  return chunk.predicate ? { ...chunk, predicate: rewrite(chunk.predicate) } : chunk;
}

/** Rewrites the conditions that were made from the job's SQL, or from the values that it gave. */
export function rewritePlan(plan: Plan, rewrite: Rewrite): Plan {
  const { filter, split, write } = plan;
  const { table } = write;
  const [covered, within] = [table?.covered, table?.within].map((sql) => sql && rewrite(sql));
  return {
    ...plan,
    filter: filter && rewrite(filter),
    split: { ...split, chunks: split.chunks.map((chunk) => rewriteChunk(chunk, rewrite)) },
    write: table ? { ...write, table: { ...table, covered, within } } : write,
  };
}

export class SecretVariables {
  /** By their marks. A slice is written anew for the target, which leaves only the words of a value as they were. */
  private readonly pieces = new Map<string, string>();

  constructor(
    private readonly names: string[] = [],
    private readonly own?: RunVariables,
  ) {
    for (const name of names) this.pieces.set(name, variableNamed(name, own) ?? '');
    for (const name of names)
      for (const [at, word] of (variableNamed(name, own)?.match(WORD) ?? []).entries())
        this.pieces.set(`${name}#${at + 1}`, word);
  }

  /** Unlike `mask`, it can be undone. `${}` stands for a `${` of the text's own. */
  readonly conceal: Rewrite = (sql) => {
    if (this.names.length === 0) return sql;
    const pieces = [...this.pieces].filter(([, piece]) => piece).toSorted(([, a], [, b]) => b.length - a.length);
    const patterns = pieces.map(([mark, piece]) => {
      const literal = escaped(piece);
      return mark.includes('#') ? `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])` : literal;
    });
    const markOf = (found: string) => pieces.find(([, piece]) => piece === found)?.[0] ?? '';
    return sql.replace(new RegExp([...patterns, '\\$\\{'].join('|'), 'gu'), (found) => `\${${markOf(found)}}`);
  };

  readonly reveal: Rewrite = (sql) =>
    this.names.length === 0
      ? sql
      : sql.replace(/\$\{([\w#]*)\}/g, (whole, mark) => (mark ? (this.pieces.get(mark) ?? whole) : '${'));

  /** Some servers name a query's column after its expression, literals and all, and names are stored and shown. */
  checkNames(columns: { name: string }[], sql: string): void {
    const [selectList = ''] = sql.split(/\bfrom\b/i);
    const at = columns.findIndex(({ name }) => {
      // A literal that stands alone may lose its quotes.
      const isBare = new RegExp(`(select|,)\\s*'${escaped(name)}'\\s*(,|$)`, 'i').test(selectList);
      const literals = isBare ? name : name.replace(/^[^']*/, '');
      return this.mask(literals) !== literals;
    });
    if (at >= 0)
      throw usageError(
        `Column ${at + 1} of the query has no name of its own, so the source names it after a variable's value`,
        'Name it with AS',
      );
  }

  mask(message: string): string {
    const templates = this.names.map((name) => `\${${name}}`);
    return hideVariables(message, templates, this.own);
  }

  masked(error: unknown): unknown {
    if (this.names.length === 0 || !(error instanceof Error)) return error;
    if (!(error instanceof BulkhaulError)) return new Error(this.mask(error.message));
    const remedy = error.remedy && this.mask(error.remedy);
    return new BulkhaulError(this.mask(error.problem), { ...error, remedy, cause: undefined });
  }
}
