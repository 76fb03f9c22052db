import { codeOf } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import { queryValue } from '../../database/database.js';
import { type Connect, type Pinned, type PinRequest, readOnce, type Stream } from '../../database/source/snapshot.js';
import { quoteText, sqlFile } from '../../database/sql/quoting.js';
import { select } from '../../database/sql/selection.js';
import type { Row } from '../../spi/session.js';
import { copyOut } from './copy.js';
import { AGAINST_CONFLICTS, withRemedy } from './errors.js';
import { setLocal } from './preamble.js';
import type { PostgresSession } from './session.js';

const LOCK_NOT_AVAILABLE = '55P03';
export const FOREIGN = 'a snapshot does not cover a foreign table';

const IMPORTING = ['ImportSnapshot', 'SetTransactionSnapshot'];

/** For the failure of a statement that was to read a snapshot. */
export function explainLoss(session: PostgresSession, error: unknown): never {
  const { cause } = error as { cause?: { routine?: string } };
  if (codeOf(cause) === LOCK_NOT_AVAILABLE)
    throw snapshotLost('an ALTER, TRUNCATE or other exclusive lock is waiting for the table', error);
  if (!IMPORTING.includes(cause?.routine ?? '')) throw error;
  const ended = snapshotLost('the session that held it was ended', error);
  throw session.onStandby ? withRemedy(ended, `A conflict with recovery can do that. ${AGAINST_CONFLICTS}`) : ended;
}

/** For the next message, or after a BEGIN for its transaction. */
export const entering = (id: string, impatient = false) =>
  `${impatient ? setLocal({ lock_timeout: '1s' }) : ''}SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;SET TRANSACTION SNAPSHOT ${quoteText(id)}`;

/** Reads a snapshot that some session, of this process or another, has exported and still holds. */
function adoptSnapshot(connect: Connect<PostgresSession>, id: string, shared = false): Pinned {
  // A table's own holder locks it. Whatever then makes us wait is waiting for the holder, and would do so for ever.
  const enter = entering(id, !shared);
  const stream: Stream<PostgresSession> = async function* (session, sql, columns, native) {
    // Behind a pooler only a ROLLBACK undoes what the query may set.
    session.lead(session.direct ? enter : `BEGIN;${enter}`);
    try {
      yield* copyOut(session, sql, columns, native);
    } catch (error) {
      explainLoss(session, error);
    }
  };
  return {
    snapshot: { kind: 'exported', id, reason: 'every chunk adopts one exported snapshot' },
    read: (sql, columns, chunkSignal, native) => readOnce({ connect, stream }, sql, columns, chunkSignal, native),
    async adopt(session, query, work) {
      return session
        .execute(`BEGIN;${enter}`)
        .then(() => work(query))
        .catch((error) => explainLoss(session as PostgresSession, error));
    },
    release: async () => {},
  };
}

/** One session exports its snapshot and stays in its transaction, so that the chunks' sessions can adopt it. */
export async function exportSnapshot(
  connect: Connect<PostgresSession>,
  { selection, saved, signal }: PinRequest,
): Promise<Pinned | string> {
  if (saved?.id) return adoptSnapshot(connect, saved.id, saved.shared);
  const holder = await connect(signal);
  let id: string;
  let locked: Row;
  let partitions: string | undefined;
  const partitionsSql = () => sqlFile('postgres/partitions.sql', { parents: String(locked[0]) });
  try {
    // A TRUNCATE would empty the table even for an older snapshot. Planning the query locks each table in it
    // against that, and under READ COMMITTED the snapshot is taken only after the locks.
    await holder.execute('BEGIN ISOLATION LEVEL READ COMMITTED');
    await holder.execute(`${select(selection, '1')} LIMIT 0`);
    [locked = []] = await holder.query(sqlFile('postgres/locked.sql'));
    partitions = await queryValue(holder, partitionsSql());
    id = String(await queryValue(holder, 'SELECT pg_export_snapshot()'));
  } catch (error) {
    await holder.close();
    throw error;
  }

  if (locked[1] === 't') {
    await holder.close();
    return FOREIGN;
  }

  return {
    ...adoptSnapshot(connect, id),
    release: () => holder.close(),
    // Our lock does not hold off ATTACH PARTITION, and a chunk plans with the partitions of its own time.
    async confirm() {
      const session = await connect(signal);
      const now = await queryValue(session, partitionsSql()).finally(() => session.close());
      if (now !== partitions) throw snapshotLost('a partition was attached or detached');
    },
  };
}
