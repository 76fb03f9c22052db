import { type Claims, optionalRow } from '../../database/database.js';
import { quoteTable } from '../../database/sql/quoting.js';
import type { QualifiedName } from '../../spi/plan.js';
import { quoteString } from './dialect.js';
import type { SnowflakeSession } from './session.js';

const held = new Set<string>();

/** A hold keeps out only this process's other runs. A `Lease` keeps out those of other processes. */
export function claims(database: string): Claims<SnowflakeSession> {
  return {
    takeNumber,

    async hold(session, table) {
      const name = `${database}/${table}`;
      if (held.has(name)) return false;
      held.add(name);
      session.onClose = () => held.delete(name);
      return true;
    },

    async label(session, label) {
      session.label = label;
    },

    async endSessions(session, prefix) {
      for (const { name, session: id } of await session.records('SHOW TRANSACTIONS')) {
        if (!name?.startsWith(prefix)) continue;
        await optionalRow(session, `SELECT SYSTEM$ABORT_SESSION(${BigInt(String(id))})`);
        // It may have committed just before.
        session.catchUp();
      }
    },
  };
}

/**
 * Keys are not enforced, so each target has a control row in the log, numbered 0, that holds the number of its last
 * entry. Changing it takes the log's lock until the transaction ends, so only one run can move it on.
 */
export async function takeNumber(
  session: SnowflakeSession,
  log: QualifiedName,
  subject: string,
  seq: number,
): Promise<boolean> {
  const control = (last: number) => quoteString(JSON.stringify({ kind: 'control', last }));
  const changed = await session.execute(`MERGE INTO ${quoteTable(log)} AS ours
    USING (SELECT ${quoteString(subject)} AS subject) AS given ON ours.target = given.subject AND ours.seq = 0
    WHEN MATCHED AND ours.event = ${control(seq - 1)} THEN UPDATE SET event = ${control(seq)}
    WHEN NOT MATCHED THEN INSERT (target, seq, version, load_id, run, logged_at, event)
      VALUES (given.subject, 0, 1, '', '', CURRENT_TIMESTAMP, ${control(seq)})`);
  return changed === 1;
}
