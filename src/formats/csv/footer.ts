import { excerpt } from '../../core/errors.js';
import { CsvError } from '../../csv/errors.js';
import { FieldCursor, rowsOf } from '../../csv/fields.js';
import { recordStarts } from '../../csv/records.js';
import type { Records } from './reader.js';
import { whatLastRowIs } from './totals.js';

const TOTAL = /^((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|somme|total général)( \(.*\))?:?$/i;
/** Notes of one cell each, such as the source, may follow the totals. */
const MAX_NOTES = 5;

const linesOf = ({ lines, misfits }: Records) => [...lines, ...misfits.map(({ error }) => error.line)];

function before(records: Records, line: number): Records {
  const lines = records.lines.filter((each) => each < line);
  const bytes = records.bytes.subarray(0, recordStarts(records.bytes)[lines.length]);
  return { ...records, bytes, lines, misfits: records.misfits.filter(({ error }) => error.line < line) };
}

/** A row of totals would pass for data, and double every sum. */
function checkLastRow({ bytes, lines }: Records): void {
  if (!/total|totaal|sum|gesamt|somme/i.test(bytes.subarray(-20_000).toString('latin1'))) return;
  const rows = Math.min(lines.length, MAX_NOTES + 1);
  const last = [...rowsOf({ bytes: bytes.subarray(recordStarts(bytes).at(-1 - rows)), rows })]
    .map((cells) => cells.flatMap((cell) => cell?.trim() || []))
    .reverse();
  const notes = last.findIndex((cells) => cells.length > 1);
  const [label = '', ...rest] = last[notes] ?? [];
  if (!TOTAL.test(label) || rest.some((cell) => /\p{L}{4}/u.test(cell) || !/\d/.test(cell))) return;
  const remedy = `Use --skip-footer ${notes + 1} to leave it out, or --skip-footer 0 to load it`;
  const row = notes > 0 ? 'this row, above the closing notes,' : 'the last row';
  throw new CsvError(lines.at(-1 - notes) as number, `${row} looks like a row of totals`, remedy);
}

/** Enough to tell whether the last row stands out. */
const NEAR_ROWS = 200;

interface FooterRules {
  /** Of `--skip-footer`. */
  count: number | undefined;
  wholeFile: boolean;
  /** Reads the file again, from its first record to its last. */
  reread(): AsyncIterable<Records>;
  /** Asked at the end: the file has counted its own rows, so none is in doubt. */
  isCounted(): boolean;
}

async function checkSums(ending: Records[], isAll: boolean, { reread }: FooterRules): Promise<void> {
  const [bytes, lines] = [Buffer.concat(ending.map((each) => each.bytes)), ending.flatMap((each) => each.lines)];
  const rows = Math.min(lines.length, NEAR_ROWS);
  const near = [...rowsOf({ bytes: bytes.subarray(recordStarts(bytes).at(-1 - rows)), rows })];
  const width = near[0]?.length ?? 1;
  async function* all(wanted: number[]) {
    for await (const records of reread()) {
      const [field, rows] = [new FieldCursor(records.bytes), [] as string[][]];
      for (let row = 0; row < records.lines.length; row++) {
        const cells: string[] = [];
        for (const at of wanted) cells[at] = field.seek(row * width + at, width).text();
        rows.push(cells);
      }
      yield rows;
    }
  }
  const what = await whatLastRowIs(near, isAll && rows === lines.length, all);
  const remedy = 'Use --skip-footer 1 to leave it out, or --skip-footer 0 to load it';
  if (what) throw new CsvError(lines.at(-1) as number, `the last row looks like ${what}`, remedy);
}

/** For the records that end a file. Without a `count`, it asks about a last row that looks like a footer, or cut off. */
export async function* withoutFooter(all: AsyncIterable<Records>, rules: FooterRules): AsyncGenerator<Records> {
  const { count, wholeFile } = rules;
  const held: Records[] = [];
  let passed: Records | undefined;
  const sizeOf = (some: Records[]) => some.reduce((sum, each) => sum + each.lines.length + each.misfits.length, 0);
  for await (const records of all) {
    // Blank lines without end must not pile up.
    if (sizeOf([records]) === 0) yield records;
    else held.push(records);
    while (held.length > 1 && sizeOf(held.slice(1)) >= (count ?? 1)) {
      passed = held.shift() as Records;
      yield passed;
    }
  }
  if (!count) {
    const ending = held.filter(({ lines }) => lines.length > 0);
    const [last, inDoubt] = [ending.at(-1), count === undefined && !rules.isCounted()];
    if (last && inDoubt) checkLastRow(last);
    if (last && inDoubt) await checkSums(passed ? [passed, ...ending] : ending, wholeFile && !passed, rules);
    if (held.at(-1)?.unended && inDoubt) checkUnendedRecord(passed ? [passed, ...held] : held);
    return yield* held;
  }
  const lines = held.flatMap(linesOf).sort((a, b) => a - b);
  if (lines.length < count && !wholeFile)
    throw new CsvError(lines[0] ?? 1, 'the footer starts in an earlier chunk', 'Use --split none');
  for (const records of held) yield before(records, lines.at(-count) ?? 0);
}

/**
 * Many whole files lack their last line end, so that alone is no sign of a file that was cut off.
 * Fewer values could be alike by chance.
 */
const ENOUGH_ROWS = 30;
/** A column with no more values than this is taken for a list of codes. */
const FEW_VALUES = 10;
const PROBLEM = 'the file seems to be cut off: it has no last line end, and';

/** For the last records of a file that has no last line end. */
function checkUnendedRecord(ending: Records[]): void {
  const last = ending.at(-1) as Records;
  const misfit = last.misfits.at(-1);
  if (misfit?.short && misfit.error.line === last.unended) {
    const remedy = 'Get the whole file, or leave the line out with --skip-footer 1';
    throw new CsvError(misfit.error.line, `${PROBLEM} ${misfit.error.message}`, remedy);
  }
  if (last.unended === undefined || last.closed || last.lines.at(-1) !== last.unended) return;
  const lengths = { count: 0, least: Infinity, most: 0 };
  const seen = new Set<string>();
  let value: string | undefined;
  for (const field = new FieldCursor(Buffer.concat(ending.map(({ bytes }) => bytes))); field.next(); ) {
    if (!field.endsRecord) continue;
    if (value !== undefined) {
      lengths.count++;
      if (seen.size <= FEW_VALUES) seen.add(value);
      lengths.least = Math.min(lengths.least, value.length);
      lengths.most = Math.max(lengths.most, value.length);
    }
    value = field.text();
  }
  if (value === undefined || lengths.count < ENOUGH_ROWS || value.length >= lengths.least) return;
  if (value !== '' && lengths.least < lengths.most) return;
  // "true" is not the start of "false".
  if (seen.size <= FEW_VALUES && ![...seen].some((whole) => whole.startsWith(value))) return;
  const sign = value
    ? `its last value, ${excerpt(value)}, is shorter than those above it, which all have ${lengths.least} characters`
    : 'its last field is empty, unlike those above it';
  throw new CsvError(last.unended, `${PROBLEM} ${sign}`, 'Get the whole file, or give --skip-footer 0 if it is whole');
}
