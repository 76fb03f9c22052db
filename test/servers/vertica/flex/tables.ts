// CREATE FLEX TABLE f also makes f_keys and f_view, which follow it through a rename or a drop. Its functions are
// MAPLOOKUP, MAPSIZE, COMPUTE_FLEXTABLE_KEYS and COMPUTE_FLEXTABLE_KEYS_AND_BUILD_VIEW.
import { fold, sameName } from '../bytes.js';
import type { Table, View } from '../engine/catalog.js';
import type { ColumnDefinition, Query } from '../sql/ast.js';
import { Cursor } from '../sql/cursor.js';
import { parseQuery } from '../sql/parse-query.js';
import { spellIdentifier } from '../sql/spell.js';
import { tokenize } from '../sql/tokenizer.js';
import { INT, varbinary, varchar } from '../types/types.js';

export const RAW = '__raw__';
const RAW_BYTES = 130_000;
const UNBUILT =
  "SELECT 'Please run compute_flextable_keys_and_build_view() to update this view to reflect real and virtual columns in the flex table' AS status";

/** The objects that come and go with a flex table. */
export interface Flex {
  keys: Table;
  view: View;
  /** The view's select list, once it is built. */
  items?: string;
}

export const keysColumns = (): ColumnDefinition[] => [
  { name: 'key_name', type: varchar(65_000), notNull: false },
  { name: 'frequency', type: INT, notNull: false },
  { name: 'data_type_guess', type: varchar(128), notNull: false },
];

// Guess: `__identity__` exists only without declared columns.
export function flexColumns(declared: ColumnDefinition[]): ColumnDefinition[] {
  if (declared.some(({ name }) => sameName(name, RAW))) return declared;
  const raw = { name: RAW, type: varbinary(RAW_BYTES), notNull: true };
  const identity = { name: '__identity__', type: INT, notNull: true, identity: { start: 1, step: 1 } };
  return declared.length > 0 ? [raw, ...declared] : [identity, raw];
}

export function viewDefinition({ schema, name }: Table, items?: string): { text: string; query: Query } {
  const { namespace } = schema;
  const parts = namespace ? [namespace, schema.name.slice(namespace.length + 1), name] : [schema.name, name];
  const text = items ? `SELECT ${items} FROM ${parts.map(spellIdentifier).join('.')}` : UNBUILT;
  const tokens = tokenize(text, true).flatMap((statement) => statement.tokens);
  return { text, query: parseQuery(new Cursor(tokens, text)) };
}

/** A flex table's keys table and view, less any that was dropped by itself. */
export function dependents(relation: Table | View): (Table | View)[] {
  if (relation.kind === 'view' || !relation.flex) return [];
  const { keys, view } = relation.flex;
  return [keys, view].filter((object) => relation.schema.relations.get(fold(object.name)) === object);
}

export const dependentName = (table: string, { kind }: Table | View) => `${table}_${kind === 'view' ? 'view' : 'keys'}`;
