import type { Column } from '../../core/columns.js';
import { excerpt } from '../../core/errors.js';
import { plural } from '../../core/units.js';
import type { Chunking, Demand } from '../../spi/plan.js';
import type { CsvFile } from './csv-file.js';
import { looksLikeData } from './header.js';
import type { CsvOptions } from './options.js';
import { keepsEmptyRows } from './reader.js';

type Fact = (file: CsvFile, options: CsvOptions) => string;

const FACTS: Record<string, Fact> = {
  '--encoding': ({ input }) => input.encoding + (input.packing ? `, in ${input.packing}` : ''),
  '--delimiter': ({ layout: { dialect } }) =>
    dialect.alignment
      ? 'columns are aligned, and their padding is dropped'
      : `fields end at ${JSON.stringify(dialect.delimiter)}`,
  '--escape': ({ layout: { dialect } }) =>
    dialect.escape
      ? `a backslash escapes${dialect.escape === 'quoted' ? ' within quotes' : ''}`
      : 'a backslash is text',
  '--quote': ({ layout }) =>
    layout.dialect.quote && !layout.dialect.alignment
      ? `values are quoted with ${layout.dialect.quote}`
      : 'nothing is quoted',
  '--line-end': ({ layout }) => `lines end in ${layout.dialect.lineEnd === '\n' ? 'LF or CRLF' : 'CR'}`,
  '--spaces': ({ layout }) => `spaces after a delimiter are ${layout.dialect.skipSpaces ? 'skipped' : 'kept'}`,
  '--null': ({ layout }) => `NULL is ${layout.dialect.null || 'an empty field'}`,
  '--skip-rows, --no-header': ({ layout }) =>
    `records start at line ${layout.line}${layout.titles ? `, under ${plural(layout.titles, 'line')} of titles and a header` : ''}`,
  '--empty-rows': ({ layout }, { emptyRows }) => {
    const kept = layout.width === 1 ? emptyRows !== 'skip' : keepsEmptyRows(layout, emptyRows);
    const spare = layout.width > layout.names.length ? '; each line ends in a delimiter' : '';
    return `empty rows are ${kept ? 'NULL' : 'skipped'}${spare}`;
  },
};

/** For the plan. Where files differ, it gives the first few forms. */
export function recognised(files: CsvFile[], options: CsvOptions): Chunking['recognised'] {
  return Object.entries(FACTS).map(([flag, fact]) => [
    [...new Set(files.map((file) => fact(file, options)))].slice(0, 3).join(', or '),
    flag,
  ]);
}

/** Skipping lines is the one guess that could lose rows, so a run says so too. */
export function titleWarnings(files: CsvFile[]): string[] {
  const [first, ...more] = files.filter(({ layout }) => layout.titles > 0);
  if (!first) return [];
  const others = more.length > 0 ? `, and likewise in ${plural(more.length, 'other file')}` : '';
  return [
    `${first.input.shown}: skipped ${plural(first.layout.titles, 'line')} of titles above the header${others}. --skip-rows sets their number.`,
  ];
}

/** A first row that looks like data is the header all the same if the target, or the user, has one of its names. */
export function checkNames(files: CsvFile[], columns: Column[], { present, key }: Demand, options: CsvOptions): void {
  const known = columns
    .filter((_, at) => options.columns || options.excludeColumns || key?.includes(at) || present?.includes(at))
    .map(({ name, sourceName = name }) => ({ name: sourceName }));
  for (const file of files) {
    const { likeValue } = file.layout;
    if (likeValue && file.positionsOf(known).every((position) => position < 0))
      throw file.input.explain(looksLikeData(likeValue.line, likeValue.cell));
  }
}

/** For a table that takes its names from the file. One that has them already would refuse a row of data. */
export function nameWarnings(files: CsvFile[]): string[] {
  const file = files.find(({ layout }) => layout.namesUnsure);
  if (!file) return [];
  const { names } = file.layout;
  const shown = names.slice(0, 8).map(excerpt).join(', ') + (names.length > 8 ? ', …' : '');
  return [`${file.input.shown}: the first row was taken for the names: ${shown}. If it is data, give --no-header.`];
}

export function quotingWarnings(files: CsvFile[], options: CsvOptions): string[] {
  const file = options.null === undefined && files.find(({ layout }) => layout.quotesEmpty);
  if (!file) return [];
  return [
    `${file.input.shown} quotes every field, and "" is loaded as empty text. If it stands for NULL, give --null '""'.`,
  ];
}
