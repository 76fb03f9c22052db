import type { Column } from './columns.js';
import type { Mode } from './options.js';

export interface TableName {
  /** Only DuckDB needs it, where a schema can have the name of its file. */
  catalog?: string | undefined;
  schema?: string | undefined;
  name: string;
}

export interface QualifiedName extends TableName {
  schema: string;
}

/** An estimate. Each number is absent where the source could not tell. */
export interface Volume {
  rows?: number | undefined;
  bytes?: number | undefined;
}

export interface Chunk {
  index: number;
  /** SQL that selects the chunk's rows. Absent where the chunk is everything. */
  predicate?: string | undefined;
  /** An estimate. */
  rows?: number | undefined;
}

export interface Split {
  kind: 'none' | 'hash' | 'range' | 'values';
  by: string[];
  reason: string;
  chunks: Chunk[];
  /** What the chunks must add up to, where that was counted. */
  exactRows?: number | undefined;
}

/** How all chunks come to see one moment. */
export interface Snapshot {
  kind: 'statement' | 'exported' | 'epoch' | 'sessions' | 'file' | 'none';
  id?: string;
  reason: string;
}

/** How the source will be read. */
export interface Reading {
  split: Split;
  snapshot: Snapshot;
  parallel: number;
}

/** What a server says that it can take. */
export interface Capacity {
  /** Host and port, which tell whether source and target share a server. */
  server: string;
  freeSessions?: number | undefined;
  cores?: number | undefined;
}

/** How the target will take the rows. */
export interface Load {
  /** The table or file, as shown to the user. */
  into: string;
  method: string;
  reason: string;
  /** The target's side of each of the plan's columns, in the same order. */
  columns: Column[];
  /** Why one stream serves this target best, where it does. */
  oneStream?: string | undefined;
  /** The target keeps rows in their order of arrival, so it takes one chunk after another. */
  ordered?: boolean;
  /** What is written cannot be taken back, so the table cannot start again. */
  unstaged?: boolean;
  capacity?: Capacity | undefined;
  table?: { target: QualifiedName; staging: QualifiedName; exists: boolean; forcedMethod: boolean };
}

/** A choice, with what the user should know about it. */
export type Warned<T> = T & { warnings: string[] };

/** Everything decided before a row moves. Plain JSON, with no secret in it. */
export interface Plan extends Reading {
  version: 1;
  run: string;
  name: string;
  source: string;
  target: string;
  mode: Mode;
  /** As the source names them. */
  columns: Column[];
  volume: Volume;
  load: Load;
  warnings: string[];
}
