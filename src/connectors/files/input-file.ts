import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, open, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline as connect, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { BATCH_BYTES } from '../../core/connector.js';
import { usageError } from '../../core/errors.js';
import { fileStamp } from '../../core/file-stamp.js';
import { CsvError } from '../../csv/parser.js';

function decoderFor(encoding: string) {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw usageError(`--encoding ${encoding} is not known`, 'Use a name such as utf-8, windows-1252 or utf-16le');
  }
}

/** A file that can be read more than once, as UTF-8. A pipe is first saved to a temporary file. */
export class InputFile {
  private readonly encoding: string;
  private spoolFolder: string | undefined;
  private locating: Promise<{ path: string; gzip: boolean; size: number }> | undefined;

  constructor(
    private readonly given: string,
    encoding: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.encoding = decoderFor(encoding ?? 'utf-8').encoding;
  }

  /** Undefined where the file is compressed. */
  async size(): Promise<number | undefined> {
    const { gzip, size } = await this.locate();
    return gzip ? undefined : size;
  }

  async stamp(): Promise<string> {
    return fileStamp((await this.locate()).path);
  }

  async *read(signal: AbortSignal): AsyncGenerator<Buffer> {
    const { path, gzip } = await this.locate();
    const file = createReadStream(path, { highWaterMark: BATCH_BYTES, signal });
    // A failure of either stream reaches the loop below, through the last.
    const pieces: Readable = gzip ? connect(file, createGunzip({ chunkSize: BATCH_BYTES >> 2 }), () => {}) : file;
    if (this.encoding === 'utf-8') return yield* pieces;
    const decoder = decoderFor(this.encoding);
    let line = 1;
    const decode = (piece?: Buffer) => {
      try {
        // Node 20 decodes windows-1252 wrongly unless it is told that this is a stream.
        const text = decoder.decode(piece, { stream: piece !== undefined });
        line += text.split('\n').length - 1;
        return Buffer.from(text);
      } catch {
        throw new CsvError(line, `the text from here on is not all ${this.encoding}`, 'Check --encoding');
      }
    };
    for await (const piece of pieces) yield decode(piece);
    yield decode();
  }

  async close(): Promise<void> {
    if (this.spoolFolder) await rm(this.spoolFolder, { recursive: true, force: true });
  }

  private locate() {
    this.locating ??= this.inspect();
    return this.locating;
  }

  private async inspect() {
    let path = this.given;
    if (path === '-' || !(await stat(path)).isFile()) {
      this.spoolFolder = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
      const input = path === '-' ? process.stdin : createReadStream(path);
      path = join(this.spoolFolder, 'input');
      await pipeline(input, createWriteStream(path), { signal: this.signal });
    }
    const file = await open(path);
    try {
      const { buffer: magic } = await file.read(Buffer.alloc(2));
      return { path, gzip: magic.toString('hex') === '1f8b', size: (await file.stat()).size };
    } finally {
      await file.close();
    }
  }
}
