// Segments that the source's server writes. We read each one once, for its checksum and its footer.

import { mkdir, rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import type { Column } from '../../core/columns.js';
import { targetError, usageError } from '../../core/errors.js';
import { totalRows } from '../../core/guards.js';
import { formatCount, plural } from '../../core/units.js';
import type { FormatOutput, SegmentEntry } from '../../spi/format.js';
import type { WritePlan } from '../../spi/plan.js';
import type { Offer } from '../../spi/session.js';
import type { Incoming } from '../../spi/target.js';
import type { OutputOptions } from '../options.js';
import type { WritableStore } from '../stores/store.js';
import { sha256OfFile } from './block-work.js';
import { DEFAULT_SEGMENT_SIZE } from './cutter.js';

const LEAVE_OUT = 'Leave --method out';

function parquetOf(offer: Offer | undefined) {
  if (offer?.kind === 'rows' && offer.parquet) return offer.parquet;
  throw usageError('Into a folder, --method server needs a source whose server writes Parquet', LEAVE_OUT);
}

export function chooseUnload(
  { offer, columns }: Incoming,
  { store, folder }: { store: WritableStore; folder: string },
  { outFormat }: OutputOptions,
): Pick<WritePlan, 'method' | 'reason' | 'pull' | 'oneStream'> {
  const parquet = parquetOf(offer);
  if (outFormat !== 'parquet')
    throw usageError(`Under --method server the files are Parquet, not ${outFormat}`, LEAVE_OUT);
  if (store.disk ? !isAbsolute(folder) : !folder.startsWith('s3://'))
    throw usageError(
      'Under --method server the folder is one that the cluster writes',
      'Use s3://, or the whole path of a mount that the nodes share with this machine',
    );
  const own = columns.find(({ name, sourceName }) => name !== sourceName);
  if (own)
    throw usageError(
      `--method server cannot rename column "${own.sourceName}"`,
      'Give it its new name with AS in --sql',
    );
  parquet.check();
  const reason = "EXPORT TO PARQUET has each of the source's nodes write its own rows";
  return { method: 'server', reason, pull: 'export', oneStream: 'the server shares the work out among its nodes' };
}

export interface Unload {
  store: WritableStore;
  output: FormatOutput;
  columns: Column[];
  options: OutputOptions;
  /** Where the server is to write, with its last slash. It does not exist. */
  folder: string;
  /** A local folder for one file at a time. */
  scratch: string;
  /** What the files' names start with. */
  prefix: string;
  /** Where a file of that name waits for the publish. */
  placeOf(name: string): string;
}

export async function unload(offer: Offer, how: Unload, signal: AbortSignal): Promise<SegmentEntry[]> {
  const { store, output, columns, folder, scratch } = how;
  const { max } = how.options.segmentSize ?? DEFAULT_SEGMENT_SIZE;
  const count = await parquetOf(offer).write({ folder: folder.slice(0, -1), bytes: max }, signal);
  const files: SegmentEntry[] = [];
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  for (const stored of (await store.startingWith(folder)).filter(({ name }) => name.endsWith('.parquet'))) {
    const name = `${how.prefix}${String(files.length + 1).padStart(5, '0')}.parquet`;
    const path = await store.download(stored.name, join(scratch, name), signal);
    const rows = Number(await output.inspect?.(path, columns, signal));
    files.push({ name, rows, bytes: stored.size, sha256: await sha256OfFile(path, stored.size) });
    await store.move(stored, how.placeOf(name), signal);
    await rm(join(scratch, name), { force: true });
  }
  if (totalRows(files) === count) return files;
  throw targetError(
    'count_mismatch',
    `The server exported ${plural(count, 'row')}, but the files in ${folder} hold ${formatCount(totalRows(files))}`,
    'Nothing was published: check that every node writes to the folder that this machine sees',
  );
}
