import { isIPv4 } from 'node:net';

/** The loopback address that a host stands for, if any. No name is ever looked up. */
export function loopbackAddress(host: string): string | undefined {
  if (host.toLowerCase() === 'localhost') return '127.0.0.1';
  return host === '::1' || (isIPv4(host) && host.startsWith('127.')) ? host : undefined;
}
