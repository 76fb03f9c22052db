import { copy } from '../app/copy.js';
import type { Report } from '../app/report.js';
import type { Listener } from '../core/events.js';
import type { CopyOptions } from '../core/options.js';
import { renderPlan } from './render-plan.js';
import { renderSummary } from './render-summary.js';
import { printable } from './text.js';

export interface CommandOptions extends CopyOptions {
  json?: boolean;
  logLevel?: string;
}

const EXIT = { done: 0, failed: 1, usage: 2, interrupted: 130 };

function exitCode({ status, error }: Report): number {
  if (status === 'interrupted') return EXIT.interrupted;
  if (!error) return EXIT.done;
  return error.side === 'usage' ? EXIT.usage : EXIT.failed;
}

/** The first signal stops the run cleanly. A second is for when that takes too long. */
function interruptSignal(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => (interrupt.signal.aborted ? process.exit(EXIT.interrupted) : interrupt.abort()));
  }
  return interrupt.signal;
}

export async function copyCommand({ json, logLevel, ...options }: CommandOptions): Promise<number> {
  // When the rows go to standard output, everything else must keep out of it.
  const results = options.target === '-' && !options.dryRun ? process.stderr : process.stdout;
  const log = logLevel && logLevel !== 'silent' ? (await import('./log.js')).createLog(logLevel) : undefined;
  const rowsOnScreen = options.target === '-' && process.stdout.isTTY;
  const showsProgress = process.stderr.isTTY && !log && !rowsOnScreen && !options.dryRun;
  const progress = showsProgress ? new (await import('./progress.js')).Progress() : undefined;

  const onEvent: Listener = (event) => {
    log?.event(event);
    progress?.event(event);
    if (event.type === 'planned' && options.dryRun && !json) results.write(renderPlan(event.plan));
    if (event.type !== 'warning' || logLevel || options.dryRun) return;
    progress?.clearLine();
    console.error(`warning: ${printable(event.message)}`);
  };
  const report = await copy(options, { signal: interruptSignal(), onEvent });
  progress?.stop();
  log?.report(report);

  if (report.error) console.error(`error: ${printable(report.error.message)}`);
  if (json) results.write(`${JSON.stringify(report, null, 2)}\n`);
  else if (report.status === 'succeeded') results.write(renderSummary(report));
  const code = exitCode(report);
  // A write that a stalled pipe never took would keep the process alive.
  if (code === EXIT.interrupted && options.target === '-') process.exit(code);
  return code;
}
