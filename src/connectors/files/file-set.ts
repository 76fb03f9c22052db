import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { BulkhaulError, usageError } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import type { Options } from '../../core/options.js';
import type { FilePart, TableName } from '../../core/plan.js';
import { plural } from '../../core/units.js';
import { localStore } from '../../stores/local.js';
import type { StoredFile } from '../../stores/store.js';
import { fileError } from './disk.js';
import { checkEncoding, InputFile } from './input-file.js';
import { type Format, formatOf, tableNameOf } from './input-options.js';

const OUR_SEGMENT = /^part-\d{8}-\d{6}-[\da-f]{6}-\d{5}\.csv\.gz$/;
const byName = new Intl.Collator('en', { numeric: true });

/** The files that a source names: one, a glob, a folder, or a pipe, which is first saved to a temporary file. */
export class FileSet {
  readonly warnings: string[] = [];
  /** The default for `--into`. A glob and standard input have none. */
  table: TableName | undefined;
  private readonly store = localStore;
  private readonly encoding: string;
  private readonly files = new Map<string, InputFile>();
  private listing: Promise<InputFile[]> | undefined;
  private spoolFolder: string | undefined;

  constructor(
    readonly given: string,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    this.encoding = checkEncoding(options.encoding);
  }

  /** In the order of their names. */
  list(): Promise<InputFile[]> {
    this.listing ??= this.find().then(
      (found) => found.toSorted((a, b) => byName.compare(a.name, b.name)).map((file) => this.open(file)),
      (error) => {
        throw fileError(error, this.given, 'source');
      },
    );
    return this.listing;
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
      if (now?.stamp !== stamp) throw snapshotLost(`${this.show(name)} has changed`);
    }
  }

  async close(): Promise<void> {
    if (this.spoolFolder) await rm(this.spoolFolder, { recursive: true, force: true });
  }

  private show(name: string): string {
    const { given } = this;
    if (this.spoolFolder) return given === '-' ? 'standard input' : given;
    return given === resolve(given) || relative('', name).startsWith('..') ? name : relative('', name);
  }

  private async find(): Promise<StoredFile[]> {
    const { given, store } = this;
    const local = given === '-' ? undefined : await stat(given).catch(() => undefined);
    const piped = given === '-' || (local && !local.isFile() && !local.isDirectory());
    const one = piped ? await this.spool() : await store.find(given);
    const inFolder = one ? undefined : await store.list(given);
    if (given !== '-' && (one || inFolder)) this.table = { name: tableNameOf(resolve(given)) };
    const found = one ? [one] : inFolder ? this.dataFiles(inFolder) : await store.match(given);
    if (found.length > 0) return found;
    const problem = inFolder
      ? `${given} holds no CSV, TSV, Parquet or JSON Lines file`
      : /[*?[{]/.test(given)
        ? `No file matches ${given}`
        : `Cannot read ${given}: no such file or directory`;
    throw new BulkhaulError(problem, { code: 'file_not_found', side: 'source', remedy: 'Check the path' });
  }

  private dataFiles(all: StoredFile[]): StoredFile[] {
    const visible = all.filter(({ name }) => !/^([._]|~\$)/.test(basename(name)));
    if (visible.some(({ name }) => OUR_SEGMENT.test(basename(name)))) {
      throw new BulkhaulError(`${this.given} holds segments but no manifest.json, so some may be missing`, {
        code: 'file_not_found',
        side: 'source',
        remedy: 'Fetch the manifest too, or name the files with a quoted glob',
      });
    }
    const others = visible.filter(({ name }) => !formatOf(name));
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
