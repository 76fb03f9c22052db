import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { BulkhaulError, type Side, sourceError } from '../../core/errors.js';
import type { Site } from '../../spi/connector.js';

export interface StoredFile {
  /** Its whole path or URL. */
  name: string;
  size: number;
  /** Changes when the file does. */
  stamp: string;
  /** When it was last written, in ISO form. Absent where a plan's record of the file stands in for a listing. */
  modified?: string | undefined;
}

/** Of a name without its folder. Such files are markers, locks, or still being written. */
export const isHidden = (name: string) => /^([._]|~\$)/.test(name);

export function unreadable(path: string, problem: string, remedy: string): BulkhaulError {
  return sourceError('file_failed', `Cannot read ${path}: ${problem}`, remedy);
}

export const isAFolder = (path: string) =>
  unreadable(path, 'it is a folder', 'Name the files within it with a quoted glob');

/** Spark writes a folder of parts under the name of a file. Unlike an `archive` beside the files, it is input. */
export const isNamedAsData = (folder: string) =>
  /\.(csv|tsv|parquet|jsonl?|ndjson)(\.gz)?$/i.test(folder) && !isHidden(basename(folder));

/**
 * Where files lie. Nothing that cannot be listed is passed over. The file system's failures come as they are, and an
 * object store's are explained.
 */
export interface Store {
  /** Undefined unless a file has exactly that name. */
  find(name: string): Promise<StoredFile | undefined>;
  /** Hidden files match only a pattern that spells their dot. */
  match(pattern: string, signal?: AbortSignal): Promise<StoredFile[]>;
  /** The files directly in a folder. Undefined where there is no such folder. */
  list(folder: string, signal?: AbortSignal): Promise<StoredFile[] | undefined>;
  /** `end` is the position after the last byte. */
  read(file: StoredFile, range: { start: number; end?: number | undefined }, signal: AbortSignal): Promise<Readable>;
}

export async function sha256Of(store: Store, file: StoredFile, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const piece of await store.read(file, { start: 0 }, signal)) hash.update(piece);
  return hash.digest('hex');
}

export interface StoredText {
  text: string;
  stamp: string;
  modified: string;
}

/** The stamp that an object must have for a write to happen. An empty one means that there must be no object. */
export type Condition = string | undefined;

/** Where files can be staged and published. A name is a whole path or URL, and that of a folder ends in a slash. */
export interface WritableStore extends Store {
  readonly site?: Site;
  /** The files that have no slash after the prefix. */
  startingWith(prefix: string): Promise<StoredFile[]>;
  /** The names of the folders directly in one. */
  foldersIn(folder: string): Promise<string[]>;
  readText(name: string): Promise<StoredText | undefined>;
  /** The file is whole or absent, even after a power cut. False where the condition is not met. */
  writeText(name: string, content: string, condition?: Condition): Promise<boolean>;
  /** The local file may be gone afterwards. */
  upload(path: string, name: string, signal: AbortSignal): Promise<void>;
  /** Gives a file another name, without its bytes passing through us. */
  move(file: StoredFile, name: string, signal: AbortSignal): Promise<void>;
  /** Gives a local path for the file, which is `path` if it had to be fetched. */
  download(name: string, path: string, signal: AbortSignal): Promise<string>;
  /** A name that is not there is no failure. */
  remove(names: string[]): Promise<void>;
  /** With all that is in it. */
  removeFolder(folder: string): Promise<void>;
  /** Only tidies: the folder may not exist, or may have been given another file. */
  removeEmptyFolder(folder: string): Promise<void>;
  /** Drops the parts of uploads that were never completed. */
  abortUploads?(prefix: string): Promise<void>;
  /** What only this machine's disk can do. */
  disk?: {
    /** Makes a folder that only this user can read. */
    makeFolder(folder: string): Promise<void>;
    /** Does nothing for a file that has been moved already. */
    move(from: string, to: string): Promise<void>;
  };
}

export function fileGone(name: string, side: Side = 'target'): BulkhaulError {
  const remedy = 'Look for a lifecycle rule or another program that writes there, and run the copy again';
  return new BulkhaulError(`${name} was removed or changed while the run needed it`, {
    code: 'file_failed',
    side,
    remedy,
  });
}
