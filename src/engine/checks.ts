// The checks that need no SQL, and so hold for files too. A table's are part of its publish.

import { positionsOf } from '../core/column-names.js';
import type { Column } from '../core/columns.js';
import { checkFailed, showRows } from '../core/guards.js';
import { plural } from '../core/units.js';
import { FieldCursor, pickFields, rowsOf } from '../csv/fields.js';
import type { Receipt } from '../spi/batch.js';
import { refuseUntaken } from '../spi/option.js';
import { checkOptions, type Options } from '../spi/options.js';
import type { WritePlan } from '../spi/plan.js';
import type { Row } from '../spi/session.js';
import type { LoadContext } from './context.js';

const SHOWN_ROWS = 3;

/** Before any row moves. */
export function planFileChecks(from: Column[], write: WritePlan, options: Options): void {
  if (write.unstaged) refuseUntaken(options, checkOptions, {}, 'on standard output, which cannot be taken back');
  positionsOf(options.notNull ?? [], from, write.columns, '--not-null');
}

export function checkMinRows(rows: number, { minRows = 0 }: Options): void {
  if (rows < minRows) throw checkFailed(`--min-rows ${minRows}: the load has ${plural(rows, 'row')}`);
}

/** Reads the staged files back. */
export async function checkNoNulls(
  receipts: Receipt[],
  { plan, staging, options: { notNull } }: LoadContext,
): Promise<void> {
  const { columns, table } = plan.write;
  if (!notNull || table) return;
  const positions = positionsOf(notNull, [...plan.columns, ...(plan.added ?? [])], columns, '--not-null');
  const found = new Map(positions.map((at) => [at, { count: 0, rows: [] as Row[] }]));
  for await (const batch of staging.read?.(receipts) ?? []) {
    for (const field = new FieldCursor(batch.bytes); field.next(); ) {
      const nulls = field.isNull && found.get(field.column);
      if (!nulls || ++nulls.count > SHOWN_ROWS) continue;
      const { row } = field;
      nulls.rows.push(
        ...rowsOf({ bytes: pickFields(batch.bytes, shownWith(field.column, columns), (at) => at === row), rows: 1 }),
      );
    }
  }
  const failures = [...found].flatMap(([at, { count, rows }]) => {
    const listed = shownWith(at, columns).map((position) => columns[position] as Column);
    return count > 0
      ? `--not-null ${columns[at]?.name} fails for ${plural(count, 'row')}: ${showRows(listed, rows, count)}`
      : [];
  });
  if (failures.length > 0) throw checkFailed(failures.join('. '));
}

const shownWith = (position: number, columns: Column[]) => [...new Set([...columns.slice(0, 2).keys(), position])];
