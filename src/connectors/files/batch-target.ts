import { randomBytes } from 'node:crypto';
import { requireColumn, splitNames, unquote } from '../../core/column-names.js';
import { type Column, findNamed } from '../../core/columns.js';
import { targetError, usageError } from '../../core/errors.js';
import { remembered } from '../../core/promises.js';
import type { Identity } from '../../files/batches/digests.js';
import { type BatchLog, readLog } from '../../files/batches/log.js';
import type { OutputOptions } from '../../files/options.js';
import { currentExport, type ExportPlace } from '../../files/staging/segment-staging.js';
import type { Plan, TableName } from '../../spi/plan.js';
import type { TargetHistory } from '../../spi/source.js';
import type { Choice, Incoming, Staging, Target } from '../../spi/target.js';
import { BatchFolder } from './batch-folder.js';
import { type BatchPlan, BatchStaging } from './batch-staging.js';
import { exportPlace, SegmentTarget } from './segment-target.js';

/** A folder to which each incremental load adds a batch: an export of the rows that no earlier batch had. */
export class BatchTarget implements Target {
  private readonly folder: BatchFolder;
  /** Read once, so that the cursor and the last publish are of one moment. */
  private readonly log: () => Promise<BatchLog>;

  private constructor(
    private readonly place: ExportPlace,
    private readonly run: string | undefined,
    private readonly options: OutputOptions,
    private readonly signal: AbortSignal,
  ) {
    this.folder = new BatchFolder(place, options, signal);
    this.log = remembered(() => this.folder.read());
  }

  static async open(path: string, run: string | undefined, options: OutputOptions, signal: AbortSignal) {
    return new BatchTarget(await exportPlace(path, options), run, options, signal);
  }

  async checkpoint(_table: TableName | undefined, cursorKey: string): Promise<TargetHistory> {
    const { loads } = await this.log();
    const cursor = loads.findLast((load) => load.cursorKey === cursorKey)?.cursor;
    return { cursor, deliveries: [], publishes: loads };
  }

  async choose(incoming: Incoming): Promise<Choice & BatchPlan> {
    const { place, options, signal } = this;
    const { root } = this.folder;
    if (!incoming.increment)
      throw usageError('Only a database can be exported by --cursor', 'Leave --cursor out to export the whole source');
    if ((await currentExport(place)).manifest)
      throw targetError('target_not_empty', `${root} holds an export that is not incremental`, 'Use another folder');
    const { loads } = await this.log();
    const identity = this.identityOf(incoming);
    const followed = loads.findLast((load) => load.identity)?.identity?.cursor ?? identity.cursor;
    if (followed !== identity.cursor)
      throw usageError(
        `The batches of ${root} follow the cursor "${followed}", which is how rows that were already exported are recognised`,
        'Keep that cursor and its name, or use another folder',
      );
    // The batch's own folder is new, so nothing that lies in the root is in its way.
    const anew = { ...options, mode: { ...options.mode, replaces: 'all' as const } };
    const segments = await (await SegmentTarget.open(root, anew, signal)).choose(incoming);
    const tops = loads.flatMap(({ digests }) => digests.map(({ top }) => top));
    const exported = {
      top: tops.reduce((most, top) => (top === null || (most !== null && most > top) ? most : top), null),
      nulls: tops.includes(null),
    };
    // Several entries of one job may add to a folder.
    const earlier = loads.filter(({ name }) => name.startsWith(String(this.run))).length;
    const name = `${this.run}${earlier > 0 ? `-${earlier + 1}` : ''}`;
    const added = identity.columns.filter((column) =>
      loads.some((load) => load.identity && !load.identity.columns.includes(column)),
    );
    return {
      ...segments,
      reason: `${segments.reason}, as one batch of the rows that were not exported before`,
      lastPublishId: loads.at(-1)?.id ?? '',
      batch: { name, id: randomBytes(8).toString('hex'), identity, keyGiven: !!options.key, exported, added },
    };
  }

  staging(plan: Plan): Staging {
    return new BatchStaging(this.folder, plan, this.signal);
  }

  async close(): Promise<void> {}

  private identityOf({ columns, increment }: Incoming): Identity {
    const { key: given } = this.options;
    const bySource = (name: string | undefined) => columns.find(({ sourceName }) => sourceName === name) as Column;
    const inSource = columns.map(({ sourceName = '' }) => ({ name: sourceName }));
    const named = (name: string) => {
      const found = !findNamed(columns, name) && findNamed(inSource, unquote(name));
      return found ? bySource(found.name) : requireColumn(columns, name, '--key');
    };
    const key = given ? splitNames(given, columns).map(named) : (increment?.sameness?.key?.map(bySource) ?? []);
    const namesOf = (some: Column[]) => some.map(({ name }) => name);
    return {
      cursor: bySource(increment?.column).name,
      key: namesOf(key),
      columns: namesOf(columns.filter(({ audit }) => !audit)),
    };
  }
}

/** A whole export beside the batches would hold their rows a second time. */
export async function refuseBatches(path: string, options: OutputOptions): Promise<void> {
  const { store, folder } = await exportPlace(path, options);
  if ((await readLog(store, folder)).loads.length === 0) return;
  throw targetError(
    'target_not_empty',
    `${folder} holds the batches of an incremental export`,
    'Give --cursor to add one, or use another folder',
  );
}
