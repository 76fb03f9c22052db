import type { CopyOptions } from '../core/options.js';
import type { Plan } from '../core/plan.js';
import { emptyTableReport, type Report } from '../core/report.js';
import { stateFolder } from '../state/database.js';
import { RunHistory } from '../state/history.js';
import { Job } from './job.js';
import { entryOf, newRunId, planOf, planTables, runTables } from './run-tables.js';
import { type Hooks, markFailed } from './table-run.js';

/** Gives the plan that `copy` would follow, and writes nothing. Throws a BulkhaulError where `copy` would refuse. */
export async function plan(given: CopyOptions, hooks: Hooks = {}): Promise<Plan> {
  const [job] = Job.steps({ ...given, dryRun: true });
  return planOf(job as Job, newRunId(), hooks);
}

/** Copies one table, query or set of files. It reports a failure in its result, and does not throw. */
export async function copy(given: CopyOptions, hooks: Hooks = {}): Promise<Report> {
  const run = newRunId();
  const report = emptyTableReport(given?.table ?? given?.into ?? 'query');
  let history: RunHistory | undefined;
  try {
    const entries = Job.steps(given).map(entryOf);
    if (given.dryRun) return await planTables(entries, hooks);
    history = new RunHistory(stateFolder(given.state));
    return await runTables({ run, name: report.name }, entries, history, hooks);
  } catch (error) {
    markFailed(report, error, hooks.signal);
    return { run, status: report.status, error: report.error, resumable: false, tables: [report] };
  } finally {
    history?.close();
  }
}
