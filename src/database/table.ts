// Tables as a catalogue describes them.
import type { Column } from '../core/columns.js';
import type { QualifiedName } from '../spi/plan.js';
import type { Row } from '../spi/session.js';

export interface TableColumn extends Column {
  /** What an INSERT that leaves the column out does. A computed column can only be left out. */
  fill: 'null' | 'default' | 'computed';
}

export interface Table extends QualifiedName {
  isView: boolean;
  /** Whether it is in a default schema. Unless the database has `findOnPath`, that is where a bare name is looked for. */
  visible: boolean;
  columns: TableColumn[];
  /** What came with its columns, where each question to the catalogue is costly. */
  known?: {
    id: string;
    inCurrentSchema: boolean;
    /** See `Safeguards.keepsNoRows`. */
    keepsNoRows: string | undefined;
    /** The columns whose default is drawn from a sequence. */
    sequenced: string[];
  };
}

const isTrue = (value: string | null | undefined) => value?.startsWith('t') ?? false;

/**
 * Reads the result of a `sql/<database>/columns.sql`: schema, table, is a view, visible, column, nullable,
 * fill, and then whatever `typeOf` needs.
 */
export function groupTables(rows: Row[], typeOf: (rest: Row) => Omit<Column, 'name' | 'nullable'>): Table[] {
  const tables = new Map<string, Table>();
  for (const [schema, name, isView, visible, column, nullable, fill, ...rest] of rows) {
    const key = JSON.stringify([schema, name]);
    const table = tables.get(key) ?? {
      schema: String(schema),
      name: String(name),
      isView: isTrue(isView),
      visible: isTrue(visible),
      columns: [],
    };
    tables.set(key, table);
    table.columns.push({
      name: String(column),
      nullable: isTrue(nullable),
      fill: fill as TableColumn['fill'],
      ...typeOf(rest),
    });
  }
  return [...tables.values()];
}

export interface Descent {
  id: string;
  child: QualifiedName;
  ancestor: QualifiedName;
}
