import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { codeOf } from '../../core/errors.js';
import { overtaken, totalRows } from '../../core/guards.js';
import { OutputFormatter } from '../../csv/output-style.js';
import { findTable } from '../../database/catalogue.js';
import { type FileStage, type StagedFiles, type TargetDatabase, withSession } from '../../database/database.js';
import { quoteTable } from '../../database/sql/quoting.js';
import { countOf } from '../../database/target/publish/publication.js';
import { asStaged, stagedBatches } from '../../database/target/staging/ranked-rows.js';
import { labelOf, workTables } from '../../database/target/staging/work-tables.js';
import { writing } from '../../files/disk.js';
import { Compressor } from '../../files/staging/compressor.js';
import { DEFAULT_SEGMENT_SIZE } from '../../files/staging/cutter.js';
import { SegmentShipper } from '../../files/staging/shipper.js';
import { textEncoder } from '../../files/staging/text-encoder.js';
import type { Plan, QualifiedName } from '../../spi/plan.js';
import { Lease } from './lease.js';
import type { SnowflakeOptions } from './options.js';
import type { SnowflakeSession } from './session.js';
import { Stage } from './stage.js';
import { loadable } from './values.js';

const folderOf = (load: string) => `bulkhaul_staging_${load}/`;
const scratchOf = (load: string) => join(tmpdir(), `bulkhaul-${load}`);

/**
 * Chunks only put files on a stage, each attempt under names of its own, so they need no claim and may run anywhere.
 * The coordinator then loads the staging table from exactly the files of the receipts.
 */
export function fileStage(
  database: TargetDatabase<SnowflakeSession>,
  whole: Plan,
  options: SnowflakeOptions,
  signal: AbortSignal,
): FileStage<SnowflakeSession> {
  const tables = workTables(whole);
  let found: Stage | undefined;
  async function stageOf(session: SnowflakeSession): Promise<Stage> {
    found ??= await Stage.find(session, options.snowflakeStage);
    return found;
  }

  function filesFor(table: QualifiedName, plan: Plan): StagedFiles<SnowflakeSession> {
    const { columns } = asStaged(plan).write;
    const formatter = new OutputFormatter([], { delimiter: ',', null: '', header: false, excel: false });
    const scratch = scratchOf(tables.id);
    const shipper = new SegmentShipper({
      run: plan.run,
      scratch,
      range: options.segmentSize ?? DEFAULT_SEGMENT_SIZE,
      encoder: textEncoder('csv', formatter, new Compressor(options.gzipLevel)),
      put: (path, name, stop) =>
        withSession(database, stop, async (session) =>
          (await stageOf(session)).put(session, folderOf(tables.id), path, name, stop),
        ),
    });
    return {
      // No key keeps a chunk from having two receipts, and either will do.
      open: (stored) =>
        writing(scratch, () => shipper.open([...new Map(stored.map((receipt) => [receipt.chunk, receipt])).values()])),

      write: (chunk, batches, attempt, store) =>
        writing(scratch, () =>
          shipper.write(chunk, stagedBatches(plan, loadable(batches, columns, attempt)), attempt, (receipt) =>
            withSession(database, attempt.signal, (session) => {
              // Receipts are read only under a new lease.
              session.unread = true;
              return store(session, receipt);
            }),
          ),
        ),

      // The rows are committed only once every file is accounted for, so a table that has them all is done.
      async load(session, receipts) {
        const done = plan.write.pull || (await countOf(session, quoteTable(table))) === totalRows(receipts);
        const files = !done && (await writing(scratch, () => shipper.seal(receipts, signal)));
        const stage = files && (await stageOf(session));
        // The session that copies the rows goes on to publish them. No sooner, since the last PUTs need sessions too.
        session.keep();
        if (!files || !stage) return;
        await session.execute('BEGIN');
        await session.execute(`DELETE FROM ${quoteTable(table)}`);
        await stage.copy(session, folderOf(tables.id), files, { table, columns });
        await session.execute('COMMIT');
      },
    };
  }

  return {
    filesFor,

    lease(session) {
      const lease = new Lease(database, tables);
      session.label = labelOf(tables.id, 'claim');
      return { taken: lease.take(session, signal), release: () => lease.release() };
    },

    async clear(session, load) {
      // An abandoned load's id comes from the log, which is a table like any other.
      if (!/^[\da-f]+$/.test(load)) return;
      await rm(scratchOf(load), { recursive: true, force: true });
      const stages = [await stageOf(session), ...(load === tables.id ? [] : [Stage.ofUser])];
      for (const stage of new Set(stages)) await stage.clear(session, folderOf(load));
    },

    // A run that takes the table over removes our tables and files, and their absence is the first that we see of it.
    async explain(error) {
      if (!['table_not_found', 'statement_failed', 'file_missing', 'file_failed', 'lost_race'].includes(codeOf(error)))
        throw error;
      const kept = await withSession(database, signal, (session) => {
        session.catchUp();
        return findTable(database, session, tables.receipts, false);
      });
      throw kept ? error : overtaken(whole.write.into);
    },
  };
}
