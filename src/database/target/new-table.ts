// The key, partitions and layout of a table that a load creates. `ddl` prints the same.

import { type Column, integerFits, integerType } from '../../core/columns.js';
import type { Lifespan } from '../../spi/mode.js';
import type { Options } from '../../spi/options.js';
import type { NewKey, TableForm, Warned } from '../../spi/plan.js';
import type { Incoming } from '../../spi/target.js';
import type { TargetDialect } from '../sql/dialect.js';
import { quoteName } from '../sql/quoting.js';

interface TableDesign {
  description: Incoming;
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
  columns,
  lifespan,
}: TableDesign): Promise<Warned<TableForm>> {
  const definition = formOf && description.dialect === make && (await description.definition?.());
  if (!definition) return { warnings: [] };
  function columnFor(name: string) {
    const at = description.columns.findIndex(({ sourceName, derived }) => sourceName === name && !derived);
    const [from, to] = [description.columns[at], columns[at]];
    return from && to && { name: to.name, changed: !!(from.hashed || from.intended) };
  }
  return formOf(definition, { columnFor, versioned: !!lifespan?.opened, listed: description.listed });
}

/** The load's key, or else the source's. */
async function keyOf({
  description,
  options,
  key,
}: TableDesign): Promise<{ positions: number[]; certain: boolean } | undefined> {
  if (key) return { positions: key, certain: true };
  const own = await description.key?.();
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
  const { description, dialect, lifespan, options } = design;
  const { warnings, ...form } = await keptForm(design);
  // Rows that are appended may repeat the source's key on any night, so there it only lays the table out.
  const isDeclared = !form.constraint && (!!design.key || !options.mode.appends);
  const { positions = [], certain = false } = (isDeclared || dialect.layOut ? await keyOf(design) : undefined) ?? {};
  const primary = positions.every((at) => !design.columns[at]?.nullable);
  // A column of a key cannot grow there, so only one that the source bounds gives that up.
  const isBounded = (at: number) => primary && !dialect.needsExtent((description.columns[at] as Column).type);
  const suits = (at: number) => {
    const { type, growsTo } = design.columns[at] as Column;
    return !['json', 'other'].includes(type.kind) && (!growsTo || isBounded(at));
  };
  const keyed = isDeclared && positions.length > 0 && positions.every(suits);
  const columns = design.columns.map((column, at) =>
    keyed && positions.includes(at) ? asKey(column, description.columns[at] as Column, design) : column,
  );
  const names = [...positions.map((at) => columns[at] as Column), ...(lifespan?.opened ? [lifespan.opened] : [])].map(
    ({ name }) => name,
  );
  if (keyed) form.key = { names, primary, certain };
  const grows = !!options.mode.appends || options.mode.replaces === 'slice' || !!description.delivery;
  const table = { columns, key: positions, volume: description.volume, grows, form, options };
  const arranged = dialect.layOut?.(table) ?? table;
  return { columns: arranged.columns, form: arranged.form, warnings };
}

export const keyClause = ({ primary, names }: NewKey) =>
  `${primary ? 'PRIMARY KEY' : 'UNIQUE'} (${names.map(quoteName).join(', ')})`;
