import { unquote } from '../../core/column-names.js';
import type { Column } from '../../core/columns.js';
import { type Claims, queryValue } from '../../database/database.js';
import type { Safeguards, Sequence } from '../../database/safeguards.js';
import { byItsDigits } from '../../database/sql/dialect.js';
import { quoteText, sqlFile } from '../../database/sql/quoting.js';
import { stepsPast } from '../../database/target/publish/changes.js';
import type { Row, Session } from '../../spi/session.js';
import type { DuckFile } from './file.js';
import type { DuckSession } from './session.js';

/** A collated column, or else a string or a name to pass over. */
const COLLATED = /("(?:[^"]|"")*"|[^\s"'(,]+) VARCHAR (COLLATE [\w.]+)|'(?:[^']|'')*'|"(?:[^"]|"")*"/g;

/** A sequence cannot be set, only drawn from, which for this many takes some seconds. */
const MOST_STEPS = 1_000_000_000n;

function sequenceOf(session: Session, column: Column, [, call, ...numbers]: Row): Sequence {
  const [step = 1n, lowest = 0n, highest = 0n, next = 0n] = numbers.map((value) => BigInt(String(value)));
  return {
    column,
    async advance(least, greatest) {
      if (greatest < lowest || least > highest) return undefined;
      const steps = stepsPast(next, step, least, greatest);
      if (steps > MOST_STEPS || (step > 0n ? greatest >= highest : least <= lowest))
        return 'It is too far behind to be advanced: give the column a new sequence';
      if (steps > 0n) await session.query(`SELECT max(${call}) FROM range(${steps})`);
      return undefined;
    },
  };
}

export const safeguards: Safeguards = {
  // Only the table's definition shows them.
  async collations(session, { schema, name }) {
    const sql = `SELECT sql FROM duckdb_tables() WHERE database_name = current_database()
      AND schema_name = ${quoteText(schema)} AND table_name = ${quoteText(name)}`;
    const found = [...((await queryValue(session, sql)) ?? '').matchAll(COLLATED)];
    return new Map(found.flatMap(([, column, clause]) => (column && clause ? [[unquote(column), clause]] : [])));
  },

  spelling: (value) => `${value} COLLATE "binary"`,

  // DuckDB alters no column of a key.
  async retyping(session, { schema, name }, column, declared) {
    const keys = await session.query(`SELECT 1 FROM duckdb_constraints() WHERE database_name = current_database()
      AND schema_name = ${quoteText(schema)} AND table_name = ${quoteText(name)} AND constraint_type <> 'NOT NULL'
      AND list_contains(constraint_column_names, ${quoteText(column.name)})`);
    return keys.length > 0 ? undefined : byItsDigits(column, declared);
  },

  async sequences(session, { schema, name }, among) {
    return (await session.query(sqlFile('duckdb/sequences.sql', { schema, name }))).flatMap((row) =>
      among.filter((column) => column.name === row[0]).map((column) => sequenceOf(session, column, row)),
    );
  },
};

/** Only this process can have the file open, and no session of ours outlives its attempt: there is none to end. */
export function claims(file: DuckFile): Claims<DuckSession> {
  return {
    async hold(session, name) {
      if (file.claimed.has(name)) return false;
      file.claimed.add(name);
      session.onClose = () => file.claimed.delete(name);
      return true;
    },
    label: async () => {},
    endSessions: async () => {},
  };
}
