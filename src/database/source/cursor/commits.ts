// What a database can tell an incremental load about itself, and about the order in which its rows commit.

import type { Column } from '../../../core/columns.js';
import type { Mark } from '../../../spi/cursor.js';
import type { Session } from '../../../spi/session.js';
import type { Selection } from '../../sql/selection.js';
import type { Table } from '../../table.js';

export interface ServerAccount {
  /** The same under any address, and after a restart. */
  server: unknown[];
  /** Differs between physical copies of a server, where `server` does not. */
  boot?: unknown;
  user: unknown;
  /** What decides which tables a query means. */
  searchPath: unknown;
  /** Milliseconds since 1970. */
  now: number;
  /** How many seconds the server's own time zone is ahead of UTC, where it tells. */
  offset?: number | undefined;
}

/** For tables whose rows show when they committed. */
export interface Stamps<S extends Session = Session> {
  /** The hidden column. */
  name: string;
  /** Undefined where this table has no stamps, or the user cannot read them. */
  take(session: S, table: Table): Promise<Pick<Mark, 'stamp' | 'older' | 'storage'> | undefined>;
  /** The condition for the rows that committed between two stamps. Undefined where they cannot be told. */
  between(session: S, table: Table, earlier: Mark, now: Mark): Promise<string | undefined>;
  /** The condition for the rows that came with a partition between two stamps, and kept their older ones. */
  attached?(session: S, table: Table, earlier: Mark, now: Mark): Promise<string | undefined>;
  /** What `--changes` must note beside the stamp, so that `changed` can be sure. */
  survey?(session: S, table: Table, stamp: string): Promise<Pick<Mark, 'spread' | 'storage'>>;
  /** The condition for every row that is not as it was at the earlier mark, or else why the stamps cannot tell. */
  changed(session: S, table: Table, earlier: Mark, now: Mark): Promise<string | { doubt: string }>;
  /** Whether looking at every row's stamp would cost far more than reading from a cursor value on. */
  isCostly?(session: S, table: Table, cursor: Column): Promise<boolean>;
}

export interface Commits<S extends Session = Session> {
  account(session: S): Promise<ServerAccount>;
  /**
   * Names the other sessions' open transactions that could reach these rows. One that stays open keeps its name.
   * Undefined where the server, or the user's rights, cannot show them all.
   */
  openTransactions?(session: S, selection: Selection): Promise<string[] | undefined>;
  stamps?: Stamps<S>;
  /** The columns of each key that the database enforces on the table, the primary key first. */
  uniqueKeys?(session: S, table: Table): Promise<string[][]>;
}

/** Gathers rows of a key's name and one of its columns. */
export function groupKeys(rows: (string | null)[][]): string[][] {
  const keys = new Map<string, string[]>();
  for (const [key, column] of rows) keys.set(String(key), [...(keys.get(String(key)) ?? []), column ?? '']);
  return [...keys.values()];
}
