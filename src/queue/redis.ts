import type { Redis } from 'ioredis';
import { BulkhaulError, messageOf, usageError } from '../core/errors.js';
import { importOptional } from '../core/optional.js';
import { substituteAddress } from '../core/variables.js';

/** A worker takes only orders in a form that it knows. */
export const QUEUE = 'bulkhaul-v1';
/** While this key lasts, the run still wants the attempt. */
export const leaseKey = (job: string) => `${QUEUE}:lease:${job}`;
export const rejectsKey = (attempt: string) => `${QUEUE}:rejects:${attempt}`;
export const KEEP_SECONDS = 7 * 86_400;

export interface Link {
  bullmq: typeof import('bullmq');
  redis: Redis;
  shown: string;
}

export function queueLost(shown: string, cause: unknown): BulkhaulError {
  const refused = /NOAUTH|WRONGPASS|NOPERM/.test(messageOf(cause));
  return new BulkhaulError(`Cannot use the queue at ${shown}: ${messageOf(cause)}`, {
    code: refused ? 'login_refused' : 'queue_lost',
    side: 'target',
    remedy: refused ? 'Check the password in the address' : 'Check that Redis is up',
    retryable: !refused,
  });
}

function parseUrl(given: string): URL {
  const text = given.startsWith('env:')
    ? substituteAddress(`\${${given.slice('env:'.length)}}`)
    : substituteAddress(given);
  if (/^rediss?:\/\//.test(text) && URL.canParse(text)) return new URL(text);
  throw usageError('--queue is not a Redis address', 'Use redis://:password@host:6379, or rediss:// for TLS');
}

/** A `patient` link's commands wait through an outage, as a BullMQ worker needs. Any other's fail at once. */
export async function connectRedis(given: string, patient: boolean): Promise<Link> {
  const url = parseUrl(given);
  const shown = `${url.protocol}//${url.host}${url.pathname}`;
  const bullmq = await importOptional('bullmq', () => import('bullmq'));
  const { Redis } = await importOptional('ioredis', () => import('ioredis'));
  const redis = new Redis(url.href, {
    lazyConnect: true,
    retryStrategy: (tries) => Math.min(200 * tries, 2000),
    ...(patient ? { maxRetriesPerRequest: null } : { maxRetriesPerRequest: 1, commandTimeout: 15_000 }),
  });
  let cause: unknown;
  redis.on('error', (error) => {
    cause = error;
  });
  await redis.connect().catch((error) => {
    redis.disconnect();
    throw queueLost(shown, cause ?? error);
  });
  return { bullmq, redis, shown };
}
