import { copy } from '../app/copy.js';
import type { CopyOptions } from '../app/registry.js';
import type { ResumeOptions } from '../app/resume.js';
import type { RunOptions } from '../app/run.js';
import { hideSecrets } from '../core/errors.js';
import { WOULD_SHRINK } from '../core/guards.js';
import type { Hooks } from '../engine/context.js';
import type { Report, TableEvent } from '../spi/report.js';
import { type RunHistory, withHistory } from '../state/history.js';
import { EXIT, interruptSignal, type Presentation, printError, wasTerminated } from './exit.js';
import { renderPlan } from './render-plan.js';
import { renderSummary } from './render-summary.js';
import { printable } from './text.js';

function exitCode({ status, error, tables }: Report): number {
  if (status === 'interrupted') return EXIT.interrupted;
  if (!error) return EXIT.done;
  if (error.code === 'contents_differ') return EXIT.different;
  const started = tables.some((table) => table.status === 'succeeded');
  return error.side === 'usage' && !started ? EXIT.usage : EXIT.failed;
}

export function copyCommand({ json, logLevel, ...options }: CopyOptions & Presentation): Promise<number> {
  return present({ json, logLevel, ...options }, (hooks) => copy(options, hooks));
}

export function runCommand({ json, logLevel, ...options }: RunOptions & Presentation): Promise<number> {
  return present({ json, logLevel, ...options }, async (hooks) => {
    const report = await (await import('../app/run.js')).run(options, hooks);
    return options.dryRun ? report : alerted(report, hooks, async () => options.file);
  });
}

export function resumeCommand({ json, logLevel, ...options }: ResumeOptions & Presentation): Promise<number> {
  return present({ json, logLevel, ...options }, async (hooks) => {
    const report = await (await import('../app/resume.js')).resume(options, hooks);
    const fileOf = (history: RunHistory) => history.find(String(report.run))?.tables[0]?.task.from?.file;
    return alerted(report, hooks, () => withHistory(options.state, fileOf).catch(() => undefined));
  });
}

/** Calls the job file's `on_failure`. The service sends its own. */
async function alerted(report: Report, hooks: Hooks, fileOf: () => Promise<string | undefined>): Promise<Report> {
  const file = (report.status === 'failed' || (report.status === 'interrupted' && wasTerminated())) && (await fileOf());
  if (!file) return report;
  const { jobName, readWebhook } = await import('../job/file.js');
  const url = readWebhook(file);
  const message = url && (await (await import('../service/webhook.js')).callWebhook(url, jobName(file), report));
  if (message) hooks.onEvent?.({ type: 'warning', table: jobName(file), message });
  return report;
}

/** An address with a password typed in it must be given again, and cannot be shown. */
function resumeHint({ run, tables }: Report, options: Partial<CopyOptions>): string {
  const typed = (['source', 'target'] as const).filter(
    (side) => hideSecrets(options[side] ?? '') !== (options[side] ?? ''),
  );
  const state = options.state ? [`--state '${options.state.replaceAll("'", "'\\''")}'`] : [];
  const shrink = tables.some(({ error }) => error?.code === WOULD_SHRINK) ? ['--max-shrink 100%'] : [];
  return [
    'bulkhaul resume',
    run,
    ...shrink,
    ...state,
    ...typed.map((side) => `--${side} ${side.toUpperCase()}_ADDRESS`),
  ].join(' ');
}

async function present(
  { json, logLevel, ...options }: Partial<CopyOptions> & Presentation,
  start: (hooks: Hooks) => Promise<Report>,
): Promise<number> {
  // When the rows go to standard output, everything else must keep out of it.
  const results = options.target === '-' && !options.dryRun ? process.stderr : process.stdout;
  const log = logLevel && logLevel !== 'silent' ? (await import('./log.js')).createLog(logLevel) : undefined;
  const rowsOnScreen = options.target === '-' && process.stdout.isTTY;
  const showsProgress = process.stderr.isTTY && !log && !rowsOnScreen && !options.dryRun;
  const progress = showsProgress ? new (await import('./progress.js')).ProgressBar() : undefined;

  const onEvent = (event: TableEvent) => {
    log?.event(event);
    progress?.event(event);
    if (event.type === 'planned' && options.dryRun && !json) results.write(renderPlan(event.plan));
    if (event.type !== 'warning' || logLevel || options.dryRun) return;
    progress?.clearLine();
    const alone = options.source && !options.rawTable && !/[*?]/.test(options.table ?? '');
    console.error(`warning: ${printable(alone ? event.message : `${event.table}: ${event.message}`)}`);
  };
  const report = await start({ signal: interruptSignal(), onEvent });
  progress?.stop();
  log?.report(report);

  const several = report.tables.length > 1;
  for (const { name, error, status, plan, warnings } of report.tables) {
    if (several && error && status === 'failed') printError(`${name}: ${error.message}`);
    if (status === 'planned' && !plan && !json) results.write(warnings.map((line) => `${printable(line)}\n`).join(''));
  }
  if (report.error && (!several || report.status === 'interrupted')) printError(report.error.message);
  if (report.resumable) console.error(`To go on: ${printable(resumeHint(report, options))}`);
  if (json) results.write(`${JSON.stringify(report, null, 2)}\n`);
  else if (report.status === 'succeeded' || (several && !options.dryRun)) results.write(renderSummary(report));
  const code = exitCode(report);
  // A write that a stalled pipe never took would keep the process alive.
  if (code === EXIT.interrupted && options.target === '-') process.exit(code);
  return code;
}
