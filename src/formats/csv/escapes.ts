// Whether a file is a database's dump, whose backslashes escape and whose NULL is a mark, or plain text.

import { excerpt } from '../../core/errors.js';
import { BACKSLASH } from '../../csv/bytes.js';
import { CsvError } from '../../csv/errors.js';
import type { CsvDialect } from '../../csv/parser.js';
import { type FileDialect, literally, outsideQuotes } from './dialect.js';
import { typedColumns } from './header.js';
import { type Sample, type SampleRow, withValues } from './sample.js';

/** What the user has said, which is then never in doubt. */
export interface Told {
  escape?: 'none' | 'backslash' | undefined;
  null?: string | undefined;
  quote?: string | undefined;
}

/** What the rest of a file is watched for, because its start has not settled it. */
export interface Unsettled {
  /** An escape, in text that is read as plain. */
  escapes?: boolean;
  /** A backslash that escapes nothing, in text that is read with escapes. */
  plain?: boolean;
  /** Fields that would mean NULL. */
  marks: string[];
}

export interface Escaping {
  dialect: FileDialect;
  unsettled: Unsettled;
}

const ESCAPE_REMEDY = 'Give --escape backslash if a database wrote the file with escapes, or else --escape none';
const PATH = /\b[A-Za-z]:\\[a-z]{2}|(?<![\\\w])\\\\\w+\\[a-z]{2}/;
/** A path or bytes, as a dump writes them. After a quote, the path may be one of JSON's strings. */
const DOUBLED = /(?<!")\b[A-Za-z]:\\\\|(?<=^|[\t\n])\\\\x[\da-f]*(?=[\t\r\n])/;
/** As in CORP\bob. Backspaces and form feeds are rare in values, and mysql -e does not escape them. */
const WITHIN_WORD = /\w\\[bfv][a-z]/;
const TABBED_JSON = /(?<=^|[\t\n])[{[][^\t\n]*/g;

const fieldPattern = (field: string, { delimiter }: CsvDialect, flags = '') =>
  new RegExp(`(?<=^|[\\r\\n]|${literally(delimiter)})${field}(?=$|[\\r\\n]|${literally(delimiter)})`, flags);

const quotedFields = (dialect: CsvDialect) => fieldPattern('"[^"]*(?:""[^"]*)*"', dialect, 'g');

/** The position of the first backslash that no program would write as an escape, and of the first that one would. */
function backslashesIn(text: string, dialect: CsvDialect): { plain: number; escape: number } {
  const unmarked = text.replace(fieldPattern('\\\\[N.]', dialect, 'g'), '  ');
  const valid = `\\bfnrtv0Z\r\n${dialect.delimiter[0]}${dialect.quote}`;
  const found = { plain: -1, escape: -1 };
  for (let at = unmarked.indexOf('\\'); at >= 0 && at + 1 < text.length; at = unmarked.indexOf('\\', at + 2)) {
    if (!valid.includes(unmarked[at + 1] as string)) return { ...found, plain: at };
    if (found.escape < 0) found.escape = at;
  }
  return found;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Some value makes sense only with its backslashes: a path, or JSON that would be none without them. */
function needsBackslashes(text: string): boolean {
  const unescaped = (field: string) => field.replace(/\\(.)/g, (_, next) => ('\\"'.includes(next) ? next : '\n'));
  const breaks = (field: string) => field.includes('\\') && isJson(field) && !isJson(unescaped(field));
  return PATH.test(text.replace(/(\\\\){2}|:\\\\/g, '')) || !!text.match(TABBED_JSON)?.some(breaks);
}

/** A dump has quotes only if it was told to enclose its values. Otherwise they are text. */
function encloses(text: string, dialect: CsvDialect): boolean {
  const enclosed = fieldPattern('"(?:[^"\\\\]|\\\\[^]|"")*"', dialect, 'g');
  if (text.match(enclosed)?.some((field) => /(?<!\\)(\\\\)*\\"./s.test(field))) return true;
  const lines = text.replace(enclosed, '\0').split('\n').slice(0, -1);
  if (lines.some((line) => line.includes('"'))) return false;
  return ',;'.includes(dialect.delimiter) || (lines.length > 1 && lines.slice(1).every((line) => line.includes('\0')));
}

/** As spreadsheets and CSV libraries write: quotes stand only around the values that need them. */
function quotesByNeed(text: string, dialect: CsvDialect): boolean {
  const quoted = quotedFields(dialect);
  const needsQuotes = (field: string) => /[",\t\n]/.test(field.slice(1, -1));
  return !text.replace(quoted, '').includes('"') && !!text.match(quoted)?.every(needsQuotes);
}

/** Which mark, if any, is NULL. Only in a column of numbers or dates is it sure that a field is no value. */
function findNull(text: string, dialect: CsvDialect, rows: SampleRow[]): string {
  const has = (field: string) => hasField(text, field, dialect);
  const typed = typedColumns(rows.slice(1));
  const amongTyped = (mark: string) => typed.some(([at]) => rows.some(({ cells }) => cells[at] === mark));
  const emptyIsNull =
    amongTyped('') ||
    (has('""') && dialect.delimiter !== '\t' && has('') && rows.some((row) => row.filled < row.width));
  if (has('\\N') && (amongTyped('\\N') || !emptyIsNull)) return '\\N';
  return dialect.delimiter === '\t' && has('NULL') && amongTyped('NULL') && !amongTyped('') ? 'NULL' : '';
}

const fits = ({ rows, error }: Sample) =>
  !error &&
  new Set(
    withValues(rows)
      .slice(0, 100)
      .map(({ width }) => width),
  ).size <= 1;

const hasField = (text: string, field: string, dialect: CsvDialect) =>
  fieldPattern(literally(field), dialect).test(text);

/** What the start of a file shows. */
interface Signs {
  text: string;
  /** The text without the values whose quotes keep their backslashes plain. */
  bare: string;
  /** The dialect without escapes, and the quote that it would have with them. */
  plain: CsvDialect;
  quote: string;
  /** The NULL mark. */
  mark: string;
  /** Some backslash escapes nothing. */
  stray: boolean;
}

/** For records that fit either way. In doubt, the first backslash that could be an escape is asked about. */
function readingOf({ text, bare, plain, quote, mark, stray }: Signs): 'dump' | 'text' | 'doubt' {
  const tabs = plain.delimiter === '\t';
  if (stray) return 'text';
  if (needsBackslashes(bare)) return tabs && mark === '\\N' ? 'doubt' : 'text';
  const otherwise = tabs ? 'doubt' : 'text';
  // Hive writes \N and no escapes, and so does whatever doubles its quotes.
  if (plain.delimiter === '\x01' || (quote && /[^\\,\n]""[^,\r\n]/.test(text))) return otherwise;
  const doubles = bare.includes('\\\\');
  if (mark === '\\N') return WITHIN_WORD.test(bare) && !doubles ? 'doubt' : 'dump';
  // SQL Server's tools write NULL too, and escape nothing.
  return tabs && doubles && (hasField(bare, 'NULL', plain) || DOUBLED.test(bare)) ? 'dump' : otherwise;
}

/** For the start of a file. What it leaves in doubt is `unsettled`, and is asked about where it is met. */
export function findEscaping(
  text: string,
  plain: CsvDialect,
  sample: (dialect: CsvDialect) => Sample,
  told: Told,
): Escaping {
  const tabs = plain.delimiter === '\t';
  const marks = told.null === undefined ? ['\\N', ...(tabs ? ['NULL'] : [])] : [];
  const auto = !told.escape;
  if (told.escape !== 'backslash' && !text.includes('\\') && !(tabs && text.includes('NULL')))
    return { dialect: plain, unsettled: { escapes: auto && tabs, marks } };

  const quote = told.quote !== undefined || encloses(text, plain) ? plain.quote : '';
  const asPlain = sample(plain);
  const fitsPlain = fits(asPlain);
  const bare = fitsPlain && plain.quote && (quote || !text.includes('\\N')) ? outsideQuotes(text) : text;
  const { rows } = fitsPlain ? asPlain : sample({ ...plain, quote });
  const mark = told.null ?? findNull(bare, plain, rows);
  const stray = backslashesIn(bare, { ...plain, quote }).plain >= 0;
  // Spark escapes only within quotes.
  const withinQuotes = auto && !!quote && mark !== '\\N' && fits(sample({ ...plain, escape: 'quoted' }));
  const fitsOnlyEscaped =
    !fitsPlain &&
    (withinQuotes || !stray) &&
    new RegExp(`\\\\[\\n"${literally(plain.delimiter)}]`).test(text) &&
    fits(sample({ ...plain, quote, escape: 'all' }));
  const shown = fitsOnlyEscaped ? 'dump' : readingOf({ text, bare, plain, quote, mark, stray });
  const reading = auto ? shown : told.escape === 'none' ? 'text' : 'dump';

  if (reading !== 'dump') {
    const emptyIsNull = fitsPlain && typedColumns(rows.slice(1)).some(([at]) => rows.some(({ cells }) => !cells[at]));
    const isText = (each: string) => (each === 'NULL' ? emptyIsNull : bare.includes(each));
    const mayBeDump = mark && tabs && !(mark === 'NULL' && quotesByNeed(text, plain));
    return {
      dialect: { ...plain, null: mark, quote: mayBeDump ? quote : plain.quote },
      unsettled: { escapes: reading === 'doubt', marks: mark ? [] : marks.filter((each) => !isText(each)) },
    };
  }
  const usualMark = hasField(bare, 'NULL', plain) ? 'NULL' : '\\N';
  const nullMark = told.null ?? (mark || (tabs && !withinQuotes ? usualMark : ''));
  const dialect: CsvDialect = {
    ...plain,
    quote,
    null: nullMark,
    escape: withinQuotes ? 'quoted' : 'all',
    skipSpaces: false,
    keepsCr: !/^.*\r\n/.test(text),
  };
  const open = hasField(bare, '\\N', plain) ? [] : marks.filter((each) => each !== nullMark);
  return { dialect, unsettled: { plain: auto && !withinQuotes && !stray, marks: open } };
}

/** Asks about whole records, which start at that line, if they show what the start of the file left unsettled. */
export function checkSettled(
  bytes: Buffer,
  line: number,
  dialect: FileDialect,
  { escapes, plain, marks }: Unsettled,
): void {
  const sought = marks.filter((mark) => bytes.includes(mark));
  if (sought.length === 0 && !((escapes || plain) && bytes.includes(BACKSLASH))) return;
  const whole = bytes.toString('latin1');
  const blank = (field: string) => field.replace(/[^\r\n]/g, '_');
  const quoted = dialect.quote && !dialect.escape ? quotedFields(dialect) : /$^/;
  const text = dialect.alignment ? whole.replace(/[ |]+/g, dialect.delimiter) : whole.replace(quoted, blank);
  const asked = (at: number, problem: string, remedy: string) =>
    new CsvError(line + text.slice(0, at).split(dialect.lineEnd).length - 1, problem, remedy);
  const around = (at: number) =>
    excerpt(
      Buffer.from(text.slice(Math.max(at - 12, 0), at + 12), 'latin1')
        .toString()
        .replace(/^.*[\t\n](?=[^\t\n]*\\)|[\t\r\n].*$/gs, ''),
    );
  for (const mark of sought) {
    const at = text.search(fieldPattern(literally(mark), dialect));
    if (at >= 0)
      throw asked(
        at,
        `the field ${mark} could be NULL or text`,
        `Give --null '${mark}' if it is NULL, or else --null ''`,
      );
  }
  const found = backslashesIn(text, dialect);
  if (plain && found.plain >= 0)
    throw asked(
      found.plain,
      `the file seemed to have escapes, but the backslash in ${around(found.plain)} escapes nothing`,
      ESCAPE_REMEDY,
    );
  if (escapes && found.plain < 0 && found.escape >= 0 && (dialect.null === '\\N' || !needsBackslashes(text)))
    throw asked(found.escape, `the backslash in ${around(found.escape)} could be an escape or text`, ESCAPE_REMEDY);
}
