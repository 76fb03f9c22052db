// A pooler lends a server connection for one transaction, so each transaction brings its own settings and leaves none.
import { quoteText } from '../../database/sql/quoting.js';
import type { Server } from '../../database/wire/server-errors.js';

/** Makes the server's text forms canonical, whatever the role or database has set. */
export const FORMATS = {
  TimeZone: 'UTC',
  DateStyle: 'ISO',
  IntervalStyle: 'iso_8601',
  extra_float_digits: '3',
  bytea_output: 'hex',
};

/** A standby refuses SERIALIZABLE, which a role may have as its default. */
const ISOLATION = { transaction_isolation: 'read committed' };

/** SET takes no snapshot, so a BEGIN after it may still choose its isolation level. */
export const setLocal = (settings: Record<string, string>) =>
  Object.entries(settings)
    .map(([name, value]) => `SET LOCAL ${name}=${quoteText(value)};`)
    .join('');

export const noTransactionTimeout = (version: number): Record<string, string> =>
  version >= 17 ? { transaction_timeout: '0' } : {};

/**
 * Goes ahead of a transaction's first statement, in the same message. The statements of a message are one
 * transaction, which a BEGIN among them leaves open. `options` are the address's own settings.
 */
export function preambleOf(
  { side, enableRowSecurity }: Server,
  { version, onStandby }: { version: number; onStandby: boolean },
  options: Map<string, string>,
): string {
  const always = { ...FORMATS, idle_in_transaction_session_timeout: '0' };
  // The server must soon notice a holder of locks whose machine has died.
  if (side !== 'source') return setLocal({ ...always, ...(onStandby && ISOLATION), tcp_keepalives_idle: '60' });
  const limits = { statement_timeout: '0', lock_timeout: '0', ...noTransactionTimeout(version) };
  return setLocal({
    ...Object.fromEntries(Object.entries(limits).filter(([name]) => !options.has(name))),
    ...always,
    ...ISOLATION,
    transaction_read_only: 'on',
    row_security: enableRowSecurity ? 'on' : 'off',
  });
}

/** Goes ahead of a labelled transaction's COMMIT. See end-sessions.sql. */
export const COMMIT_GATE = "SELECT pg_advisory_xact_lock(hashtext('bulkhaul commit'), pg_backend_pid());";

/** Stands in for the preamble where no value is read, since each setting costs as much as a small question. */
export const FOR_CATALOGUE = setLocal(ISOLATION);
