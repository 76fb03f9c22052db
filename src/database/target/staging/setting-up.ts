// Creates a load's work tables.

import type { Column } from '../../../core/columns.js';
import type { Warn } from '../../../core/errors.js';
import type { Options } from '../../../spi/options.js';
import { handsOver, keysPlan, type Plan, type QualifiedName, type TableForm } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import type { TargetDatabase } from '../../database.js';
import { quoteSchema } from '../../sql/quoting.js';
import { isRefusal } from '../../wire/server-errors.js';
import { projectionsOf } from '../form.js';
import { OUTCOME } from '../publish/one-merge.js';
import { asStaged } from './ranked-rows.js';
import { createPrivate, createTable, dropTable, stagingHasForm, storedColumns, workTables } from './work-tables.js';

interface SettingUp {
  database: TargetDatabase;
  session: Session;
  plan: Plan;
  options: Options;
}

/** Rows that are sorted and spread by their key, as the target's are, join them with no sort and within each node. */
function byKey({ database, plan: { write } }: SettingUp): TableForm | undefined {
  const key = (write.key ?? []).map((position) => write.columns[position] as Column);
  return key.length > 0 ? { layout: database.dialect.laidOutBy?.(key) } : undefined;
}

/** False where the server refuses, so that the rows will be published by DML. */
async function createTwin({ database, session, plan }: SettingUp): Promise<boolean> {
  const tables = workTables(plan);
  if (!handsOver(tables.publishing)) return false;
  try {
    await database.columnStore?.handOver.createTwin(session, tables);
    return true;
  } catch (error) {
    if (tables.publishing.asked || !isRefusal(error)) throw error;
    await session.execute(dropTable(tables.staging, database.dialect));
    return false;
  }
}

export async function createWorkTables(settingUp: SettingUp): Promise<void> {
  const { database, session, plan, options } = settingUp;
  const tables = workTables(plan);
  const { columns } = asStaged(plan).write;
  const stored = storedColumns(columns);
  const make = (table: QualifiedName, sql: string) => createPrivate(settingUp, table, sql);
  if (!(await createTwin(settingUp))) {
    const form = tables.exists ? byKey(settingUp) : stagingHasForm(plan) ? tables.form : undefined;
    await make(tables.staging, createTable(tables.staging, stored, { ...tables, form }));
    for (const sql of projectionsOf(tables.staging, stored, form)) await session.execute(sql);
  }
  const isAlone = plan.split.chunks.length === 1 && plan.write.method === 'insert' && !options.maxRejects;
  if (!isAlone) await database.columnStore?.createProjection(session, tables.staging, columns[0]?.fields);
  if (tables.publishing?.by === 'merge')
    await make(
      tables.changed,
      createTable(tables.changed, [...plan.write.columns, OUTCOME], { form: byKey(settingUp) }),
    );
  if (plan.write.allKeys) {
    await make(tables.keys, createTable(tables.keys, keysPlan(plan).write.columns, { form: byKey(settingUp) }));
    await database.columnStore?.createProjection(session, tables.keys);
  }
}

/** It looks first, since a loading account seldom has the right. Of tables that race for it, only one succeeds and tells. */
export async function ensureSchema(
  database: TargetDatabase,
  session: Session,
  of: QualifiedName,
  warn: Warn,
): Promise<void> {
  if (await database.hasSchema(session, of.schema)) return;
  await session.execute(`CREATE SCHEMA ${quoteSchema(of)}`).then(
    () => warn(`Created the schema ${of.schema}, which did not exist.`),
    async (error) => {
      if (!(await database.hasSchema(session, of.schema))) throw error;
    },
  );
}
