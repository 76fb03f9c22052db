import type { Column } from '../../core/columns.js';
import { queryValue } from '../../database/database.js';
import type { Safeguards, Sequence, Ties, Touch } from '../../database/safeguards.js';
import { byItsDigits } from '../../database/sql/dialect.js';
import { quoteName, quoteTable, quoteText, sqlFile } from '../../database/sql/quoting.js';
import { stepsPast } from '../../database/target/publish/changes.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Row, Session } from '../../spi/session.js';

const about = (session: Session, file: string, table: QualifiedName) =>
  session.query(sqlFile(`postgres/${file}.sql`, { table: quoteTable(table) }));

/** It moves by whole steps, since two servers may share the numbers as odd and even. */
function sequenceOf(session: Session, column: Column, [, name, step, min, max, readable, settable]: Row): Sequence {
  const [by = 1n, lowest = 0n, highest = 0n] = [step, min, max].map((value) => BigInt(String(value)));
  const within = (value: bigint) => (value < lowest ? lowest : value > highest ? highest : value);
  const lacking = `Grant the user SELECT and UPDATE on the sequence ${name}, so that a load can advance it`;
  return {
    column,
    async advance(least, greatest) {
      if (greatest < lowest || least > highest) return undefined;
      if (readable !== 't') return lacking;
      const [[last, called] = []] = await session.query(`SELECT last_value, is_called FROM ${name}`);
      const next = BigInt(String(last)) + (called === 't' ? by : 0n);
      const steps = stepsPast(next, by, within(least), within(greatest));
      if (steps === 0n) return undefined;
      if (settable !== 't') return lacking;
      const value = next + (steps - 1n) * by;
      // Another session may have taken it further meanwhile.
      const behind = `last_value ${by > 0n ? '<=' : '>='} ${value}`;
      await session.query(`SELECT setval(${quoteText(String(name))}, ${value}) FROM ${name} WHERE ${behind}`);
      return undefined;
    },
  };
}

export const safeguards: Safeguards = {
  ties,

  async collations(session, table) {
    return new Map((await about(session, 'collations', table)).map(([name, clause]) => [String(name), String(clause)]));
  },

  spelling: (value) => `${value}::text COLLATE "default"`,

  async retyping(session, table, column, declared) {
    const [row] = await session.query(
      sqlFile('postgres/retyping.sql', { table: quoteTable(table), column: column.name }),
    );
    return row && [row[0], byItsDigits(column, declared)].filter(Boolean).join(' ');
  },

  keepsNoRows: (session, { schema, name }) =>
    queryValue(session, sqlFile('postgres/keeps-no-rows.sql', { schema, name })),

  hidesRows: async (session, table) => (await about(session, 'hides-rows', table))[0]?.[0] === 't',

  async sequences(session, table, among) {
    return (await about(session, 'sequences', table)).flatMap((row) =>
      among.filter(({ name }) => name === row[0]).map((column) => sequenceOf(session, column, row)),
    );
  },

  async conceal(session, table) {
    const grantees = await about(session, 'grantees', table);
    if (grantees.length > 0) await session.execute(`REVOKE ALL ON ${quoteTable(table)} FROM ${grantees.join(', ')}`);
  },
};

/** The rows that the statement itself changes are inside the load, whatever a key would do to them. */
async function cascade(session: Session, own: string, key: Row, { rows, values }: Touch): Promise<string | undefined> {
  const [name, child, ours, theirs, onDelete, onUpdate, visible] = key;
  const [from = [], to = []] = [ours, theirs].map((list): string[] => JSON.parse(String(list)));
  const action = values ? onUpdate : onDelete;
  const old = (column: string) => `${own}.${quoteName(column)}`;
  const changes = to.flatMap((column) =>
    values?.has(column) ? `${old(column)} IS DISTINCT FROM ${values.get(column)}` : [],
  );
  if (!action || (values && changes.length === 0)) return undefined;
  const touched = `SELECT ${own}.tableoid AS home, ${own}.ctid AS place, ${changes.join(' OR ') || 'true'} AS changed,
    ${to.map((column, at) => `${old(column)} AS key_${at}`).join(', ')} FROM ${rows}`;
  const pointing = from.map((column, at) => `child.${quoteName(column)} = touched.key_${at}`).join(' AND ');
  const reached = `AND EXISTS (SELECT FROM ${child} AS child WHERE ${pointing}
    AND NOT EXISTS (SELECT FROM touched AS also WHERE also.home = child.tableoid AND also.place = child.ctid))`;
  const sql = `WITH touched AS (${touched}) SELECT 1 FROM touched WHERE touched.changed ${visible === 't' ? reached : ''} LIMIT 1`;
  if (!(await queryValue(session, sql))) return undefined;
  const unseen = `${child}, whose rows this user cannot all see (with SELECT on them, only a real change is refused)`;
  const which = visible === 't' ? `rows of ${child}` : unseen;
  return `the key ${name} is ON ${values ? 'UPDATE' : 'DELETE'} ${action}, and would change ${which}`;
}

async function ties(session: Session, table: QualifiedName): Promise<Ties> {
  const [quoted, own] = [quoteTable(table), quoteName(table.name)];
  const id = `${quoteText(quoted)}::regclass`;
  const keys = await session.query(sqlFile('postgres/ties.sql', { table: quoted }));
  const hasHeirs = await queryValue(
    session,
    `SELECT 1 FROM pg_class WHERE oid = ${id} AND relkind = 'r' AND relhassubclass`,
  );
  return {
    toItself: keys.some(([, , , , onDelete, , , itself]) => onDelete && itself === 't'),
    async reach(touch) {
      const homes = `SELECT home::regclass FROM (SELECT ${own}.tableoid AS home FROM ${touch.rows}) AS touched`;
      const heir = hasHeirs && (await queryValue(session, `${homes} WHERE home <> ${id} LIMIT 1`));
      if (heir) return `${heir} inherits from it, and its rows would change too`;
      for (const key of keys) {
        const how = await cascade(session, own, key, touch);
        if (how) return how;
      }
      return undefined;
    },
  };
}
