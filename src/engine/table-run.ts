import { BulkhaulError, codeOf, joinLessons, type Lesson, messageOf } from '../core/errors.js';
import { MOMENT_REPLACED, SNAPSHOT_LOST, STALE_PLAN } from '../core/guards.js';
import { plural } from '../core/units.js';
import { substitute } from '../core/variables.js';
import { identityOf } from '../spi/address.js';
import type { Opening } from '../spi/connector.js';
import type { Errand, PlannedErrand, Runner } from '../spi/executor.js';
import type { GivenOptions, Options } from '../spi/options.js';
import type { Plan } from '../spi/plan.js';
import { capabilitiesOf, isPipe, registry } from '../spi/registry.js';
import { failureOf, INTERRUPTED, type RunEvent, type TableReport } from '../spi/report.js';
import { rewriteChunk, rewritePlan } from '../spi/secret-variables.js';
import { type Share, sessionsFor, streamsWithin } from '../spi/sessions.js';
import type { Placement, TableRecord } from '../state/history.js';
import { checkAssertion } from './assertion.js';
import { runnerHere } from './chunk-attempt.js';
import type { AttemptContext, RunContext } from './context.js';
import { checkRepeatable, runStatements } from './exec.js';
import { execute } from './execute.js';
import { makePlan } from './make-plan.js';
import type { Company } from './moments.js';
import { withConnectors } from './open.js';
import { unmatchedChildren } from './patterns.js';
import { Rejects } from './rejects.js';
import { isTransient } from './retry.js';
import { copySchema } from './schema-copy.js';
import type { Entry, TableSpec } from './table-spec.js';
import { templateOf } from './target-path.js';

/** What a thread needs to open a table for itself. */
export interface ThreadErrand {
  options: GivenOptions;
  placement: Placement;
  /** Where the run keeps this table's rejects. */
  stateFolder: string;
  position: number;
}

const RESTARTS = 2;
export function choicesOf({ name, write, split, snapshot }: Plan): Partial<TableReport> {
  return {
    name,
    method: write.method,
    split: { kind: split.kind, by: split.by, chunks: split.chunks.length },
    reasons: { method: write.reason, split: split.reason, snapshot: snapshot.reason },
  };
}

export const historyUnsaved = (error: unknown) => `The run's history could not be saved: ${messageOf(error)}.`;

export function markFailed(report: TableReport, error: unknown, signal: AbortSignal | undefined): void {
  const interrupted = signal?.aborted && codeOf(error) !== 'publish_unknown';
  report.status = interrupted ? 'interrupted' : 'failed';
  report.error = interrupted ? INTERRUPTED : failureOf(error);
  report.rowsLoaded = 0;
}

/** Takes one table from wherever its record says it is to its end, and keeps the record as it goes. */
export class TableRun {
  private readonly spec: TableSpec;
  private readonly record: TableRecord;
  private readonly report: TableReport;
  private readonly read = { rows: 0, bytes: 0 };
  private kept = false;
  private lesson: Lesson = {};

  constructor(
    private readonly run: RunContext,
    private readonly position: number,
    /** `loads` are the tables that a schema step follows. */
    private readonly entry: Entry & { loads: Entry[] },
    private readonly company: Company,
    /** Its part of the run's sessions, where those have a cap. */
    private readonly share: Share | undefined,
  ) {
    this.spec = entry.spec;
    this.record = entry.record;
    this.report = Object.assign(entry.record.report, { status: 'planned', error: null, warnings: [] });
  }

  /** Gives whether a resume is the way to go on. */
  async finish(): Promise<boolean> {
    const { report, record, entry } = this;
    const { signal } = this.run;
    const started = performance.now();
    let transient = false;
    try {
      this.note();
      for (const note of entry.notes ?? []) this.warn(note);
      signal.throwIfAborted();
      if (entry.failure) throw entry.failure;
      if (!record.plan) for (const note of await unmatchedChildren(this.spec, signal, this.run.pool)) this.warn(note);
      await this.loadWithRestarts();
    } catch (error) {
      transient = isTransient(error);
      if (record.phase === 'published') this.warn(messageOf(error));
      else markFailed(report, this.spec.explained(error), signal);
    }
    if (record.phase === 'published') {
      report.status = 'succeeded';
      report.rowsLoaded = report.rowsRead - report.rowsRejected;
    }
    // A resumed table has spent time before.
    report.seconds = Math.round(report.seconds * 1000 + performance.now() - started) / 1000;
    this.note();
    const worthResuming = this.kept || (transient && !!record.plan) || !!this.spec.placement.assertion;
    return report.status === 'interrupted' || (!!report.error && worthResuming);
  }

