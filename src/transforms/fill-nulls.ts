import { usageError } from '../core/errors.js';
import { editFields, type FieldEdit } from '../csv/fields.js';
import { type Parsed, under } from '../spi/option.js';
import { assignments } from '../spi/option-kinds.js';
import type { Options } from '../spi/options.js';
import type { Transform } from '../spi/transform.js';
import { parseConstants } from './constants.js';

const options = under('What to copy:', {
  fillNulls: assignments("load this value in place of a column's NULLs; may be repeated"),
});

type FillOptions = Options & Parsed<typeof options>;

/** It follows the check of values, which can make NULL of an empty field or of a date that does not exist. */
export const fillNulls = {
  name: 'fill-nulls',
  options,
  constants: ({ fillNulls = [] }: FillOptions) => fillNulls,
  plan(write, { columns: from, increment }, { fillNulls = [] }: FillOptions) {
    const fills = parseConstants(fillNulls, from, write.columns, '--fill-nulls');
    const columns = write.columns.map((column, at) =>
      fills.has(at) ? { ...column, ifNull: fills.get(at) ?? undefined } : column,
    );
    // Rows with a NULL cursor are read by every run, and the target would not know a filled one again.
    const cursor = increment ? columns[write.table?.cursor ?? -1] : undefined;
    if (cursor?.ifNull === undefined) return { ...write, columns };
    throw usageError(`--fill-nulls cannot fill the cursor "${cursor.name}"`, 'Leave it NULL, or fill it within --sql');
  },
  step({ plan }) {
    const edits = plan.write.columns.map(({ ifNull }): FieldEdit | undefined =>
      ifNull === undefined ? undefined : (field) => (field.isNull ? ifNull : undefined),
    );
    return async function* (batches) {
      for await (const batch of batches) yield editFields(batch, edits);
    };
  },
} satisfies Transform;
