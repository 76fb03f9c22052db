import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { glob } from 'tinyglobby';
import { BATCH_BYTES } from '../core/connector.js';
import { codeOf } from '../core/errors.js';
import { fileStamp } from '../core/file-stamp.js';
import type { Store, StoredFile } from './store.js';

function ifAbsent(error: unknown): undefined {
  if (!['ENOENT', 'ENOTDIR'].includes(codeOf(error))) throw error;
}

async function find(name: string): Promise<StoredFile | undefined> {
  const found = await stat(name).catch(ifAbsent);
  if (!found?.isFile()) return undefined;
  return { name: resolve(name), size: found.size, stamp: fileStamp(name), modified: found.mtime.toISOString() };
}

const findAll = async (names: string[]) => (await Promise.all(names.map(find))).flatMap((file) => file ?? []);

export const localStore: Store = {
  find,

  async match(pattern) {
    // Round brackets are common in names, and rarely meant as a pattern.
    const { base, glob: rest } = picomatch.scan(pattern.replace(/[()]/g, '\\$&'), { unescape: false });
    const cwd = resolve(base.replace(/\\([()])/g, '$1'));
    return rest ? findAll(await glob(rest, { cwd, absolute: true, expandDirectories: false })) : [];
  },

  async list(folder) {
    const names = await readdir(folder).catch(ifAbsent);
    return names && findAll(names.map((name) => join(folder, name)));
  },

  async read({ name }, { start, end }, signal) {
    return createReadStream(name, { start, end: end && end - 1, highWaterMark: BATCH_BYTES >> 1, signal });
  },
};
