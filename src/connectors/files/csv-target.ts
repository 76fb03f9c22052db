import { chmod, mkdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Attempt, Batch, Receipt, Shape, Staging, Target } from '../../core/connector.js';
import { usageError } from '../../core/errors.js';
import { emptySource, targetNotEmpty, totalRows } from '../../core/guards.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Chunk, Load, Plan, Warned } from '../../core/plan.js';
import { OutputFormatter, type OutputStyle } from '../../csv/output-style.js';
import { Compressor } from '../../segments/compressor.js';
import { fileOutput, gzipOutput, type Output, standardOutput } from './csv-output.js';
import { claimPlace, ifMissing, syncFolder, writing } from './disk.js';
import { outputStyle } from './output-options.js';

/** One CSV, in a file or on standard output. A file is written beside its place, and renamed into it. */
export class CsvTarget implements Target {
  private readonly style: OutputStyle;
  private readonly compressor: Compressor | undefined;
  private readonly shown: string;
  private output: Output | undefined;

  constructor(
    private readonly path: string,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    if (path !== '-' && !/\.(csv|tsv|txt)(\.gz)?$/i.test(path)) {
      throw usageError(
        `It is not clear what the target ${path} is`,
        'End it in .csv or .csv.gz for one file, or in / for a folder of segments, or start it with duckdb:',
      );
    }
    const gzip = /\.gz$/i.test(path);
    refuseOptions(options, ['segmentSize'], 'on one file', 'End the target in / to get segments');
    if (!gzip) refuseOptions(options, ['gzipLevel'], 'on a target that does not end in .gz');
    this.style = outputStyle(options, /\.tsv(\.gz)?$/i.test(path) ? '\t' : ',');
    this.compressor = gzip ? new Compressor(options.gzipLevel) : undefined;
    this.shown = path === '-' ? 'standard output' : path;
  }

  async choose({ columns }: Shape): Promise<Warned<Load>> {
    if (this.path !== '-') await writing(this.path, () => this.replacedFile());
    const reason = "the target is one file, written in the query's order";
    return {
      into: this.shown,
      method: 'csv',
      reason,
      columns,
      ordered: true,
      unstaged: this.path === '-',
      warnings: [],
    };
  }

  staging(plan: Plan): Staging {
    const head = new OutputFormatter(plan.load.columns, this.style).head();
    const toFile = this.path !== '-';
    let final = this.path;
    const temporary = () => join(dirname(final), `.bulkhaul-${plan.run}-${basename(final).slice(-100)}.tmp`);

    const create = async () => {
      if (!toFile) return standardOutput(head, this.signal);
      final = (await realpath(final).catch(ifMissing)) ?? final;
      await mkdir(dirname(final), { recursive: true });
      return this.compressor ? gzipOutput(temporary(), head, this.compressor) : fileOutput(temporary(), head);
    };

    const publish = async (receipts: Receipt[]) => {
      await this.output?.finish();
      if (!toFile) return;
      const old = await this.replacedFile();
      const wipes = old?.size && totalRows(receipts) === 0 && old.size !== (await stat(temporary())).size;
      if (wipes && !this.options.allowEmpty) throw emptySource(this.path);
      if (old) await chmod(temporary(), old.mode);
      if (old) await rename(temporary(), final);
      else if (!(await claimPlace(temporary(), final))) throw targetNotEmpty(this.path, '--mode replace');
      await syncFolder(dirname(final));
    };

    return {
      create: async () => {
        this.output = await writing(this.shown, create);
      },
      publish: (receipts) => writing(this.shown, () => publish(receipts)),
      discard: async () => {
        await this.output?.close();
        if (toFile) await rm(temporary(), { force: true });
      },
    };
  }

  write(plan: Plan, chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    const formatted = new OutputFormatter(plan.load.columns, this.style).format(batches);
    return writing(this.shown, async () => ({
      chunk: chunk.index,
      attempt: attempt.number,
      rows: await (this.output as Output).write(formatted),
    }));
  }

  async close(): Promise<void> {
    await this.compressor?.close();
  }

  /** The file that is there now, if the mode allows there to be one. */
  private async replacedFile() {
    const old = await stat(this.path).catch(ifMissing);
    if (old && !old.isFile()) throw usageError(`${this.path} is not a regular file`, 'Use - to write to a pipe');
    if (old?.size && this.options.mode !== 'replace') throw targetNotEmpty(this.path, '--mode replace');
    return old;
  }
}
