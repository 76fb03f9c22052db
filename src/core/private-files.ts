// Files that hold rows, plans or tokens are for their owner alone, whatever the umask is.
import { chmodSync, mkdirSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { codeOf } from './errors.js';

export const [PRIVATE_FILE, PRIVATE_FOLDER] = [0o600, 0o700];

/** Windows has neither owners nor modes of this kind. */
export const isPrivate = ({ uid, mode }: Stats) => !process.getuid || (uid === process.getuid() && !(mode & 0o077));

/** Takes away what the group and others may do with a file or folder, if it exists. */
export function restrict(path: string): void {
  try {
    const { mode } = statSync(path);
    if (mode & 0o077) chmodSync(path, mode & 0o7700);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
}

/** For a folder that only bulkhaul uses. One that is there already is closed too. */
export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: PRIVATE_FOLDER });
  restrict(path);
}

/** A file that exists is not opened, since closing it would drop this process's SQLite locks on it. */
export function makePrivateFile(path: string): void {
  try {
    writeFileSync(path, '', { flag: 'wx', mode: PRIVATE_FILE });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
    restrict(path);
  }
}

/** Under its name the file is whole or absent, even on a full disk. */
export async function writePrivateFile(path: string, content: string | AsyncIterable<Buffer>): Promise<void> {
  const partial = join(dirname(path), `.${basename(path)}.partial`);
  await rm(partial, { force: true });
  try {
    await writeFile(partial, content, { flag: 'wx', mode: PRIVATE_FILE, flush: true });
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
