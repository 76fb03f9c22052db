import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { ConnectionPool } from '../spi/connection-pool.js';
import type { Plan } from '../spi/plan.js';
import { INTERRUPTED, type Report, type TableReport } from '../spi/report.js';
import { defaultParallel, SessionCap, sessionsFor } from '../spi/sessions.js';
import type { RunHistory, TableRecord } from '../state/history.js';
import type { Hooks, RunContext } from './context.js';
import { makePlan } from './make-plan.js';
import { type Company, Moments } from './moments.js';
import { withConnectors } from './open.js';
import { expandPattern, isUnlisted, unmatchedChildren } from './patterns.js';
import { copySchema, tablesBefore } from './schema-copy.js';
import { choicesOf, historyUnsaved, markFailed, TableRun } from './table-run.js';
import { type Entry, isPiped, type TableSpec } from './table-spec.js';

/** Sorts by time, and is safe in a file's name. */
export function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${time}-${randomBytes(3).toString('hex')}`;
}

function summary(run: string, records: TableRecord[], resumable: boolean, otherwise: 'planned' | 'succeeded'): Report {
  const placed = records.map(({ task, report }, position) => ({ report, order: task.order ?? position }));
  const tables = placed.toSorted((a, b) => a.order - b.order).map(({ report }) => report);
  const stopped =
    tables.find(({ status }) => status === 'interrupted') ?? tables.find(({ status }) => status === 'failed');
  const loaded = tables.filter(({ status }) => status === 'succeeded').length;
  const error =
    stopped?.status === 'interrupted' && loaded > 0
      ? { ...INTERRUPTED, message: `Interrupted after ${loaded} of ${tables.length} tables. The others are unchanged.` }
      : (stopped?.error ?? null);
  return { run, status: stopped?.status ?? otherwise, error, resumable, tables };
}

/** Runs each table that is not yet loaded, once those that it comes after are. A failure skips only its dependants. */
export class Run implements RunContext {
  readonly signal: AbortSignal;
  readonly pool: ConnectionPool;
  private readonly cap: SessionCap | undefined;
  private readonly moments: Moments;
  /** By position, whether the table was loaded. */
  private readonly outcomes: Promise<boolean>[] = [];
  private readonly listings: Promise<void>[] = [];
  private readonly started = new Map<TableSpec, TableRun>();
  private resumable = false;

  constructor(
    readonly id: string,
    private readonly entries: Entry[],
    readonly history: RunHistory,
    readonly hooks: Hooks,
  ) {
    this.signal = hooks.signal ?? new AbortController().signal;
    setMaxListeners(0, this.signal);
    const most = entries.find(({ record, dropped }) => !dropped && record.phase !== 'published')?.record.task.cap;
    this.cap = most ? new SessionCap(most) : undefined;
    this.pool = new ConnectionPool(most || entries[0]?.spec.options.maxSessions);
    const warn = (specs: TableSpec[], message: string) =>
      specs.flatMap((spec) => this.started.get(spec) ?? [])[0]?.warn(message);
    this.moments = new Moments(entries, { signal: this.signal, cap: this.cap, pool: this.pool, warn }, (position) =>
      this.listed(position),
    );
  }

  /** `name` is the job's, under which the history has the run. */
  async finish(name: string): Promise<Report> {
    const { id, entries, history } = this;
    history.start(id, name);
    this.save([...entries.keys()]);
    this.hooks.onStart?.(id);
    await Promise.all([...entries.keys()].map((position) => this.unloadedOf(position))).finally(() =>
      this.pool.clear(),
    );
    const records = entries.map(({ record }) => record);
    const tables = records.map(({ report }) => report);
    // A resume also spares the tables that are loaded.
    const partly = tables.some(({ status }) => status === 'succeeded') && tables.some(({ error }) => error);
    const report = summary(id, records, (this.resumable || partly) && !records.some(isPiped), 'succeeded');
    try {
      this.save([...entries.keys()]);
      history.finish(id, report.status, report.error);
    } catch (error) {
      const message = historyUnsaved(error);
      if (!tables[0]?.warnings.includes(message)) tables[0]?.warnings.push(message);
    }
    return report;
  }

  private at(position: number): Entry {
    return this.entries[position] as Entry;
  }

  private save(positions: number[]): void {
    this.history.saveTables(
      this.id,
      positions.map((position) => [position, this.at(position).record]),
    );
  }

  /** Gives the first of an entry's tables that was not loaded. A pattern's are known once its own position is done. */
  private async unloadedOf(position: number): Promise<TableReport | undefined> {
    await this.done(position);
    const all = [...this.entries.keys()].filter((at) => at === position || this.at(at).record.task.order === position);
    const loaded = await Promise.all(all.map((at) => this.done(at)));
    return this.entries[all[loaded.indexOf(false)] ?? -1]?.record.report;
  }

  private done(position: number): Promise<boolean> {
    this.outcomes[position] ??= this.runTable(position).finally(() => this.moments.leave(position));
    return this.outcomes[position];
  }

  /** As late as this, because the entries that a pattern comes after may make its tables. */
  private listed(position: number): Promise<void> {
    const list = async () => {
      const share = await this.cap?.take(1);
      const added = await this.pool.beside(1, () => expandPattern(this.entries, position, this.signal));
      share?.keep(0);
      try {
        this.save([...added, position]);
      } catch (error) {
        this.at(position).failure = error;
      }
      for (const at of added) void this.done(at);
    };
    this.listings[position] ??= list();
    return this.listings[position];
  }

  private async runTable(position: number): Promise<boolean> {
    const waiting = this.at(position);
    if (waiting.record.report.status === 'succeeded' || waiting.dropped) return true;
    const blockers = [
      ...(waiting.record.task.after ?? []).map((at) => this.unloadedOf(at)),
      ...tablesBefore(this.entries, position).map(async (at) =>
        (await this.done(at)) ? undefined : this.at(at).record.report,
      ),
    ];
    const blocker = (await Promise.all(blockers)).find(Boolean);
    const company = blocker ? undefined : await this.moments.companyOf(position);
    await (!blocker && isUnlisted(waiting.spec) ? this.listed(position) : this.listings[position]);
    const entry = this.at(position);
    const [{ spec }, { report }] = [entry, entry.record];
    if (!company) {
      const interrupted = blocker?.status === 'interrupted';
      report.status = interrupted ? 'interrupted' : 'skipped';
      report.error = interrupted ? INTERRUPTED : null;
      report.warnings = interrupted ? [] : [`Skipped, because ${blocker?.name} was not loaded.`];
      return false;
    }
    const { parallel = defaultParallel(), maxSessions = Infinity } = spec.options;
    const share = await this.cap?.take(
      spec.placement.exec ? 1 : Math.min(sessionsFor(parallel, company.enter ? 0 : 1), maxSessions),
    );
    const loads = tablesBefore(this.entries, position).map((at) => this.at(at));
    const table = new TableRun(this, position, { ...entry, loads }, company, share);
    this.started.set(spec, table);
    if (await table.finish().finally(() => share?.keep(0))) this.resumable = true;
    return !report.error;
  }
}

export async function planTable(spec: TableSpec, run: string, signal: AbortSignal, company?: Company): Promise<Plan> {
  const seat = await company?.enter?.();
  return withConnectors(spec, { run, signal }, (source, target) => {
    if (seat) source.share?.(seat);
    return makePlan({ run, spec, source, target, options: spec.options, seat, signal });
  });
}

/** Plans each table as things stand, and writes nothing. */
export async function planTables(entries: Entry[], hooks: Hooks): Promise<Report> {
  const run = newRunId();
  const signal = hooks.signal ?? new AbortController().signal;
  for (const [position, { spec }] of [...entries].entries())
    if (isUnlisted(spec)) await expandPattern(entries, position, signal);
  const moments = new Moments(entries, { signal, cap: undefined, warn() {} }, async () => {});
  for (const [position, { spec, record, failure, notes = [] }] of entries.entries()) {
    const { report } = record;
    if (spec.placement.step === 'typed') {
      report.warnings.push(`${report.name} is merged from the raw table, and is planned once that is loaded.`);
      continue;
    }
    if (spec.placement.exec) {
      const { exec, assertion } = spec.placement;
      report.method = assertion ? 'assert' : 'exec';
      const what = assertion ? 'must find no rows on the target' : 'runs on the target';
      report.warnings.push(`${report.name} ${what}: ${exec.join('; ')}`);
      continue;
    }
    try {
      if (failure) throw failure;
      if (spec.placement.step === 'schema') {
        const loads = tablesBefore(entries, position).map((at) => entries[at] as Entry);
        report.method = 'schema';
        await copySchema(spec, loads, { signal, warn: (message) => void report.warnings.push(message) });
        continue;
      }
      const made = await planTable(spec, run, signal, await moments.companyOf(position));
      const warnings = [...notes, ...(await unmatchedChildren(spec, signal)), ...made.warnings];
      const plan = spec.storable({ ...made, warnings });
      Object.assign(report, choicesOf(plan), { plan, warnings: plan.warnings });
      hooks.onEvent?.({ type: 'planned', plan, table: report.name });
    } catch (error) {
      markFailed(report, spec.explained(error), hooks.signal);
    }
    await moments.leave(position);
  }
  return summary(
    run,
    entries.map(({ record }) => record),
    false,
    'planned',
  );
}
