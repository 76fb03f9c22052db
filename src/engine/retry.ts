import { setTimeout as sleep } from 'node:timers/promises';
import { BulkhaulError } from '../core/errors.js';
import type { ChunkContext } from './context.js';

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [500, 60_000];

export const isTransient = (error: unknown): error is BulkhaulError =>
  error instanceof BulkhaulError && error.retryable;

export const realSleep = (ms: number, signal: AbortSignal) => sleep(ms, undefined, { signal });

/** Repeats a step that failed for a passing reason, with back-off. `after` is why the last try failed. */
export async function retrying<T>(
  what: string,
  { options, signal, emit, sleep = realSleep }: Pick<ChunkContext, 'options' | 'signal' | 'emit' | 'sleep'>,
  step: (number: number, after: BulkhaulError | undefined) => Promise<T>,
): Promise<T> {
  let after: BulkhaulError | undefined;
  for (let number = 1; ; number++) {
    try {
      signal.throwIfAborted();
      return await step(number, after);
    } catch (error) {
      const open = signal.aborted || isTransient(error);
      // Until a try gets an answer, it stays unknown whether an earlier publish took effect.
      if (!isTransient(error) || signal.aborted || number > options.retries)
        throw after?.code === 'publish_unknown' && open ? after : error;
      after = error;
      emit({ type: 'warning', message: `${error.problem}. Trying ${what} again.` });
      const pause = Math.min(FIRST_PAUSE_MS * 3 ** (number - 1) * (1 + Math.random()), LONGEST_PAUSE_MS);
      await sleep(pause, signal).catch(() => {});
    }
  }
}
