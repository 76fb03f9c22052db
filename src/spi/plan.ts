import { type Column, integerType } from '../core/columns.js';
import type { Increment } from './cursor.js';

export interface TableName {
  /** Needed where a schema can have the name of its file. */
  catalog?: string | undefined;
  schema?: string | undefined;
  /** The namespaces that `schema` may start with. A catalogue writes `n1.s` where SQL needs two names. */
  namespaces?: string[] | undefined;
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

export interface FilePart {
  name: string;
  size: number;
  /** Changes when the file does. */
  stamp: string;
  /** Whole records, where the chunk does not read them all. Without `end` they reach the end of the file. */
  range?: { start: number; end?: number | undefined; line: number } | undefined;
}

/** A file as the target remembers having loaded it. */
export interface LoadedFile {
  name: string;
  size: number;
  stamp: string;
  /** Of a local file, whose stamp changes even if it is only written again. */
  sha256?: string | undefined;
  /** The day of its folder, or else when it was last changed, as a timestamp in UTC. */
  date: string;
}

/** The files of one load. */
export interface Delivery {
  /** A timestamp in UTC, later than that of any earlier delivery to the table. */
  at: string;
  files: LoadedFile[];
  /** Semicolons divided their fields, which bears on how a raw table's numbers are read. */
  semicolons?: boolean;
}

export interface Chunk {
  index: number;
  /** SQL that selects the chunk's rows. Absent where the chunk is everything. */
  predicate?: string | undefined;
  /** An estimate. */
  rows?: number | undefined;
  /** What it reads of a file source. */
  files?: FilePart[] | undefined;
}

export interface Split {
  kind: 'none' | 'hash' | 'range' | 'values' | 'files';
  by: string[];
  reason: string;
  chunks: Chunk[];
  /** What the chunks must add up to, where that was counted. */
  exactRows?: number | undefined;
}

/** How all chunks come to see one moment. */
export interface Snapshot {
  kind: 'statement' | 'exported' | 'epoch' | 'sessions' | 'file' | 'none';
  id?: string | undefined;
  /** Another process could take it up, so finished chunks are worth keeping. */
  resumable?: boolean;
  /** Other tables of the run read it too. */
  shared?: boolean;
  reason: string;
}

export function oneChunk(reason: string): Split {
  return { kind: 'none', by: [], reason, chunks: [{ index: 0 }] };
}

/** How a source is divided. */
export interface Chunking {
  split: Split;
  snapshot: Snapshot;
  parallel: number;
  /** What was recognised of a file's form, each with the option that overrides it. */
  recognised?: [what: string, flag: string][] | undefined;
  /** Present where the rows are of several days, and the newest of each key must win. */
  precedence?: Precedence | undefined;
}

/** How the source will be read. It belongs to the source's connector, and needs no target. */
export interface ReadPlan extends Chunking {
  /** As the source names them. */
  columns: Column[];
  volume: Volume;
  /** The source's SQL for the cursor's window and the given values. */
  filter?: string | undefined;
  increment?: Increment | undefined;
  delivery?: Delivery | undefined;
  /** The statements run on sessions of the target's choosing. */
  pulled?: boolean | undefined;
}

/** What a server says that it can take. */
export interface Capacity {
  /** Host and port, which tell whether source and target share a server. */
  server: string;
  freeSessions?: number | undefined;
  cores?: number | undefined;
}

/** What a target asks of the way in which its rows are read. */
export interface Demand {
  /**
   * How the target's server gets the rows where none passes through us: from its own tables, sent by another server,
   * fetched from one, or read from files.
   */
  pull?: 'local' | 'export' | 'import' | 'files' | undefined;
  /** Why that server cannot read a snapshot as it does so. */
  unpinnable?: string | undefined;
  /** Why one stream serves this target best, where it does. */
  oneStream?: string | undefined;
  /** More chunks would cost the target too much storage. The user's own number stands. */
  mostChunks?: number | undefined;
  /** The target keeps rows in their order of arrival, so it takes one chunk after another. */
  ordered?: boolean;
  capacity?: Capacity | undefined;
  /** The positions of the key among the columns. */
  key?: number[] | undefined;
  /** It needs the keys of all the selected rows too, whatever the cursor, and of the same moment. */
  allKeys?: boolean | undefined;
  /** Present where it is a table: the positions of the columns that the table has already. */
  present?: number[] | undefined;
  /** By their names in the source, the columns of which no chunk's condition may show a value. */
  concealed?: string[] | undefined;
}

/** How the target will take the rows. It belongs to the target's connector. */
export interface WritePlan extends Demand {
  /** The table or file, as shown to the user. */
  into: string;
  method: string;
  reason: string;
  /** The target's side of each of the plan's columns, in the same order. */
  columns: Column[];
  /** A search for the rows that the server refuses is costly, so a chunk is first tried without one. */
  triesWhole?: boolean;
  /** What is written cannot be taken back, so the table cannot start again. */
  unstaged?: boolean;
  /** A row that the table must have after the publish. */
  placeholder?: Placeholder | undefined;
  /** If the target's last publish is another by the time of ours, another run has overtaken this one. */
  lastPublishId: string;
  table?: TableFacts;
}

/** What others may know of the plan for a table. The connector keeps its own beside these. */
export interface TableFacts {
  exists: boolean;
  /** Where the table's log is. */
  workSchema: string;
  /** Whether rows can be rejected for the target's unique and foreign keys. */
  screensKeys: boolean;
  /** The position of the cursor among the columns. */
  cursor?: number | undefined;
  /** The columns that this load fills and the log shows that the last did not, added ones included. */
  unfilled?: string[] | undefined;
  /** Selects the target's rows that the read covers: the slice, or the cursor's window. */
  covered?: string | undefined;
  /** Selects the target's rows that `--delete-missing` may remove, where those are not all. */
  within?: string | undefined;
  form?: TableForm | undefined;
  /** Present where the database has several ways. */
  publishing?: Publishing | undefined;
  /** What the publish does to the columns of a table that exists. */
  schemaChanges?: SchemaChange[] | undefined;
}

/** How the staged rows get into a table. */
export interface Publishing {
  /** All but the first two hand the storage of staging over. A `merge` is DML with one MERGE. */
  by: 'dml' | 'merge' | 'copy-table' | 'move-partitions' | 'swap-partitions' | 'rename';
  reason: string;
  /** The user asked for it, so no other way may stand in. */
  asked?: boolean | undefined;
  /** The table's partition expression, where the load has its columns. */
  partitionKey?: string | undefined;
  /** Several chunks would each have rows of every partition of the new table, so staging must have none. */
  flat?: boolean | undefined;
}

export const handsOver = (publishing: Publishing | undefined): publishing is Publishing =>
  !!publishing && publishing.by !== 'dml' && publishing.by !== 'merge';

export interface SchemaChange {
  change: 'added' | 'widened';
  column: string;
  /** The type that it had. */
  from: string | null;
  to: string;
}

/** A key that a new table gets once its rows are in. */
export interface NewKey {
  names: string[];
  /** Otherwise it is UNIQUE, since its columns may hold NULL. */
  primary: boolean;
  /** The rows cannot repeat it. */
  certain: boolean;
}

/** The SQL that gives a new table its key and partitions. */
export interface TableForm {
  constraint?: string | undefined;
  /** How its rows are spread over the nodes. Follows the list of columns. */
  layout?: string | undefined;
  /** Follows the layout. */
  clause?: string | undefined;
  /** An action of ALTER TABLE that waits until the rows are in. It may be repeated. */
  finishing?: string | undefined;
  key?: NewKey | undefined;
  /** They are created before any row comes. */
  projections?: Projection<string>[] | undefined;
  /** Further actions of ALTER TABLE once the rows are in, each with what it adds. */
  additions?: { what: string; action: string }[] | undefined;
  comments?: Comment[] | undefined;
}

/** One sorted copy of a table's rows. */
export interface Projection<Sql> {
  /** What follows the table's name and `_` in its own, or else `name` is the whole of it. */
  suffix: string;
  name?: string | undefined;
  /** How it first came to be, as the letter of a `createtype` hint. */
  origin?: string | undefined;
  columns: { name: string; encoding?: string | undefined }[];
  /** It holds every column of its table, listed or not. */
  isSuper: boolean;
  orderBy: string[];
  /** Absent where each node has all the rows. */
  segmentation?: Sql | undefined;
}

export interface Comment {
  /** Absent for the table's own. */
  column?: string | undefined;
  text: string;
}

export interface Placeholder {
  /** In canonical text, by the positions of the load's columns. The others are NULL. */
  values: (string | null)[];
  /** The positions of the columns by which the row is known. */
  key: number[];
}

/** A choice, with what the user should know about it. */
export type Warned<T> = T & { warnings: string[] };

export const PLAN_VERSION = 2;

/** Everything decided before a row moves: a read plan and a write plan. Plain JSON, with no secret in it. */
export interface Plan extends ReadPlan {
  version: typeof PLAN_VERSION;
  run: string;
  name: string;
  source: string;
  target: string;
  mode: string;
  /** Stands for the source and its selection, wherever a cursor is stored. */
  cursorKey: string;
  /** The columns that transforms put after the source's. */
  added?: Column[] | undefined;
  write: WritePlan;
  warnings: string[];
}

/** The keys of all the selected rows are a load of their own, whose one chunk is numbered after those of the rows. */
export function keysPlan(plan: Plan): Plan {
  const { write, split } = plan;
  const keysOf = (columns: Column[]) => (write.key ?? []).flatMap((position) => columns[position] ?? []);
  const chunk = { index: split.chunks.length, files: split.chunks.flatMap(({ files = [] }) => files) };
  return {
    ...plan,
    columns: keysOf(plan.columns),
    added: plan.added?.filter((_, at) => write.key?.includes(plan.columns.length + at)),
    // No list of values shares a filter with a cursor's window.
    filter: plan.increment ? undefined : plan.filter,
    precedence: undefined,
    split: { ...split, chunks: [chunk] },
    write: { ...write, columns: keysOf(write.columns) },
  };
}

/**
 * In a merge of dated files, the row of the newest day wins its key, in whatever order the files arrive.
 * Present in a plan whose batches each have a `rank`, which staging keeps beside every row.
 */
export interface Precedence {
  /** The ranks of a lake's files, by name. */
  files?: Record<string, number> | undefined;
  /** The SQL that selects the rows of a raw table which were merged before, and are newer than some that are not. */
  merged?: string | undefined;
}

export const RANK: Column = { name: 'bulkhaul_rank', nullable: false, declared: 'BIGINT', type: integerType(64) };

/**
 * For a row whose file has that timestamp. A row that the target has had already is read again only so that older
 * ones lose to it, and its rank is even.
 */
export function rankOf(date: string, isNew: boolean): number {
  return 2 * Date.parse(`${date.replace(' ', 'T')}Z`) + Number(isNew);
}
