import { BulkhaulError, codeOf } from '../../core/errors.js';
import { SNAPSHOT_REFUSED, snapshotLost } from '../../core/guards.js';
import { optionalRow, queryValue } from '../../database/database.js';
import { type Connect, type Pinned, type PinRequest, readOnce, type Stream } from '../../database/source/snapshot.js';
import { sqlFile } from '../../database/sql/quoting.js';
import type { Session } from '../../spi/session.js';
import { streamRows } from './read.js';
import type { VerticaSession } from './session.js';

/** A cautious guess at a copy's speed. */
const BYTES_PER_SECOND = 30e6;

/** The current epoch is still open to commits. */
export async function latestEpoch(session: Session): Promise<number> {
  return Number(await queryValue(session, 'SELECT GET_CURRENT_EPOCH()')) - 1;
}

/** The message also names the host and the table, which may be called anything. */
export const isExpiry = (error: unknown) =>
  error instanceof BulkhaulError &&
  /\bAHM\b|ancient history|epoch.* (range|prior)/i.test(error.problem.replace(/"[^"]*"|\w+:\/\/\S+/g, ''));

/** The vendor documents the clause before a SELECT and in CREATE TABLE AS, but not in INSERT or EXPORT. */
function explainRefusal(error: unknown): never {
  if (!(error instanceof BulkhaulError) || !['42601', '0A000'].includes(codeOf(error.cause))) throw error;
  const problem = 'the server refuses AT EPOCH in a statement that writes';
  throw new BulkhaulError(problem, { code: SNAPSHOT_REFUSED, side: 'source', cause: error });
}

/** An epoch needs no session to hold it, and nothing that we can do keeps it from expiring. */
export async function pinEpoch(
  connect: Connect<VerticaSession>,
  { saved, signal }: PinRequest,
): Promise<Pinned | string> {
  const session = await connect(signal);
  let epoch: string;
  let history: (number | undefined)[];
  try {
    epoch = saved?.id ?? String(await latestEpoch(session));
    if (saved && Number(await queryValue(session, 'SELECT GET_AHM_EPOCH()')) > Number(epoch))
      return `epoch ${epoch} has expired`;
    history = await optionalRow(session, sqlFile('vertica/history.sql'));
  } finally {
    await session.close();
  }
  const [keptSeconds = 0, keptEpochs = -1, advanceSeconds = 180] = history;

  function explainExpiry(error: unknown): never {
    throw isExpiry(error) ? snapshotLost(`epoch ${epoch} has expired`, error) : error;
  }

  const stream: Stream<VerticaSession> = async function* (reader, sql, columns) {
    try {
      yield* streamRows(reader, `AT EPOCH ${epoch} ${sql}`, columns);
    } catch (error) {
      explainExpiry(error);
    }
  };
  return {
    snapshot: { kind: 'epoch', id: epoch, resumable: true, reason: `every chunk reads AT EPOCH ${epoch}` },
    // TRUNCATE empties past epochs too. Counting now, rather than at the end, needs no epoch that lasts that long.
    needsCount: true,
    warnings({ chunks }, parallel, { bytes = Infinity }) {
      const forever = keptSeconds < 0 && keptEpochs < 0;
      const safeSeconds = Math.max(keptSeconds, 0) + (chunks.length > parallel ? 0 : advanceSeconds);
      if (forever || bytes / BYTES_PER_SECOND <= safeSeconds) return [];
      return [
        `The server keeps ${Math.max(keptSeconds, 0)} s of history, so epoch ${epoch} may expire before the copy ends ` +
          'and make it start again. Raise HistoryRetentionTime, use no more --chunks than --parallel, or use --snapshot none ' +
          'if nothing writes to the table.',
      ];
    },
    read: (sql, columns, chunkSignal) => readOnce({ connect, stream }, sql, columns, chunkSignal),
    adopt: (_session, query, work) => work(`AT EPOCH ${epoch} ${query}`).catch(explainExpiry).catch(explainRefusal),
    release: async () => {},
  };
}
