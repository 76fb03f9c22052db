// What a merge and a history have in common: all but their treatment of the rows that have changed.

import { targetError } from '../../../core/errors.js';
import { emptySource, reconcile } from '../../../core/guards.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Changes } from '../../../spi/report.js';
import { hasRows } from '../../catalogue.js';
import { inLocale } from '../../database.js';
import { isPlaceholder, type Match, staged } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { checkRemaining } from './changes.js';
import { firstRepeated } from './checks.js';
import { countOlder, joinedOn, type Keyed, matchByKey } from './keyed.js';
import { mergeAtOnce } from './one-merge.js';
import { amongCurrent, countOf, insertRows, matchOn, type Publish } from './publication.js';
import { checkAllSeen, checkNoHiddenRepeats, removeRowsWhere } from './reach.js';

/** What became of the changed rows. */
export interface Revised {
  rowsUpdated: number;
  /** How many of those were closed, so that their staged rows are inserted. */
  closed: number;
}

export async function mergeRows(publish: Publish, revise: (keyed: Keyed) => Promise<Revised>): Promise<Changes> {
  const keyed = await matchByKey(publish);
  const { session, plan, columns, ties, unmatched } = keyed;
  // Deleting first frees unique values. But a row that moves to another parent must do so before its old one goes.
  const deletedFirst = ties?.toItself ? 0 : await deleteMissing(keyed);
  const merged = await mergeAtOnce(keyed);
  if (merged) {
    await checkRemaining(keyed, deletedFirst - merged.rowsInserted);
    return { ...merged, rowsDeleted: deletedFirst };
  }
  const rowsSuperseded = await countOlder(keyed);
  const { rowsUpdated, closed } = await revise(keyed);
  const rowsInserted = await countOf(session, unmatched);
  if (rowsInserted > 0) {
    await checkNoHiddenRepeats(keyed, keyed.key);
    const took = await insertRows(keyed, `SELECT ${nameList(columns)} FROM ${unmatched}`);
    reconcile(rowsInserted, took, `${plan.write.into} took`);
  }
  const rowsDeleted = ties?.toItself ? await deleteMissing(keyed) : deletedFirst;
  await checkEachOnce(keyed);
  await checkRemaining(keyed, rowsDeleted + closed - rowsInserted);
  return { rowsInserted, rowsUpdated, rowsDeleted, rowsSuperseded };
}

async function deleteMissing(keyed: Keyed): Promise<number> {
  const { database, session, plan, options, tables, columns, match, ties } = keyed;
  if (!plan.write.allKeys) return 0;
  await checkAllSeen(keyed);
  // A key that came with the rows stays, even if it arrived after the keys were read.
  const absent = (from: QualifiedName, { notAmong }: Match) => notAmong(staged(quoteTable(from)));
  const underLocale = tables.sliceLocale !== undefined;
  const exactly = (table: QualifiedName) => matchOn(keyed, table, keyed.key, underLocale);
  const conditions = [
    absent(tables.keys, await exactly(tables.keys)),
    absent(tables.staging, underLocale ? await exactly(tables.staging) : match),
  ];
  if (tables.within) conditions.push(tables.within);
  if (plan.write.placeholder)
    conditions.push(
      `CASE WHEN ${isPlaceholder(plan.write.placeholder, columns, database.dialect)} THEN 1 ELSE 0 END = 0`,
    );
  const missing = conditions.join(' AND ');
  const wipes = !options.allowEmpty && !(await hasRows(session, tables.keys));
  return inLocale(keyed, tables.sliceLocale, async () => {
    if (wipes && (await countOf(session, `${keyed.target} WHERE ${amongCurrent(keyed, missing)}`)) > 0)
      throw emptySource(plan.write.into);
    return removeRowsWhere(keyed, missing, ties);
  });
}

/** After a merge, each key of the source is in the target once, whatever its triggers and rules did. */
async function checkEachOnce(keyed: Keyed): Promise<void> {
  const { session, plan, tables, key, count } = keyed;
  const joined = joinedOn(keyed, keyed.on);
  const found = await countOf(session, joined);
  if (found === count) return;
  const keys = key.map(({ name }) => `${quoteName(tables.target.name)}.${quoteName(name)}`).join(', ');
  const repeated = await firstRepeated(session, `(SELECT ${keys} FROM ${joined})`, key);
  if (!repeated) return reconcile(count, found, `For the source's keys, ${plan.write.into} would hold`);
  throw targetError(
    'duplicate_key',
    `${plan.write.into} would have several rows with the key ${repeated}`,
    'Add columns to --key, or remove the repeats from the target. --mode update changes every row that has a key',
  );
}
