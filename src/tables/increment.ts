import { type Column, findNamed } from '../core/columns.js';
import { BulkhaulError, usageError } from '../core/errors.js';
import type { Options } from '../core/options.js';
import type { Increment } from '../core/plan.js';
import { renameColumns, requireColumn, selectColumns, unquote } from '../core/selection.js';
import { canBeCursor, lookBack, parseCursor, windowOf } from '../plan/cursor.js';
import { KEY } from '../plan/survey.js';
import { type Selection, select } from '../statements/selection.js';
import type { Reader } from './reader.js';

/** `--cursor` may use the column's name in the source or in the target. */
function cursorColumn({ columns: all }: Selection, options: Options): Column {
  const name = unquote(options.cursor ?? '');
  const columns = selectColumns(all, options.columns);
  const renamed = renameColumns(columns, options.rename);
  const column =
    columns[renamed.indexOf(findNamed(renamed, name) as Column)] ?? requireColumn(columns, name, '--cursor');
  if (canBeCursor(column)) return column;
  throw usageError(
    `The cursor "${column.name}" is not a whole number, decimal, date or timestamp`,
    'Name a column that is',
  );
}

/**
 * Adds the cursor's window to the selection's filter. The next cursor is found before the rows are read, so it
 * can never be ahead of them.
 */
export async function narrowToIncrement(
  reader: Reader,
  selection: Selection,
  options: Options,
  stored: () => Promise<string | undefined>,
): Promise<Increment> {
  const { dialect } = selection;
  const column = cursorColumn(selection, options);
  const given = options.fullReload ? undefined : (options.cursorFrom ?? (await stored()));
  const since = given === undefined ? undefined : parseCursor(given, column);
  const from = lookBack(since, options.lookback, column);
  const name = dialect.quote(column.name);
  const newer = since === undefined ? undefined : `${name} >= ${dialect.literal(since, column)}`;
  let next = since;
  for await (const [highest] of reader.sorted(select(selection, `MAX(${name}) AS ${dialect.quote(KEY)}`, newer), [
    { ...column, name: KEY },
  ])) {
    next = highest?.startsWith('0000') || highest === '-infinity' ? next : (highest ?? next);
  }
  if (next && /infinity|nan/i.test(next)) {
    throw new BulkhaulError(`The cursor "${column.name}" holds ${next}, which no later row could pass`, {
      code: 'bad_cursor',
      side: 'source',
      remedy: 'Correct that row, or leave it out with --where',
    });
  }
  if (from !== undefined) {
    selection.filter = [selection.filter, windowOf(from, column, dialect)]
      .filter(Boolean)
      .map((part) => `(${part})`)
      .join(' AND ');
  }
  return { since, from, next };
}
