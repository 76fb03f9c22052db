import type { Column } from '../../../core/columns.js';
import type { Lifespan } from '../../../spi/mode.js';
import type { Plan, QualifiedName, TableFacts } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import type { Safeguards } from '../../safeguards.js';
import type { Dialect } from '../../sql/dialect.js';
import { quoteName, quoteTable } from '../../sql/quoting.js';

export const WORK_PREFIX = 'bulkhaul_staging_';

export interface TablePlan extends TableFacts {
  target: QualifiedName;
  /** Names this load's tables and sessions. */
  id: string;
  forcedMethod: boolean;
  /** The target's own conditions on a row, so that staging refuses the same rows. */
  checks: string[];
  /** Whether the target had rows when it was planned, which a cursor relies on. */
  hadRows: boolean;
  /** The positions of the columns that the publish adds to the target. */
  added: number[];
  /** The columns that staging has in another width than the target had. */
  resized?: Resized[] | undefined;
  /** The columns that the source has lost, in which the rows of this load get NULL. */
  cleared?: Column[] | undefined;
  /** The columns in which the mode notes when a row came and went. The publish adds those that the target lacks. */
  lifespan?: Lifespan<Column> | undefined;
  /** Of a new table, the columns whose type `--type` gave. */
  given?: string[] | undefined;
  /** The source's locale, in which the slice of `covered` or `within` is meant. */
  sliceLocale?: string | undefined;
  /** A receipt fits an entry of the log, and no chunk of keys follows the rows. */
  shortReceipts?: boolean | undefined;
  /** What comes before TABLE, for one that holds documents. */
  kind?: string | undefined;
}

export interface Resized {
  name: string;
  /** What the target had. */
  declared: string;
  /** The publish gives the target the width of staging. */
  altered: boolean;
  /** The statement that does so, where it needs more than the type. */
  sql?: string | undefined;
}

/** The tables that one load may make beside its target. */
export interface WorkTables extends TablePlan {
  staging: QualifiedName;
  /** All of the source's keys, for `--delete-missing`. */
  keys: QualifiedName;
  receipts: QualifiedName;
  /** Becomes a new target where the staging table cannot as it is, or is the name of one that a rename has replaced. */
  finished: QualifiedName;
  /** The staged rows that a MERGE must write. */
  changed: QualifiedName;
  /** Staging, once it has left the work schema to become the target. */
  moved: QualifiedName;
}

export function workTables({ write }: Plan): WorkTables {
  const table = write.table as TablePlan | undefined;
  if (!table) throw new Error('The plan was not made for a table');
  const named = (suffix: string, schema = table.workSchema) => ({
    ...table.target,
    schema,
    name: `${WORK_PREFIX}${table.id}${suffix}`,
  });
  return {
    ...table,
    staging: named(''),
    keys: named('_keys'),
    receipts: named('_receipts'),
    finished: named('_finished', table.target.schema),
    changed: named('_changed'),
    moved: named('', table.target.schema),
  };
}

/** How the names start of the tables that single attempts make. */
export const landingPrefix = (load: string) => `${WORK_PREFIX}${load}_landing_`;

/** The receipts come first: they are made last, so while they exist the others do too. */
export function inDroppingOrder(tables: WorkTables): QualifiedName[] {
  const { receipts, staging, keys, finished, changed, moved, publishing } = tables;
  return [
    receipts,
    staging,
    keys,
    finished,
    ...(publishing?.by === 'merge' ? [changed] : []),
    ...(mayMove(tables) ? [moved] : []),
  ];
}

export const mayMove = ({ publishing, exists, workSchema, target }: WorkTables) =>
  !!publishing && (!exists || publishing.by === 'rename') && workSchema !== target.schema;

/** A document is stored as the columns that the server fills from it. */
export const storedColumns = (columns: Column[]) => columns[0]?.fields ?? columns;

