import * as z from 'zod';
import { usageError } from '../core/errors.js';
import { parseBytes } from '../core/units.js';
import type { OutputStyle } from '../csv/output-style.js';
import { type Parsed, pick, under } from '../spi/option.js';
import { oneOf, option, someCharacter, someText, textOption, toggle, wholeNumber } from '../spi/option-kinds.js';
import { type Options, sharedOptions } from '../spi/options.js';

const sizeRange = someText
  .transform((given) => {
    const [min = '', max = '', ...rest] = given.split('-');
    const unit = /\d$/.test(min) ? (/[a-z]*$/i.exec(max)?.[0] ?? '') : '';
    return { min: parseBytes(min + unit), max: rest.length ? Number.NaN : parseBytes(max) };
  })
  .refine(({ min, max }) => min >= 1000 && max - min >= 1000, 'must be a range such as 100MB-250MB, from 1kB up');

const day = someText.pipe(z.iso.date('must be a date such as 2026-12-31'));
const separator = z.enum(['.', ','], 'must be a point or a comma');
const delimiter = someCharacter.refine((given) => given !== '"', 'must not be the double quote');
const nullMark = z.string().regex(/^[^"\r\n]*$/, 'must hold no quote or line break');

export const windowOptions = under('Lakes:', {
  filesDays: wholeNumber(1, 36_600, 'in a source path with {yyyy}, {MM} and {dd}, read this many days up to today', {
    excludes: ['filesSince'],
  }),
  filesSince: option(
    day,
    '<date>',
    'in a source path with {yyyy}, {MM} and {dd}, read the days from this date to today',
  ),
});

/** For the formats to choose from. */
export const inputOptions = under('Files in:', {
  encoding: textOption('<name>', "the file's encoding, such as windows-1252 or utf-16le (default: utf-8)"),
  allowMissingColumns: toggle('load NULL for a column that only some of the files have'),
});

export const notationOptions = under('Files in:', {
  dateFormat: textOption('<format>', 'how dates are written, such as DD/MM/YYYY (default: recognised for each column)'),
  decimalSeparator: option(
    separator,
    '<char>',
    'the point or the comma in numbers (default: recognised for each column)',
  ),
});

export const typeOptions = {
  ...pick(sharedOptions, 'type'),
  ...under('Files in:', { allText: toggle('make new columns text, and skip the pass that finds their types') }),
};

export const segmentOptions = under('Files out:', {
  segmentSize: option(sizeRange, '<range>', 'the compressed size of each file in a folder (default: 100MB-250MB)'),
  gzipLevel: wholeNumber(
    1,
    9,
    'compress with zlib at this level, from 1 to 9 (default: a faster deflate, as small as level 2)',
    {
      tuning: true,
    },
  ),
});

export const formatOptions = under('Files out:', {
  outFormat: oneOf(
    ['csv', 'parquet', 'jsonl'],
    'the format to write: csv, parquet or jsonl (default: by the extension, else csv)',
  ),
});

export const styleOptions = under('Files out:', {
  outDelimiter: option(delimiter, '<char>', 'the character between fields (default: the comma)'),
  outNull: option(nullMark, '<text>', 'what to write for NULL (default: an empty field)'),
  outHeader: toggle('', { off: 'write no header line' }),
  outDecimalSeparator: option(
    separator,
    '<char>',
    'the point or the comma in the numbers of one CSV file (default: the point)',
  ),
  excel: toggle(
    'for people, not for loads: add a byte-order mark, and put an apostrophe before text that starts like a formula',
    { excludes: ['verify'] },
  ),
});

type Input = typeof windowOptions & typeof inputOptions & typeof notationOptions & typeof typeOptions;
export type FileOptions = Options & Parsed<Input> & { format?: string | undefined };
export type OutputOptions = Options & Parsed<typeof formatOptions & typeof segmentOptions & typeof styleOptions>;

export function outputStyle(options: OutputOptions, defaultDelimiter = ','): OutputStyle {
  const { outDelimiter: delimiter = defaultDelimiter, outNull = '', outHeader: header = true, excel = false } = options;
  if (outNull.includes(delimiter)) throw usageError('--out-null must not hold the delimiter');
  return { delimiter, null: outNull, header, excel, decimalComma: options.outDecimalSeparator === ',' };
}
