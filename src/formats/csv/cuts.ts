// Where a file can be divided. Whether a line break lies within quotes shows only from the file's start.

import { collectAfter } from '../../core/garbage.js';
import { BACKSLASH } from '../../csv/bytes.js';
import { MAX_RECORD_BYTES } from '../../csv/errors.js';
import type { CsvDialect } from '../../csv/parser.js';
import type { RecordStart } from '../../files/source/file-chunks.js';
import { countByte } from '../../kernels/count.js';
import type { CsvLayout } from './layout.js';

const SPACE = 0x20;

/** A quote anywhere but at the start of a field is ordinary text. `lines` begins with a line. */
function opensField(lines: Buffer, quote: number, { delimiter, lineEnd, skipSpaces }: CsvDialect): boolean {
  if (quote === 0 || lines[quote - 1] === lineEnd.charCodeAt(0)) return true;
  let before = quote - 1;
  while (skipSpaces && lines[before] === SPACE && lines[before] !== delimiter.charCodeAt(0)) before--;
  return lines[before] === delimiter.charCodeAt(0);
}

/** A count is checked against all of the rows, and where escapes meet quotes only the parser knows a field's end. */
export function canBeCut({ dialect, counted, printed }: CsvLayout): boolean {
  const { alignment, quote, delimiter } = dialect;
  return !counted && !printed && (!!alignment || !quote || (!dialect.escape && Buffer.byteLength(delimiter) === 1));
}

/** The first record at or after each `wanted` position, in order. `pieces` start at the layout's first record. */
export async function findCuts(
  pieces: AsyncIterable<Buffer>,
  layout: CsvLayout,
  wanted: number[],
): Promise<RecordStart[]> {
  const dialect = layout.dialect.alignment ? { ...layout.dialect, quote: '' } : layout.dialect;
  const [lineEnd, quoteByte] = [dialect.lineEnd.charCodeAt(0), dialect.quote.charCodeAt(0)];
  const cuts: RecordStart[] = [];
  let waiting = wanted.filter((position) => position > layout.offset);
  let { offset, line } = layout;
  let quoted = false;

  function scan(lines: Buffer): void {
    for (let at = 0; at < lines.length; ) {
      const quote = dialect.quote ? lines.indexOf(quoteByte, at) : -1;
      const stop = quote < 0 ? lines.length : quote;
      while (!quoted && waiting[0] !== undefined && waiting[0] <= offset + stop) {
        const end = lines.indexOf(lineEnd, Math.max(at, waiting[0] - offset - 1)) + 1;
        if (end === 0 || end > stop) break;
        if (dialect.escape && lines[end - 2] === BACKSLASH) {
          waiting[0] = offset + end + 1;
          continue;
        }
        cuts.push({ start: offset + end, line: line + countByte(lineEnd, lines.subarray(0, end)) });
        waiting = waiting.filter((position) => position > offset + end);
      }
      if (quote < 0) break;
      const doubled = quoted && lines[quote + 1] === quoteByte;
      quoted = quoted ? doubled : opensField(lines, quote, dialect);
      at = quote + (doubled ? 2 : 1);
    }
    offset += lines.length;
    line += countByte(lineEnd, lines);
  }

  let held: Buffer[] = [];
  let heldBytes = 0;
  for await (const piece of pieces) {
    const end = piece.lastIndexOf(lineEnd) + 1;
    if (end > 0) {
      const first = piece.indexOf(lineEnd) + 1;
      scan(Buffer.concat([...held, piece.subarray(0, first)]));
      scan(piece.subarray(first, end));
      [held, heldBytes] = [[], 0];
    }
    collectAfter(piece.length);
    held.push(piece.subarray(end));
    heldBytes += piece.length - end;
    // The reader refuses a record that long, and says where it is.
    if (waiting.length === 0 || heldBytes > MAX_RECORD_BYTES) break;
  }
  return cuts;
}

/** Starts of records that a read from the file's start has passed, which spare `findCuts` its own pass. */
export class Landmarks {
  private readonly passed: RecordStart[] = [];
  private readonly gap: number;

  constructor(private readonly size: number) {
    this.gap = Math.max(1e6, size / 10_000);
  }

  add(landmark: RecordStart): void {
    if (landmark.start >= (this.passed.at(-1)?.start ?? 0) + this.gap) this.passed.push(landmark);
  }

  /** Undefined unless each position has one close behind it. */
  after(positions: number[]): RecordStart[] | undefined {
    const near = this.size / (positions.length + 1) / 10;
    const found = positions.flatMap((at) => this.passed.find(({ start }) => start >= at && start < at + near) ?? []);
    return found.length === positions.length ? found : undefined;
  }
}
