import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { ReadableStream as NodeStream } from 'node:stream/web';
import { ERR_UNSUPPORTED_COMPRESSION, type FileEntry, Reader, ZipReader } from '@zip.js/zip.js';
import { BulkhaulError, messageOf } from '../../core/errors.js';
import { checkExpansion, damagedData } from '../codecs/index.js';
import { type Store, type StoredFile, unreadable } from './store.js';

/** Bytes that the decompressor is given at once. Each can become a thousand. */
const STEP = 1 << 14;

class RangeReader extends Reader<StoredFile> {
  constructor(
    private readonly store: Store,
    private readonly file: StoredFile,
    private readonly signal: AbortSignal,
  ) {
    super(file);
    this.size = file.size;
  }

  override async readUint8Array(offset: number, length: number): Promise<Uint8Array> {
    return new Uint8Array(await buffer(this.range(offset, length)));
  }

  /** One request for a whole member, where the default makes one for each piece. */
  override createReadable({ offset = 0, size = this.size } = {}) {
    const pieces = this.range(offset, size);
    return new ReadableStream<Uint8Array>({
      async pull(stream) {
        const { done, value } = await pieces.next();
        if (done) stream.close();
        else stream.enqueue(value);
      },
      cancel: async () => void (await pieces.return(undefined)),
    });
  }

  private async *range(start: number, length: number): AsyncGenerator<Uint8Array> {
    const end = Math.min(start + length, this.size);
    if (start >= end) return;
    for await (const piece of await this.store.read(this.file, { start, end }, this.signal))
      for (let at = 0; at < piece.length; at += STEP) yield piece.subarray(at, at + STEP);
  }
}

/** A zip file, of which only the directory and the members that are asked for are fetched. */
export class ZipArchive {
  private constructor(
    private readonly shown: string,
    private readonly entries: Map<string, FileEntry>,
  ) {}

  static async open(store: Store, file: StoredFile, signal: AbortSignal, shown = file.name): Promise<ZipArchive> {
    const reader = new ZipReader(new RangeReader(store, file, signal), { useWebWorkers: false });
    // Strictness refuses repeated names, and archives joined end to end. No name is ever used as a path.
    const all = await reader.getEntries({ strictness: 'strict', filenameValidation: 'tolerant' }).catch((error) => {
      throw explained(error, shown);
    });
    const files = all.filter((entry): entry is FileEntry => !entry.directory);
    const unpacked = files.reduce((sum, { uncompressedSize }) => sum + uncompressedSize, 0);
    checkExpansion(shown, file.size, unpacked);
    const entries = new Map(files.map((entry) => [entry.filename.replaceAll('\\', '/').replace(/^\.?\//, ''), entry]));
    if (entries.size < files.length) throw unreadable(shown, 'two of its files have one name', 'Unpack it');
    return new ZipArchive(shown, entries);
  }

  get members(): { name: string; size: number }[] {
    return [...this.entries].map(([name, { uncompressedSize: size }]) => ({ name, size }));
  }

  sizeOf(name: string): number | undefined {
    return this.entries.get(name)?.uncompressedSize;
  }

  /** The checksum is compared at the end. */
  async *read(name: string): AsyncGenerator<Buffer> {
    const [entry, shown] = [this.entries.get(name), `${this.shown}!/${name}`];
    if (!entry) throw unreadable(this.shown, `it holds no ${name}`, 'Get the file again');
    if (entry.encrypted) throw unreadable(shown, 'it is encrypted', 'Unpack it with its password');
    if (entry.symlink) throw unreadable(shown, 'it is a link', 'Unpack the archive');
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const output = Readable.fromWeb(readable as NodeStream);
    // The output is closed by us, so that it cannot end before the checks have passed.
    entry
      .getData(writable, { checkCrc32: true, preventClose: true })
      .then(() => writable.close())
      .catch((error) => output.destroy(error));
    try {
      let total = 0;
      for await (const piece of output) {
        total += piece.length;
        if (total > entry.uncompressedSize) throw new Error('it is longer than its directory says');
        yield piece;
      }
    } catch (error) {
      throw explained(error, shown);
    }
  }
}

/** What the store or the file system has thrown passes as it is. */
function explained(error: unknown, shown: string): unknown {
  const { name, syscall } = error as NodeJS.ErrnoException;
  if (error instanceof BulkhaulError || syscall || name === 'AbortError') return error;
  if (messageOf(error) !== ERR_UNSUPPORTED_COMPRESSION) return damagedData(shown, 'zip', error);
  return unreadable(shown, 'it is packed by a method other than Deflate', 'Unpack it');
}
