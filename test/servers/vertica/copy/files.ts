import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { fromBytes, toBytes } from '../bytes.js';
import { SqlError, unsupported } from '../errors.js';

export const GLOB = /[*?[]/;

/** A wildcard never crosses a slash. */
export function globExpression(glob: string): RegExp {
  const source = glob.replace(/\[!?[^\]/]+\]|[^\w/]/gu, (part) => {
    if (part.startsWith('[') && part.length > 1) return part.replaceAll('\\', '\\\\').replace('[!', '[^');
    return { '*': '[^/]*', '?': '[^/]' }[part] ?? `\\u{${part.codePointAt(0)?.toString(16)}}`;
  });
  return new RegExp(`^${source}$`, 'u');
}

export const noFiles = (pattern: string) => new SqlError('22023', `No files match when expanding glob: [${pattern}]`);

async function expand(pattern: string): Promise<string[]> {
  let paths = ['/'];
  for (const part of pattern.split('/')) {
    const names = async (folder: string) =>
      GLOB.test(part)
        ? (await readdir(folder).catch(() => [])).filter((name) => globExpression(part).test(name)).sort()
        : [part];
    const found = await Promise.all(
      paths.map(async (folder) => (await names(folder)).map((name) => join(folder, name))),
    );
    paths = found.flat();
  }
  const kinds = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return paths.filter((_, i) => kinds[i]?.isFile());
}

/**
 * The contents of each file that a path names. Every node sees this machine's files.
 * Guess: a glob without matches is an error, and `*` stops at a slash. SKIP applies to each file. Concatenated gzip
 * members load.
 */
export async function* serverFiles(pattern: string): AsyncIterable<AsyncIterable<Buffer>> {
  if (/^\w+:\/\//.test(pattern)) throw unsupported(`the file system of ${pattern}`);
  const unreadable = (path: string, cause: string) =>
    new SqlError('42501', `COPY: Could not open file [${path}] for reading; ${cause}`, 2886);
  if (!isAbsolute(pattern)) throw new SqlError('22023', `Path [${pattern}] must be absolute`);
  const paths = await expand(fromBytes(pattern));
  if (paths.length === 0)
    throw GLOB.test(pattern) ? noFiles(pattern) : unreadable(pattern, 'No such file or directory');
  for (const path of paths) {
    yield (async function* () {
      try {
        yield* createReadStream(path);
      } catch (error) {
        throw unreadable(toBytes(path), String((error as NodeJS.ErrnoException).code));
      }
    })();
  }
}
