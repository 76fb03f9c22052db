import { type WithRows, withAddress } from '../connectors/rows/options.js';
import { usageError } from '../core/errors.js';
import { isPattern } from '../core/variables.js';
import type { Hooks } from '../engine/context.js';
import { checkPattern } from '../engine/patterns.js';
import { newRunId, planTable, planTables, Run } from '../engine/run.js';
import { markFailed } from '../engine/table-run.js';
import { entryOf, TableSpec } from '../engine/table-spec.js';
import type { Plan } from '../spi/plan.js';
import { emptyTableReport, type Report } from '../spi/report.js';
import { DEFAULT_CAP } from '../spi/sessions.js';
import { withHistory } from '../state/history.js';
import type { CopyOptions } from './registry.js';
import './registry.js';

/** Gives the plan that `copy` would follow, and writes nothing. Throws a BulkhaulError where `copy` would refuse. */
export async function plan(options: WithRows<CopyOptions>, hooks: Hooks = {}): Promise<Plan> {
  const given = withAddress(options);
  if (isPattern(given?.table))
    throw usageError('plan() takes one table, but a pattern has a plan for each table', 'Call copy with dryRun');
  const [spec] = TableSpec.steps({ ...given, dryRun: true });
  return planTable(spec as TableSpec, newRunId(), hooks.signal ?? new AbortController().signal);
}

/** Copies a table, a pattern of tables, a query or files. It reports a failure in its result, and does not throw. */
export async function copy(options: WithRows<CopyOptions>, hooks: Hooks = {}): Promise<Report> {
  const given = withAddress(options);
  const run = newRunId();
  const report = emptyTableReport(given?.table ?? given?.into ?? 'query');
  try {
    const cap = isPattern(given?.table) ? Number(given.maxSessions ?? DEFAULT_CAP) : undefined;
    const specs = TableSpec.steps(given, { cap });
    for (const spec of specs) checkPattern(spec);
    const entries = specs.map(entryOf);
    if (given.dryRun) return await planTables(entries, hooks);
    return await withHistory(given.state, (history) => new Run(run, entries, history, hooks).finish(report.name));
  } catch (error) {
    markFailed(report, error, hooks.signal);
    return { run, status: report.status, error: report.error, resumable: false, tables: [report] };
  }
}
