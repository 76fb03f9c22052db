import type { Receipt } from '../core/connector.js';
import { codeOf } from '../core/errors.js';
import type { Chunk } from '../core/plan.js';
import { ROW_REFUSED } from '../tables/server-errors.js';
import type { LoadContext, Trial } from './context.js';
import { dispatchChunk } from './dispatch-chunk.js';
import { pullChunk } from './pull-chunk.js';
import { retrying } from './retry.js';
import { streamChunk } from './stream-chunk.js';

/** Moves one chunk into staging, however many attempts that takes. */
export function runChunk(chunk: Chunk, context: LoadContext): Promise<Receipt> {
  const { plan, options, staging, rejects } = context;
  // One file cannot take back a part of a chunk, so there the whole table starts again.
  const retries = plan.load.ordered ? 0 : options.retries;
  return retrying(`chunk ${chunk.index}`, { ...context, options: { ...options, retries } }, async (number, after) => {
    const stored = after && (await staging.recover?.(chunk));
    if (stored) return countStored(stored, context);
    try {
      return await attemptChunk(chunk, { number, after, screen: rejects.allowed || !!chunk.keysOnly }, context);
    } catch (error) {
      if (codeOf(error) !== ROW_REFUSED || rejects.allowed || plan.load.pull) throw error;
      // A server seldom says which row it refused, so a second pass looks for it.
      return attemptChunk(chunk, { number, after, screen: true }, context).catch((located) => {
        throw codeOf(located) === 'bad_value' ? located : error;
      });
    }
  });
}

/** Takes account of a chunk that this process did not see through. */
export function countStored(receipt: Receipt, { plan, rejects, count }: LoadContext): Receipt {
  if (receipt.chunk !== plan.keysChunk?.index) count(receipt.rows + receipt.rejected, receipt.bytes);
  rejects.total += receipt.rejected;
  return receipt;
}

export function attemptChunk(chunk: Chunk, trial: Trial, context: LoadContext): Promise<Receipt> {
  if (context.dispatcher) return dispatchChunk(chunk, trial, context.dispatcher, context);
  return context.plan.load.pull ? pullChunk(chunk, trial.number, context) : streamChunk(chunk, trial, context);
}
