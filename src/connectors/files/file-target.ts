import { existsSync, realpathSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { usageError } from '../../core/errors.js';
import { fileStamp } from '../../core/file-stamp.js';
import { targetNotEmpty } from '../../core/guards.js';
import { ifMissing, writing } from '../../files/disk.js';
import type { OutputOptions } from '../../files/options.js';
import { formatOf } from '../../files/source/file-names.js';
import { outputFor } from '../../files/staging/outputs.js';
import { noEffect } from '../../spi/option.js';
import type { Plan, Warned, WritePlan } from '../../spi/plan.js';
import type { SourceDescription } from '../../spi/source.js';
import type { Staging, Target } from '../../spi/target.js';
import { type FileSettings, FileStaging } from './file-staging.js';
import { standardOutputStaging } from './standard-output.js';

const ENDING = /\.(csv|tsv|txt|jsonl|ndjson|parquet(?=$))(\.gz)?$/i;

/** One file, or standard output. */
export class FileTarget implements Target {
  private constructor(
    private readonly path: string,
    private readonly format: string,
    private readonly settings: FileSettings,
  ) {}

  static async open(path: string, options: OutputOptions, signal: AbortSignal): Promise<FileTarget> {
    if (path !== '-' && !ENDING.test(path))
      throw usageError(
        `It is not clear what the target ${path} is`,
        'End it in .csv, .csv.gz, .parquet, .jsonl or .jsonl.gz for one file, or in / for a folder of segments, or start it with duckdb:',
      );
    const named = formatOf(path)?.replace('tsv', 'csv');
    const format = options.outFormat ?? named ?? 'csv';
    if (path !== '-' && format !== (named ?? 'csv'))
      throw usageError(`${path} is not named as a file of --out-format ${format}`, `End it in .${format}`);
    if (options.into) throw noEffect('--into', 'on a file target');
    if (options.segmentSize) throw noEffect('--segment-size', 'on one file', 'End the target in / to get segments');
    if (options.gzipLevel && !/\.gz$/i.test(path))
      throw noEffect('--gzip-level', 'on a target that does not end in .gz');
    if (options.verify && path === '-') throw noEffect('--verify', 'on standard output, which cannot be read back');
    const output = await outputFor(format, options);
    return new FileTarget(path, format, { output, form: { options, file: path }, signal });
  }

  async choose(incoming: SourceDescription): Promise<Warned<WritePlan>> {
    const { path, format: method } = this;
    const { output, form } = this.settings;
    const old = path !== '-' && (await writing(path, () => stat(path).catch(ifMissing)));
    if (old && !old.isFile()) throw usageError(`${path} is not a regular file`, 'Use - to write to a pipe');
    if (old && old.size > 0 && !form.options.mode.replaces) throw targetNotEmpty(path, '--mode replace');
    const lastPublishId = path === '-' ? '' : fileStamp(path);
    const reason = "the target is one file, written in the query's order";
    const load = {
      method,
      reason,
      columns: await output.columns(incoming, form),
      ordered: true,
      lastPublishId,
      warnings: [],
    };
    return path === '-' ? { ...load, into: 'standard output', unstaged: true } : { ...load, into: path };
  }

  staging(plan: Plan): Staging {
    if (this.path === '-') return standardOutputStaging(plan, this.settings);
    // A link is written through, not replaced.
    return new FileStaging(existsSync(this.path) ? realpathSync(this.path) : this.path, plan, this.settings);
  }

  async close(): Promise<void> {}
}
