import { usageError } from '../core/errors.js';
import { type OptionRules, type Parsed, pick, under } from '../spi/option.js';
import {
  listOption,
  listsOption,
  oneOf,
  option,
  someScalar,
  someText,
  toggle,
  wholeNumber,
} from '../spi/option-kinds.js';
import { isIncremental, type Options, sharedOptions } from '../spi/options.js';

const inValueChunks: OptionRules = {
  implies: ({ split }) => (split === 'auto' ? { split: 'values' } : {}),
  idle: ({ split }) => split !== 'values' && `with --split ${split}`,
  instead: 'Use --split values',
};

const listingValues: OptionRules = {
  ...inValueChunks,
  check({ cursor }) {
    const problem =
      '--cursor cannot be used with a list of values: it would skip the older rows of a value that is added to the list later';
    if (cursor) throw usageError(problem, 'Use one of them');
  },
};

const incremental: OptionRules = { idle: ({ cursor }) => !cursor && 'without --cursor' };
const tableAndExpression = someText.regex(/^("[^"]*"|[^":])+:.*\S/s, 'must be TABLE:EXPRESSION');

/** For whatever is read by SQL. */
export const selectionOptions = {
  ...pick(sharedOptions, 'where', 'splitBy', 'type'),
  ...under('Incremental loads:', {
    lookback: option(
      someScalar,
      '<amount>',
      'also read this far below the stored cursor, as a time such as 10m or as a number',
      incremental,
    ),
    cursorFrom: option(someScalar, '<value>', 'start from this value in place of the stored cursor', incremental),
    fullReload: toggle('ignore the stored cursor, and read every row again', {
      idle: (options) => !isIncremental(options) && 'without --cursor or --changes',
      excludes: ['cursorFrom'],
    }),
  }),
  ...under('Splitting:', {
    valuesPerChunk: wholeNumber(1, 100_000, 'with --split values, how many distinct values each chunk gets', {
      ...inValueChunks,
      tuning: true,
      excludes: ['chunks'],
    }),
    valuesFrom: option(
      tableAndExpression,
      '<TABLE:EXPR>',
      'with --split values, read only the rows whose value is found in another table',
      {
        ...listingValues,
        excludes: ['valuesSql'],
      },
    ),
    valuesSql: { ...sharedOptions.valuesSql, ...listingValues },
  }),
};

export const tableSourceOptions = {
  ...pick(sharedOptions, 'table', 'exclude', 'sql', 'sqlFile', 'changes'),
  ...selectionOptions,
};

export const tableCheckOptions = under('Checks before the publish:', {
  unique: listsOption(
    '<list>',
    'fail if two rows of the table would have the same values in these columns; may be repeated',
    {
      tuning: true,
    },
  ),
  check: listOption(
    '<condition>',
    "fail if this condition, in the target's SQL, is false for a loaded row; may be repeated",
    {
      tuning: true,
    },
  ),
});

export const tableTargetOptions = {
  ...pick(sharedOptions, 'into', 'cursor', 'workSchema'),
  ...under('Mode:', {
    onNewColumn: oneOf(
      ['fail', 'ignore', 'add'],
      'what to do with a source column that the target lacks: fail, ignore or add (default: fail)',
    ),
    onMissingColumn: oneOf(
      ['fail', 'null'],
      'what to do with a column that the source has lost since the last load: fail or null (default: fail)',
    ),
    onNarrowColumn: oneOf(
      ['widen', 'fail'],
      'what to do when a value needs a wider column: widen or fail (default: widen in a table that bulkhaul created, else fail)',
    ),
  }),

  ...tableCheckOptions,
};

export type TableOptions = Options & Parsed<typeof selectionOptions & typeof tableTargetOptions>;
