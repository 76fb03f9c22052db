import type { Column } from '../core/columns.js';
import type { Selection } from '../statements/selection.js';

/** What the catalogue says about how a table is stored. */
export interface Storage {
  /** The columns on which a range reads only its own rows, best first. */
  pruning: string[];
  /** On a row store, the columns that lead an index. */
  indexed?: string[];
  /** A hidden column that follows the order of storage. It holds still only within a snapshot. */
  position?: Column | undefined;
  /** Columns that spread rows evenly, where hash chunks are worth a scan each. Empty for "any". */
  hashKey?: string[];
  /** Why no snapshot covers the table. */
  unpinnable?: string | undefined;
  /** A clause that reads about so many of the table's pages, and the share of them that this is. */
  samplePages?(wanted: number): { clause: string; share: number };
}

/** A column or expression to split by. */
export interface Key {
  shown: string;
  sql: string;
  /** Its type, under the name `split_key`. */
  column: Column;
}

/** What splitting may ask of a source. */
export interface Survey {
  selection: Selection;
  storage: Storage | undefined;
  /** The rows of a subquery with these columns, in canonical text, ordered by the first. */
  sorted(query: string, columns: Column[]): AsyncIterable<(string | null)[]>;
  /** How many rows the selection has, roughly. */
  rows(): Promise<number>;
}

export const KEY = 'split_key';
