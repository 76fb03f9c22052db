import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { reconcile, stalePlan, totalRows } from '../../core/guards.js';
import { makePrivateFolder } from '../../core/private-files.js';
import type { Attempt, Batch, Receipt } from '../../spi/batch.js';
import type { Block, Encoder, SegmentEntry, SizeRange } from '../../spi/format.js';
import type { Chunk } from '../../spi/plan.js';
import { bytesOf, SegmentCutter, type Tail } from './cutter.js';
import { looseTails, type Shipment, shipmentOf, soundReceipts } from './tails.js';

export interface ShipperSettings {
  run: string;
  /** A local folder for this load alone. It is made when needed. */
  scratch: string;
  range: SizeRange;
  encoder: Encoder;
  /** The load has one chunk, so no other will take in its tail. */
  alone?: boolean;
  /** Takes a finished file out of the scratch folder. A segment's name starts with `part-RUN-`. */
  put(path: string, name: string, signal: AbortSignal): Promise<void>;
  /**
   * Gives a local path for what `put` took, which is `path` if it had to be fetched. Without it, a shipper that was not
   * opened sends each tail as a short segment.
   */
  get?(name: string, path: string, signal: AbortSignal): Promise<string>;
}

/**
 * Cuts chunks into segments on the local disk, and sends each away while the next is filled. A chunk that ends short
 * takes in the tails of finished chunks, so the disk holds a few files for each writer, whatever the export's size.
 * What a failed attempt has sent is in no receipt, and is the caller's to remove.
 */
export class SegmentShipper {
  /** The tails of receipted chunks, in the scratch folder. Undefined in a process that will not seal. */
  private waiting: Tail[] | undefined;
  private sealed: SegmentEntry[] | undefined;

  constructor(private readonly settings: ShipperSettings) {}

  /** For the process that will seal. Gives those of an earlier process's receipts whose rows are all still there. */
  async open(earlier: Receipt[] = []): Promise<Receipt[]> {
    const { scratch } = this.settings;
    makePrivateFolder(scratch);
    const receipts = soundReceipts(earlier, this.isOnDisk);
    this.waiting = looseTails(receipts).filter(({ shipped }) => !shipped);
    const needed = new Set(this.waiting.map(({ name }) => name));
    await removeAll(
      scratch,
      (await readdir(scratch)).filter((name) => !needed.has(name)),
    );
    return receipts;
  }

  /** `keep` stores the receipt. Once this has returned, other chunks may take in the tail, so the receipt must be used. */
  async write(
    chunk: Chunk,
    batches: AsyncIterable<Batch>,
    attempt: Attempt,
    keep?: (receipt: Receipt) => Promise<void>,
  ): Promise<Receipt> {
    const { waiting } = this;
    const { scratch, encoder, range, put, get, alone } = this.settings;
    const folder = waiting ? scratch : await mkdtemp(`${scratch}-`);
    const prefix = `tail-${chunk.index}-${attempt.id}`;
    const label = `${String(chunk.index).padStart(5, '0')}-${attempt.id}`;
    const sender = new Sender(this.settings, folder, label, attempt.signal);
    const taken: Tail[] = [];
    let rows = 0;
    try {
      const cutter = new SegmentCutter(folder, range, encoder);
      async function* blocks(): AsyncGenerator<Block> {
        for await (const block of encoder.blocks(batches, cutter.blockLimit, attempt)) {
          rows += block.rows;
          yield block;
        }
        const unsent = cutter.held;
        // Tails are copied only when they make up a segment.
        if (!waiting || unsent <= 0 || unsent + bytesOf(waiting) < range.min) return;
        while (unsent + bytesOf(taken) < range.min) taken.push(waiting.shift() as Tail);
        yield* cutter.blocksOf(taken);
      }
      const { tail } = await cutter.cut(prefix, blocks(), sender.send, alone || (!waiting && !get));
      await sender.finish();
      if (tail && !waiting) await put(join(folder, tail.name), tail.name, attempt.signal);
      const shipment: Shipment = {
        segments: sender.sent,
        tail,
        taken: taken.map(({ name }) => name),
        tailShipped: !waiting,
      };
      const held = totalRows([...sender.sent, ...(tail?.blocks ?? [])]);
      reconcile(rows, held - totalRows(taken.flatMap((each) => each.blocks)), 'The segments hold');
      const receipt = await attempt.receipt(rows, shipment);
      await keep?.(receipt);
      if (tail) waiting?.push(tail);
      await removeAll(folder, shipment.taken);
      return receipt;
    } catch (error) {
      waiting?.push(...taken);
      await sender.cancel();
      await removeStartingWith(folder, `${prefix}-`);
      throw error;
    } finally {
      if (!waiting) await rm(folder, { recursive: true, force: true });
    }
  }

