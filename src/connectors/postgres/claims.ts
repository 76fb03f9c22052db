import { quoteText } from '../../statements/quoting.js';
import { type Claims, queryValue } from '../../tables/database.js';
import type { PostgresSession } from './session.js';

export const claims: Claims<PostgresSession> = {
  async hold(session, name) {
    // The server must soon notice a holder whose machine has died, and must not end one for being idle.
    await session.execute(`SET tcp_keepalives_idle = 60;
      SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'`);
    const lock = `SELECT pg_try_advisory_lock(hashtext('bulkhaul'), hashtext(${quoteText(name)}))`;
    return (await queryValue(session, lock)) === 't';
  },

  async label(session, label) {
    await session.execute(`SET application_name = ${quoteText(label)}`);
  },

  async endSessions(session, prefix) {
    await session.execute(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE starts_with(application_name, ${quoteText(prefix)}) AND usename = session_user AND pid <> pg_backend_pid()`);
  },
};
