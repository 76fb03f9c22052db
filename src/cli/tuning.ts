// V8's defaults suit programs whose work is JavaScript. In a bulk load the kernels do the work, and V8's helper threads
// would take a fifth of the processor from them.
import { setFlagsFromString } from 'node:v8';
import { onceInBulk } from '../core/garbage.js';
import { isPoolStarted } from '../kernels/pool.js';

function tune(): void {
  // A collection of ours is shorter than the wait for a helper thread on a busy machine.
  setFlagsFromString('--no-parallel-scavenge');
  // The batches in flight count as growth of our small heap, which would be marked whole for every few of them.
  // Used ones wait for that marking, on every thread, so the room is no more than the pool's extra batches need.
  setFlagsFromString(`--heap-growing-percent=${isPoolStarted() ? 200 : 150}`);
  // With no core idle, code that runs once a batch never repays its optimisation. Later V8s have no such flag.
  if (isPoolStarted() && process.versions.v8.startsWith('11.3.')) setFlagsFromString('--interrupt-budget=600000');
}

/** Node 21 and later have one. Without it, pg loads all of `fetch` to find out whether it runs on Cloudflare. */
export function nameRuntime(): void {
  (globalThis as { navigator?: object }).navigator ??= {
    userAgent: `Node.js/${Number.parseInt(process.versions.node, 10)}`,
  };
}

/** Not at once: under other flags Node must compile its own modules again, which slows its start and each thread's. */
export const tuneForBulk = () => onceInBulk(tune);
