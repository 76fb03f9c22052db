import { rm } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { BulkhaulError, checkVersion, passingError } from '../../core/errors.js';
import { checkGrowth, checkShrink, emptySource, overtaken, totalRows } from '../../core/guards.js';
import { inParallel } from '../../core/promises.js';
import type { Attempt, Batch, Receipt } from '../../spi/batch.js';
import type { Capabilities } from '../../spi/connector.js';
import type { FormatOutput, SegmentEntry } from '../../spi/format.js';
import type { Chunk, Plan, TableName } from '../../spi/plan.js';
import { type Changes, NO_CHANGES } from '../../spi/report.js';
import type { Offer } from '../../spi/session.js';
import type { Staging } from '../../spi/target.js';
import { writing } from '../disk.js';
import { InputFile } from '../input-file.js';
import { type OutputOptions, outputStyle } from '../options.js';
import { REQUESTS_AT_ONCE } from '../stores/object-store.js';
import { fileGone, type WritableStore } from '../stores/store.js';
import { type Cut, DEFAULT_SEGMENT_SIZE } from './cutter.js';
import { MANIFEST_NAME, manifestText, parseManifest, SEGMENT_NAME } from './manifest.js';
import { SegmentShipper } from './shipper.js';
import { type Unload, unload } from './unload.js';
import { scratchFolder, WorkArea } from './work-area.js';

export const WORK_NAME = '.bulkhaul/';
const UNLOADING = '.bulkhaul-export-';
const RECEIPT_VERSION = 2;
const REPLACED = 'replaced.json';

/** What a publish is about to replace. */
interface Replaced {
  files: string[];
  script?: string | undefined;
  changes?: Changes | undefined;
}

/** Where an export goes, and what writes its files. */
export interface ExportPlace {
  store: WritableStore;
  folder: string;
  output: FormatOutput;
  script: NonNullable<Capabilities['loadScript']>;
  /** The script's table, where an option names it. */
  table: TableName | undefined;
  /** See `Export.batch`. */
  batch?: string | undefined;
  /** Awaited once the files and the script are in place, just before the manifest is written. */
  commit?(manifestText: string): Promise<void>;
}

/** The export that a folder holds. */
export async function currentExport({ store, folder }: Pick<ExportPlace, 'store' | 'folder'>) {
  const path = folder + MANIFEST_NAME;
  const found = await store.readText(path);
  const manifest = found && parseManifest(found.text, path, 'target');
  return { manifest, stamp: found?.stamp ?? '', id: manifest ? (manifest.run ?? 'unnamed') : '' };
}

const isScriptOf = (script: string | undefined, run: string) => !!script?.includes(`part-${run}-`);

/**
 * Chunks write segments under names that no other attempt has, and the manifest publishes them. On a disk they wait in
 * the run's folder until then. A store cannot rename, so there they go straight to their places.
 */
export class SegmentStaging implements Staging {
  changes: Changes | undefined;
  private readonly work: WorkArea;
  private readonly writer: SegmentShipper;
  private readonly ending: string;
  /** An earlier run that could still write its manifest, until ours makes that fail. */
  private silent: string | undefined;

  constructor(
    private readonly place: ExportPlace,
    private readonly plan: Plan,
    private readonly options: OutputOptions,
    private readonly signal: AbortSignal,
  ) {
    const { store, folder, output } = place;
    const encoder = output.encoder(plan.write.columns, { options });
    this.work = new WorkArea(store, folder + WORK_NAME, plan.run, folder);
    this.ending = encoder.ending;
    this.writer = new SegmentShipper({
      run: plan.run,
      scratch: this.scratchOf(plan.run),
      range: options.segmentSize ?? DEFAULT_SEGMENT_SIZE,
      // An upload that fails at the seal is tried again without reading the source, so a store keeps the tail until then.
      alone: !!store.disk && plan.split.chunks.length === 1,
      encoder,
      put: (path, name, stop) => store.upload(path, this.placeOf(name), stop),
      get: (name, path, stop) => store.download(this.placeOf(name), path, stop),
    });
  }

