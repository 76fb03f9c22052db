// Removes work tables: a load's own, and those of a run that was never finished.

import type { BulkhaulError, Warn } from '../../../core/errors.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { dropWorkTables, type StagedLoad, unlessRefused } from './staging-table.js';
import { dropTable, labelOf, landingPrefix, WORK_PREFIX } from './work-tables.js';

/** The tables into which the server pulled the chunks of that load. */
export async function landingsOf(
  { database, tables }: StagedLoad,
  session: Session,
  load: string,
): Promise<QualifiedName[]> {
  const names = await database.tablesLike(session, tables.staging.schema, landingPrefix(load));
  return names.toSorted().map((name) => ({ ...tables.staging, name }));
}

export async function clearAbandoned(
  own: StagedLoad,
  session: Session,
  { load, tables }: { load: string; tables: QualifiedName[] },
  warn: Warn,
): Promise<void> {
  const { database, stage } = own;
  await database.claims.endSessions(session, labelOf(load));
  const { catalog } = own.tables.target;
  const left = [...tables, ...(await landingsOf(own, session, load))].map((table) => ({ ...table, catalog }));
  // They are in nobody's way, and may be another user's.
  const tell = (remedy: string) => (error: unknown) => {
    unlessRefused(error);
    warn(`What an earlier run staged could not be removed: ${(error as BulkhaulError).problem}.${remedy}`);
  };
  const drops = left
    .filter(({ name }) => name.startsWith(WORK_PREFIX))
    .map((table) => dropTable(table, database.dialect));
  await dropWorkTables(database, session, left).catch(tell(` As its owner, run ${drops.join('; ')}.`));
  await stage?.clear(session, load).catch(tell(''));
}
