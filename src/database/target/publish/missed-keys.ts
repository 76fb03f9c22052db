// A row can come back to the source with its old cursor value, as from a backup. No increment then reads it, but
// `--delete-missing` has staged its key.

import { stalePlan } from '../../../core/guards.js';
import { plural } from '../../../core/units.js';
import { ownLoads } from '../../source/cursor/stored-cursors.js';
import { staged } from '../../sql/keyed.js';
import { quoteTable } from '../../sql/quoting.js';
import { countOf, currentKeys, matchOn, type Publish } from './publication.js';

/** Whether the target must hold every staged key once the increment is merged. */
function isMirror({ plan: { increment, snapshot, cursorKey }, history }: Publish): boolean {
  if (!increment?.mark || increment.rule === 'everything' || increment.rule === 'given') return false;
  // Without a snapshot, the keys may be of a later moment than the rows.
  if (snapshot.kind === 'none' || snapshot.kind === 'statement') return false;
  const [first] = ownLoads(history.publishes, { cursorKey, origin: increment.mark.origin });
  return first?.mark?.opening?.from === undefined;
}

/** Has the table start again and read every row, if the merge has left a key of the source without its row. */
export async function checkNoneMissed(publish: Publish): Promise<void> {
  if (!isMirror(publish)) return;
  const { session, plan, tables } = publish;
  const { unmatched } = await matchOn(publish, tables.keys);
  const missed = await countOf(session, unmatched(staged(quoteTable(tables.keys)), currentKeys(publish)));
  if (missed === 0) return;
  throw stalePlan(`${plan.write.into} lacks ${plural(missed, 'row')} that the source does not show as new`, {
    everything: "the target lacks some of the source's older rows",
  });
}
