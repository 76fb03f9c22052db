import { promisify } from 'node:util';
import { constants, crc32, deflateRaw, deflateRawSync, type ZlibOptions } from 'node:zlib';

export interface DeflateTask {
  bytes: Uint8Array;
  level: number;
}

export interface Deflated {
  data: Uint8Array;
  crc: number;
}

function settings({ bytes, level }: DeflateTask): ZlibOptions {
  return {
    level,
    // Rows resemble their near neighbours, so at the fast levels a small window loses little and stays in cache.
    windowBits: level <= 3 ? 12 : 15,
    memLevel: 9,
    finishFlush: constants.Z_SYNC_FLUSH,
    // Room for the usual result, which saves trips between threads.
    chunkSize: Math.max(bytes.length >> 1, 1024),
  };
}

const deflateRawAsync = promisify(deflateRaw);

export async function deflateInPool(task: DeflateTask): Promise<Deflated> {
  return { crc: crc32(task.bytes), data: await deflateRawAsync(task.bytes, settings(task)) };
}

/** The entry point of a worker thread. */
export default function deflateInWorker(task: DeflateTask): Deflated {
  return { crc: crc32(task.bytes), data: deflateRawSync(task.bytes, settings(task)) };
}
