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
      'also read this far before it, such as 10m, for writers whose clocks are behind',
      incremental,
    ),
    cursorFrom: option(someScalar, '<value>', 'start from this value in place of the stored one', incremental),
    fullReload: toggle('read every row again', {
      idle: (options) => !isIncremental(options) && 'without --cursor or --changes',
      excludes: ['cursorFrom'],
    }),
  }),
  ...under('Splitting:', {
    valuesPerChunk: wholeNumber(1, 100_000, 'how many distinct values each chunk gets', {
      ...inValueChunks,
      tuning: true,
      excludes: ['chunks'],
    }),
    valuesFrom: option(tableAndExpression, '<TABLE:EXPR>', 'read only the values found in another table', {
      ...listingValues,
      excludes: ['valuesSql'],
    }),
    valuesSql: { ...sharedOptions.valuesSql, ...listingValues },
  }),
};

export const tableSourceOptions = {
  ...pick(sharedOptions, 'table', 'exclude', 'sql', 'sqlFile', 'changes'),
  ...selectionOptions,
};

export const tableCheckOptions = under('Checks before the publish:', {
  unique: listsOption('<list>', 'no two rows of the table may share their values of these columns; may be repeated', {
    tuning: true,
  }),
  check: listOption('<condition>', "no row may fail this condition, in the target's SQL; may be repeated", {
    tuning: true,
  }),
});

export const tableTargetOptions = {
  ...pick(sharedOptions, 'into', 'cursor', 'workSchema'),
  ...under('Mode:', {
    onNewColumn: oneOf(['fail', 'ignore', 'add'], 'for a column that the target lacks: fail (default), ignore or add'),
    onMissingColumn: oneOf(
      ['fail', 'null'],
      'for a column that the last load filled and this source lacks: fail (default) or null',
    ),
    onNarrowColumn: oneOf(
      ['widen', 'fail'],
      'for a value that needs a wider column: widen (default in a table that bulkhaul created) or fail',
    ),
  }),

  ...tableCheckOptions,
};

export type TableOptions = Options & Parsed<typeof selectionOptions & typeof tableTargetOptions>;
