// A new table is published by a rename, of staging itself where that can become it.

import { mostBytes } from '../../../core/columns.js';
import type { Warn } from '../../../core/errors.js';
import { reconcile } from '../../../core/guards.js';
import { formatCount } from '../../../core/units.js';
import type { NewKey, QualifiedName } from '../../../spi/plan.js';
import type { Changes } from '../../../spi/report.js';
import { staged } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { isRefusal } from '../../wire/server-errors.js';
import { logPublish } from '../filled.js';
import { finishingOf, projectionsOf } from '../form.js';
import { lifespanColumns } from '../lifespan.js';
import type { Published } from '../log-entries.js';
import { keyClause } from '../new-table.js';
import { createTable, dropTable, mayMove, stagingHasForm } from '../staging/work-tables.js';
import { addPlaceholder } from './changes.js';
import { firstRepeated } from './checks.js';
import { insertRows, type Prepared, type Publication, type Staged } from './publication.js';
import { checkUniqueIn } from './quality.js';
import { logSized } from './widen-columns.js';

/** The entries of an index are limited to some 2,700 bytes. */
const SAFE_KEY_BYTES = 2000;

const lacksKey = ({ plan }: Publication, key: NewKey, why: string) =>
  `${plan.write.into} does not get ${keyClause(key)}, because ${why}.`;

/** The key that the table is to get, unless its rows do not allow it. */
async function possibleKey(publication: Publication, { rows, count }: Staged, warn: Warn): Promise<NewKey | undefined> {
  const {
    database: { dialect },
    session,
    tables,
    columns,
  } = publication;
  const key = tables.form?.key;
  if (!key) return undefined;
  const repeated =
    !key.certain &&
    (await firstRepeated(
      session,
      rows,
      columns.filter(({ name }) => key.names.includes(name)),
    ));
  const tooMany =
    count > (dialect.keysUpTo ?? Infinity) &&
    `${dialect.name} would keep the index of its ${formatCount(count)} rows in memory`;
  const why = repeated ? `several rows have ${repeated}` : tooMany;
  if (!why) return key;
  warn(lacksKey(publication, key, why));
  return undefined;
}

/** The rows matter more than the key, so its refusal is only told. */
async function addKey(publication: Publication, table: QualifiedName, key: NewKey, warn: Warn): Promise<void> {
  const { database, session, columns } = publication;
  const bytes = columns.reduce((sum, { name, type }) => sum + (key.names.includes(name) ? mostBytes(type) : 0), 0);
  const add = () => session.execute(`ALTER TABLE ${quoteTable(table)} ADD ${keyClause(key)}`);
  if (!database.committingDdl && bytes <= SAFE_KEY_BYTES) return void (await add());
  if (!database.committingDdl) await session.execute('SAVEPOINT keyless');
  await add().catch(async (error) => {
    if (!isRefusal(error)) throw error;
    if (!database.committingDdl) await session.execute('ROLLBACK TO SAVEPOINT keyless');
    // An earlier go at the publish has added it.
    if (!/already exists|multiple primary/i.test(error.problem))
      warn(lacksKey(publication, key, `of this error: ${error.problem}`));
  });
}

/** The rows matter more, so what the server refuses of the rest is only told. */
async function finishForm({ session, plan, tables, warn }: Publication, table: QualifiedName): Promise<void> {
  for (const { what, sql } of finishingOf(table, tables.form)) {
    await session.execute(sql).catch((error) => {
      if (!isRefusal(error)) throw error;
      // An earlier go at the publish has added it.
      if (what && !/already exists/i.test(error.problem))
        warn(`${plan.write.into} does not get ${what}: ${error.problem}.`);
    });
  }
}

/** The staging table itself, beside the target, if its rows can be published as they are. */
async function stagingBeside({ database, session, tables }: Publication): Promise<QualifiedName | undefined> {
  if (tables.workSchema === tables.target.schema) return tables.staging;
  const isMoved =
    mayMove(tables) &&
    !tables.kind &&
    (await database.columnStore?.moveToSchema(session, tables.staging, tables.finished));
  return isMoved ? tables.moved : undefined;
}

export async function prepareRename(
  publication: Publication,
  given: Staged,
  published: Published & { changes: Changes },
): Promise<Prepared> {
  const { database, session, tables, plan, columns, target, warn } = publication;
  const { dialect, committingDdl } = database;
  const key = await possibleKey(publication, given, warn);
  const inline = key && dialect.keysUpTo ? keyClause(key) : undefined;
  const unchanged = given.rows === quoteTable(tables.staging) && !plan.write.placeholder && !tables.lifespan && !inline;
  const asItIs = unchanged && stagingHasForm(plan) ? await stagingBeside(publication) : undefined;
  const table = asItIs ?? tables.finished;
  if (!asItIs) {
    if (inline) await database.readyForKeys?.(session, tables, publication.key, given.count);
    await session.execute(dropTable(table, dialect));
    const form = { ...tables.form, constraint: inline ?? tables.form?.constraint };
    const all = [...columns, ...lifespanColumns(tables.lifespan)];
    for (const sql of [createTable(table, all, { ...tables, form }), ...projectionsOf(table, all, form)])
      await session.execute(sql);
  }
  await session.execute('BEGIN');
  if (!asItIs) {
    const took = await insertRows(publication, `SELECT ${nameList(columns)} FROM ${staged(given.rows)}`, table);
    reconcile(given.count, took, `${plan.write.into} took`);
  }
  published.changes.rowsInserted += await addPlaceholder(publication, table);
  await checkUniqueIn(publication, quoteTable(table));
  const rename = `ALTER TABLE ${quoteTable(table)} RENAME TO ${dialect.renamesAcrossSchemas ? target : quoteName(tables.target.name)}`;
  async function logCreation(kind: 'rename' | 'publish', as: QualifiedName): Promise<void> {
    await database.giveId?.(session, as, tables.id);
    const tableId = String(await database.tableId(session, as));
    await logSized(publication, tableId, columns);
    await logPublish(publication, {
      kind,
      ...published,
      tableId,
      given: tables.given?.length ? tables.given : undefined,
    });
  }
  if (!committingDdl) {
    // After the rename, so that the key is named for its table.
    if (session.lead) session.lead(rename);
    else await session.execute(rename);
    if (key && !inline) await addKey(publication, tables.target, key, warn);
    await logCreation('publish', tables.target);
    return { last: 'COMMIT', published, takesStaging: !!asItIs };
  }
  // DDL that fails would take the rows with it.
  if (!asItIs) await session.execute('COMMIT');
  if (tables.form?.finishing) await session.execute(`ALTER TABLE ${quoteTable(table)} ${tables.form.finishing}`);
  if (key) await addKey(publication, table, key, warn);
  await finishForm(publication, table);
  await session.execute('BEGIN');
  await logCreation('rename', table);
  await session.execute('COMMIT');
  return { last: rename, published, takesStaging: !!asItIs };
}
