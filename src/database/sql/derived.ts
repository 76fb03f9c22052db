// The columns of `--derive`. An expression sees one row of the source, and none of the other expressions.

import { unquote } from '../../core/column-names.js';
import { type Column, findNamed } from '../../core/columns.js';
import { BulkhaulError, sourceError, usageError } from '../../core/errors.js';
import type { Options } from '../../spi/options.js';
import type { Dialect } from './dialect.js';
import { fragment, type Lexicon } from './user-sql.js';

/** By the name of each column, its expression. */
export function derivations({ derive = [] }: Pick<Options, 'derive'>, lexicon: Lexicon = {}): Map<string, string> {
  const found = new Map<string, string>();
  for (const item of derive) {
    const [, spelled, expression] = /^\s*((?:"[^"]*")+\s*|[^=\s][^=]*)=(.*)$/s.exec(item) ?? [];
    const name = unquote(spelled ?? '');
    if (!name || !expression) throw usageError('An item of --derive is not in the form NAME=EXPR');
    if (found.has(name)) throw usageError(`--derive names "${name}" twice`);
    found.set(name, `(${fragment(expression, `--derive ${name}`, lexicon)})`);
  }
  return found;
}

/**
 * Asks the database for the type of each. Each chunk computes its own, so a function of several rows would be wrong.
 * No database takes one in a condition.
 */
export async function describeDerived(
  expressions: Map<string, string>,
  { from, dialect }: { from: string; dialect: Dialect },
  describe: (query: string) => Promise<Column[]>,
): Promise<Column[]> {
  const columns: Column[] = [];
  for (const [name, sql] of expressions) {
    const query = `SELECT ${sql} AS ${dialect.quote('derived')} FROM ${from} WHERE ${sql} IS NULL`;
    const remedy = 'An expression sees one row of the source. For anything more, use --sql';
    const [column, ...more] = await describe(query).catch((error) => {
      if (!(error instanceof BulkhaulError) || error.code !== 'statement_failed') throw error;
      throw sourceError(error.code, `--derive ${name}: ${error.problem}`, remedy, error);
    });
    if (!column || more.length > 0) throw usageError(`--derive ${name} gives several columns`, remedy);
    columns.push({ ...column, name, derived: true });
  }
  return columns;
}

/** A derived column takes the place of one of its name, or else comes last. */
export function withDerived(own: Column[], derived: Column[]): Column[] {
  const replaced = new Map(derived.map((column) => [findNamed(own, column.name), column]));
  return [
    ...own.map((column) => {
      const other = replaced.get(column);
      return other ? { ...other, name: column.name } : column;
    }),
    ...derived.filter(({ name }) => !findNamed(own, name)),
  ];
}

/** The select list that gives these columns under their names. */
export function derivingList(columns: Column[], expressions: Map<string, string>, { quote }: Dialect): string {
  const listed = [...expressions].map(([name, sql]) => ({ name, sql }));
  return columns
    .map(({ name, derived }) => (derived ? `${findNamed(listed, name)?.sql} AS ${quote(name)}` : quote(name)))
    .join(', ');
}
