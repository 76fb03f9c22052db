import { queryValue } from '../../database/database.js';
import { type Commits, groupKeys, type Stamps } from '../../database/source/cursor/commits.js';
import { UNNAMED } from '../../database/source/cursor/late-commits.js';
import { quoteTable, sqlFile } from '../../database/sql/quoting.js';
import { select } from '../../database/sql/selection.js';
import type { Mark } from '../../spi/cursor.js';
import type { PostgresSession } from './session.js';

/** A row's xmin has 32 bits, so it can be compared only with transactions less than half a turn away. */
const HALF_TURN = 2n ** 31n - 2n ** 24n;

const xidOf = (transaction: bigint) => String(BigInt.asUintN(32, transaction));
const ageOf = (transaction: bigint) => `age('${xidOf(transaction)}'::xid)`;

/** The first and the last transaction that can have committed between two stamps. */
function spanOf(earlier: Mark, now: Mark): [oldest: bigint, youngest: bigint] | undefined {
  const [oldest = 0n, reached = 0n] = String(earlier.stamp).split(':').map(BigInt);
  const [, unfinished = 0n] = String(now.stamp).split(':').map(BigInt);
  return unfinished < reached || unfinished - oldest > HALF_TURN ? undefined : [oldest, unfinished];
}

/** A stamp is two transaction ids: all below the first have ended, and none from the second on has. */
const stamps: Stamps = {
  name: 'xmin',

  async take(session, table) {
    const [row] = await session.query(sqlFile('postgres/stamp.sql', { table: quoteTable(table) }));
    return row && { stamp: `${row[0]}:${row[1]}`, storage: String(row[2]) };
  },

  async between(_session, _table, earlier, now) {
    const span = spanOf(earlier, now);
    return span && `age(xmin) BETWEEN ${ageOf(span[1])} AND ${ageOf(span[0])}`;
  },

  async attached(session, table, earlier, now) {
    const [oldest, youngest] = spanOf(earlier, now)?.map(xidOf) ?? [];
    if (!oldest || !youngest) return undefined;
    const parts = await session.query(sqlFile('postgres/attached.sql', { table: quoteTable(table), oldest, youngest }));
    const conditions = parts.map(([id, bounds]) => `tableoid = ${id}${bounds ? ` AND (${bounds})` : ''}`);
    return parts.length > 0 ? `(${conditions.join(' OR ')})` : undefined;
  },

  // A frozen row keeps its xmin. One from a turn ago may so be read again, which does no harm.
  async changed(session, table, earlier, now) {
    const span = spanOf(earlier, now);
    if (!span) return { doubt: 'the transaction ids have gone back, or half way round, since the last load' };
    const [oldest, youngest] = span.map(xidOf) as [string, string];
    const parts = (
      await session.query(sqlFile('postgres/altered.sql', { table: quoteTable(table), oldest, youngest }))
    ).map(String);
    if (parts.includes('all'))
      return { doubt: "the table's definition or rights, or the labels of an enum, have changed" };
    return [`age(xmin) BETWEEN 0 AND ${ageOf(span[0])}`, ...parts.map((id) => `tableoid = ${id}`)].join(' OR ');
  },

  async isCostly(session, table, { name: column }) {
    return (
      (await queryValue(session, sqlFile('postgres/costly-scan.sql', { table: quoteTable(table), column }))) === 't'
    );
  },
};

export const commits: Commits<PostgresSession> = {
  async account(session) {
    const [[database, boot, user, searchPath, now, offset, mayAsk, oid] = []] = await session.query(
      sqlFile('postgres/account.sql'),
    );
    const cluster = mayAsk === 't' && (await queryValue(session, 'SELECT system_identifier FROM pg_control_system()'));
    return { server: [cluster, database, oid], boot, user, searchPath, now: Number(now), offset: Number(offset) };
  },

  async openTransactions(session, selection) {
    await session.execute(`BEGIN; ${select(selection, '1')} LIMIT 0`);
    const rows = await session.query(sqlFile('postgres/open-transactions.sql', { unnamed: UNNAMED }));
    await session.execute('COMMIT');
    return rows.some(([name]) => name === null) ? undefined : rows.map(String);
  },

  stamps,

  uniqueKeys: async (session, table) =>
    groupKeys(await session.look(sqlFile('postgres/unique-keys.sql', { table: quoteTable(table) }))),
};
