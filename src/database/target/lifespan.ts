// The columns in which a mode notes when a row came and went. They are the table's own, and are never staged.
import { type ClockType, type Column, type ColumnType, findNamed } from '../../core/columns.js';
import { usageError } from '../../core/errors.js';
import type { Lifespan } from '../../spi/mode.js';
import type { Options } from '../../spi/options.js';
import { newName, type TargetDialect } from '../sql/dialect.js';
import { showTable } from '../sql/quoting.js';
import type { Table } from '../table.js';
import { columnRefused } from './columns.js';

const INSTANT: ColumnType = { kind: 'timestamptz', precision: 6 };

export const lifespanColumns = (lifespan: Lifespan<Column> | undefined) =>
  [lifespan?.opened, lifespan?.closed].flatMap((column) => column ?? []);

/** The columns as the table has them, or will. */
export function planLifespan(
  from: Column[],
  existing: Table | undefined,
  dialect: TargetDialect,
  options: Options,
): Lifespan<Column> | undefined {
  const names = options.mode.lifespan?.(options);
  if (!names) return undefined;
  function columnFor(name: string, nullable: boolean): Column {
    if (findNamed(from, name))
      throw usageError(
        `The load fills "${name}" itself, and the source has such a column`,
        'Give --exclude-columns or --rename',
      );
    const found = existing && findNamed(existing.columns, name);
    const declared = dialect.declare(INSTANT);
    if (!existing || !found)
      return {
        name: newName(name, dialect),
        nullable: nullable || !!existing,
        declared,
        type: dialect.parseType(declared),
      };
    const { fill: _, ...column } = found;
    if (
      column.type.kind.startsWith('timestamp') &&
      (column.type as ClockType).precision >= 3 &&
      (column.nullable || !nullable)
    )
      return column;
    throw columnRefused(
      `Column "${column.name}" of ${showTable(existing)} is ${column.declared}${column.nullable ? '' : ' NOT NULL'}`,
      `Make it ${declared}${nullable ? ', and allow NULL' : ''}`,
    );
  }
  return {
    opened: names.opened === undefined ? undefined : columnFor(names.opened, false),
    closed: columnFor(names.closed, true),
  };
}
