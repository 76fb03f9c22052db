import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';
import type { Receipt } from '../core/connector.js';
import { messageOf } from '../core/errors.js';
import { totalRows } from '../core/guards.js';
import { type ChunkContext, runChunk } from './run-chunk.js';

/** Stages every chunk, then publishes. Gives the number of rows published. */
export async function execute(context: ChunkContext): Promise<number> {
  const { plan, source, target, signal, emit } = context;
  const staging = target.staging(plan);
  try {
    await staging.create();
    const receipts = await runChunks(context);
    await source.confirm?.(plan, totalRows(receipts));
    signal.throwIfAborted();
    emit({ type: 'publishing' });
    await staging.publish(receipts);
    return totalRows(receipts);
  } finally {
    await staging.discard().catch((error) => {
      const left = plan.load.table ? `The staging table ${plan.load.table.staging.name}` : 'Temporary files';
      emit({ type: 'warning', message: `${left} could not be removed: ${messageOf(error)}` });
    });
  }
}

/** The first failure stops the other chunks, and is thrown once they have all let go of the staging area. */
async function runChunks(context: ChunkContext): Promise<Receipt[]> {
  const failure = new AbortController();
  const signal = AbortSignal.any([context.signal, failure.signal]);
  setMaxListeners(0, signal);
  const queue = new PQueue({ concurrency: context.plan.parallel });
  const receipts: Receipt[] = [];
  for (const chunk of context.plan.split.chunks) {
    void queue.add(async () => {
      try {
        receipts[chunk.index] = await runChunk(chunk, { ...context, signal });
      } catch (error) {
        failure.abort(error);
      }
    });
  }
  await queue.onIdle();
  signal.throwIfAborted();
  return receipts;
}
