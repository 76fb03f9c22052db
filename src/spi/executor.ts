import type { ErrorCode } from '../core/error-codes.js';
import { BulkhaulError, type Lesson, messageOf, type Side, type Warn } from '../core/errors.js';
import type { Address } from './address.js';
import type { Receipt } from './batch.js';
import type { OptionSet } from './option.js';
import type { Options } from './options.js';
import type { Chunk, Plan } from './plan.js';

/** A BulkhaulError as data. */
export interface Fault {
  problem: string;
  code: ErrorCode;
  side: Side;
  remedy: string | undefined;
  retryable: boolean;
  lesson?: Lesson | undefined;
}

export function faultOf(error: unknown): Fault {
  if (!(error instanceof BulkhaulError)) {
    const problem = `Unexpected failure in a worker: ${messageOf(error)}`;
    return { problem, code: 'internal', side: 'target', remedy: undefined, retryable: false };
  }
  const { problem, code, side, remedy, retryable, lesson } = error;
  return { problem, code, side, remedy, retryable, lesson };
}

export const errorOf = (fault: Fault) => new BulkhaulError(fault.problem, fault);

/** Which attempt at a chunk this is, and how it is to go. */
interface AttemptOptions {
  number: number;
  /** Why the attempt before it failed. */
  after: Fault | undefined;
  /** Whether to single out the rows that the server refuses. */
  bisect: boolean;
}

/** One attempt at one chunk. Plain JSON. */
export interface ChunkRequest extends AttemptOptions {
  plan: Plan;
  chunk: Chunk;
}

/** What an attempt has read so far. */
export interface ChunkProgress {
  rows: number;
  bytes: number;
  /** The other process that makes it. */
  worker?: string | undefined;
}

/** How a run follows an attempt. */
export interface Watch {
  signal: AbortSignal;
  onProgress(progress: ChunkProgress): void;
  warn: Warn;
}

/** Makes the attempts of one table's load. */
export interface Runner {
  /** Called for up to `plan.parallel` chunks at a time. It makes one attempt, since only the run may retry. */
  run(request: ChunkRequest, watch: Watch): Promise<Receipt>;
  /** The records that an attempt rejected, where it could not write them into the run's state folder. */
  rejectsOf?(attempt: string): AsyncIterable<Buffer>;
  close?(): Promise<void>;
}

/** A table's load, as far as it is known before anything connects. */
export interface Errand {
  options: Options;
  addresses: { source: Address; target: Address };
  /** An address has a password that was typed, and so cannot be stored. */
  hasTypedPassword: boolean;
}

export interface PlannedErrand extends Errand {
  plan: Plan;
  /** Whether another thread or process could read a chunk of the source. */
  joinable: boolean;
  /** Makes an attempt on this thread, with the run's own source and target. */
  attemptHere: Runner['run'];
  /** What another thread needs to open those two for itself. It may hold secrets. */
  forThread: unknown;
  /** The same for another process, without secrets. */
  forWorker: unknown;
  /** Takes the secrets out of a request that is to leave the process. */
  conceal(request: ChunkRequest): ChunkRequest;
}

/** Where attempts are made. The engine asks the executors in the order of the registry. */
export interface Executor {
  name: string;
  options?: OptionSet;
  /** Called before anything connects. Throws where the options ask for this executor, and it could never serve. */
  check?(errand: Errand): void;
  /** Called once the plan is made. Undefined leaves the table to the next executor. */
  open(errand: PlannedErrand): Promise<Runner | undefined>;
}
