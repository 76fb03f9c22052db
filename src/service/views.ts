// What the API shows. Each field is picked by name, so nothing that is later added to a record is served by accident.

import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { typeName } from '../core/columns.js';
import { zoneOf } from '../job/schedule.js';
import type { Plan } from '../spi/plan.js';
import { type Status, totalChanges } from '../spi/report.js';
import type { TableRecord } from '../state/history.js';
import type { RunSummary } from '../state/service-state.js';
import type { ServedJob } from './job-folder.js';
import type { Service } from './service.js';

const RECENT_RUNS = 20;

export function runView({ runner }: Service, summary: RunSummary) {
  const { run, job, status, error, startedBy, startedAt, endedAt, seconds, reports } = summary;
  const progress = runner.progressOf(run);
  const live = reports.map((report) => ({ ...report, ...liveCounts(report, progress?.get(report.name)) }));
  const sum = (key: 'rowsRead' | 'rowsLoaded' | 'rowsRejected' | 'bytes') =>
    live.reduce((total, report) => total + report[key], 0);
  const named = (wanted: Status) => reports.filter((report) => report.status === wanted).map(({ name }) => name);
  return {
    ...{ run, job, status, error, startedBy, startedAt, endedAt, seconds },
    ...{
      rowsRead: sum('rowsRead'),
      rowsLoaded: sum('rowsLoaded'),
      rowsRejected: sum('rowsRejected'),
      bytes: sum('bytes'),
    },
    ...totalChanges(reports),
    tableCount: reports.length,
    tablesLoaded: named('succeeded').length,
    failedTables: named('failed'),
    cancellable: !!progress,
    resumable: status !== 'running' && status !== 'succeeded' && reports.length > 0,
  };
}

function liveCounts({ status }: { status: Status }, progress: { rows: number; bytes: number } | undefined) {
  return progress && status === 'planned' ? { rowsRead: progress.rows, bytes: progress.bytes } : {};
}

export function jobView(service: Service, { name, file, problem }: ServedJob) {
  const { state, scheduler, runner } = service;
  const next = scheduler.nextOf(name);
  const [success] = state.runs({ job: name, status: 'succeeded' }, 1);
  return {
    name,
    schedule: file?.schedule ? { cron: file.schedule.cron, timezone: zoneOf(file.schedule) } : null,
    nextRunAt: file?.schedule && next !== undefined ? new Date(next).toISOString() : null,
    lastSuccessAt: success?.endedAt ?? null,
    problem,
    webhookProblem: (Object.values(file?.webhooks ?? {}).some(Boolean) && runner.webhookProblems.get(name)) || null,
    runs: state.runs({ job: name }, RECENT_RUNS).map((summary) => runView(service, summary)),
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

/** A table that failed for too many rejects has its file too, though its report does not name it. */
export function rejectsFileOf(stateFolder: string, run: string, position: number, { report, task }: TableRecord) {
  if (report.rejectsFile) return existsSync(report.rejectsFile) ? report.rejectsFile : undefined;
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

export function runDetail(service: Service, summary: RunSummary) {
  const { history, runner } = service;
  const { run } = summary;
  const tables = (history.find(run)?.tables ?? []).map((record, position) => {
    const { report, plan } = record;
    const { name, error, warnings, method, rowsRead, rowsLoaded, rowsRejected, bytes, seconds } = report;
    return {
      ...{ position, name, status: tableStatus(record, summary.status), error, warnings, method },
      ...{ rowsRead, rowsLoaded, rowsRejected, bytes, seconds },
      ...totalChanges([report]),
      ...liveCounts(report, runner.progressOf(run)?.get(name)),
      hasRejects: !!rejectsFileOf(history.folder, run, position, record),
      plan: plan && planView(plan),
      chunks: history.attempts(run, position),
    };
  });
  return { ...runView(service, summary), tables };
}
