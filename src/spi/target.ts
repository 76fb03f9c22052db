import type { Column } from '../core/columns.js';
import type { Lesson, Warn } from '../core/errors.js';
import type { Attempt, Batch, Receipt } from './batch.js';
import type { Assignment } from './option-kinds.js';
import type { Chunk, Plan, TableName, Warned, WritePlan } from './plan.js';
import type { Changes } from './report.js';
import type { Offer } from './session.js';
import type { SourceDescription, TargetHistory } from './source.js';

/** The source's rows, as the transforms will hand them on. */
export interface Incoming extends SourceDescription {
  /** Present where the table has started again. */
  lesson?: Lesson | undefined;
  /** It is one of a pattern's tables. */
  listed?: boolean | undefined;
  /** See `Transform.constants`. */
  constants?: Assignment[];
  /** The flag for whose sake each row must pass through us. */
  seenBy?: string | undefined;
}

export interface Choice extends Warned<WritePlan> {
  /** The positions of the incoming columns that the target takes, where it does not take them all. */
  taken?: number[] | undefined;
  /** The source's columns, where it gave none because only the target can tell. */
  sourceColumns?: Column[] | undefined;
}

export interface Target {
  /** What it has had so far. `cursorKey` tells apart the sources that load one table. Absent where it keeps no record. */
  checkpoint?(table: TableName | undefined, cursorKey: string): Promise<TargetHistory | undefined>;
  /** Decides how to take the rows, or refuses them. Writes nothing. */
  choose(incoming: Incoming, cursorKey: string): Promise<Choice>;
  /** The staging area for a plan. Nothing exists until its `open` is called. */
  staging(plan: Plan): Staging;
  close(): Promise<void>;
}

/** Takes chunks, on any thread or worker, and whether or not that one has opened the staging. */
export interface ChunkStaging {
  /** See `Source.nativeForm`. */
  nativeForm?(columns: Column[]): string | undefined;
  /** Stores the rows together with `attempt.receipt`. A failed attempt must leave nothing that could be published. */
  write(chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt>;
  /** Has the server fetch a chunk. */
  pull?(chunk: Chunk, offer: Offer, attempt: Pick<Attempt, 'id' | 'signal'>): Promise<Receipt>;
  /** Before a retry: stops what is left of the failed attempt, and gives its receipt if it was stored after all. */
  recover?(chunk: Chunk): Promise<Receipt | undefined>;
}

/** Each step may be repeated after a failure, or by a later process, and takes effect once. */
export interface Staging extends ChunkStaging {
  /** What the publish stored, once that is known to have taken effect. */
  readonly cursor?: string | undefined;
  /** What the publish changed, likewise. Absent where the first release published. */
  readonly changes?: Changes | undefined;
  /** The folder that the publish added, likewise, where the user did not name it. */
  readonly added?: string | undefined;
  /** What `open` could not clear. */
  readonly warnings?: string[];
  /** Where the plan asks for `allKeys`, takes them as the one chunk of `keysPlan`. */
  readonly keys?: ChunkStaging | undefined;
  /** Claims the target, clears what an abandoned run staged, and gives what this plan has staged so far. */
  open(): Promise<Receipt[] | 'published'>;
  /** Once all rows are staged: rejects those that would break a key of the target. The receipt's rows are negative. */
  rejectConflicts?(index: number, attempt: Attempt): Promise<Receipt>;
  /** Reads the receipted rows back, for `--verify`. */
  read?(receipts: Receipt[]): AsyncIterable<Batch>;
  /** Makes the receipted rows visible in one step, or none of them. `keys` is the receipt for all the keys. */
  publish(receipts: Receipt[], warn: Warn, keys?: Receipt): Promise<void>;
  /** Gives a chunk's failure the remedy that only the target knows, where there is one. */
  explain?(error: unknown): Promise<unknown>;
  /** Upkeep, whose failure leaves the rows in place. */
  afterPublish?(rows: number): Promise<void>;
  /** Removes whatever is left, after a publish or in place of one. */
  discard(): Promise<void>;
  /** Lets go of the claim. */
  close(): Promise<void>;
}
