// The statements that several modes share.

import type { Column } from '../../../core/columns.js';
import { checkShrink, emptySource, enoughToLose, reconcile } from '../../../core/guards.js';
import type { QualifiedName } from '../../../spi/plan.js';
import { type Changes, NO_CHANGES } from '../../../spi/report.js';
import { findTable } from '../../catalogue.js';
import { inLocale, queryValue } from '../../database.js';
import { isPlaceholder, placeholderValues, staged } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { lifespanColumns } from '../lifespan.js';
import {
  amongCurrent,
  countOf,
  insertRows,
  insertSelect,
  ownValues,
  type Publication,
  type Publish,
} from './publication.js';
import { checkAllSeen, deleteRows } from './reach.js';

export async function insertAll(publish: Publish): Promise<Changes> {
  const { plan, columns, rows, count } = publish;
  const rowsInserted = await insertRows(publish, `SELECT ${nameList(columns)} FROM ${staged(rows)}`);
  reconcile(count, rowsInserted, `${plan.write.into} took`);
  return { ...NO_CHANGES, rowsInserted };
}

/** Counts the rows that the read covers, and refuses to lose too many of them. */
export async function countReplaced(publish: Publish): Promise<number> {
  const { tables, options, count: coming } = publish;
  const { count, shown } = await rowsIn(publish, tables.covered);
  if (coming === 0 && count > 0 && !options.allowEmpty) throw emptySource(shown);
  checkShrink(shown, count, coming, options);
  return count;
}

/** Deletes the rows that the read covers, and inserts the staged ones. */
export async function replaceCovered(publish: Publish): Promise<Changes> {
  const { session, tables, database } = publish;
  await checkAllSeen(publish);
  const rowsDeleted = await inLocale(publish, tables.sliceLocale, async () => {
    await database.checkReplace?.(session, tables.target);
    await countReplaced(publish);
    return deleteRows(publish, tables.covered, await database.ties?.(session, tables.target));
  });
  return { ...(await insertAll(publish)), rowsDeleted };
}

export async function addColumns(publication: Publication): Promise<void> {
  const { database, session, tables, columns, target } = publication;
  const isAdded = ({ name }: Column) =>
    tables.schemaChanges?.some(({ change, column }) => change === 'added' && column === name);
  const added = [
    ...tables.added.map((position) => columns[position] as Column),
    ...lifespanColumns(tables.lifespan).filter(isAdded),
  ];
  if (added.length === 0) return;
  const present = (await findTable(database, session, tables.target, false))?.columns.map(({ name }) => name);
  for (const { name, declared } of added) {
    if (!present?.includes(name))
      await session.execute(`ALTER TABLE ${target} ADD COLUMN ${quoteName(name)} ${declared}`);
  }
}

/** Gives how many rows it inserted. */
export async function addPlaceholder(publication: Publication, table: QualifiedName): Promise<number> {
  const { columns, database, session, plan } = publication;
  const { placeholder } = plan.write;
  if (!placeholder) return 0;
  const present = `SELECT 1 FROM ${quoteTable(table)} WHERE ${isPlaceholder(placeholder, columns, database.dialect)} LIMIT 1`;
  if (await queryValue(session, present)) return 0;
  const own = [...ownValues(publication)].filter(([column]) => !publication.tables.cleared?.includes(column));
  const values = [placeholderValues(placeholder, columns, database.dialect), ...own.map(([, value]) => value)];
  const took = await insertSelect(
    publication,
    table,
    [...columns, ...own.map(([column]) => column)],
    values.join(', '),
  );
  reconcile(1, took, `For --unknown-member, ${plan.write.into} took`);
  return took;
}

/** Counts the current rows of the target, or of a slice. */
export async function rowsIn(publication: Publication, slice: string | undefined, most = Infinity) {
  const { session, plan, target } = publication;
  const condition = amongCurrent(publication, slice);
  const rows = `${target}${condition ? ` WHERE ${condition}` : ''}`;
  const limited = Number.isSafeInteger(most) ? `(SELECT 1 AS one FROM ${rows} LIMIT ${most}) AS counted` : rows;
  const count = await countOf(session, limited);
  return { count, shown: slice ? `the slice of ${plan.write.into}` : plan.write.into };
}

/** Deleting a few keys must not scan a large table, so the count stops once enough rows remain. */
export async function checkRemaining(publication: Publication, lost: number): Promise<void> {
  if (lost <= 0) return;
  const { tables, options } = publication;
  const { count, shown } = await inLocale(publication, tables.sliceLocale, () =>
    rowsIn(publication, tables.within, enoughToLose(lost, options)),
  );
  checkShrink(shown, count + lost, count, options);
}

/**
 * A sequence does not learn of the values that we load, and would later give them out again.
 * Gives a warning for each that may be behind and could not be moved.
 */
export async function advanceSequences(publication: Publish): Promise<string[]> {
  const {
    database,
    session,
    options,
    tables,
    columns,
    key,
    existing: { known },
  } = publication;
  if (options.mode.keysAlone) return [];
  const written = columns.filter((column) => options.mode.inserts || !key.includes(column));
  const numbers = written.filter(({ type }) => type.kind === 'integer' || type.kind === 'decimal');
  if (numbers.length === 0) return [];
  const warnings: string[] = [];
  for (const { column, advance } of (await database.sequences?.(session, { ...tables.target, known }, numbers)) ?? []) {
    const name = quoteName(column.name);
    const [ends = []] = await session.query(`SELECT MIN(${name}), MAX(${name}) FROM ${quoteTable(tables.staging)}`);
    const [least, greatest] = ends.map((value) => /^-?\d+/.exec(value ?? '')?.[0]);
    const remedy = least && greatest && (await advance(BigInt(least), BigInt(greatest)));
    if (remedy)
      warnings.push(`The sequence of column "${column.name}" may give out values that were just loaded. ${remedy}.`);
  }
  return warnings;
}

/** How many more values a sequence must give out to be past these, where `next` is the one that it would give now. */
export function stepsPast(next: bigint, step: bigint, least: bigint, greatest: bigint): bigint {
  const behind = step > 0n ? greatest - next : next - least;
  return behind < 0n ? 0n : behind / (step > 0n ? step : -step) + 1n;
}
