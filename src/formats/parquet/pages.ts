// DuckDB does not look at a page's checksum, and would read a damaged page as other values.
import { type FileHandle, open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import type { DataFile } from '../../connectors/duckdb/file-view.js';
import { formatCount } from '../../core/units.js';
import { badFile } from '../../files/disk.js';
import { BATCH_BYTES } from '../../spi/batch.js';
import { CHUNK, FOOTER, METADATA, ROW_GROUP, readAt, readFooter } from './footer.js';
import { type Struct, ThriftReader } from './thrift.js';

const PAGE = { bytes: 3, checksum: 4 };
/** A header's statistics can hold long values. */
const HEADER_BYTES = [1 << 10, 1 << 16, 1 << 25];

/** Undefined where there is none to be read. */
async function readHeader(file: FileHandle, start: number) {
  for (const most of HEADER_BYTES) {
    const reader = new ThriftReader(await readAt(file, start, most));
    try {
      const header = reader.struct();
      const [bytes = -1, checksum] = [header.integer(PAGE.bytes), header.integer(PAGE.checksum)];
      const body = start + reader.position;
      return bytes < 0 ? undefined : { body, end: body + bytes, checksum };
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
  }
}

/** The position of the first damaged page of one column in one row group. */
async function findDamage(file: FileHandle, chunk: Struct, signal: AbortSignal): Promise<number | undefined> {
  const starts = [METADATA.dictionaryStart, METADATA.dataStart].flatMap((id) => chunk.integer(id) || []);
  const first = Math.min(...starts);
  for (let start = first; start < first + (chunk.integer(METADATA.bytes) ?? 0); ) {
    signal.throwIfAborted();
    const page = await readHeader(file, start);
    if (!page) return start;
    // Some writers leave it out of a dictionary page alone.
    if (page.checksum === undefined && start >= Math.max(...starts)) return undefined;
    let sum = 0;
    for (let at = page.body; at < page.end && page.checksum !== undefined; at += BATCH_BYTES)
      sum = crc32(await readAt(file, at, Math.min(page.end - at, BATCH_BYTES)), sum);
    if (sum !== (page.checksum ?? 0) >>> 0) return start;
    start = page.end;
  }
}

/** Checks the pages that have a checksum. A column that has none costs a look at its first headers. */
export async function checkPages({ path, shown }: DataFile, signal: AbortSignal): Promise<void> {
  const file = await open(path);
  try {
    const groups = (await readFooter(file)).structs(FOOTER.rowGroups);
    const chunks = groups.flatMap((group) => group.structs(ROW_GROUP.chunks));
    for (const chunk of chunks.flatMap((each) => each.struct(CHUNK.metadata) ?? [])) {
      const damaged = await findDamage(file, chunk, signal);
      if (damaged === undefined) continue;
      const problem = `the page at byte ${formatCount(damaged)} does not match its checksum or has a damaged header`;
      throw badFile(`Cannot read ${shown}`, problem, 'The file is damaged: get it again');
    }
  } finally {
    await file.close();
  }
}
