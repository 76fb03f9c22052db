// Why a job needs a look.

import { plural } from '../../core/units.js';
import type { Failure } from '../../spi/report.js';
import type { RunSummaries, RunSummary } from '../../state/run-summaries.js';
import { median } from './usual.js';

export interface Concern {
  kind:
    | 'broken'
    | 'failed'
    | 'missed'
    | 'interrupted'
    | 'cancelled'
    | 'overdue'
    | 'rejects'
    | 'warnings'
    | 'recovered'
    | 'webhook';
  message: string;
  /** The run that says more. */
  run: string | null;
}

interface Standing {
  summaries: RunSummaries;
  name: string;
  problem: Failure | null;
  webhookProblem: string | null;
  next: number | undefined;
  last: RunSummary | undefined;
}

const [LATE_MS, RECENT_MS] = [60_000, 86_400_000];
/** A run is overdue at so many times its usual length, but not before so many seconds. */
const [SLOW_FACTOR, SLOW_SECONDS] = [3, 600];
const LOOK_BACK_RUNS = 20;

function ofStopped({ run, status, error, totals }: RunSummary, { problem }: Standing): Concern[] {
  const { tableCount, tablesLoaded, failedTables } = totals;
  if (status === 'succeeded' || status === 'running') return [];
  if (status !== 'failed') {
    const message = `It was ${status} with ${tablesLoaded} of ${plural(tableCount, 'table')} published.`;
    return [{ kind: status, message, run }];
  }
  // It never began, for a mistake in the file. If that is still there, it has a concern of its own.
  if (tableCount === 0 && error?.side === 'usage')
    return problem ? [] : [{ kind: 'missed', message: 'The job file is sound now, but its last run was missed.', run }];
  const [first, ...others] = failedTables;
  const also = others.length > 0 ? ` ${plural(others.length, 'more table')} failed.` : '';
  return [{ kind: 'failed', message: `${first ? `${first}: ` : ''}${error?.message}${also}`, run }];
}

/** A run of some tables mends only those. */
function ofLastWholeRun({ summaries, name }: Standing): Concern[] {
  const runs = summaries.runs({ job: name }, LOOK_BACK_RUNS);
  const at = runs.findIndex(({ totals }) => !totals.partial);
  const whole = runs[at];
  if (!whole || whole.status === 'succeeded') return [];
  const results = runs.slice(0, at + 1).flatMap(({ run }) => summaries.resultsOf(run));
  const loaded = new Set(results.filter(({ loadedAt }) => loadedAt).map((result) => result.name));
  const left = results.filter((result) => result.run === whole.run && !loaded.has(result.name));
  if (left.length === 0 && whole.totals.tableCount > 0) return [];
  const what = left.map((result) => result.name).join(', ') || 'its tables';
  return [{ kind: 'failed', message: `The last run of the whole job did not load ${what}.`, run: whole.run }];
}

function ofLateness({ summaries, name, next, last }: Standing): Concern[] {
  const running = last?.status === 'running' ? last : undefined;
  const overdue = (message: string): Concern[] => [{ kind: 'overdue', message, run: running?.run ?? null }];
  if (next !== undefined && next < Date.now() - LATE_MS)
    return overdue(`Its next run is overdue${running ? ', and waits for this one to end' : ''}.`);
  if (!running || running.seconds < SLOW_SECONDS) return [];
  const usual = median(
    summaries.runs({ job: name, status: 'succeeded' }, LOOK_BACK_RUNS).map(({ seconds }) => seconds),
  );
  const isSlow = usual !== undefined && running.seconds > SLOW_FACTOR * usual;
  return isSlow ? overdue(`It has run for more than ${SLOW_FACTOR} times as long as usual.`) : [];
}

/** The worst first. */
export function concernsOf(standing: Standing): Concern[] {
  const { summaries, name, problem, webhookProblem, last } = standing;
  const concerns: Concern[] = problem ? [{ kind: 'broken', message: problem.message, run: null }] : [];
  if (last) concerns.push(...ofStopped(last, standing));
  if (last?.totals.partial && last.status === 'succeeded') concerns.push(...ofLastWholeRun(standing));
  const isStopped = concerns.length > 0;
  concerns.push(...ofLateness(standing));
  if (last && !isStopped) {
    const { run, totals } = last;
    if (totals.rowsRejected > 0)
      concerns.push({ kind: 'rejects', message: `${plural(totals.rowsRejected, 'row')} rejected.`, run });
    if (totals.warningCount > 0)
      concerns.push({ kind: 'warnings', message: `${plural(totals.warningCount, 'warning')}.`, run });
    const failure = summaries.lastFailure(name, Date.now() - RECENT_MS);
    if (failure) concerns.push({ kind: 'recovered', message: 'It failed within the last 24 hours.', run: failure.run });
  }
  if (webhookProblem) concerns.push({ kind: 'webhook', message: webhookProblem, run: null });
  return concerns;
}
