import { createRequire } from 'node:module';
import { messageOf } from '../../core/errors.js';
import { unreadable } from '../stores/store.js';
import type { ByteQueue } from './byte-queue.js';

/** How the decoder reports XZ_OPTIONS_ERROR. */
const UNSUPPORTED = /error code 6$/;

/** A copy of the package unpacks one stream at a time and makes the others wait, so each reader loads its own. */
function ownDecoder(): new (packed: ReadableStream<Uint8Array>) => ReadableStream<Uint8Array> {
  const require = createRequire(import.meta.url);
  const { XzReadableStream } = require('xz-decompress');
  delete require.cache[require.resolve('xz-decompress')];
  return XzReadableStream;
}

export async function* unpack(input: ByteQueue, shown: string): AsyncGenerator<Uint8Array> {
  const pieces = input.rest();
  const packed = new ReadableStream<Uint8Array>(
    {
      async pull(stream) {
        const { done, value } = await pieces.next();
        if (done) stream.close();
        else stream.enqueue(value);
      },
    },
    { highWaterMark: 0 },
  );
  try {
    // It is not cancelled, which could free its memory under a read. An unfinished one goes with its copy.
    yield* new (ownDecoder())(packed).values({ preventCancel: true });
  } catch (error) {
    if (!UNSUPPORTED.test(messageOf(error))) throw error;
    throw unreadable(
      shown,
      'it has a SHA-256 check, or a filter that cannot be read',
      'Unpack it with xz, and load the unpacked file',
    );
  }
}