  async open(): Promise<Receipt[] | 'published'> {
    const { place, plan, work } = this;
    const { others, silent } = await work.claim();
    this.silent ??= silent;
    const { manifest, id } = await currentExport(place);
    if (id === plan.run) {
      this.changes = (await this.replacedBy(plan.run))?.changes;
      return 'published';
    }
    if (id !== plan.write.lastPublishId) throw overtaken(place.folder);
    for (const run of others)
      await (run === this.silent && run !== manifest?.run ? this.restoreScript(run) : this.clear(run));
    const names = (await place.store.startingWith(`${work.folderOf()}receipt-`)).map(({ name }) => basename(name));
    const stored = (await inParallel(names, REQUESTS_AT_ONCE, undefined, (name) => this.receipt(name))).flatMap(
      (receipt) => receipt ?? [],
    );
    const receipts = await this.locally(() => this.writer.open(stored));
    const unsound = stored.filter((receipt) => !receipts.includes(receipt));
    await place.store.remove(unsound.map(({ chunk }) => `${work.folderOf()}receipt-${chunk}.json`));
    return receipts;
  }

  write(chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    const keep = (receipt: Receipt) =>
      this.work.writeJson(`receipt-${chunk.index}.json`, { version: RECEIPT_VERSION, ...receipt });
    return this.locally(() => this.writer.write(chunk, batches, attempt, keep));
  }

  /** Its receipt is not stored, so a run that stops before its publish exports again. */
  async pull({ index }: Chunk, offer: Offer, { id, signal }: Pick<Attempt, 'id' | 'signal'>): Promise<Receipt> {
    const { place, plan, options } = this;
    const how: Unload = {
      ...{ store: place.store, output: place.output, columns: plan.write.columns, options },
      // The nodes write as another user, who cannot enter our own work folder.
      folder: `${place.folder}${UNLOADING}${plan.run}-${id}/`,
      scratch: this.scratchOf(plan.run),
      prefix: `part-${plan.run}-${id}-`,
      placeOf: (name) => this.placeOf(name),
    };
    const files = await this.locally(() => unload(offer, how, signal));
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    return { chunk: index, attempt: id, rows: totalRows(files), rejected: 0, bytes, details: files };
  }

  async *read(receipts: Receipt[]): AsyncGenerator<Batch> {
    const { place, plan, options, signal } = this;
    for (const { name } of await this.seal(receipts)) {
      const stored = await place.store.find(this.placeOf(name));
      if (!stored) throw fileGone(this.placeOf(name));
      const file = new InputFile(place.store, stored, stored.name);
      yield* place.output.read(file, plan.write.columns, { options }, signal);
    }
  }

  async publish(receipts: Receipt[]): Promise<void> {
    const { place, plan, options, work } = this;
    const { store, folder } = place;
    if ((await currentExport(place)).id === plan.run) return;
    await work.checkOwned();
    const staged = await this.seal(receipts);
    // Read before the manifest, so that the script of a run that publishes in between is not written over.
    const script = await store.readText(folder + place.script.name);
    const { manifest: old, stamp, id } = await currentExport(place);
    if (id !== plan.write.lastPublishId) throw overtaken(folder);
    const [rowsDeleted, rowsInserted] = [old?.rows ?? 0, totalRows(staged)];
    if (rowsInserted === 0 && rowsDeleted > 0 && !options.allowEmpty) throw emptySource(folder);
    checkShrink(folder, rowsDeleted, rowsInserted, options);
    checkGrowth(folder, rowsDeleted, rowsInserted, options);
    this.changes = { ...NO_CHANGES, rowsInserted, rowsDeleted };
    const files = await this.inPlace(staged);
    await work.checkOwned();
    if (!isScriptOf(script?.text, plan.run)) {
      const replaced = { files: old?.files.map(({ name }) => name) ?? [], script: script?.text, changes: this.changes };
      await work.writeJson(REPLACED, replaced satisfies Replaced);
    }
    // A plan whose source has no name is called "query".
    const table = place.table ?? (plan.name === 'query' ? undefined : { name: plan.name });
    const [{ columns }, csv, location] = [plan.write, outputStyle(options), store.disk ? resolve(folder) : folder];
    const text = await place.script.write({
      table,
      columns,
      format: options.outFormat,
      csv,
      files,
      location,
      site: store.site,
      batch: place.batch,
    });
    if (!(await store.writeText(folder + place.script.name, text, script?.stamp ?? ''))) throw overtaken(folder);
    const manifest = manifestText(plan.run, columns, csv, files, options.outFormat);
    await place.commit?.(manifest);
    if (!(await store.writeText(folder + MANIFEST_NAME, manifest, stamp).catch(outcomeUnknown)))
      throw overtaken(folder);
  }

  async discard(): Promise<void> {
    const { plan, silent } = this;
    if (await this.work.isResumedElsewhere()) return;
    await this.clear(plan.run);
    if (silent && (await currentExport(this.place)).id === plan.run) await this.clear(silent);
  }

