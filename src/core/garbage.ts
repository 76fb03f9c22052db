// A batch's bytes lie outside the heap, so V8 lets some 64 MB of used ones pile up and then marks the whole heap.
// Collecting the young objects sooner frees them while that takes a fraction of a millisecond.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** More than all streams hold at once, since what outlives two collections counts as old. */
const BETWEEN_BYTES = 6e6;

/** By then the threads have started. */
const BULK_COLLECTIONS = 4;

let collect: ((options: { type: 'minor' }) => void) | undefined;
let sinceLast = 0;
let collections = 0;
let inBulk: (() => void) | undefined;

/** For the owner of the process, who may want to tune it once many bytes are moving. */
export function onceInBulk(listener: () => void): void {
  inBulk = listener;
}

/** For whoever takes batches from a source. */
export function collectAfter(bytes: number): void {
  sinceLast += bytes;
  if (sinceLast < BETWEEN_BYTES) return;
  sinceLast = 0;
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc');
    setFlagsFromString('--no-expose-gc');
  }
  collect?.({ type: 'minor' });
  if (++collections === BULK_COLLECTIONS) inBulk?.();
}
