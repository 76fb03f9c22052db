import type { Column, Extent } from './columns.js';
import type { BulkhaulError } from './errors.js';
import type { Chunk, Load, Plan, Reading, TableName, Volume, Warned } from './plan.js';

/** About a mebibyte of whole records in canonical CSV. */
export interface Batch {
  bytes: Buffer;
  rows: number;
  /** The file, and the line on which each record starts. */
  origin?: { file: string; lines: number[] };
}

export const BATCH_BYTES = 1 << 20;

/** What a source will deliver. */
export interface Shape {
  /** Absent for a query or standard input. The schema is absent where it is the source's default. */
  table?: TableName | undefined;
  /** Whose spelling the columns' declared types are in. */
  dialect?: string;
  columns: Column[];
  volume: Volume;
  /** Only rows past a cursor are read. */
  incremental?: boolean;
  /** Scans the source for the real extent of the columns at these positions. */
  measure(positions: number[]): Promise<Extent[]>;
}

export interface Attempt {
  /** Counts from 1. */
  number: number;
  /** Why the attempt before this one failed. */
  after?: BulkhaulError | undefined;
  signal: AbortSignal;
}

/** The target's word that it holds one attempt at a chunk. */
export interface Receipt {
  chunk: number;
  attempt: number;
  /** As counted by the target. */
  rows: number;
  /** Whatever else the target needs in order to publish the chunk. Plain JSON. */
  details?: unknown;
}

export interface Source {
  describe(): Promise<Shape>;
  /** Plans the chunks, and takes the snapshot that they will share. */
  split(shape: Shape, load: Load): Promise<Warned<Reading>>;
  read(plan: Plan, chunk: Chunk, attempt: Attempt): AsyncIterable<Batch>;
  /** Lets go of the snapshot, and throws `snapshotLost` unless the rows read were those of one moment. */
  confirm?(plan: Plan, rowsRead: number): Promise<void>;
  close(): Promise<void>;
}

export interface Target {
  /** Decides how to take the rows, or refuses them. Writes nothing. */
  choose(shape: Shape): Promise<Warned<Load>>;
  /** The staging area for a plan. Nothing exists until its `create` is called. */
  staging(plan: Plan): Staging;
  write(plan: Plan, chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt>;
  close(): Promise<void>;
}

export interface Staging {
  create(): Promise<void>;
  /** Makes the receipted rows visible in one step, or none of them. */
  publish(receipts: Receipt[]): Promise<void>;
  /** Removes whatever is left, after a publish or in place of one. */
  discard(): Promise<void>;
}
