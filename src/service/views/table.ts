// One table across its job's runs.

import type { TableResult } from '../../state/run-summaries.js';
import type { Service } from '../service.js';
import { median, unusualBeside, WINDOW } from './usual.js';

const MOST_NIGHTS = 500;
const TOLERANCES = {
  rowsLoaded: { factor: 2, noise: 10 },
  seconds: { factor: 2, noise: 5 },
  // One night that was missed only just doubles it.
  ageSeconds: { factor: 1.5, noise: 600 },
};

export type Gauged = keyof typeof TOLERANCES;

function statusOf({ status, runStatus }: TableResult) {
  if (status !== 'planned') return status;
  return runStatus === 'running' ? 'running' : 'interrupted';
}

/** The oldest first. A night's age is that of the rows which it found in the target. */
export function tableView({ summaries }: Service, job: string, name: string) {
  const earlier: Record<Gauged, number[]> = { rowsLoaded: [], seconds: [], ageSeconds: [] };
  let lastLoadedAt: string | null = null;
  const nights = summaries
    .nightsOf(job, name, MOST_NIGHTS)
    .toReversed()
    .map((result) => {
      const { run, startedAt, loadedAt, rowsLoaded, rowsRejected, rowsInserted, rowsUpdated, rowsDeleted, seconds } =
        result;
      const ageSeconds = lastLoadedAt
        ? Math.max(Date.parse(loadedAt ?? startedAt) - Date.parse(lastLoadedAt), 0) / 1000
        : null;
      lastLoadedAt = loadedAt ?? lastLoadedAt;
      function judge(figure: Gauged, value: number | null): number | null {
        if (value === null) return null;
        const usual = unusualBeside(value, earlier[figure], TOLERANCES[figure]);
        earlier[figure].push(value);
        return usual;
      }
      const unlike = {
        rowsLoaded: judge('rowsLoaded', loadedAt ? rowsLoaded : null),
        seconds: judge('seconds', loadedAt ? seconds : null),
        ageSeconds: judge('ageSeconds', ageSeconds),
      };
      return {
        ...{ run, status: statusOf(result), startedAt, loadedAt, seconds, ageSeconds, unlike },
        ...{ rowsLoaded, rowsRejected, rowsInserted, rowsUpdated, rowsDeleted },
      };
    });
  return { job, name, nights };
}

/** Each table's last load, beside what was usual before it. */
export function tablesView({ summaries }: Service, job: string) {
  return summaries.lastLoads(job).map(({ name, loadedAt, rowsLoaded, seconds }) => {
    const before = summaries.recentLoads(job, name, WINDOW + 1).slice(1);
    const usual = (figure: 'rowsLoaded' | 'seconds') => median(before.map((load) => load[figure])) ?? null;
    return { name, loadedAt, rowsLoaded, seconds, usualRows: usual('rowsLoaded'), usualSeconds: usual('seconds') };
  });
}

export type TableView = ReturnType<typeof tableView>;
export type TablesView = ReturnType<typeof tablesView>;
