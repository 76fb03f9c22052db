import type { Column } from '../core/columns.js';
import { BulkhaulError } from '../core/errors.js';
import type { Attempt, Batch, Receipt } from '../spi/batch.js';
import type { Position } from '../spi/cursor.js';
import type { Options } from '../spi/options.js';
import type { Capacity, Chunk, Plan, QualifiedName, TableName, Warned, WritePlan } from '../spi/plan.js';
import type { Offer, Row, Session, Unloading } from '../spi/session.js';
import type { SourceDescription, TableDefinition, TableLayout } from '../spi/source.js';
import type { ColumnStore } from './column-store.js';
import type { RowSecurity, Safeguards } from './safeguards.js';
import type { SchemaObjects } from './schema-objects.js';
import type { Commits } from './source/cursor/commits.js';
import type { Instance, MomentRequest, Pinned, PinRequest } from './source/snapshot.js';
import type { Storage } from './source/split/survey.js';
import type { Dialect, TargetDialect } from './sql/dialect.js';
import type { Descent, Table } from './table.js';

export interface Database<S extends Session = Session> {
  dialect: Dialect;
  /** The address without its secrets. */
  shown: string;
  /** `reading` holds the columns that the session is to stream, where it is opened for that. */
  connect(signal?: AbortSignal, reading?: Column[]): Promise<S>;
  /** Every table and view of that name in any case: at least those of `schema` in any case, or else the visible ones. */
  findTables(session: S, name: string, schema?: string): Promise<Table[]>;
  /** Where that is faster: only those that are spelled so, or as SQL would fold the name. */
  findSpelled?(session: S, name: string): Promise<Table[]>;
  /** Those of every schema, where `findTables` does not give them. */
  namesakes?(session: S, name: string): Promise<QualifiedName[]>;
  /** In place of `tables.sql`, where listing every schema is slow, or one query cannot tell what is visible. */
  listTables?(session: S, isWanted: (schema: string, visible: boolean) => boolean): Promise<Row[]>;
  /** Where `visible` does not tell what a bare name means. `inSchema` gives a schema's table of that name. */
  findOnPath?(session: S, name: string, inSchema: (schema: string) => Table | undefined): Promise<Table | undefined>;
  /** Only where there are namespaces: spells the schema as the catalogue does, and marks its namespace. */
  inNamespace?<T extends TableName>(session: S, table: T): Promise<T>;
  /** Only where a session's locale decides how text is compared. */
  locales?: Locales<S>;
  /** Absent for a database that has no server. A `whole` table is read in one chunk, and needs no figures. */
  capacity?(session: S, whole?: boolean): Promise<Capacity>;
  /** Readies a cluster for parallel streams, which from then on go to different nodes. */
  discoverNodes?(signal: AbortSignal, chunk?: number): Promise<void>;
  /** Its address lists several servers. It keeps to the first that answers, but another thread may reach another. */
  severalHosts?: boolean;
  /** See `Source.nativeForm`. */
  nativeForm?(columns: Column[]): string | undefined;
  close?(): Promise<void>;
}

export interface SourceDatabase<S extends Session = Session> extends Database<S>, Pick<Safeguards, 'spelling'> {
  describeQuery(session: S, query: string): Promise<Column[]>;
  /** Streams a statement that selects the dialect's `selectList` for these columns, or under `native` their names. */
  stream(session: S, sql: string, columns: Column[], native?: boolean): AsyncIterable<Batch>;
  /** The planner's guess, where that is much cheaper than counting. */
  estimateRows?(session: S, sql: string): Promise<number>;
  /** Of a `whole` table, all that matters is whether a snapshot covers it. */
  storage(session: S, table: Table, whole?: boolean): Promise<Storage>;
  layout?(session: S, table: Table): Promise<TableLayout>;
  definition?(session: S, table: Table): Promise<TableDefinition>;
  /** Where the server can write Parquet files itself. */
  parquet?: {
    /** Throws for a column whose values it would change. */
    check(columns: Column[]): void;
    /** Gives the count of rows. */
    write(session: S, query: string, columns: Column[], to: Unloading): Promise<number>;
  };
  commits: Commits<S>;
  /** Where no query lists a schema's keys. `primary` gives tables with a column each, `foreign` what `foreign-keys.sql` would. */
  declaredKeys?: {
    primary(session: S, schema: string): Promise<Row[]>;
    foreign(session: S, schema: string): Promise<Row[]>;
  };
  /** Where tables inherit: each table, with each of those that show its rows. */
  descents?(session: S): Promise<Descent[]>;
  /** Absent where a database has no policies. */
  rowSecurity?: RowSecurity<S>;
  /** How many sessions `pin` needs beside those of the readers. */
  holders: number;
  /** Takes a snapshot for several statements, or says why it cannot. */
  pin(request: PinRequest): Promise<Pinned | string>;
  /** Takes one for several tables, where it can. */
  share?(request: MomentRequest): Promise<Moment>;
  identify?(session: S): Promise<Instance>;
}

