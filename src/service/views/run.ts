// What the API shows of a run. Here and beside it, each field is picked by name, so nothing that is later added to a
// record is served by accident.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { typeName } from '../../core/columns.js';
import type { Plan } from '../../spi/plan.js';
import { type Report, STOPPED, totalChanges } from '../../spi/report.js';
import type { TableRecord } from '../../state/history.js';
import type { RunSummary } from '../../state/run-summaries.js';
import type { Service } from '../service.js';

/** The counts that a running table has reached since it was last saved. */
function liveTotals({ runner, summaries }: Service, run: string) {
  const progress = runner.progressOf(run);
  if (!progress) return {};
  const counts = summaries
    .resultsOf(run)
    .map(
      ({ name, status, rowsRead, bytes }) => (status === 'planned' && progress.get(name)) || { rows: rowsRead, bytes },
    );
  const sum = (key: 'rows' | 'bytes') => counts.reduce((total, each) => total + each[key], 0);
  return { rowsRead: sum('rows'), bytes: sum('bytes') };
}

export function runView(service: Service, summary: RunSummary) {
  const { run, job, status, error, startedBy, startedAt, endedAt, seconds, parts, totals } = summary;
  const unfinished = status !== 'running' && status !== 'succeeded' && totals.tableCount > 0;
  const served = service.scheduler.jobs.get(job);
  const overtakenBy = (unfinished && service.summaries.overtakerOf(summary, !!served?.dated)) || null;
  return {
    ...{ run, job, status, error, startedBy, startedAt, endedAt, seconds, parts },
    date: served?.dated ? summary.date : null,
    ...totals,
    ...liveTotals(service, run),
    cancellable: !!service.runner.progressOf(run),
    resumable: unfinished && !overtakenBy && served?.problem === null,
    overtakenBy,
  };
}

function planView({ source, target, mode, write, split, snapshot, parallel, volume, increment, columns }: Plan) {
  return {
    ...{ source, target, into: write.into, mode, method: write.method, parallel },
    split: { kind: split.kind, by: split.by, chunks: split.chunks.length },
    reasons: { method: write.reason, split: split.reason, snapshot: snapshot.reason },
    estimatedRows: split.exactRows ?? volume.rows ?? null,
    cursor: increment ? { from: increment.from ?? null, to: increment.next ?? null } : null,
    columns: columns.map((column, position) => {
      const to = write.columns[position] ?? column;
      const [type, intoType] = [column, to].map((each) => each.declared ?? typeName(each.type));
      return { name: column.name, type, into: to.name, intoType };
    }),
  };
}

export function rejectsFileOf(stateFolder: string, run: string, position: number, { report, task }: TableRecord) {
  if (report.rejectsFile) return existsSync(report.rejectsFile) ? report.rejectsFile : undefined;
  // The first release wrote the file of a table that had too many, but did not name it in the report.
  const folder = task.options.rejectsDir ?? join(stateFolder, 'rejects');
  if (report.error?.code !== 'too_many_rejects' || !existsSync(folder)) return undefined;
  const name = readdirSync(folder).find((each) =>
    each.endsWith(`-${run}${position ? `-${position}` : ''}.rejects.csv`),
  );
  return name && join(folder, name);
}

/** A table's record says `planned` until it ends, and for ever if its process was killed. */
function tableStatus({ report, phase }: TableRecord, run: RunSummary['status']) {
  if (run === 'running' && report.status === 'planned') return phase === 'new' ? 'waiting' : 'running';
  if (report.status !== 'planned' && report.status !== 'interrupted') return report.status;
  if (run === 'running') return 'waiting';
  return run === 'cancelled' ? run : 'interrupted';
}

/** Null where only the target can tell: the publish is under way, or its answer never came. */
function isPublished({ phase, report, task }: TableRecord): boolean | null {
  if (phase !== 'publishing') return phase === 'published';
  return task.exec || report.status === 'planned' || report.error?.code === 'publish_unknown' ? null : false;
}

export function runDetail(service: Service, summary: RunSummary) {
  const { history, runner } = service;
  const { run } = summary;
  const tables = (history.find(run)?.tables ?? []).map((record, position) => {
    const { report, plan, phase, task } = record;
    const { name, error, warnings, method, rowsRejected, seconds, schemaChanges = [] } = report;
    const status = tableStatus(record, summary.status);
    const chunks = history.attempts(run, position);
    const live = report.status === 'planned' ? runner.progressOf(run)?.get(name) : undefined;
    return {
      ...{ position, name, status, phase, error, warnings, method, rowsRejected, seconds, schemaChanges },
      isLoad: !task.exec && task.step !== 'schema',
      published: isPublished(record),
      rowsRead: live?.rows ?? report.rowsRead,
      bytes: live?.bytes ?? report.bytes,
      rowsLoaded: status === 'succeeded' ? report.rowsLoaded : 0,
      ...totalChanges([report]),
      hasRejects: !!rejectsFileOf(history.folder, run, position, record),
      plan: plan && planView(plan),
      mayHaveMoreRejects: error?.code === 'too_many_rejects' && chunks.some((attempt) => attempt.error),
      chunks: chunks.map((attempt) => ({ ...attempt, stopped: attempt.error === STOPPED })),
    };
  });
  return { ...runView(service, summary), tables };
}

export function dryRunView({ status, error, date, tables }: Report) {
  return {
    ...{ status, error, date: date ?? null },
    tables: tables.map(({ name, status, error, method, warnings, plan }) => ({
      ...{ name, status, error, method },
      // Those of a statement quote it, and it may hold a password.
      warnings: method === 'exec' || method === 'assert' ? [] : warnings,
      plan: plan ? planView(plan) : null,
    })),
  };
}

export type RunView = ReturnType<typeof runView>;
export type RunDetail = ReturnType<typeof runDetail>;
export type PlanView = ReturnType<typeof planView>;
export type DryRunView = ReturnType<typeof dryRunView>;
