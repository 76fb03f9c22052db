import { selectColumns } from '../../core/column-names.js';
import { type Column, findNamed } from '../../core/columns.js';
import { sourceError, usageError } from '../../core/errors.js';
import { inParallel } from '../../core/promises.js';
import { plural } from '../../core/units.js';
import { REASON_COLUMN } from '../../csv/records.js';
import type { InputFile } from '../../files/input-file.js';
import { ColumnTypes, textColumn } from '../../files/source/column-types.js';
import { type Divisible, partsOf, splitFiles } from '../../files/source/file-chunks.js';
import type { FileSet } from '../../files/source/file-set.js';
import { FileSource } from '../../files/source/file-source.js';
import { rewriteValues } from '../../files/source/local-values.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import { noEffect } from '../../spi/option.js';
import type { Chunk, Chunking, Demand, Precedence, ReadPlan, Volume, Warned } from '../../spi/plan.js';
import type { Checkpoint, SourceDescription } from '../../spi/source.js';
import { withGivenTypes } from '../../values/given-types.js';
import { CsvFile } from './csv-file.js';
import type { CsvOptions } from './options.js';
import { checkNames, nameWarnings, quotingWarnings, recognised, titleWarnings } from './recognised.js';

const SAMPLE_BYTES = 4e6;
const OPENED_AT_ONCE = 8;

/** CSV and TSV files, plain or gzip, whose columns match by name. */
export class CsvSource extends FileSource<CsvOptions> {
  private readonly opened = new Map<InputFile, CsvFile>();
  private readonly warnings: string[] = [];
  private described: { files: CsvFile[]; types: ColumnTypes; precedence: Precedence | undefined } | undefined;

  constructor(files: FileSet, options: CsvOptions, signal: AbortSignal) {
    super(files, options, signal);
    if (options.quote !== 'none' && options.delimiter?.includes(options.quote ?? '"'))
      throw usageError('--delimiter and --quote must differ');
  }

  async describe(checkpoint?: Checkpoint): Promise<SourceDescription> {
    const { options, signal } = this;
    const { files: unseen, sample, delivery, precedence } = await this.files.unseen(checkpoint);
    const headed = await this.openAll(sample);
    const files = headed.filter(({ input }) => unseen.includes(input));
    const ofRejects = files.some(({ layout }) => layout.names.includes(REASON_COLUMN));
    if (options.decimalSeparator && ofRejects)
      throw noEffect('--decimal-separator', 'on a file of rejects, whose numbers were rewritten with a point');
    const columns = selectColumns(withGivenTypes(columnsOf(headed), options), options);
    if (!options.allowMissingColumns) checkPresent(columns, files);
    async function* starts(some: Column[], most: number) {
      for (const file of files) {
        let bytes = 0;
        for await (const batch of file.batches(some, undefined, { signal })) {
          yield batch;
          bytes += batch.bytes.length;
          if (bytes > most) break;
        }
      }
    }
    const semicolons = files.some(({ layout }) => layout.dialect.delimiter === ';');
    const types = new ColumnTypes({ all: (some) => starts(some, Infinity), starts, semicolons }, options);
    this.described = { files, types, precedence };
    return {
      table: this.files.table,
      columns,
      delivery: delivery && { ...delivery, semicolons },
      positional: options.header === false && !options.columns && !options.excludeColumns && !options.rename,
      headless: options.header === false,
      volume: await this.estimate(files),
      piped: this.files.piped,
      ofFiles: true,
      ofRejects,
      ...types.measuring(columns),
    };
  }

