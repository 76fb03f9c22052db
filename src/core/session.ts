/** Values stay text, so none is rounded through a number or a date. */
export type Row = (string | null)[];

/** One connection. It fails with BulkhaulErrors, and ends at once when the signal that it was opened with aborts. */
export interface Session {
  query(sql: string): Promise<Row[]>;
  /** Gives the number of rows that the statement changed. */
  execute(sql: string): Promise<number>;
  /** Rolls back what is not committed, and stops a statement that still runs. */
  close(): Promise<void>;
}