/** A snapshot that the tables of a run share. */
export interface Moment {
  /** How many connections it keeps open. */
  sessions: number;
  /**
   * Gives one table its hold on the moment, or says why no snapshot covers it. `database` has that table's login.
   * Throws `snapshotLost` where the table can no longer be read as it was.
   */
  join(database: SourceDatabase, request: PinRequest): Promise<Pinned | string>;
  /**
   * Present where its sessions lock the tables. Any other session would queue behind an ALTER that waits for them, so
   * questions about a table are asked on one of these. Gives undefined once none is left.
   */
  borrow?<T>(work: (session: Session) => Promise<T>): Promise<{ answer: T } | undefined>;
  release(): Promise<void>;
}

/** A table's place in its run's moment. */
export interface Seat extends Pick<Moment, 'join' | 'borrow'> {
  /** How many tables share it. */
  tables: number;
  /** Where a source with a cursor stood before the moment. */
  position: Promise<Position | undefined> | undefined;
  /** Says that the table is read. Throws where the run has since gone over to a later moment. */
  confirm(): Promise<void>;
}

export type Method = Warned<Pick<WritePlan, 'method' | 'reason' | 'oneStream' | 'pull'>>;

export interface Loaded {
  /** As counted by the server. */
  rows: number;
  /** What the database's `audits` must add up to for these rows. */
  sums?: number[];
}

/** How runs tell that another is alive, and how they stop what a dead one left running. */
export interface Claims<S extends Session = Session> {
  /** False where another live session holds that name. It is held until the session ends. */
  hold(session: S, name: string): Promise<boolean>;
  /** A session that holds a name can do nothing else. */
  occupies?: boolean;
  label(session: S, label: string): Promise<void>;
  /** Where a session keeps its label from one use to the next. */
  labelOf?(session: S): string | undefined;
  /** Ends our user's other sessions whose label starts so. */
  endSessions(session: S, prefix: string): Promise<void>;
  /** Where keys are not enforced: takes an entry's number in the open transaction, or gives false if it is taken. */
  takeNumber?(session: S, log: QualifiedName, subject: string, seq: number): Promise<boolean>;
}

/** A server that can fetch rows from outside itself. */
export interface Remote<S extends Session = Session> {
  /** Says how it would fetch them, or refuses. Undefined for rows of its own database. */
  choose(offer: Offer, options: Options): Method | undefined;
  /** What to read a file's field as, so that a value which the column would round or cut shows. */
  widen(column: Column): Column;
  /** Creates the table, commits the offered rows to it, and gives their count. */
  land(
    session: S,
    offer: Offer,
    table: QualifiedName,
    plan: Plan,
    options: Options,
    signal: AbortSignal,
  ): Promise<number>;
}

/** A table that holds documents, from which the server fills its columns. */
export interface Documents<S extends Session = Session> {
  /** What comes before TABLE. */
  kind: string;
  /** The columns that documents fill in a table, new or existing. */
  fields(session: S, existing: Table | undefined): Promise<Column[]>;
}

/** What a table refuses rows for, beside their types. */
export interface Constraints<S extends Session = Session> {
  /** Each CHECK on the table's rows, as its expression and a JSON list of the columns that it reads. */
  checks(session: S, table: QualifiedName): Promise<Row[]>;
  /** The table's unique and foreign keys, as `constraints.sql` gives them. */
  keys(session: S, table: QualifiedName): Promise<Row[]>;
  /** The hidden column that tells rows apart. */
  rowId: string;
}

/** The files that fill one staging table. */
export interface StagedFiles<S extends Session = Session> {
  /** Called by the process that will load. Gives those of an earlier process's receipts whose rows are all still there. */
  open(earlier: Receipt[]): Promise<Receipt[]>;
  /** Sends a chunk's files, and then has its receipt stored. */
  write(
    chunk: Chunk,
    batches: AsyncIterable<Batch>,
    attempt: Attempt,
    store: (session: S, receipt: Receipt) => Promise<void>,
  ): Promise<Receipt>;
  /** Fills the table from exactly the files of the receipts. It may be repeated. */
  load(session: S, receipts: Receipt[]): Promise<void>;
}

