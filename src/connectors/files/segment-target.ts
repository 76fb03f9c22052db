import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Attempt, Batch, Receipt, Shape, Staging, Target } from '../../core/connector.js';
import { BulkhaulError } from '../../core/errors.js';
import { emptySource, reconcile, targetNotEmpty, totalRows } from '../../core/guards.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Chunk, Load, Plan, Warned } from '../../core/plan.js';
import { formatBytes, plural } from '../../core/units.js';
import { OutputFormatter, type OutputStyle } from '../../csv/output-style.js';
import { Compressor } from '../../segments/compressor.js';
import { type Cut, DEFAULT_SEGMENT_SIZE, SegmentCutter, type SizeRange } from '../../segments/cutter.js';
import { MANIFEST_NAME, type Manifest, manifestText, parseManifest, SEGMENT_NAME } from '../../segments/manifest.js';
import { claimPlace, ifMissing, syncFolder, writing } from './disk.js';
import { outputStyle } from './output-options.js';

/** A local folder of gzip segments. They are made in a hidden folder within it, and the manifest publishes them. */
export class SegmentTarget implements Target {
  private readonly style: OutputStyle;
  private readonly range: SizeRange;
  private readonly compressor: Compressor;

  constructor(
    private readonly folder: string,
    private readonly options: Options,
  ) {
    refuseOptions(options, ['excel'], 'on segments', 'Write one file, such as out.csv');
    this.style = outputStyle(options);
    this.range = options.segmentSize ?? DEFAULT_SEGMENT_SIZE;
    this.compressor = new Compressor(options.gzipLevel);
  }

  choose({ columns }: Shape): Promise<Warned<Load>> {
    return writing(this.folder, async () => {
      const listed = new Set((await this.replacedExport())?.files.map(({ name }) => name));
      const names = (await readdir(this.folder).catch(ifMissing)) ?? [];
      const strays = names.filter((name) => SEGMENT_NAME.test(name) && !listed.has(name));
      const stray = `${this.folder} holds ${plural(strays.length, 'part file')} that no manifest lists, such as ${strays[0]}`;
      return {
        into: this.folder,
        method: 'segments',
        reason: `the target is a folder, so it gets gzip files of ${formatBytes(this.range.min)} to ${formatBytes(this.range.max)}`,
        columns,
        warnings: strays.length > 0 ? [`${stray}. They stay, so load by the manifest and not by a pattern.`] : [],
      };
    });
  }

  staging(plan: Plan): Staging {
    const work = this.workFolder(plan);
    let moved: string[] = [];
    let replaced: string[] = [];
    const remove = (names: string[]) => Promise.all(names.map((name) => rm(join(this.folder, name), { force: true })));

    const publish = async (receipts: Receipt[]) => {
      const staged = await this.seal(plan, receipts);
      const old = await this.replacedExport();
      if (totalRows(staged) === 0 && old?.rows && !this.options.allowEmpty) throw emptySource(this.folder);
      // The run's id keeps these names apart from those of the export that is being replaced.
      const files = staged.map((file, at) => ({
        ...file,
        name: `part-${plan.run}-${String(at + 1).padStart(5, '0')}.csv.gz`,
      }));
      await writeFile(join(work, MANIFEST_NAME), manifestText(plan.load.columns, this.style, files), { flush: true });
      moved = files.map(({ name }) => name);
      for (const [at, { name }] of staged.entries())
        await rename(join(work, name), join(this.folder, String(moved[at])));
      await syncFolder(this.folder);
      const manifest = [join(work, MANIFEST_NAME), join(this.folder, MANIFEST_NAME)] as const;
      if (old) await rename(...manifest);
      else if (!(await claimPlace(...manifest))) throw targetNotEmpty(this.folder, '--mode replace');
      moved = [];
      replaced = old?.files.map(({ name }) => name) ?? [];
      await syncFolder(this.folder);
    };

    return {
      create: () => writing(this.folder, async () => void (await mkdir(work, { recursive: true }))),
      publish: (receipts) => writing(this.folder, () => publish(receipts)),
      discard: () =>
        writing(this.folder, async () => {
          await remove([...moved, ...replaced]);
          await rm(work, { recursive: true, force: true });
        }),
    };
  }

  write(plan: Plan, chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    return writing(this.folder, async () => {
      const cutter = await this.cutter(plan);
      const formatted = new OutputFormatter(plan.load.columns, this.style).format(batches);
      const blocks = this.compressor.blocks(cutter.smallEnough(formatted));
      const cut = await cutter.cut(`${chunk.index}-${attempt.number}`, blocks);
      const rows = totalRows([...cut.segments, ...(cut.tail?.blocks ?? [])]);
      return { chunk: chunk.index, attempt: attempt.number, rows, details: cut };
    });
  }

  close(): Promise<void> {
    return this.compressor.close();
  }

  private workFolder(plan: Plan): string {
    return join(this.folder, `.bulkhaul-${plan.run}`);
  }

  private async cutter(plan: Plan): Promise<SegmentCutter> {
    const head = new OutputFormatter(plan.load.columns, this.style).head();
    return new SegmentCutter(this.workFolder(plan), this.range, await this.compressor.block({ bytes: head, rows: 0 }));
  }

  /** Joins the chunks' tails, and gives every finished file. */
  private async seal(plan: Plan, receipts: Receipt[]): Promise<Manifest['files']> {
    const cuts = receipts.map(({ details }) => details as Cut);
    const cutter = await this.cutter(plan);
    const joined = await cutter.join(cuts.flatMap(({ tail }) => tail ?? []));
    const files = [...cuts.flatMap(({ segments }) => segments), ...joined];
    reconcile(totalRows(receipts), totalRows(files), 'The segments hold');
    return files.length > 0 ? files : [await cutter.empty()];
  }

  /** The export that the folder holds, if the mode allows there to be one. */
  private async replacedExport(): Promise<Manifest | undefined> {
    const path = join(this.folder, MANIFEST_NAME);
    const text = await readFile(path, 'utf8').catch(ifMissing);
    if (text === undefined) return undefined;
    const manifest = parseManifest(text);
    if (!manifest) {
      throw new BulkhaulError(`${path} is not a manifest that this version of bulkhaul wrote`, {
        code: 'foreign_manifest',
        side: 'target',
        remedy: 'Use another folder, or move that file away',
      });
    }
    if (this.options.mode !== 'replace') throw targetNotEmpty(this.folder, '--mode replace');
    return manifest;
  }
}
