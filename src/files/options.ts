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
  filesDays: wholeNumber(
    1,
    36_600,
    'for a path with {yyyy}, {MM} and {dd}: read today and the days before it, n in all',
    { excludes: ['filesSince'] },
  ),
  filesSince: option(day, '<date>', 'the same, from this date on'),
});

/** For the formats to choose from. */
export const inputOptions = under('Files in:', {
  encoding: textOption('<name>', 'such as windows-1252 or utf-16le (default: utf-8)'),
  allowMissingColumns: toggle('a column that only some files have is NULL in the others'),
});

export const notationOptions = under('Files in:', {
  dateFormat: textOption('<format>', 'such as DD/MM/YYYY (default: the order that each column settles)'),
  decimalSeparator: option(separator, '<char>', 'the point or the comma (default: the one that each column settles)'),
});

export const typeOptions = {
  ...pick(sharedOptions, 'type'),
  ...under('Files in:', { allText: toggle('make new columns text, and skip the pass that finds their types') }),
};

export const segmentOptions = under('Files out:', {
  segmentSize: option(sizeRange, '<range>', 'compressed size of each segment (default: 100MB-250MB)'),
  gzipLevel: wholeNumber(1, 9, "one of zlib's, from 1 to 9 (default: a faster deflate, as small as level 2)", {
    tuning: true,
  }),
});

export const formatOptions = under('Files out:', {
  outFormat: oneOf(['csv', 'parquet', 'jsonl'], 'csv, parquet or jsonl (default: by the extension, else csv)'),
});

export const styleOptions = under('Files out:', {
  outDelimiter: option(delimiter, '<char>', 'default: the comma'),
  outNull: option(nullMark, '<text>', 'what to write for NULL (default: nothing)'),
  outHeader: toggle('', { off: 'write no header line' }),
  outDecimalSeparator: option(separator, '<char>', 'the point or the comma, in one CSV file (default: the point)'),
  excel: toggle('add a byte-order mark, and keep text from being run as a formula', { excludes: ['verify'] }),
});

type Input = typeof windowOptions & typeof inputOptions & typeof notationOptions & typeof typeOptions;
export type FileOptions = Options & Parsed<Input> & { format?: string | undefined };
export type OutputOptions = Options & Parsed<typeof formatOptions & typeof segmentOptions & typeof styleOptions>;

export function outputStyle(options: OutputOptions, defaultDelimiter = ','): OutputStyle {
  const { outDelimiter: delimiter = defaultDelimiter, outNull = '', outHeader: header = true, excel = false } = options;
  if (outNull.includes(delimiter)) throw usageError('--out-null must not hold the delimiter');
  return { delimiter, null: outNull, header, excel, decimalComma: options.outDecimalSeparator === ',' };
}
