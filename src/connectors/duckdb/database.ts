import { type Column, findNamed, integerType } from '../../core/columns.js';
import { onlyMethod, queryValue, type TargetDatabase } from '../../database/database.js';
import { quoteTable, quoteText, sqlFile } from '../../database/sql/quoting.js';
import { subquery } from '../../database/sql/selection.js';
import { groupTables } from '../../database/table.js';
import type { Server } from '../../database/wire/server-errors.js';
import type { LocalAddress } from '../../spi/address.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Row } from '../../spi/session.js';
import { dialect } from './dialect.js';
import { DuckFile } from './file.js';
import { loadSpooled } from './load.js';
import { streamLines } from './read.js';
import { claims, safeguards } from './safeguards.js';
import { DuckSession } from './session.js';
import { beginTogether, commits, takeMoment } from './snapshot.js';
import { parseType } from './types.js';

const typeOf = ([declared]: Row) => ({ declared: String(declared), type: parseType(String(declared)) });

const catalogOf = (session: DuckSession) => queryValue(session, 'SELECT current_database()');

const aboutTable = (session: DuckSession, { schema, name }: QualifiedName, fact: string) =>
  queryValue(
    session,
    `SELECT ${fact} FROM duckdb_tables() WHERE database_name = current_database()
    AND lower(schema_name) = lower(${quoteText(schema)}) AND table_name = ${quoteText(name)}`,
  );

export function openDatabase(address: LocalAddress, server: Server): TargetDatabase<DuckSession> {
  const { shown } = address;
  const file = new DuckFile(address, server.side, !!server.writes);
  const connect = async (signal?: AbortSignal) => DuckSession.open(file, server, signal);
  return {
    ...safeguards,
    dialect,
    shown,
    connect,
    close: () => file.release(),

    async findTables(session, name) {
      const catalog = await catalogOf(session);
      const tables = groupTables(await session.query(sqlFile('duckdb/columns.sql', { name })), typeOf);
      return tables.map((table) => ({ ...table, catalog }));
    },

    async describeQuery(session, query) {
      // As a subquery it is sure to be a query; on its own it shows repeated names, which a subquery renames.
      await session.query(`DESCRIBE SELECT * FROM ${subquery(query)}`);
      const rows = await session.query(`DESCRIBE (${query})`);
      return rows.map(([name, ...rest]) => ({ name: String(name), nullable: true, ...typeOf(rest) }));
    },

    stream: streamLines,

    // Rows are numbered in the order in which they are stored, so a range of row ids reads only its own blocks.
    async storage(_session, { columns }) {
      const position: Column = { name: 'rowid', type: integerType(64), nullable: false, declared: 'BIGINT' };
      return { pruning: [], position: findNamed(columns, 'rowid') ? undefined : position };
    },

    commits,
    holders: 0,
    pin: (request) => beginTogether(connect, request, file.stamp()),
    share: (request) => takeMoment(connect, request, () => file.stamp()),

    home: async (session) => ({ catalog: await catalogOf(session), schema: 'main' }),

    claims: claims(file),

    async hasSchema(session, name) {
      const sql = `SELECT 1 FROM duckdb_schemas() WHERE database_name = current_database() AND schema_name = ${quoteText(name)}`;
      return (await session.query(sql)).length > 0;
    },

    async tablesLike(session, schema, prefix) {
      const sql = `SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()
        AND lower(schema_name) = lower(${quoteText(schema)}) AND starts_with(table_name, ${quoteText(prefix)})`;
      return (await session.query(sql)).map(String);
    },

    tableId: async (session, table) => aboutTable(session, table, 'comment'),

    async giveId(session, table, id) {
      await session.execute(`COMMENT ON TABLE ${quoteTable(table)} IS ${quoteText(`Created by bulkhaul, load ${id}`)}`);
    },

    async readyForKeys(session, { target }, _key, rows) {
      await session.makeRoomForKeys(rows + Number((await aboutTable(session, target, 'estimated_size')) ?? 0));
    },

    chooseMethod: async (_session, _shape, options) => onlyMethod('DuckDB loads any volume fastest as CSV', options),

    constraints: {
      checks: (session, { schema, name }) => session.query(sqlFile('duckdb/checks.sql', { schema, name })),
      keys: (session, { schema, name }) => session.query(sqlFile('duckdb/constraints.sql', { schema, name })),
      rowId: 'rowid',
    },

    load: async (session, staging, plan, batches) => ({
      rows: await loadSpooled(session, staging, plan.write.columns, batches),
    }),
  };
}
