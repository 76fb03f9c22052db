// Which rows of a file are its header, told from how they differ from the rows below.
import { LF } from './bytes.js';
import { scanRecords } from './canonical.js';
import { CsvError } from './errors.js';
import { recordOf } from './records.js';
import { firstFilled, type SampleRow, usedWidth, usualWidth } from './sample.js';

export const TITLE_REMEDY = 'If titles come before the header, give their number with --skip-rows';
const MAX_TITLES = 30;
const NUMBER = /^[-+]?[\d.,]*\d(e[-+]?\d+)?$/i;
const DATE = /^\d{1,4}([-/.])\d\d?\1\d{2,4}([ T]\d.*)?$/;
const YEAR = /^(19|20)\d\d$/;
const MISSING = /^(n\/?a|null|none|nan|unknown|\\N|[-?.]+|#.*)$/i;

const kindOf = (cell = '') => (DATE.test(cell) ? 'date' : NUMBER.test(cell) ? 'number' : undefined);

/** For each column in which these rows have only numbers or only dates, its position and which. */
function typedColumns(rows: SampleRow[]): [number, string][] {
  const width = usualWidth(rows);
  const regular = rows.filter((row) => row.width === width);
  return (regular[0]?.cells ?? []).flatMap((_, at): [number, string][] => {
    const cells = regular.flatMap(({ cells: all }) => all[at] || []);
    const kind = kindOf(cells[0]);
    return kind && cells.every((cell) => kindOf(cell) === kind) ? [[at, kind]] : [];
  });
}

const couldBeNames = ({ cells }: SampleRow) => cells.every((cell) => !kindOf(cell) || YEAR.test(cell));

/** The index of the header. Taking a row of data for it would lose that row, so titles need clear signs. */
export function findHeader(rows: SampleRow[]): number {
  const width = usualWidth(rows);
  // Delimiters at the end of each row do not make a full header a narrow title.
  const used = Math.max(0, ...rows.map(usedWidth));
  const isTitle = ({ cells: [first = ''], filled, width: own }: SampleRow) =>
    filled === 0 || (own < width - 1 && filled < used) || (!!first && filled <= (first.endsWith(':') ? 2 : 1));
  const found = rows.slice(0, MAX_TITLES).findIndex((row, at) => {
    const above = rows.slice(0, at);
    const fuller = above.every(({ filled }) => filled < row.filled);
    if (at === 0 || row.filled < 2 || row.filled <= width / 2 || !couldBeNames(row)) return false;
    const gap = rows[at - 1]?.filled === 0;
    const contrast = typedColumns(rows.slice(at + 1)).some(
      ([column]) => row.cells[column] && !kindOf(row.cells[column]),
    );
    return above.every(isTitle) ? gap || contrast : fuller && gap && contrast;
  });
  return found > 0 ? found : firstFilled(rows);
}

/** Asks where the header may be a row of data, or a row of data may be part of the header. */
export function checkHeader(header: SampleRow, below: SampleRow[]): void {
  const typed = typedColumns(below);
  const holdsYears = (at: number) => below.length > 1 && below.every(({ cells }) => !cells[at] || YEAR.test(cells[at]));
  const likeData = ([at, kind]: [number, string]) =>
    kindOf(header.cells[at]) === kind && (!YEAR.test(header.cells[at] ?? '') || holdsYears(at));
  if (typed.length > 0 && typed.every(likeData)) {
    const remedy = 'Use --no-header, or --header-rows 1 if these are the names';
    throw new CsvError(header.line, 'the first row looks like data, and not like names', remedy);
  }
  const [second, ...rest] = below;
  if (!second || rest.length < 2 || second.width !== header.width || !couldBeNames(second)) return;
  const words = typedColumns(rest).flatMap(([at]) => second.cells[at] || []);
  if (words.length === 0 || words.some((cell) => /^\W*\d/.test(cell) || MISSING.test(cell))) return;
  throw new CsvError(
    second.line,
    `this row has ${JSON.stringify(words[0])} above numbers or dates, like a row of units or a second header`,
    `Use --header-rows 2 to skip it, --skip-rows ${second.line - 1} if it has the names, or --header-rows 1 if it is data`,
  );
}

/** The index of a canonical record that repeats the names, as where files were joined end to end, or -1. */
export function findRepeat(bytes: Buffer, names: string[]): number {
  if (names.length < 2) return -1;
  for (const mark of ['', '\uFEFF']) {
    const header = recordOf(names.map((name, at) => (at === 0 ? mark + name : name)));
    for (let at = bytes.indexOf(header); at >= 0; at = bytes.indexOf(header, at + 1)) {
      if (at > 0 && bytes[at - 1] !== LF) continue;
      const { rows, end } = scanRecords(bytes.subarray(0, at));
      if (end === at) return rows;
    }
  }
  return -1;
}

/** Gives a blank or repeated name one of its own. */
export function distinctNames(given: string[]): string[] {
  const taken = new Set(given);
  return given.map((name, position) => {
    if (name && given.indexOf(name) === position) return name;
    let made = `${name || 'column'}_${position + 1}`;
    while (taken.has(made)) made += '_';
    taken.add(made);
    return made;
  });
}
