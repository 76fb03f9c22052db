import { fold, sameName } from '../bytes.js';
import { compileQuery } from '../compile/query.js';
import { newContext } from '../compile/typed.js';
import { columnPosition, storageName, type Table } from '../engine/catalog.js';
import { changeRows } from '../engine/dml.js';
import type { Session } from '../engine/session.js';
import { quote } from '../engine/storage-types.js';
import { SqlError } from '../errors.js';
import { spellIdentifier } from '../sql/spell.js';
import { MAX_WIDTH } from '../types/types.js';
import { dependents, type Flex, RAW, viewDefinition } from './tables.js';
import { decodeVMap, isVMap } from './vmap.js';

const MAX_VIEW_COLUMNS = 1600;
const MAX_NAME_BYTES = 128;
const GUESSES: [RegExp, string][] = [
  [/^(t|f|true|false)$/i, 'Boolean'],
  [/^-?\d{1,18}$/, 'Integer'],
  [/^-?\d+(\.\d+)?(e[+-]?\d+)?$/i, 'Float'],
  [/^\d{4}-\d\d-\d\d$/, 'Date'],
  [/^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?)?$/, 'Timestamp'],
];

interface Key {
  name: string;
  frequency: number;
  /** The guesses that every value so far allows. */
  guesses: typeof GUESSES;
  width: number;
  nested: boolean;
}

// Guess: the types that it picks, which are coarser than a real server's.
function typeOf({ guesses: [guess], width, nested }: Key): string {
  const size = Math.max(20, width * 2);
  if (nested) return `long varbinary(${size})`;
  if (guess && width > 0) return guess[1];
  return size > MAX_WIDTH ? `long varchar(${size})` : `Varchar(${size})`;
}

async function survey(session: Session, table: Table): Promise<Key[]> {
  const keys = new Map<string, Key>();
  const raw = `c${columnPosition(table, RAW)}`;
  const result = await session.duck.run(`SELECT ${raw} FROM ${storageName(table)} WHERE ${session.visibleRows(table)}`);
  for (const [map] of await result.getRows()) {
    for (const [name, value] of decodeVMap(String(map))) {
      const key = keys.get(fold(name)) ?? { name, frequency: 0, guesses: GUESSES, width: 0, nested: false };
      keys.set(fold(name), key);
      key.frequency++;
      if (value === null) continue;
      key.guesses = key.guesses.filter(([pattern]) => pattern.test(value));
      key.width = Math.max(key.width, value.length);
      key.nested ||= isVMap(value);
    }
  }
  return [...keys.values()].sort((a, b) => b.frequency - a.frequency || (a.name < b.name ? -1 : 1));
}

export function flexOf(table: Table): Flex {
  if (!table.flex) throw new SqlError('42809', `Table "${table.name}" is not a flex table`);
  if (dependents(table).length < 2)
    throw new SqlError('42V01', `The keys table or the view of flex table "${table.name}" does not exist`);
  return table.flex;
}

/** Refills the keys table, and commits. */
export async function computeKeys(session: Session, table: Table): Promise<Key[]> {
  const target = flexOf(table).keys;
  const stored = storageName(target);
  await session.lock(target, 'X');
  const keys = await survey(session, table);
  const old = session.visibleRows(target);
  await session.write(target, async (id) => {
    const rows = keys.map((key) => `(${id}, NULL, ${quote(key.name)}, ${key.frequency}, ${quote(typeOf(key))})`);
    const gone = await changeRows(session, `UPDATE ${stored} SET gone = ${id} WHERE ${old}`);
    return gone + (rows.length ? await changeRows(session, `INSERT INTO ${stored} VALUES ${rows}`) : 0);
  });
  session.commit();
  return keys;
}

export function buildView(session: Session, table: Table, keys: Key[]): void {
  const flex = flexOf(table);
  const real = table.columns.filter(({ name }) => name !== RAW && name !== '__identity__');
  const virtual = keys.filter(
    ({ name }) => name && name.length <= MAX_NAME_BYTES && !table.columns.some((column) => sameName(column.name, name)),
  );
  const items = [
    ...real.map(({ name }) => spellIdentifier(name)),
    ...virtual.map((key) => `${spellIdentifier(key.name)}::!${typeOf(key)} AS ${spellIdentifier(key.name)}`),
  ];
  if (items.length > MAX_VIEW_COLUMNS)
    throw new SqlError('54011', `Views can have at most ${MAX_VIEW_COLUMNS} columns`);
  flex.items = items.join(', ');
  const definition = viewDefinition(table, flex.items);
  const { columns } = compileQuery(newContext(session), definition.query);
  Object.assign(flex.view, definition, { columns: columns.map(({ name, type }) => ({ name, type })) });
}
