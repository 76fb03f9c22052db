// What keys and projections keep from being dropped, altered or updated.
import { sameName } from '../bytes.js';
import { nodesOf } from '../compile/restrictions.js';
import { SqlError, unsupported } from '../errors.js';
import type { Ddl, Expression } from '../sql/ast.js';
import { isBinary, isText, typeName } from '../types/types.js';
import { columnPosition, type Reference, type Table } from './catalog.js';
import type { Session } from './session.js';

const inKey = (table: Table, name: string) =>
  table.keys.some(({ primary, columns }) => primary && columns.some((each) => sameName(each, name))) ||
  table.references.some(({ columns }) => columns.some((each) => sameName(each, name)));

const mentions = (expression: Expression | false | undefined, name: string) =>
  !!expression && [...nodesOf(expression)].some((node) => node.kind === 'column' && sameName(node.name, name));

// Guess: a referenced table needs CASCADE to be dropped.
export function checkDroppable(session: Session, table: Table, cascade: boolean): void {
  const { database } = session;
  const refers = ({ parent }: Reference) => parent === table;
  const referring = database.catalog
    .relations()
    .flatMap((other) => (other.kind === 'table' && other !== table && other.references.some(refers) ? other : []));
  const designed = table.projections.some(({ origin }) => origin !== 'L' && origin !== 'P');
  const projected = designed || (table.keyProjection && database.has('key-projection-blocks-drop'));
  if (!cascade && (projected || referring.length > 0))
    throw new SqlError('2BV01', 'DROP failed due to dependencies', 3128);
  for (const other of referring) other.references = other.references.filter((each) => !refers(each));
}

export function checkUpdatable(session: Session, table: Table, names: string[]): void {
  const name = session.database.has('key-update-refused') && names.find((each) => inKey(table, each));
  if (name) throw new SqlError('0A000', `Cannot update column "${name}", which has a key constraint`);
}

// SET DATA TYPE refuses a column of a primary key, a foreign key or a segmentation clause.
// Vendor: Changing scalar column data type (24.4).
// Guess: a column of a partition expression cannot be altered either.
export async function alterType(session: Session, { table: named, column: name, type }: Ddl & { kind: 'alterType' }) {
  const table = await session.lockTable(named, 'O', ['owner']);
  const position = columnPosition(table, name);
  const column = table.columns[position] as Table['columns'][number];
  const segmented = table.projections.find(({ segmentation }) => mentions(segmentation, name));
  const obstacle =
    (inKey(table, name) && 'a key constraint') ||
    (segmented && `the segmentation expression of ${segmented.name}`) ||
    (mentions(table.layout.partition, name) && 'the partition expression');
  if (obstacle)
    throw new SqlError('0A000', `Cannot alter type of column "${name}" since it is referenced in ${obstacle}`, 2353);
  // A NUMERIC changes its precision only within the ranges 0 to 18, 19 to 37 and so on, and never its scale.
  const words = ({ precision }) => Math.floor(precision / 19);
  const isResized =
    [type, column.type].every(({ kind }) => kind === 'numeric') &&
    type.scale === column.type.scale &&
    type.precision >= column.type.precision &&
    words(type) === words(column.type);
  const alike =
    isResized || (isText(type) && isText(column.type)) || (isBinary(type) && type.kind === column.type.kind);
  if (!alike || type.kind === 'char' || Number(type.length) < Number(column.type.length))
    throw unsupported(`a change from ${typeName(column.type)} to ${typeName(type)}`);
  table.columns[position] = { ...column, type };
}
