import type Database from 'libsql';
import { codeOf, targetError } from '../core/errors.js';
import { mayBeAlive, thisProcess } from '../core/liveness.js';
import type { RunVariables } from '../core/variables.js';
import { sqlFile } from '../database/sql/quoting.js';
import type { GivenOptions } from '../spi/options.js';
import type { Plan, QualifiedName } from '../spi/plan.js';
import type { Failure, Status, TableReport } from '../spi/report.js';
import type { RunInputs } from '../spi/run-inputs.js';
import { openStateDatabase, stateFolder } from './database.js';
import { jobLock, type Lock } from './lock.js';
import { Notes, type Write } from './notes.js';
import { readPlan } from './saved-plan.js';

/** What `bulkhaul run` was given beside its file. */
export interface RunFlags extends RunInputs, Pick<GivenOptions, 'maxSessions' | 'queue' | 'snapshotScope'> {
  only?: string[] | undefined;
}

/** A table as a pattern found it. */
export interface Listed extends QualifiedName {
  visible: boolean;
  /** Those of the pattern's tables that inherit from it. */
  children?: string[] | undefined;
}

/** A table's part in a run of several. */
export interface Placement {
  name?: string | undefined;
  /** The positions of the tables that must have succeeded first. */
  after?: number[] | undefined;
  /** `schema` follows all the tables of its pattern, and copies what belongs to several of them. */
  step?: 'raw' | 'typed' | 'schema' | undefined;
  /** Statements to run on the target in place of a load, with their variables not yet put in. */
  exec?: string[] | undefined;
  /** They are one query, which must give no rows. */
  assertion?: boolean | undefined;
  /** They may run again where nobody knows whether they took effect. */
  repeatable?: boolean | undefined;
  /** The variables in its SQL, whose names stand for their values in a task and in a saved plan. */
  variables?: string[] | undefined;
  /** What `--var` gave. It may hold secrets, so no task has it. */
  values?: RunVariables | undefined;
  /** The job file and its entry, which a resume reads again. `listing` stands for what decides the patterns' tables. */
  from?: { file: string; entry: string; flags?: RunFlags; listing?: string } | undefined;
  listed?: Listed | undefined;
  /** The position of the pattern that it came from, where the report lists it. */
  order?: number | undefined;
  /** The sessions that all of the run's tables share. */
  cap?: number | undefined;
}

/** What it takes to run a table again. */
export interface Task extends Placement {
  options: GivenOptions;
  /** Stands for its SQL with the variables' values, where it has any. */
  sqlDigest?: string | undefined;
  /** What each address stood for, so that another given in its place can be checked. */
  identities: { source: string; target: string };
  /** The addresses that were stored without the password typed in them. */
  stripped: ('source' | 'target')[];
}

/** How far a table has got. */
export type Phase = 'new' | 'loading' | 'publishing' | 'published';

export interface TableRecord {
  task: Task;
  targetKey: string;
  phase: Phase;
  plan: Plan | null;
  report: TableReport;
}

interface AttemptRecord {
  chunk: number;
  attempt: number;
  rows: number;
  seconds: number;
  endedAt: string;
  error: string | null;
  worker: string | null;
}

export interface RunRecord {
  run: string;
  job: string;
  status: Status | 'running';
  error: Failure | null;
  startedAt: string;
  endedAt: string | null;
  /** Whether its process is, or was, on this machine. Elsewhere, only the target can tell if it is alive. */
  local: boolean;
  tables: TableRecord[];
}

type StoredRow = Record<string, string | number | null>;

const json = (value: unknown) => (value === null ? null : JSON.stringify(value));
const parsed = (text: unknown) => JSON.parse(String(text));
const now = () => new Date().toISOString();

const PUT_TABLE = 'INSERT OR REPLACE INTO run_tables VALUES (?, ?, ?, ?, ?, ?, ?)';
const ADD_ATTEMPT = 'INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)';
const PUT_RESULT = sqlFile('state/put-result.sql');
const KEEP_PART = `INSERT INTO earlier_parts
  SELECT id, started_by, status, cancelled, error, taken_at, ended_at, seconds FROM runs WHERE id = ?`;

