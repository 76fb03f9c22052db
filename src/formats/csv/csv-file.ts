import { buffer } from 'node:stream/consumers';
import { type Column, findNamed } from '../../core/columns.js';
import { formatCount, plural } from '../../core/units.js';
import { CsvError } from '../../csv/errors.js';
import { rejectRows, removeRows } from '../../csv/records.js';
import { badFile } from '../../files/disk.js';
import type { InputFile } from '../../files/input-file.js';
import { fieldsAt } from '../../files/source/column-types.js';
import type { Divisible } from '../../files/source/file-chunks.js';
import { formatOf, refuseContainer } from '../../files/source/file-names.js';
import { BATCH_BYTES, type Batch, type ReadAttempt } from '../../spi/batch.js';
import type { FilePart } from '../../spi/plan.js';
import { beforeClosing, CLOSING_BYTES, type Closing, closingOf } from './closing.js';
import { canBeCut, findCuts, Landmarks } from './cuts.js';
import { FIRST_SAMPLE_BYTES } from './find-dialect.js';
import { withoutFooter } from './footer.js';
import { findRepeats, pageHeadings } from './header.js';
import { type CsvLayout, readLayout } from './layout.js';
import type { CsvOptions } from './options.js';
import { type Records, readRecords } from './reader.js';

const REPEAT_REMEDY =
  'If several files were joined into this one, load the originals with a glob, or leave such rows out with --max-rejects; if it is data, give --header-rows 1';

/** What shows only once a file has been read. */
interface Ending {
  closing?: Closing;
  /** It has a quote, and is read as if quotes enclosed values. */
  quoted?: boolean;
}

/** Rows of one sort, for a warning. */
class Tally {
  count = 0;
  first = 0;

  add(lines: number[]): void {
    this.count += lines.length;
    this.first ||= lines[0] ?? 0;
  }

  describe(sort: string): string {
    return `${plural(this.count, 'row')} ${sort}, the first at line ${this.first}`;
  }
}

/** One CSV file whose layout is known. */
export class CsvFile {
  private readonly landmarks: Landmarks;

  private constructor(
    readonly input: InputFile,
    readonly layout: CsvLayout,
    private readonly options: CsvOptions,
  ) {
    this.landmarks = new Landmarks(input.stored.size);
  }

  static async open(input: InputFile, options: CsvOptions, signal: AbortSignal): Promise<CsvFile> {
    if (!options.format) refuseContainer(input.shown);
    const delimiter = options.delimiter ?? (options.format === 'tsv' ? '\t' : undefined);
    const tabbed = formatOf(input.shown) === 'tsv';
    const read = (closing?: Closing) => readLayout(input.read(signal), { ...options, delimiter, tabbed, closing });
    try {
      const { size } = input.stored;
      const first = await read().catch((error) => error as Error);
      const isLong = input.seekable && size > FIRST_SAMPLE_BYTES;
      const tail = isLong && (await buffer(input.read(signal, { start: size - CLOSING_BYTES })));
      const closing = tail ? closingOf(tail, { lineEnd: '\n', counts: true }) : undefined;
      const layout = closing?.rows === undefined ? first : await read(closing);
      if (layout instanceof Error) throw layout;
      return new CsvFile(input, layout, options);
    } catch (error) {
      throw input.explain(error);
    }
  }

  /** The position of each column among the file's own, or -1. */
  positionsOf(columns: { name: string }[]): number[] {
    const own = this.layout.names.map((name) => ({ name }));
    return columns.map(({ name }) => own.indexOf(findNamed(own, name) as { name: string }));
  }

  divisible(signal: AbortSignal): Divisible {
    const { input, layout } = this;
    const cuts = async (positions: number[]) =>
      this.landmarks.after(positions) ??
      findCuts(input.read(signal, { start: layout.offset }), layout, positions).catch((error) => {
        throw input.explain(error);
      });
    return { part: input.stored, cuts: input.seekable && canBeCut(layout) ? cuts : undefined };
  }

