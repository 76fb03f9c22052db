import { BulkhaulError, codeOf, messageOf, type Side } from '../core/errors.js';

export interface Server {
  shown: string;
  side: Side;
}

const stateOf = (error: unknown) => (error as { sqlState?: string } | undefined)?.sqlState ?? codeOf(error);

/** Explains why a connection could not be opened. */
export function connectError(error: unknown, { shown, side }: Server): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const state = stateOf(error);
  const message = messageOf(error);
  const explain = (problem: string, code: string, remedy: string) =>
    new BulkhaulError(`${problem}: ${message}`, { code, side, remedy, cause: error });
  if (state.startsWith('28') || /password/i.test(message)) {
    return explain(`${shown} refused the login`, 'login_refused', 'Check the user and password in the address');
  }
  if (state === '3D000' || /Unknown database|to database/.test(message))
    return explain(`Cannot open ${shown}`, 'database_not_found', "Check the database's name");
  if (/TLS|SSL|certificate|secure conn/.test(message)) {
    return explain(`Cannot connect securely to ${shown}`, 'tls_failed', "Check the address's TLS settings");
  }
  return explain(`Cannot connect to ${shown}`, 'connect_failed', 'Check the host and port, and that the server is up');
}

/** Explains a failed statement by its SQLSTATE. An error without one came from the connection. */
export function statementError(error: unknown, { shown, side }: Server): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const state = stateOf(error);
  const { detail, hint } = error as { detail?: string; hint?: string };
  const message = [messageOf(error), detail].filter(Boolean).join('. ');
  const explain = (code: string, remedy = hint?.replace(/\.$/, '')) =>
    new BulkhaulError(`${shown}: ${message}`, { code, side, remedy, cause: error });
  if (!/^[\dA-DF-Z][\dA-Z]{4}$/.test(state) || /^(08|57P0|57V0|70100|V1001)/.test(state)) {
    return new BulkhaulError(`The connection to ${shown} was lost: ${message}`, {
      code: 'connection_lost',
      side,
      remedy: 'Run the copy again',
      cause: error,
    });
  }
  if (state === '42501') return explain('permission_denied', 'Grant the user that right');
  if (['42P01', '42V01', '42S02'].includes(state)) return explain('table_not_found');
  return explain(/^2[23]/.test(state) ? 'bad_value' : 'statement_failed');
}
