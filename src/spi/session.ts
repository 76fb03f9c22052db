import type { Address } from './address.js';
import type { QualifiedName } from './plan.js';
/** Values stay text, so none is rounded through a number or a date. */
export type Row = (string | null)[];

/** One connection. It fails with BulkhaulErrors, and ends at once when the signal that it was opened with aborts. */
export interface Session {
  query(sql: string): Promise<Row[]>;
  /** Gives the number of rows that the statement changed. */
  execute(sql: string): Promise<number>;
  /** Sends a statement together with the next, which then fails for it. Present where that spares a round trip. */
  lead?(sql: string): void;
  /** A cheaper `query`, for one that reads none of the user's values. */
  look?(sql: string): Promise<Row[]>;
  /** Rolls back what is not committed, and stops a statement that still runs. */
  close(): Promise<void>;
}

/** What a source tells a target whose server could fetch the rows itself. It holds secrets, so no plan does. */
export type Offer = OfferedRows | OfferedFiles;

export interface OfferedRows {
  kind: 'rows';
  address: Address;
  /** The target is the same database, under the same login. */
  local: boolean;
  /** Present where every row of one table is wanted. */
  wholeTable: QualifiedName | undefined;
  connect(signal: AbortSignal): Promise<Session>;
  /** Present where the source's server can write the rows as Parquet files. */
  parquet?: {
    /** Throws for a column whose values it would change. */
    check(): void;
    /** Gives the count of rows. */
    write(to: Unloading, signal: AbortSignal): Promise<number>;
  };
  /** Begins a transaction on a session of the source's database, in which `work` runs the chunk's query. `more` ends its select list. */
  begin<T>(session: Session, work: (query: string) => Promise<T>, more?: string[]): Promise<T>;
}

export interface Unloading {
  /** An absolute path or a store's URL, which does not exist yet. */
  folder: string;
  /** The most that a file should have. */
  bytes: number;
}

/** A path or glob that only the target's server can read. */
export interface OfferedFiles {
  kind: 'files';
  path: string;
}
