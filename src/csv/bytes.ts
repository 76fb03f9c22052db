export const LF = 0x0a;
export const CR = 0x0d;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const BACKSLASH = 0x5c;
export const BOM = Buffer.from('\uFEFF');

/** An output buffer that grows. Hot loops `reserve` once, then write to `bytes` and set `length` themselves. */
export class ByteSink {
  bytes: Buffer;
  length = 0;

  constructor(private readonly capacity: number) {
    this.bytes = Buffer.allocUnsafe(0);
  }

  reserve(count: number): Buffer {
    if (this.length + count > this.bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.capacity, this.length + count, this.bytes.length * 2));
      this.bytes.copy(larger, 0, 0, this.length);
      this.bytes = larger;
    }
    return this.bytes;
  }

  byte(value: number): void {
    this.reserve(1)[this.length++] = value;
  }

  copy(from: Uint8Array, start = 0, end = from.length): void {
    const bytes = this.reserve(end - start);
    // A call into the runtime costs more than a short loop.
    if (end - start > 48) bytes.set(from.subarray(start, end), this.length);
    else for (let at = start, out = this.length; at < end; ) bytes[out++] = from[at++] as number;
    this.length += end - start;
  }

  ascii(text: string): void {
    const bytes = this.reserve(text.length);
    for (let at = 0; at < text.length; at++) bytes[this.length + at] = text.charCodeAt(at);
    this.length += text.length;
  }

  /** Hands over what was written, and starts afresh. */
  take(): Buffer {
    const written = this.bytes.subarray(0, this.length);
    this.bytes = Buffer.allocUnsafe(0);
    this.length = 0;
    return written;
  }
}
