import type { SqlType } from '../types/types.js';

export interface Name {
  database?: string;
  schema?: string;
  name: string;
}

export interface Ordering {
  expression: Expression;
  descending: boolean;
  nulls?: 'first' | 'last';
}

export interface Call {
  kind: 'call';
  name: string;
  args: Expression[];
  star?: boolean;
  distinct?: boolean;
  over?: { partitionBy: Expression[]; orderBy: Ordering[] };
}

export type Expression =
  | { kind: 'null' }
  | { kind: 'boolean'; value: boolean }
  | { kind: 'number' | 'string' | 'hex'; text: string }
  | { kind: 'column'; qualifier?: Name; name: string }
  | { kind: 'not' | 'negate'; operand: Expression }
  | { kind: 'logic'; operator: 'and' | 'or'; operands: Expression[] }
  | { kind: 'binary'; operator: string; left: Expression; right: Expression }
  | { kind: 'is'; operand: Expression; test: 'null' | 'true' | 'false' }
  | { kind: 'like'; operand: Expression; pattern: Expression; escapeWith: string; ignoreCase: boolean }
  | { kind: 'inList'; operand: Expression; list: Expression[] }
  | { kind: 'inQuery'; operands: Expression[]; query: Query }
  | { kind: 'row'; items: Expression[] }
  | { kind: 'exists' | 'subquery'; query: Query }
  | { kind: 'case'; branches: { when: Expression; result: Expression }[]; otherwise: Expression }
  | { kind: 'cast'; operand: Expression; type: SqlType; orNull?: boolean }
  | Call;

export type SelectItem = { star: true; qualifier?: Name } | { star?: false; expression: Expression; alias?: string };

export type Source =
  | { kind: 'relation'; name: Name; alias?: string; columns?: string[]; samplePercent?: number }
  | { kind: 'subquery'; query: Query; alias: string; columns?: string[]; samplePercent?: number }
  | { kind: 'join'; type: string; left: Source; right: Source; on?: Expression; using?: string[] };

export interface Select {
  kind: 'select';
  distinct: boolean;
  items: SelectItem[];
  from: Source[];
  where?: Expression;
  timeseries?: Timeseries;
  groupBy: Expression[];
  having?: Expression;
}

export interface Timeseries {
  name: string;
  length: string;
  time: Expression;
}

export interface SetOperation {
  kind: 'set';
  operator: string;
  branches: QueryBody[];
}

export type QueryBody = Select | SetOperation | Query;

export interface Query {
  kind: 'query';
  with: { name: string; columns?: string[]; query: Query }[];
  body: QueryBody;
  orderBy: Ordering[];
  limit?: number;
  offset?: number;
}

export type Epoch = number | 'latest';

export interface ColumnDefinition {
  name: string;
  type: SqlType;
  notNull: boolean;
  default?: { expression: Expression; text: string };
  identity?: { start: number; step: number };
  encoding?: string;
}

/** It is never enforced. */
export interface ForeignKey {
  name?: string;
  columns: string[];
  parent: Name;
  parentColumns?: string[];
}

export interface Check {
  name?: string;
  expression: Expression;
  enabled: boolean;
}

export interface Constraints {
  keys: Key[];
  checks: Check[];
  foreignKeys: ForeignKey[];
}

export interface Key {
  name?: string;
  primary: boolean;
  columns: string[];
  enabled: boolean;
}

export interface Layout {
  orderBy?: string[];
  segmentation?: Expression | false;
  partition?: Expression;
  partitionGroup?: Expression;
}

export interface CreateTable {
  kind: 'createTable';
  name: Name;
  ifNotExists: boolean;
  flex?: boolean;
  /** How long a temporary table keeps a session's rows. */
  temporary?: 'transaction' | 'session';
  /** The COPY of an external table. */
  external?: string;
  /** Whether it takes the rights that are granted on its schema. Absent where the schema decides. */
  inherits?: boolean;
  layout: Layout;
  source:
    | ({ kind: 'columns'; columns: ColumnDefinition[] } & Constraints)
    | { kind: 'like'; table: Name; projections: boolean }
    | { kind: 'query'; query: Query; columns?: string[]; epoch?: Epoch };
}

export interface CreateProjection extends Pick<Layout, 'orderBy' | 'segmentation'> {
  kind: 'createProjection';
  name: Name;
  table: Name;
  columns: { name: string; encoding?: string }[];
  /** The letter of its `createtype` hint. */
  origin?: string;
}

export type Right = 'usage' | 'create' | 'select' | 'insert' | 'update' | 'delete' | 'references' | 'truncate';

/** An access policy on a column, or without one, on the rows. */
export interface Policy {
  column?: string;
  expression: Expression;
  text: string;
  enabled: boolean;
}

export interface Grant {
  kind: 'grant' | 'revoke';
  rights: Right[];
  on: 'schema' | 'relation';
  names: Name[];
  grantees: string[];
  grantable?: boolean;
}

