import { targetError } from '../../../core/errors.js';
import { totalRows } from '../../../core/guards.js';
import type { Receipt } from '../../../spi/batch.js';
import type { Retry, StoredCursor } from '../../../spi/cursor.js';
import { NO_CHANGES } from '../../../spi/report.js';
import { inLocale } from '../../database.js';
import { joinRetries } from '../../source/cursor/rejected.js';
import { highestOf, lowestOf, readCursor } from '../../source/cursor/values.js';
import { hashedOf, logPublish } from '../filled.js';
import type { Published } from '../log-entries.js';
import { addColumns, addPlaceholder, advanceSequences } from './changes.js';
import { audit, checkTarget, checkWithinSlice, onePerKey } from './checks.js';
import { prepareRename } from './creation.js';
import { handOver } from './hand-over.js';
import { checkNoneMissed } from './missed-keys.js';
import { highestIn, type Prepared, type Publication, type Publish } from './publication.js';
import { checkRows, checkUniqueIn, withinGrowth } from './quality.js';
import { findHiding } from './reach.js';
import { prepareWidths, widen } from './widen-columns.js';

/**
 * Moves staged rows into the target as the mode says. A new table is published by a rename. An existing one is
 * changed in one transaction or handed the storage of staging, so that it keeps its grants, views and indexes.
 * Does all but the `last` statement, which makes the rows visible.
 */
export async function preparePublish(publication: Publication, ofRows: Receipt[], keys?: Receipt): Promise<Prepared> {
  const { session, plan, tables, columns, database, options } = publication;
  const { mode } = options;
  const rejected = ofRows.some((receipt) => receipt.rejected > 0);
  const { existing, empty } = await checkTarget(publication);
  await audit(publication, tables.staging, columns, ofRows);
  if (keys) await audit(publication, tables.keys, publication.key, [keys]);
  if (mode.replaces === 'slice' || keys)
    await inLocale(publication, tables.sliceLocale, () => checkWithinSlice(publication));
  if (mode.replaces && rejected && totalRows(ofRows) === 0)
    throw targetError(
      'too_many_rejects',
      `Every row was rejected, so ${plan.write.into} was left as it is`,
      'Correct the rejected rows, and run the load again',
    );
  const given = await onePerKey(publication, totalRows(ofRows));
  await checkRows(publication, given);
  const repeats = totalRows(ofRows) - given.count;
  const stored = await cursorToStore(publication, ofRows);
  const published: Published = {
    cursorKey: plan.cursorKey,
    ...stored,
    mode: mode.name,
    fresh: empty || mode.replaces === 'all',
    hashed: hashedOf(plan.columns, plan.write.columns),
  };
  if (!existing) {
    const changes = { ...NO_CHANGES, rowsInserted: given.count, rowsSuperseded: repeats };
    return prepareRename(publication, given, { ...published, changes });
  }

  const publish: Publish = { ...publication, ...given, existing, hiding: await findHiding(publication) };
  const touched =
    tables.publishing && (await database.columnStore?.touched(session, tables.staging, tables.publishing, given.count));
  const bytes = ofRows.reduce((sum, receipt) => sum + receipt.bytes, 0);
  const handed = await handOver(publish, published, bytes);
  if (handed) return { published: handed, touched };
  if (tables.screensKeys) await database.readyForKeys?.(session, tables, publication.key, given.count);
  await prepareWidths(publication);
  const alter = () => widen(publication).then(() => addColumns(publication));
  // Where DDL commits, it must come before the transaction.
  if (database.committingDdl) await alter();
  await session.execute('BEGIN');
  if (!database.committingDdl) await alter();
  const changes = await withinGrowth(publish, () => mode.publish(publish));
  if (keys && !rejected) await checkNoneMissed(publish);
  changes.rowsInserted += await addPlaceholder(publication, tables.target);
  changes.rowsSuperseded += repeats;
  await checkUniqueIn(publish, publish.target);
  // No rollback takes a sequence back, so it comes after every check.
  for (const message of await advanceSequences(publish)) publication.warn(message);
  await logPublish(publication, { kind: 'publish', ...published, changes });
  return { last: 'COMMIT', published: { ...published, changes }, touched };
}

/** What a publish leaves in the log for the next incremental load. */
async function cursorToStore(
  publication: Publication,
  receipts: Receipt[],
): Promise<Omit<StoredCursor, 'cursorKey' | 'fresh' | 'changes'>> {
  const { increment, columns } = publication.plan;
  const { appends } = publication.options.mode;
  if (!increment) return {};
  const { since, next, from, mark } = increment;
  const rejecting = receipts.filter(({ rejected }) => rejected > 0);
  const source = columns.find(({ name }) => name === increment.column);
  if (!mark || !source)
    return rejecting.length > 0 ? { cursor: since, mark, retry: mark && { from } } : { cursor: next, mark };
  const { staging, cursor: at = -1 } = publication.tables;
  const column = publication.columns[at];
  const staged =
    column && (appends || rejecting.length > 0) ? await highestIn(publication, staging, column) : undefined;
  const top = appends ? staged : undefined;
  if (rejecting.length === 0) return { cursor: next, mark, top };
  const retry = rejecting.reduce<Retry>((all, receipt) => joinRetries(all, receipt.retry ?? { from }), { values: [] });
  // A rejected row must not move the cursor: its value may be the very thing that is wrong with it.
  const cursor = lowestOf(next, highestOf(since, staged && readCursor(staged, source)));
  return { cursor, mark, top, retry: 'values' in retry && retry.values.length === 0 ? undefined : retry };
}
