import type { Claims } from '../../database/database.js';
import { quoteText, sqlFile } from '../../database/sql/quoting.js';
import { describeHolder, type Holders } from '../../database/wire/lock-waits.js';
import type { Server } from '../../database/wire/server-errors.js';
import { FOR_THE_POOL } from './errors.js';
import { noTransactionTimeout, setLocal } from './preamble.js';
import type { PostgresSession } from './session.js';

export const claims: Claims<PostgresSession> = {
  occupies: true,

  // The lock lasts as long as a transaction, which keeps its server connection behind a pooler too. That transaction
  // holds no snapshot, id or table, so vacuum and DDL pass it by. Its second lock tells open-transactions.sql so.
  async hold(session, name) {
    const lock = `BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; ${setLocal(noTransactionTimeout(session.version))}
      SELECT pg_try_advisory_xact_lock(hashtext('bulkhaul'), hashtext(${quoteText(name)})),
             pg_advisory_xact_lock_shared(hashtext('bulkhaul owner'), 0)`;
    if ((await session.traceless(lock))[0]?.[0] === 't') return true;
    await session.execute('ROLLBACK');
    return false;
  },

  async label(session, label) {
    session.label = label;
  },

  async endSessions(session, prefix) {
    await session.execute(sqlFile('postgres/end-sessions.sql', { prefix }));
  },
};

/** A server that has let us in answers this question at once. A pooler with no free connection does not. */
const STARVED_MS = 4000;
const warned = new WeakSet<Server>();

function tellOfPool(waiting: PostgresSession): void {
  const { server, busy } = waiting;
  // Within a transaction, it has its connection.
  if (!busy || waiting.inTransaction) return;
  waiting.starved = true;
  if (!warned.has(server)) server.warn?.(`The pooler at ${server.shown} has no free connection. ${FOR_THE_POOL}.`);
  warned.add(server);
}

export const lockHolders: Holders<PostgresSession> = async (asking, waiting) => {
  const values = { pid: String(waiting.loginPid), sent: waiting.sent.slice(0, 4000) };
  const timer = setTimeout(tellOfPool, STARVED_MS, waiting);
  const rows = await asking.query(sqlFile('postgres/lock-holders.sql', values)).finally(() => clearTimeout(timer));
  if (rows.length === 0) return undefined;
  return rows.map(([pid, user, program, host, since]) =>
    pid === '0' ? 'a prepared transaction' : describeHolder(`process ${pid}`, { user, program, host, since }),
  );
};
