import { type Column, findNamed } from './columns.js';
import { sourceError, usageError } from './errors.js';

/** Splits `a,"b,c"` into names. An item that is itself a column's name stays whole, commas and all. */
export function splitNames(items: string[], columns: Column[]): string[] {
  return items.flatMap((item) => {
    if (findNamed(columns, item)) return [item];
    const names = splitAtCommas(item);
    return (names.length > 0 ? names : [item]).map(unquote);
  });
}

/** A comma inside double quotes does not count. */
export function splitAtCommas(item: string): string[] {
  return item.match(/(?:"[^"]*"|[^,])+/g) ?? [];
}

export function unquote(name: string): string {
  const trimmed = name.trim();
  return /^".*"$/s.test(trimmed) ? trimmed.slice(1, -1).replaceAll('""', '"') : trimmed;
}

export function requireColumn(columns: Column[], name: string, flag: string): Column {
  const column = findNamed(columns, name);
  if (column) return column;
  const names = columns.map((each) => each.name).join(', ');
  throw usageError(`${flag} names "${name}", which is not a column`, `The columns are ${names}`);
}

/** What our statements call the values that they put beside a row's own. */
const WORK_NAMES =
  /^bulkhaul_(copies|current|day_place|excess|file|filler|found|had|hash|inside|lead|old|outcome|paired|place|rank|row)$/i;

/** Given two columns of one name, DuckDB takes the first, and would pick rows by the user's values. */
export function refuseWorkNames(columns: Pick<Column, 'name'>[], remedy = 'Give it another name with --rename'): void {
  const taken = columns.find(({ name }) => WORK_NAMES.test(name));
  if (taken) throw sourceError('column_refused', `Column "${taken.name}" has a name that bulkhaul uses itself`, remedy);
}

/** In a pattern, `*` is any text and `?` one character. Case does not matter. */
export function matches(pattern: string, name: string): boolean {
  const source = pattern.replace(/[^*?]/gu, (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
  return new RegExp(`^${source.replaceAll('*', '.*').replaceAll('?', '.')}$`, 'isu').test(name);
}

interface ColumnChoice {
  columns?: string[] | undefined;
  excludeColumns?: string[] | undefined;
}

/** Whether `--exclude-columns` has the name, or a pattern for it. */
export function isLeftOut({ excludeColumns = [] }: ColumnChoice, column: Column): boolean {
  return splitNames(excludeColumns, [column]).some((pattern) => matches(pattern, column.name));
}

/** A name that is not there may be a slip, and the column that was meant would then be copied. */
function excluded(all: Column[], { excludeColumns = [] }: ColumnChoice): Column[] {
  return splitNames(excludeColumns, all).flatMap((name) => {
    if (/[*?]/.test(name) && !findNamed(all, name)) return all.filter((column) => matches(name, column.name));
    return requireColumn(all, name, '--exclude-columns');
  });
}

/** Applies `--columns` and `--exclude-columns`, and refuses what is left unless every column has its own name and can be read. */
export function selectColumns(all: Column[], choice: ColumnChoice = {}): Column[] {
  const listed = choice.columns && splitNames(choice.columns, all).map((name) => requireColumn(all, name, '--columns'));
  const unwanted = excluded(all, choice);
  // Whoever derives a column wants it, listed or not.
  const wanted = listed ? [...listed, ...all.filter((column) => column.derived && !listed.includes(column))] : all;
  const columns = wanted.filter((column) => !unwanted.includes(column));
  if (columns.length === 0)
    throw usageError(unwanted.length > 0 ? '--exclude-columns leaves no column' : 'The source has no columns');
  for (const { name, type, declared } of columns) {
    if ([all, columns].some((among) => among.filter((other) => other.name === name).length > 1))
      throw usageError(`Two columns are named "${name}"`, 'Give each column a name of its own');
    if (type.kind === 'unsupported')
      throw sourceError(
        'column_refused',
        `Column "${name}" has the type ${declared}, which cannot be copied unchanged`,
        `${type.remedy}, or leave it out with --exclude-columns`,
      );
  }
  return columns;
}

/** The positions of the listed columns. Each name is one in the target, or else in the source. */
export function positionsOf(items: string[], from: Column[], to: Column[], flag: string): number[] {
  const inSource = from.map((column) => ({ ...column, name: column.sourceName ?? column.name }));
  return splitNames(items, [...to, ...inSource.filter(({ name }) => !findNamed(to, name))]).map((name) => {
    const known = !findNamed(to, name) && findNamed(inSource, name);
    return known ? inSource.indexOf(known) : to.indexOf(requireColumn(to, name, flag));
  });
}

/** Applies `--rename OLD=NEW`. */
export function renameColumns(columns: Column[], items: string[] = []): Column[] {
  const names = new Map<Column, string>();
  for (const pair of items.flatMap((item) => (item.split('=').length > 2 ? splitAtCommas(item) : [item]))) {
    const [, from, to] = /^(\s*(?:"[^"]*")+\s*|[^=]+)=(.*[^\s"].*)$/s.exec(pair) ?? [];
    if (!from || !to) throw usageError(`--rename "${pair}" is not in the form OLD=NEW`);
    const column = requireColumn(columns, unquote(from), '--rename');
    if (names.has(column)) throw usageError(`--rename names "${column.name}" twice`);
    names.set(column, unquote(to));
  }
  const renamed = columns.map((column) => ({ ...column, name: names.get(column) ?? column.name }));
  return selectColumns(renamed);
}
