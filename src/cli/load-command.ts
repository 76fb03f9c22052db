import { copy } from '../app/copy.js';
import type { CopyOptions } from '../app/registry.js';
import type { ResumeOptions } from '../app/resume.js';
import type { RunHooks, RunOptions } from '../app/run.js';
import { addDays } from '../core/days.js';
import { hideSecrets } from '../core/errors.js';
import { WOULD_SHRINK } from '../core/guards.js';
import { isPattern } from '../core/variables.js';
import type { Hooks } from '../engine/context.js';
import type { GivenInputs } from '../job/inputs.js';
import type { Report, TableEvent } from '../spi/report.js';
import { type RunHistory, withHistory } from '../state/history.js';
import { EXIT, interruptSignal, type Presentation, printError, printErrors, wasTerminated } from './exit.js';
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
    if (!options.dryRun) await alert(report, options.file, options, hooks);
    return report;
  });
}

export function resumeCommand({ json, logLevel, ...options }: ResumeOptions & Presentation): Promise<number> {
  return present({ json, logLevel, ...options }, async (hooks) => {
    let started = false;
    const onStart = () => {
      started = true;
    };
    const report = await (await import('../app/resume.js')).resume(options, { ...hooks, onStart });
    const from = await jobOf(report, options.state);
    // A run that had succeeded already has told so.
    if (from && (started || report.error)) await alert(report, from.file, options, hooks, from.flags?.var);
    return report;
  });
}

/** Undefined for a copy. */
function jobOf({ run }: Report, state: string | undefined) {
  const find = (history: RunHistory) => history.find(String(run))?.tables[0]?.task.from;
  return withHistory(state, find).catch(() => undefined);
}

/** Calls the job file's `on_failure` or `on_success`. The service sends its own. */
async function alert(report: Report, file: string, given: GivenInputs, hooks: Hooks, stored = {}): Promise<void> {
  if (report.status === 'interrupted' && !wasTerminated()) return;
  const [{ jobName, readWebhook }, { parseInputs }, { callWebhook, webhookFor }] = await Promise.all([
    import('../job/file.js'),
    import('../job/inputs.js'),
    import('../service/webhook.js'),
  ]);
  const inputs = { var: stored, date: report.date };
  try {
    inputs.var = { ...stored, ...parseInputs({ var: given.var }).var };
  } catch {
    // That is then the failure to tell of.
  }
  const url = readWebhook(file, webhookFor(report), inputs);
  const message = url && (await callWebhook(url, jobName(file), report));
  if (message) hooks.onEvent?.({ type: 'warning', table: jobName(file), message });
}

function backfillHint({ date = '', resumable }: Report, until: string): string {
  const stopped = `The backfill stopped at ${date}.`;
  if (!resumable) return `${stopped} To go on, run it again with --date ${date}`;
  return date === until
    ? `${stopped} That is its last day.`
    : `${stopped} After the resume, run it again with --date ${addDays(date, 1)}`;
}

/** An address with a password typed in it must be given again, and cannot be shown. Nor can a value that is withheld. */
async function resumeHint(report: Report, options: Partial<CopyOptions>): Promise<string> {
  const { run, tables } = report;
  const withheld = (await jobOf(report, options.state))?.flags?.withheld ?? [];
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
    ...withheld.map((flag) => `${flag}=VALUE`),
  ].join(' ');
}

async function present(
  { json, logLevel, until, ...options }: Partial<CopyOptions> & Presentation & Pick<RunOptions, 'until'>,
  start: (hooks: RunHooks) => Promise<Report>,
): Promise<number> {
  // When the rows go to standard output, everything else must keep out of it.
  const results = options.target === '-' && !options.dryRun ? process.stderr : process.stdout;
  const log = logLevel && logLevel !== 'silent' ? (await import('./log.js')).createLog(logLevel) : undefined;
  const rowsOnScreen = options.target === '-' && process.stdout.isTTY;
  const showsProgress = process.stderr.isTTY && !log && !rowsOnScreen && !options.dryRun;
  const progress = showsProgress ? new (await import('./progress.js')).ProgressBar() : undefined;

  let plans = 0;
  const onEvent = (event: TableEvent) => {
    log?.event(event);
    progress?.event(event);
    if (event.type === 'planned' && options.dryRun && !json)
      results.write((plans++ > 0 ? '\n' : '') + renderPlan(event.plan));
    if (event.type !== 'warning' || logLevel) return;
    progress?.clearLine();
    const alone = options.source && !options.rawTable && !isPattern(options.table);
    console.error(`warning: ${printable(alone ? event.message : `${event.table}: ${event.message}`)}`);
  };
  // The last day is shown as any run is.
  const onDay = (day: Report) => {
    if (json || options.dryRun || day.error || day.date === until) return;
    progress?.clearLine();
    results.write(`${day.date}\n${renderSummary(day)}\n`);
  };
  const report = await start({ signal: interruptSignal(), onEvent, onDay });
  progress?.stop();
  log?.report(report);

  const several = report.tables.length > 1;
  for (const { name, error, status, plan, warnings } of report.tables) {
    if (several && error && status === 'failed') printError(`${name}: ${error.message}`);
    if (status === 'planned' && !plan && !json) results.write(warnings.map((line) => `${printable(line)}\n`).join(''));
  }
  const isTold = several && report.tables.some(({ status, error }) => status === 'failed' && error === report.error);
  if (report.error && !isTold) printErrors(report.error);
  if (report.resumable) console.error(`To go on: ${printable(await resumeHint(report, options))}`);
  if (until && report.days && report.error) console.error(backfillHint(report, until));
  if (json) results.write(`${JSON.stringify(report, null, 2)}\n`);
  else if (report.status === 'succeeded' || (several && !options.dryRun))
    results.write((report.days ? `${report.date}\n` : '') + renderSummary(report));
  const code = exitCode(report);
  // A write that a stalled pipe never took would keep the process alive.
  if (code === EXIT.interrupted && options.target === '-') process.exit(code);
  return code;
}