  private async loadWithRestarts(): Promise<void> {
    const { record, spec } = this;
    for (let restarts = record.plan ? -1 : 0; ; restarts++) {
      try {
        return await this.load();
      } catch (error) {
        const replaced = codeOf(error) === MOMENT_REPLACED;
        // Neither counts as a restart: a snapshot is replaced for other tables' sake, and a column can grow only so often.
        const outgrown = codeOf(error) === STALE_PLAN && !!(error as BulkhaulError).lesson?.needs;
        if (replaced || outgrown) restarts--;
        const lost =
          replaced || outgrown || ([SNAPSHOT_LOST, STALE_PLAN].includes(codeOf(error)) && restarts < RESTARTS);
        // An address that never answers is more likely wrong than busy.
        const { exec, assertion } = spec.placement;
        const unstarted = !record.plan && (!exec || assertion) && codeOf(error) !== 'connect_failed';
        const rewritable =
          (unstarted || record.plan?.write.ordered) && isTransient(error) && restarts < spec.options.retries;
        const again =
          (lost || rewritable) &&
          !record.plan?.write.unstaged &&
          !this.run.signal.aborted &&
          !isPipe(spec.addresses.source);
        if (!again || !(error instanceof BulkhaulError)) throw error;
        this.lesson = joinLessons(this.lesson, error.lesson);
        this.warn(`${error.problem}. Starting the table again.`);
        Object.assign(record, { plan: null, phase: 'new' });
        this.save();
      }
    }
  }

  private async load(): Promise<void> {
    const { spec, record, share, company, emit, warn, count } = this;
    const { id, signal, history, hooks, pool } = this.run;
    const options = { ...spec.options, maxSessions: share?.count ?? spec.options.maxSessions };
    const { exec, assertion } = spec.placement;
    const onTarget = { address: spec.addresses.target, options, signal, warn };
    if (exec) return assertion ? this.assert(String(exec[0]), onTarget) : this.exec(exec, onTarget);
    if (spec.placement.step === 'schema') return this.copySchema();
    const errand = { options, addresses: spec.addresses, hasTypedPassword: spec.task.stripped.length > 0 };
    for (const executor of registry.executors) executor.check?.(errand);
    const from = record.phase;
    const seat = from === 'new' || from === 'loading' ? await company.enter?.() : undefined;
    return withConnectors(spec, { run: id, options, signal, warn, pool }, async (source, target) => {
      if (seat) source.share?.(seat);
      const plan = record.plan
        ? this.resumed(record.plan, options)
        : await makePlan({ run: id, spec, source, target, options, seat, signal, lesson: this.lesson });
      if (!record.plan) plan.warnings.push(...company.warnings);
      const rejects = new Rejects(plan, options, history.folder, this.position);
      const context = { plan, options, source, staging: target.staging(plan), rejects };
      const attemptHere = runnerHere(context).run;
      const runner = await this.runnerFor(errand, context, attemptHere);
      try {
        await this.announce(plan);
        const save = () => this.saveSoon().catch(this.warnOfState);
        const isPiped = identityOf(spec.addresses.source) === '-';
        await pool.beside(this.unpooled(plan, runner.run === attemptHere), () =>
          execute({ ...context, runner, signal, emit, warn, count, save, isPiped, sleep: hooks.sleep }, from),
        );
      } finally {
        Object.assign(this.report, rejects.written);
        await runner.close?.();
      }
    });
  }

  /** How many sessions a load may open past the run's pool. */
  private unpooled({ parallel, write }: Plan, here: boolean): number {
    const ofTarget = write.capacity && !capabilitiesOf(this.spec.addresses.target).pooled;
    return ofTarget || !here ? sessionsFor(parallel, 0) : 0;
  }

  private resumed(saved: Plan, { parallel, maxSessions }: Options): Plan {
    const plan = rewritePlan(saved, this.spec.secrets.reveal);
    if (!parallel || plan.write.ordered) return plan;
    const allowed = Math.max(streamsWithin(maxSessions), plan.parallel);
    return { ...plan, parallel: Math.min(parallel, allowed, plan.split.chunks.length) };
  }

  private async runnerFor(errand: Errand, context: AttemptContext, attemptHere: Runner['run']): Promise<Runner> {
    const { spec, position } = this;
    const planned: PlannedErrand = {
      ...errand,
      plan: context.plan,
      joinable: !!context.source.join,
      attemptHere,
      forThread: {
        options: spec.given,
        placement: spec.placement,
        stateFolder: this.run.history.folder,
        position,
      } satisfies ThreadErrand,
      forWorker: { ...spec.task, options: { ...spec.task.options, queue: undefined } },
      conceal: (request) => ({
        ...request,
        plan: spec.storable(request.plan),
        chunk: rewriteChunk(request.chunk, spec.secrets.conceal),
      }),
    };
    for (const executor of registry.executors) {
      const runner = await executor.open(planned);
      if (runner) return runner;
    }
    throw new Error('No executor takes the table');
  }

