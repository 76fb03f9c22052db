// What keys and projections keep from being dropped, altered or updated.
import { sameName } from '../bytes.js';
import { SqlError, unsupported } from '../errors.js';
import type { Ddl } from '../sql/ast.js';
import { spellPartition } from '../sql/spell.js';
import { isBinary, isText, typeName } from '../types/types.js';
import { columnPosition, type Table } from './catalog.js';
import type { Session } from './session.js';

const inKey = (table: Table, name: string) =>
  table.keys.some(({ primary, columns }) => primary && columns.some((each) => sameName(each, name))) ||
  !!table.columns[columnPosition(table, name)]?.references;

const mentions = (expression: string | false | undefined, name: string) =>
  [...(expression || '').matchAll(/"((?:[^"]|"")*)"|([^\s"(),.]+)(?![^\s"(),.]*[.(])/g)].some(([, quoted, bare]) =>
    sameName(quoted?.replaceAll('""', '"') ?? String(bare), name),
  );

export function checkDroppable(session: Session, table: Table, cascade: boolean): void {
  const { database } = session;
  const referring = database.catalog
    .relations()
    .flatMap((other) => (other.kind === 'table' && other !== table ? other.columns : []))
    .filter(({ references }) => references?.id === table.id);
  const projected = table.keyProjection && database.has('key-projection-blocks-drop');
  if (!cascade && (projected || referring.length > 0))
    throw new SqlError('2BV01', 'DROP failed due to dependencies', 3128);
  for (const column of referring) column.references = undefined;
}

export function checkUpdatable(session: Session, table: Table, names: string[]): void {
  const name = session.database.has('key-update-refused') && names.find((each) => inKey(table, each));
  if (name) throw new SqlError('0A000', `Cannot update column "${name}", which has a key constraint`);
}

export async function alterType(session: Session, { table: named, column: name, type }: Ddl & { kind: 'alterType' }) {
  const table = await session.lockTable(named, 'O', ['owner']);
  const position = columnPosition(table, name);
  const column = table.columns[position] as Table['columns'][number];
  const { partition } = table.layout;
  const obstacle =
    (inKey(table, name) && 'a key constraint') ||
    (mentions(table.projection?.segmentation, name) && `the segmentation expression of ${table.projection?.name}`) ||
    (mentions(partition && spellPartition(partition, table.name), name) && 'the partition expression');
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
