// Which of the publishes in a target's log were this source's.
import type { Origin, StoredCursor } from '../../../spi/cursor.js';
import { highestOf } from './values.js';

interface CursorOwner {
  cursorKey: string;
  origin: Origin;
}

/** From the last one that passes the test, or all of them. */
const fromLast = (loads: StoredCursor[], test: (load: StoredCursor) => unknown) =>
  loads.slice(Math.max(loads.findLastIndex(test), 0));

const standing = (publishes: StoredCursor[]) => fromLast(publishes, ({ fresh }) => fresh);

/** A copy of a server's files gives the same account of itself, so under another address it must be the same process. */
function isSameServer({ cursorKey, mark }: StoredCursor, reader: CursorOwner): boolean {
  const { server, boot } = reader.origin;
  return mark?.origin.server === server && (cursorKey === reader.cursorKey || mark.origin.boot === boot);
}

function matching(publishes: StoredCursor[], reader: CursorOwner, facets: (keyof Origin)[]): StoredCursor[] {
  const matches = (load: StoredCursor) =>
    isSameServer(load, reader) && facets.every((facet) => load.mark?.origin[facet] === reader.origin[facet]);
  // A cursor without a mark knows its source by the address alone, and goes to the first that comes with that address.
  const heir = publishes.find(({ cursorKey, mark }) => mark && cursorKey === reader.cursorKey);
  return publishes.filter((load) =>
    load.mark ? matches(load) : load.cursorKey === reader.cursorKey && (!heir || matches(heir)),
  );
}

const EVERY_FACET: (keyof Origin)[] = ['table', 'user', 'selection'];

/** The loads that the next one continues, oldest first. */
export function ownLoads(publishes: StoredCursor[], reader: CursorOwner): StoredCursor[] {
  return fromLast(matching(standing(publishes), reader, EVERY_FACET), ({ mark }) => mark?.opening);
}

/** For a source that has no loads to continue. Undefined where no cursor was ever stored. */
export function whyNotOwn(
  publishes: StoredCursor[],
  reader: CursorOwner,
  selecting = '--where, --cursor or --mode',
): string | undefined {
  if (matching(publishes, reader, EVERY_FACET).length > 0)
    return 'the target was replaced or emptied since it was stored';
  const last = standing(publishes).findLast(({ cursor }) => cursor !== undefined);
  if (!last) return undefined;
  if (!last.mark) return 'it was stored for another address, user, table, --where or mode';
  if (!isSameServer(last, reader)) return 'it belongs to another server or database';
  if (last.mark.origin.table !== reader.origin.table) return 'it belongs to another table or query';
  if (last.mark.origin.user !== reader.origin.user) return 'it belongs to another user, who may see other rows';
  return `it belongs to another ${selecting}`;
}

/**
 * What the log shows of whose rows an append's target holds. A key names one row under any selection of its table,
 * which a cursor value does not.
 */
export function provenance(publishes: StoredCursor[], reader: CursorOwner, keyed: boolean) {
  const all = standing(publishes);
  const own = matching(all, reader, keyed ? ['table'] : EVERY_FACET);
  const renumbered = fromLast(own, ({ mark }) => mark?.reused);
  const alone = own.length > 0 && all.length - all.indexOf(own[0] as StoredCursor) === own.length;
  const topOf = (loads: StoredCursor[]) =>
    loads.reduce<string | undefined>((most, { top, cursor }) => highestOf(most, top, cursor), undefined);
  const isOthers = ({ mark }: StoredCursor) => mark && mark.origin.server !== reader.origin.server;
  // After --cursor-from, the sources that came before have been accounted for.
  const others = fromLast(all, (load) => load.mark?.opening?.from && own.includes(load)).some(isOthers);
  return {
    known: alone ? topOf(renumbered) : undefined,
    shared: others ? { above: topOf(own) } : undefined,
    reused: fromLast(own, ({ mark }) => mark?.opening?.from).some(({ mark }) => mark?.reused),
  };
}
