// What the service reads of past runs. None of it opens a plan, so it stays quick over months of them.

import type Database from 'libsql';
import { sqlFile } from '../database/sql/quoting.js';
import type { Changes, Failure, Status } from '../spi/report.js';
import { jobLock } from './lock.js';

export type StartedBy = 'command' | 'schedule' | 'catch_up' | 'request' | 'restart' | 'retry';

/** From a run's start, or a resume of it, to its next stop. */
export interface RunPart {
  status: 'running' | 'succeeded' | 'failed' | 'interrupted' | 'cancelled';
  error: Failure | null;
  startedBy: StartedBy;
  startedAt: string;
  endedAt: string | null;
  seconds: number;
}

interface RunTotals extends Record<keyof Changes, number | null> {
  tableCount: number;
  tablesLoaded: number;
  failedTables: string[];
  rowsRead: number;
  rowsLoaded: number;
  rowsRejected: number;
  bytes: number;
  warningCount: number;
  /** It took only some of the job's entries. */
  partial: boolean;
}

/** As its last part left it. Its seconds are those of all parts. */
export interface RunSummary extends RunPart {
  run: string;
  job: string;
  date: string | null;
  parts: RunPart[];
  totals: RunTotals;
}

interface RunFilter {
  run?: string | undefined;
  job?: string | undefined;
  /** Only the runs that started before this one. */
  before?: string | undefined;
  status?: 'succeeded' | 'running' | undefined;
  /** Only those that took all of the job's entries. */
  whole?: true | undefined;
}

/** One table in one run. */
export interface TableResult extends Record<'rowsInserted' | 'rowsUpdated' | 'rowsDeleted', number | null> {
  run: string;
  name: string;
  entry: string | null;
  /** 1 for a pattern whose tables were not yet listed. */
  unlisted: number;
  warnings: number;
  status: Status;
  runStatus: Status | 'running';
  startedAt: string;
  loadedAt: string | null;
  rowsRead: number;
  rowsLoaded: number;
  rowsRejected: number;
  bytes: number;
  seconds: number;
}

interface StoredPart extends Omit<RunPart, 'startedAt' | 'startedBy'> {
  startedBy: StartedBy | null;
  takenAt: string;
  cancelled: number;
}

interface StoredSummary extends Pick<RunSummary, 'run' | 'job' | 'date' | 'startedAt' | 'totals'> {
  file: string;
  parts: StoredPart[];
  last: StoredPart;
}

const SUMMARIES = sqlFile('state/run-summaries.sql');
const RESULTS = sqlFile('state/table-results.sql');
const OVERTAKER = sqlFile('state/overtaker.sql');
const LAST_FAILURE = sqlFile('state/last-failure.sql');
const MISSED_DAYS = sqlFile('state/missed-days.sql');
const LAST_LOADS = sqlFile('state/last-loads.sql');
const CONDITIONS: Record<keyof RunFilter, string> = {
  run: 'id = ?',
  job: 'job = ?',
  before: '(started_at, id) < (SELECT started_at, id FROM runs WHERE id = ?)',
  status: 'status = ?',
  whole: 'NOT EXISTS (SELECT 1 FROM table_results WHERE run = id AND position = 0 AND partial = ?)',
};

const rounded = (seconds: number) => Math.round(seconds * 1000) / 1000;

function partOf(stored: StoredPart, before: StoredPart | undefined, isAlive: boolean): RunPart {
  const { status, error, startedBy, takenAt, endedAt, cancelled } = stored;
  const stopped = !isAlive && (status === 'running' || status === 'interrupted');
  const worked = stored.seconds - (before?.seconds ?? 0);
  return {
    status: stopped ? (cancelled ? 'cancelled' : 'interrupted') : status,
    error,
    startedBy: startedBy ?? 'command',
    // The wait for a retry takes the run anew.
    startedAt: endedAt ? new Date(Date.parse(endedAt) - worked * 1000).toISOString() : takenAt,
    endedAt,
    seconds: rounded(worked + (isAlive ? (Date.now() - Date.parse(takenAt)) / 1000 : 0)),
  };
}

export class RunSummaries {
  private readonly statements = new Map<string, Database.Statement>();

  constructor(
    private readonly database: Database.Database,
    private readonly folder: string,
  ) {}

  /** Those of job files, the newest first. */
  runs(filter: RunFilter, limit: number): RunSummary[] {
    const given = Object.entries(filter).filter(([, value]) => value !== undefined);
    const conditions = given.map(([key]) => ` AND ${CONDITIONS[key as keyof RunFilter]}`).join('');
    const chosen = `SELECT * FROM runs WHERE file IS NOT NULL${conditions} ORDER BY started_at DESC, id DESC LIMIT ?`;
    const values = [...given.map(([, value]) => (value === true ? 1 : value)), limit];
    return this.all<{ summary: string }>(`WITH chosen AS (${chosen})\n${SUMMARIES}`, values).map(({ summary }) => {
      const { file, parts: earlier, last, ...run }: StoredSummary = JSON.parse(summary);
      const isAlive = last.status === 'running' && jobLock(this.folder, file).isHeld();
      const current = partOf(last, earlier.at(-1), isAlive);
      const parts = [...earlier.map((part, at) => partOf(part, earlier[at - 1], false)), current];
      return { ...current, ...run, parts, seconds: rounded(parts.reduce((sum, { seconds }) => sum + seconds, 0)) };
    });
  }

  /** The job's run that was last started or resumed. */
  lastTaken(job: string): string | undefined {
    const sql = 'SELECT id FROM runs WHERE job = ? AND file IS NOT NULL ORDER BY taken_at DESC, rowid DESC LIMIT 1';
    return this.all<{ id: string }>(sql, [job])[0]?.id;
  }

  resultsOf(run: string): TableResult[] {
    return this.all(`${RESULTS} WHERE run = ? ORDER BY position`, [run]);
  }

  /** The newest first. */
  nightsOf(job: string, table: string, limit: number): TableResult[] {
    const sql = `${RESULTS} WHERE result.job = ? AND name = ? AND is_load = 1 ORDER BY started_at DESC LIMIT ?`;
    return this.all(sql, [job, table, limit]);
  }

  /** Those that succeeded, the newest first. */
  recentLoads(job: string, table: string, limit: number): Pick<TableResult, 'rowsLoaded' | 'seconds'>[] {
    const sql = `SELECT rows_loaded AS rowsLoaded, seconds FROM table_results
      WHERE job = ? AND name = ? AND is_load = 1 AND loaded_at IS NOT NULL ORDER BY loaded_at DESC LIMIT ?`;
    return this.all(sql, [job, table, limit]);
  }

  lastLoads(job: string): Pick<TableResult, 'name' | 'loadedAt' | 'rowsLoaded' | 'seconds'>[] {
    return this.all(LAST_LOADS, [job]);
  }

  lastFailure(job: string, since: number): { run: string; at: string } | undefined {
    return this.all<{ run: string; at: string }>(LAST_FAILURE, [job, new Date(since).toISOString()])[0];
  }

  missedDays(job: string, since: number): { day: string; run: string }[] {
    return this.all(MISSED_DAYS, [job, new Date(since).toISOString()]);
  }

  /** A later run whose rows a resume of this one would undo. */
  overtakerOf({ run, startedAt }: RunSummary, isDated: boolean): string | undefined {
    return this.all<{ run: string }>(OVERTAKER, [run, startedAt, Number(isDated)])[0]?.run;
  }

  private all<Found>(sql: string, values: unknown[]): Found[] {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement.all(values) as Found[];
  }
}
