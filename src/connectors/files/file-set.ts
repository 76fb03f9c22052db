import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { isStorePath } from '../../core/address.js';
import type { Checkpoint } from '../../core/connector.js';
import { BulkhaulError, usageError } from '../../core/errors.js';
import { fileChanged } from '../../core/guards.js';
import type { Options } from '../../core/options.js';
import type { Delivery, FilePart, TableName } from '../../core/plan.js';
import { plural } from '../../core/units.js';
import type { Store, StoredFile } from '../../stores/store.js';
import { addDays, type DatedFile, listDated, type Window, windowOf } from './dated.js';
import { fileError } from './disk.js';
import { checkEncoding, InputFile } from './input-file.js';
import { type Format, formatOf, tableNameOf } from './input-options.js';
import { lastDayOf, latestOfEach, newFiles } from './new-files.js';

const OUR_SEGMENT = /^part-\d{8}-\d{6}-[\da-f]{6}-([\w-]+-)?\d{5,}\.csv\.gz$/;
const byName = new Intl.Collator('en', { numeric: true });

/** The files that a source names: one, a glob, a folder, or a pipe, which is first saved to a temporary file. */
export class FileSet {
  readonly warnings: string[] = [];
  /** The default for `--into`. A glob and standard input have none. */
  table: TableName | undefined;
  private readonly window: Window | undefined;
  private found: DatedFile[] = [];
  private readonly encoding: string;
  private readonly files = new Map<string, InputFile>();
  private listing: Promise<InputFile[]> | undefined;
  private spoolFolder: string | undefined;
  private downloads: string | undefined;

  constructor(
    readonly given: string,
    private readonly store: Store,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    this.encoding = checkEncoding(options.encoding);
    this.window = windowOf(given, options);
  }

  /** In the order of their names. */
  list(): Promise<InputFile[]> {
    this.listing ??= this.find().then(
      (found) => {
        this.found = found.toSorted(
          (a, b) => byName.compare(a.day ?? '', b.day ?? '') || byName.compare(a.name, b.name),
        );
        return this.found.map((file) => this.open(file));
      },
      (error) => {
        throw fileError(error, this.given, 'source');
      },
    );
    return this.listing;
  }

  /**
   * Leaves out the files that the target has loaded, where it keeps them in mind: for dated folders and raw tables.
   * Where none is left, `sample` is one that still shows the columns.
   */
  async unseen(
    checkpoint: Checkpoint | undefined,
  ): Promise<{ files: InputFile[]; sample: InputFile[]; delivery?: Delivery }> {
    const { options, window } = this;
    const all = await this.list();
    if (!checkpoint || !(window ?? options.rawTable)) return { files: all, sample: all };
    if (this.spoolFolder) throw usageError('--raw-table needs files with names', 'Save the input to a file first');
    const earlier = (await checkpoint(this.table))?.deliveries ?? [];
    const skips = options.mode !== 'replace' && options.mode !== 'create';
    const appending = options.mode === 'append' && !options.rawTable;
    const delivery = await newFiles(this.found, skips ? earlier : [], appending).catch((error) => {
      throw fileError(error, this.given, 'source');
    });
    if (window && skips) await this.warnOfGap(window, earlier);
    if (options.mode === 'merge' && !options.rawTable) this.warnOfOlder(delivery, earlier);
    const files = delivery.files.map((file) => this.open(file));
    const filled = (some: InputFile[]) => some.filter(({ stored }) => stored.size > 0);
    const sample = filled(files).length > 0 || filled(all).length === 0 ? files : filled(all).slice(-1);
    return { files, sample, delivery };
  }

  /** A copy on this machine, for readers that need one. */
  async localPath(file: InputFile): Promise<string> {
    if (!this.remote) return file.stored.name;
    this.downloads ??= await mkdtemp(join(tmpdir(), 'bulkhaul-'));
    const path = join(this.downloads, randomUUID());
    const { signal } = this;
    await pipeline(await this.store.read(file.stored, { start: 0 }, signal), createWriteStream(path), { signal }).catch(
      (error) => {
        throw file.explain(error);
      },
    );
    return path;
  }

  async format(): Promise<Format> {
    const named = this.options.format ?? formatOf(this.given);
    if (named) return named;
    const files = await this.list();
    const formats = files.map(({ shown }) => (formatOf(shown) ?? 'csv').replace('tsv', 'csv') as Format);
    const other = files[formats.findIndex((format) => format !== formats[0])];
    if (!other) return formats[0] ?? 'csv';
    throw usageError(
      `${files[0]?.shown} and ${other.shown} are of different formats`,
      'Pick one kind with a quoted glob',
    );
  }

  /** A plan names its own files, whatever has arrived since. */
  open({ name, size, stamp }: StoredFile): InputFile {
    const file =
      this.files.get(name) ?? new InputFile(this.store, { name, size, stamp }, this.show(name), this.encoding);
    this.files.set(name, file);
    return file;
  }

