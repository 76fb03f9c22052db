import { createHash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import type { Block, BlockInfo } from './compressor.js';
import { GZIP_HEADER, GZIP_TRAILER_BYTES, gzipTrailer, joinCrc } from './gzip-member.js';

export interface PlacedBlock extends BlockInfo {
  offset: number;
  bytes: number;
}

/** One gzip member that grows by blocks. */
export class GzipFile {
  /** Where each block after the head lies, so that it can be moved to another file without recompressing. */
  readonly blocks: PlacedBlock[] = [];
  rows = 0;
  private offset = GZIP_HEADER.length;
  private crc = 0;
  private rawBytes = 0;

  private constructor(
    readonly path: string,
    private readonly file: FileHandle,
  ) {}

  /** `head` is the header line, and may be empty. */
  static async create(path: string, head: Block): Promise<GzipFile> {
    const created = new GzipFile(path, await open(path, 'w'));
    try {
      await created.file.writeFile(GZIP_HEADER);
      await created.write(head);
      return created;
    } catch (error) {
      await created.close();
      throw error;
    }
  }

  /** The size that the file would have if it were finished now. */
  get size(): number {
    return this.offset + GZIP_TRAILER_BYTES;
  }

  async append(block: Block): Promise<void> {
    const { rows, rawBytes, crc, data } = block;
    this.blocks.push({ rows, rawBytes, crc, offset: this.offset, bytes: data.length });
    this.rows += rows;
    await this.write(block);
  }

  async finish(): Promise<void> {
    await this.file.writeFile(gzipTrailer(this.crc, this.rawBytes));
    await this.sync();
    await this.close();
  }

  sync(): Promise<void> {
    return this.file.datasync();
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private async write({ data, crc, rawBytes }: Block): Promise<void> {
    await this.file.writeFile(data);
    this.offset += data.length;
    this.crc = joinCrc(this.crc, crc, rawBytes);
    this.rawBytes += rawBytes;
  }
}

export async function* readBlocks(path: string, blocks: PlacedBlock[]): AsyncGenerator<Block> {
  const file = await open(path);
  try {
    for (const { offset, bytes, ...info } of blocks) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(bytes), 0, bytes, offset);
      if (bytesRead < bytes) throw new Error(`${path} was cut short`);
      yield { ...info, data: buffer };
    }
  } finally {
    await file.close();
  }
}

export async function sha256(path: string): Promise<string> {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(1 << 20);
  const file = await open(path);
  try {
    for (let read = await file.read(buffer); read.bytesRead > 0; read = await file.read(buffer)) {
      hash.update(buffer.subarray(0, read.bytesRead));
    }
    return hash.digest('hex');
  } finally {
    await file.close();
  }
}
