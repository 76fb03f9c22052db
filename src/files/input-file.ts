import { isUtf8 } from 'node:buffer';
import { type BulkhaulError, usageError } from '../core/errors.js';
import { plural } from '../core/units.js';
import { BOM } from '../csv/bytes.js';
import { CsvError } from '../csv/errors.js';
import { CsvParser } from '../csv/parser.js';
import { BATCH_BYTES, type Batch } from '../spi/batch.js';
import { ByteQueue } from './codecs/byte-queue.js';
import { gunzip, isGzip } from './codecs/gunzip.js';
import { codecOf, unpackWith } from './codecs/index.js';
import { badFile, fileError } from './disk.js';
import type { WrittenStyle } from './staging/manifest.js';
import { splitMember } from './stores/archive-store.js';
import { localStore } from './stores/local.js';
import type { Store, StoredFile } from './stores/store.js';

export function checkEncoding(encoding = 'utf-8'): string {
  try {
    return new TextDecoder(encoding).encoding;
  } catch {
    throw usageError(`--encoding ${encoding} is not known`, 'Use a name such as utf-8, windows-1252 or utf-16le');
  }
}

async function* after(pieces: AsyncIterable<Buffer>, start: number): AsyncGenerator<Buffer> {
  let passed = 0;
  for await (const piece of pieces) {
    if (passed + piece.length > start) yield piece.subarray(Math.max(start - passed, 0));
    passed += piece.length;
  }
}

/** The encodings that a file's first two bytes leave no doubt of. */
const MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** Makes UTF-8 text of files that are not text. */
export interface Converter {
  name: string;
  textOf(file: InputFile, signal: AbortSignal): AsyncIterable<Buffer>;
}

/** One file, plain or packed, that can be read any number of times as UTF-8. */
export class InputFile {
  /** Such as gzip or zip, or false for a plain file. Known once it has been read from its start. */
  packing: string | false | undefined;

  constructor(
    private readonly store: Store,
    readonly stored: StoredFile,
    readonly shown: string,
    /** Gives way to a mark of UTF-16, once that has been read. */
    public encoding = 'utf-8',
    private readonly converter?: Converter,
  ) {
    this.packing = converter?.name ?? codecOf(stored.name)?.name ?? (splitMember(stored.name) && 'zip');
  }

  /** Whether its positions are those of its text. */
  get seekable(): boolean {
    return this.packing === false && this.encoding === 'utf-8';
  }

  /** The positions are those of the text. Only a seekable file can have an `end`. */
  async *read(
    signal: AbortSignal,
    range: { start: number; end?: number | undefined } = { start: 0 },
  ): AsyncGenerator<Buffer> {
    if (range.start >= (range.end ?? (this.seekable ? this.stored.size : Infinity))) return;
    if (this.seekable) return yield* await this.store.read(this.stored, range, signal);
    yield* after(this.converter?.textOf(this, signal) ?? this.text(signal), range.start);
  }

  /** Names the file, and the line where the error has one. */
  explain(error: unknown): unknown {
    return error instanceof CsvError ? this.located(error) : fileError(error, this.shown, 'source');
  }

  located({ line, message, remedy }: CsvError): BulkhaulError {
    return badFile(`${this.shown}, line ${line}`, message, remedy);
  }

  /** Out of the packing that its name shows. gzip is still packed. */
  async *bytes(signal: AbortSignal): AsyncGenerator<Buffer> {
    const { stored, shown } = this;
    const codec = codecOf(stored.name);
    const stream = await this.store.read(stored, { start: 0 }, signal);
    try {
      yield* codec ? unpackWith(codec, stream, { shown, size: stored.size }) : stream;
    } finally {
      stream.destroy();
    }
  }

