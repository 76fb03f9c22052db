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

const familyOf = (session: PostgresSession, tables: string) => session.look(sqlFile('postgres/family.sql', { tables }));

/** A partition that was made after the snapshot has no rows in it, and so changes nothing. */
function isIntact(then: Row[], now: Row[]): boolean {
  const [was, is] = [then, now].map((rows) => new Map(rows.map(([id, state]) => [id, state])));
  return (
    then.every(([id, state]) => is?.get(id) === state) && now.every(([id, , child]) => child === 't' || was?.has(id))
  );
}

/** TRUNCATE and the like empty a table even for an older snapshot, whose own view of the catalogue shows that. */
async function join(id: string, database: SourceDatabase, request: PinRequest): Promise<Pinned | string> {
  const { selection, saved, signal } = request;
  if (saved) return 'it ended with the run that held it';
  let tables = '{}';
  let checked: Row[] | undefined;
  async function check(given: Session): Promise<void> {
    const session = given as PostgresSession;
    const now = await familyOf(session, tables);
    if (JSON.stringify(now) === JSON.stringify(checked)) return;
    session.lead(entering(id));
    const then = await familyOf(session, `{${[...now, ...(checked ?? [])].map(([table]) => table)}}`).catch((error) =>
      explainLoss(session, error),
    );
    if (!isIntact(then, now))
      throw snapshotLost('the table was truncated, rewritten or replaced, or a partition moved');
    checked = now;
  }
  const foreign = await withSession(database, signal, async (session) => {
    // Planning the query locks each table in it, until the end of the message.
    const planned = `${select({ ...selection, filter: undefined }, '1')} LIMIT 0`;
    const [[locked, isForeign] = []] = await (session as PostgresSession).traceless(
      `${planned};\n${sqlFile('postgres/locked.sql')}`,
    );
    tables = String(locked);
    if (isForeign !== 't') await check(session);
    return isForeign === 't';
  });
  if (foreign) return FOREIGN;
  const pinned = await database.pin({ ...request, saved: { kind: 'exported', id, shared: true, reason: '' } });
  return typeof pinned === 'string' ? pinned : { ...pinned, confirm: () => withSession(database, signal, check) };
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
