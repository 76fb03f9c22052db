import { Readable } from 'node:stream';
import { BulkhaulError, excerpt, targetError } from '../../../core/errors.js';
import { placeOf, recordStarts, removeRows } from '../../../csv/records.js';
import type { Attempt, Batch } from '../../../spi/batch.js';
import type { Session } from '../../../spi/session.js';
import { type Loaded, type TargetDatabase, withSession } from '../../database.js';
import { ROW_REFUSED } from '../../wire/server-errors.js';

/** So much is tried in one load. */
const GROUP_BYTES = 16e6;

type LoadBatches = (session: Session, batches: AsyncIterable<Batch>) => Promise<Loaded>;

interface Portion {
  group: Batch[];
  /** False where more may follow. */
  isLast: boolean;
}

async function* groupsOf(batches: AsyncIterable<Batch>): AsyncGenerator<Portion> {
  let group: Batch[] = [];
  let bytes = 0;
  for await (const batch of batches) {
    group.push(batch);
    bytes += batch.bytes.length;
    if (bytes < GROUP_BYTES) continue;
    yield { group, isLast: false };
    [group, bytes] = [[], 0];
  }
  if (group.length > 0) yield { group, isLast: true };
}

async function* startingWith(first: Batch[], rest: AsyncIterable<Portion>): AsyncGenerator<Batch[]> {
  yield first;
  for await (const { group } of rest) yield group;
}

/** Loads all rows but those that the server refuses, which it finds by halving the batches that fail. */
export async function loadBisecting(
  database: TargetDatabase,
  session: Session,
  batches: AsyncIterable<Batch>,
  { load, label }: { load: LoadBatches; label(session: Session): Promise<void> },
  attempt: Attempt,
): Promise<Loaded> {
  const refusalOr = (on: Session, some: Batch[]) =>
    load(on, Readable.from(some)).catch((error) => {
      if (error instanceof BulkhaulError && error.code === ROW_REFUSED) return error;
      throw error;
    });

  /** Without savepoints, the rows are tried in another session's transaction first. */
  async function trial(on: Session, some: Batch[], keep: boolean): Promise<Loaded | BulkhaulError> {
    if (database.dialect.noSavepoints) {
      const result = await withSession(database, attempt.signal, async (other) => {
        await other.execute('BEGIN');
        return refusalOr(other, some);
      });
      return keep && !(result instanceof BulkhaulError) ? load(on, Readable.from(some)) : result;
    }
    await on.execute('SAVEPOINT trial');
    const result = await refusalOr(on, some);
    if (!keep || result instanceof BulkhaulError) await on.execute('ROLLBACK TO SAVEPOINT trial');
    await on.execute('RELEASE SAVEPOINT trial');
    return result;
  }

  async function withoutRefused(on: Session, batch: Batch): Promise<Batch> {
    const starts = recordStarts(batch.bytes);
    const refused = new Set<number>();
    async function search(from: number, to: number): Promise<void> {
      const record = batch.bytes.subarray(starts[from], starts[to]);
      const result = await trial(on, [{ bytes: record, rows: to - from }], false);
      if (!(result instanceof BulkhaulError)) return;
      if (to - from > 1) {
        await search(from, (from + to) >> 1);
        return search((from + to) >> 1, to);
      }
      refused.add(from);
      const line = batch.origin && placeOf(batch, 0, '')(from);
      const problem = `${line ?? 'A row'} (${excerpt(record.toString().trimEnd())}) was refused by ${result.problem}`;
      attempt.reject({
        record,
        error: targetError('bad_value', problem, 'Correct the row'),
      });
    }
    await search(0, batch.rows);
    return removeRows(batch, refused).rest;
  }

  async function cleaned(on: Session, group: Batch[]): Promise<Batch[]> {
    const clean: Batch[] = [];
    for (const batch of group) clean.push(await withoutRefused(on, batch));
    return clean.filter(({ rows }) => rows > 0);
  }

  /** Each load that is kept makes a storage container. So another session tries the groups, and one load takes them all. */
  const loadScreened = (groups: AsyncIterable<Batch[]>) =>
    withSession(database, attempt.signal, async (other) => {
      await label(other);
      async function* screened(): AsyncGenerator<Batch> {
        for await (const group of groups)
          yield* (await trial(other, group, false)) instanceof BulkhaulError ? await cleaned(other, group) : group;
      }
      return load(session, screened());
    });

  const total: Required<Loaded> = { rows: 0, sums: [] };
  const groups = groupsOf(batches);
  for await (const { group, isLast } of groups) {
    if (database.columnStore && !isLast) return await loadScreened(startingWith(group, groups));
    let loaded = await trial(session, group, true);
    if (loaded instanceof BulkhaulError) loaded = await load(session, Readable.from(await cleaned(session, group)));
    total.rows += loaded.rows;
    total.sums = (loaded.sums ?? []).map((sum, at) => sum + (total.sums[at] ?? 0));
  }
  return total;
}
