import type { Column } from '../../core/columns.js';
import type { Storage } from '../../database/source/split/survey.js';
import { quoteTable, sqlFile } from '../../database/sql/quoting.js';
import type { Descent, Table } from '../../database/table.js';
import type { Session } from '../../spi/session.js';
import type { PostgresSession } from './session.js';
import { FOREIGN } from './snapshot.js';

/** Below this, a range of an index jumps between pages, and a range of pages is far cheaper. */
const CORRELATED = 0.8;

const CTID: Column = {
  name: 'ctid',
  nullable: false,
  declared: 'tid',
  type: { kind: 'other', name: 'tid', exact: true },
};

export async function storage(session: PostgresSession, table: Table): Promise<Storage> {
  const values = { table: quoteTable(table) };
  const [[pages, foreign, byPage, alone] = []] = await session.query(sqlFile('postgres/storage.sql', values));
  const keys = await session.query(sqlFile('postgres/keys.sql', values));
  const ordered = keys.filter(([, correlation]) => byPage !== 't' || Number(correlation ?? 1) >= CORRELATED);
  const names = (rows: typeof keys) => [...new Set(rows.map(([name]) => String(name)))];
  if (foreign === 't') return { pruning: [], unpinnable: FOREIGN };
  return {
    pruning: names(ordered),
    indexed: names(keys),
    position: byPage === 't' ? CTID : undefined,
    positionIsCheapest: alone === 't',
    samplePages(wanted) {
      const share = Math.min(wanted / Number(pages), 1);
      return { clause: `TABLESAMPLE SYSTEM (${100 * share})`, share };
    },
  };
}

export async function listDescents(session: Session): Promise<Descent[]> {
  const named = ([schema, name]: unknown[]) => ({ schema: String(schema), name: String(name) });
  const rows = await session.query(sqlFile('postgres/children.sql'));
  return rows.map((row) => ({ id: String(row[0]), child: named(row.slice(1)), ancestor: named(row.slice(3)) }));
}
