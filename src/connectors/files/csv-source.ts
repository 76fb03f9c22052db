import { basename } from 'node:path';
import type { Column } from '../../core/columns.js';
import type { Batch, ReadAttempt, Shape, Source } from '../../core/connector.js';
import { BulkhaulError, usageError } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Chunk, Plan, Reading, Warned } from '../../core/plan.js';
import { selectColumns } from '../../core/selection.js';
import { CsvError } from '../../csv/parser.js';
import { type Records, readCsv } from '../../csv/reader.js';
import { REASON_COLUMN } from '../../csv/records.js';
import { oneChunk } from '../../plan/strategy.js';
import { fileError } from './disk.js';
import { InputFile } from './input-file.js';
import { fieldsOf, measureFields, textColumns } from './text-columns.js';

const SAMPLE_BYTES = 4e6;

/** One CSV file, plain or gzip. Its columns are text until a target's types say otherwise. */
export class CsvSource implements Source {
  private readonly file: InputFile;
  private readonly shown: string;

  constructor(
    private readonly path: string,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    refuseOptions(options, ['table'], 'on a file source', 'To name the target table, use --into');
    refuseOptions(options, ['sql', 'where'], 'on a file source', 'Load the file into DuckDB, and select from there');
    refuseOptions(options, ['splitBy', 'chunks'], 'on a file source, which is read in one pass');
    if (options.split !== 'auto' && options.split !== 'none') {
      throw usageError(`A file cannot be split by ${options.split}`, 'Leave --split out');
    }
    refuseOptions(options, ['lookback', 'cursorFrom', 'fullReload'], 'on a file source, which is always read whole');
    if (options.delimiter === (options.quote ?? '"')) throw usageError('--delimiter and --quote must differ');
    this.file = new InputFile(path, options.encoding, signal);
    this.shown = path === '-' ? 'standard input' : path;
  }

  async describe(): Promise<Shape> {
    const sample = { rows: 0, bytes: 0 };
    let names: string[] = [];
    for await (const { layout, bytes, lines } of this.records(this.signal)) {
      names = layout.names;
      sample.rows += lines.length;
      sample.bytes += bytes.length;
      if (sample.bytes > SAMPLE_BYTES) break;
    }
    const size = await this.file.size();
    const scaled = size ? { bytes: size, rows: Math.round((sample.rows * size) / sample.bytes) } : {};
    const all = textColumns(names.filter((name) => name !== REASON_COLUMN));
    const columns = selectColumns(all, this.options.columns);
    const name = basename(this.path).replace(/(\.(csv|tsv|txt))?(\.gz)?$/i, '');
    return {
      table: this.path === '-' ? undefined : { name },
      columns,
      positional: this.options.header === false && !this.options.columns && !this.options.rename,
      volume: sample.bytes > SAMPLE_BYTES ? scaled : sample,
      measure: (positions) =>
        measureFields(
          this.batches(
            positions.map((at) => columns[at] as Column),
            this.signal,
          ),
          positions.length,
        ),
    };
  }

  async split(): Promise<Warned<Reading>> {
    const id = await this.file.stamp();
    const snapshot = {
      kind: 'file',
      id,
      resumable: true,
      reason: 'the file must not change while it is read',
    } as const;
    return { split: oneChunk('a file is read in one pass'), snapshot, parallel: 1, warnings: [] };
  }

  read({ columns }: Plan, _chunk: Chunk, { signal }: ReadAttempt): AsyncGenerator<Batch> {
    return this.batches(columns, signal);
  }

  resume(plan: Plan): Promise<void> {
    return this.confirm(plan);
  }

  async confirm({ snapshot }: Plan): Promise<void> {
    const stamp = await this.file.stamp().catch((error) => {
      throw this.explain(error);
    });
    if (stamp !== snapshot.id) throw snapshotLost(`${this.shown} has changed`);
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private async *batches(columns: Column[], signal: AbortSignal): AsyncGenerator<Batch> {
    for await (const { layout, bytes, lines, misfits } of this.records(signal)) {
      if (columns.some(({ name }) => !layout.names.includes(name)))
        throw this.explain(new CsvError(1, 'the header has changed', 'Run the copy again'));
      if (lines.length === 0 && misfits.length === 0) continue;
      yield {
        bytes: fieldsOf(bytes, layout.names, columns),
        rows: lines.length,
        origin: { file: this.shown, lines },
        rejects: misfits.map(({ record, error }) => ({ record, error: this.located(error) })),
      };
    }
  }

  private async *records(signal: AbortSignal): AsyncGenerator<Records> {
    try {
      yield* readCsv(this.file.read(signal), this.options);
    } catch (error) {
      throw this.explain(error);
    }
  }

  private explain(error: unknown): unknown {
    return error instanceof CsvError ? this.located(error) : fileError(error, this.shown, 'source');
  }

  private located({ line, message, remedy }: CsvError): BulkhaulError {
    return new BulkhaulError(`${this.shown}, line ${line}: ${message}`, { code: 'bad_file', side: 'source', remedy });
  }
}
