import { hostname } from 'node:os';
import { codeOf } from './errors.js';

export interface ProcessId {
  host: string;
  pid: number;
}

export const thisProcess = (): ProcessId => ({ host: hostname(), pid: process.pid });

/** False only where the process is known to have ended, which on another machine it never is. */
export function mayBeAlive({ host, pid }: ProcessId): boolean {
  try {
    return host !== hostname() || process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
