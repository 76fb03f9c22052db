// One thread transcodes some 250 MB a second, so a large load gives each of its streams a thread.

import { availableParallelism } from 'node:os';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { Receipt } from '../spi/batch.js';
import type { ChunkRequest, Executor, PlannedErrand, Runner, Watch } from '../spi/executor.js';
import { type Parsed, under } from '../spi/option.js';
import { toggle } from '../spi/option-kinds.js';
import type { Options } from '../spi/options.js';
import { capabilitiesOf, isPipe } from '../spi/registry.js';
import { type ChunkOutcome, replaying } from './relay.js';

/** Below this, starting threads costs more than they save. */
const WORTHWHILE_BYTES = 64e6;

export interface ThreadTask<ForThread = unknown> {
  errand: ForThread;
  request: ChunkRequest;
  /** Carries progress out. Any message that comes in stops the attempt. */
  port: MessagePort;
}

const options = under('Splitting:', {
  threads: toggle('give each chunk in progress a thread of its own (default: in large loads that gain by it)', {
    off: 'keep all chunks on one thread, which takes less memory',
    tuning: true,
  }),
});

/** Whether a thread can open the source and the target for itself. */
function possible({ addresses: { source, target }, plan: { write, snapshot }, joinable }: PlannedErrand): boolean {
  const staged = !!capabilitiesOf(target).threadedWrites && !write.ordered && !write.pull;
  return staged && joinable && !isPipe(source) && !capabilitiesOf(source).embedded && snapshot.kind !== 'sessions';
}

function worthwhile({ addresses: { source, target }, options, plan: { parallel, volume } }: PlannedErrand): boolean {
  // Gzip has threads of its own.
  const passedOn = capabilitiesOf(source).writesCsv && !capabilitiesOf(target).transcodes && !options.verify;
  // With less to do for each byte, one thread keeps up with what two cores can send.
  const cores = capabilitiesOf(target).transcodes ? 2 : 3;
  return !passedOn && parallel > 1 && availableParallelism() >= cores && (volume.bytes ?? Infinity) >= WORTHWHILE_BYTES;
}

async function open(errand: PlannedErrand): Promise<Runner | undefined> {
  const { threads = worthwhile(errand) }: Options & Parsed<typeof options> = errand.options;
  if (!threads || !possible(errand)) return undefined;
  const { Piscina } = await import('piscina');
  const pool = new Piscina<ThreadTask, ChunkOutcome>({
    // A thread can run only the built file, even where this module runs from source.
    filename: new URL('../../dist/cli/thread.js', import.meta.url).href,
    minThreads: errand.plan.parallel - 1,
    maxThreads: Math.max(errand.plan.parallel - 1, 1),
    // Batches are freed only by a collection, which a small nursery brings on sooner.
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
  });

  async function runOnThread(request: ChunkRequest, watch: Watch): Promise<Receipt> {
    const { signal } = watch;
    signal.throwIfAborted();
    const { port1: ours, port2: port } = new MessageChannel();
    const [{ hear, settle }, stop] = [replaying(watch), () => ours.postMessage('stop')];
    ours.on('message', hear);
    signal.addEventListener('abort', stop);
    try {
      const outcome = await pool.run({ errand: errand.forThread, request, port }, { transferList: [port] });
      if ('fault' in outcome) signal.throwIfAborted();
      return settle(outcome);
    } finally {
      signal.removeEventListener('abort', stop);
      ours.removeAllListeners().close();
    }
  }

  // A thread takes up to 90 MB, so this one serves a stream too.
  let busyHere = false;
  return {
    run(request, watch) {
      if (busyHere) return runOnThread(request, watch);
      busyHere = true;
      return errand.attemptHere(request, watch).finally(() => {
        busyHere = false;
      });
    },
    close: () => pool.destroy(),
  };
}

export const threads = { name: 'threads', options, open } satisfies Executor;
