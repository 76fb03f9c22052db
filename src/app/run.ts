import { addDays } from '../core/days.js';
import { usageError } from '../core/errors.js';
import type { Hooks } from '../engine/context.js';
import { newRunId, planTables, Run } from '../engine/run.js';
import { entryOf, type TableSpec } from '../engine/table-spec.js';
import { type JobFile, readJobFile } from '../job/file.js';
import { checkDay, type GivenInputs, parseInputs } from '../job/inputs.js';
import { nearest } from '../job/keys.js';
import { noEffect } from '../spi/option.js';
import { failureOf, type Report } from '../spi/report.js';
import { withHistory } from '../state/history.js';
import { type JobChoices, specsOf } from './job-specs.js';
import { withRetries } from './retries.js';

export interface RunOptions extends JobChoices, GivenInputs {
  /** The path of a job file. */
  file: string;
  /** With `date`, the last day of a backfill, which makes a run for each day. */
  until?: string | undefined;
  state?: string | undefined;
}

export interface RunHooks extends Hooks {
  /** In a backfill, told the report of each day as it ends. */
  onDay?(report: Report): void;
}

/** Gives a warning for each `--set` that some loads do without. One that all do without is a mistake. */
function checkOverrides({ overrides }: JobFile, specs: TableSpec[]): string[] {
  return overrides.flatMap(({ label, entry, values }) => {
    const others = specs.filter(({ overrides: own }) => !own.includes(label));
    if (others.length === specs.length) throw noEffect(`--set ${label}`, 'on any entry that runs');
    const names = new Set(others.flatMap(({ placement: { exec, from } }) => (exec || !from ? [] : from.entry)));
    return entry || values.length === 0 || names.size === 0
      ? []
      : `--set ${label} does not apply to ${[...names].join(', ')}.`;
  });
}

function prepare(options: RunOptions) {
  const file = readJobFile(options.file, parseInputs(options));
  const names = file.entries.map(({ name }) => name);
  const undeclared = Object.keys(file.values).find((name) => !file.vars.includes(name));
  if (undeclared)
    throw usageError(
      `--var names ${undeclared}, which is not under vars in ${options.file}`,
      file.vars.length > 0 ? `The nearest is ${nearest(undeclared, file.vars)}` : 'Declare it there',
    );
  const { entry } = file.overrides.find(({ entry }) => entry && !names.includes(entry)) ?? {};
  if (entry && names.length > 0)
    throw usageError(`--set names "${entry}", which is not an entry`, `The nearest is ${nearest(entry, names)}`);
  const specs = specsOf(file, options);
  // One that switches its entry off has had its effect.
  const overrides = file.overrides.filter(({ key }) => key !== 'enabled');
  return { file, specs, warnings: checkOverrides({ ...file, overrides }, specs) };
}

/**
 * What a run of a job file would load, with its variables, overrides and date put in. It throws all of the file's
 * mistakes, and connects to nothing. An `exec` or `assert` entry is among them, with `placement.exec`.
 */
export const jobSpecs = (options: RunOptions): TableSpec[] => prepare(options).specs;

const unstarted = (error: unknown): Report => ({
  run: null,
  status: 'failed',
  error: failureOf(error),
  resumable: false,
  tables: [],
});

async function runOnce(options: RunOptions, hooks: Hooks): Promise<Report> {
  try {
    const { file, specs, warnings } = prepare(options);
    const [entries, { date }] = [specs.map(entryOf), file.inputs];
    for (const message of warnings) hooks.onEvent?.({ type: 'warning', table: file.name, message });
    if (options.dryRun) return { ...(await planTables(entries, hooks)), date };
    const { state, queue, set } = options;
    const report = await withHistory(state, (history) =>
      new Run(newRunId(), entries, history, hooks).finish(file.name),
    );
    return await withRetries({ ...report, date }, file, { state, queue, set, var: options.var }, hooks);
  } catch (error) {
    return unstarted(error);
  }
}

/** Gives the report of the last day that ran, with those of all. */
async function backfill(options: RunOptions, until: string, hooks: RunHooks): Promise<Report> {
  const { date: first } = options;
  checkDay(until, '--until');
  if (!first) throw usageError('--until needs the first day', 'Give it with --date');
  const { file, specs } = prepare(options);
  if (until < first) throw usageError(`--until ${until} is before --date ${first}`);
  if (!file.dated && !specs.some(({ isDated }) => isDated))
    throw noEffect('--until', `on a job that has neither \${date} nor a dated path`);
  const days: Report[] = [];
  for (let date = first; ; date = addDays(date, 1)) {
    const report = { ...(await runOnce({ ...options, date }, hooks)), date };
    days.push(report);
    hooks.onDay?.(report);
    if (report.error || date === until) return { ...report, days };
  }
}

/** Runs a job file. It reports a failure in its result, and does not throw. */
export async function run(options: RunOptions, hooks: RunHooks = {}): Promise<Report> {
  const until = options?.until;
  return until === undefined ? runOnce(options, hooks) : backfill(options, until, hooks).catch(unstarted);
}
