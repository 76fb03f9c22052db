import { LF } from './bytes.js';
import { rowsOf } from './fields.js';
import { CsvError } from './parser.js';
import type { Records } from './reader.js';
import { recordStarts } from './records.js';

const TOTAL = /^((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|total général):?$/i;

const linesOf = ({ lines, misfits }: Records) => [...lines, ...misfits.map(({ error }) => error.line)];

function before(records: Records, line: number): Records {
  const lines = records.lines.filter((each) => each < line);
  const bytes = records.bytes.subarray(0, recordStarts(records.bytes)[lines.length]);
  return { ...records, bytes, lines, misfits: records.misfits.filter(({ error }) => error.line < line) };
}

/** A row of totals would pass for data, and double every sum. */
function checkLastRow({ bytes, lines }: Records): void {
  const start = bytes.lastIndexOf(LF, -2) + 1;
  if (!/total|totaal|sum|gesamt|somme/i.test(bytes.toString('latin1', start, start + 2000))) return;
  const [cells = []] = rowsOf({ bytes: bytes.subarray(recordStarts(bytes).at(-2)), rows: 1 });
  const [label = '', ...rest] = cells.flatMap((cell) => cell?.trim() || []);
  if (!TOTAL.test(label) || rest.length === 0 || rest.some((cell) => /\p{L}{4}/u.test(cell) || !/\d/.test(cell)))
    return;
  const remedy = 'Use --skip-footer 1 to leave it out, or --skip-footer 0 to load it';
  throw new CsvError(lines.at(-1) as number, 'the last row looks like a row of totals', remedy);
}

/** For the records that end a file. Without a `count`, it asks about a last row that looks like a footer. */
export async function* withoutFooter(
  all: AsyncIterable<Records>,
  count: number | undefined,
  wholeFile: boolean,
): AsyncGenerator<Records> {
  const held: Records[] = [];
  const sizeOf = (some: Records[]) => some.reduce((sum, each) => sum + each.lines.length + each.misfits.length, 0);
  for await (const records of all) {
    held.push(records);
    while (held.length > 1 && sizeOf(held.slice(1)) >= (count ?? 1)) yield held.shift() as Records;
  }
  if (!count) {
    const last = held.findLast(({ lines }) => lines.length > 0);
    if (last && count === undefined) checkLastRow(last);
    return yield* held;
  }
  const lines = held.flatMap(linesOf).sort((a, b) => a - b);
  if (lines.length < count && !wholeFile) {
    throw new CsvError(lines[0] ?? 1, 'the footer starts in an earlier chunk', 'Use --split none');
  }
  for (const records of held) yield before(records, lines.at(-count) ?? 0);
}
