import type { Column, ColumnType } from '../../core/columns.js';
import { targetError } from '../../core/errors.js';
import { onlyMethod, optionalRow, queryValue, type TargetDatabase } from '../../database/database.js';
import { nameList, quoteTable, quoteText, showTable, sqlFile } from '../../database/sql/quoting.js';
import { subquery } from '../../database/sql/selection.js';
import { groupTables } from '../../database/table.js';
import { askingOnce, withIdle } from '../../database/wire/reuse.js';
import type { Server } from '../../database/wire/server-errors.js';
import type { ServerAddress } from '../../spi/address.js';
import type { Row } from '../../spi/session.js';
import { nativeForm } from './binary.js';
import { claims } from './claims.js';
import { commits } from './commits.js';
import { postgresConnector } from './connect.js';
import { copyIn, copyOut } from './copy.js';
import { dialect } from './dialect.js';
import { FOR_THE_PRIMARY } from './errors.js';
import { identify, takeMoment } from './moment.js';
import { rowSecurity } from './row-security.js';
import { safeguards } from './safeguards.js';
import { runScript } from './script.js';
import type { PostgresSession } from './session.js';
import { exportSnapshot } from './snapshot.js';
import { listDescents, storage } from './storage.js';
import { parseType } from './types.js';

/** Each type is given as its id and its modifier. */
function nameTypes(session: PostgresSession, types: unknown[][]): Promise<Row[]> {
  const list = (at: number) => `{${types.map((type) => type[at])}}`;
  return session.look(sqlFile('postgres/types.sql', { oids: list(0), modifiers: list(1) }));
}

