import type { Column, Extent } from '../core/columns.js';
import type { Batch, ReadAttempt } from './batch.js';
import type { Increment, Position, Start, StoredCursor } from './cursor.js';
import type {
  Chunk,
  Chunking,
  Comment,
  Delivery,
  Demand,
  Projection,
  ReadPlan,
  TableName,
  Volume,
  Warned,
} from './plan.js';
import type { Offer } from './session.js';

/** A piece of a user's condition, or a column that it names. */
export type SqlPart = string | { column: string };

/** The rows that `replace-slice` or `--delete-missing` stands in for, in a form that the target can put into its own SQL. */
export interface Slice {
  where?: SqlPart[] | undefined;
  values?: { key: SqlPart[]; column: Column; list: (string | null)[] } | undefined;
  /** Where it compares text under a locale. `negated`: a target without that locale could select more rows. */
  locale?: { name: string; negated: boolean } | undefined;
}

/** What a table has beyond its columns, which one created in a database of the same make keeps. */
export interface TableLayout {
  key: string[];
  keyEnforced: boolean;
  partitioning: SqlPart[];
}

/** All that a table's definition says. */
export interface TableDefinition extends TableLayout {
  keyName: string | undefined;
  projections: Projection<SqlPart[]>[];
  defaults: { column: string; sql: SqlPart[] }[];
  /** Its unique keys and checks. */
  constraints: { name: string; unique: boolean; sql: SqlPart[] }[];
  references: { name: string; columns: string[]; parent: TableName; parentColumns: string[] }[];
  comments: Comment[];
  /** What no copy of it gets, in words. */
  left: string[];
}

export interface SourceKey {
  names: string[];
  /** The source refuses a row that would repeat it. */
  enforced: boolean;
}

/** What a source will deliver. */
export interface SourceDescription {
  /** Absent for a query or standard input. The schema is absent where it is the source's default. */
  table?: TableName | undefined;
  /** Whose spelling the columns' declared types are in. */
  dialect?: string;
  columns: Column[];
  volume: Volume;
  /** It will be read in one chunk, whatever the servers have free. */
  whole?: boolean;
  /** Present where only rows past a cursor are read. */
  increment?: Increment | undefined;
  /** Present where the target is to remember the files. */
  delivery?: Delivery | undefined;
  /** The source's own SQL for the cursor's window and the given values. */
  filter?: string | undefined;
  slice?: Slice | undefined;
  /** The columns have no names of their own, so they go to a table's columns in order. */
  positional?: boolean;
  /** The user has said that the files have no header. */
  headless?: boolean;
  /** The rows come from a pipe, so the table cannot start again. */
  piped?: boolean;
  /** Each row comes from a file that has a name. */
  ofFiles?: boolean;
  /** Its rows are those that an earlier load rejected. */
  ofRejects?: boolean;
  offer?: Offer | undefined;
  layout?(): Promise<TableLayout | undefined>;
  definition?(): Promise<TableDefinition | undefined>;
  /** The table's primary key, or failing that a unique one without NULLs. */
  key?(): Promise<SourceKey | undefined>;
  /** Scans the source for the real extent of the columns at these positions. */
  measure(positions: number[]): Promise<Extent[]>;
  /** Where `measure` looks for types: the bytes of each column's longest value, and nothing more. */
  lengths?(positions: number[]): Promise<number[]>;
}

/** What a target has had so far. */
export interface TargetHistory {
  /** The last that was stored for this address and selection. */
  cursor: string | undefined;
  /** Oldest first. */
  deliveries: Delivery[];
  /** All of them, oldest first. */
  publishes: StoredCursor[];
}

/** Asks the target about a source of this name. Undefined where it keeps no record. */
export type Checkpoint = (table: TableName | undefined) => Promise<TargetHistory | undefined>;

/** Rows to read. A source knows of no target, beyond what a `Demand` asks of it. */
export interface Source {
  /** Notes where a source with a cursor stands. It must be called before the snapshot that the rows are read in. */
  position?(checkpoint: Checkpoint): Promise<Position>;
  /** Before anything is read: takes its place in a snapshot that the run's tables share. */
  share?(seat: unknown): void;
  /** The first step of a plan. It says what will be delivered, and refuses what cannot be read unchanged. */
  describe(checkpoint?: Checkpoint, start?: Start): Promise<SourceDescription>;
  /** Once it is described: the locale under which it compares text, if it has one that is not binary. */
  locale?(): string | undefined;
  /** Settles how a file's columns are to be read as these types. */
  adapt?(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>>;
  /** Plans chunks that hold each row exactly once, and takes the snapshot that they will share. */
  split(description: SourceDescription, demand?: Demand): Promise<Warned<Chunking>>;
  /** Takes up a saved plan's snapshot again, or throws `snapshotLost`. */
  resume?(plan: ReadPlan): Promise<void>;
  /** Readies another thread or process to read a chunk of a live run. Absent where none can. */
  join?(plan: ReadPlan, chunk: Chunk): Promise<void>;
  /** Names a faster form than CSV for these columns, types included, which a staging that names the same can take. */
  nativeForm?(columns: Column[]): string | undefined;
  /** Called for each attempt, for several chunks at a time. It reads no further ahead than its batches are taken. */
  read(plan: ReadPlan, chunk: Chunk, attempt: ReadAttempt): AsyncIterable<Batch>;
  /** Takes the place of `read` where the plan's rows are pulled. */
  offer?(plan: ReadPlan, chunk: Chunk): Promise<Offer>;
  /** After the last chunk: lets go of the snapshot, and throws `snapshotLost` unless the rows were of one moment. */
  confirm?(plan: ReadPlan, rowsRead: number): Promise<void>;
  close(): Promise<void>;
}
