import { positionsOf } from '../core/column-names.js';
import type { Column } from '../core/columns.js';
import { targetError, usageError } from '../core/errors.js';
import { quoteName } from '../database/sql/quoting.js';
import { columnRefused } from '../database/target/columns.js';
import { lifespanColumns } from '../database/target/lifespan.js';
import { carried, type Keyed, setWhereChanged, updateChanged } from '../database/target/publish/keyed.js';
import { mergeRows, type Revised } from '../database/target/publish/merging.js';
import { highestIn, momentFor, type Publish, type TableMode } from '../database/target/publish/publication.js';
import { type Lifespan, requireKey } from '../spi/mode.js';
import { type Parsed, pick, under } from '../spi/option.js';
import { listOption } from '../spi/option-kinds.js';
import { sharedOptions } from '../spi/options.js';

const options = {
  ...pick(sharedOptions, 'key', 'cursor', 'changes', 'deleteMissing'),
  ...under('Mode:', {
    track: listOption('<list>', 'in a history, the columns whose change opens a new version (default: all)'),
  }),
};

type HistoryOptions = Partial<Parsed<typeof options>>;

/** A time further ahead than this is no clock's error, but a mark for "until further notice". */
const DAY_MS = 86_400_000;

/** Keeps a row for each version of a key: a changed row closes its version and opens a new one. */
export const history = {
  name: 'history',
  options,
  inserts: true,
  updates: true,
  lifespan: () => ({ opened: '_valid_from', closed: '_valid_to' }),
  check: (given) => requireKey('history', given),

  checkColumns({ from, to, key }, { track = [] }: HistoryOptions) {
    const idle = positionsOf(track, from, to, '--track').find((at) => key.includes(at) || from[at]?.audit);
    if (idle !== undefined)
      throw usageError(
        `--track names "${to[idle]?.name}", a key or audit column, which never starts a new version`,
        'Leave it out',
      );
  },

  async publish(given) {
    const publish = { ...given, moment: await nextMoment(given) };
    await checkTakesVersions(publish);
    await openUndated(publish);
    return mergeRows(publish, reviseVersions);
  },
} as const satisfies TableMode;

async function reviseVersions(keyed: Keyed): Promise<Revised> {
  const { plan, columns, key, tables } = keyed;
  const { track }: HistoryOptions = keyed.options;
  const positions = track && positionsOf(track, [...plan.columns, ...(plan.added ?? [])], columns, '--track');
  const tracked =
    positions?.map((at) => columns[at] as Column) ?? carried(keyed).filter((column) => !key.includes(column));
  const { cleared = [] } = tables;
  const { closed: end } = tables.lifespan as Lifespan<Column>;
  const closing = new Map([[end.name, momentFor(keyed, end)]]);
  const closed = await setWhereChanged(keyed, { compared: tracked, emptied: track ? [] : cleared }, closing);
  const untracked = carried(keyed).filter((column) => !tracked.includes(column));
  return { closed, rowsUpdated: closed + (await updateChanged(keyed, untracked, track ? cleared : [])) };
}

/** Later than every time in the table, so that versions do not overlap even if a clock was set back. */
async function nextMoment(publish: Publish): Promise<number> {
  let { moment } = publish;
  for (const column of lifespanColumns(publish.tables.lifespan)) {
    const latest = await highestIn(publish, publish.tables.target, column);
    if (!latest) continue;
    const time = Date.parse(latest.replace(' ', 'T').replace(/(\+00)?$/, 'Z'));
    if (!(time < publish.moment + DAY_MS))
      throw columnRefused(
        `Column "${column.name}" of ${publish.plan.write.into} holds ${latest}, which is in the future`,
        'Nothing was published: set _valid_to to NULL in current versions, and correct any other time that is in the future',
      );
    moment = Math.max(moment, time + 1);
  }
  return moment;
}

/** The rows of a table that had no history yet start just before this load's. */
async function openUndated(publish: Publish): Promise<void> {
  const { session, target, tables, moment } = publish;
  const start = tables.lifespan?.opened;
  if (!start?.nullable) return;
  const [name, value] = [quoteName(start.name), momentFor({ ...publish, moment: moment - 1 }, start)];
  await session.execute(`UPDATE ${target} SET ${name} = ${value} WHERE ${name} IS NULL`);
}

async function checkTakesVersions({ database, session, tables, key, plan }: Publish): Promise<void> {
  for (const [name, own, parent] of (await database.constraints?.keys(session, tables.target)) ?? []) {
    const names: string[] = JSON.parse(String(own));
    if (parent || !names.every((each) => key.some((column) => column.name === each))) continue;
    throw targetError(
      'duplicate_key',
      `The key ${name} of ${plan.write.into} allows one row for each ${names.join(', ')}, and so no second version`,
      'Nothing was published: add _valid_from to that key, or load a new table',
    );
  }
}
