// What a worker does with the attempts that it takes.
import './registry.js';

import { existsSync, readdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { BulkhaulError, codeOf, usageError } from '../core/errors.js';
import { SNAPSHOT_LOST } from '../core/guards.js';
import { attemptElsewhere } from '../engine/chunk-attempt.js';
import { Rejects } from '../engine/rejects.js';
import { sqlDigestOf, TableSpec } from '../engine/table-spec.js';
import { ofRun } from '../engine/target-path.js';
import type { Shift, WorkerSettings } from '../executors/workers/worker.js';
import { WORK_NAME } from '../files/staging/segment-staging.js';
import { type Address, isStorePath, type LocalAddress } from '../spi/address.js';
import type { Receipt } from '../spi/batch.js';
import type { ChunkRequest } from '../spi/executor.js';
import type { Plan } from '../spi/plan.js';
import { isFiles } from '../spi/registry.js';
import { rewriteChunk, rewriteOptions, rewritePlan, SecretVariables } from '../spi/secret-variables.js';
import type { Task } from '../state/history.js';

class HandedRejects extends Rejects {
  constructor(
    plan: Plan,
    { options }: TableSpec,
    private readonly shift: Shift,
  ) {
    super(plan, options, '', 0);
  }

  protected override async keep(id: string, records: Buffer): Promise<void> {
    if (records.length > 0) await this.shift.handIn(id, records);
  }
}

const isOnDisk = (address: Address): address is LocalAddress => isFiles(address) && !isStorePath(address.path);

/** A run's second batch for one folder has a number after the run's id. */
const isStagedIn = (work: string, run: string) =>
  existsSync(work) && readdirSync(work).some((name) => name.startsWith(run));

function unshared(worker: string, path: string): BulkhaulError {
  return new BulkhaulError(`Worker ${worker} does not see the same files at ${path} as the run does`, {
    code: 'files_not_shared',
    side: 'usage',
    remedy: `Mount it at the same path on every worker, or use an object store, or leave --queue out`,
  });
}

/** The task with this worker's values of its variables, which must be the run's. */
function specOf({ options, step, variables, sqlDigest, from }: Task, worker: string): TableSpec {
  const values = from?.flags?.var;
  const own = rewriteOptions(options, new SecretVariables(variables, values).reveal);
  if (!variables || sqlDigestOf(own) === sqlDigest) return new TableSpec(own, { step, variables, values });
  throw usageError(
    `Worker ${worker} does not have the run's value of ${variables.join(' or ')}, which may be a secret and so is not sent through Redis`,
    'Export the same variables on the worker, including those given with --var, or leave --queue out',
  );
}

async function attempt(task: Task, queued: ChunkRequest, shift: Shift): Promise<Receipt> {
  const { worker } = shift;
  const spec = specOf(task, worker);
  const { secrets } = spec;
  const plan = rewritePlan(queued.plan, secrets.reveal);
  const request = { ...queued, plan, chunk: rewriteChunk(queued.chunk, secrets.reveal) };
  const [from, to] = [spec.addresses.source, ofRun(spec.addresses.target, plan.run, spec.options)];
  for (const side of ['source', 'target'] as const) {
    const [wanted, own] = [task.identities[side], spec.task.identities[side]];
    if (own !== wanted)
      throw usageError(
        `On worker ${worker} the ${side} is ${own}, but the run's is ${wanted}`,
        'Export the same variables on the worker as for the run',
      );
  }
  if (isOnDisk(to) && !isStagedIn(join(to.path, WORK_NAME), plan.run)) throw unshared(worker, to.path);
  return attemptElsewhere(spec, request, shift, new HandedRejects(plan, spec, shift)).catch((error) => {
    // A worker cannot tell a file that has changed from another that has its name.
    const unseen = [SNAPSHOT_LOST, 'file_not_found'].includes(codeOf(error));
    throw unseen && isOnDisk(from) ? unshared(worker, from.path) : secrets.masked(error);
  });
}

/** Runs until the signal aborts. */
export async function runWorker(
  settings: Omit<WorkerSettings<Task>, 'attempt' | 'name'>,
  signal: AbortSignal,
): Promise<void> {
  const { work } = await import('../executors/workers/worker.js');
  await work({ ...settings, name: `${hostname()}:${process.pid}`, attempt }, signal);
}
