// Which rows an incremental load reads: those past the stored cursor, and those that may have committed below it.

import type { Increment, Mark, Position, Start, StoredCursor } from '../../../spi/cursor.js';
import type { TargetHistory } from '../../../spi/source.js';
import { type SourceDatabase, withSession } from '../../database.js';
import type { TableOptions } from '../../options.js';
import type { CursorSource } from './cursor-source.js';
import { floorOfOverlap, floorOfTransactions } from './late-commits.js';
import { floorOfRetry } from './rejected.js';
import { ownLoads, provenance, whyNotOwn } from './stored-cursors.js';
import {
  type Floor,
  isBelow,
  isNumeric,
  lookBack,
  lowestOf,
  parseCursor,
  readCursor,
  timeAt,
  windowOf,
} from './values.js';

/** The world's latest clocks are this far ahead of UTC. */
const LATEST_ZONE_MS = 14 * 3600_000;

interface Context {
  database: SourceDatabase;
  source: CursorSource;
  options: TableOptions;
  signal: AbortSignal;
  position: Position;
}

interface CursorWindow extends Pick<Increment, 'since' | 'rule' | 'reason' | 'unused'> {
  /** Every row from this value on is read. */
  floor?: Floor;
  /** Some of the rows below the floor, each with the lowest value among them. */
  below?: { lowest: Floor; condition: string }[];
  mark?: Pick<Mark, 'opening' | 'reused'>;
}

function everything(why: string, since?: string): CursorWindow {
  const unused = `The stored cursor${since ? ` ${since}` : ''} is not used, because ${why}. Every row is read.`;
  return { rule: 'everything', reason: `every row, because ${why}`, unused };
}

/** The rows that have committed since the last load, where each shows when it did. */
async function stampsSince({ database, source, signal, position }: Context, last: Mark | undefined) {
  const [{ stamps }, { table, column }] = [database.commits, source];
  if (!stamps || !table || !last?.stamp || !position.mark.stamp) return undefined;
  return withSession(database, signal, async (session) => ({
    name: stamps.name,
    condition: await stamps.between(session, table, last, position.mark),
    attached: await stamps.attached?.(session, table, last, position.mark),
    costly: !!(await stamps.isCostly?.(session, table, column)),
  }));
}

/** Whether the source is no longer the one that the last load saw, and whether its numbers may have new owners. */
async function wentBack({ source, position: { mark, newest } }: Context, last: Mark | undefined, since: string) {
  const lower = newest === undefined || isBelow(newest, since);
  const rewritten = !!last?.storage && !!mark.storage && last.storage !== mark.storage;
  const [first, final] = last?.ends && (lower || rewritten || !mark.storage) ? await source.sameEnds(last.ends) : [];
  const renumbered = first === false && final === false;
  const why =
    (lower && `the source went back to ${newest ?? 'no rows'}`) ||
    (rewritten && 'the table was truncated, rewritten or made anew') ||
    (renumbered && 'the first and the last row have both changed, as if their numbers had started again');
  return why ? { why, rewritten, reused: isNumeric(source.column) && !first } : undefined;
}