function tableWrites(run: string, position: number, { task, targetKey, phase, plan, report }: TableRecord): Write[] {
  return [
    [PUT_TABLE, [run, position, json(task), targetKey, phase, json(plan), json(report)]],
    [PUT_RESULT, [run, position, Number(report.status === 'succeeded'), now()]],
  ];
}

/** A process id can be given out again, so this process knows its own runs by name. */
const runningHere = new Set<string>();

/** Runs, their plans and their chunks. What is staged or published is known by the target, never from here. */
export class RunHistory {
  private readonly opened: Database.Database | undefined;
  /** Without SQLite a load still runs. Whatever reads the history, or finishes a run in it, throws this. */
  private readonly missing: unknown;
  /** Of the job files whose runs this process has, by run. */
  private readonly locks = new Map<string, Lock>();
  private readonly notes: Notes | undefined;

  constructor(readonly folder: string) {
    try {
      this.opened = openStateDatabase(folder);
      this.notes = new Notes(this.opened, folder, [PUT_TABLE, PUT_RESULT, ADD_ATTEMPT]);
    } catch (error) {
      if (codeOf(error) !== 'missing_package') throw error;
      this.missing = error;
    }
  }

  private get database(): Database.Database {
    if (!this.opened) throw this.missing;
    return this.opened;
  }

  /** Records a new run, or that this process has taken up an old one. */
  start(run: string, job: string): void {
    if (this.missing) return;
    const { host, pid } = thisProcess();
    const [old] = this.database.prepare('SELECT file FROM runs WHERE id = ?').all([run]) as StoredRow[];
    if (old?.file) this.claim(run, String(old.file));
    runningHere.add(run);
    if (old) this.run(KEEP_PART, [run]);
    this.run(
      `INSERT INTO runs (id, job, status, started_at, taken_at, host, pid) VALUES (?, ?, 'running', ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET status = 'running', error = NULL, ended_at = NULL, started_by = NULL, cancelled = 0,
         taken_at = excluded.taken_at, host = excluded.host, pid = excluded.pid`,
      [run, job, now(), now(), host, pid],
    );
  }

  saveTable(run: string, position: number, record: TableRecord): void {
    this.saveTables(run, [[position, record]]);
  }

  /** Tables that run side by side share one wait for the disk. */
  async saveTableSoon(run: string, position: number, record: TableRecord): Promise<void> {
    if (this.missing) return;
    this.claimFileOf(run, record);
    this.noteTable(run, position, record);
    await this.notes?.saveSoon();
  }

  /** For what a resume can learn from the target, and so need not wait for the disk. */
  noteTable(run: string, position: number, record: TableRecord): void {
    this.notes?.add(`${run} ${position}`, () => tableWrites(run, position, record));
  }

  /** All of them or none: a resume would take a part of the list for the whole. */
  saveTables(run: string, tables: [position: number, record: TableRecord][]): void {
    if (this.missing) return;
    for (const [, record] of tables) this.claimFileOf(run, record);
    this.notes?.save(tables.map(([position, record]) => [`${run} ${position}`, tableWrites(run, position, record)]));
  }

  addAttempt(
    run: string,
    position: number,
    { chunk, attempt, rows, seconds, error, worker }: Omit<AttemptRecord, 'endedAt'>,
  ): void {
    const values = [run, position, chunk, attempt, rows, seconds, now(), error, worker];
    this.notes?.add(values, () => [[ADD_ATTEMPT, values]]);
  }

  finish(run: string, status: Status, error: Failure | null): void {
    runningHere.delete(run);
    this.run(
      `UPDATE runs SET status = ?, error = ?, ended_at = ?,
         seconds = seconds + unixepoch(?, 'subsec') - unixepoch(taken_at, 'subsec') WHERE id = ?`,
      [status, json(error), now(), now(), run],
    );
  }

  /** While a failed run waits for its retry, it keeps its job file and counts as running. A stop leaves it interrupted. */
  async hold(run: string, wait: () => Promise<unknown>): Promise<void> {
    const [row] = this.database.prepare('SELECT file FROM runs WHERE id = ?').all([run]) as StoredRow[];
    this.claim(run, String(row?.file));
    const mark = (status: RunRecord['status']) =>
      this.run('UPDATE runs SET status = ?, taken_at = ? WHERE id = ?', [status, now(), run]);
    mark('running');
    await wait().catch((error) => {
      mark('interrupted');
      throw error;
    });
    mark('failed');
  }