  /** Joins and sends the last tails, once, and gives every file. An export of no rows has one, with the header. */
  async seal(receipts: Receipt[], signal: AbortSignal = new AbortController().signal): Promise<SegmentEntry[]> {
    if (this.sealed) return this.sealed;
    const { scratch, range, encoder, get } = this.settings;
    if (soundReceipts(receipts, this.isOnDisk).length < receipts.length)
      throw stalePlan(`Rows that were staged in ${scratch} have been removed from there`);
    makePrivateFolder(scratch);
    const label = `joined-${randomBytes(4).toString('hex')}`;
    const sender = new Sender(this.settings, scratch, label, signal);
    const cutter = new SegmentCutter(scratch, range, encoder);
    const tails = looseTails(receipts);
    async function* blocks(): AsyncGenerator<Block> {
      for (const tail of tails) {
        const path = resolve(scratch, tail.name);
        const found = (tail.shipped && (await get?.(tail.name, path, signal))) || path;
        yield* cutter.blocksOf([{ ...tail, name: resolve(found) }]);
        if (tail.shipped) await rm(path, { force: true });
      }
    }
    const files = receipts.flatMap((receipt) => shipmentOf(receipt).segments);
    try {
      await cutter.join(label, tails, blocks(), sender.send);
      if (files.length + sender.sent.length === 0) await sender.send(await cutter.empty(`${label}-empty`));
      await sender.finish();
    } catch (error) {
      await sender.cancel();
      await removeStartingWith(scratch, `${label}-`);
      throw error;
    }
    files.push(...sender.sent);
    reconcile(totalRows(receipts), totalRows(files), 'The segments hold');
    this.sealed = files;
    return files;
  }

  private readonly isOnDisk = ({ name }: Tail) => existsSync(join(this.settings.scratch, name));
}

/** Sends one writer's segments, one at a time, so that a slow store slows the source. */
class Sender {
  readonly sent: SegmentEntry[] = [];
  private readonly stop = new AbortController();
  private sending: Promise<void> | undefined;

  constructor(
    private readonly settings: ShipperSettings,
    private readonly folder: string,
    private readonly label: string,
    private readonly signal: AbortSignal,
  ) {}

  readonly send = async (segment: SegmentEntry): Promise<void> => {
    await this.sending;
    const { run, encoder } = this.settings;
    const name = `part-${run}-${this.label}-${String(this.sent.length + 1).padStart(5, '0')}.${encoder.ending}`;
    const path = join(this.folder, name);
    await rename(join(this.folder, segment.name), path);
    this.sent.push({ ...segment, name });
    const signal = AbortSignal.any([this.signal, this.stop.signal]);
    this.sending = this.settings.put(path, name, signal).finally(() => rm(path, { force: true }));
    // Its failure is seen at the next segment, or at the end.
    this.sending.catch(() => {});
  };

  async finish(): Promise<void> {
    await this.sending;
  }

  async cancel(): Promise<void> {
    this.stop.abort();
    await this.sending?.catch(() => {});
  }
}

/** A file that stays goes with the folder, and must not fail a chunk that has its receipt. */
async function removeAll(folder: string, names: string[]): Promise<void> {
  await Promise.allSettled(names.map((name) => rm(join(folder, name), { force: true })));
}

async function removeStartingWith(folder: string, prefix: string): Promise<void> {
  const names = await readdir(folder).catch(() => []);
  await removeAll(
    folder,
    names.filter((name) => name.startsWith(prefix)),
  );
}