export type AccessControl =
  | Grant
  | { kind: 'createPolicy'; table: Name; policy: Policy }
  | { kind: 'createUser'; name: string; password: string }
  | { kind: 'dropUser'; names: string[]; ifExists: boolean; cascade: boolean };

export type Ddl =
  | AccessControl
  | CreateTable
  | { kind: 'createNamespace'; name: string }
  | { kind: 'createSchema'; name: Name; ifNotExists: boolean; inherited?: boolean }
  | { kind: 'createView'; name: Name; replace: boolean; columns?: string[]; query: Query; text: string }
  | { kind: 'drop'; what: 'table' | 'view' | 'schema'; names: Name[]; ifExists: boolean; cascade: boolean }
  | { kind: 'rename'; tables: Name[]; to: string[] }
  | { kind: 'addColumn'; table: Name; column: ColumnDefinition; ifNotExists: boolean }
  | { kind: 'alterType'; table: Name; column: string; type: SqlType }
  | ({ kind: 'addConstraint'; table: Name } & Constraints)
  | { kind: 'setDefault'; table: Name; column: string; value: ColumnDefinition['default'] }
  | { kind: 'setSchema'; table: Name; schema: Name }
  | { kind: 'setOwner'; table: Name; owner: string }
  | { kind: 'setInheritance'; table: Name; inherits: boolean }
  | CreateProjection
  | { kind: 'renameProjection'; name: Name; to: string }
  | { kind: 'comment'; table: Name; column?: string; text: string }
  | { kind: 'alterKey'; table: Name; name: string; enabled: boolean }
  | { kind: 'truncate'; table: Name };

export interface CopyColumn {
  name: string;
  filler?: SqlType;
  expression?: Expression;
  hex?: boolean;
}

export interface Dialect {
  delimiter: string;
  terminator: string;
  enclosure?: string;
  escape?: string;
  nullMarker: string;
}

/** A table of the database that CONNECT named. */
export interface RemoteTable {
  database: string;
  table: Name;
  columns?: string[];
}

export type CopySource =
  | { kind: 'stdin'; gzip: boolean }
  /** STDIN without LOCAL, which has no batches and no count. */
  | { kind: 'plainStdin'; gzip: boolean }
  | { kind: 'localFiles'; patterns: string[]; gzip: boolean }
  | { kind: 'files'; files: { pattern: string; gzip: boolean }[] }
  | ({ kind: 'vertica' } & RemoteTable)
  /** The receiving end of another cluster's EXPORT. */
  | { kind: 'export' };

export interface FlexParser {
  name: 'fjsonparser' | 'fcsvparser';
  /** Every parameter of that parser, given or default. */
  parameters: Record<string, string | boolean>;
}

export interface Connect {
  kind: 'connect';
  database: string;
  user: string;
  password: string;
  host: string;
  port: number;
  tlsConfiguration?: string;
}

export interface Export {
  kind: 'export';
  target: RemoteTable;
  query: Query;
  epoch?: Epoch;
}

export interface ExportParquet {
  kind: 'exportParquet';
  parameters: Record<string, string>;
  query: Query;
  epoch?: Epoch;
}

export interface Copy {
  from: CopySource;
  streamName?: string;
  parser?: FlexParser;
  kind: 'copy';
  table: Name;
  columns?: CopyColumn[];
  dialect: Dialect;
  skip: number;
  rejectMax?: number;
  trailingNulls?: boolean;
  enforceLength?: boolean;
  abortOnError?: boolean;
  returnRejected?: boolean;
  rejectedFile?: string;
  exceptionsFile?: string;
  method?: 'auto' | 'direct' | 'trickle';
  noCommit?: boolean;
}

export interface Update {
  kind: 'update';
  table: Name;
  alias?: string;
  set: { column: string; value: Expression }[];
  from: Source[];
  where?: Expression;
}

export interface Merge {
  kind: 'merge';
  table: Name;
  alias?: string;
  source: Source;
  on: Expression;
  set?: Update['set'];
  insert?: { columns?: string[]; values: Expression[] };
}

export type Dml =
  | Merge
  | { kind: 'insertValues'; table: Name; columns?: string[]; rows: (Expression | 'default')[][] }
  | { kind: 'insertQuery'; table: Name; columns?: string[]; query: Query; epoch?: Epoch }
  | Update
  | { kind: 'delete'; table: Name; where?: Expression };

export type LockMode = 'S' | 'I' | 'IV' | 'X' | 'O';

export type Statement =
  | { kind: 'select'; query: Query; epoch?: Epoch }
  | { kind: 'begin' | 'commit' | 'rollback' }
  | { kind: 'savepoint' | 'rollbackTo' | 'release'; name: string }
  | { kind: 'lock'; table: Name; mode: LockMode; noWait: boolean }
  | { kind: 'set'; setting: string; values: string[] }
  | { kind: 'show'; setting: string }
  | { kind: 'dml'; dml: Dml }
  | { kind: 'ddl'; ddl: Ddl }
  | { kind: 'alterSession'; parameters: [name: string, value?: string][] }
  | { kind: 'disconnect'; database: string }
  | Connect
  | Export
  | ExportParquet
  | Copy;
