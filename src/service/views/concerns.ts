// Why a job needs a look.

import { DAY_MS } from '../../core/days.js';
import { plural } from '../../core/units.js';
import type { Failure } from '../../spi/report.js';
import type { RunSummaries, RunSummary, TableResult } from '../../state/run-summaries.js';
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
  dated: boolean;
  next: number | undefined;
  running: RunSummary | undefined;
  last: RunSummary | undefined;
}

const LATE_MS = 60_000;
/** How many days back a day that was not loaded is still named. */
const MISSED_DAYS = 7;
/** A run is overdue at so many times its usual length, but not before so many seconds. */
const [SLOW_FACTOR, SLOW_SECONDS] = [3, 600];
const LOOK_BACK_RUNS = 20;

function ofStopped({ run, status, error, totals }: RunSummary, { problem }: Standing): Concern[] {
  const { tableCount, tablesLoaded, failedTables } = totals;
  if (status === 'succeeded') return [];
  if (status === 'running')
    return error ? [{ kind: 'failed', message: `${error.message} It waits to be tried again.`, run }] : [];
  if (status !== 'failed') {
    const message = `It was ${status} with ${tablesLoaded} of ${plural(tableCount, 'table')} published.`;
    return [{ kind: status, message, run }];
  }
  // It never began, for a mistake in the file. If that is still there, it has a concern of its own.
  if (tableCount === 0 && error?.side === 'usage')
    return problem ? [] : [{ kind: 'missed', message: 'The job file is valid now, but its last run was missed.', run }];
  const [first, ...others] = failedTables;
  const also = others.length > 0 ? ` ${plural(others.length, 'more table')} failed.` : '';
  return [{ kind: 'failed', message: `${first ? `${first}: ` : ''}${error?.message}${also}`, run }];
}

/** Each table's last result. A run of some tables mends only those, so this goes back to the last run of all. */
function latestResults({ summaries, name }: Standing): TableResult[] {
  const runs = summaries.runs({ job: name }, LOOK_BACK_RUNS);
  const at = runs.findIndex(({ totals }) => !totals.partial && totals.tableCount > 0);
  const since = at >= 0 ? runs.slice(0, at + 1) : [...runs, ...summaries.runs({ job: name, whole: true }, 1)];
  const [names, entries] = [new Set<string>(), new Set<string | null>()];
  return since.flatMap(({ run }) => {
    const results = summaries
      .resultsOf(run)
      .filter((each) => (each.unlisted ? !entries.has(each.entry) : !names.has(each.name)));
    for (const result of results) {
      names.add(result.name);
      entries.add(result.entry);
    }
    return results;
  });
}

function ofUnloaded(results: TableResult[], { running }: Standing): Concern[] {
  const left = results.filter(({ loadedAt, run }) => !loadedAt && run !== running?.run);
  const message = `An earlier run did not load ${left.map(({ name }) => name).join(', ')}.`;
  return left[0] ? [{ kind: 'failed', message, run: left[0].run }] : [];
}

function ofMissedDays({ summaries, name, last }: Standing): Concern[] {
  const missed = summaries.missedDays(name, Date.now() - MISSED_DAYS * DAY_MS).filter(({ day }) => day !== last?.date);
  const message = `Not loaded in full: ${missed.map(({ day }) => day).join(', ')}.`;
  return missed[0] ? [{ kind: 'missed', message, run: missed[0].run }] : [];
}

const COUNTED = [
  { kind: 'rejects', field: 'rowsRejected', noun: 'rejected row' },
  { kind: 'warnings', field: 'warnings', noun: 'warning' },
] as const;

/** The total of each, with the run of the first load that has any. */
function ofRejectsAndWarnings(loads: Pick<TableResult, 'run' | 'rowsRejected' | 'warnings'>[]): Concern[] {
  return COUNTED.flatMap(({ kind, field, noun }) => {
    const first = loads.find((load) => load[field] > 0);
    const total = loads.reduce((sum, load) => sum + load[field], 0);
    return first ? [{ kind, message: `${plural(total, noun)}.`, run: first.run }] : [];
  });
}

function ofLateness({ summaries, name, next, running }: Standing): Concern[] {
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
  const results = last?.totals.partial ? latestResults(standing) : undefined;
  if (results && concerns.length === 0) concerns.push(...ofUnloaded(results, standing));
  if (standing.dated) concerns.push(...ofMissedDays(standing));
  const isStopped = concerns.length > 0;
  concerns.push(...ofLateness(standing));
  if (last && !isStopped) {
    const { rowsRejected, warningCount: warnings } = last.totals;
    concerns.push(...ofRejectsAndWarnings(results ?? [{ run: last.run, rowsRejected, warnings }]));
    const failure = summaries.lastFailure(name, Date.now() - DAY_MS);
    if (failure) concerns.push({ kind: 'recovered', message: 'It failed within the last 24 hours.', run: failure.run });
  }
  if (webhookProblem) concerns.push({ kind: 'webhook', message: webhookProblem, run: null });
  return concerns;
}
