import { BulkhaulError } from '../core/errors.js';
import { snapshotLost } from '../core/guards.js';
import type { Reading, Snapshot, Warned } from '../core/plan.js';
import { SessionBudget } from '../plan/parallel.js';
import { planSplit } from '../plan/split.js';
import { chooseStrategies, isAsked, oneChunk, type Situation } from '../plan/strategy.js';
import type { Survey } from '../plan/survey.js';
import { splitWarnings } from '../plan/warnings.js';
import { withSession } from './database.js';
import type { Reader } from './reader.js';
import type { Resolved } from './resolve.js';

const ONE_STATEMENT: Snapshot = { kind: 'statement', reason: 'one statement sees one moment' };
const VIEW_WARNING = 'The view runs once for each chunk. If it holds LIMIT or random(), use --split none.';
const DECLINED = '--snapshot none was given';

function unsplit(reason: string): Warned<Reading> {
  return { split: oneChunk(reason), snapshot: ONE_STATEMENT, parallel: 1, warnings: [] };
}

/** Decides whether to split, then pins a snapshot and finds the chunks within it. */
export async function planReading(
  reader: Reader,
  { selection, table, keys }: Resolved,
  given: Pick<Situation, 'volume' | 'load' | 'options'>,
): Promise<Warned<Reading>> {
  const { database, signal } = reader;
  const { volume, load, options } = given;
  const { storage, capacity } = await withSession(database, signal, async (session) => ({
    storage: table && !table.isView ? await database.storage(session, table) : undefined,
    capacity: await database.capacity?.(session),
  }));
  const situation = { ...given, selection, keys, storage };
  const declined = options.snapshot === 'none';
  const budget = new SessionBudget(capacity, declined ? 0 : database.holders, load, options);
  const strategies = chooseStrategies(situation);
  if (typeof strategies === 'string') return unsplit(strategies);

  let streams = budget.streams();
  if (streams === 0 && isAsked(options)) throw budget.tooFew();
  if (streams < 2 && !isAsked(options)) return unsplit('there is room for one stream only');
  const pin = declined
    ? DECLINED
    : (storage?.unpinnable ?? (await reader.pin({ selection, table, streams, pulled: !!load.pull })));
  const pinned = typeof pin === 'string' ? undefined : pin;
  const snapshot = pinned?.snapshot ?? {
    kind: 'none',
    resumable: declined,
    reason: `none, so chunks may see different moments: ${pin}`,
  };
  if (!pinned && options.snapshot === 'required') {
    const details = { code: 'no_snapshot', side: 'source', remedy: 'Use --split none' } as const;
    throw new BulkhaulError(`The chunks cannot share a snapshot: ${pin}`, details);
  }
  streams = Math.min(streams, pinned?.streams ?? streams);
  if (!isAsked(options) && !declined && (!pinned || streams < 2)) {
    await reader.release();
    return unsplit(pinned?.snapshot.reason ?? String(pin));
  }

  // A database without a server cannot share a snapshot with a pull, but nobody else can write to it either.
  const undisturbed = !!load.pull && !capacity && !declined;
  // We can vouch for the keys that we choose. Whether a user's key partitions the rows, only a count shows.
  const counts = pinned?.needsCount || ((pinned || undisturbed) && !!keys);
  const counted = counts && options.split !== 'values' ? await reader.count(selection) : undefined;
  let rows = counted ?? volume.rows;
  const survey: Survey = {
    selection,
    storage,
    sorted: (query, columns) => reader.sorted(query, columns),
    rows: async () => (rows ??= await reader.count(selection)),
  };
  const { split, strategy, skew } = await planSplit(strategies, survey, situation, streams);
  if (!isAsked(options) && skew > 2 && skew >= 0.8 * streams) {
    await reader.release();
    return unsplit('no key spreads the rows');
  }
  split.exactRows ??= counted;
  if (pinned?.needsCount && split.exactRows === 0 && volume.rows) throw snapshotLost('the table was emptied');

  const parallel = Math.min(streams, split.chunks.length);
  const unpinned = `Chunks may see different moments: ${pin}. Stop the writers first, or use --split none.`;
  const warnings = [
    ...splitWarnings(split, strategy, skew, situation),
    ...(table?.isView && split.chunks.length > 1 ? [VIEW_WARNING] : []),
    ...budget.warnings(parallel),
    ...(pinned?.warnings?.(split, parallel, volume) ?? []),
    ...(pinned || declined || undisturbed ? [] : [unpinned]),
  ];
  return { split, snapshot, parallel, warnings };
}
