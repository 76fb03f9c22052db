import { randomBytes } from 'node:crypto';
import { parseAddress } from '../core/address.js';
import type { Source, Target } from '../core/connector.js';
import { BulkhaulError } from '../core/errors.js';
import type { Listener } from '../core/events.js';
import { SNAPSHOT_LOST } from '../core/guards.js';
import { type CopyOptions, type Options, parseOptions } from '../core/options.js';
import type { Plan } from '../core/plan.js';
import { execute } from '../run/execute.js';
import { makePlan } from '../run/make-plan.js';
import { openSource, openTarget } from './connectors.js';
import { emptyTableReport, failureOf, INTERRUPTED, type Report, type TableReport } from './report.js';
import { savePlan } from './state.js';

const RESTARTS = 2;

export interface Hooks {
  /** Aborting it stops the copy, and leaves the target as it was. */
  signal?: AbortSignal;
  onEvent?: Listener;
}

/** Sorts by time, and is safe in a file's name. */
function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${time}-${randomBytes(3).toString('hex')}`;
}

async function withPlan<T>(
  run: string,
  options: Options,
  signal: AbortSignal,
  use: (plan: Plan, source: Source, target: Target) => Promise<T>,
): Promise<T> {
  const from = parseAddress(options.source, 'source');
  const to = parseAddress(options.target, 'target');
  const source = await openSource(from, options, signal);
  let target: Target | undefined;
  try {
    target = await openTarget(to, options, signal);
    const plan = await makePlan({ run, source: from.shown, target: to.shown }, source, target, options);
    return await use(plan, source, target);
  } finally {
    await Promise.all([source.close(), target?.close()]);
  }
}

/** Gives the plan that `copy` would follow, and writes nothing. Throws a BulkhaulError where `copy` would refuse. */
export async function plan(given: CopyOptions, { signal = new AbortController().signal }: Hooks = {}): Promise<Plan> {
  return withPlan(newRunId(), { ...parseOptions(given), dryRun: true }, signal, async (made) => made);
}

/** Copies one table, query or file. It reports a failure in its result, and does not throw. */
export async function copy(given: CopyOptions, hooks: Hooks = {}): Promise<Report> {
  const { signal = new AbortController().signal, onEvent } = hooks;
  const run = newRunId();
  const started = performance.now();
  const table = emptyTableReport(given?.table ?? given?.into ?? 'query');
  const emit: Listener = (event) => {
    if (event.type === 'warning') table.warnings.push(event.message);
    onEvent?.(event);
  };
  const count = (rows: number, bytes: number) => {
    table.rowsRead += rows;
    table.bytes += bytes;
    emit({ type: 'progress', rows: table.rowsRead, bytes: table.bytes });
  };
  let restartable = true;
  const load = (options: Options) =>
    withPlan(run, options, signal, async (plan, source, target) => {
      Object.assign(table, choicesOf(plan), options.dryRun && { plan });
      emit({ type: 'planned', plan });
      for (const message of plan.warnings) emit({ type: 'warning', message });
      if (options.dryRun) return;
      await savePlan(plan, options.state);
      restartable = !plan.load.unstaged;
      table.rowsLoaded = await execute({ plan, source, target, signal, emit, count });
      table.status = 'succeeded';
    });
  try {
    const options = parseOptions(given);
    for (let restarts = 0; ; restarts++) {
      try {
        await load(options);
        break;
      } catch (error) {
        const lost = error instanceof BulkhaulError && error.code === SNAPSHOT_LOST;
        if (!lost || !restartable || restarts === RESTARTS || signal.aborted) throw error;
        emit({ type: 'warning', message: `${error.problem}. Starting the table again.` });
        count(-table.rowsRead, -table.bytes);
      }
    }
  } catch (error) {
    const failure = failureOf(error);
    const interrupted = signal.aborted && failure.code !== 'publish_unknown';
    if (table.status === 'succeeded') emit({ type: 'warning', message: failure.message });
    else
      Object.assign(table, {
        status: interrupted ? 'interrupted' : 'failed',
        error: interrupted ? INTERRUPTED : failure,
      });
  }
  table.seconds = Math.round(performance.now() - started) / 1000;
  return { run, status: table.status, error: table.error, tables: [table] };
}

function choicesOf({ name, load, split, snapshot }: Plan): Partial<TableReport> {
  return {
    name,
    method: load.method,
    split: { kind: split.kind, by: split.by, chunks: split.chunks.length },
    reasons: { method: load.reason, split: split.reason, snapshot: snapshot.reason },
  };
}
