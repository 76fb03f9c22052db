// The refusals that every connector makes in the same words.

import { BulkhaulError, excerpt, type Lesson, sourceError, targetError } from './errors.js';
import { formatCount, plural } from './units.js';

export function targetNotEmpty(shown: string, modes = '--mode append or --mode replace'): BulkhaulError {
  return targetError('target_not_empty', `${shown} already holds data`, `Use ${modes}, or another target`);
}

export function emptySource(shown: string): BulkhaulError {
  return sourceError(
    'empty_source',
    `The source has no rows, so ${shown} was left as it is`,
    'Add --allow-empty if emptying it is right',
  );
}

export const WOULD_SHRINK = 'would_shrink';

/** In a smaller table, a large share can be a few rows. */
const GUARDED_ROWS = 1000;

type ShrinkLimits = { maxShrink?: number | undefined; allowEmpty: boolean };

const percentAllowed = ({ allowEmpty, maxShrink = allowEmpty ? 100 : 50 }: ShrinkLimits) => maxShrink;

/** Where this many rows remain, the loss of `lost` others is sure to be allowed. Infinity if no loss is. */
export const enoughToLose = (lost: number, limits: ShrinkLimits) => Math.ceil((100 * lost) / percentAllowed(limits));

/** A source that was cut short, or a pattern that matches too little, looks like one that has lost its rows. */
export function checkShrink(shown: string, before: number, after: number, limits: ShrinkLimits): void {
  const { allowEmpty } = limits;
  const maxShrink = percentAllowed(limits);
  if (before < GUARDED_ROWS || (after === 0 && allowEmpty) || 100 * (before - after) <= maxShrink * before) return;
  const counts = `from ${formatCount(before)} rows to ${formatCount(after)}`;
  throw sourceError(
    WOULD_SHRINK,
    `The load would shrink ${shown} ${counts}, by more than ${maxShrink}%`,
    'Nothing was published: check that the source is whole, and if it is, give --max-shrink 100%',
  );
}

export const CHECK_FAILED = 'check_failed';

export const checkFailed = (problem: string) =>
  targetError(CHECK_FAILED, problem, 'Nothing was published: correct the source, or the check');

/** A source that was delivered twice, or a join that multiplies, looks like one that has gained rows. */
export function checkGrowth(
  shown: string,
  before: number,
  after: number,
  { maxGrowth }: { maxGrowth?: number | undefined },
): void {
  if (maxGrowth === undefined || before === 0 || 100 * (after - before) <= maxGrowth * before) return;
  throw checkFailed(
    `--max-growth ${maxGrowth}%: the load would grow ${shown} from ${plural(before, 'row')} to ${formatCount(after)}`,
  );
}

export function reconcile(expected: number, actual: number, what: string): void {
  if (expected === actual) return;
  throw targetError(
    'count_mismatch',
    `${what} ${formatCount(actual)} rows where ${formatCount(expected)} were expected`,
    'Nothing was published: look for a trigger, rule or other session that drops or adds rows',
  );
}

export function totalRows(parts: { rows: number }[]): number {
  return parts.reduce((sum, { rows }) => sum + rows, 0);
}

export const SNAPSHOT_LOST = 'snapshot_lost';

/** The table must start again from a new snapshot, since going on would mix two moments. */
export function snapshotLost(why: string, cause?: unknown): BulkhaulError {
  return sourceError(
    SNAPSHOT_LOST,
    `The source's snapshot was lost: ${why}`,
    'Run when the table is quieter, or use --split none. If nothing writes to the table, use --snapshot none',
    cause,
  );
}

/** A server reads a snapshot for us, but not within a statement that writes. */
export const SNAPSHOT_REFUSED = 'snapshot_refused';

/** The table starts again because its run has gone over to a later snapshot. */
export const MOMENT_REPLACED = 'moment_replaced';

export function fileChanged(shown: string): BulkhaulError {
  const remedy = 'Run when nothing writes to it';
  return sourceError(SNAPSHOT_LOST, `${shown} has changed since it was listed`, remedy);
}

export function runInProgress(shown: string): BulkhaulError {
  return targetError('run_in_progress', `Another run is loading ${shown}`, 'Wait for it to end');
}

export function overtaken(shown: string): BulkhaulError {
  return targetError(
    'overtaken',
    `Another run has taken over ${shown} since this one was planned`,
    'Start a new copy if one is still needed',
  );
}

export const STALE_PLAN = 'stale_plan';

/** The table must be planned again, for a reason other than the source's snapshot. */
export function stalePlan(why: string, lesson?: Lesson): BulkhaulError {
  return new BulkhaulError(why, { code: STALE_PLAN, side: 'target', remedy: 'Run the copy again', lesson });
}

/** A row's values in these columns, which come first in it. */
export function showRow(columns: { name: string }[], row: (string | null)[]): string {
  return columns.map(({ name }, at) => `${name} = ${row[at] === null ? 'NULL' : excerpt(String(row[at]))}`).join(', ');
}

/** Some of `count` rows, for a message. */
export function showRows(columns: { name: string }[], rows: (string | null)[][], count: number): string {
  return `${count > rows.length ? 'for example ' : ''}${rows.map((row) => showRow(columns, row)).join('; ')}`;
}
