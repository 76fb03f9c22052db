import { randomUUID } from 'node:crypto';
import { type Dirent, statSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileStamp } from '../../core/file-stamp.js';
import { makePrivateFolder } from '../../core/private-files.js';
import { claimPlace, ifMissing, syncFolder, writing } from '../disk.js';
import { localStore } from './local.js';
import type { WritableStore } from './store.js';

/** This machine's disk as a store. A text is written in the folder `drafts`, on the same disk, and then renamed. */
export function localFolder(drafts: string): WritableStore {
  async function entries(folder: string): Promise<Dirent[]> {
    return (await writing(folder, () => readdir(folder, { withFileTypes: true }).catch(ifMissing))) ?? [];
  }

  const store: WritableStore = {
    ...localStore,

    async startingWith(prefix) {
      const folder = prefix.replace(/[^/\\]*$/, '');
      const names = (await entries(folder)).map(({ name }) => folder + name).filter((name) => name.startsWith(prefix));
      return names.flatMap((name) => {
        const found = statSync(name, { throwIfNoEntry: false });
        return found?.isFile() ? { name, size: found.size, stamp: '' } : [];
      });
    },

    foldersIn: async (folder) => (await entries(folder)).flatMap((entry) => (entry.isDirectory() ? entry.name : [])),

    readText: (name) =>
      writing(name, async () => {
        const [stamp, found] = [fileStamp(name), await stat(name).catch(ifMissing)];
        const text = await readFile(name, 'utf8').catch(ifMissing);
        return found && text !== undefined ? { text, stamp, modified: found.mtime.toISOString() } : undefined;
      }),

    /** Two writers could both find a stamp met. Whoever relies on one looks at the claim again before it publishes. */
    writeText: (name, content, condition) =>
      writing(name, async () => {
        const draft = `${drafts}draft-${randomUUID()}`;
        await mkdir(drafts, { recursive: true });
        try {
          await writeFile(draft, content, { flush: true });
          if (condition !== undefined && fileStamp(name) !== condition) return false;
          if (condition !== '') await rename(draft, name);
          else if (!(await claimPlace(draft, name).catch(ifMissing))) return false;
          await syncFolder(dirname(name));
          return true;
        } finally {
          await rm(draft, { force: true });
        }
      }),

    upload: (path, name) => writing(name, () => rename(path, name)),
    move: (file, name) => writing(name, () => rename(file.name, name)),
    download: async (name) => name,

    async remove(names) {
      for (const name of names) await writing(name, () => rm(name, { force: true }));
    },

    removeFolder: (folder) => writing(folder, () => rm(folder, { recursive: true, force: true })),
    removeEmptyFolder: (folder) => rmdir(folder).catch(() => {}),

    disk: {
      async makeFolder(folder) {
        await writing(folder, async () => makePrivateFolder(folder));
        // Loose files beside the claim are of runs that were killed, or that have lost it.
        const loose = (await store.startingWith(drafts)).map(({ name }) => name);
        await store.remove(loose.filter((name) => name !== `${drafts}owner`));
      },
      move: (from, to) => writing(to, () => rename(from, to).catch(ifMissing)),
    },
  };
  return store;
}
