import type { Column } from '../../core/columns.js';
import { derivingList } from './derived.js';
import type { Dialect } from './dialect.js';

/** The rows that a job reads. */
export interface Selection {
  dialect: Dialect;
  /** A quoted table, or the user's query as a subquery. */
  from: string;
  query?: string | undefined;
  where?: string | undefined;
  /** Leaves out the rows that the table only inherits. */
  own?: string | undefined;
  /** Our own condition: the cursor's window, and the values that were given. */
  filter?: string | undefined;
  /** All that `from` offers, selected or not. */
  columns: Column[];
  /** The expressions of `--derive`, by name. */
  derived?: Map<string, string> | undefined;
}

export function subquery(query: string): string {
  return `(${query}) AS source_query`;
}

/** Each condition gets its own brackets, so that an OR in one cannot reach into another. */
export function select({ from, own, where, filter }: Selection, list: string, predicate?: string): string {
  const conditions = [own, where, filter, predicate].filter(Boolean).map((condition) => `(${condition})`);
  return `SELECT ${list} FROM ${from}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
}

/** The same for a list that is made of these columns, of which some may be derived. */
export function selectFrom(selection: Selection, columns: Column[], list: string, predicate?: string): string {
  const { derived, dialect } = selection;
  if (!derived || !columns.some((column) => column.derived)) return select(selection, list, predicate);
  return `SELECT ${list} FROM (${select(selection, derivingList(columns, derived, dialect), predicate)}) AS derived_rows`;
}

/** Whether the selection is the user's query and nothing but it. */
export function isWholeQuery({ query, where, filter, columns: all }: Selection, columns: Column[]): boolean {
  const untouched = all.length === columns.length && all.every(({ name }, index) => name === columns[index]?.name);
  return query !== undefined && !where && !filter && untouched && !columns.some(({ derived }) => derived);
}

export function selectRows(selection: Selection, columns: Column[], predicate?: string): string {
  const { dialect, query } = selection;
  if (query && !dialect.keepsSubqueryOrder && !predicate && isWholeQuery(selection, columns)) return query;
  return selectFrom(selection, columns, dialect.selectList(columns), predicate);
}
