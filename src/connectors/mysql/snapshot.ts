import { BulkhaulError, codeOf } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import { quoteTable } from '../../statements/quoting.js';
import { select } from '../../statements/selection.js';
import { sqlFile } from '../../statements/sql-file.js';
import {
  type Connect,
  closeAll,
  type Pinned,
  type PinRequest,
  type Stream,
  sessionPool,
} from '../../tables/snapshot.js';
import { dialect, quoteString } from './dialect.js';
import { streamRows } from './read.js';
import type { MysqlSession } from './session.js';

/** Writers queue behind our request for the lock, so it must not wait long. */
const LOCK_WAIT_SECONDS = 3;

const stream: Stream<MysqlSession> = async function* (session, sql, columns) {
  try {
    yield* streamRows(session, sql, columns);
  } catch (error) {
    const altered = codeOf((error as Error).cause) === 'ER_TABLE_DEF_CHANGED';
    throw altered ? snapshotLost('the table was altered or truncated', error) : error;
  }
};

/** Keeps writers out for a moment. Gives why it could not. */
async function lockTable(locker: MysqlSession, { table, selection }: PinRequest): Promise<string | undefined> {
  if (!table) return "we cannot tell which tables to lock for the query's sessions to start together";
  try {
    await locker.execute(`SET lock_wait_timeout = ${LOCK_WAIT_SECONDS}`);
    await locker.execute(`LOCK TABLES ${quoteTable(table, dialect.quote)} READ`);
  } catch (error) {
    if (!(error instanceof BulkhaulError) || error.code === 'connection_lost') throw error;
    const busy = codeOf(error.cause) === 'ER_LOCK_WAIT_TIMEOUT';
    return busy ? 'an open transaction has written to the table' : 'the user lacks the LOCK TABLES right';
  }
  return /\bselect\b/i.test(selection.where ?? '') ? '--where reads other tables, which we cannot lock' : undefined;
}

/**
 * A snapshot cannot pass between sessions, so each takes its own while a lock holds the table still.
 * Without the lock, one session reads all of the chunks.
 */
export async function beginTogether(connect: Connect<MysqlSession>, request: PinRequest): Promise<Pinned | string> {
  const { selection, table, streams, signal } = request;
  const sessions: MysqlSession[] = [];
  const locker = await connect(signal);
  try {
    if (!table || table.isView) {
      const [suspect] = await locker.query(
        sqlFile('mysql/untransactional.sql', { schema: table?.schema ?? '' }, quoteString),
      );
      if (suspect) return `it may read ${suspect[0]}, and the ${suspect[1]} engine has no snapshots`;
    }
    while (sessions.length < streams) sessions.push(await connect(signal));
    const obstacle = streams > 1 ? await lockTable(locker, request) : undefined;
    if (obstacle) await closeAll(sessions.splice(1));
    for (const session of sessions) await session.execute('START TRANSACTION WITH CONSISTENT SNAPSHOT');
    await locker.execute('UNLOCK TABLES');
    // Having read the table, a transaction keeps ALTER and TRUNCATE waiting.
    await Promise.all(sessions.map((session) => claim(session, `${select(selection, '1')} LIMIT 0`)));
    const reason = obstacle
      ? `one transaction reads it all, because ${obstacle}`
      : 'every chunk is read by a transaction that began at one moment';
    return sessionPool(sessions, stream, { reason });
  } catch (error) {
    await closeAll(sessions);
    throw error;
  } finally {
    await locker.close();
  }
}

/** An ALTER that gets in between two sessions waits for the first and blocks the second, so the wait is short. */
async function claim(session: MysqlSession, sql: string): Promise<void> {
  await session.execute(`SET lock_wait_timeout = ${LOCK_WAIT_SECONDS}`);
  await session.query(sql).catch((error) => {
    throw codeOf(error.cause) === 'ER_LOCK_WAIT_TIMEOUT' ? snapshotLost('the table is locked', error) : error;
  });
}
