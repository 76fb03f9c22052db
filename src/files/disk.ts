import { existsSync } from 'node:fs';
import { link, open, rename } from 'node:fs/promises';
import { BulkhaulError, codeOf, messageOf, type Side, sourceError } from '../core/errors.js';

const REMEDIES: Record<string, string> = {
  ENOENT: 'Check the path',
  ENOSPC: 'Free some space on that disk',
  EDQUOT: 'Free some space on that disk',
  EACCES: 'Check the permissions',
  EPERM: 'Check the permissions',
  ELOOP: 'Correct the link',
  EISDIR: 'Name a file',
  EPIPE: 'The program reading the output stopped early',
};

/** Explains a failure of the file system or of gunzip, and lets any other pass. */
export function fileError(error: unknown, path: string, side: Side): unknown {
  const code = codeOf(error);
  if (error instanceof BulkhaulError || !/^(E[A-Z]+$|Z_)/.test(code)) return error;
  const problem = messageOf(error).replace(/^E[A-Z]+: |, \w+( '.*)?$/g, '');
  // Of a glob or a folder, it is one place within that cannot be read.
  const { path: within, syscall = '' } = error as NodeJS.ErrnoException;
  const place = side === 'source' && within && ['scandir', 'stat'].includes(syscall) ? within : path;
  return new BulkhaulError(`Cannot ${side === 'source' ? 'read' : 'write'} ${place}: ${problem}`, {
    code: code === 'ENOENT' && side === 'source' ? 'file_not_found' : 'file_failed',
    side,
    remedy: code.startsWith('Z_') ? 'The gzip data is damaged or cut short: get the file again' : REMEDIES[code],
    cause: error,
  });
}

export async function reading<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw fileError(error, path, 'source');
  }
}

export async function writing<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw fileError(error, path, 'target');
  }
}

/** For `.catch`: a path that does not exist gives undefined. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** Makes the renames in a folder survive a power cut, on the systems that let a folder be synced. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path).catch(() => undefined);
  await folder?.sync().catch(() => {});
  await folder?.close();
}

/** Renames a file into a place that must be free. False where another run took it first. */
export async function claimPlace(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    // Some file systems have no links.
    if (existsSync(to)) return false;
    await rename(from, to);
  }
  return true;
}

export function badFile(place: string, problem: string, remedy: string | undefined): BulkhaulError {
  return sourceError('bad_file', `${place}: ${problem}`, remedy);
}
