import { usageError } from '../core/errors.js';
import { formatCount } from '../core/units.js';
import { type RunHistory, type RunRecord, withHistory } from '../state/history.js';
import { EXIT, printFailure } from './exit.js';
import { describeChanges } from './render-summary.js';
import { duration, printable, table } from './text.js';

interface RunsOptions {
  run?: string | undefined;
  job?: string;
  failed?: boolean;
  json?: boolean;
  state?: string;
}

const SHOWN_RUNS = 50;

const summaryOf = ({ tables, local: _, ...run }: RunRecord) => ({ ...run, tables: tables.map(({ report }) => report) });
const time = (iso: string) => `${iso.slice(0, 19).replace('T', ' ')} UTC`;

function renderList(runs: RunRecord[]): string {
  if (runs.length === 0) return 'No runs.\n';
  const rows = runs.map(({ run, job, status, error, startedAt, tables }) => [
    run,
    time(startedAt),
    job,
    status,
    formatCount(tables.reduce((sum, { report }) => sum + (report.status === 'succeeded' ? report.rowsLoaded : 0), 0)),
    duration(tables.reduce((sum, { report }) => sum + report.seconds, 0)),
    error?.code ?? '',
  ]);
  return table([['Run', 'Started', 'Job', 'Status', 'Rows', 'Time', 'Error'], ...rows], [4, 5]);
}

function renderDetail(record: RunRecord, history: RunHistory): string {
  const tables = record.tables.map(({ plan, report }, position) => {
    const facts = [
      ...(plan
        ? [
            ['Source', plan.source],
            ['Target', `${plan.write.into}${plan.write.table ? ` in ${plan.target}` : ''}`],
            ['Mode', plan.mode],
          ]
        : []),
      ...(report.reasons
        ? [
            ['Method', `${report.method}: ${report.reasons.method}`],
            ['Split', `${report.split?.kind}: ${report.reasons.split}`],
          ]
        : []),
      ['Rows', `${formatCount(report.rowsRead)} read, ${formatCount(report.rowsRejected)} rejected`],
      ...(report.status === 'succeeded' && plan && describeChanges(report)
        ? [['Changes', describeChanges(report)]]
        : []),
      ...(report.rejectsFile ? [['Rejects', report.rejectsFile]] : []),
      ...(report.cursor ? [['Cursor', report.cursor]] : []),
      ...report.warnings.map((warning) => ['Warning', warning]),
      ...(report.error ? [['Error', report.error.message]] : []),
    ];
    const attempts = history
      .attempts(record.run, position)
      .map(({ chunk, attempt, rows, seconds, endedAt, worker, error }) => [
        String(chunk),
        String(attempt),
        formatCount(rows),
        duration(seconds),
        time(endedAt),
        [worker && `On ${worker}.`, error].filter(Boolean).join(' '),
      ]);
    const chunks = table([['Chunk', 'Attempt', 'Rows', 'Time', 'Ended', 'Notes'], ...attempts], [0, 1, 2, 3], '  ');
    return `\n${printable(report.name)}\n${table(facts, [], '  ')}${attempts.length > 0 ? `\n${chunks}` : ''}`;
  });
  return renderList([record]) + tables.join('');
}

function output({ run, json, ...filter }: RunsOptions, history: RunHistory): string {
  const asJson = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
  if (!run) {
    const runs = history.list(filter, SHOWN_RUNS);
    return json ? asJson({ runs: runs.map(summaryOf) }) : renderList(runs);
  }
  const record = history.find(run);
  if (!record) throw usageError(`${history.folder} has no run ${run}`, 'List them with bulkhaul runs');
  const tables = record.tables.map(({ plan, report }, at) => ({ ...report, plan, chunks: history.attempts(run, at) }));
  return json ? asJson({ ...summaryOf(record), tables }) : renderDetail(record, history);
}

export async function runsCommand(options: RunsOptions): Promise<number> {
  try {
    process.stdout.write(await withHistory(options.state, (history) => output(options, history)));
    return EXIT.done;
  } catch (error) {
    return printFailure(error, options.json);
  }
}
