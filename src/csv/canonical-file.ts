import { createReadStream } from 'node:fs';
import { BATCH_BYTES, type Batch } from '../spi/batch.js';
import { scanRecords } from './bytes.js';

/** Reads a file that we wrote ourselves, and so need not check. */
export async function* batchesOfFile(path: string): AsyncGenerator<Batch> {
  let rest = Buffer.alloc(0);
  for await (const piece of createReadStream(path, { highWaterMark: BATCH_BYTES })) {
    const bytes = Buffer.concat([rest, piece]);
    const { rows, end } = scanRecords(bytes);
    yield { bytes: bytes.subarray(0, end), rows };
    rest = bytes.subarray(end);
  }
}
