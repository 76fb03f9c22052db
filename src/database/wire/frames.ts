// The framing that PostgreSQL's and Vertica's protocols share.
import type { Readable } from 'node:stream';

/** A type byte, then a length that counts itself. */
export const HEADER = 5;

export interface Frame {
  type: string;
  body: Buffer;
}

export function frameHeader(type: string, bodyLength: number): Buffer {
  const header = Buffer.allocUnsafe(HEADER);
  header.write(type, 'latin1');
  header.writeInt32BE(bodyLength + 4, 1);
  return header;
}

export function cstring(text: string): Buffer {
  return Buffer.from(`${text}\0`);
}

/** Reads from the socket only when asked for a frame that has not arrived, which is what slows the server. */
export class FrameReader {
  /** What has arrived and is unread starts at `bytes[at]`. */
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  /** What has arrived after `bytes`. */
  private later: Buffer = Buffer.alloc(0);
  private readonly pieces: AsyncIterator<Buffer>;

  constructor(socket: Readable) {
    this.pieces = socket.iterator({ destroyOnReturn: false });
  }

  /** Leaves the socket to another reader, and gives what has arrived and is unread. */
  async release(): Promise<Buffer> {
    await this.pieces.return?.();
    return Buffer.concat([this.bytes.subarray(this.at), this.later]);
  }

  /** Waits until a whole frame is at hand, and gives its type. */
  async peek(): Promise<string> {
    await this.receive(HEADER);
    await this.receive(1 + this.bytes.readUInt32BE(this.at + 1));
    return String.fromCharCode(this.bytes[this.at] as number);
  }

  async next(): Promise<Frame> {
    const type = await this.peek();
    const start = this.at + HEADER;
    this.at += 1 + this.bytes.readUInt32BE(this.at + 1);
    return { type, body: this.bytes.subarray(start, this.at) };
  }

  /** Copies only a frame that lies across pieces. */
  private async receive(count: number): Promise<void> {
    let held = this.bytes.length - this.at;
    if (held >= count) return;
    const pieces = held > 0 ? [this.bytes.subarray(this.at)] : [];
    while (held < count) {
      const piece = this.later.length > 0 ? this.later : await this.nextPiece();
      const wanted = held === 0 ? piece.length : count - held;
      pieces.push(piece.subarray(0, wanted));
      this.later = piece.subarray(wanted);
      held += piece.length - this.later.length;
    }
    this.bytes = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
    this.at = 0;
  }

  private async nextPiece(): Promise<Buffer> {
    const { done, value } = await this.pieces.next();
    if (done) throw new Error('the server closed it');
    return value;
  }
}

/** Reads the fields of one frame in order. */
export class BodyReader {
  private at = 0;

  constructor(private readonly body: Buffer) {}

  take(count: number): Buffer {
    this.at += count;
    return this.body.subarray(this.at - count, this.at);
  }

  int(size: 1 | 2 | 4): number {
    return this.take(size).readIntBE(0, size);
  }

  text(): string {
    return this.take(this.body.indexOf(0, this.at) + 1 - this.at)
      .subarray(0, -1)
      .toString();
  }
}
