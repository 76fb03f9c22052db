// What a load makes of the source's rows once it knows the target's columns: its filled NULLs, and its unknown member.
import type { Column } from '../core/columns.js';
import { editFields, type FieldCursor, type FieldEdit, pickFields, rowsOf } from '../csv/fields.js';
import { recordOf } from '../csv/records.js';
import type { Batch } from '../spi/batch.js';
import type { Options } from '../spi/options.js';
import { transformsOf } from '../spi/parse-options.js';
import type { Placeholder, WritePlan } from '../spi/plan.js';
import type { SourceDescription } from '../spi/source.js';
import { fillNulls } from '../transforms/fill-nulls.js';
import { unknownMember } from '../transforms/unknown-member.js';
import { takesEmptyAsNull } from '../values/mapping.js';
import { plainSpelling } from '../values/spelling/choice.js';
import { exists } from '../values/times.js';
import type { Rows } from '../verify/compare.js';

interface Expecting {
  /** The target's side of each of the rows' columns. */
  columns: Column[];
  key: number[];
  options: Options;
  isTable: boolean;
}

/** A load fills after `Conformer` has made its NULLs. That also rejects rows, so only its rule for NULL is followed here. */
function fillEdit(from: Column, to: Column): FieldEdit | undefined {
  if (to.ifNull === undefined) return undefined;
  const becomesNull = (field: FieldCursor) =>
    (takesEmptyAsNull(from.type, to.type) && field.isBlank) ||
    (from.invalid === 'null' && !exists(field.text(), from.type));
  return (field) => (field.isNull || becomesNull(field) ? to.ifNull : undefined);
}

/** Whether a batch has a row with the placeholder's key. */
function seeker({ values, key }: Placeholder, from: Column[], to: Column[]): (batch: Batch) => boolean {
  const spell = (text: string | null | undefined, at: number) =>
    text && (plainSpelling((from[at] as Column).type, (to[at] as Column).type)?.(text) ?? text);
  const wanted = key.map((at) => spell(values[at], at));
  return ({ bytes, rows }) =>
    [...rowsOf({ bytes: pickFields(bytes, key), rows })].some((row) =>
      key.every((at, index) => spell(row[index], at) === wanted[index]),
    );
}

export function expectedRows(rows: Rows, { columns, key, options, isTable }: Expecting): Rows {
  const transforms = [fillNulls, unknownMember].filter((transform) => transformsOf(options).includes(transform));
  if (transforms.length === 0) return rows;
  const unfilled = { columns, key: key.length > 0 ? key : undefined, table: isTable ? {} : undefined } as WritePlan;
  const write = transforms.reduce(
    (before, { plan }) => plan(before, { columns: rows.columns } as SourceDescription, options),
    unfilled,
  );
  const edits = write.columns.map((to, at) => fillEdit(rows.columns[at] as Column, to));
  const { placeholder } = write;
  const hasMember = placeholder && seeker(placeholder, rows.columns, columns);
  return {
    columns: rows.columns,
    async read(take) {
      let seen = false;
      await rows.read((given) => {
        const batch = editFields(given, edits);
        seen ||= !!hasMember?.(batch);
        return take(batch);
      });
      if (placeholder && !seen) await take({ bytes: recordOf(placeholder.values), rows: 1 });
    },
  };
}
