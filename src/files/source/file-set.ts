import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { addDays } from '../../core/days.js';
import { usageError } from '../../core/errors.js';
import { fileChanged } from '../../core/guards.js';
import { plural } from '../../core/units.js';
import type { Format } from '../../spi/format.js';
import type { Delivery, FilePart, LoadedFile, Precedence, TableName } from '../../spi/plan.js';
import { registry } from '../../spi/registry.js';
import type { Checkpoint } from '../../spi/source.js';
import { codecOf } from '../codecs/index.js';
import { fileError, reading } from '../disk.js';
import { type Converter, checkEncoding, InputFile } from '../input-file.js';
import type { FileOptions } from '../options.js';
import { ArchiveStore, splitMember } from '../stores/archive-store.js';
import type { Store, StoredFile } from '../stores/store.js';
import { type DatedFile, type DayWindow, listDated, windowOf } from './dated.js';
import { FileFinder } from './file-finder.js';
import { formatOf } from './file-names.js';
import { checkNoneGone, lastDayOf, latestOfEach, mergedSince, newFiles, precedenceOf } from './new-files.js';

const byName = new Intl.Collator('en', { numeric: true });

const inOrder = (files: DatedFile[]) =>
  files.toSorted((a, b) => byName.compare(a.day ?? '', b.day ?? '') || byName.compare(a.name, b.name));

interface Unseen {
  files: InputFile[];
  /** The same, or where none is left, one that still shows the columns. */
  sample: InputFile[];
  delivery?: Delivery;
  precedence?: Precedence | undefined;
}

export type FileFormat = Format<FileSet>;

/** A source's files: listed once, opened once each, and narrowed to those that the target has yet to see. */
export class FileSet {
  private readonly store: ArchiveStore;
  private readonly finder: FileFinder;
  private found: DatedFile[] = [];
  private readonly encoding: string;
  private readonly files = new Map<string, InputFile>();
  private listing: Promise<DatedFile[]> | undefined;
  private converter: Converter | undefined;
  private scratch: Promise<string> | undefined;

  constructor(
    readonly given: string,
    store: Store,
    private readonly options: FileOptions,
    private readonly signal: AbortSignal,
  ) {
    this.encoding = checkEncoding(options.encoding);
    this.store = new ArchiveStore(store, signal);
    this.finder = new FileFinder(given, this.store, windowOf(given, options), signal);
  }

  get warnings(): string[] {
    return this.finder.warnings;
  }

  get piped(): boolean {
    return this.finder.piped;
  }

  get table(): TableName | undefined {
    return this.finder.table;
  }

  /** The same from any working folder. What came from a pipe has no path. */
  nameOf({ stored, shown }: InputFile): string {
    return this.piped ? shown : stored.name;
  }

  /** In the order of their names. */
  async list(): Promise<InputFile[]> {
    this.listing ??= this.finder.find().then(
      (found) => {
        this.found = inOrder(found);
        return this.found;
      },
      (error) => {
        throw fileError(error, this.given, 'source');
      },
    );
    return (await this.listing).map((file) => this.open(file));
  }

  /** From now on, the files are read as the text that this makes of them. */
  convertWith(converter: Converter): void {
    this.converter = converter;
    this.files.clear();
  }

  /** Leaves out the files that the target has loaded, where it keeps them in mind: for dated folders and raw tables. */
  async unseen(checkpoint: Checkpoint | undefined): Promise<Unseen> {
    const { options } = this;
    const { window } = this.finder;
    const all = await this.list();
    if (!checkpoint || !(window ?? options.rawTable)) return { files: all, sample: all };
    if (this.finder.piped) throw usageError('--raw-table needs files with names', 'Save the input to a file first');
    const earlier = (await checkpoint(this.table))?.deliveries ?? [];
    const skips = !options.mode.whole;
    const updates = !!options.mode.updates && !options.rawTable;
    const appending = !!options.mode.appends && !options.rawTable;
    const { delivery, merged } = await reading(this.given, async () => {
      if (window && skips) await this.closeGap(window, earlier);
      const delivery = await newFiles(this.store, this.found, skips ? earlier : [], appending, this.signal);
      return { delivery, merged: updates ? await this.newerMerged(delivery, earlier) : [] };
    });
    const files = [...delivery.files, ...merged].map((file) => this.open(file));
    const filled = (some: InputFile[]) => some.filter(({ stored }) => stored.size > 0);
    const sample = filled(files).length > 0 || filled(all).length === 0 ? files : filled(all).slice(-1);
    return { files, sample, delivery, precedence: updates ? precedenceOf(delivery.files, merged) : undefined };
  }

