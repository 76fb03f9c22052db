// How far below the stored cursor a row can lie that the last load did not see. `loads` are one source's, oldest first.

import type { Column } from '../../../core/columns.js';
import type { StoredCursor } from '../../../spi/cursor.js';
import { type Floor, highestOf, isNumeric, lowestOf, shift, timeAt } from './values.js';

const HOUR = 3600;
/** An application may read its own clock some time before it begins its transaction. */
const WRITER_DELAY = 60;
/** The world's earliest clocks are this many seconds behind UTC. */
export const EARLIEST_ZONE = 12 * HOUR;
/** Stands for transactions that have no lasting name, and so may be any of those that were open before. */
export const UNNAMED = '*';

/** The lowest time that was written within so many seconds before the load. */
function shortlyBefore({ cursor, mark }: StoredCursor, seconds: number, column: Column): Floor {
  const byCursor = cursor && shift(cursor, seconds, column);
  const behind = column.type.kind === 'timestamptz' ? 0 : EARLIEST_ZONE;
  const byClock = mark && timeAt(mark.at - (seconds + behind) * 1000, column);
  return lowestOf(cursor, highestOf(byCursor, byClock));
}

function settled(floor: Floor, loads: StoredCursor[], column: Column): Floor {
  const lowest = lowestOf(floor, loads.at(-1)?.cursor);
  const unrepeated = lowest && column.type.kind === 'timestamp' ? beforeRepeatedHour(lowest) : lowest;
  return lowestOf(highestOf(unrepeated, loads[0]?.mark?.opening?.from), loads.at(-1)?.cursor);
}

/** A transaction that began after a load can hold no value below that load's cursor. */
export function floorOfTransactions(loads: StoredCursor[], column: Column, quiet: boolean): Floor {
  const open = loads.at(-1)?.mark?.open ?? [UNNAMED];
  const sawNone = ({ mark }: StoredCursor) =>
    !!mark?.open &&
    (open.length === 0 || mark.open.every((id) => id !== UNNAMED && !open.includes(id) && !open.includes(UNNAMED)));
  const clear = loads.findLast(sawNone);
  const first = clear && !quiet && !isNumeric(column) && loads.find(({ cursor }) => cursor === clear.cursor);
  return settled(first ? shortlyBefore(first, WRITER_DELAY, column) : clear?.cursor, loads, column);
}

/** For a source that cannot tell: everything since the load before last, and at least an hour. */
export function floorOfOverlap(loads: StoredCursor[], column: Column, quiet: boolean): Floor {
  const last = loads.at(-1) as StoredCursor;
  const earlier = loads.slice(0, -1);
  if (isNumeric(column)) {
    const hourAgo = (last.mark?.at ?? Infinity) - HOUR * 1000;
    const old = earlier.findLast(({ mark }) => (mark?.at ?? 0) <= hourAgo) ?? loads.find(({ mark }) => !mark);
    return settled(old?.cursor, loads, column);
  }
  const beforeLast = earlier.at(-1);
  // Once the source is at rest, the hour is counted on its clock, and in time leaves only the border.
  const atRest = quiet && beforeLast?.cursor === last.cursor;
  const hour = atRest ? shortlyBefore(last, HOUR, column) : last.cursor && shift(last.cursor, HOUR, column);
  return settled(lowestOf(hour, (beforeLast ?? last).cursor), loads, column);
}

const DAY_MS = 86_400_000;
/** No zone has lately changed its clocks between these hours. */
const DAYTIME = /^\S+ (0[5-9]|1\d|2[01]):/;

const wallClock = (milliseconds: number) => new Date(milliseconds).toISOString().slice(0, 19).replace('T', ' ');

function offsetsIn(timeZone: string): (at: number) => number {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

let zones: ((at: number) => number)[] | undefined;

/**
 * The lowest value that can be written after this one. When clocks go back, a timestamp without a zone runs through an
 * hour twice, and nothing says in which zone it was written, so every zone is tried.
 */
export function beforeRepeatedHour(timestamp: string): string {
  const wall = Date.parse(`${timestamp.slice(0, 19).replace(' ', 'T')}Z`);
  if (DAYTIME.test(timestamp) || !(wall > 0)) return timestamp;
  zones ??= Intl.supportedValuesOf('timeZone').map(offsetsIn);
  let repeated = 0;
  for (const offsetAt of zones) {
    const [before, after] = [offsetAt(wall - DAY_MS), offsetAt(wall + DAY_MS)];
    if (before > after && offsetAt(wall - before) === before && offsetAt(wall - after) === after)
      repeated = Math.max(repeated, before - after);
  }
  return repeated > 0 ? wallClock(wall - repeated) : timestamp;
}
