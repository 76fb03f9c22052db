// One Parquet file's columns, and which of them DuckDB would read with a loss.
import { constants } from 'node:fs';
import { chmod, copyFile, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { BulkhaulError } from '../../core/errors.js';
import type { Row } from '../../core/session.js';
import { quoteName } from '../../statements/quoting.js';
import { badFile, type DataFile, literalPath } from './data-view.js';
import type { DuckSession } from './session.js';

export interface ParquetColumn {
  name: string;
  /** Undefined where the file gives no type, because every value is NULL. */
  declared: string | undefined;
  /** What the column holds that cannot be read unchanged. */
  loss: string | undefined;
  int96: boolean;
}

const ZONED_NANOS = /isAdjustedToUTC=1.*NanoSeconds/;
/** The footer's Thrift for a timestamp in nanoseconds, with and without a zone. */
const [ZONED, UNZONED] = ['\x8c\x11\x1c\x3c\0\0\0\0', '\x8c\x12\x1c\x3c\0\0\0\0'];

export const readParquet = (paths: string[]) =>
  `read_parquet([${paths.map(literalPath).join(', ')}], hive_partitioning = false)`;

/** The schema is a tree, listed depth first. Gives each column's own node, followed by those below it. */
function byColumn(nodes: Row[]): Row[][] {
  const columns: Row[][] = [];
  let pending = 0;
  for (const node of nodes.slice(1)) {
    if (pending === 0) columns.push([]);
    columns.at(-1)?.push(node);
    pending = Math.max(pending - 1, 0) + Number(node[1]);
  }
  return columns;
}

/** DuckDB cuts zoned timestamps to microseconds, but shows every digit in a copy whose footer names no zone. */
async function withoutZones(path: string, copy: string): Promise<void> {
  await copyFile(path, copy, constants.COPYFILE_FICLONE);
  await chmod(copy, 0o600);
  const file = await open(copy, 'r+');
  try {
    const end = (await file.stat()).size - 8;
    const length = (await file.read(Buffer.alloc(4), 0, 4, end)).buffer.readUInt32LE();
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, end - length);
    await file.write(buffer.toString('latin1').replaceAll(ZONED, UNZONED), end - length, 'latin1');
  } finally {
    await file.close();
  }
}

async function clearWholeMicroseconds(session: DuckSession, path: string, columns: ParquetColumn[], folder: string) {
  const copy = join(folder, 'unzoned.parquet');
  await withoutZones(path, copy);
  for (const column of columns) {
    const value = quoteName(column.name);
    const finer = `typeof(${value}) <> 'TIMESTAMP_NS' OR epoch_ns(${value}) % 1000 <> 0`;
    const found = await session.query(`SELECT 1 FROM ${readParquet([copy])} WHERE ${finer} LIMIT 1`);
    if (found.length === 0) column.loss = undefined;
  }
  await rm(copy);
}

function lossIn(nodes: Row[]): string | undefined {
  if (nodes.some(([, , , precision]) => Number(precision) > 38)) return 'decimals of more than 38 digits';
  return nodes.some(([, , , , logical]) => ZONED_NANOS.test(logical ?? ''))
    ? 'nanoseconds with a time zone'
    : undefined;
}

export async function parquetColumns(session: DuckSession, file: DataFile, folder: string): Promise<ParquetColumn[]> {
  const query = (sql: string) =>
    session.query(sql).catch((error) => {
      if (!(error instanceof BulkhaulError && error.cause instanceof Error)) throw error;
      const [problem = ''] = error.cause.message.replaceAll(file.path, file.shown).split('\n');
      throw badFile(`Cannot read ${file.shown}`, problem, 'Check that it is a whole Parquet file');
    });
  const nodes = await query(
    `SELECT name, num_children, type, precision, logical_type FROM parquet_schema(${literalPath(file.path)})`,
  );
  const described = await query(`DESCRIBE SELECT * FROM ${readParquet([file.path])}`);
  const columns = byColumn(nodes).map((own, at): ParquetColumn => {
    const [name, , , , logical] = own[0] as Row;
    return {
      name: name ?? '',
      declared: logical?.startsWith('NullType') ? undefined : String(described[at]?.[1]),
      loss: lossIn(own),
      int96: own.some(([, , physical]) => physical === 'INT96'),
    };
  });
  const repeated = columns.find(({ name }, at) => columns.findIndex((other) => other.name === name) < at);
  if (repeated) throw badFile(file.shown, `two columns are named "${repeated.name}"`, 'Rename one of them');
  const zoned = columns.filter(({ loss, declared }) => loss && declared === 'TIMESTAMP WITH TIME ZONE');
  if (zoned.length > 0) await clearWholeMicroseconds(session, file.path, zoned, folder);
  for (const column of columns.filter(({ int96, declared }) => int96 && declared === 'TIMESTAMP')) {
    // Spark's far years overflow, and come back as others.
    const far = `${quoteName(column.name)} NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999'`;
    const found = await query(`SELECT 1 FROM ${readParquet([file.path])} WHERE ${far} LIMIT 1`);
    if (found.length > 0) column.loss = 'INT96 timestamps outside the years 1 to 9999';
  }
  return columns;
}