  find(run: string): RunRecord | undefined {
    return this.runs('id = ?', [run])[0];
  }

  /** The newest first. */
  list({ job, failed }: { job?: string | undefined; failed?: boolean | undefined }, limit: number): RunRecord[] {
    const condition = `(? IS NULL OR job = ?) ${failed ? "AND status <> 'succeeded'" : ''}`;
    return this.runs(condition, [job ?? null, job ?? null], limit).filter(
      ({ status }) => !failed || status !== 'running',
    );
  }

  /** The runs into the same places that started later. */
  successors({ run, startedAt }: RunRecord): RunRecord[] {
    const sameRoute = 'SELECT run FROM run_tables WHERE route IN (SELECT route FROM run_tables WHERE run = ?)';
    return this.runs(`started_at > ? AND id IN (${sameRoute})`, [startedAt, run]);
  }

  attempts(run: string, position: number): AttemptRecord[] {
    const sql = `SELECT chunk, attempt, rows, seconds, ended_at AS endedAt, error, worker FROM attempts
      WHERE run = ? AND position = ? ORDER BY chunk, rowid`;
    return this.database.prepare(sql).all([run, position]) as AttemptRecord[];
  }

  close(): void {
    this.notes?.close();
    for (const lock of this.locks.values()) lock.release();
    this.opened?.close();
  }

  /** The first table from a job file claims that file, and a run that cannot have it is forgotten. */
  private claimFileOf(run: string, { task }: TableRecord): void {
    if (!task.from || this.locks.has(run)) return;
    try {
      this.claim(run, task.from.file);
    } catch (error) {
      this.run('DELETE FROM runs WHERE id = ? AND id NOT IN (SELECT run FROM run_tables)', [run]);
      throw error;
    }
  }

  private claim(run: string, file: string): void {
    const lock = jobLock(this.folder, file);
    if (!lock.take()) throw targetError('run_in_progress', `${file} is already running`, 'Wait for it to end');
    this.locks.set(run, lock);
    // The lock was free, so these are dead, and would now look alive.
    this.run("UPDATE runs SET status = 'interrupted' WHERE file = ? AND status = 'running' AND id <> ?", [file, run]);
    this.run('UPDATE runs SET file = ? WHERE id = ?', [file, run]);
  }

  private isAlive({ id, file, host, pid }: StoredRow): boolean {
    if (file) return jobLock(this.folder, String(file)).isHeld();
    return pid === process.pid ? runningHere.has(String(id)) : mayBeAlive({ host: String(host), pid: Number(pid) });
  }

  private run(sql: string, values: unknown[]): void {
    this.database.prepare(sql).run(values);
  }

  private runs(condition: string, values: unknown[], limit = -1): RunRecord[] {
    const sql = `SELECT * FROM runs WHERE ${condition} ORDER BY started_at DESC LIMIT ${limit}`;
    const tables = this.database.prepare('SELECT * FROM run_tables WHERE run = ? ORDER BY position');
    return (this.database.prepare(sql).all(values) as StoredRow[]).map((row) => {
      const run = String(row.id);
      return {
        run,
        job: String(row.job),
        status: row.status === 'running' && !this.isAlive(row) ? 'interrupted' : (row.status as RunRecord['status']),
        error: parsed(row.error),
        startedAt: String(row.started_at),
        endedAt: row.ended_at as string | null,
        local: row.host === thisProcess().host,
        tables: (tables.all([run]) as StoredRow[]).map(({ task, route, phase, plan, report }) => ({
          task: parsed(task),
          targetKey: String(route),
          phase: phase as Phase,
          plan: plan === null ? null : readPlan(parsed(plan)),
          report: parsed(report),
        })),
      };
    });
  }
}

export async function withHistory<T>(
  state: string | undefined,
  use: (history: RunHistory) => Promise<T> | T,
): Promise<T> {
  const history = new RunHistory(stateFolder(state));
  try {
    return await use(history);
  } finally {
    history.close();
  }
}
