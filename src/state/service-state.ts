import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type Database from 'libsql';
import { codeOf } from '../core/errors.js';
import type { Failure } from '../spi/report.js';
import { openStateDatabase } from './database.js';
import { RunSummaries, type StartedBy } from './run-summaries.js';

const OF_A_RUN = ['attempts', 'earlier_parts', 'table_results', 'run_tables'];

/** Finds the run in the name of a rejects file or a work folder. */
const OWNER = /(\d{8}-\d{6}-[0-9a-f]{6})(?:-\d+)?(?:\.rejects\.csv(?:\.partial)?)?$/;

/** What the service keeps beside the history: its schedules, and why each run was started and stopped. */
export class ServiceState {
  readonly summaries: RunSummaries;
  private readonly database: Database.Database;

  constructor(readonly folder: string) {
    this.database = openStateDatabase(folder);
    this.summaries = new RunSummaries(this.database, folder);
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

  /** As `settle` was last given it. */
  lastSchedule(job: string): string | undefined {
    const [row] = this.database.prepare('SELECT schedule FROM schedules WHERE job = ?').all([job]);
    return (row as { schedule: string } | undefined)?.schedule;
  }

  sealedWebhook(job: string): string | undefined {
    const [row] = this.database.prepare('SELECT sealed FROM last_webhooks WHERE job = ?').all([job]);
    return (row as { sealed: string } | undefined)?.sealed;
  }

  keepWebhook(job: string, sealed: string | undefined): void {
    if (sealed) this.database.prepare('INSERT OR REPLACE INTO last_webhooks VALUES (?, ?)').run([job, sealed]);
    else this.database.prepare('DELETE FROM last_webhooks WHERE job = ?').run([job]);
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
      for (const rows of [...OF_A_RUN.map((table) => `${table} WHERE run`), 'runs WHERE id'])
        this.database.prepare(`DELETE FROM ${rows} IN (SELECT value FROM json_each(?))`).run([JSON.stringify(runs)]);
    });
    remove();
  }

  close(): void {
    this.database.close();
  }
}