  /** The plan is saved before any row moves. */
  private async announce(plan: Plan): Promise<void> {
    const { record, company } = this;
    const isNew = record.phase === 'new';
    Object.assign(this.read, { rows: 0, bytes: 0 });
    record.plan = this.spec.storable(plan);
    Object.assign(this.report, choicesOf(record.plan));
    if (isNew) record.phase = 'loading';
    this.share?.keep(sessionsFor(plan.parallel, company.enter ? 0 : 1));
    await this.saveSoon();
    this.emit({ type: 'planned', plan: record.plan });
    if (isNew) for (const message of plan.warnings) this.warn(message);
  }

  private async copySchema(): Promise<void> {
    const { id, signal, pool } = this.run;
    this.report.method = 'schema';
    await pool.beside(2, () => copySchema(this.spec, this.entry.loads, { run: id, signal, warn: this.warn }));
    this.emit({ type: 'published' });
  }

  private async assert(query: string, opening: Opening): Promise<void> {
    this.report.method = 'assert';
    await this.run.pool.beside(1, () => checkAssertion(substitute(query, this.spec.placement.values), opening));
    this.emit({ type: 'published' });
  }

  private async exec(statements: string[], opening: Opening): Promise<void> {
    const { spec, record, report } = this;
    report.method = 'exec';
    if (record.phase === 'published') return;
    if (record.phase === 'publishing' && !spec.placement.repeatable) checkRepeatable(report.name, statements);
    record.phase = 'publishing';
    this.save();
    const { pool } = this.run;
    // The statements may change what a login starts with, such as a role's search path.
    await pool
      .beside(1, () => runStatements(statements, opening, spec.placement.values).finally(() => pool.clear()))
      .catch((error) => {
        if (!opening.signal.aborted && !['connection_lost', 'timeout'].includes(codeOf(error))) record.phase = 'new';
        throw error;
      });
    this.emit({ type: 'published' });
  }

  private readonly count = (rows: number, bytes: number) => {
    const { read, report } = this;
    read.rows += rows;
    read.bytes += bytes;
    // After a failure, the report still says how far the read got.
    if (rows > 0) Object.assign(report, { rowsRead: read.rows, bytes: read.bytes });
    this.emit({ type: 'progress', ...read });
  };

  private readonly emit = (told: RunEvent) => {
    const { record, report } = this;
    const { id, history, hooks } = this.run;
    const event = this.masked(told);
    if (event.type === 'warning') {
      report.warnings.push(event.message);
      // It may tell why the table is waiting.
      this.note();
    }
    if (event.type === 'chunk')
      history.addAttempt(id, this.position, { ...event, error: event.error ?? null, worker: event.worker ?? null });
    if (event.type === 'published') {
      const path = templateOf(this.spec.addresses.target) ? record.plan?.write.into : event.path;
      Object.assign(report, event.changes, { cursor: event.cursor ?? report.cursor }, path && { path });
      const schemaChanges = record.plan?.write.table?.schemaChanges;
      if (schemaChanges?.length) report.schemaChanges = schemaChanges;
    }
    if (event.type === 'publishing') Object.assign(report, event.totals, { rowsLoaded: 0 });
    if (event.type === 'publishing' || event.type === 'published') {
      record.phase = event.type;
      // Only a table's target can say later that it was published.
      if (event.type === 'published' && !record.plan?.write.table) this.unlessStateFails(() => this.save());
      else this.note();
    }
    hooks.onEvent?.({ ...event, table: report.name });
    if (event.type !== 'kept') return;
    this.kept = true;
    this.warn(`Staging keeps ${plural(event.chunks, 'finished chunk')} until this run is resumed or another starts.`);
  };

  private masked(event: RunEvent): RunEvent {
    const { spec } = this;
    if (event.type === 'warning') return { ...event, message: spec.told(event.message) };
    return event.type === 'chunk' && event.error ? { ...event, error: spec.told(event.error) } : event;
  }

  readonly warn = (message: string): void => this.emit({ type: 'warning', message });

  private save(): void {
    this.run.history.saveTable(this.run.id, this.position, this.record);
  }

  private saveSoon(): Promise<void> {
    return this.run.history.saveTableSoon(this.run.id, this.position, this.record);
  }

  private note(): void {
    this.run.history.noteTable(this.run.id, this.position, this.record);
  }

  /** Once rows are moving, the target has the truth, and a history that cannot be written must not undo their load. */
  private unlessStateFails(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.warnOfState(error);
    }
  }

  private readonly warnOfState = (error: unknown): void => {
    const message = historyUnsaved(error);
    if (!this.report.warnings.includes(message)) this.warn(message);
  };
}
