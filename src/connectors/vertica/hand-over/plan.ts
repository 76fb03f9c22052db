// Whether a load is worth handing over, and whether the table and the user's rights allow it.

import { targetError } from '../../../core/errors.js';
import { formatBytes, formatCount } from '../../../core/units.js';
import type { Arrival } from '../../../database/column-store.js';
import { isAsked } from '../../../database/source/split/strategy.js';
import { mayRead } from '../../../database/sql/mentions.js';
import { quoteTable, showTable, sqlFile } from '../../../database/sql/quoting.js';
import type { Table } from '../../../database/table.js';
import type { Publishing, Volume } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { partitioningOf, readLayout, spelled } from '../layout.js';
import type { VerticaOptions } from '../options.js';
import { policiesOn } from '../row-security.js';
import type { VerticaSession } from '../session.js';
import { whyNotRenamed } from './rename.js';

const LARGE = { rows: 100_000, bytes: 100e6 };
/** Half of what a projection may have, since the table has containers already. */
const CONTAINERS = 512;
const MOST_CHUNKS = 64;
/** For partitions that can only be estimated. A night's rows are in few. */
const FEW_CHUNKS = 4;
const MERGE_COLUMNS = 831;

export function isSmall({ rows, bytes }: Volume): boolean {
  return bytes !== undefined && bytes < LARGE.bytes && (rows ?? 0) < LARGE.rows;
}

const SMALL = `a load of under ${formatCount(LARGE.rows)} rows and ${formatBytes(LARGE.bytes)} is cheap to copy from the staging table`;

const REASONS = {
  'copy-table': "COPY_TABLE gives the table the staging table's storage, so each row is written once",
  'move-partitions': 'MOVE_PARTITIONS_TO_TABLE moves the staged partitions into the table, so each row is written once',
  'swap-partitions': 'SWAP_PARTITIONS_BETWEEN_TABLES writes each row once, and leaves no delete marker',
  rename: "the staging table takes the table's name, grants and constraints",
};

function planMerge({ known, columns }: Table): Publishing {
  const byDml = (why: string): Publishing => ({ by: 'dml', reason: `UPDATE and INSERT, because ${why}` });
  if (columns.length > MERGE_COLUMNS) return byDml(`MERGE takes at most ${MERGE_COLUMNS} columns`);
  if (known?.sequenced.length || columns.some(({ fill }) => fill === 'computed'))
    return byDml('MERGE cannot fill a column from a sequence');
  return { by: 'merge', reason: 'one MERGE writes the rows that are new or have changed' };
}

/** Staging is made with LIKE, which copies no default and needs the table's owner. */
async function whyNoTwin(session: Session, { columns, obstacle }: Arrival, table: Table): Promise<string | undefined> {
  if (obstacle) return obstacle;
  const absent = table.columns.find(({ name }) => !columns.some((column) => column.name === name));
  if (absent) return `the load does not fill column "${absent.name}"`;
  const [[owned, stale] = []] = await session.query(
    sqlFile('vertica/twin.sql', { schema: table.schema, name: table.name }),
  );
  if (owned !== 't') return "the user is neither the table's owner nor a superuser";
  if (stale !== '0') return 'a projection of the table is not up to date';
  return (await policiesOn(session, table))?.length ? 'the table has an access policy' : undefined;
}

/** Each chunk makes a container in every partition that it has rows of. */
async function mostChunksFor(session: Session, arrival: Arrival, partitioning: string): Promise<number> {
  const { description, options, target, slice } = arrival;
  if (description.lesson?.crowded) return 1;
  const source = await description.layout?.();
  if (source && spelled(source.partitioning) === partitioning) return MOST_CHUNKS;
  const { group } = partitioningOf(partitioning);
  const sql = `SELECT COUNT(DISTINCT ${group}), COUNT(*) FROM ${quoteTable(target)}${slice ? ` WHERE ${slice}` : ''}`;
  const [partitions = 0, rows = 0] = ((await session.query(sql))[0] ?? []).map(Number);
  const fitting = (count: number) => Math.max(Math.floor(CONTAINERS / count), 1);
  const few = Math.max(FEW_CHUNKS, options.parallel ?? 0);
  if (options.mode.replaces && partitions > 0) return Math.min(fitting(partitions), MOST_CHUNKS);
  if (slice) return few;
  // The load's partitions are taken to be as full as the table's. An empty table is about to get its whole history.
  return partitions === 0 ? 1 : Math.min(fitting(((description.volume.rows ?? 0) * partitions) / rows), few);
}

function planNew({ description, options }: Arrival): Publishing {
  const isScattered = !!(options as VerticaOptions).partitionBy && !isSmall(description.volume);
  if (!isScattered && !description.lesson?.crowded) return { by: 'dml', reason: 'the new table is renamed into place' };
  return { by: 'dml', flat: true, reason: 'one INSERT fills the new table, so that each partition gets one container' };
}

export async function planPublishing(session: VerticaSession, arrival: Arrival) {
  const { description, existing, columns, target } = arrival;
  const { mode, publish = 'auto' } = arrival.options as VerticaOptions;
  const planned = (publishing: Publishing, mostChunks = MOST_CHUNKS) => ({ publishing, mostChunks });
  if (!existing) return planned(planNew(arrival));
  const asked = publish === 'partitions' || publish === 'rename';
  const isLarge = !isSmall(description.volume);
  const partitioning = asked || isLarge ? spelled((await readLayout(session, existing)).partitioning) : '';
  const { key } = partitioningOf(partitioning);
  const isStaged = existing.columns.every(
    ({ name }) => !mayRead(key, name) || columns.some((each) => each.name === name),
  );
  const partitionKey = (isStaged && key) || undefined;
  if (mode.shortcut === 'merge') return planned({ ...planMerge(existing), partitionKey });
  function byDml(why: string) {
    if (!asked) return planned({ by: 'dml', reason: why, partitionKey });
    throw targetError(
      'publish_refused',
      `--publish ${publish} cannot publish ${showTable(target)}: ${why}`,
      'Leave --publish out',
    );
  }
  if (mode.shortcut !== 'storage') return byDml(`--mode ${mode.name} changes single rows`);
  if (publish === 'dml') return byDml('--publish dml was given');
  if (!asked && !isLarge) return byDml(SMALL);
  if (!asked && description.lesson?.crowded && isAsked(arrival.options))
    return byDml('loading these chunks into a partitioned staging table would make too many containers');
  if (publish === 'rename' && key) return byDml('it is partitioned, so --publish partitions replaces it as cheaply');
  if (publish !== 'rename' && mode.replaces && !key)
    return byDml(
      `the table has no partitions to swap${mode.replaces === 'all' ? ', though --publish rename could replace it' : ''}`,
    );
  const why =
    (await whyNoTwin(session, arrival, existing)) ??
    (publish === 'rename' ? await whyNotRenamed(session, existing) : undefined);
  if (why) return byDml(why);
  const by =
    publish === 'rename' ? publish : mode.replaces ? 'swap-partitions' : key ? 'move-partitions' : 'copy-table';
  const mostChunks = key ? await mostChunksFor(session, arrival, partitioning) : MOST_CHUNKS;
  const reason = REASONS[by] + (arrival.slice ? ', if the slice turns out to be whole partitions' : '');
  return planned({ by, reason, asked, partitionKey }, mostChunks);
}
