import { targetError } from '../../../core/errors.js';
import { reconcile, totalRows } from '../../../core/guards.js';
import type { Receipt } from '../../../spi/batch.js';
import type { Retry, StoredCursor } from '../../../spi/cursor.js';
import { type Changes, NO_CHANGES } from '../../../spi/report.js';
import { inLocale } from '../../database.js';
import { joinRetries } from '../../source/cursor/rejected.js';
import { highestOf, lowestOf, readCursor } from '../../source/cursor/values.js';
import { sortedRows } from '../../source/reader.js';
import { staged } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { describeFilled } from '../filled.js';
import { fileEvents, type LogEvent, type Published } from '../ledger.js';
import { createTable, dropTable, stagingHasForm } from '../staging/work-tables.js';
import { addColumns, addPlaceholder, advanceSequences } from './changes.js';
import { audit, checkTarget, checkWithinSlice, onePerKey } from './checks.js';
import { insertRows, type Publication, type Publish, type Staged } from './publication.js';
import { findHiding } from './reach.js';
import { logSized, prepareWidths } from './widths.js';

interface Prepared {
  last: string;
  /** What the log will then say. */
  published: Published;
  warnings?: string[];
  /** The staging table itself becomes the target. */
  takesStaging?: boolean;
}

/**
 * Moves staged rows into the target as the mode says. A new table is published by a rename. An existing one is
 * changed in one transaction, so that it keeps its grants, views, indexes and projections.
 * Does all but the `last` statement, which makes the rows visible.
 */
export async function preparePublish(publication: Publication, ofRows: Receipt[], keys?: Receipt): Promise<Prepared> {
  const { session, plan, tables, columns, database, options } = publication;
  const { mode } = options;
  const rejected = ofRows.some((receipt) => receipt.rejected > 0);
  const empty = await checkTarget(publication);
  await audit(publication, tables.staging, columns, ofRows);
  if (keys) await audit(publication, tables.keys, publication.key, [keys]);
  if (mode.replaces === 'slice' || keys)
    await inLocale(publication, tables.sliceLocale, () => checkWithinSlice(publication));
  if (mode.replaces && rejected && totalRows(ofRows) === 0)
    throw targetError(
      'too_many_rejects',
      `Every row was rejected, so ${plan.write.into} was left as it is`,
      'Correct them',
    );
  const given = await onePerKey(publication, totalRows(ofRows));
  const repeats = totalRows(ofRows) - given.count;
  const stored = await cursorToStore(publication, ofRows);
  const published: Published = {
    cursorKey: plan.cursorKey,
    ...stored,
    mode: mode.name,
    fresh: empty || mode.replaces === 'all',
  };
  if (!tables.exists) {
    const changes = { ...NO_CHANGES, rowsInserted: given.count, rowsSuperseded: repeats };
    return prepareRename(publication, given, { ...published, changes });
  }

  const hiding = await findHiding(publication);
  await prepareWidths(publication);
  // Where DDL commits, it must come before the transaction.
  if (database.committingDdl) await addColumns(publication);
  await session.execute('BEGIN');
  if (!database.committingDdl) await addColumns(publication);
  const changes = await mode.publish({ ...publication, ...given, hiding } satisfies Publish);
  changes.rowsInserted += await addPlaceholder(publication, tables.target);
  changes.rowsSuperseded += repeats;
  // No rollback takes a sequence back, so it comes after every check.
  const warnings = await advanceSequences(publication);
  await logPublish(publication, { kind: 'publish', ...published, changes });
  return { last: 'COMMIT', published: { ...published, changes }, warnings };
}

async function prepareRename(
  publication: Publication,
  { rows, count }: Staged,
  published: Published & { changes: Changes },
): Promise<Prepared> {
  const { database, session, tables, plan, columns, target } = publication;
  const unchanged = rows === quoteTable(tables.staging) && !plan.write.placeholder;
  const asItIs = unchanged && tables.workSchema === tables.target.schema && stagingHasForm(plan);
  const table = asItIs ? tables.staging : tables.finished;
  if (!asItIs) {
    await session.execute(dropTable(table, database.dialect));
    await session.execute(createTable(table, columns, tables));
  }
  await session.execute('BEGIN');
  if (!asItIs) {
    const took = await insertRows(publication, `SELECT ${nameList(columns)} FROM ${staged(rows)}`, table);
    reconcile(count, took, `${plan.write.into} took`);
  }
  published.changes.rowsInserted += await addPlaceholder(publication, table);
  // Only where DDL commits, so that the rows are in by then.
  if (tables.form?.finishing) await session.execute(`ALTER TABLE ${quoteTable(table)} ${tables.form.finishing}`);
  const renamed = database.dialect.renamesAcrossSchemas ? target : quoteName(tables.target.name);
  const rename = `ALTER TABLE ${quoteTable(table)} RENAME TO ${renamed}`;
  if (database.committingDdl) {
    await logSized(publication, table, columns);
    await logPublish(publication, {
      kind: 'rename',
      tableId: String(await database.committingDdl.tableId(session, table)),
      ...published,
    });
    await session.execute('COMMIT');
    return { last: rename, published, takesStaging: asItIs };
  }
  await session.execute(rename);
  await logPublish(publication, { kind: 'publish', ...published });
  return { last: 'COMMIT', published, takesStaging: asItIs };
}

async function logPublish({ plan, history, log }: Publication, event: Extract<LogEvent, Published>): Promise<void> {
  const { digest, events } = describeFilled(plan, history);
  const files = plan.delivery ? fileEvents(plan.delivery) : [];
  for (const each of [...files, ...events, { ...event, filled: digest }]) await log(each);
}

/** What a publish leaves in the log for the next incremental load. */
async function cursorToStore(
  publication: Publication,
  receipts: Receipt[],
): Promise<Omit<StoredCursor, 'cursorKey' | 'fresh'>> {
  const { increment, columns } = publication.plan;
  const { appends } = publication.options.mode;
  if (!increment) return {};
  const { since, next, from, mark } = increment;
  const rejecting = receipts.filter(({ rejected }) => rejected > 0);
  const source = columns.find(({ name }) => name === increment.column);
  if (!mark || !source) return { cursor: rejecting.length > 0 ? since : next, mark };
  const staged = appends || rejecting.length > 0 ? await highestStaged(publication) : undefined;
  const top = appends ? staged : undefined;
  if (rejecting.length === 0) return { cursor: next, mark, top };
  const retry = rejecting.reduce<Retry>((all, receipt) => joinRetries(all, receipt.retry ?? { from }), { values: [] });
  // A rejected row must not move the cursor: its value may be the very thing that is wrong with it.
  const cursor = lowestOf(next, highestOf(since, staged && readCursor(staged, source)));
  return { cursor, mark, top, retry: 'values' in retry && retry.values.length === 0 ? undefined : retry };
}

async function highestStaged({ database, session, tables, columns }: Publication): Promise<string | undefined> {
  const column = columns[tables.cursor ?? -1];
  if (!column) return undefined;
  const name = quoteName(column.name);
  const query = `SELECT MAX(${name}) AS ${name} FROM ${quoteTable(tables.staging)}`;
  let highest: string | undefined;
  for await (const [value] of sortedRows(database.dialect, query, [column], (sql) =>
    database.stream(session, sql, [column]),
  ))
    highest = value && !/nan/i.test(value) ? value : undefined;
  return highest;
}
