// One Parquet file's columns, and which of them DuckDB would read with a loss.

import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type DataFile, literalPath, readParquet } from '../../connectors/duckdb/file-view.js';
import type { DuckSession } from '../../connectors/duckdb/session.js';
import { BulkhaulError } from '../../core/errors.js';
import { quoteName } from '../../database/sql/quoting.js';
import { badFile } from '../../files/disk.js';
import type { Row } from '../../spi/session.js';
import { FOOTER, NODE, ParquetCopy } from './footer.js';
import { showAsBytes, surveyInt96 } from './int96.js';
import { checkPages } from './pages.js';

export interface ParquetColumn {
  name: string;
  /** Undefined where the file gives no type, because every value is NULL. */
  declared: string | undefined;
  /** What the column holds that cannot be read unchanged. */
  loss: string | undefined;
  /** The file to read gives its INT96 values as plain bytes. */
  asBytes?: boolean;
}

interface ParquetFile {
  /** The file itself, or a copy of it that shows more digits. */
  path: string;
  columns: ParquetColumn[];
}

const ZONED_NANOS = /isAdjustedToUTC=1.*NanoSeconds/;
/** In a logical type of the footer: the field of a timestamp, its flag of a zone, and Thrift's type for false. */
const [TIMESTAMP, ZONED, FALSE] = [8, 1, 2];

const isLeaf = ([, children]: Row) => !Number(children);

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
async function clearWholeMicroseconds(session: DuckSession, copy: ParquetCopy, columns: ParquetColumn[]) {
  await copy.editFooter((footer) => {
    for (const node of footer.structs(FOOTER.schema))
      node
        .struct(NODE.logicalType)
        ?.struct(TIMESTAMP)
        ?.set(ZONED, { type: FALSE, value: Buffer.alloc(0) });
  });
  for (const column of columns) {
    const value = quoteName(column.name);
    const finer = `typeof(${value}) <> 'TIMESTAMP_NS' OR epoch_ns(${value}) % 1000 <> 0`;
    const found = await session.query(`SELECT 1 FROM ${readParquet([copy.path])} WHERE ${finer} LIMIT 1`);
    if (found.length === 0) column.loss = undefined;
  }
}

/** Gives the leaves that must be read as bytes. */
async function settleInt96(session: DuckSession, copy: ParquetCopy, trees: Row[][], columns: ParquetColumn[]) {
  const leaves = trees.flatMap((nodes, at) =>
    nodes.filter(isLeaf).map(([, , physical]) => ({ physical, column: columns[at] as ParquetColumn })),
  );
  const asBytes: number[] = [];
  for (const [leaf, { physical, column }] of leaves.entries()) {
    if (physical !== 'INT96') continue;
    const { finer, distant, outside } = await surveyInt96(session, copy, leaf);
    if (outside) column.loss = 'INT96 timestamps outside the years 1 to 9999';
    else if (!finer) continue;
    else if (column.declared !== 'TIMESTAMP') column.loss = 'nanoseconds in INT96 within a nested value';
    else if (distant) column.loss = 'nanoseconds in INT96, and years outside 1678 to 2261';
    else {
      Object.assign(column, { declared: 'TIMESTAMP_NS', asBytes: true });
      asBytes.push(leaf);
    }
  }
  return asBytes;
}

function lossIn(nodes: Row[]): string | undefined {
  if (nodes.some(([, , , precision]) => Number(precision) > 38)) return 'decimals of more than 38 digits';
  return nodes.some(([, , , , logical]) => ZONED_NANOS.test(logical ?? ''))
    ? 'nanoseconds with a time zone'
    : undefined;
}

export async function inspectParquet(
  session: DuckSession,
  file: DataFile,
  folder: string,
  signal: AbortSignal,
): Promise<ParquetFile> {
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
  await checkPages(file, signal);
  const trees = byColumn(nodes);
  const columns = trees.map((own, at): ParquetColumn => {
    const [name, , , , logical] = own[0] as Row;
    return {
      name: name ?? '',
      declared: logical?.startsWith('NullType') ? undefined : String(described[at]?.[1]),
      loss: lossIn(own),
    };
  });
  const repeated = columns.find(({ name }, at) => columns.findIndex((other) => other.name === name) < at);
  if (repeated) throw badFile(file.shown, `two columns are named "${repeated.name}"`, 'Rename one of them');
  const zoned = columns.filter(({ loss, declared }) => loss && declared === 'TIMESTAMP WITH TIME ZONE');
  if (zoned.length === 0 && !nodes.some(([, , physical]) => physical === 'INT96')) return { path: file.path, columns };
  const copy = await ParquetCopy.of(file.path, join(folder, `${randomUUID()}.parquet`));
  if (zoned.length > 0) await clearWholeMicroseconds(session, copy, zoned);
  const asBytes = await settleInt96(session, copy, trees, columns);
  if (asBytes.length === 0) {
    await rm(copy.path);
    return { path: file.path, columns };
  }
  await copy.editFooter((footer) => showAsBytes(footer, asBytes));
  return { path: copy.path, columns };
}
