// For the modes that find the target's rows by their keys.

import type { Column } from '../../../core/columns.js';
import { reconcile } from '../../../core/guards.js';
import type { Ties } from '../../safeguards.js';
import type { ValuePair } from '../../sql/dialect.js';
import { type Match, staged } from '../../sql/keyed.js';
import { quoteName } from '../../sql/quoting.js';
import { amongCurrent, countOf, currentKeys, matchOn, type Publish } from './publication.js';
import { checkReach } from './reach.js';

export interface Keyed extends Publish {
  match: Match;
  /** Joins the target to the staged rows. Of a key's versions, it takes the current one. */
  on: string;
  /** What follows FROM for the staged rows that it joins to none. */
  unmatched: string;
  ties: Ties | undefined;
}

export async function matchByKey(publish: Publish): Promise<Keyed> {
  const { database, session, tables, target, rows } = publish;
  const match = await matchOn(publish, tables.staging);
  const ties = await database.ties?.(session, tables.target);
  const versioned = !!tables.lifespan?.opened;
  const on = versioned ? String(amongCurrent(publish, match.on)) : match.on;
  const had = versioned ? currentKeys(publish) : target;
  return { ...publish, match, on, ties, unmatched: match.unmatched(staged(rows), had) };
}

export const joinedOn = ({ target, rows }: Keyed, on: string) => `${target} JOIN ${staged(rows)} ON ${on}`;

export const inTarget = ({ tables }: Keyed, { name }: Column) => `${quoteName(tables.target.name)}.${quoteName(name)}`;
export const inStaging = ({ name }: Column) => `bulkhaul_staged.${quoteName(name)}`;

/** The columns whose values an update takes from the source. A key that matches in another spelling takes the source's. */
export const carried = ({ columns, key, collations }: Keyed) =>
  columns.filter((column) => !column.audit && (!key.includes(column) || collations.has(column.name)));

/** The condition for a staged row that is no older than the target's. Only a file can be older, never a database. */
export function notOlder(keyed: Keyed): string | undefined {
  const cursor = keyed.plan.increment ? undefined : keyed.columns[keyed.tables.cursor ?? -1];
  return cursor && `(${inTarget(keyed, cursor)} IS NULL OR ${inStaging(cursor)} >= ${inTarget(keyed, cursor)})`;
}

/** The staged rows that lose to the target's. A trigger may move the cursor, so they are counted before any update. */
export async function countOlder(keyed: Keyed): Promise<number> {
  const due = notOlder(keyed);
  return due ? countOf(keyed.session, `${joinedOn(keyed, keyed.on)} WHERE CASE WHEN ${due} THEN 0 ELSE 1 END = 1`) : 0;
}

/** What makes a matched row a changed one. */
export interface Difference {
  /** It has another value than the staged row in one of these. */
  compared: Column[];
  /** Or it has any value in one of these. */
  emptied: Column[];
}

/** The condition for a matched row that has changed. Undefined where none can. */
export function hasChanged(keyed: Keyed, { compared, emptied }: Difference): string | undefined {
  const pairs = compared.map((column): ValuePair => [inTarget(keyed, column), inStaging(column), column]);
  const signs = [
    ...(pairs.length > 0 ? [keyed.database.dialect.differ(pairs)] : []),
    ...emptied.map((column) => `${inTarget(keyed, column)} IS NOT NULL`),
  ];
  return signs.length > 0 ? `(${signs.join(' OR ')})` : undefined;
}

/** Sets these values in the matched rows that have changed, and gives their count. */
export async function setWhereChanged(
  keyed: Keyed,
  difference: Difference,
  values: Map<string, string>,
): Promise<number> {
  const { session, plan, target, rows, ties } = keyed;
  const changed = hasChanged(keyed, difference);
  if (!changed) return 0;
  const due = [keyed.on, notOlder(keyed), changed].filter(Boolean).join(' AND ');
  const expected = await countOf(session, joinedOn(keyed, due));
  if (expected === 0) return 0;
  await checkReach(keyed, ties, { rows: joinedOn(keyed, due), values });
  const settings = [...values].map(([name, value]) => `${quoteName(name)} = ${value}`).join(', ');
  const updated = await session.execute(`UPDATE ${target} SET ${settings} FROM ${staged(rows)} WHERE ${due}`);
  // Another session may have changed or removed a row meanwhile, which harms nothing unless one is left as it was.
  if (updated !== expected && (await countOf(session, joinedOn(keyed, due))) > 0)
    reconcile(expected, updated, `${plan.write.into} updated`);
  return updated;
}

/** Gives the changed rows the source's values, and leaves the others alone. A row that was deleted softly returns. */
export function updateChanged(
  keyed: Keyed,
  compared = carried(keyed),
  cleared = keyed.tables.cleared ?? [],
): Promise<number> {
  const { lifespan } = keyed.tables;
  const emptied = lifespan && !lifespan.opened ? [...cleared, lifespan.closed] : cleared;
  const values = new Map([
    ...[...compared, ...keyed.columns.filter(({ audit }) => audit)].map(
      (column) => [column.name, inStaging(column)] as const,
    ),
    ...emptied.map(({ name }) => [name, 'NULL'] as const),
  ]);
  return setWhereChanged(keyed, { compared, emptied }, values);
}
