import { queryValue } from '../../tables/database.js';
import { type Connect, closeAll, type Pinned, type PinRequest, sessionPool } from '../../tables/snapshot.js';
import { streamLines } from './read.js';
import type { DuckSession } from './session.js';

const TRIES = 5;

/**
 * The file's lock keeps other processes out, but not other copies in this one. DuckDB numbers the starts and
 * commits of transactions in one sequence, so transactions with consecutive numbers saw no commit between them.
 */
export async function beginTogether(
  connect: Connect<DuckSession>,
  { saved, streams, pulled, signal }: PinRequest,
  stamp: string | undefined,
): Promise<Pinned | string> {
  if (pulled) return 'a transaction that writes cannot join a snapshot, though only this process can change the file';
  if (saved && saved.id !== stamp) return 'the file has changed';
  const pool = (reason: string) => sessionPool(sessions, streamLines, { reason, id: stamp, resumable: !!stamp });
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
      if (numbers.every((number, at) => number - at === numbers[0])) {
        return pool('every chunk is read by a transaction that began at one moment');
      }
      if (tries === TRIES) break;
      for (const session of sessions) await session.execute('ROLLBACK');
    }
    await closeAll(sessions.splice(1));
    return pool('the file is being written to, so one transaction reads it all');
  } catch (error) {
    await closeAll(sessions);
    throw error;
  }
}
