import { randomBytes } from 'node:crypto';
import { BulkhaulError, codeOf, messageOf, passingError, type Warn } from '../../core/errors.js';
import { checkGrowth, overtaken, reconcile, stalePlan, totalRows } from '../../core/guards.js';
import { joinRetries } from '../../database/source/cursor/rejected.js';
import { highestOf, isBelow, lowestOf, readCursor } from '../../database/source/cursor/values.js';
import { type Identity, RowDigester } from '../../files/batches/digests.js';
import { Judge } from '../../files/batches/judge.js';
import type { BatchEntry } from '../../files/batches/log.js';
import { type Exported, RowSorter, type Sorted, type Sorting } from '../../files/batches/sorter.js';
import { syncFolder } from '../../files/disk.js';
import { type SegmentStaging, WORK_NAME } from '../../files/staging/segment-staging.js';
import { WorkArea } from '../../files/staging/work-area.js';
import type { Attempt, Batch, Receipt } from '../../spi/batch.js';
import type { Increment, Retry, StoredCursor } from '../../spi/cursor.js';
import type { Chunk, Plan, WritePlan } from '../../spi/plan.js';
import { type Changes, NO_CHANGES } from '../../spi/report.js';
import type { Staging } from '../../spi/target.js';
import type { BatchFolder } from './batch-folder.js';

/** What a plan for a folder of batches adds to any other. */
export interface BatchPlan extends WritePlan {
  batch: { name: string; id: string; identity: Identity; keyGiven: boolean; exported: Exported; added: string[] };
}

/** As the segments have it, so that its rows are only those in them. */
interface SortedReceipt extends Receipt {
  sorted: Sorted;
  /** In the receipt for the held rows that are new: the attempts whose rows were judged. */
  judged?: string | undefined;
}

/** The engine's receipt counts the held rows too. */
const withHeld = ({ sorted, details, ...receipt }: SortedReceipt): Receipt => ({
  ...receipt,
  rows: receipt.rows + totalRows(sorted.held),
  details: { sorted, details },
});

function withoutHeld(receipt: Receipt): SortedReceipt {
  const { sorted, details } = receipt.details as SortedReceipt;
  return { ...receipt, rows: receipt.rows - totalRows(sorted.held), details, sorted };
}

const NOTHING_EXPORTED: Exported = { top: null, nulls: false };

/**
 * Chunks write the rows that are surely new as segments, and hold the others. The publish adds the held rows that
 * are new too, and takes effect by an entry in the log. The manifest follows, by this run or else by the next.
 */
export class BatchStaging implements Staging {
  cursor: string | undefined;
  changes: Changes | undefined;
  added: string | undefined;
  readonly warnings: string[] = [];
  private readonly batch: BatchPlan['batch'];
  private readonly work: WorkArea;
  private readonly segments: SegmentStaging;
  private judge: Judge | undefined;
  private survivors: SortedReceipt | undefined;
  private receipts: SortedReceipt[] = [];
  private claimed = false;
  /** A write of its entry may be on its way. */
  private committing = false;

  constructor(
    private readonly folder: BatchFolder,
    private readonly plan: Plan,
    private readonly signal: AbortSignal,
  ) {
    const { store, root } = folder;
    this.batch = (plan.write as BatchPlan).batch;
    this.work = new WorkArea(store, root + WORK_NAME, this.batch.name, root);
    this.segments = folder.segments(this.batch.name, plan, (manifest) => this.commit(manifest), this.batch.added);
  }

  async open(): Promise<Receipt[] | 'published'> {
    const { folder, plan } = this;
    const { others } = await this.work.claim();
    this.claimed = true;
    if (await this.findPublished()) return 'published';
    // A run that has only fallen silent must fail to commit what is about to be removed.
    if (others.length > 0) await folder.write(await this.unchangedLog());
    const { loads } = await this.unchangedLog();
    for (const { name, manifest } of loads) if (manifest) await this.rollForward(name);
    for (const name of others)
      await folder.clear(
        name,
        loads.find((load) => load.name === name),
        plan,
      );
    await folder.store.disk?.makeFolder(folder.digests);
    const found = await this.segments.open();
    if (found === 'published') throw overtaken(folder.root);
    const stored = found as SortedReceipt[];
    this.survivors = stored.find(({ judged }) => judged);
    return stored.filter(({ judged }) => !judged).map(withHeld);
  }

