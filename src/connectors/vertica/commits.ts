import { findNamed } from '../../core/columns.js';
import { optionalRow, queryValue } from '../../database/database.js';
import type { Commits, Stamps } from '../../database/source/cursor/commits.js';
import { quoteTable, quoteText, sqlFile } from '../../database/sql/quoting.js';
import type { Table } from '../../database/table.js';
import type { Session } from '../../spi/session.js';
import { tableId } from './catalogue.js';
import { readLayout } from './layout.js';
import type { VerticaSession } from './session.js';

/** Undefined for a table that has no epochs, as an external one has not. */
async function rowsBefore(session: Session, table: Table, epoch: string | undefined): Promise<number | undefined> {
  return (await optionalRow(session, `SELECT COUNT(*) FROM ${quoteTable(table)} WHERE epoch < ${Number(epoch)}`))[0];
}

const GROUPS = 97;

/** The newest epoch before this one, and then the rows of those epochs in groups. Deletes can only lower each number. */
async function spreadBefore(session: Session, table: Table, epoch: string): Promise<number[]> {
  const rows = await session.query(
    `SELECT MOD(epoch, ${GROUPS}), COUNT(*), MAX(epoch) FROM ${quoteTable(table)} WHERE epoch < ${Number(epoch)} GROUP BY 1`,
  );
  const counts = new Map(rows.map(([group, count]) => [Number(group), Number(count)]));
  return [
    Math.max(0, ...rows.map(([, , newest]) => Number(newest))),
    ...Array.from({ length: GROUPS }, (_, group) => counts.get(group) ?? 0),
  ];
}

/** A stamp is the epoch that is still open to commits. */
const stamps: Stamps = {
  name: 'epoch',

  async take(session, table) {
    if (findNamed(table.columns, 'epoch')) return undefined;
    const stamp = await queryValue(session, 'SELECT GET_CURRENT_EPOCH()');
    const older = await rowsBefore(session, table, stamp);
    return older === undefined ? undefined : { stamp, older };
  },

  // Rows that come with a partition or a copied table may keep their old epoch. Only their number shows them.
  async between(session, table, earlier, now) {
    if (Number(now.stamp) < Number(earlier.stamp)) return undefined;
    const older = await rowsBefore(session, table, earlier.stamp);
    return Number(older) <= Number(earlier.older) ? `epoch >= ${Number(earlier.stamp)}` : undefined;
  },

  survey: async (session, table, stamp) => ({
    spread: (await spreadBefore(session, table, stamp)).join(),
    storage: await tableId(session, table),
  }),

  async changed(session, table, earlier, now) {
    if (Number(now.stamp) < Number(earlier.stamp)) return { doubt: 'the epochs have gone back since the last load' };
    const refreshed = `SELECT column_name FROM v_catalog.columns WHERE table_schema = ${quoteText(table.schema)}
    AND table_name = ${quoteText(table.name)} AND column_set_using <> '' LIMIT 1`;
    const column = await queryValue(session, refreshed);
    if (column) return { doubt: `"${column}" is a SET USING column, which a rebuild changes in place` };
    const before = String(earlier.spread).split(',').map(Number);
    const arrived = (await spreadBefore(session, table, String(earlier.stamp))).some(
      (count, at) => !(count <= Number(before[at])),
    );
    return arrived
      ? { doubt: 'rows have arrived with an old epoch, as those of a moved partition may' }
      : `epoch >= ${Number(earlier.stamp)}`;
  },
};

/** Only a superuser sees other users' transactions. */
export const commits: Commits<VerticaSession> = {
  async account(session) {
    const [[name, created, boot, user, searchPath, now] = []] = await session.query(sqlFile('vertica/account.sql'));
    return { server: [name, created], boot, user, searchPath, now: Math.ceil(Number(now) * 1000) };
  },

  stamps,

  async uniqueKeys(session, table) {
    const { key, keyEnforced } = await readLayout(session, table);
    return keyEnforced && key.length > 0 ? [key] : [];
  },
};
