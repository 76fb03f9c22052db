import pRetry from 'p-retry';
import type { Attempt, Batch, Receipt, Source, Target } from '../core/connector.js';
import { BulkhaulError } from '../core/errors.js';
import type { Listener } from '../core/events.js';
import { reconcile } from '../core/guards.js';
import type { Chunk, Plan } from '../core/plan.js';
import { plural } from '../core/units.js';
import { Conformer, placeOf } from '../values/conform.js';

export interface ChunkContext {
  plan: Plan;
  source: Source;
  target: Target;
  signal: AbortSignal;
  emit: Listener;
  /** Told of the rows and bytes read. A failed attempt that is retried takes its share back. */
  count(rows: number, bytes: number): void;
}

const RETRIES = 3;

/** Moves one chunk into staging. This is the only place that retries. */
export function runChunk(chunk: Chunk, context: ChunkContext): Promise<Receipt> {
  const { signal, emit } = context;
  let after: BulkhaulError | undefined;
  let read = { rows: 0, bytes: 0 };
  return pRetry(
    (number) => {
      signal.throwIfAborted();
      context.count(-read.rows, -read.bytes);
      read = { rows: 0, bytes: 0 };
      return attemptChunk(chunk, { number, after, signal }, read, context);
    },
    {
      retries: RETRIES,
      minTimeout: 200,
      signal,
      shouldRetry({ error }) {
        if (!(error instanceof BulkhaulError) || !error.retryable) return false;
        after = error;
        emit({ type: 'warning', message: error.message });
        return true;
      },
    },
  );
}

async function attemptChunk(
  chunk: Chunk,
  attempt: Attempt,
  read: { rows: number; bytes: number },
  { plan, source, target, emit, count }: ChunkContext,
): Promise<Receipt> {
  const started = performance.now();
  const conformer = new Conformer(plan.columns, plan.load.columns);
  const label = plan.split.chunks.length > 1 ? ` of chunk ${chunk.index}` : '';
  let exhausted = false;

  async function* conformed(): AsyncGenerator<Batch> {
    for await (const batch of source.read(plan, chunk, attempt)) {
      attempt.signal.throwIfAborted();
      const checked = conformer.conform(batch, placeOf(batch, read.rows, label));
      read.rows += batch.rows;
      read.bytes += batch.bytes.length;
      count(batch.rows, batch.bytes.length);
      yield checked;
    }
    exhausted = true;
  }

  const batches = conformed();
  try {
    const receipt = await target.write(plan, chunk, batches, attempt);
    if (!exhausted) throw new Error('The target gave a receipt before the source had ended');
    reconcile(read.rows, receipt.rows, 'The target counted');
    for (const [name, dates] of conformer.nulled) {
      emit({ type: 'warning', message: `Column "${name}"${label}: ${plural(dates, 'invalid date')} became NULL.` });
    }
    const seconds = (performance.now() - started) / 1000;
    emit({ type: 'chunk', chunk: chunk.index, attempt: attempt.number, rows: receipt.rows, seconds });
    return receipt;
  } finally {
    await batches.return(undefined);
  }
}