  async write(chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    const sorter = this.sorter(chunk, attempt, this.batch.exported);
    const stored = await this.writeSegments(chunk, sorter.newRows(batches), attempt, async (rows, details) => {
      const { sorted } = sorter;
      return { ...(await attempt.receipt(rows + totalRows(sorted.held))), rows, details, sorted };
    });
    return withHeld(stored);
  }

  /** Gives the rows that are left out as well, since they were read. */
  async *read(receipts: Receipt[]): AsyncGenerator<Batch> {
    const judge = await this.settle(receipts, () => {});
    if (totalRows(this.receipts) > 0) yield* this.segments.read(this.receipts);
    yield* judge.batches(true);
  }

  async publish(receipts: Receipt[], warn: Warn): Promise<void> {
    if (await this.findPublished()) return;
    await this.work.checkOwned();
    await this.settle(receipts, warn);
    const { root, options } = this.folder;
    const had = options.maxGrowth === undefined ? 0 : totalRows((await this.unchangedLog()).loads);
    checkGrowth(root, had, had + totalRows(this.receipts), options);
    try {
      await (totalRows(this.receipts) > 0 ? this.segments.publish(this.receipts) : this.commit(undefined));
    } catch (error) {
      if (!this.committing) throw error;
      if (await this.findPublished()) return;
      throw error instanceof BulkhaulError && error.retryable ? this.unfinished(error) : error;
    }
    await this.findPublished(true);
  }

  async discard(): Promise<void> {
    const { folder, batch } = this;
    if (await this.work.isResumedElsewhere()) return;
    const log = await folder.read();
    const load = log.loads.find(({ name }) => name === batch.name);
    if (!load && this.committing) await folder.write(log);
    if (load?.manifest) await folder.rollForward(batch.name);
    await folder.clear(batch.name, load, this.plan);
    if (this.claimed) await folder.store.removeEmptyFolder(folder.digests);
  }

  async close(): Promise<void> {
    await this.segments.close();
    await this.work.release();
  }

  /** If the log has this load, finishes its publish. `written`: its manifest is known to have been. */
  private async findPublished(written = false): Promise<boolean> {
    const { folder, batch } = this;
    let load: BatchEntry | undefined;
    try {
      load = (await folder.read()).loads.find(({ id }) => id === batch.id);
      if (load?.manifest) await this.rollForward(batch.name, written);
    } catch (error) {
      throw load || this.committing ? this.unfinished(error) : error;
    }
    if (!load) return false;
    this.cursor = load.cursor;
    this.changes = { ...NO_CHANGES, rowsInserted: load.rows };
    this.added = load.rows > 0 ? folder.folderOf(batch.name) : undefined;
    return true;
  }

  private async rollForward(name: string, written = false): Promise<void> {
    const warning = await this.folder.rollForward(name, written);
    if (warning) this.warnings.push(warning);
  }

  private unfinished(error: unknown): unknown {
    if (codeOf(error) === 'publish_unknown') return error;
    return passingError(
      'target',
      'publish_unknown',
      `${error instanceof BulkhaulError ? error.problem : messageOf(error)}, so the batch may be published and lack its manifest`,
      'Run bulkhaul resume or the next load: either checks whether the batch was published, and finishes it',
      error,
    );
  }

  /** The plan holds only while no other load has been published. */
  private async unchangedLog() {
    const log = await this.folder.read();
    if ((log.loads.at(-1)?.id ?? '') !== this.plan.write.lastPublishId) throw overtaken(this.folder.root);
    return log;
  }

