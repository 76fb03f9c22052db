import { rm } from 'node:fs/promises';
import { overtaken } from '../../core/guards.js';
import { plural } from '../../core/units.js';
import { DIGESTS_NAME } from '../../files/batches/digests.js';
import { type BatchEntry, type BatchLog, readLog, writeLog } from '../../files/batches/log.js';
import { writing } from '../../files/disk.js';
import type { OutputOptions } from '../../files/options.js';
import { MANIFEST_NAME, parseManifest } from '../../files/staging/manifest.js';
import { type ExportPlace, SegmentStaging, WORK_NAME } from '../../files/staging/segment-staging.js';
import { scratchFolder } from '../../files/staging/work-area.js';
import { localFolder } from '../../files/stores/local-folder.js';
import type { WritableStore } from '../../files/stores/store.js';
import type { Plan } from '../../spi/plan.js';

/** The root of an incremental export: its log, and what each load leaves in it. */
export class BatchFolder {
  readonly store: WritableStore;
  readonly root: string;
  readonly digests: string;

  constructor(
    private readonly place: ExportPlace,
    readonly options: OutputOptions,
    private readonly signal: AbortSignal,
  ) {
    [this.store, this.root, this.digests] = [place.store, place.folder, place.folder + DIGESTS_NAME];
  }

  folderOf(name: string): string {
    return `${this.root}${name}/`;
  }

  workOf(name: string): string {
    return `${this.root}${WORK_NAME}${name}/`;
  }

  /** The same in every process, so that a later run can remove it. */
  scratchOf(name: string): string {
    return scratchFolder(this.store, this.workOf(name), name, this.root);
  }

  /** A batch is an export of its own, into a folder that is new. */
  segments(
    name: string,
    plan: Plan,
    commit: NonNullable<ExportPlace['commit']> = async () => {},
    added: string[] = [],
  ): SegmentStaging {
    const folder = this.folderOf(name);
    const store = this.store.disk ? localFolder(folder + WORK_NAME) : this.store;
    const own = { ...plan, run: name, write: { ...plan.write, into: folder, lastPublishId: '' } };
    const { script } = this.place;
    const adding: typeof script = { ...script, write: (exported) => script.write({ ...exported, added }) };
    const place = { ...this.place, store, folder, script: adding, batch: name, commit };
    return new SegmentStaging(place, own, this.options, this.signal);
  }

  read(): Promise<BatchLog> {
    return readLog(this.store, this.root);
  }

  async write(log: BatchLog): Promise<void> {
    if (!(await writeLog(this.store, this.root, log))) throw overtaken(this.root);
  }

  /** Writes the manifest of a load that is in the log, and notes that it is written. Gives a warning, if there is one. */
  async rollForward(name: string, written = false): Promise<string | undefined> {
    const { store } = this;
    const { loads, stamp } = await this.read();
    const load = loads.find((each) => each.name === name);
    if (!load?.manifest) return undefined;
    const folder = this.folderOf(name);
    const path = folder + MANIFEST_NAME;
    const { files } = parseManifest(load.manifest, path, 'target');
    const sizes = new Map((await store.startingWith(folder)).map((file) => [file.name, file.size]));
    const whole = files.every((file) => sizes.get(folder + file.name) === file.bytes);
    if (whole && !written && !sizes.has(path)) await store.writeText(path, load.manifest, '');
    load.manifest = undefined;
    // Whoever has written the log since has seen to this load first.
    await writeLog(store, this.root, { loads, stamp });
    if (whole || written) return undefined;
    return `The run that added ${folder} was stopped, and files of that batch have been deleted since. The batch, of ${plural(load.rows, 'row')}, counts as loaded and is not exported again.`;
  }

  /** Removes all that a load wrote, except what its entry in the log has published. */
  async clear(name: string, load: BatchEntry | undefined, plan: Plan): Promise<void> {
    const { store, digests } = this;
    const folder = this.folderOf(name);
    await store.removeFolder(folder + WORK_NAME);
    // Without its manifest, every file of a batch would look like a leftover.
    if (!load?.rows || (await store.find(folder + MANIFEST_NAME))) await this.segments(name, plan).discard();
    if (!load?.rows) await store.removeFolder(folder);
    const listed = new Set(load?.digests.map((file) => digests + file.name));
    const written = await store.startingWith(`${digests}${name}.`);
    await store.remove(written.map((file) => file.name).filter((path) => !listed.has(path)));
    await writing(this.scratchOf(name), () => rm(this.scratchOf(name), { recursive: true, force: true }));
    // This goes last, since by it a later run knows what is left to clear.
    await store.removeFolder(this.workOf(name));
  }
}
