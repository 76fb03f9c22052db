import { type Column, findNamed } from '../../../core/columns.js';
import { BATCH_BYTES, type Batch, type ReadAttempt } from '../../../core/connector.js';
import type { Options } from '../../../core/options.js';
import type { FilePart } from '../../../core/plan.js';
import { plural } from '../../../core/units.js';
import { findCuts } from '../../../csv/cuts.js';
import { withoutFooter } from '../../../csv/footer.js';
import { findRepeat } from '../../../csv/header.js';
import { type Layout, readLayout } from '../../../csv/layout.js';
import { readRecords } from '../../../csv/reader.js';
import type { InputFile } from '../input-file.js';
import type { Divisible } from './file-chunks.js';
import { formatOf, refuseContainer } from './input-options.js';
import { fieldsAt } from './text-columns.js';

/** One CSV file whose layout is known. */
export class CsvFile {
  private constructor(
    readonly input: InputFile,
    readonly layout: Layout,
    private readonly options: Options,
  ) {}

  static async open(input: InputFile, options: Options, signal: AbortSignal): Promise<CsvFile> {
    if (!options.format) refuseContainer(input.shown);
    const delimiter = options.delimiter ?? (options.format === 'tsv' ? '\t' : undefined);
    const tabbed = formatOf(input.shown) === 'tsv';
    const layout = await readLayout(input.read(signal), { ...options, delimiter, tabbed }).catch((error) => {
      throw input.explain(error);
    });
    return new CsvFile(input, layout, options);
  }

  /** The position of each column among the file's own, or -1. */
  positionsOf(columns: { name: string }[]): number[] {
    const own = this.layout.names.map((name) => ({ name }));
    return columns.map(({ name }) => own.indexOf(findNamed(own, name) as { name: string }));
  }

  divisible(signal: AbortSignal): Divisible {
    const { input, layout } = this;
    const cuts = (positions: number[]) =>
      findCuts(input.read(signal, { start: layout.offset }), layout, positions).catch((error) => {
        throw input.explain(error);
      });
    return { part: input.stored, cuts: input.seekable ? cuts : undefined };
  }

  async *batches(columns: Column[], range: FilePart['range'], { signal, warn }: ReadAttempt): AsyncGenerator<Batch> {
    const { input, layout, options } = this;
    const from = range?.start ? range : { start: layout.offset, line: layout.line };
    const pieces = input.read(signal, { start: from.start, end: range?.end });
    const records = readRecords(pieces, layout, {
      line: from.line,
      emptyRows: options.emptyRows,
      // Each step from here on makes a copy, and halved ones are freed before they grow old.
      batchBytes: BATCH_BYTES >> 1,
    });
    const positions = this.positionsOf(columns);
    const empty = { rows: 0, line: 0 };
    let repeat: number | undefined;
    try {
      for await (const { bytes, lines, misfits, skipped } of range?.end
        ? records
        : withoutFooter(records, options.skipFooter, !range?.start)) {
        empty.rows += skipped.length;
        empty.line ||= skipped[0] ?? 0;
        if (lines.length === 0 && misfits.length === 0) continue;
        if (warn && options.header !== false) repeat ??= lines[findRepeat(bytes, layout.names)];
        yield {
          bytes: fieldsAt(bytes, layout.names.length, positions),
          rows: lines.length,
          origin: { file: input.shown, lines },
          rejects: misfits.map(({ record, error }) => ({ record, error: input.located(error) })),
        };
      }
    } catch (error) {
      throw input.explain(error);
    }
    if (repeat)
      warn?.(
        `${input.shown}: line ${repeat} repeats the header, and is read as data. Give joined files apart, by a glob.`,
      );
    if (empty.rows === 0 || options.emptyRows) return;
    const rows = `${plural(empty.rows, 'row')} of delimiters alone, the first at line ${empty.line}`;
    warn?.(`${input.shown}: skipped ${rows}. --empty-rows keep loads such rows as NULLs.`);
  }
}