  async confirm(parts: FilePart[]): Promise<void> {
    for (const [name, { stamp }] of new Map(parts.map((part) => [part.name, part]))) {
      const now = await this.store.find(name).catch((error) => {
        throw fileError(error, this.show(name), 'source');
      });
      if (now?.stamp !== stamp) throw fileChanged(this.show(name));
    }
  }

  async close(): Promise<void> {
    for (const folder of [this.spoolFolder, this.downloads])
      if (folder) await rm(folder, { recursive: true, force: true });
  }

  private get remote(): boolean {
    return isStorePath(this.given);
  }

  /** After an outage, the days between the last load and the window would never be read. */
  private async warnOfGap({ first }: Window, earlier: Delivery[]): Promise<void> {
    const loaded = latestOfEach(earlier);
    const lastDay = lastDayOf(earlier);
    if (!lastDay || lastDay >= first) return;
    const before = await listDated(this.store, this.given, { first: lastDay, last: addDays(first, -1) });
    const missed = this.dataFiles(before).filter(({ name }) => !loaded.has(name) && !this.files.has(name));
    if (!missed[0]) return;
    const gap = `${plural(missed.length, 'file')} from before this window, such as ${this.show(missed[0].name)}`;
    this.warnings.push(`Never loaded: ${gap}. Run once with --files-since ${missed[0].day}.`);
  }

  /** Only a raw table knows which file a row came from. */
  private warnOfOlder({ files }: Delivery, earlier: Delivery[]): void {
    const lastDay = lastDayOf(earlier) ?? '';
    const older = files.find(({ date }) => date < lastDay);
    if (!older) return;
    const problem = `${this.show(older.name)} is older than files already merged, and its rows will replace theirs`;
    this.warnings.push(`${problem}. With --raw-table, the latest file wins.`);
  }

  private show(name: string): string {
    const { given } = this;
    if (this.spoolFolder) return given === '-' ? 'standard input' : given;
    return this.remote || given === resolve(given) || relative('', name).startsWith('..') ? name : relative('', name);
  }

  private async find(): Promise<DatedFile[]> {
    const { given, store, window } = this;
    if (window) {
      const found = this.dataFiles(await listDated(store, given, window));
      if (found.length > 0) return found;
      const problem = `No file matches ${given} from ${window.first} to ${window.last}`;
      throw new BulkhaulError(problem, {
        code: 'file_not_found',
        side: 'source',
        remedy: 'Check the path, and that the files have arrived',
      });
    }
    const local = given === '-' || this.remote ? undefined : await stat(given).catch(() => undefined);
    const piped = given === '-' || (local && !local.isFile() && !local.isDirectory());
    const one = piped ? await this.spool() : await store.find(given);
    const inFolder = one ? undefined : await store.list(given);
    if (given !== '-' && (one || inFolder)) this.table = { name: tableNameOf(this.remote ? given : resolve(given)) };
    const found = one ? [one] : inFolder ? this.dataFiles(inFolder) : await store.match(given);
    if (found.length > 0) return found;
    const problem = inFolder
      ? `${given} holds no CSV, TSV, Parquet or JSON Lines file`
      : /[*?[{]/.test(given)
        ? `No file matches ${given}`
        : `Cannot read ${given}: no such file or directory`;
    throw new BulkhaulError(problem, { code: 'file_not_found', side: 'source', remedy: 'Check the path' });
  }

  private dataFiles(all: DatedFile[]): DatedFile[] {
    const visible = all.filter(({ name, chosen }) => chosen || !/^([._]|~\$)/.test(basename(name)));
    if (visible.some(({ name, chosen }) => !chosen && OUR_SEGMENT.test(basename(name)))) {
      if (this.window) throw usageError('A dated path cannot read exports of segments', 'Copy each folder by itself');
      throw new BulkhaulError(`${this.given} holds segments but no manifest.json, so some may be missing`, {
        code: 'file_not_found',
        side: 'source',
        remedy: 'Fetch the manifest too, or name the files with a quoted glob',
      });
    }
    const others = visible.filter(({ name, chosen }) => !chosen && !formatOf(name));
    if (others[0]) {
      this.warnings.push(
        `${plural(others.length, 'file')} of no known kind, such as ${this.show(others[0].name)}, will not be read.`,
      );
    }
    return visible.filter((file) => !others.includes(file));
  }

  private async spool(): Promise<StoredFile | undefined> {
    this.spoolFolder = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
    const path = join(this.spoolFolder, 'input');
    const input = this.given === '-' ? process.stdin : createReadStream(this.given);
    await pipeline(input, createWriteStream(path), { signal: this.signal });
    return this.store.find(path);
  }
}
