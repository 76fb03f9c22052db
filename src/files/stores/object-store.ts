import { createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import picomatch from 'picomatch';
import type { Side } from '../../core/errors.js';
import { fileChanged } from '../../core/guards.js';
import { inParallel } from '../../core/promises.js';
import { type Bucket, isAbsent, isConditionUnmet, storeError } from './bucket.js';
import {
  type Condition,
  fileGone,
  isAFolder,
  isNamedAsData,
  type StoredFile,
  type StoredText,
  type WritableStore,
} from './store.js';

export const REQUESTS_AT_ONCE = 16;

/** The files of one bucket or container, named by their URLs. */
export class ObjectStore implements WritableStore {
  constructor(
    private readonly bucket: Bucket,
    private readonly side: Side,
  ) {}

  get site() {
    return this.bucket.site;
  }

  async find(name: string): Promise<StoredFile | undefined> {
    if (name.endsWith('/')) return undefined;
    const found = await this.request('read', name, (key) => this.bucket.head(key).catch(this.ifAbsent));
    return found && { ...found, name };
  }

  async match(pattern: string, signal?: AbortSignal): Promise<StoredFile[]> {
    const { root } = this.bucket;
    const glob = this.keyOf(pattern);
    const at = glob.search(/[*?[{\\]/);
    if (at < 0) return [];
    // Round brackets and a leading ! are common in names, and rarely meant as a pattern.
    const matches = picomatch(glob.replace(/[()|]|^!/g, '\\$&'));
    const { files, folders } = await this.listing(root + glob.slice(0, at), /\/|\*\*/.test(glob.slice(at)), signal);
    const found = files.filter(({ name }) => matches(this.keyOf(name)));
    const searched = (folder: string) => found.some(({ name }) => name.startsWith(`${folder}/`));
    const parts = folders.find((folder) => isNamedAsData(folder) && matches(this.keyOf(folder)) && !searched(folder));
    if (parts) throw isAFolder(parts);
    return found;
  }

  /** A store has no empty folders. */
  async list(folder: string, signal?: AbortSignal): Promise<StoredFile[] | undefined> {
    const { files, folders } = await this.listing(folder.replace(/\/?$/, '/'), false, signal);
    const parts = folders.find(isNamedAsData);
    if (parts) throw isAFolder(parts);
    return files.length > 0 ? files : undefined;
  }

  async startingWith(prefix: string): Promise<StoredFile[]> {
    return (await this.listing(prefix, false)).files;
  }

  async foldersIn(folder: string): Promise<string[]> {
    return (await this.listing(folder, false)).folders.map((name) => name.slice(folder.length));
  }

  /** Unless `deep`, only the files with no slash after the prefix. The folders lie between them and it, or beside them. */
  private listing(prefix: string, deep: boolean, signal?: AbortSignal) {
    const { root } = this.bucket;
    const listAll = async (key: string) => {
      const files: StoredFile[] = [];
      const folders = new Set<string>();
      for await (const entry of this.bucket.list(key, deep)) {
        signal?.throwIfAborted();
        const name = typeof entry === 'string' ? entry : entry.name;
        if (typeof entry !== 'string') files.push({ ...entry, name: root + name });
        for (let end = name.indexOf('/', key.length); end >= 0; end = name.indexOf('/', end + 1))
          folders.add(root + name.slice(0, end));
      }
      return { files, folders: [...folders] };
    };
    return this.request('list', prefix, listAll, signal);
  }

  async read(
    file: StoredFile,
    range: { start: number; end?: number | undefined },
    signal: AbortSignal,
  ): Promise<Readable> {
    const pieces = this.pieces(file, range.start, Math.min(range.end ?? Infinity, file.size), signal);
    return Readable.from(pieces, { objectMode: false });
  }

  async download(name: string, path: string, signal: AbortSignal): Promise<string> {
    const found = await this.find(name);
    if (!found) throw fileGone(name, this.side);
    await pipeline(await this.read(found, { start: 0 }, signal), createWriteStream(path));
    return path;
  }

  upload(path: string, name: string, signal: AbortSignal): Promise<void> {
    return this.request('write', name, (key) => this.bucket.upload(key, path, signal), signal);
  }

  async move(file: StoredFile, name: string, signal: AbortSignal): Promise<void> {
    await this.request(
      'write',
      name,
      async (key) => this.bucket.copy?.(this.keyOf(file.name), file.stamp, key, signal),
      signal,
    );
    await this.remove([file.name]);
  }

  readText(name: string): Promise<StoredText | undefined> {
    return this.request('read', name, async (key) => {
      const found = await this.bucket.get(key, { start: 0 }).catch(this.ifAbsent);
      return found && { text: await text(found.body), stamp: found.stamp, modified: found.modified };
    });
  }

  writeText(name: string, content: string, condition?: Condition): Promise<boolean> {
    return this.request('write', name, async (key) => {
      try {
        await this.bucket.put(key, Buffer.from(content), condition);
        return true;
      } catch (error) {
        if (condition === undefined || !isConditionUnmet(this.bucket.failureOf(error))) throw error;
        // A write whose answer was lost is sent again, and then fails on its own result.
        return (await this.readText(name))?.text === content;
      }
    });
  }

  async remove(names: string[]): Promise<void> {
    await inParallel(names, REQUESTS_AT_ONCE, undefined, (name) =>
      this.request('delete', name, (key) => this.bucket.remove(key)),
    );
  }

  async removeFolder(folder: string): Promise<void> {
    await this.abortUploads(folder);
    await this.remove((await this.listing(folder, true)).files.map(({ name }) => name));
    await this.removeEmptyFolder(folder);
  }

  async removeEmptyFolder(name: string): Promise<void> {
    await this.bucket.removeEmptyFolder?.(this.keyOf(name).replace(/\/$/, '')).catch(() => {});
  }

  /** Needs rights that an export otherwise does not, so a refusal leaves the parts to the store's own expiry. */
  async abortUploads(prefix: string): Promise<void> {
    await this.request('clear', prefix, (key) => this.bucket.abortUploads(key)).catch((error) => {
      if (error.retryable) throw error;
    });
  }

  /** A download that is cut goes on from where it stopped, in the same version, for as long as it gets further. */
  private async *pieces(
    { name, stamp }: StoredFile,
    from: number,
    end: number,
    signal: AbortSignal,
  ): AsyncGenerator<Buffer> {
    const changed = () => (this.side === 'source' ? fileChanged(name) : fileGone(name));
    for (let at = from; at < end; ) {
      const start = at;
      let body: Readable | undefined;
      try {
        const found = await this.bucket.get(this.keyOf(name), { start, end, stamp }, signal);
        body = found.body;
        if (found.stamp !== stamp) throw changed();
        for await (const piece of body) {
          at += piece.length;
          if (at > end) throw new Error('the store sent more than the range that was asked for');
          yield piece;
        }
        if (at < end) throw Object.assign(new Error('the download ended early'), { code: 'ECONNRESET' });
      } catch (error) {
        signal.throwIfAborted();
        if (isConditionUnmet(this.bucket.failureOf(error))) throw changed();
        const failure = storeError(error, this.bucket, `read ${name}`, this.side);
        if (!failure.retryable || at === start) throw failure;
      } finally {
        body?.on('error', () => {}).destroy();
      }
    }
  }

  private keyOf(name: string): string {
    if (!name.startsWith(this.bucket.root)) throw new Error(`${name} is not in ${this.bucket.root}`);
    return name.slice(this.bucket.root.length);
  }

  private readonly ifAbsent = (error: unknown): undefined => {
    if (!isAbsent(this.bucket.failureOf(error))) throw error;
  };

  private async request<T>(
    verb: string,
    name: string,
    work: (key: string) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const key = this.keyOf(name);
    try {
      return await work(key);
    } catch (error) {
      signal?.throwIfAborted();
      throw storeError(error, this.bucket, `${verb} ${name}`, this.side);
    }
  }
}
