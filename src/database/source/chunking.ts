import { type BulkhaulError, sourceError } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import { type Chunking, oneChunk, type Snapshot, type Warned } from '../../spi/plan.js';
import { SessionBudget } from '../../spi/sessions.js';
import { withSession } from '../database.js';
import { unstableWord } from '../sql/user-sql.js';
import type { Reader } from './reader.js';
import { listRelations, readsOthers, relationsOf } from './relations.js';
import type { Resolved } from './resolve.js';
import type { Pinned } from './snapshot.js';
import { ONE_STATEMENT } from './snapshot.js';
import { planSplit, splitWarnings } from './split/split.js';
import { chooseStrategies, isAsked, type Situation, staysWhole, unstableIn } from './split/strategy.js';
import type { Survey } from './split/survey.js';

const DECLINED = '--snapshot none was given';

function noSnapshot(who: string, why: string, remedy: string): BulkhaulError {
  return sourceError('no_snapshot', `${who} cannot share a snapshot: ${why}`, remedy);
}

/** Decides whether to split, then pins a snapshot and finds the chunks within it. */
class ReadingPlanner {
  constructor(
    private readonly reader: Reader,
    private readonly resolved: Resolved,
    private readonly situation: Situation,
    private readonly budget: SessionBudget,
    private readonly kind: string,
  ) {}

  async plan(): Promise<Warned<Chunking>> {
    const { situation, budget } = this;
    const { options, demand } = situation;
    const strategies = chooseStrategies(situation);
    if (typeof strategies === 'string') return this.unsplit(strategies);

    const [asked, declined] = [isAsked(options), options.snapshot === 'none'];
    let streams = budget.streams();
    if (streams === 0 && asked) throw budget.tooFew();
    if (streams < 2 && !asked) return this.unsplit('only one stream can run at a time');
    const pin = declined ? DECLINED : await this.pin(streams);
    const pinned = typeof pin === 'string' ? undefined : pin;
    if (!pinned && options.snapshot === 'required') throw noSnapshot('The chunks', String(pin), 'Use --split none');
    // A database without a server cannot share a snapshot with a pull, but only this process can write to it.
    const undisturbed = !!demand.pull && !this.reader.database.capacity && !declined && !this.reader.seat;
    streams = Math.min(streams, pinned?.streams ?? streams);
    if (!asked && !declined && (!pinned || streams < 2)) return this.unsplit(pinned?.snapshot.reason ?? String(pin));
    const unsafe = !declined && (pinned || undisturbed ? await this.whyUnstable() : String(pin));
    if (unsafe) return this.unsplit(unsafe, asked);

    const survey = await this.survey(pinned, undisturbed);
    const { split, strategy, skew } = await planSplit(strategies, survey, situation, streams);
    if (!asked && skew > 2 && skew >= 0.8 * streams) return this.unsplit('no key spreads the rows evenly');
    split.exactRows ??= survey.counted;
    // A shared snapshot has its own check, and may well be older than the table's first rows.
    if (pinned?.needsCount && !this.reader.seat && split.exactRows === 0 && situation.volume.rows)
      throw snapshotLost('the table was emptied');

    const parallel = Math.min(streams, split.chunks.length);
    const snapshot: Snapshot = pinned
      ? this.described(pinned.snapshot)
      : { kind: 'none', resumable: declined, reason: `none, so chunks may see the source at different times: ${pin}` };
    const warnings = [
      ...splitWarnings(split, strategy, skew, situation),
      ...budget.warnings(parallel),
      ...(pinned?.warnings?.(split, parallel, situation.volume) ?? []),
    ];
    return { split, snapshot, parallel, warnings };
  }

  private async pin(streams: number): Promise<Pinned | string> {
    const { selection, table } = this.resolved;
    const { storage, demand } = this.situation;
    if (demand.pull === 'import') return 'the target fetches the table itself, outside any snapshot';
    return (
      demand.unpinnable ?? storage?.unpinnable ?? this.reader.pin({ selection, table, streams, pulled: !!demand.pull })
    );
  }

  private described(snapshot: Snapshot): Snapshot {
    const { seat } = this.reader;
    if (!seat) return snapshot;
    return { ...snapshot, shared: true, reason: `one for the run's ${seat.tables} tables; ${snapshot.reason}` };
  }

