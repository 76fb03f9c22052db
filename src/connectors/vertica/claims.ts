import { createHash } from 'node:crypto';
import { type Claims, optionalRow } from '../../database/database.js';
import { quoteText } from '../../database/sql/quoting.js';
import { describeHolder, type Holders } from '../../database/wire/lock-waits.js';
import { dropResting, type VerticaSession } from './session.js';

/** The other sessions whose label starts so. Our labels hold no wildcard. */
async function labelled(session: VerticaSession, prefix: string): Promise<string[]> {
  const sql = `SELECT session_id FROM v_monitor.sessions
    WHERE client_label LIKE ${quoteText(`${prefix}%`)} AND session_id <> CURRENT_SESSION()`;
  return (await session.query(sql)).map(([id]) => String(id));
}

/** Gives how many there were. They may take a moment to go. */
export async function endSessions(session: VerticaSession, prefix: string): Promise<number> {
  const ids = await labelled(session, prefix);
  dropResting(prefix);
  // A session may end by itself in the meantime.
  for (const id of ids) await optionalRow(session, `SELECT CLOSE_SESSION(${quoteText(id)})`);
  return ids.length;
}

/** Vertica has no advisory locks, so a label stands in. A user sees only their own sessions' labels. */
export const claims: Claims<VerticaSession> = {
  async hold(session, name) {
    const owner = `bulkhaul owner ${createHash('sha256').update(name).digest('hex').slice(0, 32)}`;
    await session.label(owner, true);
    if ((await labelled(session, owner)).length === 0) return true;
    await session.label();
    return false;
  },

  label: (session, text) => session.label(text),
  labelOf: ({ task, server }) => (task?.server === server ? task.label : undefined),
  endSessions: async (session, prefix) => void (await endSessions(session, prefix)),
};

const REQUESTED = 'REQUESTED';

/** Nothing in the protocol names a session, so this tells of the waits of all that bear our label. */
export const lockHolders: Holders<unknown> = async (asking) => {
  const locks = await asking.query('SELECT transaction_id, object_name, lock_scope FROM v_monitor.locks');
  const sessions = await asking.query(
    'SELECT transaction_id, client_label, session_id, user_name FROM v_monitor.sessions',
  );
  const sessionOf = (transaction: unknown) => sessions.find(([id]) => id === transaction) ?? [];
  const wanted = locks.filter(([id, , scope]) => scope === REQUESTED && sessionOf(id)[1]?.startsWith('bulkhaul'));
  if (wanted.length === 0) return undefined;
  const held = locks.filter(
    ([id, object, scope]) => scope !== REQUESTED && wanted.some(([ours, same]) => same === object && ours !== id),
  );
  const holders = held.map(([id, on]) => {
    const [, label, session, user] = sessionOf(id);
    return describeHolder(`transaction ${id}`, { on, session, user, label });
  });
  return [...new Set(holders)];
};
