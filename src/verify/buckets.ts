import type { HashedRow } from './row-hasher.js';
import { addWords } from './sums.js';

/** A billion rows leave some 4,000 in each. */
const BUCKETS = 1 << 18;

export const bucketOf = ({ key }: HashedRow) => key.high & (BUCKETS - 1);

/** A digest of whole rows for each bucket of the key's hash, which says where to look for a difference. */
export class KeyBuckets {
  private readonly rows = new Float64Array(BUCKETS);
  private readonly sums = new Int32Array(2 * BUCKETS);

  addRow(row: HashedRow): void {
    const bucket = bucketOf(row);
    this.rows[bucket] = (this.rows[bucket] as number) + 1;
    addWords(this.sums, 2 * bucket, row.whole.high, row.whole.low);
  }

  /** Up to `count` buckets that differ, and that hold no more than `maxRows` on either side. */
  differingFrom(other: KeyBuckets, count: number, maxRows: number): Set<number> {
    const chosen = new Set<number>();
    let room = maxRows;
    for (let bucket = 0; bucket < BUCKETS && chosen.size < count; bucket++) {
      const [ours, theirs] = [this.rows[bucket] as number, other.rows[bucket] as number];
      const same = ours === theirs && [2 * bucket, 2 * bucket + 1].every((at) => this.sums[at] === other.sums[at]);
      if (same || Math.max(ours, theirs) > room) continue;
      chosen.add(bucket);
      room -= Math.max(ours, theirs);
    }
    return chosen;
  }
}