  /** Judges the held rows, and writes the new ones as one more chunk. It may be repeated, also by a later process. */
  private async settle(receipts: Receipt[], warn: Warn): Promise<Judge> {
    const { plan, folder, batch, signal } = this;
    const ofChunks = receipts.map(withoutHeld);
    const judged = ofChunks.map(({ attempt }) => attempt).join();
    if (this.survivors && this.survivors.judged !== judged)
      throw stalePlan('Some chunks were read again after their rows had been compared with earlier batches');
    const judging = { ...batch, root: folder.root, columns: plan.write.columns, places: this.places(signal), isBelow };
    this.judge ??= await new Judge(
      { ...judging, sameness: plan.increment?.sameness ?? {} },
      ofChunks.map(({ sorted }) => sorted),
    ).judge((await this.unchangedLog()).loads);
    const { judge } = this;
    if (!this.survivors && judge.known < judge.rows) {
      const chunk = { index: plan.split.chunks.length };
      const attempt = { id: randomBytes(4).toString('hex'), signal, warn };
      const sorter = this.sorter(chunk, attempt, NOTHING_EXPORTED);
      const receipt = { chunk: chunk.index, attempt: attempt.id, rejected: 0, bytes: 0, judged };
      const rows = sorter.newRows(judge.batches(false));
      this.survivors = await this.writeSegments(chunk, rows, attempt, async (rows, details) => ({
        ...receipt,
        rows,
        details,
        sorted: sorter.sorted,
      }));
    }
    this.receipts = [...ofChunks, ...(this.survivors ? [this.survivors] : [])];
    reconcile(totalRows(receipts) - judge.known, totalRows(this.receipts), 'The batch holds');
    return judge;
  }

  private async commit(manifest: string | undefined): Promise<void> {
    const { folder, plan, receipts } = this;
    const { name, id, identity } = this.batch;
    const [rows, digests] = [totalRows(receipts), receipts.flatMap(({ sorted }) => sorted.digests)];
    reconcile(rows, totalRows(digests), "The batch's row hashes cover");
    if (folder.store.disk) for (const path of [folder.digests, folder.folderOf(name)]) await syncFolder(path);
    // Read before the claim is checked, so that a run which takes the claim afterwards makes the write fail.
    const { loads, stamp } = await this.unchangedLog();
    await this.work.checkOwned();
    const stored = { cursorKey: plan.cursorKey, ...cursorToStore(plan, receipts), fresh: loads.length === 0 };
    const load = { name, id, rows, ...stored, identity: rows > 0 ? identity : undefined, digests, manifest };
    this.committing = true;
    await folder.write({ loads: [...loads, load], stamp });
  }

  private async writeSegments(
    chunk: Chunk,
    batches: AsyncGenerator<Batch>,
    { id, signal, warn = () => {}, after }: Pick<Attempt, 'id' | 'signal' | 'warn' | 'after'>,
    receipt: (rows: number, details: unknown) => Promise<SortedReceipt>,
  ): Promise<SortedReceipt> {
    // By then the row has a digest, and would never be exported.
    const reject: Attempt['reject'] = ({ error }) => {
      throw error;
    };
    const attempt = { id, signal, warn, after, bisect: false, reject, receipt };
    return (await this.segments.write(chunk, batches, attempt)) as SortedReceipt;
  }

  private sorter(chunk: Chunk, { id, signal }: Pick<Attempt, 'id' | 'signal'>, exported: Exported): RowSorter {
    const { name, identity } = this.batch;
    const rows = new RowDigester(this.plan.write.columns, identity);
    const prefix = `${name}.${chunk.index}-${id}`;
    return new RowSorter({ rows, exported, places: this.places(signal), prefix, isBelow });
  }

  private places(signal: AbortSignal): Sorting['places'] {
    const { folder, batch } = this;
    const place = { store: folder.store, scratch: folder.scratchOf(batch.name), signal };
    return { digests: { ...place, folder: folder.digests }, held: { ...place, folder: folder.workOf(batch.name) } };
  }
}

/** What a publish leaves in the log for the next load. */
function cursorToStore(plan: Plan, receipts: SortedReceipt[]): Omit<StoredCursor, 'cursorKey' | 'fresh'> {
  const { since, next, from, mark, column } = plan.increment as Increment;
  const source = plan.columns.find(({ name }) => name === column);
  const top = receipts.reduce<string | undefined>((most, { sorted }) => highestOf(most, sorted.highest), undefined);
  const rejecting = receipts.filter(({ rejected }) => rejected > 0);
  if (rejecting.length === 0) return { cursor: next, mark, top };
  const retry = rejecting.reduce<Retry>((all, receipt) => joinRetries(all, receipt.retry ?? { from }), { values: [] });
  // A rejected row must not move the cursor: its value may be the very thing that is wrong with it.
  const cursor = lowestOf(next, highestOf(since, top && source && readCursor(top, source)));
  return { cursor, mark, top, retry: 'values' in retry && retry.values.length === 0 ? undefined : retry };
}
