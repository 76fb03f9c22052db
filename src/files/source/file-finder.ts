import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { sourceError, usageError } from '../../core/errors.js';
import { plural } from '../../core/units.js';
import { isStorePath } from '../../spi/address.js';
import type { TableName } from '../../spi/plan.js';
import { codecOf } from '../codecs/index.js';
import { type ArchiveStore, isArchive, splitMember } from '../stores/archive-store.js';
import { isHidden, type StoredFile } from '../stores/store.js';
import { type DatedFile, type DayWindow, listDated } from './dated.js';
import { formatOf, mayHoldRows, tableNameOf } from './file-names.js';

const KINDS = 'CSV, TSV, Parquet, JSON Lines or .xlsx file';
const OUR_SEGMENT = /^part-\d{8}-\d{6}-[\da-f]{6}-([\w-]+-)?\d{5,}\.(csv\.gz|jsonl\.gz|parquet)$/;

/** Finds the files that a path names: one, a glob, a folder, or a pipe, which is first saved to a temporary file. */
export class FileFinder {
  readonly warnings: string[] = [];
  /** The default for `--into`. A glob and standard input have none. */
  table: TableName | undefined;
  private spoolFolder: string | undefined;

  constructor(
    private readonly given: string,
    private readonly store: ArchiveStore,
    readonly window: DayWindow | undefined,
    private readonly signal: AbortSignal,
  ) {}

  get remote(): boolean {
    return isStorePath(this.given);
  }

  get piped(): boolean {
    return !!this.spoolFolder;
  }

  show(name: string): string {
    const { given } = this;
    if (this.spoolFolder) return given === '-' ? 'standard input' : given;
    return this.remote || given === resolve(given) || relative('', name).startsWith('..') ? name : relative('', name);
  }

  async find(): Promise<DatedFile[]> {
    const { given, store, window, signal } = this;
    if (window) {
      const found = await this.dataFiles(await listDated(store, given, window, signal));
      if (found.length > 0) return found;
      const problem = `No file matches ${given} from ${window.first} to ${window.last}`;
      throw sourceError('file_not_found', problem, 'Check the path, and that the files have arrived');
    }
    const local = given === '-' || this.remote ? undefined : await stat(given).catch(() => undefined);
    const piped = given === '-' || (local && !local.isFile() && !local.isDirectory());
    const one = piped ? await this.spool() : await store.find(given);
    const inFolder = one ? undefined : await store.list(given, signal);
    if (given !== '-' && (one || inFolder)) this.table = { name: tableNameOf(this.remote ? given : resolve(given)) };
    const named = one ? [one] : inFolder ? [] : await store.match(given, signal);
    const found = await this.dataFiles(inFolder ?? named.map((file) => ({ ...file, chosen: true })));
    if (found.length > 0) return found;
    const problem = inFolder
      ? `${given} holds no ${KINDS}`
      : /[*?[{]/.test(given)
        ? `No file matches ${given}`
        : `Cannot read ${given}: no such file or directory`;
    throw sourceError('file_not_found', problem, 'Check the path');
  }

  /** Opens the archives, and leaves out what lay in a folder or an archive and is not data. */
  async dataFiles(all: DatedFile[]): Promise<DatedFile[]> {
    const listed = all.filter(({ name, chosen }) => chosen || !isHidden(basename(name)));
    const loose = new Set(listed.flatMap(({ name, chosen }) => (chosen ? [] : name)));
    const opened: DatedFile[][] = [];
    for (const file of listed) {
      const files = isArchive(file.name) ? await this.contentsOf(file) : [file];
      if (!file.chosen) this.checkNoTwin(files, loose);
      opened.push(files);
    }
    const visible = opened.flat();
    if (visible.some(({ name, chosen }) => !chosen && OUR_SEGMENT.test(basename(name)))) {
      if (this.window) throw usageError('A dated path cannot read exports of segments', 'Copy each folder by itself');
      throw sourceError(
        'file_not_found',
        `${this.given} holds segments but no manifest.json, so some may be missing`,
        'Fetch the manifest too, or name the files with a quoted glob',
      );
    }
    const others = visible.filter(({ name, chosen }) => !chosen && !formatOf(name));
    const within = ({ name }: StoredFile) => (splitMember(name) ? this.show(name).replace(/[^/]*$/, '') : '');
    const unread = others.find(({ name, size }) => size > 0 && mayHoldRows(basename(name)));
    if (unread)
      throw sourceError(
        'bad_file',
        `${this.show(unread.name)} may hold rows, but its extension is not that of a known format`,
        `Name the files to load with a quoted glob, such as '${within(unread)}*.csv' to leave it out or '${within(unread)}*' to take it`,
      );
    if (others[0]) {
      this.warnings.push(
        `${plural(others.length, 'file')} of no known kind, such as ${this.show(others[0].name)}, will not be read.`,
      );
    }
    return visible.filter((file) => !others.includes(file));
  }

  async close(): Promise<void> {
    if (this.spoolFolder) await rm(this.spoolFolder, { recursive: true, force: true });
  }

  private async contentsOf(archive: DatedFile): Promise<DatedFile[]> {
    const shown = this.show(archive.name);
    const members = (await this.store.membersOf(archive)).filter(
      ({ name }) => !splitMember(name)?.member.split('/').some(isHidden),
    );
    if (members.some(({ name }) => OUR_SEGMENT.test(basename(name))))
      throw usageError(`${shown} holds an export of segments`, 'Unpack it, and copy the folder');
    const data = members.filter(({ name }) => formatOf(name) || mayHoldRows(basename(name)));
    if (data.length === 0) throw sourceError('file_not_found', `${shown} holds no ${KINDS}`, 'Check the archive');
    // To name an archive of one data file is to name that file, whatever its ending.
    const chosen = archive.chosen && data.length === 1 ? data[0] : undefined;
    return members.map((member) => ({ ...archive, ...member, chosen: member === chosen }));
  }

  /** Packing and unpacking often leave both forms in a folder, and each row would be loaded twice. */
  private checkNoTwin(files: StoredFile[], loose: Set<string>): void {
    for (const { name } of files.filter((file) => formatOf(file.name))) {
      const archive = splitMember(name)?.archive;
      const twin = archive
        ? archive.slice(0, -basename(archive).length) + basename(name)
        : codecOf(name) && name.replace(/\.\w+$/, '');
      if (!twin || !loose.has(twin)) continue;
      throw sourceError(
        'bad_file',
        `${this.show(name)} may hold the same rows as ${this.show(twin)}`,
        "Name the files to load with a quoted glob, such as '*.csv' to leave it out or '*' to take both",
      );
    }
  }

  private async spool(): Promise<StoredFile | undefined> {
    this.spoolFolder = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
    const path = join(this.spoolFolder, 'input');
    const input = this.given === '-' ? process.stdin : createReadStream(this.given);
    await pipeline(input, createWriteStream(path), { signal: this.signal });
    return this.store.find(path);
  }
}
