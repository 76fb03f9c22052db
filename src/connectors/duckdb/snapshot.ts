import { type Moment, queryValue } from '../../database/database.js';
import type { Commits } from '../../database/source/cursor/commits.js';
import { SessionPool } from '../../database/source/session-pool.js';
import {
  type Connect,
  closeAll,
  type MomentRequest,
  type Pinned,
  type PinRequest,
  readOnce,
} from '../../database/source/snapshot.js';
import { sqlFile } from '../../database/sql/quoting.js';
import { streamLines } from './read.js';
import type { DuckSession } from './session.js';

const TRIES = 5;
const PULLED = 'a transaction that writes cannot join a snapshot, though only this process can change the file';
const CHANGED = 'the file has changed';

/**
 * The file's lock keeps other processes out, but not other copies in this one. DuckDB numbers the starts and
 * commits of transactions in one sequence, so transactions with consecutive numbers saw no commit between them.
 */
async function begin(connect: Connect<DuckSession>, streams: number, signal: AbortSignal) {
  const sessions: DuckSession[] = [];
  try {
    while (sessions.length < streams) sessions.push(await connect(signal));
    for (let tries = 1; ; tries++) {
      const numbers: number[] = [];
      for (const session of sessions) {
        session.pinned = true;
        await session.execute('BEGIN');
        numbers.push(Number(await queryValue(session, 'SELECT txid_current()')));
      }
      if (numbers.every((number, at) => number - at === numbers[0]))
        return { sessions, reason: 'all chunks are read by transactions that began together' };
      if (tries === TRIES) break;
      for (const session of sessions) await session.execute('ROLLBACK');
    }
    await closeAll(sessions.splice(1));
    return { sessions, reason: 'the file is being written to, so one transaction reads it all' };
  } catch (error) {
    await closeAll(sessions);
    throw error;
  }
}

export async function beginTogether(
  connect: Connect<DuckSession>,
  { saved, streams, pulled, signal }: PinRequest,
  stamp: string | undefined,
): Promise<Pinned | string> {
  if (pulled) return PULLED;
  if (saved && saved.id !== stamp) return CHANGED;
  const { sessions, reason } = await begin(connect, streams, signal);
  return new SessionPool(sessions, { stream: streamLines }).lend(streams, { reason, id: stamp, resumable: !!stamp });
}

export async function takeMoment(
  connect: Connect<DuckSession>,
  { streams, signal }: MomentRequest,
  stampOf: () => string | undefined,
): Promise<Moment> {
  // The file stays open, and locked, until the run closes its database.
  await (await connect(signal)).close();
  const id = stampOf();
  if (id) {
    const pinned: Pinned = {
      snapshot: { kind: 'sessions', id, resumable: true, reason: 'the file is held open, so nothing can write to it' },
      read: (sql, columns, chunkSignal) => readOnce({ connect, stream: streamLines }, sql, columns, chunkSignal),
      release: async () => {},
    };
    const join: Moment['join'] = async (_, { saved }) => (saved && saved.id !== id ? CHANGED : pinned);
    return { sessions: 0, join, release: async () => {} };
  }
  // They cost little, and a statement that fails takes one with it.
  const { sessions, reason } = await begin(connect, 2 * streams, signal);
  const pool = new SessionPool(sessions, { stream: streamLines, shared: true });
  return {
    sessions: 0,
    async join(_, request) {
      if (request.pulled) return PULLED;
      return request.saved ? CHANGED : pool.lend(request.streams, { reason });
    },
    release: () => pool.close(),
  };
}

export const commits: Commits = {
  async account(session) {
    const path = await queryValue(
      session,
      'SELECT path FROM duckdb_databases() WHERE database_name = current_database()',
    );
    const now = new Date();
    return { server: [path], user: '', searchPath: '', now: now.getTime() + 1, offset: -60 * now.getTimezoneOffset() };
  },

  // No other process can have the file open for writing while we read it.
  openTransactions: async () => [],

  async uniqueKeys(session, { schema, name }) {
    const keys = await session.query(sqlFile('duckdb/constraints.sql', { schema, name }));
    return keys.filter(([, , parent]) => !parent).map(([, columns]) => JSON.parse(String(columns)));
  },
};