  close(): Promise<void> {
    return this.work.release();
  }

  /** Gives the files as they lie in the folder. The run's id keeps their names apart from those that they replace. */
  private async inPlace(staged: SegmentEntry[]): Promise<SegmentEntry[]> {
    const { store, folder } = this.place;
    const prefix = `part-${this.plan.run}-`;
    const files: SegmentEntry[] = [];
    for (const file of staged) {
      const name = store.disk ? `${prefix}${String(files.length + 1).padStart(5, '0')}.${this.ending}` : file.name;
      await store.disk?.move(this.placeOf(file.name), folder + name);
      files.push({ ...file, name });
    }
    const sizes = new Map((await store.startingWith(folder + prefix)).map(({ name, size }) => [name, size]));
    const missing = files.find(({ name, bytes }) => sizes.get(folder + name) !== bytes);
    if (missing) throw fileGone(folder + missing.name);
    return files;
  }

  /** Removes all that a run wrote and the manifest does not list, and the files that it replaced if it was published. */
  private async clear(run: string): Promise<void> {
    const { store, folder } = this.place;
    await this.locally(() => rm(this.scratchOf(run), { recursive: true, force: true }));
    const { manifest, id } = await currentExport(this.place);
    const replaced = id === run ? await this.replacedBy(run) : await this.restoreScript(run);
    await store.abortUploads?.(`${folder}part-${run}-`);
    const listed = new Set(manifest?.files.map(({ name }) => name));
    const own = (await store.startingWith(`${folder}part-${run}-`)).map(({ name }) => name.slice(folder.length));
    const unwanted = [...own, ...(replaced?.files ?? [])].filter(
      (name) => SEGMENT_NAME.test(name) && !listed.has(name),
    );
    await store.remove(unwanted.map((name) => folder + name));
    for (const name of await store.foldersIn(folder))
      if (name.startsWith(`${UNLOADING}${run}-`)) await store.removeFolder(`${folder}${name}/`);
    await store.removeFolder(this.work.folderOf(run));
  }

  /** Takes back the script of a run that did not get as far as its manifest. */
  private async restoreScript(run: string): Promise<undefined> {
    const { store, folder } = this.place;
    const { name } = this.place.script;
    const found = await store.readText(folder + name);
    if (!found || !isScriptOf(found.text, run)) return;
    const script = (await this.replacedBy(run))?.script;
    await (script ? store.writeText(folder + name, script, found.stamp) : store.remove([folder + name]));
  }

  /** On a disk, version 1 kept the names and the script in two files. */
  private async replacedBy(run: string): Promise<Replaced | undefined> {
    const found = await this.work.readJson<Replaced | string[]>(REPLACED, run);
    return Array.isArray(found)
      ? { files: found, script: await this.work.readJson('replaced-script.json', run) }
      : found;
  }

  /** On a disk, version 1 left each tail beside the receipts, and no chunk took in another's. */
  private async receipt(name: string): Promise<Receipt | undefined> {
    const found = name.endsWith('.json') && (await this.work.readJson<Receipt & { version: number }>(name));
    if (!found) return undefined;
    checkVersion(this.work.folderOf() + name, found.version, RECEIPT_VERSION);
    if (found.version > 1 || !this.place.store.disk) return found;
    return { ...found, details: { ...(found.details as Cut), taken: [], tailShipped: true } };
  }

  private async seal(receipts: Receipt[]): Promise<SegmentEntry[]> {
    if (this.plan.write.pull) return receipts.flatMap(({ details }) => details as SegmentEntry[]);
    return this.locally(() => this.writer.seal(receipts, this.signal));
  }

  private locally<T>(work: () => Promise<T>): Promise<T> {
    return writing(this.place.store.disk ? this.place.folder : this.scratchOf(this.plan.run), work);
  }

  private placeOf(name: string): string {
    return (SEGMENT_NAME.test(name) && !this.place.store.disk ? this.place.folder : this.work.folderOf()) + name;
  }

  private scratchOf(run: string): string {
    const { store, folder } = this.place;
    return scratchFolder(store, this.work.folderOf(run), run, folder);
  }
}

function outcomeUnknown(error: unknown): never {
  if (!(error instanceof BulkhaulError && error.retryable)) throw error;
  throw passingError(
    'target',
    'publish_unknown',
    `${error.problem}, so it is not known whether the export was published`,
    'Run bulkhaul resume, which finds out and finishes it',
  );
}