  /** One chunk needs a snapshot too, if other tables or the keys of `--delete-missing` must agree with it. */
  private async unsplit(reason: string, overruled = false): Promise<Warned<Chunking>> {
    const { reader, budget } = this;
    const { options, demand, volume } = this.situation;
    const split = oneChunk(reason);
    const accept = 'Add --snapshot none to split it anyway, if its rows are the same every time that it is read.';
    const warnings = overruled ? [`The source is read in one chunk: ${reason}. ${accept}`] : [];
    const keyed = demand.allKeys && options.snapshot !== 'none';
    await reader.release();
    if (!reader.seat && !keyed)
      return { split, snapshot: { kind: 'statement', reason: ONE_STATEMENT }, parallel: 1, warnings };

    const pin = reader.seat || budget.streams() > 0 ? await this.pin(1) : 'no session is free to hold a snapshot';
    if (typeof pin !== 'string') {
      warnings.push(...(pin.warnings?.(split, 1, volume) ?? []));
      return { split, snapshot: this.described({ ...pin.snapshot, resumable: false }), parallel: 1, warnings };
    }
    const others = reader.seat ? "the run's other tables" : 'the keys for --delete-missing';
    if (options.snapshot === 'required') {
      const remedy = reader.seat ? 'Use --snapshot-scope table' : 'Leave --snapshot out';
      throw noSnapshot(`The rows and ${others}`, pin, remedy);
    }
    if (demand.unpinnable)
      warnings.push(
        `The rows are not read in the same snapshot as ${others}: ${pin}. Leave --method out to read them in one snapshot.`,
      );
    const snapshot = {
      kind: 'statement',
      reason: `${ONE_STATEMENT}, but ${others} are read at other times: ${pin}`,
    } as const;
    return { split, snapshot, parallel: 1, warnings };
  }

  /** Why one execution for each chunk could lose or double rows, even within a snapshot. */
  private async whyUnstable(): Promise<string | undefined> {
    const { resolved, kind } = this;
    const { database, signal } = this.reader;
    const differs = (word: string) => `with ${word.toUpperCase()}, two executions could give different rows`;
    const own = unstableIn(resolved.selection);
    if (own) return differs(own);
    if (!readsOthers(resolved)) return undefined;
    const views = await withSession(database, signal, (session) => listRelations(session, kind, 'views'));
    for (const { name, definition } of relationsOf(resolved, views)) {
      if (!definition) return `the user may not see the query of the view ${name}`;
      const word = unstableWord(definition, database.dialect);
      if (word) return `${differs(word)} of the view ${name}`;
    }
    return undefined;
  }

  private async survey(pinned: Pinned | undefined, undisturbed: boolean): Promise<Survey & { counted?: number }> {
    const { reader } = this;
    const { selection, storage, keys, volume, options } = this.situation;
    // We can vouch for the keys that we choose. Whether a user's key partitions the rows, only a count shows.
    const counts = pinned?.needsCount || ((pinned || undisturbed) && !!keys);
    const counted = counts && options.split !== 'values' ? await reader.count(selection) : undefined;
    let rows = counted ?? volume.rows;
    return {
      selection,
      storage,
      counted,
      sorted: (query, columns) => reader.sorted(query, columns),
      rows: async () => (rows ??= await reader.count(selection)),
    };
  }
}

/** `kind` is that of the source's address. */
export async function planReading(
  reader: Reader,
  resolved: Resolved,
  { kind, ...given }: Pick<Situation, 'volume' | 'demand' | 'options'> & { kind: string },
): Promise<Warned<Chunking>> {
  const { database, signal, seat } = reader;
  const { selection, table, keys } = resolved;
  const whole = staysWhole(given.volume, given.options);
  const { storage, capacity } = await withSession(database, signal, async (session) => ({
    storage: table && !table.isView ? await database.storage(session, table, whole) : undefined,
    capacity: await database.capacity?.(session, whole),
  }));
  const holders = seat || given.options.snapshot === 'none' ? 0 : database.holders;
  const budget = new SessionBudget(capacity, holders, given.demand, given.options);
  return new ReadingPlanner(reader, resolved, { ...given, selection, keys, storage }, budget, kind).plan();
}
