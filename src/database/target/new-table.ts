// The key, partitions and layout of a table that a load creates. `ddl` prints the same.

import { type Column, integerFits, integerType } from '../../core/columns.js';
import type { Lifespan } from '../../spi/mode.js';
import type { Options } from '../../spi/options.js';
import type { NewKey, TableForm, Warned } from '../../spi/plan.js';
import type { SourceDescription } from '../../spi/source.js';
import type { TargetDialect } from '../sql/dialect.js';
import { quoteName } from '../sql/quoting.js';
import { layOut } from './widths.js';

export interface TableDesign {
  description: SourceDescription;
  dialect: TargetDialect;
  options: Options;
  /** One for each of the description's. */
  columns: Column[];
  /** The positions of the key by which the load finds rows. */
  key: number[] | undefined;
  lifespan: Lifespan<Column> | undefined;
}

/** What a table of the same make keeps. */
async function keptForm({
  description,
  dialect: { name: make, formOf },
  lifespan,
}: TableDesign): Promise<Warned<TableForm>> {
  const layout = formOf && description.dialect === make && (await description.layout?.());
  if (!layout) return { warnings: [] };
  const renamed = (name: string) =>
    description.columns.find(
      ({ sourceName, derived, hashed }) => sourceName === name && !derived && (!hashed || layout.key.includes(name)),
    )?.name;
  // A key has many rows where its versions are kept.
  return formOf(lifespan?.opened ? { ...layout, key: [] } : layout, renamed);
}

/** The load's key, or else the source's. Rows that are appended may repeat that on any night. */
async function keyOf({
  description,
  options,
  key,
}: TableDesign): Promise<{ positions: number[]; certain: boolean } | undefined> {
  if (key) return { positions: key, certain: true };
  const own = options.mode.appends ? undefined : await description.key?.();
  if (!own) return undefined;
  const positions = own.names.map((name) => description.columns.findIndex(({ sourceName }) => sourceName === name));
  // Another type could make two values one, and chunks of several moments could hold a row twice.
  const altered = positions.some((position) => description.columns[position]?.intended) || options.snapshot === 'none';
  return { positions, certain: own.enforced && !altered };
}

/** Where a key is part of its table for good, an id gets the room that it may come to need. */
function asKey(column: Column, from: Column, { dialect, description }: TableDesign): Column {
  const isGiven = from.intended || description.dialect === dialect.name;
  const type = integerType(64);
  return dialect.keysUpTo && !isGiven && column.type.kind === 'integer' && integerFits(column.type, type)
    ? { ...column, type, declared: dialect.declare(type) }
    : { ...column, growsTo: undefined };
}

export async function designTable(design: TableDesign): Promise<Warned<{ columns: Column[]; form: TableForm }>> {
  const { description, dialect, lifespan } = design;
  const { warnings, ...form } = await keptForm(design);
  const { positions = [], certain = false } = (form.constraint ? undefined : await keyOf(design)) ?? {};
  const primary = positions.every((at) => !design.columns[at]?.nullable);
  // A column of a key cannot grow there, so only one that the source bounds gives that up.
  const isBounded = (at: number) => primary && !dialect.needsExtent((description.columns[at] as Column).type);
  const suits = (at: number) => {
    const { type, growsTo } = design.columns[at] as Column;
    return !['json', 'other'].includes(type.kind) && (!growsTo || isBounded(at));
  };
  const keyed = positions.length > 0 && positions.every(suits);
  const columns = design.columns.map((column, at) =>
    keyed && positions.includes(at) ? asKey(column, description.columns[at] as Column, design) : column,
  );
  const names = [...positions.map((at) => columns[at] as Column), ...(lifespan?.opened ? [lifespan.opened] : [])].map(
    ({ name }) => name,
  );
  if (keyed) form.key = { names, primary, certain };
  return { ...layOut(dialect, { columns, key: design.key ?? positions, volume: description.volume, form }), warnings };
}

export const keyClause = ({ primary, names }: NewKey) =>
  `${primary ? 'PRIMARY KEY' : 'UNIQUE'} (${names.map(quoteName).join(', ')})`;
