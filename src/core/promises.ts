import { setMaxListeners } from 'node:events';
import PQueue from 'p-queue';

/** The first failure stops the other items, and is thrown once they have all let go of what they hold. */
export async function inParallel<T, R>(
  items: T[],
  concurrency: number,
  given: AbortSignal | undefined,
  work: (item: T, signal: AbortSignal) => Promise<R>,
): Promise<R[]> {
  const failure = new AbortController();
  const signal = AbortSignal.any(given ? [given, failure.signal] : [failure.signal]);
  setMaxListeners(0, signal);
  const run = async (item: T) => signal.aborted || work(item, signal).catch((error) => failure.abort(error));
  const results = await new PQueue({ concurrency }).addAll(items.map((item) => () => run(item)));
  signal.throwIfAborted();
  return results as R[];
}

/** Does the work once. A failure is not kept, so that a retry looks again. */
export function remembered<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () =>
    (result ??= work().catch((error) => {
      result = undefined;
      throw error;
    }));
}

/** Starts the work on up to so many items ahead of the one that is taken, and keeps their order. */
export async function* mapAhead<T, R>(
  items: AsyncIterable<T>,
  ahead: number,
  work: (item: T) => Promise<R>,
): AsyncGenerator<[T, R]> {
  const started: Promise<[T, R]>[] = [];
  for await (const item of items) {
    const result = work(item).then((done): [T, R] => [item, done]);
    // Its failure is seen when its turn comes.
    result.catch(() => {});
    if (started.push(result) > ahead) yield await (started.shift() as Promise<[T, R]>);
  }
  for (const result of started) yield await result;
}
