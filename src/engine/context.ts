import type { Warn } from '../core/errors.js';
import type { ConnectionPool } from '../spi/connection-pool.js';
import type { Runner } from '../spi/executor.js';
import type { Options } from '../spi/options.js';
import type { Plan } from '../spi/plan.js';
import type { Listener, TableEvent } from '../spi/report.js';
import type { Source } from '../spi/source.js';
import type { ChunkStaging, Staging } from '../spi/target.js';
import type { RunHistory } from '../state/history.js';
import type { RejectSink, Rejects } from './rejects.js';

export interface Hooks {
  /** Aborting it stops the run, and leaves the target as it was. */
  signal?: AbortSignal;
  /** Told the run's id once it is in the history. */
  onStart?(run: string): void;
  onEvent?(event: TableEvent): void;
  /** Waits out the pause before a retry, in place of the real clock. It must reject once the signal aborts. */
  sleep?: ((ms: number, signal: AbortSignal) => Promise<unknown>) | undefined;
}

/** What the tables of one run share. */
export interface RunContext {
  id: string;
  history: RunHistory;
  hooks: Hooks;
  pool: ConnectionPool;
  signal: AbortSignal;
}

/** What an attempt at a chunk needs, on whichever thread it is made. */
export interface AttemptContext {
  plan: Plan;
  options: Options;
  source: Source;
  staging: ChunkStaging;
  rejects: RejectSink;
}

/** What the chunks of one table's load share. */
export interface ChunkContext extends AttemptContext, Pick<Hooks, 'sleep'> {
  runner: Runner;
  signal: AbortSignal;
  emit: Listener;
  /** Hears what an attempt has to say. */
  warn: Warn;
  /** Told of the rows and bytes read. A failed attempt takes its share back. */
  count(rows: number, bytes: number): void;
}

export interface LoadContext extends ChunkContext {
  staging: Staging;
  rejects: Rejects;
  /** The source can be read only once. */
  isPiped: boolean;
  /** Waits until the history has all that was emitted. */
  save(): Promise<void>;
}
