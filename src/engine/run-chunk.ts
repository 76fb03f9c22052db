import { codeOf, messageOf } from '../core/errors.js';
import { ROW_REFUSED } from '../database/wire/server-errors.js';
import type { Receipt } from '../spi/batch.js';
import { type ChunkProgress, type ChunkRequest, faultOf } from '../spi/executor.js';
import type { Chunk, Plan } from '../spi/plan.js';
import { STOPPED } from '../spi/report.js';
import type { ChunkContext } from './context.js';
import { retrying } from './retry.js';

/** Gets a chunk's receipt, however many attempts that takes. */
export function runChunk(chunk: Chunk, context: ChunkContext): Promise<Receipt> {
  const { plan, options, staging, rejects } = context;
  // One file cannot take back a part of a chunk, so there the whole table starts again.
  const retries = plan.write.ordered ? 0 : options.retries;
  return retrying(`chunk ${chunk.index}`, { ...context, options: { ...options, retries } }, async (number, failure) => {
    const stored = failure && (await staging.recover?.(chunk));
    if (stored) return countStored(stored, context);
    const bisect = rejects.allowed && !plan.write.triesWhole;
    const request = { plan: slimmed(plan), chunk, number, after: failure && faultOf(failure), bisect };
    try {
      return await attempt(request, context);
    } catch (error) {
      if (codeOf(error) !== ROW_REFUSED || bisect || plan.write.pull) throw error;
      // A server seldom says which row it refused, so a second pass looks for it.
      return attempt({ ...request, bisect: true }, context).catch((located) => {
        throw rejects.allowed || codeOf(located) === 'bad_value' ? located : error;
      });
    }
  });
}

/** Takes account of a chunk that this process did not see through. */
export function countStored(receipt: Receipt, { rejects, count }: ChunkContext): Receipt {
  count(receipt.rows + receipt.rejected, receipt.bytes);
  rejects.count(receipt);
  return receipt;
}

/** A plan may have thousands of chunks, of which an attempt needs to know only whether there are several. */
function slimmed(plan: Plan): Plan {
  return { ...plan, split: { ...plan.split, chunks: plan.split.chunks.slice(0, 2).map(({ index }) => ({ index })) } };
}

/** Has the runner make one attempt, and accounts for it, wherever it is made. */
async function attempt(request: ChunkRequest, context: ChunkContext): Promise<Receipt> {
  const { runner, rejects, signal, emit, warn, count } = context;
  let last: ChunkProgress = { rows: 0, bytes: 0 };
  let started = performance.now();
  function onProgress(progress: ChunkProgress): void {
    // Until a worker takes it, it has only waited.
    if (progress.worker && !last.worker) started = performance.now();
    count(progress.rows - last.rows, progress.bytes - last.bytes);
    last = progress;
  }
  function ended(outcome: { rows: number; error?: string }): void {
    const [seconds, { worker }] = [(performance.now() - started) / 1000, last];
    emit({
      type: 'chunk',
      chunk: request.chunk.index,
      attempt: request.number,
      seconds,
      ...(worker && { worker }),
      ...outcome,
    });
  }
  try {
    const receipt = await runner.run(request, { signal, onProgress, warn });
    await rejects.collect(receipt, runner);
    rejects.count(receipt);
    ended({ rows: receipt.rows });
    return receipt;
  } catch (error) {
    count(-last.rows, -last.bytes);
    ended({ rows: 0, error: signal.aborted ? STOPPED : messageOf(error) });
    throw error;
  }
}
