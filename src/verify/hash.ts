/**
 * A 64-bit hash in two 32-bit halves. Each step is reversible, so inputs of one length that differ within one
 * word never collide. It finds accidents, and is no defence against someone who crafts collisions.
 */
export class Hash {
  high = 0;
  low = 0;

  start(high = 0x243f6a88, low = 0x13198a2e): this {
    this.high = high;
    this.low = low;
    return this;
  }

  word(word: number): this {
    let first = Math.imul(this.high ^ word, 0x85ebca6b);
    first ^= first >>> 15;
    const second = Math.imul(this.low + first, 0xc2b2ae35);
    this.high = second ^ (second >>> 13);
    this.low = first;
    return this;
  }

  bytes(bytes: Uint8Array, start: number, end: number): this {
    let at = start;
    for (; at + 4 <= end; at += 4) {
      const half = (bytes[at] as number) | ((bytes[at + 1] as number) << 8);
      this.word(half | ((bytes[at + 2] as number) << 16) | ((bytes[at + 3] as number) << 24));
    }
    let tail = 0;
    for (; at < end; at++) tail = (tail << 8) | (bytes[at] as number);
    return this.word(tail).word(end - start);
  }

  /** Spreads the last words over both halves, so that the hashes of similar values do not cancel in a sum. */
  finish(): void {
    this.word(0x3c6ef372).word(0x510e527f).word(0x1f83d9ab);
  }
}
