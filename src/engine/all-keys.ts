import { sourceError } from '../core/errors.js';
import type { Reject } from '../spi/batch.js';
import { keysPlan } from '../spi/plan.js';
import { runnerHere } from './chunk-attempt.js';
import type { ChunkContext, LoadContext } from './context.js';
import type { AttemptRejects, RejectSink } from './rejects.js';

/** The reading of all the source's keys, where the target asks for them. The run does it itself, beside the rows. */
export function keysContext(context: LoadContext): ChunkContext | undefined {
  const { plan, source, options } = context;
  const { keys } = context.staging;
  if (!keys) return undefined;
  const rejects = unstorableKeys(plan.snapshot.kind === 'file');
  const own = { plan: keysPlan(plan), options: { ...options, verify: false }, source, staging: keys, rejects };
  return { ...context, ...own, runner: runnerHere(own), warn() {}, count() {} };
}

/** A database's key that the target cannot hold is not among the target's. A file's may be a slip for one that is. */
function unstorableKeys(fromFile: boolean): RejectSink {
  function add(this: AttemptRejects, { error }: Reject): void {
    this.count++;
    if (!fromFile) return;
    throw sourceError(
      'unreadable_key',
      `--delete-missing must know every key of the source, but one cannot be read. ${error.problem}`,
      'Correct that row',
    );
  }
  const forAttempt = () => ({ count: 0, add, async flush() {}, async withdraw() {} });
  return { allowed: true, forAttempt, count() {}, async collect() {} };
}