  /** A copy on this machine, for readers that need one. It has no packing but gzip. */
  async localPath(file: InputFile): Promise<string> {
    const { name } = file.stored;
    if (!this.finder.remote && !splitMember(name) && !codecOf(name)) return name;
    const path = await this.scratchPath();
    const { signal } = this;
    await pipeline(file.bytes(signal), createWriteStream(path), { signal }).catch((error) => {
      throw file.explain(error);
    });
    return path;
  }

  /** For a file that is removed when the source is closed. */
  async scratchPath(): Promise<string> {
    this.scratch ??= mkdtemp(join(tmpdir(), 'bulkhaul-'));
    return join(await this.scratch, randomUUID());
  }

  async format(): Promise<FileFormat> {
    const { formats: known } = registry;
    const formatNamed = (name = 'csv') => known.find(({ names }) => name in names) as FileFormat;
    const named = this.options.format ?? formatOf(this.given);
    const chosen = known.find(({ claims }) => claims?.(this.options)) ?? (named && formatNamed(named));
    if (chosen) return chosen;
    const files = await this.list();
    const formats = files.map(({ shown }) => formatNamed(formatOf(shown)));
    const other = files[formats.findIndex((format) => format !== formats[0])];
    if (!other) return formats[0] ?? formatNamed();
    throw usageError(
      `${files[0]?.shown} and ${other.shown} are of different formats`,
      'Pick one kind with a quoted glob',
    );
  }

  /** A plan names its own files, whatever has arrived since. */
  open({ name, size, stamp }: StoredFile): InputFile {
    const file =
      this.files.get(name) ??
      new InputFile(this.store, { name, size, stamp }, this.finder.show(name), this.encoding, this.converter);
    this.files.set(name, file);
    return file;
  }

  async confirm(parts: FilePart[]): Promise<void> {
    for (const [name, { stamp }] of new Map(parts.map((part) => [part.name, part]))) {
      const now = await this.store.find(name).catch((error) => {
        throw fileError(error, this.finder.show(name), 'source');
      });
      if (now?.stamp !== stamp) throw fileChanged(this.finder.show(name));
    }
  }

  async close(): Promise<void> {
    await this.finder.close();
    if (this.scratch) await rm(await this.scratch, { recursive: true, force: true });
  }

  /** After an outage, the days between the last load and the window would never be read. */
  private async closeGap({ first }: DayWindow, earlier: Delivery[]): Promise<void> {
    const loaded = latestOfEach(earlier);
    const lastDay = lastDayOf(earlier);
    if (!lastDay || lastDay >= first) return;
    const before = await listDated(this.store, this.given, { first: lastDay, last: addDays(first, -1) }, this.signal);
    const listed = new Set(this.found.map(({ name }) => name));
    const unlisted = (await this.finder.dataFiles(before)).filter(({ name }) => !listed.has(name));
    const missed = unlisted.filter(({ name }) => !loaded.has(name));
    // A first day that the user has named is a choice. A number of days is not.
    const chosen = !!this.options.filesSince;
    if (!chosen) this.found = inOrder([...unlisted, ...this.found]);
    if (!missed[0]) return;
    const gap = `${plural(missed.length, 'file')} from before the first day to read, such as ${this.finder.show(missed[0].name)}`;
    this.warnings.push(
      chosen
        ? `Never loaded: ${gap}. Run once with --files-since ${missed[0].day}.`
        : `Also loading ${gap}, which no run has read. --files-since sets the first day.`,
    );
  }

  /** The merged files whose rows those of a late or corrected one must lose to. */
  private async newerMerged(delivery: Delivery, earlier: Delivery[]): Promise<LoadedFile[]> {
    const listed = new Map(this.found.map((file) => [file.name, file]));
    const newer = mergedSince(delivery, earlier);
    const unlisted = newer.filter(({ name }) => !listed.has(name));
    if (!this.options.cursor) await checkNoneGone(this.store, this.given, unlisted, delivery);
    // A file that was only written again has a new stamp.
    return newer.flatMap((file) => (listed.has(file.name) ? { ...file, ...listed.get(file.name) } : []));
  }
}
