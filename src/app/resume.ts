import { usageError } from '../core/errors.js';
import { overtaken, runInProgress } from '../core/guards.js';
import type { CopyOptions } from '../core/options.js';
import { failureOf, type Report } from '../core/report.js';
import { stateFolder } from '../state/database.js';
import { RunHistory, type RunRecord, type TableRecord } from '../state/history.js';
import { Job } from './job.js';
import { type Hooks, TableRun } from './table-run.js';

/** What may differ from the run's own options. An address must be the same one, given again for its password. */
export type ResumeOptions = { run?: string | undefined } & Partial<
  Pick<CopyOptions, 'source' | 'target' | 'maxRejects' | 'parallel' | 'retries' | 'timeout' | 'state'>
>;

const LOOK_BACK_RUNS = 1000;

const isPiped = ({ tables }: RunRecord) => tables.some(({ task }) => Object.values(task.identities).includes('-'));

function chooseRun(history: RunHistory, run: string | undefined): RunRecord {
  if (run) {
    const found = history.find(run);
    if (found) return found;
    throw usageError(`${history.folder} has no run ${run}`, 'List them with bulkhaul runs, and check --state');
  }
  const stopped = history
    .list({ failed: true }, LOOK_BACK_RUNS)
    .filter((each) => !isPiped(each) && (each.status === 'interrupted' || each.tables.some(({ plan }) => plan)))
    .filter((each) => !history.successors(each).some(({ tables }) => tables.some(({ plan }) => plan)));
  const [only] = stopped;
  if (!only)
    throw usageError(`${history.folder} has no stopped run`, 'List the runs with bulkhaul runs, and check --state');
  if (stopped.length === 1) return only;
  const some = stopped.slice(0, 5).map((each) => `${each.run} (${each.job})`);
  throw usageError(`${stopped.length} runs could be resumed: ${some.join(', ')}`, 'Name one');
}

function jobFor({ task }: TableRecord, changes: Omit<ResumeOptions, 'run'>): Job {
  const missing = task.stripped.filter((side) => !changes[side]);
  if (missing.length > 0) {
    const flags = missing.map((side) => `--${side}`).join(' and ');
    throw usageError('A password that was typed in an address is not kept', `Give the address again with ${flags}`);
  }
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  const job = new Job({ ...task.options, ...Object.fromEntries(given) });
  for (const side of ['source', 'target'] as const) {
    const was = task.identities[side];
    if (job.task.identities[side] !== was)
      throw usageError(`The run's ${side} was ${was}`, 'Resume with that one, or start a new copy');
  }
  return job;
}

/** Finishes a stopped run. It reports a failure in its result, and does not throw. */
export async function resume({ run, ...changes }: ResumeOptions = {}, hooks: Hooks = {}): Promise<Report> {
  let history: RunHistory | undefined;
  let id = run ?? null;
  try {
    history = new RunHistory(stateFolder(changes.state));
    const stopped = chooseRun(history, run);
    id = stopped.run;
    const [record] = stopped.tables;
    if (!record) throw usageError(`Run ${id} was stopped before anything was recorded`, 'Start a new copy');
    if (stopped.status === 'succeeded')
      return { run: id, status: 'succeeded', error: null, resumable: false, tables: [record.report] };
    if (stopped.status === 'running' && stopped.local) throw runInProgress(record.report.name);
    if (isPiped(stopped))
      throw usageError('A run that used standard input or output cannot be resumed', 'Start a new copy');
    // A plan is checked against the target's log. Without one, or across work schemas, only our history can tell.
    const unseen = ({ plan }: TableRecord) =>
      !record.plan || plan?.load.table?.workSchema !== record.plan.load.table?.workSchema;
    const later = history
      .successors(stopped)
      .some(({ status, tables }) => status === 'succeeded' && tables.some(unseen));
    if (later && record.phase !== 'published') throw overtaken(record.report.name);
    const job = jobFor(record, changes);
    return await new TableRun(id, job, { ...record, task: job.task }, history, hooks).finish();
  } catch (error) {
    return { run: id, status: 'failed', error: failureOf(error), resumable: false, tables: [] };
  } finally {
    history?.close();
  }
}