/** For a database that loads files from a stage, in place of a stream into each chunk's transaction. One for each load. */
export interface FileStage<S extends Session = Session> {
  filesFor(table: QualifiedName, plan: Plan): StagedFiles<S>;
  /** Claims the target in a way that other processes see. */
  lease(session: S): { taken: Promise<void>; release(): Promise<void> };
  /** Removes the files of this load, or of an abandoned one. */
  clear(session: S, load: string): Promise<void>;
  /** Throws `overtaken` where that is the error's cause, and otherwise the error. */
  explain(error: unknown): Promise<never>;
}

export interface TargetDatabase<S extends Session = Session> extends SourceDatabase<S>, Safeguards<S> {
  dialect: TargetDialect;
  /** Where a table goes whose name has no schema. */
  home(session: S): Promise<Omit<QualifiedName, 'name'>>;
  hasSchema(session: S, name: string): Promise<boolean>;
  /** Where that is faster than finding it, for a name that is spelled exactly. */
  hasTable?(session: S, table: QualifiedName): Promise<boolean>;
  /** The names of the schema's tables that start so. */
  tablesLike(session: S, schema: string, prefix: string): Promise<string[]>;
  /** For rows that pass through us. */
  chooseMethod(session: S, description: SourceDescription, options: Options): Promise<Method>;
  /** Loads the staging table inside the session's open transaction. */
  load(session: S, staging: TableName, plan: Plan, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Loaded>;
  claims: Claims<S>;
  remote?: Remote<S>;
  /** Present where the options ask for such a table. */
  documents?: Documents<S> | undefined;
  constraints?: Constraints<S>;
  columnStore?: ColumnStore<S>;
  /** For a source of the same make. */
  schemaObjects?: SchemaObjects<S>;
  fileStage?(plan: Plan, options: Options, signal: AbortSignal): FileStage<S>;
  /** DDL commits by itself. */
  committingDdl?: boolean;
  /** It stays with a table through a rename and a change of its columns, and another table of that name has another. */
  tableId(session: S, table: QualifiedName): Promise<string | undefined>;
  /** Where tables have no lasting id of their own: gives one to a table that was just created. */
  giveId?(session: S, table: QualifiedName, id: string): Promise<void>;
  /** Called before a publish into a table that has keys, outside its transaction. */
  readyForKeys?(
    session: S,
    tables: { target: QualifiedName; staging: QualifiedName },
    key: Column[],
    rows: number,
  ): Promise<void>;
  /** Runs the statements of an `exec` entry, where they need more care than our own. */
  runScript?(statements: string[], signal: AbortSignal): Promise<void>;
}

/** The method of a database that has only one. */
export function onlyMethod(reason: string, { method, sql }: Options): Method {
  // For a query it still has an effect: it keeps the rows from being moved within their database.
  const idle = method !== 'auto' && !sql;
  return { method: 'copy', reason, warnings: idle ? [`--method ${method} has no effect on this target.`] : [] };
}

export async function withSession<S extends Session, T>(
  database: Pick<Database<S>, 'connect'>,
  signal: AbortSignal | undefined,
  work: (session: S) => Promise<T>,
): Promise<T> {
  const session = await database.connect(signal);
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}

export async function queryValue(session: Session, sql: string): Promise<string | undefined> {
  return (await session.query(sql))[0]?.[0] ?? undefined;
}

/** For facts that only improve a plan, and that the user may not be allowed to see. */
export async function optionalRow(session: Pick<Session, 'query'>, sql: string): Promise<(number | undefined)[]> {
  try {
    return ((await session.query(sql))[0] ?? []).map((value) => (value === null ? undefined : Number(value)));
  } catch (error) {
    if (error instanceof BulkhaulError && !error.retryable) return [];
    throw error;
  }
}

/** A target's sessions compare text by its bytes. What the user wrote for a source runs there under the source's locale. */
interface Locales<S extends Session = Session> {
  /** That of our sessions, unless they compare bytes. It is known once one has been opened. */
  own(): string | undefined;
  /** Without a locale, the session compares bytes. */
  set(session: S, locale?: string): Promise<void>;
  /** What differs between two spellings of a text under any locale. It is never NULL. */
  spelling(value: string): string;
}

export async function inLocale<T>(
  { database: { locales }, session }: { database: { locales?: Locales }; session: Session },
  locale: string | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (!locales || locale === undefined) return work();
  await locales.set(session, locale);
  const result = await work();
  await locales.set(session);
  return result;
}
