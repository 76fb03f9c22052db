import type { Column } from '../core/columns.js';
import type { Warn } from '../core/errors.js';
import type { Address } from './address.js';
import type { ConnectionPool } from './connection-pool.js';
import type { OptionSet } from './option.js';
import type { Options } from './options.js';
import type { TableName } from './plan.js';
import type { Source } from './source.js';
import type { Target } from './target.js';

/** What the engine must know of a connector, so that it never asks which one it has. */
export interface Capabilities {
  /** Its addresses are paths of files, which have no tables. */
  files?: boolean;
  /** It is a database within this process, which no other thread or process can open. */
  embedded?: boolean;
  /** A table's name may have three parts. */
  namespaces?: boolean;
  /** Between two of its databases, a pattern brings foreign keys with its tables, and can bring views and grants. */
  schemaObjects?: boolean;
  /** A table shows the rows of those that inherit from it, which `--exclude` leaves out. */
  inheritance?: boolean;
  /** A session compares text under a locale, which it can be given. */
  locales?: boolean;
  /** Text is seldom compared by its bytes, and under collations that no other database has a name for. */
  collations?: boolean;
  /** A snapshot lives in sessions, and so cannot be shared with another user. */
  privateSnapshots?: boolean;
  /** Its sessions come from the run's pool. */
  pooled?: boolean;
  /** It takes `BEGIN TRANSACTION READ ONLY`. */
  readOnlyTransactions?: boolean;
  /** Its schemas are all of a server's databases, of which an address names one. */
  schemasAreDatabases?: boolean;
  /** Even a lone statement must be committed. */
  implicitTransactions?: boolean;
  /** As a source, its server writes canonical CSV, which leaves a thread of ours nothing to do. */
  writesCsv?: boolean;
  /** As a target, it takes another form than canonical CSV, which we must make. */
  transcodes?: boolean;
  /** As a target, it takes a chunk from another thread as cheaply as from this one. */
  threadedWrites?: boolean;
  /** The script that lies beside an export's segments, and loads them into this database. */
  loadScript?: { name: string; write(exported: Export): Promise<string> };
}

/** A finished export of segments. */
export interface Export {
  table: TableName | undefined;
  columns: Column[];
  /** Its value of `--out-format`. Absent for CSV. */
  format?: string | undefined;
  csv: { delimiter: string; null: string; header: boolean };
  files: { name: string; rows: number }[];
  /** An absolute path, or a store's URL. */
  location: string;
  site?: Site | undefined;
  /** The name of one batch of an incremental export, whose rows are added to the table. */
  batch?: string | undefined;
  /** Of a batch: the names of the columns that an earlier one lacked. */
  added?: string[] | undefined;
}

/** Where a bucket is, which its URL does not say. */
export interface Site {
  endpoint?: string | undefined;
  /** S3 redirects to the bucket's own region, but only within a partition. */
  region?: string | undefined;
}

/** What one side of a load is opened with. */
export interface Opening {
  address: Address;
  options: Options;
  /** The run's id, where it is opened for a load. */
  run?: string | undefined;
  /** Once it aborts, every connection must end. */
  signal: AbortSignal;
  /** Hears what a connection has to say while it waits. */
  warn?: Warn | undefined;
  /** The run's connections, where it is opened on the run's own thread. */
  pool?: ConnectionPool | undefined;
}

export interface SourceOpening extends Opening {
  /** The target is the same database, under the same login. */
  local?: boolean;
  /** Read what wins in the table of `--raw-table`. */
  raw?: boolean;
  /** Compare text as another source does: under its locale, or by bytes where it has none. */
  like?: { locale: string | undefined } | undefined;
}

export interface End<Request, Opened> {
  /** Those that it takes. One that only other connectors list for this side is refused. */
  options: OptionSet;
  /** Called for each plan, and by each thread or worker. It loads the driver, and connects only when it must. */
  open(request: Request): Promise<Opened>;
}

/** A kind of place that holds rows. Its file is loaded by every command, so it imports no driver. */
export interface Connector {
  /** The `kind` of its addresses. */
  name: string;
  /** As a message calls it. */
  title: string;
  /** How its addresses start, as `name://`. The connector that has none takes plain paths. */
  schemes: readonly string[];
  capabilities: Capabilities;
  /** Those that it takes on either side. */
  options?: OptionSet;
  /** Touches no server. An error must not repeat the text, which may hold a password. */
  parse(text: string, side: 'source' | 'target'): Address;
  source?: End<SourceOpening, Source>;
  target?: End<Opening, Target>;
}
