// The framing that PostgreSQL's and Vertica's protocols share.
import { finished, type Readable } from 'node:stream';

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

/** Node reads a socket in pieces of this size, so after a full one more has probably arrived. */
const FULL_PIECE = 1 << 16;
/** To wake for each piece would cost more than its rows do. */
export const AHEAD_BYTES = 1 << 18;

/** Reads from the socket only when asked for a frame that has not arrived, which is what slows the server. */
export class FrameReader {
  /** What has arrived and is unread. */
  readonly pieces: Buffer[] = [];
  private held = 0;
  private wanted = 0;
  private wake = () => {};
  private soon: NodeJS.Immediate | undefined;
  private failure: Error | undefined;
  private readonly stopWatching: () => void;

  constructor(private readonly socket: Readable) {
    socket.pause().on('data', this.take);
    this.stopWatching = finished(socket, { writable: false }, (error) => {
      this.failure = error ?? new Error('the server closed it');
      this.settle();
    });
  }

  /** Leaves the socket to another reader, and gives what has arrived and is unread. */
  release(): Buffer {
    this.socket.off('data', this.take);
    this.stopWatching();
    return Buffer.concat(this.pieces);
  }

  /** Waits until a whole frame is at hand, and gives its type. */
  async peek(): Promise<string> {
    while (this.held < this.frameLength()) {
      if (this.failure) throw this.failure;
      this.wanted = this.frameLength();
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        this.socket.resume();
      });
    }
    return this.front(1).toString('latin1');
  }

  async next(): Promise<Frame> {
    const type = await this.peek();
    const frame = this.front(this.frameLength());
    this.skip(frame.length);
    return { type, body: frame.subarray(HEADER) };
  }

  skip(count: number): void {
    this.held -= count;
    for (let left = count; left > 0; ) {
      const first = this.pieces.shift() as Buffer;
      if (first.length > left) this.pieces.unshift(first.subarray(left));
      left -= first.length;
    }
  }

  /** As far as it is known. */
  private frameLength(): number {
    return this.held < HEADER ? HEADER : 1 + this.front(HEADER).readUInt32BE(1);
  }

  /** Copies only what lies across pieces. */
  private front(count: number): Buffer {
    const first = this.pieces[0] as Buffer;
    return first.length >= count ? first.subarray(0, count) : Buffer.concat(this.pieces, count);
  }

  private readonly take = (piece: Buffer): void => {
    this.pieces.push(piece);
    this.held += piece.length;
    if (this.held < this.wanted) return;
    if (piece.length < FULL_PIECE || this.held >= AHEAD_BYTES) this.settle();
    else this.soon ??= setImmediate(this.settle);
  };

  private readonly settle = (): void => {
    clearImmediate(this.soon);
    this.soon = undefined;
    this.socket.pause();
    this.wake();
  };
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
