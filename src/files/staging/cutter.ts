import { basename, join, resolve } from 'node:path';
import { type BulkhaulError, targetError } from '../../core/errors.js';
import { formatBytes } from '../../core/units.js';
import type { Block, Encoder, SegmentEntry, SizeRange } from '../../spi/format.js';
import { BlockFile, type PlacedBlock, readBlocks } from './block-file.js';

export const DEFAULT_SEGMENT_SIZE: SizeRange = { min: 100e6, max: 250e6 };

/** The blocks that a chunk had left over after its last full segment, and that are too few for another. */
export interface Tail {
  name: string;
  blocks: PlacedBlock[];
}

export interface Cut {
  segments: SegmentEntry[];
  tail?: Tail | undefined;
}

type Finished = (segment: SegmentEntry) => Promise<void>;

/** The most that a block adds to a file. */
export const weightOf = ({ data, endBytes = 0 }: Block) => data.length + endBytes;

export const bytesOf = (tails: Tail[]) =>
  tails.flatMap(({ blocks }) => blocks).reduce((sum, { bytes, endBytes = 0 }) => sum + bytes + endBytes, 0);

/** Fills files in a folder with blocks, so that all but the last have a size within the range. */
export class SegmentCutter {
  /** Clear of the lower bound in anybody's megabytes, and low enough to give a loader many files. */
  private readonly aim: number;
  private file: BlockFile | undefined;

  constructor(
    private readonly folder: string,
    private readonly range: SizeRange,
    private readonly encoder: Encoder,
  ) {
    this.aim = range.min + (range.max - range.min) / 4;
  }

  /** No block of this size can take a file from below the aim to past the range. */
  get blockLimit(): number {
    return (this.range.max - this.range.min) / 2;
  }

  /** The size of the file that is being filled. */
  get held(): number {
    return this.file?.size ?? 0;
  }

  /** Cuts one chunk's blocks into full segments and a tail. The tail of a chunk that is `alone` is a short segment. */
  cut(prefix: string, blocks: AsyncIterable<Block>, finished?: Finished, alone = false): Promise<Cut> {
    return this.fill(prefix, blocks, { total: Infinity, least: alone ? 0 : this.range.min }, finished);
  }

  /** Joins the tails of all chunks into segments. */
  async join(prefix: string, tails: Tail[], blocks: AsyncIterable<Block>, finished: Finished): Promise<SegmentEntry[]> {
    return (await this.fill(prefix, blocks, { total: bytesOf(tails), least: 0 }, finished)).segments;
  }

  async *blocksOf(tails: Tail[]): AsyncGenerator<Block> {
    for (const tail of tails) yield* readBlocks(resolve(this.folder, tail.name), tail.blocks);
  }

  /** A file of no rows, so that an empty export still has its header. */
  async empty(name: string): Promise<SegmentEntry> {
    return this.finish(await this.create(name));
  }

  /** Where the `total` to come is known, a last file that can take the rest does. One under `least` is left as a tail. */
  private async fill(
    prefix: string,
    blocks: AsyncIterable<Block>,
    { total, least }: { total: number; least: number },
    finished?: Finished,
  ): Promise<Cut> {
    const { min, max } = this.range;
    const segments: SegmentEntry[] = [];
    let [left, created] = [total, 0];
    let finishing: Promise<void> | undefined;
    // The next file fills while this one is hashed and synced. A failure is seen by the next, or at the end.
    const emit = async (full: BlockFile) => {
      await finishing;
      this.file = undefined;
      finishing = this.finish(full).then((segment) => {
        segments.push(segment);
        return finished?.(segment);
      });
      finishing.catch(() => {});
    };
    try {
      for await (const block of blocks) {
        const size = weightOf(block);
        if (this.file && this.held >= min && this.held + size > max) await emit(this.file);
        this.file ??= await this.create(`${prefix}-${created++}`);
        if (this.held + size > max) throw this.tooLarge(size);
        await this.file.append(block);
        left -= size;
        if (this.held >= this.aim && this.held + left > max) await emit(this.file);
      }
      if (this.file && this.held >= least) await emit(this.file);
      const { file } = this;
      await Promise.all([finishing, file?.sync()]);
      return { segments, tail: file && { name: basename(file.path), blocks: file.blocks } };
    } finally {
      await Promise.allSettled([finishing]);
      await this.file?.close();
      this.file = undefined;
    }
  }

  private async create(name: string): Promise<BlockFile> {
    return BlockFile.create(join(this.folder, name), await this.encoder.framing());
  }

  private async finish(file: BlockFile): Promise<SegmentEntry> {
    const sha256 = String(await file.finish(true));
    return { name: basename(file.path), rows: file.rows, bytes: file.size, sha256 };
  }

  private tooLarge(size: number): BulkhaulError {
    const range = `${formatBytes(this.range.min)} to ${formatBytes(this.range.max)}`;
    return targetError(
      'row_too_large',
      `A row that compresses to ${formatBytes(size)} does not fit segments of ${range}`,
      'Raise the upper end of --segment-size',
    );
  }
}
