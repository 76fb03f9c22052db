import { basename } from 'node:path';
import type { Column, Extent } from '../../core/columns.js';
import type { Attempt, Batch, Shape, Source } from '../../core/connector.js';
import { BulkhaulError, usageError } from '../../core/errors.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Chunk, Plan, Reading, Warned } from '../../core/plan.js';
import { selectColumns } from '../../core/selection.js';
import { FieldCursor } from '../../csv/fields.js';
import { CsvError } from '../../csv/parser.js';
import { pickFields, type Records, readCsv } from '../../csv/reader.js';
import { oneChunk } from '../../plan/strategy.js';
import { fileError } from './disk.js';
import { InputFile } from './input-file.js';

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
    const all = names.map((name): Column => ({ name, nullable: true, type: { kind: 'text', untyped: true } }));
    const columns = selectColumns(all, this.options.columns);
    const name = basename(this.path).replace(/(\.(csv|tsv|txt))?(\.gz)?$/i, '');
    return {
      table: this.path === '-' ? undefined : { name },
      columns,
      volume: sample.bytes > SAMPLE_BYTES ? scaled : sample,
      measure: (positions) => this.measure(positions.map((position) => columns[position] as Column)),
    };
  }

  async split(): Promise<Warned<Reading>> {
    const snapshot = { kind: 'file', reason: 'the file is read once, from start to end' } as const;
    return { split: oneChunk('a file is read in one pass'), snapshot, parallel: 1, warnings: [] };
  }

  read({ columns }: Plan, _chunk: Chunk, { signal }: Attempt): AsyncGenerator<Batch> {
    return this.batches(columns, signal);
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private async *batches(columns: Column[], signal: AbortSignal): AsyncGenerator<Batch> {
    for await (const { layout, bytes, lines } of this.records(signal)) {
      const positions = columns.map(({ name }) => layout.names.indexOf(name));
      if (positions.includes(-1)) throw this.explain(new CsvError(1, 'the header has changed', 'Run the copy again'));
      if (lines.length === 0) continue;
      const all = positions.length === layout.names.length && positions.every((position, at) => position === at);
      yield {
        bytes: all ? bytes : pickFields(bytes, positions),
        rows: lines.length,
        origin: { file: this.shown, lines },
      };
    }
  }

  private async measure(columns: Column[]): Promise<Extent[]> {
    const extents = columns.map(() => ({ bytes: 0 }));
    for await (const { bytes } of this.batches(columns, this.signal)) {
      for (const field = new FieldCursor(bytes); field.next(); ) {
        const extent = extents[field.column] as Extent;
        if (field.end - field.start <= extent.bytes) continue;
        const size = field.isQuoted ? field.text('latin1').length : field.end - field.start;
        extent.bytes = Math.max(extent.bytes, size);
      }
    }
    return extents;
  }

  private async *records(signal: AbortSignal): AsyncGenerator<Records> {
    try {
      yield* readCsv(this.file.read(signal), this.options);
    } catch (error) {
      throw this.explain(error);
    }
  }

  private explain(error: unknown): unknown {
    if (!(error instanceof CsvError)) return fileError(error, this.shown, 'source');
    const { line, message, remedy } = error;
    return new BulkhaulError(`${this.shown}, line ${line}: ${message}`, { code: 'bad_file', side: 'source', remedy });
  }
}
