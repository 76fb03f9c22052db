import { CR, LF } from './bytes.js';
import { FieldCursor } from './fields.js';
import { type CsvDialect, CsvError, CsvParser } from './parser.js';

export interface LayoutOptions {
  delimiter?: string | undefined;
  quote?: string | undefined;
  null?: string | undefined;
  header?: boolean | undefined;
  skipRows?: number | undefined;
}

/** How a file is written, and where its records start. */
export interface Layout {
  dialect: CsvDialect;
  names: string[];
  /** The header ends with a delimiter, so each record has one more field, which must be empty. */
  trailing: boolean;
  offset: number;
  line: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_RECORDS = 100;
const MAX_COLUMNS = 1600;
const TITLE_REMEDY = 'If titles come before the header, give their number with --skip-rows';

/** The first line break outside quotes decides. Old Mac programs write CR alone. */
function findLineEnd(text: string): CsvDialect['lineEnd'] {
  return /\r*\n|\r/.exec(text.replace(/"[^"]*"/g, ''))?.[0] === '\r' ? '\r' : '\n';
}

function widthsWith(dialect: CsvDialect, sample: Buffer, whole: boolean): number[] {
  const parser = new CsvParser(dialect);
  const widths: number[] = [];
  try {
    for (let rest = sample; widths.length < SAMPLE_RECORDS; ) {
      const record = parser.parse(rest, whole, 1);
      if (record.consumed === 0) break;
      widths.push(...record.widths.filter(Boolean));
      rest = rest.subarray(record.consumed);
    }
  } catch {
    widths.push(0);
  }
  return widths;
}

function findDelimiter(dialect: CsvDialect, sample: Buffer, whole: boolean, line: number): string {
  const tried = DELIMITERS.map((delimiter) => ({
    delimiter,
    widths: widthsWith({ ...dialect, delimiter }, sample, whole),
  }));
  const regular = (widths: number[]) => widths.length > 0 && widths.every((width) => width > 1 && width === widths[0]);
  const fitting = tried.filter(({ widths }) => regular(widths)).map(({ delimiter }) => delimiter);
  if (fitting.length > 1) {
    const both = fitting.map((delimiter) => JSON.stringify(delimiter)).join(' or ');
    throw new CsvError(line, `the delimiter could be ${both}`, 'Say which with --delimiter');
  }
  if (fitting[0]) return fitting[0];
  // Otherwise the header decides, and the record that disagrees with it is reported when it is read.
  const [widest] = tried.toSorted((a, b) => (b.widths[0] ?? 0) - (a.widths[0] ?? 0));
  if (widest && (widest.widths[0] ?? 0) > 1) return widest.delimiter;
  const below = tried.find(({ widths }) => regular(widths.slice(Math.max(widths.length >> 1, 1))));
  if (!below) return ',';
  const problem = `this line has one field, but later lines have several split by ${JSON.stringify(below.delimiter)}`;
  throw new CsvError(line, problem, `${TITLE_REMEDY}; if there is one column, give another --delimiter`);
}

/** Gives a blank or repeated name one of its own. */
function distinctNames(given: string[]): string[] {
  const taken = new Set(given);
  return given.map((name, position) => {
    if (name && given.indexOf(name) === position) return name;
    let made = `${name || 'column'}_${position + 1}`;
    while (taken.has(made)) made += '_';
    taken.add(made);
    return made;
  });
}

/** Reads the start of a file, which is all of it if `whole`. Undefined where the sample ends before the header does. */
export function findLayout(sample: Buffer, whole: boolean, options: LayoutOptions): Layout | undefined {
  const lineEnd = findLineEnd(sample.toString('latin1', 0, 1 << 20));
  let delimiter = options.delimiter;
  let offset = 0;
  let line = 1;
  for (; offset < sample.length; line++) {
    const end = sample.indexOf(lineEnd === '\n' ? LF : CR, offset);
    if (end < 0 && !whole) return undefined;
    const next = end < 0 ? sample.length : end + 1;
    const text = sample.toString('latin1', offset, Math.min(next, offset + 100));
    const announced = line === 1 ? /^"?sep=(.)"?[\r\n]*$/.exec(text)?.[1] : undefined;
    const blankAboveHeader = options.header !== false && /^[\r\n]*$/.test(text);
    if (!announced && !blankAboveHeader && line > (options.skipRows ?? 0)) break;
    delimiter ??= announced;
    offset = next;
  }
  const rest = sample.subarray(offset);
  const dialect: CsvDialect = { delimiter: ',', quote: options.quote ?? '"', null: '', lineEnd };
  dialect.delimiter = delimiter ?? findDelimiter(dialect, rest, whole, line);
  const parser = new CsvParser(dialect, line);
  const first = parser.parse(rest, whole, 1);
  if (first.consumed === 0) {
    if (!whole) return undefined;
    throw new CsvError(line, 'the file ends before any header or row', 'Check the file, and --skip-rows');
  }
  const cells: string[] = [];
  for (const field = new FieldCursor(first.bytes); field.next(); ) cells.push(field.text().trim());
  if (cells.length > MAX_COLUMNS) {
    throw new CsvError(line, `there are more than ${MAX_COLUMNS} columns`, 'Check --delimiter, or divide the file');
  }
  dialect.null = options.null ?? '';
  if (options.header === false)
    return { dialect, names: distinctNames(cells.map(() => '')), trailing: false, offset, line };
  if (cells.some((cell) => cell.includes('\0'))) {
    throw new CsvError(line, 'the header holds NUL bytes', 'If the file is UTF-16, add --encoding utf-16le');
  }
  if (options.skipRows === undefined && cells.length > 1 && !cells.slice(1).some(Boolean)) {
    throw new CsvError(line, 'only the first column has a name', `${TITLE_REMEDY}, or 0 if none do`);
  }
  const trailing = cells.length > 1 && cells.at(-1) === '';
  const names = distinctNames(trailing ? cells.slice(0, -1) : cells);
  return { dialect, names, trailing, offset: offset + first.consumed, line: parser.line };
}
