// Threads for work on one batch at a time, shared by all loads of a process.

import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { isMainThread } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import { copyInto } from './kernel.js';

/** Each takes some 15 MB, and more than this outrun whatever feeds them. */
export const POOL_THREADS = isMainThread ? Math.min(availableParallelism(), 8) : 1;
/** Less is done sooner than a thread starts. */
const WORTHWHILE_BYTES = 4e6;

/** On a thread, `bytes` lie at the start of a shared buffer that has room for an eighth more. */
export interface Offloaded<Settings> {
  bytes: Uint8Array;
  settings: Settings;
}

let seenBytes = 0;
let starting: Promise<unknown> | undefined;
let pool: Piscina | undefined;
/** Shared memory that is used again leaves no garbage on either side. */
const spare: Uint8Array[] = [];

async function start(): Promise<void> {
  const { Piscina } = await import('piscina');
  const settings = { minThreads: POOL_THREADS, maxThreads: POOL_THREADS, concurrentTasksPerWorker: 2 };
  pool = new Piscina({ ...settings, recordTiming: false, resourceLimits: { maxYoungGenerationSizeMb: 2 } });
}

const builtFiles = new Map<string, string>();

/** A thread can run only the built file, even where the module runs from source. */
function builtFile(url: string): string {
  const path = builtFiles.get(url) ?? fileURLToPath(url.replace(/\/src\/((?:(?!\/src\/).)*)\.ts$/, '/dist/$1.js'));
  builtFiles.set(url, path);
  return path;
}

export const isPoolStarted = () => starting !== undefined;

/** Lets the threads start while the load is still being planned. */
export function expectWork(bytes: number): void {
  if (bytes < WORTHWHILE_BYTES || POOL_THREADS === 1) return;
  seenBytes += bytes;
  starting ??= start();
  // Its failure is seen by the first piece of work.
  starting.catch(() => {});
}

/**
 * Calls `work`, which the module at `url` exports under its own name, here or on a thread. A chunk that has a thread to
 * itself does its own work. `keep` copies out whatever of the result lies in the shared buffer.
 */
export async function offload<Settings, Result>(
  url: string,
  work: (piece: Offloaded<Settings>) => Result | Promise<Result>,
  { bytes, settings }: Offloaded<Settings>,
  { size = bytes.length, keep = (result: Result) => result } = {},
): Promise<Result> {
  seenBytes += size;
  if (seenBytes < WORTHWHILE_BYTES || POOL_THREADS === 1) return keep(await work({ bytes, settings }));
  starting ??= start();
  await starting;
  const [kept, room] = [spare.pop(), bytes.length + (bytes.length >> 3) + 1024];
  const shared = kept && kept.length >= room ? kept : new Uint8Array(new SharedArrayBuffer(room + (room >> 3)));
  copyInto(shared, bytes);
  const filename = builtFile(url);
  const result = keep(
    await (pool as Piscina).run({ bytes: shared.subarray(0, bytes.length), settings }, { filename, name: work.name }),
  );
  spare.push(shared);
  return result;
}
