import type { Column } from '../../../core/columns.js';
import type { Warn } from '../../../core/errors.js';
import type { Mode } from '../../../spi/mode.js';
import type { Plan, QualifiedName, TableName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { instantText } from '../../../values/times.js';
import type { PartitionRange } from '../../column-store.js';
import { queryValue, type TargetDatabase } from '../../database.js';
import type { TableOptions } from '../../options.js';
import { sortedRows } from '../../source/reader.js';
import { keyMatch, type Match } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import type { Table } from '../../table.js';
import { lifespanColumns } from '../lifespan.js';
import type { History, LogEvent, Published } from '../log-entries.js';
import { storedColumns, type WorkTables, workTables } from '../staging/work-tables.js';

/** What the steps of one publish share. */
export interface Publication {
  database: TargetDatabase;
  session: Session;
  plan: Plan;
  options: TableOptions;
  history: History;
  /** Adds to the target's log, in the open transaction. */
  log(event: LogEvent, follows?: boolean): Promise<void>;
  warn: Warn;
  /** Runs what makes the rows visible, which no interrupt may cut short. */
  shielded<T>(work: () => Promise<T>): Promise<T>;
  tables: WorkTables;
  columns: Column[];
  key: Column[];
  /** The target's name, quoted. */
  target: string;
  /** What `findHiding` gave. */
  hiding?: string | undefined;
  /** When this publish's rows come and go, in milliseconds since 1970. */
  moment: number;
}

/** The staged rows that are to be published: where there is a key, one for each. */
export interface Staged {
  /** A table or a subquery. */
  rows: string;
  count: number;
  /** See `Safeguards.collations`. */
  collations: Map<string, string>;
}

/** What a mode publishes with. */
export interface Publish extends Publication, Staged {
  existing: Table;
}

export interface ExistingTable {
  database: TargetDatabase;
  session: Session;
  table: Table;
}

export type TableMode = Mode<Publish, ExistingTable>;

export function publicationOf(
  given: Pick<Publication, 'database' | 'session' | 'plan' | 'options' | 'history' | 'log' | 'warn' | 'shielded'>,
): Publication {
  const { plan } = given;
  const tables = workTables(plan);
  const columns = storedColumns(plan.write.columns);
  const key = (plan.write.key ?? []).map((position) => columns[position] as Column);
  return { ...given, tables, columns, key, target: quoteTable(tables.target), moment: Date.now() };
}

export async function countOf(session: Session, from: string): Promise<number> {
  return Number(await queryValue(session, `SELECT COUNT(*) FROM ${from}`));
}

export function insertRows(
  publication: Publication,
  select: string,
  table = publication.tables.target,
): Promise<number> {
  const own = ownValues(publication);
  const rows = own.size > 0 ? `SELECT *, ${[...own.values()].join(', ')} FROM (${select}) AS given` : select;
  return insertSelect(publication, table, [...publication.columns, ...own.keys()], rows);
}

/** What a new row gets in the columns that are not staged. Left out, they would take their defaults. */
export function ownValues(publication: Publication): Map<Column, string> {
  const { cleared = [], lifespan } = publication.tables;
  const values = new Map([...cleared, ...lifespanColumns(lifespan)].map((column) => [column, 'NULL']));
  return lifespan?.opened ? values.set(lifespan.opened, momentFor(publication, lifespan.opened)) : values;
}

/** The publish's moment as a literal. A column without a zone has it in UTC. */
export function momentFor({ database, moment }: Pick<Publication, 'database' | 'moment'>, column: Column): string {
  const text = instantText(moment);
  return database.dialect.literal(column.type.kind === 'timestamptz' ? text : text.slice(0, -3), column);
}

/** Joins conditions on the target's rows with the one that leaves out those that are closed. */
export function amongCurrent(
  { tables: { lifespan, target } }: Publication,
  ...conditions: (string | undefined)[]
): string | undefined {
  const current = lifespan && `${quoteName(target.name)}.${quoteName(lifespan.closed.name)} IS NULL`;
  return (
    [...conditions.map((condition) => condition && `(${condition})`), current].filter(Boolean).join(' AND ') ||
    undefined
  );
}

/** What follows FROM for the keys of the target's rows that are not closed, under the target's own name. */
export function currentKeys(publication: Publication): string {
  const { key, target, tables } = publication;
  const current = amongCurrent(publication);
  return current
    ? `(SELECT ${nameList(key)} FROM ${target} WHERE ${current}) AS ${quoteName(tables.target.name)}`
    : target;
}

/** Joins the target to the rows of a work table. */
export async function matchOn(
  publication: Publication,
  table: QualifiedName,
  key = publication.key,
  underLocale = false,
): Promise<Match> {
  const { session, tables, database } = publication;
  const nulls = key.map(({ name }) => `COUNT(*) - COUNT(${quoteName(name)})`);
  const [counts = []] = await session.query(`SELECT ${nulls.join(', ')} FROM ${quoteTable(table)}`);
  return keyMatch(
    tables.target,
    key,
    counts.map((count) => count !== '0'),
    database.dialect,
    underLocale ? database.locales?.spelling : undefined,
  );
}

/** Runs INSERT ... SELECT as the database likes it for the plan's rows, and gives the count. */
export async function insertSelect(
  { database, session, plan }: { database: TargetDatabase; session: Session; plan: Plan },
  table: TableName,
  columns: Column[],
  select: string,
): Promise<number> {
  const into = `INTO ${quoteTable(table)} (${nameList(columns)})`;
  const parts = ['INSERT', await database.columnStore?.hint(session, plan), into, database.dialect.overriding, select];
  return session.execute(parts.filter(Boolean).join(' '));
}

export async function highestIn(
  { database, session }: Publication,
  table: QualifiedName,
  column: Column,
): Promise<string | undefined> {
  const name = quoteName(column.name);
  const query = `SELECT MAX(${name}) AS ${name} FROM ${quoteTable(table)}`;
  let highest: string | undefined;
  for await (const [value] of sortedRows(database.dialect, query, [column], (sql) =>
    database.stream(session, sql, [column]),
  ))
    highest = value && !/nan/i.test(value) ? value : undefined;
  return highest;
}

export interface Prepared {
  /** Absent where the rows are visible already. */
  last?: string;
  /** What the log will then say. */
  published: Published;
  touched?: PartitionRange | undefined;
  /** The staging table itself becomes the target. */
  takesStaging?: boolean;
}
