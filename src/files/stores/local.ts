import { createReadStream, type Dirent } from 'node:fs';
import { lstat, readdir, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { codeOf } from '../../core/errors.js';
import { fileStamp } from '../../core/file-stamp.js';
import { BATCH_BYTES } from '../../spi/batch.js';
import { searchFolders } from './local-glob.js';
import { isAFolder, isHidden, isNamedAsData, type Store, type StoredFile, unreadable } from './store.js';

/** Undefined where nothing has that name. A link that leads nowhere, as into a share that is not mounted, is an error. */
async function statOf(path: string) {
  try {
    return await stat(path);
  } catch (error) {
    if (!['ENOENT', 'ENOTDIR'].includes(codeOf(error))) throw error;
    const link = await lstat(path).catch(() => undefined);
    if (link?.isSymbolicLink())
      throw unreadable(path, 'it is a broken link', 'Restore what it points to, or remove it');
    if (dirname(path) !== path) await statOf(dirname(path));
    return undefined;
  }
}

async function find(name: string): Promise<StoredFile | undefined> {
  const found = await statOf(resolve(name));
  if (!found?.isFile()) return undefined;
  return { name: resolve(name), size: found.size, stamp: fileStamp(name), modified: found.mtime.toISOString() };
}

/** Of names that a listing gave, the files. Only folders, and what has gone since, are passed over. */
async function findListed(names: string[]): Promise<StoredFile[]> {
  const found = names.map(async (name) => {
    const file = await find(name);
    if (file) return [file];
    const other = await statOf(name);
    if (other && !other.isDirectory()) throw unreadable(name, 'it is a pipe or a device', 'Give it as the only source');
    if (!other && name.includes('\uFFFD')) throw unreadable(name, 'its name is not UTF-8', 'Rename it');
    return [];
  });
  return (await Promise.all(found)).flat();
}

export const localStore: Store = {
  find,

  async match(pattern, signal) {
    const { root, matches, links } = await searchFolders(pattern, signal);
    for (const path of [root, ...links]) await statOf(path);
    const files = await findListed(matches);
    const names = new Set(files.map(({ name }) => name));
    const meant = (path: string) => /\.\w+$/.test(pattern) || isNamedAsData(path);
    for (const path of matches.filter((each) => !names.has(each) && meant(each))) {
      const searched = files.some(({ name }) => name.startsWith(join(path, '/')));
      if (!searched && (await statOf(path))) throw isAFolder(path);
    }
    return files;
  },

  async list(folder) {
    if (!(await statOf(resolve(folder)))?.isDirectory()) return undefined;
    const entries = await readdir(folder, { withFileTypes: true });
    const parts = entries.find((entry) => entry.isDirectory() && isNamedAsData(entry.name));
    if (parts) throw isAFolder(resolve(folder, parts.name));
    // An editor's lock is a hidden link that leads nowhere.
    const wanted = (entry: Dirent) => entry.isFile() || !isHidden(entry.name);
    return findListed(entries.filter(wanted).map(({ name }) => resolve(folder, name)));
  },

  async read({ name }, { start, end }, signal) {
    return createReadStream(name, { start, end: end && end - 1, highWaterMark: BATCH_BYTES >> 1, signal });
  },
};
