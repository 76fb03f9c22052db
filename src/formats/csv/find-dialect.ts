// How a file's records are written, told from its first lines.

import { CsvError } from '../../csv/errors.js';
import type { CsvDialect } from '../../csv/parser.js';
import type { Parsed } from '../../spi/option.js';
import type { Closing } from './closing.js';
import { checkOneColumn, findDelimiter, findUnusualDelimiter } from './delimiter.js';
import { outsideQuotes } from './dialect.js';
import { type Escaping, findEscaping } from './escapes.js';
import type { dialectOptions } from './options.js';
import { findPrinted, mayBeRow, type Printed, refuseMarkup } from './printed.js';
import { type Sample, sampleRows } from './sample.js';

export type DialectOptions = Parsed<typeof dialectOptions> & {
  /** The file's name says that it is divided by tabs. */
  tabbed?: boolean;
  /** How the file ends, where that is known. */
  closing?: Closing | undefined;
};

interface FileStart {
  bytes: Buffer;
  /** They are all of the file. */
  whole: boolean;
  /** Where the lines that were not skipped begin. */
  start: Sample['next'];
  lineEnd: CsvDialect['lineEnd'];
}

interface FoundDialect extends Escaping {
  printed?: Printed | undefined;
}

export const FIRST_SAMPLE_BYTES = 1 << 18;
const SAMPLE_LINES = 200;

/** The first line break outside quotes decides, unless it is a stray CR among LFs. Old Mac programs write CR alone. */
export function findLineEnd(bytes: Buffer, from: number): CsvDialect['lineEnd'] {
  const start = bytes.toString('latin1', from, from + FIRST_SAMPLE_BYTES);
  if (!start.includes('\r')) return '\n';
  const text = start.includes('\n') ? outsideQuotes(start) : start;
  const [alone = [], feeds = []] = [/(?<!\r)\r+(?![\r\n])/g, /\n(?!$)/g].map((end) => text.match(end) ?? undefined);
  return /\r*\n|\r/.exec(text)?.[0] === '\r' && alone.length > feeds.length ? '\r' : '\n';
}

function hasSpaces(text: string, delimiter: string): boolean {
  const after = text.split(delimiter, 5000).slice(1, -1);
  const spaced = (field: string) => field.startsWith(' ');
  return (
    text.includes(`${delimiter} `) &&
    after.every((field) => spaced(field) || /^($|[\r\n"])/.test(field)) &&
    spaced(text.split(delimiter, 2)[1] ?? '')
  );
}

/** psql prints nothing for NULL, Db2 a dash, and MySQL and sqlcmd the word. */
function ofPrinted(
  printed: Printed,
  plain: CsvDialect,
  lines: string[],
  { null: given, closing }: DialectOptions,
): FoundDialect {
  const { alignment } = printed;
  const psql = closing?.psql || (alignment?.margins && !alignment.boxed);
  const hasWord = alignment?.boxed || lines.some((line) => /(^|[\s,;|])NULL($|[\s,;|])/.test(line));
  const mark = given ?? (psql ? '' : closing?.db2 ? '-' : hasWord ? 'NULL' : '');
  const marks = given === undefined && !psql && !mark ? ['NULL'] : [];
  return { dialect: { ...plain, null: mark, alignment }, unsettled: { marks }, printed };
}

function printedTable(lines: string[], firstLine: number, options: DialectOptions): Printed | undefined {
  if (options.spaces === 'keep' || options.escape === 'backslash') return undefined;
  const counted = options.closing?.rows !== undefined;
  const printed = findPrinted(lines, counted);
  if (!printed || (options.delimiter ?? printed.delimiter) !== printed.delimiter) return undefined;
  if (counted || !mayBeRow(printed, lines)) return printed;
  if (options.headerRows !== undefined || options.header === false) return undefined;
  throw new CsvError(
    firstLine + printed.preamble + 1,
    'this row of dashes could be a line under the column names, or data',
    'Use --header-rows 2 to skip it, or --header-rows 1 if it is data',
  );
}

export function findDialect({ bytes, whole, start, lineEnd }: FileStart, options: DialectOptions): FoundDialect {
  const { widths, closing, header, skipRows } = options;
  const sampled = bytes.subarray(start.offset, start.offset + FIRST_SAMPLE_BYTES);
  const text = (
    whole && start.offset + sampled.length === bytes.length
      ? sampled
      : sampled.subarray(0, sampled.lastIndexOf(lineEnd) + 1 || undefined)
  ).toString();
  const lines = text.split(lineEnd, SAMPLE_LINES).map((line) => line.replace(/(?<!\r)\r+$/, ''));
  const unquoted = outsideQuotes(text);
  const plainWith = (delimiter: string): CsvDialect => ({
    delimiter,
    quote: options.quote === 'none' ? '' : (options.quote ?? (closing?.psql && delimiter === '|' ? '' : '"')),
    null: options.null ?? '',
    lineEnd,
    skipSpaces: options.spaces
      ? options.spaces === 'skip'
      : header !== false && !closing?.psql && hasSpaces(unquoted, delimiter),
  });
  if (widths)
    return { dialect: { ...plainWith(' '), alignment: { widths, bar: '', rules: [] } }, unsettled: { marks: [] } };

  if (!options.delimiter) refuseMarkup(lines, start.line);
  const printed = printedTable(lines, start.line, options);
  if (printed) return ofPrinted(printed, plainWith(printed.delimiter), lines, options);

  const sample = (dialect: CsvDialect) => sampleRows(dialect, bytes, whole, start);
  const told = closing?.psql
    ? ({ ...options, escape: options.escape ?? 'none', null: options.null ?? '' } as const)
    : options;
  const foundWith = (delimiter: string) => findEscaping(text, plainWith(delimiter), sample, told);
  const tab = options.tabbed && unquoted.includes('\t') ? '\t' : undefined;
  const delimiter =
    options.delimiter ??
    tab ??
    findUnusualDelimiter(lines, start.line, header !== false) ??
    findDelimiter((each) => sample(foundWith(each).dialect), header !== false && skipRows === undefined);
  if (delimiter) return foundWith(delimiter);
  checkOneColumn(lines, start.line, header !== false);
  // One column of a dump may hold commas.
  const dump = text.includes('\t') ? undefined : foundWith('\t');
  return dump?.dialect.escape ? dump : foundWith(closing?.psql ? '|' : ',');
}
