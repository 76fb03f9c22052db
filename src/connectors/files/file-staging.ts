import { chmod, rename, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileStamp } from '../../core/file-stamp.js';
import { checkGrowth, checkShrink, emptySource, overtaken, totalRows } from '../../core/guards.js';
import { claimPlace, ifMissing, syncFolder, writing } from '../../files/disk.js';
import { localFile } from '../../files/input-file.js';
import { BlockFile } from '../../files/staging/block-file.js';
import { WorkArea } from '../../files/staging/work-area.js';
import { localFolder } from '../../files/stores/local-folder.js';
import type { WritableStore } from '../../files/stores/store.js';
import type { Attempt, Batch, Receipt } from '../../spi/batch.js';
import type { Encoder, FormatOutput, OutputForm } from '../../spi/format.js';
import type { Chunk, Plan } from '../../spi/plan.js';
import { type Changes, NO_CHANGES } from '../../spi/report.js';
import type { Staging } from '../../spi/target.js';

export interface FileSettings {
  output: FormatOutput;
  form: OutputForm;
  signal: AbortSignal;
}

const FINISHED = 'finished.json';
const CHANGES = 'changes.json';

/** The file is written in a hidden folder beside its place, and renamed into it. It always starts from nothing. */
export class FileStaging implements Staging {
  changes: Changes | undefined;
  private readonly store: WritableStore;
  private readonly work: WorkArea;
  private readonly temporary: string;
  private readonly encoder: Encoder;
  private file: BlockFile | undefined;

  constructor(
    private readonly path: string,
    private readonly plan: Plan,
    private readonly settings: FileSettings,
  ) {
    const root = join(dirname(path), `.${basename(path).slice(-100)}.bulkhaul/`);
    this.store = localFolder(root);
    this.work = new WorkArea(this.store, root, plan.run, plan.write.into);
    this.temporary = join(this.work.folderOf(), 'rows');
    this.encoder = settings.output.encoder(plan.write.columns, settings.form);
  }

  open(): Promise<Receipt[] | 'published'> {
    const { path, work, temporary } = this;
    return writing(path, async () => {
      const { others } = await work.claim();
      // A rename keeps a file's stamp.
      if ((await work.readJson<string>(FINISHED)) === fileStamp(path)) {
        this.changes = await work.readJson<Changes>(CHANGES);
        return 'published';
      }
      if (fileStamp(path) !== this.plan.write.lastPublishId) throw overtaken(path);
      for (const run of others) await this.store.removeFolder(work.folderOf(run));
      this.file = await BlockFile.create(temporary, await this.encoder.framing());
      return [];
    });
  }

  write(_chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    return writing(this.path, async () => {
      const file = this.file as BlockFile;
      const before = file.rows;
      for await (const block of this.encoder.blocks(batches, Infinity, attempt)) await file.append(block);
      await file.written();
      return attempt.receipt(file.rows - before);
    });
  }

  async *read(): AsyncGenerator<Batch> {
    const { output, form, signal } = this.settings;
    await this.finish();
    yield* output.read(localFile(this.temporary), this.plan.write.columns, form, signal);
  }

  publish(receipts: Receipt[]): Promise<void> {
    const { path, temporary, work } = this;
    const { output, form, signal } = this.settings;
    return writing(path, async () => {
      await this.finish();
      await work.checkOwned();
      const old = await stat(path).catch(ifMissing);
      const rowsInserted = totalRows(receipts);
      const wipes = old?.size && rowsInserted === 0 && old.size !== (await stat(temporary)).size;
      if (wipes && !form.options.allowEmpty) throw emptySource(path);
      const rowsDeleted = old?.size ? await output.count(path, form, signal) : 0;
      checkShrink(path, rowsDeleted, rowsInserted, form.options);
      checkGrowth(path, rowsDeleted, rowsInserted, form.options);
      this.changes = { ...NO_CHANGES, rowsInserted, rowsDeleted };
      await work.writeJson(CHANGES, this.changes);
      if (fileStamp(path) !== this.plan.write.lastPublishId) throw overtaken(path);
      if (old) await chmod(temporary, old.mode);
      await work.writeJson(FINISHED, fileStamp(temporary));
      if (old) await rename(temporary, path);
      else if (!(await claimPlace(temporary, path))) throw overtaken(path);
      await syncFolder(dirname(path));
    });
  }

  async discard(): Promise<void> {
    await this.file?.close();
    await this.store.removeFolder(this.work.folderOf());
  }

  async close(): Promise<void> {
    await this.file?.close();
    await this.work.release();
  }

  private async finish(): Promise<void> {
    await writing(this.path, async () => this.file?.finish());
    this.file = undefined;
  }
}
