import { randomBytes } from 'node:crypto';
import type { Receipt } from '../core/connector.js';
import { messageOf } from '../core/errors.js';
import { type Chunk, planFor } from '../core/plan.js';
import type { LoadContext } from './context.js';

/** One attempt at a chunk that the servers move by themselves. */
export async function pullChunk(chunk: Chunk, number: number, context: LoadContext): Promise<Receipt> {
  const { plan, source, staging, signal, emit } = context;
  if (!source.offer || !staging.pull) throw new Error('The plan was made for other connectors');
  const started = performance.now();
  const ended = () =>
    ({ type: 'chunk', chunk: chunk.index, attempt: number, seconds: (performance.now() - started) / 1000 }) as const;
  try {
    const offer = await source.offer(planFor(plan, chunk), chunk);
    const receipt = await staging.pull(chunk, offer, { id: randomBytes(4).toString('hex'), signal });
    if (!chunk.keysOnly) context.count(receipt.rows, 0);
    emit({ ...ended(), rows: receipt.rows });
    return receipt;
  } catch (error) {
    emit({ ...ended(), rows: 0, error: signal.aborted ? 'Stopped.' : messageOf(error) });
    throw error;
  }
}
