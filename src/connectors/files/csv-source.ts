import type { Column } from '../../core/columns.js';
import type { Batch, ReadAttempt, Shape } from '../../core/connector.js';
import { usageError } from '../../core/errors.js';
import type { Options } from '../../core/options.js';
import type { Chunk, Plan } from '../../core/plan.js';
import { selectColumns } from '../../core/selection.js';
import { CsvError } from '../../csv/parser.js';
import { type Records, readCsv } from '../../csv/reader.js';
import { REASON_COLUMN } from '../../csv/records.js';
import { FileSource } from './file-source.js';
import { fieldsOf, measureFields, textColumns } from './text-columns.js';

const SAMPLE_BYTES = 4e6;

/** One CSV file, plain or gzip. Its columns are text until a target's types say otherwise. */
export class CsvSource extends FileSource {
  constructor(path: string, options: Options, signal: AbortSignal) {
    super(path, options, signal);
    if (options.delimiter === (options.quote ?? '"')) throw usageError('--delimiter and --quote must differ');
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
    return {
      table: this.table,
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

  read({ columns }: Plan, _chunk: Chunk, { signal }: ReadAttempt): AsyncGenerator<Batch> {
    return this.batches(columns, signal);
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
}
