import { Hash } from './hash.js';
import type { HashedRow } from './row-hasher.js';

/** Each hash is 16 hex digits: two sums modulo 2^32. Plain JSON. */
export interface Digest {
  rows: number;
  whole: string;
  columns: string[];
}

const hex = (word: number) => (word >>> 0).toString(16).padStart(8, '0');

/** Adds to the two words from `at` on. The array wraps them modulo 2^32. */
export function addWords(sums: Int32Array, at: number, high: number, low: number): void {
  sums[at] = (sums[at] as number) + high;
  sums[at + 1] = (sums[at + 1] as number) + low;
}

/** Sums, because order must not matter and XOR would cancel a row against its duplicate. */
export class Sums {
  private rows = 0;
  /** Two words for whole rows, then two for each column. */
  private readonly words: Int32Array;
  private readonly tied = new Hash();

  constructor(
    width: number,
    private readonly keyed: boolean,
  ) {
    this.words = new Int32Array(2 + 2 * width);
  }

  addRow({ values, whole, key }: HashedRow): void {
    const { words, tied } = this;
    this.rows++;
    addWords(words, 0, whole.high, whole.low);
    for (let at = 0; at < values.length; at += 2) {
      tied.start(values[at], values[at + 1]);
      if (this.keyed) tied.word(key.high).word(key.low).finish();
      addWords(words, at + 2, tied.high, tied.low);
    }
  }

  addDigest({ rows, whole, columns }: Digest): void {
    this.rows += rows;
    for (const [at, sum] of [whole, ...columns].entries()) {
      addWords(this.words, 2 * at, Number.parseInt(sum.slice(0, 8), 16), Number.parseInt(sum.slice(8), 16));
    }
  }

  digest(): Digest {
    const [whole = '', ...columns] = [...this.words].map(hex).join('').match(/.{16}/g) ?? [];
    return { rows: this.rows, whole, columns };
  }
}

/** Meaningful only where the counts agree: one more row changes every column's sum. */
export function differingColumns(source: Digest, target: Digest, names: string[]): string[] {
  return source.rows === 0 ? [] : names.filter((_, position) => source.columns[position] !== target.columns[position]);
}
