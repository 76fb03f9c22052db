// What moves: batches, in attempts at a chunk, for which a target gives receipts.
import type { BulkhaulError, Warn } from '../core/errors.js';
import type { Retry } from './cursor.js';

export const BATCH_BYTES = 1 << 20;

/** About a mebibyte of whole records in canonical CSV. */
export interface Batch {
  bytes: Buffer;
  rows: number;
  /** The file, and the line on which each record starts. Where they are not all of one file, `place` names each. */
  origin?: { file: string; lines: number[]; place?(line: number): string } | undefined;
  /** Records that the source read but cannot deliver. `rows` does not count them. */
  rejects?: Reject[] | undefined;
  /** Of each of its rows, where the plan has a `precedence`. */
  rank?: number | undefined;
  /** The path of the file that all of its rows are from. A source of files gives it at least under `--audit`. */
  file?: string | undefined;
}

export interface Reject {
  /** One record of canonical CSV. */
  record: Buffer;
  /** Its fields are as the file had them, and need not be those of the columns. */
  misshapen?: boolean;
  /** Says where the row is and what is wrong with it. It ends the run unless rejects are allowed. */
  error: BulkhaulError;
}

export interface ReadAttempt {
  signal: AbortSignal;
  warn?: Warn;
  /** The batches are not CSV, but in the `nativeForm` that source and staging share. */
  native?: boolean;
}

export interface Attempt extends ReadAttempt {
  /** Unique, and safe in a name. */
  id: string;
  /** Why the attempt before this one failed. */
  after?: BulkhaulError | undefined;
  /** Whether to single out the rows that the server refuses, and pass them to `reject`. */
  bisect: boolean;
  /** Throws where no more rejects are allowed. */
  reject(reject: Reject): void;
  /** Checks the target's count against the rows read. The target stores the result together with the rows. */
  receipt(rows: number, details?: unknown): Promise<Receipt>;
}

/** The target's word that it holds one attempt at a chunk. Plain JSON. */
export interface Receipt {
  chunk: number;
  attempt: string;
  /** As counted by the target. */
  rows: number;
  rejected: number;
  bytes: number;
  /** Where an incremental load's rejected rows lie. */
  retry?: Retry | undefined;
  /** Of the rows as they were sent, under `--verify`. */
  digest?: unknown;
  /** Whatever else the target needs in order to publish the chunk. */
  details?: unknown;
}
