import { appendFile, open, rm } from 'node:fs/promises';
import { ByteSink } from '../../csv/bytes.js';

const RECORDS_IN_PILE = 100_000;
const BUFFERED_BYTES = 8 << 20;
const RECORDS_IN_READ = 1 << 14;

/** Deals records of one size out to files by a hash, so that equal ones meet in a pile whose tally fits in memory. */
export class Piles {
  private readonly sinks: ByteSink[];
  private readonly written = new Set<number>();
  private buffered = 0;

  constructor(
    private readonly prefix: string,
    private readonly recordBytes: number,
    records: number,
  ) {
    this.sinks = Array.from({ length: Math.ceil(records / RECORDS_IN_PILE) || 1 }, () => new ByteSink(1024));
  }

  /** The record lies at `at`, and its hash at `hashAt` within it. */
  add(bytes: Buffer, at: number, hashAt: number): void {
    const sink = this.sinks[bytes.readUInt32LE(at + hashAt) % this.sinks.length] as ByteSink;
    sink.copy(bytes, at, at + this.recordBytes);
    this.buffered += this.recordBytes;
  }

  async flushIfFull(): Promise<void> {
    if (this.buffered < BUFFERED_BYTES) return;
    for (const [pile, sink] of this.sinks.entries()) {
      if (sink.length === 0) continue;
      await appendFile(`${this.prefix}-${pile}`, sink.take());
      this.written.add(pile);
    }
    this.buffered = 0;
  }

  /** Gives each pile as a function that visits its records, in the order in which they were added, as often as wanted. */
  async *each(): AsyncGenerator<PileScan> {
    for (const [pile, sink] of this.sinks.entries()) {
      const [path, rest] = [`${this.prefix}-${pile}`, sink.take()];
      yield async (visit, between) => {
        const all = async (bytes: Buffer) => {
          for (let at = 0; at < bytes.length; at += this.recordBytes) visit(bytes, at);
          await between?.();
        };
        if (this.written.has(pile)) for await (const bytes of this.blocksOf(path)) await all(bytes);
        await all(rest);
      };
      await rm(path, { force: true });
    }
  }

  private async *blocksOf(path: string): AsyncGenerator<Buffer> {
    const [file, block] = [await open(path), Buffer.allocUnsafe(RECORDS_IN_READ * this.recordBytes)];
    try {
      for (let position = 0; ; ) {
        const { bytesRead } = await file.read(block, 0, block.length, position);
        const whole = bytesRead - (bytesRead % this.recordBytes);
        if (whole === 0) return;
        position += whole;
        yield block.subarray(0, whole);
      }
    } finally {
      await file.close();
    }
  }
}

/** `between` is awaited after each block of records. */
type PileScan = (visit: (bytes: Buffer, at: number) => void, between?: () => Promise<void>) => Promise<void>;
