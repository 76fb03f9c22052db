import type { ErrorCode } from '../../core/error-codes.js';
import { BulkhaulError, codeOf, messageOf } from '../../core/errors.js';
import { connectError, ROW_REFUSED, type Server, statementError } from '../../database/wire/server-errors.js';

const NETWORK = /^(Network|RequestFailed|UnexpectedContent|LargeResultSet)Error$/;
/** The first is how a running statement ends when its session is aborted. */
const SESSION_GONE = /^(000604|39011[124]|407002)$/;

const nameOf = (error: unknown) => (error instanceof Error ? error.name : '');

export function loginError(error: unknown, server: Server): BulkhaulError {
  if (error instanceof BulkhaulError || NETWORK.test(nameOf(error))) return connectError(error, server);
  return new BulkhaulError(`Cannot log in to ${server.shown}: ${messageOf(error)}`, {
    code: 'login_refused',
    side: server.side,
    remedy: 'Check the user, the role, and the key, token, password or other credentials in the address',
  });
}

/** Snowflake's SQLSTATEs are too coarse, so its own numbers decide where they can. */
export function snowflakeError(error: unknown, server: Server): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const { shown, side } = server;
  const number = codeOf(error).padStart(6, '0');
  const explain = (code: ErrorCode, remedy?: string, retryable = false) =>
    new BulkhaulError(`${shown}: ${messageOf(error)}`, { code, side, remedy, retryable, cause: error });
  if (SESSION_GONE.test(number) || nameOf(error) !== 'OperationFailedError')
    return statementError(new Error(messageOf(error)), server);
  switch (number) {
    case '000606':
      return explain('no_warehouse', 'Name a warehouse that the role may use, with --warehouse or ?warehouse=');
    case '000625':
      return explain('lock_timeout', 'SHOW LOCKS names the transaction, and SYSTEM$ABORT_TRANSACTION ends it', true);
    case '002003':
      return explain('table_not_found', "Check the name, and the role's rights");
    case '003001':
      return explain('permission_denied', 'Grant the role that right');
    case '100112':
      return explain('file_missing', 'Nothing was published: run the copy again');
    default:
      return explain(side === 'target' && number.startsWith('100') ? ROW_REFUSED : 'statement_failed');
  }
}
