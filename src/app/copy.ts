import { randomBytes } from 'node:crypto';
import type { CopyOptions } from '../core/options.js';
import type { Plan } from '../core/plan.js';
import { emptyTableReport, type Report } from '../core/report.js';
import { makePlan } from '../run/make-plan.js';
import { stateFolder } from '../state/database.js';
import { RunHistory } from '../state/history.js';
import { Job } from './job.js';
import { choicesOf, type Hooks, markFailed, TableRun } from './table-run.js';

/** Sorts by time, and is safe in a file's name. */
function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${time}-${randomBytes(3).toString('hex')}`;
}

/** Gives the plan that `copy` would follow, and writes nothing. Throws a BulkhaulError where `copy` would refuse. */
export async function plan(given: CopyOptions, { signal = new AbortController().signal }: Hooks = {}): Promise<Plan> {
  const job = new Job({ ...given, dryRun: true });
  return job.withConnectors(signal, (source, target) =>
    makePlan(job.identity(newRunId()), source, target, job.options),
  );
}

/** Copies one table, query or file. It reports a failure in its result, and does not throw. */
export async function copy(given: CopyOptions, hooks: Hooks = {}): Promise<Report> {
  let run = newRunId();
  const report = emptyTableReport(given?.table ?? given?.into ?? 'query');
  let history: RunHistory | undefined;
  try {
    const job = new Job(given);
    if (!job.options.dryRun) {
      history = new RunHistory(stateFolder(job.options.state));
      const record = { task: job.task, route: job.route, phase: 'new', plan: null, report } as const;
      return await new TableRun(run, job, record, history, hooks).finish();
    }
    const made = await plan(given, hooks);
    run = made.run;
    Object.assign(report, choicesOf(made), { plan: made, warnings: made.warnings });
    hooks.onEvent?.({ type: 'planned', plan: made });
  } catch (error) {
    markFailed(report, error, hooks.signal);
  } finally {
    history?.close();
  }
  return { run, status: report.status, error: report.error, resumable: false, tables: [report] };
}
