import { availableParallelism } from 'node:os';
import type { Load } from '../core/plan.js';

/** Two streams overlap waiting even on one core; each costs some 25 MB, and four keep the main thread busy. */
export function defaultParallel(): number {
  return Math.min(Math.max(availableParallelism(), 2), 4);
}

export function planParallel(chunks: number, load: Load, asked: number | undefined): number {
  if (load.ordered) return 1;
  return Math.min(chunks, asked ?? (load.oneStream ? 1 : defaultParallel()));
}
