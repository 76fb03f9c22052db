import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Loaded } from '../../database/database.js';
import type { Attempt, Batch } from '../../spi/batch.js';
import type { Plan, TableName } from '../../spi/plan.js';
import type { SnowflakeSession } from './session.js';
import { Stage } from './stage.js';
import { loadable } from './values.js';

export const SMALL_FILE = 'rows.csv.gz';

/** Lends `work` a folder of the user's stage, and a way to PUT `SMALL_FILE` there. */
export async function withStageFolder<T>(
  session: SnowflakeSession,
  signal: AbortSignal,
  work: (folder: string, put: (gzipped: Buffer) => Promise<void>) => Promise<T>,
): Promise<T> {
  const folder = `bulkhaul_staging_${randomBytes(8).toString('hex')}/`;
  const local = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
  try {
    return await work(folder, async (gzipped) => {
      await writeFile(join(local, SMALL_FILE), gzipped);
      await Stage.ofUser.put(session, folder, join(local, SMALL_FILE), SMALL_FILE, signal);
    });
  } finally {
    await rm(local, { recursive: true });
    await Stage.ofUser.clear(session, folder);
  }
}

/** Loads a few rows at once, by the same PUT and COPY as a copy's segments. */
export function loadSmall(
  session: SnowflakeSession,
  table: TableName,
  { write: { columns } }: Plan,
  batches: AsyncIterable<Batch>,
  attempt: Attempt,
): Promise<Loaded> {
  let rows = 0;
  async function* records(): AsyncGenerator<Buffer> {
    for await (const batch of loadable(batches, columns, attempt)) {
      rows += batch.rows;
      yield batch.bytes;
    }
  }
  return withStageFolder(session, attempt.signal, async (folder, put) => {
    await put(await promisify(gzip)(await buffer(records())));
    await Stage.ofUser.copy(session, folder, [{ name: SMALL_FILE, rows }], { table, columns });
    return { rows };
  });
}
