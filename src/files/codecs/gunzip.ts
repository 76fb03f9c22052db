import { createGunzip, type Gunzip } from 'node:zlib';
import { BATCH_BYTES } from '../../spi/batch.js';

export const isGzip = (start: Buffer) => start[0] === 0x1f && start[1] === 0x8b;

/**
 * Unpacks every member. zlib ends without a word at a zero byte after one, as tapes and some uploaders pad with, so
 * whatever follows the padding goes to a new stream, which refuses it unless it is gzip too.
 */
export async function* gunzip(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const input = pieces[Symbol.asyncIterator]();
  const next = async (): Promise<Buffer | undefined> => (await input.next()).value;
  let piece = await next();
  let written = 0;

  async function feed(stream: Gunzip): Promise<void> {
    for (; piece; piece = await next()) {
      written += piece.length;
      await new Promise((resolve) => stream.write(piece, resolve));
      if (stream.destroyed || stream.bytesWritten < written) return;
    }
    stream.end();
  }

  while (piece) {
    const start = piece.findIndex((byte) => byte !== 0);
    if (start < 0) {
      piece = await next();
      continue;
    }
    [piece, written] = [piece.subarray(start), 0];
    const stream = createGunzip({ chunkSize: BATCH_BYTES >> 2 });
    feed(stream).catch((error) => stream.destroy(error));
    yield* stream;
    piece &&= piece.subarray(piece.length - (written - stream.bytesWritten));
  }
}