export function createTable(
  table: QualifiedName,
  columns: Column[],
  { checks = [], form, kind }: Partial<Pick<TablePlan, 'checks' | 'form' | 'kind'>> = {},
): string {
  const definitions = columns
    .filter(({ implied }) => !implied)
    .map(({ name, declared, nullable }) => `${quoteName(name)} ${declared}${nullable ? '' : ' NOT NULL'}`);
  const parts = [...definitions, ...checks.map((check) => `CHECK (${check})`), form?.constraint].filter(Boolean);
  const start = `CREATE ${kind ? `${kind} ` : ''}TABLE ${quoteTable(table)} (${parts.join(', ')})`;
  return [start, form?.layout, form?.clause].filter(Boolean).join(' ');
}

export const dropTable = (table: QualifiedName, { dropsByCascade }: Dialect) =>
  `DROP TABLE IF EXISTS ${quoteTable(table)}${dropsByCascade ? ' CASCADE' : ''}`;

/** Whether staging goes without the partitions of its new table. One chunk makes no more containers than one INSERT. */
export const isFlat = ({ write, split }: Plan) => !!write.table?.publishing?.flat && split.chunks.length > 1;

/** Staging can become the new table unless it may hold a key twice, which a declared key would deny. */
export function stagingHasForm(plan: Plan): boolean {
  const { key, table } = plan.write;
  return !isFlat(plan) && (!key || !table?.form?.constraint);
}

/** Every session that writes for a load has a label that starts with the load's, so that it can be ended. */
export function labelOf(load: string, task = ''): string {
  return `bulkhaul ${load} ${task && `${task} `}`;
}

/** That of the one session which may act on the intent with this number. */
export const intentLabel = (load: string, seq: number) => labelOf(load, `intent ${seq}`);

interface Creating<S extends Session> {
  database: Safeguards<S>;
  session: S;
  plan: Plan;
}

/** Beside a target that is yet to be made, a work table has the very rights that it will have, and may become it. */
function privacyOf<S extends Session>({
  database,
  plan,
}: Creating<S>): Pick<Safeguards<S>, 'privateClause' | 'conceal'> {
  const { exists, workSchema, target } = workTables(plan);
  return exists || workSchema !== target.schema ? database : {};
}

function shortLived<S extends Session>({ database, plan }: Creating<S>, table: QualifiedName, sql: string): string {
  const { exists, workSchema, target, staging } = workTables(plan);
  const mayBecomeTarget = !exists && workSchema === target.schema && table.name === staging.name;
  return database.shortLived && !mayBecomeTarget ? sql.replace(/^CREATE /, `CREATE ${database.shortLived} `) : sql;
}

/** Runs the CREATE TABLE of a work table, without the rights that its schema gives to roles which the target may deny. */
export async function createPrivate<S extends Session>(
  creating: Creating<S>,
  table: QualifiedName,
  sql: string,
): Promise<void> {
  const { session, plan } = creating;
  const { privateClause, conceal } = privacyOf(creating);
  const { exists, target } = workTables(plan);
  await session.execute(shortLived(creating, table, privateClause ? `${sql} ${privateClause}` : sql));
  await conceal?.(session, table, exists ? target : undefined);
}

/** The same for one that takes a query's columns and rows. Where rights must be revoked, the rows wait for that. */
export async function createPrivateAs<S extends Session>(
  creating: Creating<S>,
  table: QualifiedName,
  query: string,
): Promise<void> {
  const { session } = creating;
  const { privateClause = '', conceal } = privacyOf(creating);
  const name = quoteTable(table);
  if (!conceal)
    return void (await session.execute(
      shortLived(creating, table, `CREATE TABLE ${name} ${privateClause} AS ${query}`),
    ));
  await createPrivate(creating, table, `CREATE TABLE ${name} AS SELECT * FROM (${query}) AS bulkhaul_rows LIMIT 0`);
  await session.execute(`INSERT INTO ${name} ${query}`);
}
