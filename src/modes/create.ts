import { targetNotEmpty } from '../core/guards.js';
import { hasRows } from '../database/catalogue.js';
import { showTable } from '../database/sql/quoting.js';
import { insertAll } from '../database/target/publish/changes.js';
import type { TableMode } from '../database/target/publish/publication.js';
import { checkAllSeen } from '../database/target/publish/reach.js';

/** Fills a new or empty table, and refuses one that has rows. */
export const create = {
  name: 'create',
  inserts: true,
  whole: true,
  shortcut: 'storage',
  async checkTable({ session, table }) {
    if (await hasRows(session, table)) throw targetNotEmpty(showTable(table));
  },
  async publish(publish) {
    await checkAllSeen(publish);
    if (await hasRows(publish.session, publish.tables.target)) throw targetNotEmpty(publish.plan.write.into);
    return insertAll(publish);
  },
} as const satisfies TableMode;
