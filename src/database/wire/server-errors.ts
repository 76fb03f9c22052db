import type { Socket } from 'node:net';
import type { ErrorCode } from '../../core/error-codes.js';
import { BulkhaulError, codeOf, messageOf, passingError, type Side, type Warn } from '../../core/errors.js';
import type { ConnectionPool } from '../../spi/connection-pool.js';
import type { Row } from '../../spi/session.js';
import { TlsRefusal } from './tls.js';

export interface Server extends Tracing {
  shown: string;
  side: Side;
  /** How long a statement may go without a byte in either direction. */
  timeoutMs: number;
  /** Hears of a wait for a lock. */
  warn?: Warn | undefined;
  pool?: ConnectionPool | undefined;
  /** The id of the run that its sessions work for. */
  run?: string | undefined;
  /** The user accepts that a source's policies hide rows. */
  enableRowSecurity?: boolean | undefined;
  /** A database in a file is opened so that it can be written, and made if need be. */
  writes?: boolean;
  /** The sessions run SQL that the user wrote, so they keep the user's locale. */
  runsUsersSql?: boolean;
  /** The locale that they take instead, for SQL that was written for another server. */
  locale?: string | undefined;
}

/** Locks, deadlocks, lost races, a changed cluster, and resources that come back. */
const TRANSIENT = /^(40|55V03|55P03|53000|53300|25000|V1003)/;

export const ROW_REFUSED = 'row_refused';

/** The server has answered, and will not do it however often it is asked. */
export const isRefusal = (error: unknown): error is BulkhaulError => error instanceof BulkhaulError && !error.retryable;

/** For `.catch` around a look at a catalogue that may be closed to the user. */
export function ifRefused(error: unknown): undefined {
  if (!isRefusal(error)) throw error;
}

/** The server gave no answer, so the statement may or may not have taken effect. */
export const isUnanswered = ({ code }: BulkhaulError) => code === 'connection_lost' || code === 'timeout';

export const stateOf = (error: unknown) => (error as { sqlState?: string } | undefined)?.sqlState ?? codeOf(error);

/** Explains why a connection could not be opened. */
export function connectError(error: unknown, { shown, side }: Server): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const state = stateOf(error);
  const message = messageOf(error);
  const explain = (problem: string, code: ErrorCode, remedy: string) =>
    new BulkhaulError(`${problem}: ${message}`, {
      code,
      side,
      remedy,
      retryable: code === 'connect_failed',
      cause: error,
    });
  if (error instanceof TlsRefusal) return explain(`Cannot connect securely to ${shown}`, 'tls_failed', error.remedy);
  if (state.startsWith('28') || /password/i.test(message))
    return explain(`${shown} refused the login`, 'login_refused', 'Check the user and password in the address');
  if (state === '3D000' || /Unknown database|to database/.test(message))
    return explain(`Cannot open ${shown}`, 'database_not_found', "Check the database's name");
  if (/TLS|SSL|certificate|secure conn/.test(message))
    return explain(`Cannot connect securely to ${shown}`, 'tls_failed', "Check the address's TLS settings");
  return explain(`Cannot connect to ${shown}`, 'connect_failed', 'Check the host and port, and that the server is up');
}

/** Explains a failed statement by its SQLSTATE. An error without one came from the connection. */
export function statementError(error: unknown, { shown, side }: Server): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const state = stateOf(error);
  const { detail, hint, where } = error as { detail?: string; hint?: string; where?: string };
  // PostgreSQL names the column of a value that COPY could not read only here.
  const column = /^COPY .*?, (column .*)/s.exec(where ?? '')?.[1];
  const message = [messageOf(error), detail, column && `At ${column}`].filter(Boolean).join('. ');
  const explain = (code: ErrorCode, remedy = hint?.replace(/\.$/, '')) =>
    new BulkhaulError(`${shown}: ${message}`, { code, side, remedy, retryable: TRANSIENT.test(state), cause: error });
  if (!/^[\dA-DF-Z][\dA-Z]{4}$/.test(state) || /^(08|57P0|57V0|70100|V1001)/.test(state))
    return passingError(
      side,
      'connection_lost',
      `The connection to ${shown} was lost: ${message}`,
      'Run the copy again',
      error,
    );
  if (state === '42501') return explain('permission_denied', 'Grant the user that right');
  if (['42P01', '42V01', '42S02'].includes(state)) return explain('table_not_found');
  return explain(side === 'target' && /^2[23]/.test(state) ? ROW_REFUSED : 'statement_failed');
}

export const silence = ({ shown, side }: Server, ms: number) =>
  passingError(side, 'timeout', `${shown} has been silent for ${ms / 1000} s`, 'Raise --timeout if it was only busy');

/** Ends a connection on which we have waited too long. Unread bytes mean that it is the server that waits. */
export function watchSilence(
  socket: Socket,
  server: Server,
  waiting: () => boolean,
  giveUp = (error: BulkhaulError) => void socket.destroy(error),
): void {
  socket.setTimeout(server.timeoutMs).on('timeout', () => {
    if (!waiting()) return;
    // Then it is we who keep the server waiting.
    if (socket.isPaused()) socket.setTimeout(server.timeoutMs);
    else giveUp(silence(server, server.timeoutMs));
  });
}

/** A statement and what came of it, for doctor's report. */
export interface Exchange {
  sql: string;
  rows?: Row[] | undefined;
  error?: unknown;
  /** A session keeps no rows that it streams, so whoever took them tells of the query again, with this mark. */
  streamed?: boolean;
}

export interface Tracing {
  /** Takes each statement as it is sent. Its answer is filled in later. */
  trace?: ((sql: string) => Exchange) | undefined;
}

export async function traced<T>(
  { trace }: Tracing,
  sql: string,
  work: () => Promise<T>,
  rowsOf?: (result: T) => Row[] | undefined,
): Promise<T> {
  const exchange = trace?.(sql);
  if (!exchange) return work();
  try {
    const result = await work();
    exchange.rows = rowsOf?.(result);
    return result;
  } catch (error) {
    exchange.error = error;
    throw error;
  }
}
