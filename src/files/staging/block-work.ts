// The work on an export's bytes that any thread can do. It imports little, since each thread loads it.

import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { constants, crc32, deflateRawSync } from 'node:zlib';
import { deflate } from '../../kernels/deflate.js';
import { copyInto } from '../../kernels/kernel.js';
import { type Offloaded, offload } from '../../kernels/pool.js';

const READ_BYTES = 1 << 18;

/** With a level it is zlib's work. */
export function deflatePiece({ bytes, settings: level }: Offloaded<number | undefined>): {
  data: Uint8Array;
  crc: number;
} {
  // Rows resemble their near neighbours, so at the fast levels a small window loses little and stays in cache.
  const settings = level && {
    level,
    windowBits: level <= 3 ? 12 : 15,
    memLevel: 9,
    finishFlush: constants.Z_SYNC_FLUSH,
  };
  const [crc, data] = [crc32(bytes), settings ? deflateRawSync(bytes, settings) : deflate(bytes)];
  const kept = new Uint8Array(
    bytes.buffer instanceof SharedArrayBuffer ? bytes.buffer : new ArrayBuffer(data.length),
    0,
    data.length,
  );
  copyInto(kept, data);
  return { data: kept, crc };
}

export async function hashFile({ settings: path }: Offloaded<string>): Promise<string> {
  const [file, hash, piece] = [openSync(path, 'r'), createHash('sha256'), Buffer.allocUnsafe(READ_BYTES)];
  try {
    for (let read = readSync(file, piece); read > 0; read = readSync(file, piece)) {
      hash.update(piece.subarray(0, read));
      // Blocks are written in order, so one that waits on this thread would stop all the others.
      await setImmediate();
    }
    return hash.digest('hex');
  } finally {
    closeSync(file);
  }
}

export const deflateBlock = (bytes: Uint8Array, level: number | undefined) =>
  offload(
    import.meta.url,
    deflatePiece,
    { bytes, settings: level },
    { keep: ({ data, crc }) => ({ data: copyInto(Buffer.allocUnsafe(data.length), data), crc }) },
  );

export const sha256OfFile = (path: string, size: number) =>
  offload(import.meta.url, hashFile, { bytes: new Uint8Array(), settings: path }, { size });
