import * as z from 'zod';
import { usageError } from '../../core/errors.js';
import { MAX_COLUMNS, MAX_RECORD_BYTES } from '../../csv/errors.js';
import type { FileOptions } from '../../files/options.js';
import { type Option, type Parsed, under } from '../../spi/option.js';
import { oneOf, option, someCharacter, someScalar, toggle, wholeNumber } from '../../spi/option-kinds.js';
import { sharedOptions } from '../../spi/options.js';

const quote = z.union([z.literal('none'), someCharacter], 'must be one ASCII character, or "none"');

const delimiter = z
  .string('must be text')
  .transform((given) => (given === 'tab' ? '\t' : given).replaceAll('\\t', '\t'))
  .transform((given) =>
    given.replace(/\\(?:x|u00)([\da-f]{2})|\\(0\d\d)/gi, (_, hex, octal) =>
      String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number.parseInt(octal, 8)),
    ),
  )
  .refine(
    (given) => /^[^\r\n]{1,100}$/.test(given),
    'must be up to 100 characters with no line break, such as ";", "tab", "||" or "\\x01"',
  );
const widths = z
  .union([someScalar, z.array(someScalar)], 'must be a list')
  .transform((given) => String(given).split(',').map(Number))
  .refine(
    (all) =>
      all.length <= MAX_COLUMNS &&
      all.every((width) => Number.isInteger(width) && width > 0 && width <= MAX_RECORD_BYTES),
    'must be whole numbers such as 5,20,8',
  );

/** How a CSV file is laid out. */
export const dialectOptions = under('Files in:', {
  delimiter: option(delimiter, '<text>', 'the text between fields, such as ; or || or \\x01 (default: recognised)'),
  widths: option(widths, '<list>', 'the characters of each column in a file of fixed widths, as 5,20,8', {
    excludes: ['delimiter', 'quote', 'escape', 'spaces'],
  }),
  escape: oneOf(
    ['none', 'backslash'],
    "backslash if backslashes are escapes, as in a database's dump, or none if they are text (default: recognised)",
  ),
  quote: option(
    quote,
    '<char>',
    'the character that encloses a field, or none if quotes are ordinary text (default: the double quote)',
  ),
  lineEnd: oneOf(['lf', 'crlf', 'cr'], 'what ends a line: lf, crlf or cr (default: as the first line ends)'),
  spaces: oneOf(
    ['keep', 'skip'],
    'keep or skip the spaces after a delimiter (default: skip if every delimiter has one)',
  ),
  emptyRows: oneOf(
    ['keep', 'skip'],
    "keep a row of delimiters alone as NULLs, or skip it (default: skip in a spreadsheet's file, else keep)",
  ),
  null: option(z.string(), '<text>', 'the unquoted text that means NULL (default: an empty field)'),
  header: toggle('', { off: 'the first line is data, so columns match by position' }),
  skipRows: wholeNumber(0, 1_000_000, 'how many lines come before the header (default: those that look like titles)'),
  headerRows: wholeNumber(1, 100, 'how many rows the header has, of which the first holds the names (default: 1)', {
    idle: ({ header }) => header === false && 'with --no-header',
  }),
  skipFooter: wholeNumber(0, 1000, 'how many rows at the end are not data, such as 1 for totals'),
});

export const rawTable = {
  ...sharedOptions.rawTable,
  excludes: ['cursor'],
  implies({ key, mode }) {
    if (!key) throw usageError('--raw-table needs a key for the merge that follows', 'Name its columns with --key');
    if (mode === 'create' || mode === 'merge') return { mode: 'merge' };
    if (mode === 'history') return {};
    throw usageError(
      `With --raw-table the typed table is merged, so --mode ${mode} cannot be used`,
      'Leave --mode out',
    );
  },
} satisfies Option;

export type CsvOptions = FileOptions & Parsed<typeof dialectOptions>;
