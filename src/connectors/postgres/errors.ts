// Failures whose remedy lies with a pooler, a standby or a role's limits.
import { BulkhaulError, codeOf, messageOf, passingError } from '../../core/errors.js';
import { connectError, type Server, statementError } from '../../database/wire/server-errors.js';

export const AGAINST_CONFLICTS =
  'On the standby, set hot_standby_feedback = on or raise max_standby_streaming_delay, or else read the primary';
export const FOR_THE_POOL = "Lower --parallel or --max-sessions, or raise the pool's size";
export const FOR_THE_PRIMARY = "Give the primary's address, or list the hosts with target_session_attrs=read-write";

const QUERY_CANCELED = '57014';
const TRANSACTION_TIMEOUT = '25P04';
const READ_ONLY = '25006';
/** On a standby, a reader gets these only by being in the way of the replay. */
const CONFLICT = /^40(001|P01)$/;

export const withRemedy = (error: BulkhaulError, remedy: string, code = error.code) =>
  new BulkhaulError(error.problem, { ...error, code, remedy, cause: error.cause });

export function optionsRefused(what: string, { shown, side }: Server): BulkhaulError {
  const remedy = 'Leave options and PGOPTIONS out and use ALTER ROLE … SET, or connect past the pooler';
  return new BulkhaulError(`The pooler at ${shown} ${what}`, { code: 'pooler_refused', side, remedy });
}

export function poolExhausted({ shown, side }: Server, cause: unknown): BulkhaulError {
  return passingError(side, 'pool_exhausted', `The pooler at ${shown} had no free connection`, FOR_THE_POOL, cause);
}

export function explainConnect(error: unknown, server: Server): BulkhaulError {
  const message = messageOf(error);
  if (message.startsWith('unsupported startup parameter')) return optionsRefused(`refuses an ${message}`, server);
  return message === 'query_wait_timeout' ? poolExhausted(server, error) : connectError(error, server);
}

export function explainStatement(error: unknown, server: Server, standby: boolean): BulkhaulError {
  if (error instanceof BulkhaulError) return error;
  const { shown, side } = server;
  const [state, message] = [codeOf(error), messageOf(error)];
  if (message === 'query_wait_timeout') return poolExhausted(server, error);
  if (message.endsWith('not allowed in statement pooling mode')) {
    const remedy = 'Use a pool whose pool_mode is transaction or session, or connect past the pooler';
    const details = { code: 'pooler_refused', side, remedy, cause: error } as const;
    return new BulkhaulError(`The pooler at ${shown} is in statement mode, which allows no transactions`, details);
  }
  const explained = statementError(error, server);
  if (standby && CONFLICT.test(state)) return withRemedy(explained, AGAINST_CONFLICTS);
  // A standby ends a session without a word if it is still sending rows.
  if (standby && explained.code === 'connection_lost')
    return withRemedy(explained, `A conflict with recovery can do that. ${AGAINST_CONFLICTS}`);
  if (side === 'source') return explained;
  if (standby && state === READ_ONLY) return withRemedy(explained, `It is a standby. ${FOR_THE_PRIMARY}`);
  const isLimit = state === TRANSACTION_TIMEOUT || (state === QUERY_CANCELED && message.includes('timeout'));
  if (!isLimit) return explained;
  const limit = state === TRANSACTION_TIMEOUT ? 'transaction_timeout' : 'statement_timeout';
  return withRemedy(explained, `Lift it for the loading role: ALTER ROLE … SET ${limit} = 0`);
}
