import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type Database from 'libsql';
import { codeOf } from '../core/errors.js';
import { sqlFile } from '../database/sql/quoting.js';
import type { Failure, TableReport } from '../spi/report.js';
import { openStateDatabase } from './database.js';
import { jobLock } from './lock.js';

export type StartedBy = 'command' | 'schedule' | 'catch_up' | 'request' | 'restart' | 'retry';

export interface RunSummary {
  run: string;
  job: string;
  status: 'running' | 'succeeded' | 'failed' | 'interrupted' | 'cancelled';
  error: Failure | null;
  startedBy: StartedBy;
  startedAt: string;
  endedAt: string | null;
  /** Without the time that it lay stopped. */
  seconds: number;
  reports: Omit<TableReport, 'reasons' | 'warnings'>[];
}

export interface RunFilter {
  run?: string | undefined;
  job?: string | undefined;
  /** Only the runs that started before this one. */
  before?: string | undefined;
  status?: 'succeeded' | 'running' | undefined;
}

type StoredSummary = Omit<RunSummary, 'error' | 'reports'> & {
  error: string | null;
  reports: string;
  takenAt: string;
  file: string;
  cancelled: number;
};

const SUMMARIES = sqlFile('state/run-summaries.sql');
const CONDITIONS: Record<keyof RunFilter, string> = {
  run: 'id = ?',
  job: 'job = ?',
  before: '(started_at, id) < (SELECT started_at, id FROM runs WHERE id = ?)',
  status: 'status = ?',
};

/** Finds the run in the name of a rejects file or a work folder. */
const OWNER = /(\d{8}-\d{6}-[0-9a-f]{6})(?:-\d+)?(?:\.rejects\.csv(?:\.partial)?)?$/;

/** What the service keeps beside the history: its schedules, and why each run was started and stopped. */
export class ServiceState {
  private readonly database: Database.Database;

  constructor(readonly folder: string) {
    this.database = openStateDatabase(folder);
  }

  runs(filter: RunFilter, limit: number): RunSummary[] {
    const given = Object.entries(filter).filter(([, value]) => value !== undefined);
    const conditions = given.map(([key]) => ` AND ${CONDITIONS[key as keyof RunFilter]}`).join('');
    const sql = `${SUMMARIES}${conditions} ORDER BY started_at DESC, id DESC LIMIT ?`;
    const rows = this.database.prepare(sql).all([...given.map(([, value]) => value), limit]) as StoredSummary[];
    return rows.map(({ file, takenAt, cancelled, ...row }) => {
      const running = row.status === 'running' && jobLock(this.folder, file).isHeld();
      const stopped = !running && (row.status === 'running' || row.status === 'interrupted');
      return {
        ...row,
        status: stopped ? (cancelled ? 'cancelled' : 'interrupted') : row.status,
        error: JSON.parse(String(row.error)),
        seconds: Math.round(row.seconds * 1000 + (running ? Date.now() - Date.parse(takenAt) : 0)) / 1000,
        reports: JSON.parse(row.reports),
      };
    });
  }

  adopt(run: string, file: string, by: StartedBy): void {
    this.database.prepare('UPDATE runs SET file = ?, started_by = ? WHERE id = ?').run([file, by, run]);
  }

  /** For a run that could not be resumed, so that it is not tried again at each start. */
  giveUp(run: string, error: Failure): void {
    const sql = "UPDATE runs SET status = 'failed', error = ?, ended_at = ? WHERE id = ?";
    this.database.prepare(sql).run([JSON.stringify(error), new Date().toISOString(), run]);
  }

  markCancelled(run: string): void {
    this.database.prepare('UPDATE runs SET cancelled = 1 WHERE id = ?').run([run]);
  }

  /** The moment up to which the job's firings are dealt with. For a new or changed schedule, that is now. */
  settledAt(job: string, schedule: string): number {
    const sql = 'SELECT settled_at FROM schedules WHERE job = ? AND schedule = ?';
    const [row] = this.database.prepare(sql).all([job, schedule]) as { settled_at: string }[];
    if (row) return Date.parse(row.settled_at);
    const now = Date.now();
    this.settle(job, schedule, now);
    return now;
  }

  settle(job: string, schedule: string, at: number): void {
    const values = [job, schedule, new Date(at).toISOString()];
    this.database.prepare('INSERT OR REPLACE INTO schedules VALUES (?, ?, ?)').run(values);
  }

  /** The runs, copies too, that nothing has touched since that moment. */
  olderThan(moment: number): { run: string; status: string }[] {
    const sql = 'SELECT id AS run, status FROM runs WHERE coalesce(ended_at, taken_at) < ?';
    return this.database.prepare(sql).all([new Date(moment).toISOString()]) as { run: string; status: string }[];
  }

  /** The files go first, so that none is left with no run to lead to it. A user's own rejects folder is left alone. */
  async forget(runs: string[]): Promise<void> {
    const gone = new Set(runs);
    for (const folder of ['rejects', 'work'].map((name) => join(this.folder, name))) {
      const names = await readdir(folder).catch((error) => (codeOf(error) === 'ENOENT' ? [] : Promise.reject(error)));
      for (const name of names.filter((each) => gone.has(OWNER.exec(each)?.[1] ?? '')))
        await rm(join(folder, name), { recursive: true, force: true });
    }
    const remove = this.database.transaction(() => {
      for (const rows of ['attempts WHERE run', 'run_tables WHERE run', 'runs WHERE id'])
        this.database.prepare(`DELETE FROM ${rows} IN (SELECT value FROM json_each(?))`).run([JSON.stringify(runs)]);
    });
    remove();
  }

  close(): void {
    this.database.close();
  }
}
