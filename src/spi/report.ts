import { BulkhaulError, hideSecrets, Mistakes, messageOf, type Side } from '../core/errors.js';
import type { Plan, SchemaChange } from './plan.js';

export type Status = 'planned' | 'succeeded' | 'failed' | 'skipped' | 'interrupted';

export interface Failure {
  code: string;
  /** Null for an interrupt, and for a fault of bulkhaul's own. */
  side: Side | null;
  /** One line, which ends with the remedy. */
  message: string;
  remedy: string | null;
  /** Present where the same work may succeed if it is only tried again. */
  retryable?: true;
  /** Where a job file has several, the message of each. */
  mistakes?: string[];
}

/** What a publish did to the target. */
export interface Changes {
  rowsInserted: number;
  rowsUpdated: number;
  rowsDeleted: number;
  /** Rows of the source that lost to a later row with their key. */
  rowsSuperseded: number;
}

export const NO_CHANGES: Changes = { rowsInserted: 0, rowsUpdated: 0, rowsDeleted: 0, rowsSuperseded: 0 };

/** Over these tables. A count is null if one of them lacks it. */
export function totalChanges(reports: Partial<Changes>[]): Record<keyof Changes, number | null> {
  const sum = (key: keyof Changes) =>
    reports.some((report) => report[key] === undefined)
      ? null
      : reports.reduce((total, report) => total + Number(report[key]), 0);
  return {
    rowsInserted: sum('rowsInserted'),
    rowsUpdated: sum('rowsUpdated'),
    rowsDeleted: sum('rowsDeleted'),
    rowsSuperseded: sum('rowsSuperseded'),
  };
}

/** A report that the first release stored has no changes. */
export interface TableReport extends Partial<Changes> {
  name: string;
  status: Status;
  error: Failure | null;
  rowsRead: number;
  /** The rows that were published: 0 unless the table succeeded. */
  rowsLoaded: number;
  rowsRejected: number;
  rejectsFile: string | null;
  cursor: string | null;
  /** The file or folder that was written, where the run gave it its name. */
  path?: string;
  /** Present where the publish added or widened columns. */
  schemaChanges?: SchemaChange[];
  /** Of the rows read, as uncompressed CSV. */
  bytes: number;
  seconds: number;
  method: string | null;
  split: { kind: string; by: string[]; chunks: number } | null;
  /** Why the method, the split and the snapshot were chosen. */
  reasons: { method: string; split: string; snapshot: string } | null;
  warnings: string[];
  /** Only in a dry run. */
  plan?: Plan;
}

export interface Report {
  /** Null where no run was started or found. */
  run: string | null;
  status: Status;
  error: Failure | null;
  /** Whether `resume` is the way to go on. */
  resumable: boolean;
  tables: TableReport[];
  /** Of a job's run, its date. */
  date?: string | undefined;
  /** Of a backfill, the report of each day. The other fields are those of the last. */
  days?: Report[];
}

export function emptyTableReport(name: string): TableReport {
  return {
    name: hideSecrets(String(name)),
    status: 'planned',
    error: null,
    rowsRead: 0,
    rowsLoaded: 0,
    rowsRejected: 0,
    ...NO_CHANGES,
    rejectsFile: null,
    cursor: null,
    bytes: 0,
    seconds: 0,
    method: null,
    split: null,
    reasons: null,
    warnings: [],
  };
}

export const INTERRUPTED: Failure = {
  code: 'interrupted',
  side: null,
  message: 'Interrupted. Nothing was published.',
  remedy: null,
};

/** The error of an attempt at a chunk that was told to stop, and had no fault of its own. */
export const STOPPED = 'Stopped.';

export function failureOf(error: unknown): Failure {
  if (error instanceof BulkhaulError)
    return {
      ...{ code: error.code, side: error.side, message: error.message, remedy: error.remedy ?? null },
      ...(error.retryable && { retryable: true }),
      ...(error instanceof Mistakes && { mistakes: error.all.map(({ message }) => message) }),
    };
  return {
    code: 'internal',
    side: null,
    message: `Unexpected failure: ${hideSecrets(messageOf(error))}`,
    remedy: null,
  };
}

/** What all of a table's chunks came to. */
interface Totals {
  rowsRead: number;
  rowsLoaded: number;
  rowsRejected: number;
  rejectsFile: string | null;
  bytes: number;
}

export type RunEvent =
  | { type: 'planned'; plan: Plan }
  /** Totals for the whole table. */
  | { type: 'progress'; rows: number; bytes: number }
  /** One attempt at a chunk has ended. */
  | { type: 'chunk'; chunk: number; attempt: number; rows: number; seconds: number; error?: string; worker?: string }
  /** Every chunk is staged, and the source is no longer needed. */
  | { type: 'publishing'; totals: Totals }
  | { type: 'published'; cursor?: string | undefined; changes?: Changes | undefined; path?: string | undefined }
  /** The run has stopped, and its staging stays for a resume. */
  | { type: 'kept'; chunks: number }
  | { type: 'warning'; message: string };

export type Listener = (event: RunEvent) => void;

/** As a run tells it, with the name of the table that it concerns. */
export type TableEvent = RunEvent & { table: string };
