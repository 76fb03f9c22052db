import { usageError } from '../core/errors.js';
import { overtaken, runInProgress } from '../core/guards.js';
import { isLogin } from '../core/logins.js';
import { isPattern } from '../core/variables.js';
import type { Hooks } from '../engine/context.js';
import { withoutSiblings } from '../engine/patterns.js';
import { Run } from '../engine/run.js';
import { type Entry, isPiped, TableSpec } from '../engine/table-spec.js';
import { startOfRun } from '../engine/target-path.js';
import type { GivenInputs } from '../job/inputs.js';
import { failureOf, type Report } from '../spi/report.js';
import { stateFolder } from '../state/database.js';
import { RunHistory, type RunRecord, type TableRecord } from '../state/history.js';
import type { CopyOptions } from './registry.js';
import { revise } from './revise.js';
import './registry.js';

/** What may differ from the run's own options. A copy's address must be the same one, given again for its password. */
export type ResumeOptions = { run?: string | undefined } & Pick<GivenInputs, 'var' | 'set'> & ResumeChanges;

type ResumeChanges = Partial<
  Pick<
    CopyOptions,
    'source' | 'target' | 'maxRejects' | 'maxShrink' | 'parallel' | 'retries' | 'timeout' | 'queue' | 'state'
  >
>;

const LOOK_BACK_RUNS = 1000;

function chooseRun(history: RunHistory, run: string | undefined): RunRecord {
  if (run) {
    const found = history.find(run);
    if (found) return found;
    throw usageError(`${history.folder} has no run ${run}`, 'List them with bulkhaul runs, and check --state');
  }
  const stopped = history
    .list({ failed: true }, LOOK_BACK_RUNS)
    .filter(
      (each) => !each.tables.some(isPiped) && (each.status === 'interrupted' || each.tables.some(({ plan }) => plan)),
    )
    .filter((each) => !history.successors(each).some(({ tables }) => tables.some(({ plan }) => plan)));
  const [only] = stopped;
  if (!only)
    throw usageError(`${history.folder} has no stopped run`, 'List the runs with bulkhaul runs, and check --state');
  if (stopped.length === 1) return only;
  const some = stopped.slice(0, 5).map((each) => `${each.run} (${each.job})`);
  throw usageError(`${stopped.length} runs could be resumed: ${some.join(', ')}`, 'Name one');
}

function specFor({ task }: TableRecord, changes: ResumeChanges, several: boolean): TableSpec {
  const typed = Object.fromEntries(task.stripped.map((side) => [side, changes[side]]));
  const missing = task.stripped.filter((side) => !typed[side]);
  if (missing.length > 0) {
    const flags = missing.map((side) => `--${side}`).join(' and ');
    throw usageError(
      'The run was started with a password typed in an address, and that password was not saved',
      `Give the address again with ${flags}`,
    );
  }
  // Tables may have different addresses, so among several one that is given goes only where one is missing.
  const applies = (key: string) => !several || (key !== 'source' && key !== 'target');
  const given = Object.entries(changes).filter(([key, value]) => value !== undefined && applies(key));
  const { options, identities: _, stripped: __, ...placement } = task;
  const spec = new TableSpec({ ...options, ...Object.fromEntries(given), ...typed }, placement);
  for (const side of ['source', 'target'] as const) {
    const was = task.identities[side];
    if (spec.task.identities[side] !== was)
      throw usageError(`The run's ${side} was ${was}`, 'Resume with that one, or start a new copy');
  }
  return spec;
}

function copiesOf(tables: TableRecord[], changes: ResumeChanges): Entry[] {
  return tables.map((record) => {
    const spec = specFor({ ...record, task: withoutSiblings(record, tables) }, changes, tables.length > 1);
    return { spec, record: { ...record, task: spec.task } };
  });
}

/** A plan is checked against the target's log. Without one, or across work schemas, only our history can tell. */
function checkNotOvertaken(record: TableRecord, successors: RunRecord[]): void {
  const { from, options } = record.task;
  // A pattern that was not yet listed has none of its tables' places.
  const sameEntry = ({ task }: Pick<TableRecord, 'task'>) =>
    !!from && isPattern(options.table) && task.from?.file === from.file && task.from.entry === from.entry;
  const unseen = ({ targetKey, plan, report, task }: TableRecord) =>
    (targetKey === record.targetKey || sameEntry({ task })) &&
    report.status === 'succeeded' &&
    (!record.plan || plan?.write.table?.workSchema !== record.plan.write.table?.workSchema);
  if (record.phase !== 'published' && successors.some(({ tables }) => tables.some(unseen)))
    throw overtaken(record.report.name);
}

/** Finishes a stopped run. It reports a failure in its result, and does not throw. */
export async function resume(options: ResumeOptions = {}, hooks: Hooks = {}): Promise<Report> {
  const { run, var: vars, set, ...changes } = options;
  let history: RunHistory | undefined;
  let id = run && !isLogin(run) ? run : null;
  try {
    history = new RunHistory(stateFolder(changes.state));
    const stopped = chooseRun(history, run);
    id = stopped.run;
    const { tables, job: name } = stopped;
    if (tables.length === 0) throw usageError(`Run ${id} was stopped before anything was recorded`, 'Start a new copy');
    if (stopped.status === 'succeeded')
      return {
        run: id,
        status: 'succeeded',
        error: null,
        resumable: false,
        tables: tables.map(({ report }) => report),
      };
    if (stopped.status === 'running' && stopped.local) throw runInProgress(name);
    if (tables.some(isPiped))
      throw usageError(
        "A run that used standard input or output, or a program's rows, cannot be resumed",
        'Start a new copy',
      );
    const signal = hooks.signal ?? new AbortController().signal;
    const file = tables[0]?.task.from?.file;
    if (!file && (vars || set)) throw usageError(`${vars ? '--var' : '--set'} has no effect on a copy`, 'Leave it out');
    const again = { inputs: { var: vars, set }, startedAt: startOfRun(id) };
    const entries = file
      ? await revise(tables, file, { changes, ...again, stateFolder: history.folder, signal })
      : copiesOf(tables, changes);
    // An edited entry has a place that the stopped run never took.
    const sameJob = file ? history.list({ job: name }, LOOK_BACK_RUNS) : [];
    const successors = [
      ...history.successors(stopped),
      ...sameJob.filter((each) => each.startedAt > stopped.startedAt),
    ];
    for (const { record, dropped } of entries) if (!dropped) checkNotOvertaken(record, successors);
    const date = tables[0]?.task.from?.flags?.date;
    return { ...(await new Run(id, entries, history, hooks).finish(name)), ...(date && { date }) };
  } catch (error) {
    return { run: id, status: 'failed', error: failureOf(error), resumable: false, tables: [] };
  } finally {
    history?.close();
  }
}
