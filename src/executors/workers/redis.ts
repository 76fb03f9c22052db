import type { Redis } from 'ioredis';
import { BulkhaulError, importOptional, messageOf, targetError, usageError } from '../../core/errors.js';
import { isLocal, parseTls, TlsRefusal, type TlsSettings, withTls } from '../../database/wire/tls.js';
import { substituteAddress } from '../../spi/registry.js';
import { parseQueueAddress } from './address.js';

/** A worker takes only requests in a form that it knows. */
export const QUEUE = 'bulkhaul-v2';
/** While this key lasts, the run still wants the attempt. */
export const leaseKey = (job: string) => `${QUEUE}:lease:${job}`;
export const rejectsKey = (attempt: string) => `${QUEUE}:rejects:${attempt}`;
export const KEEP_SECONDS = 7 * 86_400;

/** BullMQ's own look at the server prints plain text among the JSON logs, once for each connection. */
export const QUIET = { skipVersionCheck: true };

export interface QueueLink {
  bullmq: typeof import('bullmq');
  redis: Redis;
  shown: string;
  /** What is unwise in the server's settings. */
  warning?: string | undefined;
}

export function queueLost(shown: string, cause: unknown): BulkhaulError {
  const problem = `Cannot use the queue at ${shown}: ${messageOf(cause)}`;
  if (cause instanceof TlsRefusal) return targetError('tls_failed', problem, cause.remedy);
  const refused = /NOAUTH|WRONGPASS|NOPERM/.test(messageOf(cause));
  return new BulkhaulError(problem, {
    code: refused ? 'login_refused' : 'queue_lost',
    side: 'target',
    remedy: refused ? 'Check the password in the address' : 'Check that Redis is up',
    retryable: !refused,
  });
}

const TLS_NAMES = { mode: 'tlsmode', ca: 'tls_cafile' };

/** Redis cannot be asked whether it has TLS, so there is nothing to prefer, and a wrong guess would only hang. */
function tlsOf({ url, host, settings, shown }: ReturnType<typeof parseQueueAddress>): TlsSettings {
  const tls = parseTls(TLS_NAMES, settings.tlsmode, { caFile: settings.tls_cafile });
  const secure = url.protocol === 'rediss:';
  if (tls.mode === 'prefer' || (secure && tls.mode === 'disable'))
    throw usageError(`tlsmode=${tls.mode} cannot be used with ${shown}`, 'Leave it out');
  if (tls.mode) return tls;
  if (secure || tls.caFile) return { ...tls, mode: 'verify-full' };
  if (isLocal(settings.path || host)) return { ...tls, mode: 'disable' };
  throw usageError(
    `${shown} is on another machine, and would get its password, the plan and rejected rows in the clear`,
    'Use rediss://, or set tlsmode=disable in the address to accept that',
  );
}

/** It is no refusal, since hosted servers evict by default, and a lost chunk or reject is noticed. */
async function evictionWarning(redis: Redis, shown: string): Promise<string | undefined> {
  const info = await redis.info('memory').catch(() => '');
  const policy = /^maxmemory_policy:(?!noeviction)(\S+)/m.exec(info)?.[1];
  if (!policy || /^maxmemory:0\b/m.test(info)) return undefined;
  return `${shown} drops keys when it is full (${policy}), which would fail chunks. Set its maxmemory-policy to noeviction.`;
}

/** A `patient` link's commands wait through an outage, as a BullMQ worker needs. Any other's fail at once. */
export async function connectRedis(given: string, patient: boolean): Promise<QueueLink> {
  const address = parseQueueAddress(substituteAddress(given));
  const { url, host, shown } = address;
  const settings = tlsOf(address);
  const bullmq = await importOptional('bullmq', () => import('bullmq'));
  const { Redis } = await importOptional('ioredis', () => import('ioredis'));
  const redis = await withTls(settings, { host }, async (tls) => {
    const client = new Redis(url.href, {
      tls,
      lazyConnect: true,
      retryStrategy: (tries) => Math.min(200 * tries, 2000),
      ...(patient ? { maxRetriesPerRequest: null } : { maxRetriesPerRequest: 1, commandTimeout: 15_000 }),
    });
    let cause: unknown;
    client.on('error', (error) => {
      cause = error;
    });
    await client.connect().catch((error) => {
      client.disconnect();
      throw cause ?? error;
    });
    return client;
  }).catch((error) => {
    throw error instanceof BulkhaulError ? error : queueLost(shown, error);
  });
  if (address.password || address.settings.path || address.settings.anonymous === 'true')
    return { bullmq, redis, shown, warning: await evictionWarning(redis, shown) };
  redis.disconnect();
  throw usageError(
    `${shown} asks for no password, so whoever reaches it could read rejected rows and send work to the workers`,
    'Give Redis a password with requirepass, or set anonymous=true in the address to accept that',
  );
}
