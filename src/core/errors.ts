import type { ColumnType } from './columns.js';
import type { ErrorCode } from './error-codes.js';

export type Warn = (message: string) => void;

export type Side = 'usage' | 'source' | 'target';

interface Details {
  code: ErrorCode;
  side: Side;
  remedy?: string | undefined;
  /** Whether a new attempt at the same chunk can succeed. */
  retryable?: boolean;
  /** For the next plan, where the table is to start again. */
  lesson?: Lesson | undefined;
  cause?: unknown;
}

/** Every failure that we can explain. Its message is one line: the cause, then the remedy. */
export class BulkhaulError extends Error {
  override readonly name = 'BulkhaulError';
  /** The message without its remedy. */
  readonly problem: string;
  readonly code: ErrorCode;
  readonly side: Side;
  readonly remedy: string | undefined;
  readonly retryable: boolean;
  readonly lesson: Lesson | undefined;

  constructor(problem: string, { code, side, remedy, retryable = false, lesson, cause }: Details) {
    const sentence = hideSecrets(problem)
      .replace(/\s*[\r\n]\s*/g, ' ')
      .replace(/[.\s]+$/, '');
    super(remedy ? `${sentence}. ${remedy}.` : `${sentence}.`, { cause });
    this.problem = sentence;
    this.code = code;
    this.side = side;
    this.remedy = remedy;
    this.retryable = retryable;
    this.lesson = lesson;
  }
}

/** Several that were found at once. Its message is all of theirs. */
export class Mistakes extends BulkhaulError {
  constructor(readonly all: BulkhaulError[]) {
    super(all.map(({ message }) => message).join(' '), { code: 'bad_job', side: 'usage' });
  }
}

export function usageError(problem: string, remedy?: string): BulkhaulError {
  return new BulkhaulError(problem, { code: 'usage', side: 'usage', remedy });
}

/** For a failure that a retry can mend. */
export function passingError(side: Side, code: ErrorCode, problem: string, remedy?: string, cause?: unknown) {
  return new BulkhaulError(problem, { code, side, remedy, cause, retryable: true });
}

const on = (side: Side) => (code: ErrorCode, problem: string, remedy?: string, cause?: unknown) =>
  new BulkhaulError(problem, { code, side, remedy, cause });

/** For a failure that a retry cannot mend. */
export const [sourceError, targetError] = [on('source'), on('target')];

export function messageOf(error: unknown): string {
  // Node reports a host whose every address failed as an AggregateError with no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error or the SQLSTATE of a driver's. */
export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? '');
}

/** Shows a user's value inside a message: quoted, on one line, and short. */
export function excerpt(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

/** Hides what looks like a secret in text that repeats what the user typed. */
export function hideSecrets(text: string): string {
  return text
    .replace(/(:\/\/[^\s:/]*:)\S*@/g, '$1***@')
    .replace(/((?:password|passwd|passcode|\bpass|pwd|secret|token)=)[^\s']+/gi, '$1***');
}

/** What a plan that could not be carried out tells the table's next plan. Plain JSON. */
export interface Lesson {
  /** Why the server cannot move the rows by itself within a snapshot. */
  unpinnable?: string | undefined;
  /** Something beside the table's own chunks needs that snapshot. */
  shared?: boolean | undefined;
  /** The chunks made more storage containers than staging in the target's shape can have. */
  crowded?: boolean | undefined;
  /** Why an incremental load must read every row. */
  everything?: string | undefined;
  /** By the name of a target's column, the bytes of a value that was too long for it. */
  lengths?: Record<string, number> | undefined;
  /** By the name of a target's column, types that hold values which it does not. */
  needs?: [name: string, type: ColumnType][] | undefined;
}

export function joinLessons(earlier: Lesson, later: Lesson = {}): Lesson {
  const lengths = later.lengths ? { ...earlier.lengths, ...later.lengths } : earlier.lengths;
  return { ...earlier, ...later, lengths, needs: [...(earlier.needs ?? []), ...(later.needs ?? [])] };
}

/** Whatever is stored says which form it has. A later form may mean something else by the same fields. */
export function checkVersion(what: string, found: number, known: number, side: Side = 'target'): void {
  if (found <= known) return;
  const details = { code: 'newer_format', side, remedy: 'Upgrade bulkhaul' } as const;
  throw new BulkhaulError(`${what} was written by a newer version`, details);
}

/** For `.catch`: says how to get the right that was denied. */
export function ifDenied(remedy: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof BulkhaulError && error.code === 'permission_denied'
      ? targetError(error.code, error.problem, remedy, error)
      : error;
  };
}

export function missingPackage(name: string, cause: unknown): BulkhaulError {
  return new BulkhaulError(`The optional package ${name} cannot be loaded: ${messageOf(cause).split('\n')[0]}`, {
    code: 'missing_package',
    side: 'usage',
    remedy: `Install ${name} with npm install --include=optional where bulkhaul is installed`,
    cause,
  });
}

/** Loads an optional dependency, as in `importOptional('bullmq', () => import('bullmq'))`. */
export async function importOptional<T>(name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if (!['ERR_MODULE_NOT_FOUND', 'MODULE_NOT_FOUND'].includes(codeOf(error))) throw error;
    throw missingPackage(name, error);
  }
}