  async adapt(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>> {
    return (await this.described?.types.adapt(columns, targets)) ?? { columns, warnings: [] };
  }

  override async split({ columns, volume }: SourceDescription, demand?: Demand): Promise<Warned<Chunking>> {
    const { files = [], precedence } = this.described ?? {};
    // Where no target takes the rows, none is lost, and names that differ show.
    if (demand) checkNames(files, columns, demand, this.options);
    const reading = await splitFiles(
      files.map((file) => this.divisible(file)),
      volume,
      this.options,
      demand,
    );
    const warnings = [
      ...this.files.warnings,
      ...this.warnings,
      ...titleWarnings(files),
      ...(demand?.present && demand.present.length < columns.length ? nameWarnings(files) : []),
      ...(demand?.present ? quotingWarnings(files, this.options) : []),
      ...reading.warnings,
    ];
    return { ...reading, precedence, recognised: recognised(files, this.options), warnings };
  }

  async *read(plan: ReadPlan, chunk: Chunk, attempt: ReadAttempt): AsyncGenerator<Batch> {
    for (const part of partsOf(chunk)) {
      try {
        const file = await this.open(this.files.open(part));
        const rank = plan.precedence?.files?.[part.name];
        for await (const batch of file.batches(plan.columns, part.range, attempt))
          yield { ...rewriteValues(batch, plan.columns), rank, file: this.files.nameOf(file.input) };
      } catch (error) {
        // A file that changes under us looks broken, which is not the cause.
        await this.files.confirm([part]);
        throw error;
      }
    }
  }

  protected divisible(file: CsvFile): Divisible {
    return file.divisible(this.signal);
  }

  private async open(input: InputFile): Promise<CsvFile> {
    const file = this.opened.get(input) ?? (await CsvFile.open(input, this.options, this.signal));
    this.opened.set(input, file);
    return file;
  }

  private async openAll(all: InputFile[]): Promise<CsvFile[]> {
    const empty = all.filter(({ stored }) => stored.size === 0);
    const some = empty.length < all.length ? all.filter(({ stored }) => stored.size > 0) : all;
    if (some !== all && empty[0]) {
      checkNotCutOff(empty[0], this.options);
      this.warnings.push(`Skipped ${plural(empty.length, 'empty file')}, such as ${empty[0].shown}.`);
    }
    return inParallel(some, OPENED_AT_ONCE, this.signal, (input) => this.open(input));
  }

  /** Exact for small input. The size of large gzip input is not known until it is read. */
  private async estimate(files: CsvFile[]): Promise<Volume> {
    const sample = { rows: 0, bytes: 0 };
    for (const file of files) {
      for await (const { rows, bytes } of file.batches(file.layout.names.map(textColumn), undefined, {
        signal: this.signal,
      })) {
        sample.rows += rows;
        sample.bytes += bytes.length;
        if (sample.bytes <= SAMPLE_BYTES) continue;
        if (files.some(({ input }) => input.packing)) return {};
        const size = files.reduce((sum, { input }) => sum + input.stored.size, 0);
        return { bytes: size, rows: Math.round((sample.rows * size) / sample.bytes) };
      }
    }
    return sample;
  }
}

/** An export of no rows would still have its header. The rows that this file should have had would be deleted. */
function checkNotCutOff({ shown }: InputFile, { mode, deleteMissing, header, allowEmpty }: CsvOptions): void {
  if (!(mode.replaces || deleteMissing) || header === false || allowEmpty) return;
  throw sourceError(
    'empty_source',
    `${shown} is empty, without even the header that the other files have`,
    'Write it again or remove it, or add --allow-empty if it is meant to have no rows',
  );
}

/** Those of every file, in the order in which they first appear. */
function columnsOf(files: CsvFile[]): Column[] {
  const columns: Column[] = [];
  for (const names of new Map(files.map(({ layout }) => [JSON.stringify(layout.names), layout.names])).values()) {
    const fresh = names.filter((name) => name !== REASON_COLUMN && !findNamed(columns, name));
    columns.push(...fresh.map(textColumn));
  }
  return columns;
}

/** A header that is misspelt in one file would otherwise give NULLs without a word. */
function checkPresent(columns: Column[], files: CsvFile[]): void {
  for (const file of files) {
    const positions = file.positionsOf(columns);
    const missing = columns[positions.findIndex((position, at) => position < 0 || positions.indexOf(position) !== at)];
    if (!missing) continue;
    const having = files.find((other) => other.layout.names.includes(missing.name));
    throw sourceError(
      'bad_file',
      `${file.input.shown} has no column "${missing.name}", which ${having?.input.shown} has`,
      'Correct its header, choose with --columns, or take NULL for it with --allow-missing-columns',
    );
  }
}
