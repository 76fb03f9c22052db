import { isUtf8 } from 'node:buffer';
import { BATCH_BYTES } from '../core/connector.js';
import { plural } from '../core/units.js';
import { BOM, ByteSink, COMMA, LF } from './bytes.js';
import { FieldCursor } from './fields.js';
import { findLayout, type Layout, type LayoutOptions } from './layout.js';
import { CsvError, CsvParser, type Parsed } from './parser.js';
import { recordStarts } from './records.js';

const MAX_RECORD_BYTES = 64e6;
const WIDTH_REMEDY =
  'Quote any field that holds the delimiter; if titles come before the header, give their number with --skip-rows';

export interface Records {
  layout: Layout;
  /** Canonical CSV, in which each record has the header's number of fields. */
  bytes: Buffer;
  lines: number[];
  /** The records that have not. */
  misfits: { record: Buffer; error: CsvError }[];
}

function checkUtf8(bytes: Buffer, firstLine: number, lineEnd: string): void {
  if (isUtf8(bytes)) return;
  const lines = bytes.toString('latin1').split(lineEnd);
  const line = firstLine + lines.findIndex((text) => !isUtf8(Buffer.from(text, 'latin1')));
  throw new CsvError(line, 'the text is not UTF-8', "Give the file's encoding, such as --encoding windows-1252");
}

/** Copies the fields at the given positions of each record that is `kept`. */
export function pickFields(bytes: Buffer, positions: number[], kept: (row: number) => boolean = () => true): Buffer {
  const sink = new ByteSink(bytes.length);
  const starts: number[] = [];
  const ends: number[] = [];
  for (const field = new FieldCursor(bytes); field.next(); ) {
    starts[field.column] = field.start;
    ends[field.column] = field.end;
    if (!field.endsRecord || !kept(field.row)) continue;
    for (const position of positions) {
      sink.copy(bytes, starts[position], ends[position]);
      sink.byte(COMMA);
    }
    sink.bytes[sink.length - 1] = LF;
  }
  return sink.take();
}

/** A blank line is a NULL where there is one column, and no record where there are more. */
function checkWidths({ bytes, lines, widths }: Parsed, layout: Layout): Records {
  const length = layout.names.length + (layout.trailing ? 1 : 0);
  const fits = (width: number) => width === length || (width === 0 && length === 1);
  if (!layout.trailing && widths.every(fits)) return { layout, bytes, lines, misfits: [] };
  const starts = recordStarts(bytes);
  const misfits: Records['misfits'] = [];
  const kept = widths.map((width, row) => {
    if (width === 0) return length === 1;
    const [record, line] = [bytes.subarray(starts[row], starts[row + 1]), lines[row] as number];
    if (width !== length) {
      const problem = `the record has ${plural(width, 'field')} where the first line has ${length}`;
      misfits.push({ record, error: new CsvError(line, problem, WIDTH_REMEDY) });
    } else if (layout.trailing && !/,("")?\n$/.test(record.subarray(-4).toString('latin1'))) {
      misfits.push({
        record,
        error: new CsvError(line, 'the last field has a value but no name', 'Name it in the header'),
      });
    }
    return misfits.at(-1)?.record !== record;
  });
  const picked = pickFields(bytes, [...layout.names.keys()], (row) => kept[row] === true);
  return { layout, bytes: picked, lines: lines.filter((_, row) => kept[row]), misfits };
}

/** Reads UTF-8 CSV that arrives in arbitrary pieces. It yields at least once, though perhaps no records. */
export async function* readCsv(pieces: AsyncIterable<Buffer>, options: LayoutOptions): AsyncGenerator<Records> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let started: { layout: Layout; parser: CsvParser } | undefined;

  function* parseHeld(final: boolean): Generator<Records> {
    let input = Buffer.concat(held);
    if (!started) {
      const text = input.subarray(input.subarray(0, 3).equals(BOM) ? 3 : 0);
      if (/^(fffe|feff)/.test(text.toString('hex', 0, 2))) {
        throw new CsvError(1, 'the text is UTF-16', `Add --encoding utf-16${text[0] === 0xff ? 'le' : 'be'}`);
      }
      const layout = findLayout(text, final, options);
      if (!layout) return;
      checkUtf8(text.subarray(0, layout.offset), 1, layout.dialect.lineEnd);
      started = { layout, parser: new CsvParser(layout.dialect, layout.line) };
      input = text.subarray(layout.offset);
    }
    const { layout, parser } = started;
    const { line } = parser;
    const parsed = parser.parse(input, final);
    checkUtf8(input.subarray(0, parsed.consumed), line, layout.dialect.lineEnd);
    held = [input.subarray(parsed.consumed)];
    heldBytes = input.length - parsed.consumed;
    yield checkWidths(parsed, layout);
  }

  let wanted = BATCH_BYTES;
  for await (const piece of pieces) {
    held.push(piece);
    heldBytes += piece.length;
    if (heldBytes < wanted) continue;
    yield* parseHeld(false);
    if (heldBytes > MAX_RECORD_BYTES) {
      const line = started?.parser.line ?? 1;
      throw new CsvError(line, 'the record is longer than 64 MB', 'Look for a quote that is never closed');
    }
    // Doubling keeps a very long record from being parsed again for each piece.
    wanted = Math.min(Math.max(BATCH_BYTES, 2 * heldBytes), MAX_RECORD_BYTES + 1);
  }
  yield* parseHeld(true);
}
