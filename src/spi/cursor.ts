// What an incremental load knows of its source, and what it leaves in the target's log for the next. All of it is
// plain JSON, and cursor values are canonical text.

/** Digests of what a cursor belongs to. Under anything else it could skip rows. */
export interface Origin {
  /** The server and database, by their own account. */
  server: string;
  /** Tells a server from a physical copy of itself, which gives the same account. */
  boot?: string | undefined;
  /** The table or query. */
  table: string;
  /** Who reads, which decides which rows the table shows. */
  user: string;
  /** `--where`, the cursor's column and the mode. */
  selection: string;
}

/** Digests of a table's first and last rows, by their cursor values. A serial that starts again changes both. */
export interface Ends {
  columns: string;
  rows: [value: string, digest: string][];
}

/** Where a source stood before a load read any of its rows. Whatever commits after this is the next load's to find. */
export interface Mark {
  origin: Origin;
  /** The source's clock, in milliseconds since 1970. */
  at: number;
  /** The transactions that were open. Absent where the source does not show them. */
  open?: string[] | undefined;
  /** The source's place in its order of commits. Absent where rows do not show theirs. */
  stamp?: string | undefined;
  /** How many rows had committed by then, where rows can also arrive with an old stamp. */
  older?: number | undefined;
  /** Under `--changes`, the same rows counted by groups of their stamps, so that deletes do not hide such arrivals. */
  spread?: string | undefined;
  /** Changes when the table is truncated, rewritten or made anew. */
  storage?: string | undefined;
  ends?: Ends | undefined;
  /** Earlier marks do not describe the source. `from` is the `--cursor-from` below which nothing is wanted. */
  opening?: { from?: string | undefined } | undefined;
  /** Numbers that were loaded before may now stand for other rows. */
  reused?: boolean | undefined;
}

export interface Position {
  mark: Mark;
  /** The highest cursor value. */
  newest: string | undefined;
  /** The highest that is not past the source's clock, which is the one to store. */
  highest: string | undefined;
}

/** The cursor values of the rows that a load rejected: all of them, or else the lowest that they can have. */
export type Retry = { values: string[] } | { from: string | undefined };

/** A publish, as the target's log has it. */
export interface StoredCursor {
  /** Stands for the source's address and the selection, as they were typed. */
  cursorKey: string;
  cursor?: string | undefined;
  /** Absent from a load without a cursor, and from those of release 0.1. */
  mark?: Mark | undefined;
  retry?: Retry | undefined;
  /** The highest cursor value that an append staged. A row that came during the load puts it past `cursor`. */
  top?: string | undefined;
  /** Absent from those of release 0.1. */
  changes?: { rowsUpdated: number; rowsDeleted: number } | undefined;
  /** The table was filled afresh, so no earlier cursor describes it. */
  fresh: boolean;
}

/** What a source is told before it describes an incremental load. */
export interface Start {
  cursorKey: string;
  /** Present where it had to be taken earlier, before a snapshot that several tables share. */
  position?: Position | undefined;
  /** Why every row must be read, whatever the stored cursor. */
  everything?: string | undefined;
}

/** How an append knows the rows that the target has already. */
export interface Sameness {
  /** The source's own key, by its names there. */
  key?: string[] | undefined;
  /** Up to this cursor value the target's rows came from this source, so one that differs has only been changed. */
  known?: string | undefined;
  /** Another source loads the target too, and this one has loaded nothing `above` that value. */
  shared?: { above: string | undefined } | undefined;
  /** Even `--key` may no longer mean the same row. */
  reused?: boolean | undefined;
}

export interface Increment {
  /** The cursor that the load starts from. */
  since?: string | undefined;
  /** The lowest that is read. Absent where everything is read. */
  from?: string | undefined;
  /** What the publish will store. */
  next?: string | undefined;
  /** How the rows that committed late are found. */
  rule?: 'stamps' | 'transactions' | 'overlap' | 'everything' | 'given' | undefined;
  reason?: string | undefined;
  /** Why a cursor that the target has stored is not followed. */
  unused?: string | undefined;
  /** The cursor's name in the source. Absent under `--changes`. */
  column?: string | undefined;
  mark?: Mark | undefined;
  sameness?: Sameness | undefined;
}