async function continuing(context: Context, loads: StoredCursor[], stored: string): Promise<CursorWindow> {
  const { source, position, database } = context;
  const { column } = source;
  const { mark: last, retry } = loads.at(-1) as StoredCursor;
  const anew = (why: string, reused?: boolean) => ({ ...everything(why, stored), mark: { opening: {}, reused } });
  const since = readCursor(stored, column);
  if (since === undefined) return anew(`it does not fit the present type of "${column.name}"`);
  const latest = position.mark.at + (column.type.kind === 'timestamptz' ? 0 : LATEST_ZONE_MS);
  if (!isNumeric(column) && isBelow(timeAt(latest, column), since)) return anew("it is later than the source's clock");

  const stamps = await stampsSince(context, last);
  const back = await wentBack(context, last, since);
  if (back && (back.rewritten || !stamps?.condition)) return anew(back.why, back.reused);
  if (stamps && !stamps.condition) return anew(`the rows' ${stamps.name} no longer shows which of them are new`);

  const quiet = !position.newest || !isBelow(since, position.newest);
  const window: CursorWindow = { since, below: [] };
  if (stamps?.condition) {
    const floor = lowestOf(since, position.highest);
    const reach =
      stamps.costly && !back
        ? lowestOf(floorOfTransactions(loads, column, quiet), floorOfOverlap(loads, column, false))
        : undefined;
    const find = async (condition: string, from?: Floor) => {
      const search = [floor && source.compare('<', floor), from && source.compare('>=', from), condition];
      const lowest = await source.extreme('MIN', search.filter(Boolean) as string[]);
      if (lowest) window.below?.push({ lowest, condition: `${source.compare('>=', lowest)} AND ${condition}` });
    };
    await find(stamps.condition, reach);
    if (stamps.attached) await find(stamps.attached);
    const how = `each row's ${stamps.name} shows what has committed since the last load`;
    Object.assign(window, { floor, rule: 'stamps', reason: reach ? `from ${reach} on, ${how}` : how });
    if (back) {
      window.unused = `The stored cursor ${since} is not used, because ${back.why}. Every row that has changed is read again.`;
      window.mark = { opening: {}, reused: back.reused };
    }
  } else if (last?.open) {
    const reason =
      last.open.length > 0
        ? 'from before the transactions that were open at the last load'
        : 'no transaction was open at the last load';
    Object.assign(window, { floor: floorOfTransactions(loads, column, quiet), rule: 'transactions', reason });
  } else {
    const why = last
      ? 'the source did not show its open transactions'
      : 'the last load did not note the open transactions';
    const reason = `overlapping the load before last, and at least an hour, because ${why}`;
    Object.assign(window, { floor: floorOfOverlap(loads, column, quiet), rule: 'overlap', reason });
  }
  if (!retry) return window;
  const reason = `${window.reason}; the rows that were rejected are tried again`;
  if ('from' in retry) return { ...window, reason, floor: lowestOf(window.floor, retry.from) };
  const values = retry.values.map((value) => database.dialect.literal(value, column));
  const condition = `${database.dialect.quote(column.name)} IN (${values.join(', ')})`;
  return { ...window, reason, below: [...(window.below ?? []), { lowest: floorOfRetry(retry), condition }] };
}

function chooseWindow(
  context: Context,
  progress: TargetHistory | undefined,
  start: Start,
): Promise<CursorWindow> | CursorWindow {
  const { options, source, position } = context;
  if (options.cursorFrom !== undefined) {
    const since = parseCursor(options.cursorFrom, source.column);
    return {
      since,
      floor: since,
      rule: 'given',
      reason: '--cursor-from was given',
      mark: { opening: { from: since } },
    };
  }
  const reader = { cursorKey: start.cursorKey, origin: position.mark.origin };
  const loads = ownLoads(progress?.publishes ?? [], reader);
  const stored = loads.at(-1)?.cursor;
  if (stored === undefined) {
    const why = loads.length === 0 && whyNotOwn(progress?.publishes ?? [], reader);
    const asked = options.fullReload && 'every row, because --full-reload was given';
    return why && !asked
      ? everything(why)
      : { rule: 'everything', reason: asked || 'every row, because no cursor is stored' };
  }
  // What the source's history shows must be noted even so.
  return continuing(context, loads, stored).then((window) => {
    const { mark } = window;
    if (options.fullReload) return { rule: 'everything', reason: 'every row, because --full-reload was given', mark };
    return start.everything
      ? { ...everything(start.everything, stored), floor: mark ? undefined : loads[0]?.mark?.opening?.from, mark }
      : window;
  });
}

/** Gives the increment, and the source's condition for its rows unless they are all of them. */
export async function planIncrement(
  given: Omit<Context, 'position'>,
  progress: TargetHistory | undefined,
  start: Start,
): Promise<{ increment: Increment; filter: string | undefined }> {
  const { source, options, database } = given;
  const { column } = source;
  const position = start.position ?? (await source.position(progress?.cursor));
  const { floor, below = [], mark, ...window } = await chooseWindow({ ...given, position }, progress, start);
  const lowest = lowestOf(floor, lookBack(window.since, options.lookback, column));
  const from = lowestOf(lowest, ...below.map((some) => some.lowest));
  // Rows that share a key, or that have none, can be judged only beside all of their neighbours.
  const key = await source.uniqueKey();
  const [closed, picked] = key ? [lowest, below.map(({ condition }) => `(${condition})`)] : [from, []];
  const filter = closed && [windowOf(closed, column, database.dialect), ...picked].join(' OR ');

  const publishes = progress?.publishes ?? [];
  const { known, shared, reused } = provenance(
    publishes,
    { cursorKey: start.cursorKey, origin: position.mark.origin },
    !!key,
  );
  const sameness = {
    key: key?.map(({ name }) => name),
    known: mark?.reused ? undefined : known,
    shared: window.rule === 'given' ? undefined : shared,
    reused: window.rule !== 'given' && (mark?.reused || reused),
  };
  const increment: Increment = {
    ...window,
    from,
    next: position.highest,
    column: column.name,
    mark: { ...position.mark, ...mark },
    sameness: options.mode.appends ? sameness : undefined,
  };
  return { increment, filter };
}
