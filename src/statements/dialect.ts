import type { Column, ColumnType, Extent } from '../core/columns.js';

/** How one database spells what the shared statements need. */
export interface Dialect {
  /** As shown to users. */
  name: string;
  maxNameBytes: number;
  /** Whether `a` and `"A"` name one thing. */
  ignoresCase: boolean;
  /** Whether the order of a subquery's rows survives a plain SELECT over it. */
  keepsSubqueryOrder: boolean;
  /** The select list that the connector's reader expects for these columns. */
  selectList(columns: Column[]): string;
  /** A number from 0 to `buckets` - 1 that is never NULL. */
  hashBucket(keys: string[], buckets: number): string;
  /** Aggregates for a column's Extent: its bytes, then for a decimal its digits and scale. */
  extent(column: Column): string[];
}

/** What a database adds to be a target. */
export interface TargetDialect extends Dialect {
  parseType(declared: string): ColumnType;
  /** Whether `declare` must know the column's real extent, since we have no type that holds all of this one. */
  needsExtent(type: ColumnType): boolean;
  declare(type: ColumnType, extent?: Extent): string;
}
