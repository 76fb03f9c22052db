import type { Column } from '../../core/columns.js';
import type { Batch } from '../../spi/batch.js';
import type { Snapshot, Split, Volume } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import type { Selection } from '../sql/selection.js';
import type { Table } from '../table.js';

/** The plan's reason for a read that pins no snapshot. */
export const ONE_STATEMENT = 'a single statement reads one consistent snapshot';

export interface PinRequest {
  selection: Selection;
  /** The table or view that is read, if it is known. */
  table: Table | undefined;
  /** How many statements will run at a time. */
  streams: number;
  /** The statements will run on sessions of the target's choosing. */
  pulled?: boolean | undefined;
  /** A resumable snapshot to take up again. */
  saved?: Snapshot;
  signal: AbortSignal;
}

export type Stream<S> = (session: S, sql: string, columns: Column[], native?: boolean) => AsyncIterable<Batch>;
export type Connect<S> = (signal?: AbortSignal, reading?: Column[]) => Promise<S>;

/** One moment of a database, held for several statements. */
export interface Pinned {
  snapshot: Snapshot;
  /** Where fewer statements can run at a time than were asked for. */
  streams?: number;
  /** Rows can vanish from this snapshot without an error, so they must be counted first. */
  needsCount?: boolean;
  warnings?(split: Split, parallel: number, volume: Volume): string[];
  /** Throws `snapshotLost` where the moment can no longer be read. */
  read(sql: string, columns: Column[], signal: AbortSignal, native?: boolean): AsyncIterable<Batch>;
  /** Begins a transaction on another session, and gives `work` the query as it reads this moment there. */
  adopt?<T>(session: Session, query: string, work: (query: string) => Promise<T>): Promise<T>;
  release(): Promise<void>;
  /** After the release: throws `snapshotLost` if something got past the snapshot. */
  confirm?(): Promise<void>;
}

/** Streams a statement on a session of its own. */
export async function* readOnce<S extends Session>(
  { connect, stream }: { connect: Connect<S>; stream: Stream<S> },
  sql: string,
  columns: Column[],
  signal: AbortSignal,
  native?: boolean,
): AsyncGenerator<Batch> {
  const session = await connect(signal, columns);
  try {
    yield* stream(session, sql, columns, native);
  } finally {
    await session.close();
  }
}

export async function closeAll(sessions: Session[]): Promise<void> {
  await Promise.all(sessions.map((session) => session.close()));
}

/** What one table of a run reads. */
export type Part = Pick<PinRequest, 'selection' | 'table'>;

export interface MomentRequest {
  /** Looks up the run's tables, leaving out those that cannot be found. */
  parts(session: Session): Promise<Part[]>;
  /** How many sessions to read with, where the snapshot cannot pass to new ones. */
  streams: number;
  signal: AbortSignal;
}

/** What a server says that it is, whatever address leads to it. */
export interface Instance {
  id: string;
  /** The same on a server and on its physical copies. */
  lineage?: string | undefined;
  /** It replays what is written to another server of its lineage. */
  standby?: boolean;
}
