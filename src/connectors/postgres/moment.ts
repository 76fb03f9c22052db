import { snapshotLost } from '../../core/guards.js';
import { type Moment, queryValue, type SourceDatabase, withSession } from '../../database/database.js';
import type { Connect, Instance, MomentRequest, Pinned, PinRequest } from '../../database/source/snapshot.js';
import { sqlFile } from '../../database/sql/quoting.js';
import { select } from '../../database/sql/selection.js';
import type { Row, Session } from '../../spi/session.js';
import type { PostgresSession } from './session.js';
import { entering, explainLoss, FOREIGN } from './snapshot.js';

export async function identify(session: Session): Promise<Instance> {
  const [[id, lineage, standby] = []] = await session.query(sqlFile('postgres/instance.sql'));
  return { id: String(id), lineage: String(lineage), standby: standby === 't' };
}

const familyOf = (session: PostgresSession, of: Row[]) =>
  session.look(sqlFile('postgres/family.sql', { tables: `{${of.map(([table]) => table)}}` }));

/** A partition that was made after the snapshot has no rows in it, and so changes nothing. */
function isIntact(then: Row[], now: Row[]): boolean {
  const [was, is] = [then, now].map((rows) => new Map(rows.map(([id, state]) => [id, state])));
  return (
    then.every(([id, state]) => is?.get(id) === state) && now.every(([id, , child]) => child === 't' || was?.has(id))
  );
}

/** TRUNCATE and the like empty a table even for an older snapshot, whose own view of the catalogue shows that. */
async function checkIntact(session: PostgresSession, id: string, now: Row[], earlier: Row[] = []): Promise<void> {
  session.lead(entering(id));
  const then = await familyOf(session, [...now, ...earlier]).catch((error) => explainLoss(session, error));
  if (!isIntact(then, now)) throw snapshotLost('the table was truncated, rewritten or replaced, or a partition moved');
}

async function join(id: string, database: SourceDatabase, request: PinRequest): Promise<Pinned | string> {
  const { selection, saved, signal } = request;
  if (saved) return 'it ended with the run that held it';
  const read = await withSession(database, signal, async (given) => {
    const session = given as PostgresSession;
    // Planning the query locks each table in it, until the end of the message.
    const planned = `${select({ ...selection, filter: undefined }, '1')} LIMIT 0`;
    const locked = await session.traceless(`${planned};\n${sqlFile('postgres/family.sql')}`);
    if (locked.some(([, , , isForeign]) => isForeign === 't')) return undefined;
    await checkIntact(session, id, locked);
    return locked;
  });
  if (!read) return FOREIGN;
  const confirm = () =>
    withSession(database, signal, async (given) => {
      const session = given as PostgresSession;
      const now = await familyOf(session, read);
      if (JSON.stringify(now) !== JSON.stringify(read)) await checkIntact(session, id, now, read);
    });
  const pinned = await database.pin({ ...request, saved: { kind: 'exported', id, shared: true, reason: '' } });
  return typeof pinned === 'string' ? pinned : { ...pinned, confirm };
}

/**
 * The holder locks nothing. A TRUNCATE or ALTER that waited for it would block the table for everyone until the run
 * ends, our own chunks and `exec` included, so the snapshot would be of no use for that table either way.
 */
export async function takeMoment(connect: Connect<Session>, { signal }: MomentRequest): Promise<Moment> {
  const holder = await connect(signal);
  try {
    await holder.execute('BEGIN ISOLATION LEVEL REPEATABLE READ');
    const id = String(await queryValue(holder, 'SELECT pg_export_snapshot()'));
    return { sessions: 1, join: (database, request) => join(id, database, request), release: () => holder.close() };
  } catch (error) {
    await holder.close();
    throw error;
  }
}
