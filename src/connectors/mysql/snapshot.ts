import { BulkhaulError, codeOf } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import type { Moment } from '../../database/database.js';
import { SessionPool } from '../../database/source/session-pool.js';
import {
  type Connect,
  closeAll,
  type MomentRequest,
  type Part,
  type Pinned,
  type PinRequest,
  type Stream,
} from '../../database/source/snapshot.js';
import { quoteTable, sqlFile } from '../../database/sql/quoting.js';
import { select } from '../../database/sql/selection.js';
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

/** An error of the server's ends only its statement, but a deadlock rolls the transaction back. */
function survives(error: unknown): boolean {
  if (!(error instanceof BulkhaulError)) return false;
  const code = codeOf(error.cause);
  return error.retryable ? code === 'ER_LOCK_WAIT_TIMEOUT' : code.startsWith('ER_');
}

/** Why a lock on its table would not hold a part still. */
function whyUnlockable({ table, selection }: Part): string | undefined {
  if (!table) return 'sessions can share a snapshot only by locking the tables, and those of a query are not known';
  return /\bselect\b/i.test(selection.where ?? '') ? '--where reads other tables, which we cannot lock' : undefined;
}

const nameOf = ({ table }: Part) => (table ? quoteTable(table, dialect.quote) : '');

/** Keeps writers out for a moment. Gives why it could not. */
async function lockTables(locker: MysqlSession, names: Set<string>): Promise<string | undefined> {
  try {
    await locker.execute(`SET lock_wait_timeout = ${LOCK_WAIT_SECONDS}`);
    await locker.execute(`LOCK TABLES ${[...names].map((name) => `${name} READ`).join(', ')}`);
    return undefined;
  } catch (error) {
    if (!(error instanceof BulkhaulError) || error.code === 'connection_lost') throw error;
    if (codeOf(error.cause) === 'ER_LOCK_WAIT_TIMEOUT') return 'an open transaction has written to the table';
    return codeOf(error.cause).includes('DENIED') ? 'the user lacks the LOCK TABLES right' : error.problem;
  }
}

async function whyUnpinnable(session: MysqlSession, { table }: Part): Promise<string | undefined> {
  if (table && !table.isView) return undefined;
  const [suspect] = await session.query(
    sqlFile('mysql/untransactional.sql', { schema: table?.schema ?? '' }, quoteString),
  );
  return suspect && `it may read ${suspect[0]}, and the ${suspect[1]} engine has no snapshots`;
}

const reasonOf = (obstacle: string | undefined) =>
  obstacle
    ? `one transaction reads it all, because ${obstacle}`
    : 'every chunk is read by a transaction that has the same snapshot';

/**
 * A snapshot cannot pass between sessions, so each takes its own while a lock holds the tables still.
 * Without the lock, there is one session.
 */
async function begin(
  connect: () => Promise<MysqlSession>,
  locker: MysqlSession,
  parts: Part[],
  streams: number,
  onUnclaimed: (error: unknown) => void,
) {
  const sessions: MysqlSession[] = [];
  const locked = new Set(parts.filter((part) => !whyUnlockable(part)).map(nameOf));
  try {
    while (sessions.length < (locked.size > 0 ? streams : 1)) sessions.push(await connect());
    const obstacle = sessions.length > 1 ? await lockTables(locker, locked) : undefined;
    if (obstacle) await closeAll(sessions.splice(1));
    for (const session of sessions) await session.execute('START TRANSACTION WITH CONSISTENT SNAPSHOT');
    await locker.execute('UNLOCK TABLES');
    for (const part of parts) await Promise.all(sessions.map((session) => claim(session, part).catch(onUnclaimed)));
    return { sessions, locked, obstacle };
  } catch (error) {
    await closeAll(sessions);
    throw error;
  }
}

export async function beginTogether(connect: Connect<MysqlSession>, request: PinRequest): Promise<Pinned | string> {
  const { streams, signal } = request;
  const locker = await connect(signal);
  try {
    const unpinnable = await whyUnpinnable(locker, request);
    if (unpinnable) return unpinnable;
    const rethrow = (error: unknown) => {
      throw error;
    };
    const { sessions, obstacle } = await begin(() => connect(signal), locker, [request], streams, rethrow);
    const reason = reasonOf(obstacle ?? (streams > 1 ? whyUnlockable(request) : undefined));
    return await new SessionPool(sessions, { stream }).lend(streams, { reason });
  } finally {
    await locker.close();
  }
}

/** The sessions agree only on the tables that were locked, so whatever else is read goes to the first. */
export async function takeMoment(connect: Connect<MysqlSession>, request: MomentRequest): Promise<Moment> {
  const { streams, signal } = request;
  const locker = await connect(signal);
  try {
    // What is wrong with one table shows when that table is read.
    const ignore = () => {};
    const parts = await request.parts(locker);
    const { sessions, locked, obstacle } = await begin(() => connect(signal), locker, parts, streams, ignore);
    const pool = new SessionPool(sessions, { stream, survives, shared: true });
    return {
      sessions: sessions.length,
      async join(_, part) {
        if (!part.table || part.table.isView) {
          const session = await connect(signal);
          const unpinnable = await whyUnpinnable(session, part).finally(() => session.close());
          if (unpinnable) return unpinnable;
        }
        const apart = whyUnlockable(part) ?? (locked.has(nameOf(part)) ? undefined : 'the table was not locked');
        return pool.lend(part.streams, { reason: reasonOf(obstacle ?? apart) }, apart ? sessions[0] : undefined);
      },
      borrow: (work) => pool.borrow(work),
      release: () => pool.close(),
    };
  } finally {
    await locker.close();
  }
}

/**
 * Having read a table, a transaction keeps ALTER and TRUNCATE waiting. One that gets in between two sessions waits
 * for the first and blocks the second, so the wait is short.
 */
async function claim(session: MysqlSession, { selection }: Part): Promise<void> {
  await session.execute(`SET lock_wait_timeout = ${LOCK_WAIT_SECONDS}`);
  await session.query(`${select(selection, '1')} LIMIT 0`).catch((error) => {
    throw codeOf(error.cause) === 'ER_LOCK_WAIT_TIMEOUT' ? snapshotLost('the table is locked', error) : error;
  });
}
