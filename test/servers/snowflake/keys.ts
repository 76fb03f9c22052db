// Declared keys, which hold for nothing. SHOW PRIMARY KEYS follows its page in the SQL reference, and SHOW IMPORTED KEYS
// has the columns that the vendor's snowflake-sqlalchemy reads.
import { type Execution, report, samePath, type Table } from './session.js';
import type { Result } from './store.js';
import { Cursor, is, split, type Token } from './tokens.js';

export interface DeclaredKeys {
  primary: string[];
  foreign: { columns: string[]; parent: Table }[];
}

/** Reads them from the list of a CREATE TABLE. */
export function readKeys(items: Token[][], find: (name: string[]) => Table): DeclaredKeys {
  const keys: DeclaredKeys = { primary: [], foreign: [] };
  for (const tokens of items) {
    const after = (word: string) => tokens.slice(tokens.findIndex((token) => is(token, word)) + 1);
    const has = (word: string) => tokens.some((token) => is(token, word));
    const outOfLine = is(tokens[0], 'PRIMARY', 'FOREIGN', 'CONSTRAINT') && has('KEY');
    const columns = outOfLine ? split(after('KEY')[0].inner).map(([{ text }]) => text) : [tokens[0].text];
    if (has('PRIMARY')) keys.primary = columns;
    if (has('REFERENCES')) keys.foreign.push({ columns, parent: find(new Cursor(after('REFERENCES')).name()) });
  }
  return keys;
}

function tablesIn(cursor: Cursor, { session }: Execution): Table[] {
  const schema = session.qualify(cursor.name(), 2);
  cursor.end();
  return session.account.objects.Table.filter(({ path }) => samePath(path.slice(0, 2), schema));
}

const PLACE = ['database_name', 'schema_name', 'table_name', 'column_name'];

export async function showPrimaryKeys(cursor: Cursor, execution: Execution): Promise<Result> {
  const rows = tablesIn(cursor, execution).flatMap(({ path, keys }) =>
    keys.primary.map((column, at) => [...path, column, at + 1]).toReversed(),
  );
  return report([...PLACE, '#key_sequence'], rows);
}

export async function showImportedKeys(cursor: Cursor, execution: Execution): Promise<Result> {
  const rows = tablesIn(cursor, execution).flatMap(({ path, keys }) =>
    keys.foreign.flatMap(({ columns, parent }) =>
      columns.map((column, at) => [...parent.path, parent.keys.primary[at], ...path, column, at + 1]),
    ),
  );
  return report([...['pk', 'fk'].flatMap((end) => PLACE.map((name) => `${end}_${name}`)), '#key_sequence'], rows);
}
