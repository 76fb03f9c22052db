// What the servers' protocols have in common below the level of statements.
import { readFileSync } from 'node:fs';
import { connect, isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { messageOf, usageError } from '../core/errors.js';

const TLS_MODES = ['disable', 'prefer', 'require', 'verify-ca', 'verify-full'];

export interface TlsSettings {
  mode: string;
  caFile?: string | undefined;
  certFile?: string | undefined;
  keyFile?: string | undefined;
}

export function checkTlsMode(mode: string, setting: string): string {
  if (TLS_MODES.includes(mode)) return mode;
  throw usageError(`${setting}=${mode} is not a TLS mode`, `Use one of ${TLS_MODES.join(', ')}`);
}

export function connectTimeoutMs(seconds: string | undefined, setting: string): number {
  if (seconds !== undefined && !/^\d{1,6}$/.test(seconds)) throw usageError(`${setting} must be a number of seconds`);
  return Number(seconds ?? 15) * 1000;
}

/** Opens a connection as the TLS mode says. Only `prefer` goes on in the clear, and only if the server has no TLS. */
export async function withTls<T>(
  { mode, caFile, certFile, keyFile }: TlsSettings,
  host: string,
  open: (tls: ConnectionOptions | undefined) => Promise<T>,
): Promise<T> {
  if (mode === 'disable') return open(undefined);
  const read = (path: string | undefined) => (path ? readFileSync(path) : undefined);
  try {
    return await open({
      host,
      servername: isIP(host) ? undefined : host,
      ca: read(caFile),
      cert: read(certFile),
      key: read(keyFile),
      rejectUnauthorized: mode.startsWith('verify'),
      ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
    });
  } catch (error) {
    if (mode === 'prefer' && /server does not support (SSL|TLS|secure)/i.test(messageOf(error))) return open(undefined);
    throw error;
  }
}

export interface Backend {
  host: string;
  port: number;
  processID: number;
  secretKey: number;
}

const CANCEL_REQUEST = 80877102;

/** For PostgreSQL and Vertica. Closing a socket does not stop a statement that is still sorting or waiting for a lock. This does. */
export function requestCancel({ host, port, processID, secretKey }: Backend): Promise<void> {
  const request = Buffer.alloc(16);
  for (const [index, value] of [16, CANCEL_REQUEST, processID, secretKey].entries()) {
    request.writeInt32BE(value, index * 4);
  }
  return new Promise((resolve) => {
    const socket = host.startsWith('/') ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
    socket.setTimeout(2000, () => socket.destroy());
    // The session is being abandoned anyway, so a request that cannot be delivered changes nothing.
    socket.on('error', () => {}).on('close', () => resolve());
    socket.resume().end(request);
  });
}
