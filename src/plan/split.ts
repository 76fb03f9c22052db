import { totalRows } from '../core/guards.js';
import type { Chunk, Split } from '../core/plan.js';
import { hashChunks } from './hash.js';
import { rangeChunks } from './range.js';
import { chunkCount, type Situation, type Strategy } from './strategy.js';
import type { Key, Survey } from './survey.js';
import { valueChunks } from './values.js';

const BALANCED = 1.3;

const sizesOf = (chunks: Chunk[]) => chunks.map(({ rows = 0 }) => ({ rows }));

/** The largest chunk over the mean of `count` chunks. */
function skewOf(chunks: Chunk[], count: number): number {
  const largest = chunks.reduce((most, { rows = 0 }) => Math.max(most, rows), 0);
  return largest === 0 ? 1 : (largest * count) / totalRows(sizesOf(chunks));
}

function chunksOf({ kind, keys }: Strategy, survey: Survey, { options }: Situation, count: number): Promise<Chunk[]> {
  if (kind === 'hash') return hashChunks(survey, keys, count, options.dryRun || !!survey.storage);
  if (kind === 'range') return rangeChunks(survey, keys[0] as Key, count);
  return valueChunks(survey, keys[0] as Key, { perChunk: options.valuesPerChunk, count });
}

/** Takes the first strategy that gives balanced chunks, or else the one that comes closest. */
export async function planSplit(strategies: Strategy[], survey: Survey, situation: Situation, parallel: number) {
  const tried: { split: Split; skew: number; strategy: Strategy }[] = [];
  for (const strategy of strategies) {
    const { kind, keys, reason } = strategy;
    const count = chunkCount(strategy, situation, parallel);
    const chunks = await chunksOf(strategy, survey, situation, count);
    const exactRows = kind === 'values' ? totalRows(sizesOf(chunks)) : undefined;
    const skew = skewOf(chunks, kind === 'values' ? chunks.length : count);
    tried.push({ split: { kind, by: keys.map(({ shown }) => shown), reason, chunks, exactRows }, skew, strategy });
    if (skew <= BALANCED) break;
  }
  return tried.reduce((best, each) => (each.skew < best.skew ? each : best));
}
