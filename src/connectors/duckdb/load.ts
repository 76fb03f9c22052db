import { type FileHandle, mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Column, isDated } from '../../core/columns.js';
import { contains } from '../../csv/bytes.js';
import { editFields, type FieldEdit, mapText } from '../../csv/fields.js';
import { type Interval, parseInterval } from '../../csv/scalars.js';
import { nameList, quoteTable } from '../../database/sql/quoting.js';
import type { Batch } from '../../spi/batch.js';
import type { TableName } from '../../spi/plan.js';
import { literalPath } from './file-view.js';
import type { DuckSession } from './session.js';
import { moveEra } from './types.js';

const SPOOL_BYTES = 32 << 20;

const spellInterval = mapText((text) => {
  const { months, days, micros } = parseInterval(text) as Interval;
  return `${months} months ${days} days ${micros} microseconds`;
});

function editsFor(columns: Column[], batch: Batch): (FieldEdit | undefined)[] {
  const ancient = contains(batch.bytes, ' BC');
  return columns.map(({ type }) => {
    if (type.kind === 'interval') return spellInterval;
    return ancient && isDated(type) ? mapText(moveEra) : undefined;
  });
}

function insertFrom(path: string, table: TableName, columns: Column[], longestRecord: number): string {
  const values = columns.map(({ type, declared }, at) =>
    type.kind === 'binary' ? `unhex(c${at})` : `CAST(c${at} AS ${declared})`,
  );
  const lineSize = Math.max(longestRecord + 1024, 2 << 20);
  return `INSERT INTO ${quoteTable(table)} (${nameList(columns)}) SELECT ${values.join(', ')}
    FROM read_csv(${literalPath(path)}, columns = {${columns.map((_, at) => `c${at}: 'VARCHAR'`).join(', ')}},
      auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\\n',
      allow_quoted_nulls = false, strict_mode = true, hive_partitioning = false,
      max_line_size = ${lineSize}, buffer_size = ${2 * lineSize})`;
}

/** DuckDB cannot read from a stream of ours, so it loads one spool file while the other fills. */
export async function loadSpooled(
  session: DuckSession,
  table: TableName,
  columns: Column[],
  batches: AsyncIterable<Batch>,
): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
  let spool: { file: FileHandle; path: string; bytes: number; rows: number; longest: number } | undefined;
  let turn = 0;
  let loaded = Promise.resolve(0);

  async function flush(): Promise<void> {
    if (!spool) return;
    const { file, path, bytes, rows, longest } = spool;
    spool = undefined;
    await file.close();
    const before = await loaded;
    await session.makeRoom(columns.length, bytes / rows);
    loaded = session.execute(insertFrom(path, table, columns, longest)).then((more) => before + more);
    // Its failure is seen at the next flush, or at the end.
    loaded.catch(() => {});
  }

  try {
    for await (const batch of batches) {
      const { bytes } = editFields(batch, editsFor(columns, batch));
      const path = join(folder, `${turn % 2}.csv`);
      spool ??= { file: await open(path, 'w'), path, bytes: 0, rows: 0, longest: 0 };
      await spool.file.writeFile(bytes);
      spool.bytes += bytes.length;
      spool.rows += batch.rows;
      spool.longest = Math.max(spool.longest, bytes.length);
      if (spool.bytes < SPOOL_BYTES) continue;
      await flush();
      turn++;
    }
    await flush();
    return await loaded;
  } finally {
    await Promise.allSettled([loaded, spool?.file.close()]);
    await rm(folder, { recursive: true, force: true });
  }
}
