// A statement of a publish must reach every row that it is meant for, and no other.

import type { Column } from '../../../core/columns.js';
import { targetError } from '../../../core/errors.js';
import { reconcile } from '../../../core/guards.js';
import { plural } from '../../../core/units.js';
import { queryValue } from '../../database.js';
import type { Ties, Touch } from '../../safeguards.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { amongCurrent, countOf, momentFor, type Publication } from './publication.js';

/** Where a policy may hide some of the target's rows from this user: the way to see them all. */
export async function findHiding({
  database,
  session,
  options,
  tables,
  target,
  key,
}: Publication): Promise<string | undefined> {
  if (options.mode.appends && tables.cursor === undefined && !options.unique) return undefined;
  if (await database.hidesRows?.(session, tables.target))
    return "Load as the table's owner, or as a role that may see every row under its policies";
  // The other databases show that there is a policy, but not whom it exempts.
  const query = `SELECT ${nameList(key) || 1} FROM ${target}`;
  const found = options.enableRowSecurity ? undefined : await database.rowSecurity?.find?.(session, [query]);
  return found?.policies.length ? 'If its policies show this user every row, add --enable-row-security' : undefined;
}

/** Refuses where a policy may hide rows that the publish must change: any, or those for the `unmatched` keys. */
export async function checkAllSeen(publication: Publication, unmatched?: string): Promise<void> {
  const { session, plan, hiding } = publication;
  if (!hiding || (unmatched && (await countOf(session, unmatched)) === 0)) return;
  const problem = `${plan.write.into} has row security, which may hide rows that --mode ${plan.mode} must find`;
  throw targetError('rows_hidden', problem, hiding);
}

/** A row that a policy hides looks like a new one. Only a unique key among `known` then keeps it from being doubled. */
export async function checkNoHiddenRepeats(publication: Publication, known: Column[]): Promise<void> {
  const { database, session, plan, tables, hiding } = publication;
  if (!hiding) return;
  for (const [, list, parent] of (await database.constraints?.keys(session, tables.target)) ?? []) {
    const names: string[] = JSON.parse(String(list));
    if (parent || !names.every((name) => known.some((column) => column.name === name))) continue;
    const nulls = names.map((name) => `${quoteName(name)} IS NULL`).join(' OR ');
    if (!(await queryValue(session, `SELECT 1 FROM ${quoteTable(tables.staging)} WHERE ${nulls} LIMIT 1`))) return;
  }
  const problem = `${plan.write.into} has row security, so a row that it hides from this user would be doubled`;
  const unique =
    database.constraints && known === publication.key ? `, or add a unique index on ${nameList(known)}` : '';
  throw targetError('rows_hidden', problem, hiding + unique);
}

export async function checkReach({ plan }: Publication, ties: Ties | undefined, touch: Touch): Promise<void> {
  const how = await ties?.reach(touch);
  if (!how) return;
  throw targetError(
    'target_referenced',
    `${touch.values ? 'Updating' : 'Deleting from'} ${plan.write.into} would change rows outside the load: ${how}`,
    'Change or remove those rows first, or remove that foreign key or inheritance for the load',
  );
}

/** Gives how many rows it deleted. */
export async function deleteRows(
  publication: Publication,
  condition: string | undefined,
  ties: Ties | undefined,
): Promise<number> {
  const { session, plan, target } = publication;
  const rows = `${target}${condition ? ` WHERE ${condition}` : ''}`;
  await checkReach(publication, ties, { rows });
  const deleted = await session.execute(`DELETE FROM ${rows}`);
  const kept = await countOf(session, rows);
  if (kept === 0) return deleted;
  throw targetError(
    'rows_kept',
    `In ${plan.write.into}, ${plural(kept, 'row')} would survive a DELETE`,
    'Nothing was published: look for a policy, trigger or rule that keeps them',
  );
}

/** Ends the current rows that meet the condition: it closes them where the mode keeps them, and else deletes them. */
export async function removeRowsWhere(
  publication: Publication,
  condition: string,
  ties: Ties | undefined,
): Promise<number> {
  const { session, plan, target, tables } = publication;
  const closed = tables.lifespan?.closed;
  if (!closed) return deleteRows(publication, condition, ties);
  const [open, value] = [amongCurrent(publication, condition), momentFor(publication, closed)];
  await checkReach(publication, ties, { rows: `${target} WHERE ${open}`, values: new Map([[closed.name, value]]) });
  const count = await session.execute(`UPDATE ${target} SET ${quoteName(closed.name)} = ${value} WHERE ${open}`);
  const kept = await countOf(session, `${target} WHERE ${open}`);
  reconcile(count + kept, count, `${plan.write.into} closed`);
  return count;
}