  private async *text(signal: AbortSignal): AsyncGenerator<Buffer> {
    const bytes = this.bytes(signal);
    try {
      const stored = new ByteQueue(bytes);
      const gzip = isGzip(await stored.peek(2));
      const text = gzip ? new ByteQueue(gunzip(stored.rest())) : stored;
      const start = (await text.peek(4)).toString('hex', 0, 4);
      if (start === 'fffe0000') throw badFile(this.shown, 'the text is UTF-32', 'Save it as UTF-8');
      this.encoding = MARKS[start.slice(0, 4)] ?? this.encoding;
      this.packing ??= gzip && 'gzip';
      // A little gzip can hold much text, long after the file's own stream has ended.
      for await (const piece of this.encoding === 'utf-8' ? text.rest() : this.decoded(text.rest())) {
        signal.throwIfAborted();
        yield piece;
      }
    } finally {
      // Not awaited, since it waits its turn behind a read that gunzip has begun ahead.
      bytes.return(undefined).catch(() => {});
    }
  }

  private async *decoded(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const decoder = new TextDecoder(this.encoding, { fatal: true });
    try {
      // Node 20 decodes windows-1252 wrongly unless it is told that this is a stream.
      for await (const piece of pieces) yield Buffer.from(decoder.decode(piece, { stream: true }));
      yield Buffer.from(decoder.decode());
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      throw badFile(this.shown, `the text is not ${this.encoding}`, 'Check --encoding, and that the file is whole');
    }
  }
}

/** For a file that we have just written, whose size and stamp do not matter. */
export const localFile = (path: string) => new InputFile(localStore, { name: path, size: Infinity, stamp: '' }, path);

export const EXPORT_AGAIN = 'The file is not as bulkhaul wrote it: export it again';

/** Reads one plain or gzip CSV that we wrote, whose records have `width` fields. It guesses nothing. */
export async function* readWrittenCsv(
  file: InputFile,
  style: WrittenStyle,
  width: number,
  signal: AbortSignal,
): AsyncIterable<Batch> {
  const parser = new CsvParser({ delimiter: style.delimiter, null: style.null, quote: '"', lineEnd: '\n' });
  let held: Buffer[] = [];
  let heldBytes = 0;

  function* parseHeld(): Generator<Batch> {
    let input = Buffer.concat(held);
    if (parser.line === 1) {
      // A value that starts with U+FEFF is quoted, so a bare one is a byte-order mark.
      if (input.subarray(0, BOM.length).equals(BOM)) input = input.subarray(BOM.length);
      if (style.header) input = input.subarray(parser.parse(input, false, 1).consumed);
    }
    const { bytes, lines, widths, consumed } = parser.parse(input, false);
    held = [input.subarray(consumed)];
    heldBytes = input.length - consumed;
    // The parser counts no field on a blank line, which for us is a record of one.
    const odd = widths.findIndex((fields) => (fields || 1) !== width);
    if (odd >= 0) {
      const problem = `the record has ${plural(widths[odd] || 1, 'field')} instead of ${width}`;
      throw new CsvError(lines[odd] as number, problem, EXPORT_AGAIN);
    }
    if (!isUtf8(bytes)) throw new CsvError(lines[0] as number, 'the text from here on is not all UTF-8', EXPORT_AGAIN);
    if (lines.length > 0) yield { bytes, rows: lines.length, origin: { file: file.shown, lines } };
  }

  try {
    let wanted = BATCH_BYTES;
    for await (const piece of file.read(signal)) {
      held.push(piece);
      heldBytes += piece.length;
      if (heldBytes < wanted) continue;
      yield* parseHeld();
      // Doubling keeps a very long record from being parsed again for each piece.
      wanted = Math.max(BATCH_BYTES, 2 * heldBytes);
    }
    yield* parseHeld();
    if (heldBytes > 0) throw new CsvError(parser.line, 'the file ends in the middle of a record', EXPORT_AGAIN);
  } catch (error) {
    throw file.explain(error instanceof CsvError ? new CsvError(error.line, error.message, EXPORT_AGAIN) : error);
  }
}
