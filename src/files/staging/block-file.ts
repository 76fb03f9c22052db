import { type FileHandle, open } from 'node:fs/promises';
import { collectAfter } from '../../core/garbage.js';
import type { Block, Framing } from '../../spi/format.js';
import { sha256OfFile } from './block-work.js';

export interface PlacedBlock extends Omit<Block, 'data'> {
  offset: number;
  bytes: number;
}

/** The disk works on this much while the next is compressed, so that little is left to wait for at the end. */
const SYNC_BYTES = 16e6;

/** A file that grows by blocks. */
export class BlockFile {
  /** Where each block lies, so that it can be moved to another file without encoding it again. */
  readonly blocks: PlacedBlock[] = [];
  rows = 0;
  private offset = 0;
  private synced = 0;
  private syncing: Promise<void> | undefined;
  private writing: Promise<void> | undefined;

  private constructor(
    readonly path: string,
    private readonly file: FileHandle,
    private readonly framing: Framing,
  ) {}

  static async create(path: string, framing: Framing): Promise<BlockFile> {
    const created = new BlockFile(path, await open(path, 'w'), framing);
    try {
      await created.put(framing.head);
      created.offset = framing.head.length;
      return created;
    } catch (error) {
      await created.close();
      throw error;
    }
  }

  /** The size that the file would have if it were finished now. */
  get size(): number {
    return this.offset + this.framing.end().length;
  }

  async append(block: Block): Promise<void> {
    const { data, ...info } = block;
    this.blocks.push({ ...info, offset: this.offset, bytes: data.length });
    this.framing.add(block, this.offset);
    this.rows += block.rows;
    this.offset += data.length;
    // The next block is made while this one is written. The failure of a write or a sync is seen by the next.
    await this.writing;
    this.writing = this.put(data);
    this.writing.catch(() => {});
    if (this.offset - this.synced < SYNC_BYTES) return;
    this.synced = this.offset;
    this.syncing = this.sync();
    this.syncing.catch(() => {});
  }

  /** Gives the SHA-256 of what was written, if it is to be `hashed`. That is taken while the disk catches up. */
  async finish(hashed = false): Promise<string | undefined> {
    try {
      await this.writing;
      await this.put(this.framing.end());
      const [hash] = await Promise.all([hashed ? sha256OfFile(this.path, this.offset) : undefined, this.sync()]);
      return hash;
    } finally {
      await this.close();
    }
  }

  async written(): Promise<void> {
    await this.writing;
  }

  async sync(): Promise<void> {
    await Promise.all([this.writing, this.syncing]);
    await this.file.datasync();
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.writing]);
    await this.file.close();
  }

  /** `writeFile` would go back to the main thread after each half megabyte. */
  private async put(bytes: Uint8Array): Promise<void> {
    for (let at = 0; at < bytes.length; ) at += (await this.file.write(bytes, at)).bytesWritten;
  }
}

export async function* readBlocks(path: string, blocks: PlacedBlock[]): AsyncGenerator<Block> {
  const file = await open(path);
  try {
    for (const { offset, bytes, ...info } of blocks) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(bytes), 0, bytes, offset);
      if (bytesRead < bytes) throw new Error(`${path} was cut short`);
      collectAfter(bytes);
      yield { ...info, data: buffer };
    }
  } finally {
    await file.close();
  }
}