export function openDatabase(address: ServerAddress, server: Server): TargetDatabase<PostgresSession> {
  const { connect, severalHosts, version } = postgresConnector(address, server);

  const once = askingOnce(address, server);

  function typeHere(declared: string, isEnum = false): ColumnType {
    const type = parseType(declared, isEnum);
    return type.kind === 'interval' && version() >= 17 ? { ...type, infinite: true } : type;
  }

  function typeOf([name, origin]: Row): Omit<Column, 'name' | 'nullable'> {
    const declared = String(name);
    // The text of money depends on the server's locale, so it is read as a number and never written.
    if (declared === 'money' && server.side === 'source') return { declared, custom: true, type: { kind: 'decimal' } };
    // It keeps the spaces at a value's end, but any cast to another type of text drops them.
    if (declared === 'bpchar' && server.side === 'source')
      return { declared, type: { kind: 'text', noNul: true, padded: true } };
    // The same name in another database may stand for other fields, which could round.
    if (origin === 'compound')
      return { declared, custom: true, type: { kind: 'other', name: `${declared} of ${address.shown}`, exact: false } };
    return { declared, type: typeHere(declared, origin === 'enum'), ...(origin !== 'builtin' && { custom: true }) };
  }

  async function tablesNamed(session: PostgresSession, spellings: string[]) {
    const names = `{${[...new Set(spellings)].map((name) => `"${name.replace(/["\\]/g, '\\$&')}"`)}}`;
    // A target is often new, and this is planned in a fraction of the time.
    const any = `SELECT 1 FROM pg_class WHERE relname = ANY (${quoteText(names)}::name[]) LIMIT 1`;
    if (server.side === 'target' && (await session.look(any)).length === 0) return [];
    const rows = await session.look(sqlFile('postgres/columns.sql', { names, side: server.side }));
    // Planning the question about types costs as much as the one about columns, and most tables can do without it.
    const unnamed = rows.filter((row) => !row.at(-3));
    const types =
      unnamed.length > 0
        ? await nameTypes(
            session,
            unnamed.map((row) => row.slice(-2)),
          )
        : [];
    for (const [at, row] of unnamed.entries()) row.splice(-4, 2, ...(types[at] as Row));
    return groupTables(rows, typeOf);
  }

  return {
    ...safeguards,
    dialect: { ...dialect, parseType: typeHere },
    shown: address.shown,
    connect,
    severalHosts,

    async capacity(session, whole) {
      const place = `${session.client.host}:${session.client.port}`;
      if (whole && session.direct) return { server: place };
      // Every plan comes here, so a pool in statement mode refuses a small table as it would a large one.
      await session.run('BEGIN');
      const [freeSessions] = await optionalRow(session, sqlFile('postgres/capacity.sql'));
      await session.execute('ROLLBACK');
      return {
        server: place,
        freeSessions: withIdle(freeSessions, address, server),
      };
    },

    findTables: async (session, name) =>
      tablesNamed(session, (await session.query(sqlFile('postgres/spellings.sql', { name }))).map(String)),

    findSpelled: (session, name) =>
      tablesNamed(session, [name, name.replace(/[A-Z]/g, (letter) => letter.toLowerCase())]),

    async describeQuery(session, query) {
      const { fields } = await session.run(`SELECT * FROM ${subquery(query)} LIMIT 0`);
      const types = await nameTypes(
        session,
        fields.map((field) => [field.dataTypeID, field.dataTypeModifier]),
      );
      return fields.map(({ name }, position) => ({ name, nullable: true, ...typeOf(types[position] ?? []) }));
    },

    async estimateRows(session, sql) {
      const [{ Plan: plan }] = JSON.parse(String(await queryValue(session, `EXPLAIN (FORMAT JSON) ${sql}`)));
      return plan['Plan Rows'];
    },

    nativeForm,
    stream: copyOut,
    rowSecurity: rowSecurity(address.shown),
    // A foreign table shows when the snapshot is taken.
    storage: async (session, table, whole) => (whole ? { pruning: [] } : storage(session, table)),
    commits,
    descents: listDescents,
    holders: 1,
    pin: (request) => exportSnapshot(connect, request),
    share: (request) => takeMoment(connect, request),
    identify,

    async checkWritable(session) {
      if (session.isWritable) return;
      const [[standby, readOnly] = []] = await session.look(sqlFile('postgres/recovery.sql'));
      if (readOnly !== 't') return;
      const [what, remedy] =
        standby === 't'
          ? ['a standby', FOR_THE_PRIMARY]
          : ['read-only for this user', 'Turn default_transaction_read_only off for the role'];
      throw targetError('target_read_only', `${address.shown} is ${what}, and so cannot be loaded`, remedy);
    },

    runScript: (statements, signal) => runScript(address, server, statements, signal),

    async home(session) {
      const schema = await once(['home'], async () => (await session.look('SELECT current_schema()'))[0]?.[0]);
      return { schema: schema ?? 'public' };
    },

    claims,

    async hasSchema(session, name) {
      return (await session.look(`SELECT 1 FROM pg_namespace WHERE nspname = ${quoteText(name)}`)).length > 0;
    },

    async hasTable(session, { schema, name }) {
      const home = `(SELECT oid FROM pg_namespace WHERE nspname = ${quoteText(schema)})`;
      const sql = `SELECT 1 FROM pg_class WHERE relname = ${quoteText(name)} AND relnamespace = ${home}`;
      return once([schema, name], async () => (await session.look(sql)).length > 0);
    },

    tableId: async (session, table) =>
      (await session.look(`SELECT to_regclass(${quoteText(quoteTable(table))})::oid`))[0]?.[0] ?? undefined,

    // Without statistics of staging, the planner may scan the whole target where its index would serve.
    async readyForKeys(session, { staging }, key) {
      if (key.length > 0) await session.execute(`ANALYZE ${quoteTable(staging)} (${nameList(key)})`);
    },

    async tablesLike(session, schema, prefix) {
      return (await session.look(sqlFile('postgres/tables-like.sql', { schema, prefix }))).map(String);
    },

    chooseMethod: async (_session, _shape, options) =>
      onlyMethod('PostgreSQL loads any volume fastest by COPY', options),

    load: async (session, staging, plan, batches, { native }) => ({
      rows: await copyIn(session, staging, plan.write.columns, batches, native),
    }),

    constraints: {
      checks: (session, table) => session.query(sqlFile('postgres/checks.sql', { table: quoteTable(table) })),
      keys: (session, table) => session.query(sqlFile('postgres/constraints.sql', { table: quoteTable(table) })),
      rowId: 'ctid',
    },

    async checkReplace(session, table) {
      const [child] = await session.query(sqlFile('postgres/dependants.sql', { table: quoteTable(table) }));
      if (!child) return;
      throw targetError(
        'target_referenced',
        `${showTable(table)} cannot be replaced, because ${child[0]} ${child[1]}`,
        'Use --mode merge, or remove that foreign key or inheritance for the load',
      );
    },
  };
}