  async *batches(columns: Column[], range: FilePart['range'], { signal, warn }: ReadAttempt): AsyncGenerator<Batch> {
    const { input, layout, options } = this;
    const end: Ending = {};
    const records = this.records(range, signal, end);
    const footer = {
      count: options.skipFooter,
      wholeFile: !range?.start,
      reread: () => this.records(undefined, signal),
      isCounted: () => end.closing?.rows !== undefined,
    };
    let rows = 0;
    const positions = this.positionsOf(columns);
    const [spacing, nulls, repeats] = [new Tally(), new Tally(), new Tally()];
    try {
      for await (const { bytes, lines, misfits, skipped, bare, next } of range?.end
        ? records
        : withoutFooter(records, footer)) {
        if (next && !range && input.seekable) this.landmarks.add({ ...next, start: layout.offset + next.start });
        spacing.add(skipped);
        nulls.add(bare);
        if (lines.length === 0 && misfits.length === 0) continue;
        const rejects = misfits.map(({ record, error }) => ({ record, error: input.located(error), misshapen: true }));
        const origin = { file: input.shown, lines, ...(bare.length > 0 && { place: this.placeAmong(new Set(bare)) }) };
        const batch = this.withoutRepeats({ bytes, rows: lines.length, origin, rejects }, lines, repeats);
        rows += batch.rows + (batch.rejects?.length ?? 0);
        yield { ...batch, bytes: fieldsAt(batch.bytes, layout.names.length, positions) };
      }
      this.checkCount(rows + spacing.count, end);
    } catch (error) {
      throw input.explain(error);
    }
    const tell = (message: string) => warn?.(`${input.shown}: ${message}`);
    if (repeats.count > 0 && options.headerRows === 1) tell(`loaded ${repeats.describe('equal to the header')}.`);
    else if (repeats.count > 0)
      tell(`skipped ${repeats.describe('equal to the header')}. --header-rows 1 loads such rows as data.`);
    if (options.emptyRows) return;
    if (spacing.count > 0)
      tell(`skipped ${spacing.describe('of delimiters alone')}. --empty-rows keep loads such rows as NULLs.`);
    if (nulls.count > 0)
      tell(`loaded ${nulls.describe('of delimiters alone')}, as NULLs. --empty-rows skip leaves such rows out.`);
  }

  /** Fills in `end` as it goes. */
  private records(range: FilePart['range'], signal: AbortSignal, end: Ending = {}): AsyncIterable<Records> {
    const { input, layout, options } = this;
    const { lineEnd, quote } = layout.dialect;
    const from = range?.start ? range : { start: layout.offset, line: layout.line };
    async function* pieces() {
      for await (const piece of input.read(signal, { start: from.start, end: range?.end })) {
        end.quoted ||= !!quote && piece.includes(quote);
        yield piece;
      }
    }
    const rules = {
      lineEnd,
      counts: options.skipFooter === undefined,
      printed: !!layout.printed,
      escapes: layout.dialect.escape === 'all',
    };
    const rows = range?.end ? pieces() : beforeClosing(pieces(), rules, (closing) => Object.assign(end, { closing }));
    // Each step from here on makes a copy, and halved ones are freed before they grow old.
    return readRecords(rows, layout, { line: from.line, options, batchBytes: BATCH_BYTES >> 1 });
  }

  private checkCount(rows: number, { closing, quoted }: Ending): void {
    const { input, layout, options } = this;
    if (closing?.psql && quoted && !options.quote && !layout.dialect.alignment)
      throw badFile(
        input.shown,
        'it ends as the output of psql and vsql does, whose quotes are ordinary text',
        `Give --quote none, or else --quote '"' if the quotes do enclose values`,
      );
    if (closing?.rows === undefined || closing.rows === rows) return;
    throw badFile(
      input.shown,
      `its last line counts ${plural(closing.rows, 'row')}, but it has ${formatCount(rows)}`,
      'Check that it is whole and that no value has a line break, and check --no-header. To load it as it is, give --skip-footer 1',
    );
  }

  /** A row of NULLs that a target refuses may be a spreadsheet's spacing, and no value of it could be corrected. */
  private placeAmong(bare: Set<number>): (line: number) => string {
    const hint = ' (a row of delimiters alone, which --empty-rows skip leaves out)';
    return (line) => `${this.input.shown}, line ${line}${bare.has(line) ? hint : ''}`;
  }

  /** Files that were joined end to end repeat their header. Among words alone, such a row could be data. */
  private withoutRepeats(batch: Batch, lines: number[], tally: Tally): Batch {
    const { input, layout, options } = this;
    if (layout.rule) return removeRows(batch, pageHeadings(batch.bytes, layout.names, layout.rule)).rest;
    if (options.header === false || layout.printed || (layout.names.length < 2 && !layout.typed)) return batch;
    const rows = findRepeats(batch.bytes, layout.names);
    if (rows.size === 0) return batch;
    const found = [...lines.entries()].filter(([row]) => rows.has(row));
    if (options.headerRows === 1 || layout.typed) {
      tally.add(found.map(([, line]) => line));
      return options.headerRows === 1 ? batch : removeRows(batch, rows).rest;
    }
    const errorAt = (line: number) => input.located(new CsvError(line, 'the row repeats the header', REPEAT_REMEDY));
    const rest = rejectRows(batch, new Map(found.map(([row, line]) => [row, errorAt(line)])));
    return { ...rest, rejects: rest.rejects?.map((reject) => ({ ...reject, misshapen: true })) };
  }
}
