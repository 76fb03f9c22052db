import { mostBytes } from '../../../core/columns.js';
import { totalRows } from '../../../core/guards.js';
import { formatCount } from '../../../core/units.js';
import type { Chunk, Split } from '../../../spi/plan.js';
import { rangeChunks } from './range.js';
import { chunkCount, type Situation, type Strategy } from './strategy.js';
import { hashChunks, type SplitKey, type Survey } from './survey.js';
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
  if (kind === 'range') return rangeChunks(survey, keys[0] as SplitKey, count);
  return valueChunks(survey, keys[0] as SplitKey, { perChunk: options.valuesPerChunk, count });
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

const MANY_CHUNKS = 500;
const LONG_TEXT = 255;

/** What is worth knowing about a split, each with its remedy. */
export function splitWarnings(
  { chunks }: Split,
  { kind, keys: [key] }: Strategy,
  skew: number,
  situation: Situation,
): string[] {
  const { storage, demand, options } = situation;
  if (!key || (chunks.length < 2 && skew === 1)) return [];
  const warnings: string[] = [];
  if (skew > 2 && chunks.some(({ rows = 0 }) => rows > 10))
    warnings.push(
      `The largest chunk is ${skew.toFixed(1)} times the mean, so the others will wait for it. ` +
        'Split by a key with more distinct values.',
    );
  if (kind !== 'hash' && storage?.indexed && ![...storage.indexed, storage.position?.name].includes(key.shown))
    warnings.push(
      `No index starts with ${key.shown}, so each chunk may scan the table. Index it, or split by a key that has one.`,
    );
  if (chunks.length > MANY_CHUNKS) {
    const remedy = options.valuesPerChunk ? 'Raise --values-per-chunk' : 'Lower --chunks';
    warnings.push(
      `${formatCount(chunks.length)} chunks will be slow, since each takes its own query and load. ${remedy}.`,
    );
  }
  const { type } = key.column;
  if (kind === 'values' && type.kind === 'text' && (type.maxChars ?? mostBytes(type)) > LONG_TEXT)
    warnings.push(
      `${key.shown} can hold long text, which makes long, slow conditions. Split by a shorter key, or by hash.`,
    );
  if (demand.oneStream && !demand.pull)
    warnings.push(`One chunk would serve better: ${demand.oneStream}. Use --split none.`);
  return warnings;
}
