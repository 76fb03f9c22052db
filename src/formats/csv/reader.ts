import { plural } from '../../core/units.js';
import { CsvError, checkText, MAX_COLUMNS, MAX_RECORD_BYTES, recordTooLong, tooManyColumns } from '../../csv/errors.js';
import { pickFields } from '../../csv/fields.js';
import type { ParsedRecords, RecordParser } from '../../csv/parser.js';
import { recordStarts } from '../../csv/records.js';
import type { RecordStart } from '../../files/source/file-chunks.js';
import { doesNotFit } from './aligned.js';
import { parserFor } from './dialect.js';
import { checkSettled } from './escapes.js';
import type { CsvLayout } from './layout.js';
import type { CsvOptions } from './options.js';
import { QuotingCheck } from './swallowed.js';

const WIDTH_REMEDY =
  'Quote any field that holds the delimiter, or give --escape backslash if a backslash marks it; for titles or a footer, give their number with --skip-rows or --skip-footer';

/** Enough for any NULL mark. */
const ENDING_BYTES = 256;

export interface Records {
  /** Canonical CSV, in which each record has one field for each name. */
  bytes: Buffer;
  lines: number[];
  /** The records that have not. */
  misfits: { record: Buffer; error: CsvError; short?: boolean }[];
  /** The lines of the rows of delimiters alone that were left out, and of those that were kept. */
  skipped: number[];
  bare: number[];
  /** The line of the input's last record, if no line end follows it. */
  unended?: number | undefined;
  /** That record ends in a quote or a NULL mark, so its last value is whole. */
  closed?: boolean;
  /** Where the record after these starts, counted from the first piece. */
  next?: RecordStart;
}

/** A row of delimiters alone is how databases, and we, write a row of NULLs. */
export const keepsEmptyRows = ({ sheet }: CsvLayout, emptyRows: string | undefined) =>
  emptyRows ? emptyRows === 'keep' : !sheet;

/** A blank line is a NULL where there is one column, and no record where there are more. */
function checkWidths(
  { bytes, lines, widths, bare }: ParsedRecords,
  layout: CsvLayout,
  { emptyRows, header }: CsvOptions,
): Records {
  const { width: length, names } = layout;
  const spare = length - names.length;
  const keeps = keepsEmptyRows(layout, emptyRows);
  const empty = new Set(bare.filter((row) => !keeps || widths[row] !== length));
  const bareLines = bare.filter((row) => !empty.has(row)).map((row) => lines[row] as number);
  const blankIsRow = length === 1 && emptyRows !== 'skip';
  const fits = (width: number) => width === length || (width === 0 && blankIsRow);
  if (spare === 0 && empty.size === 0 && widths.every(fits))
    return { bytes, lines, misfits: [], skipped: [], bare: bareLines };
  const starts = recordStarts(bytes);
  const emptyTail = new RegExp(`(,("")?){${spare}}\\n$`);
  const misfits: Records['misfits'] = [];
  const kept = widths.map((width, row) => {
    if (width === 0) return blankIsRow;
    // Where there is one column, a delimiter alone is more likely a value than an empty row.
    if (length === 1) empty.delete(row);
    if (empty.has(row)) return false;
    const [record, line] = [bytes.subarray(starts[row], starts[row + 1]), lines[row] as number];
    if (width > MAX_COLUMNS) throw tooManyColumns(line);
    if (width !== length) {
      const problem = `the record has ${plural(width, 'field')} where the ${header === false ? 'first row' : 'header'} has ${length}`;
      const error = layout.dialect.alignment ? doesNotFit(line) : new CsvError(line, problem, WIDTH_REMEDY);
      misfits.push({ record, error, short: width < length });
    } else if (spare > 0 && !emptyTail.test(record.subarray(-3 * spare - 1).toString('latin1'))) {
      misfits.push({
        record,
        error: new CsvError(line, 'a last field has a value but no name', 'Name it in the header'),
      });
    }
    return misfits.at(-1)?.record !== record;
  });
  return {
    bytes: pickFields(bytes, [...names.keys()], (row) => kept[row] === true),
    lines: lines.filter((_, row) => kept[row]),
    misfits,
    skipped: [...empty].map((row) => lines[row] as number),
    bare: bareLines,
  };
}

/** Gives the whole records of input that arrives in arbitrary pieces. */
async function* parsePieces(
  pieces: AsyncIterable<Buffer>,
  parser: RecordParser,
  check: (bytes: Buffer, line: number) => void,
  batchBytes: number,
): AsyncGenerator<ParsedRecords & { ending?: string }> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  function parseHeld(final: boolean): ParsedRecords {
    const input = Buffer.concat(held);
    const { line } = parser;
    const parsed = parser.parse(input, final);
    check(input.subarray(0, parsed.consumed), line);
    held = [input.subarray(parsed.consumed)];
    heldBytes = input.length - parsed.consumed;
    return parsed;
  }

  let wanted = batchBytes;
  for await (const piece of pieces) {
    held.push(piece);
    heldBytes += piece.length;
    if (heldBytes < wanted) continue;
    yield parseHeld(false);
    if (heldBytes > MAX_RECORD_BYTES) throw recordTooLong(parser.line);
    // Doubling keeps a very long record from being parsed again for each piece.
    wanted = Math.min(Math.max(batchBytes, 2 * heldBytes), MAX_RECORD_BYTES + 1);
  }
  const ending = Buffer.concat(held).subarray(-ENDING_BYTES).toString();
  yield { ...parseHeld(true), ending };
}

/** Reads UTF-8 CSV from the start of a record, which is on that `line`. */
export async function* readRecords(
  pieces: AsyncIterable<Buffer>,
  layout: CsvLayout,
  { line, options, batchBytes }: { line: number; options: CsvOptions; batchBytes: number },
): AsyncGenerator<Records> {
  const { dialect } = layout;
  const marks = [
    dialect.alignment?.boxed && dialect.delimiter,
    dialect.quote,
    dialect.null && dialect.delimiter + dialect.null,
  ].filter(Boolean) as string[];
  const quoting = new QuotingCheck(layout, options);
  function check(bytes: Buffer, first: number): void {
    checkText(bytes, first, dialect.lineEnd);
    checkSettled(bytes, first, dialect, layout.unsettled);
  }
  const parser = parserFor(dialect, line);
  let start = 0;
  for await (const parsed of parsePieces(pieces, parser, check, batchBytes)) {
    quoting.check(parsed, parser.line);
    const { ending = '\n', lines } = parsed;
    const unended = /[\r\n]$/.test(ending) ? undefined : lines.at(-1);
    const closed = marks.some((mark) => ending.endsWith(mark));
    start += parsed.consumed;
    yield { ...checkWidths(parsed, layout, options), unended, closed, next: { start, line: parser.line } };
  }
}
