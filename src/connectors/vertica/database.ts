import { queryValue, type TargetDatabase } from '../../database/database.js';
import { nameList, quoteTable, quoteText, sqlFile } from '../../database/sql/quoting.js';
import { subquery } from '../../database/sql/selection.js';
import { groupTables } from '../../database/table.js';
import { askingOnce, withIdle } from '../../database/wire/reuse.js';
import type { Server } from '../../database/wire/server-errors.js';
import type { ServerAddress } from '../../spi/address.js';
import type { Row } from '../../spi/session.js';
import { claims } from './claims.js';
import { commits } from './commits.js';
import { verticaCluster } from './connect.js';
import { dialectUnder } from './dialect.js';
import { FLEX, flexColumns } from './flex.js';
import { readLayout, tableId } from './layout.js';
import { audits, loadStaging } from './load.js';
import { chooseMethod, hasWos } from './method.js';
import { identify, takeMoment } from './moment.js';
import { findOnPath, inNamespace, listTables } from './names.js';
import { readCapacity } from './nodes.js';
import type { VerticaOptions } from './options.js';
import { streamRows } from './read.js';
import { remote } from './remote.js';
import { findPolicies } from './row-security.js';
import { safeguards } from './safeguards.js';
import type { VerticaSession } from './session.js';
import { setLocale } from './settings.js';
import { pinEpoch } from './snapshot.js';
import { declaredType, parseType } from './types.js';
import { afterPublish } from './upkeep.js';

const typeOf = ([declared]: Row) => ({ declared: String(declared), type: parseType(String(declared)) });

export function openDatabase(
  address: ServerAddress,
  server: Server,
  options?: VerticaOptions,
): TargetDatabase<VerticaSession> {
  let knownVersion: string | undefined;
  async function version(session: VerticaSession): Promise<string> {
    knownVersion ??= /v(\d+\.\d+)/.exec((await queryValue(session, 'SELECT VERSION()')) ?? '')?.[1] ?? '(unknown)';
    return knownVersion;
  }

  const { connect, discoverNodes, locale } = verticaCluster(address, server);
  const database: TargetDatabase<VerticaSession> = {
    ...safeguards,
    dialect: dialectUnder(locale),
    locales: { own: locale, set: setLocale, spelling: (value) => `COALESCE(HASH(${value}), 0)` },
    shown: address.shown,
    connect,
    discoverNodes,

    async capacity(session, whole) {
      const [freeSessions, cores] = whole ? [] : await readCapacity(session);
      return {
        server: `${address.host}:${address.port}`,
        freeSessions: withIdle(freeSessions, address, server),
        cores,
      };
    },

    async findTables(session, name) {
      return groupTables(await session.query(sqlFile('vertica/columns.sql', { name })), typeOf);
    },

    findOnPath,
    listTables,
    inNamespace,

    async describeQuery(session, query) {
      const { fields } = await session.run(`SELECT * FROM ${subquery(query)} LIMIT 0`);
      return fields.map((field) => ({ name: field.name, nullable: true, ...typeOf([declaredType(field)]) }));
    },

    stream: streamRows,
    rowSecurity: { find: (session, queries) => findPolicies(database, session, queries) },

    async storage(session, { schema, name }) {
      const facts = await session.query(sqlFile('vertica/storage.sql', { schema, name }));
      const named = (kind: string) => facts.filter(([fact]) => fact === kind).map(([, column]) => String(column));
      const unpinnable = named('external').length > 0 ? 'an epoch does not cover an external table' : undefined;
      return { pruning: named('sort'), hashKey: named('key'), unpinnable };
    },

    layout: readLayout,

    commits,
    holders: 0,
    pin: (request) => pinEpoch(connect, request),
    share: (request) => takeMoment(connect, request),
    identify,

    async home(session) {
      const schema = await askingOnce(address, server)(['home'], () => queryValue(session, 'SELECT CURRENT_SCHEMA()'));
      return { schema: schema ?? 'public' };
    },

    claims,

    async hasSchema(session, name) {
      const sql = `SELECT 1 FROM v_catalog.schemata WHERE LOWER(schema_name) = LOWER(${quoteText(name)})`;
      return (await session.query(sql)).length > 0;
    },

    async tablesLike(session, schema, prefix) {
      const sql = `SELECT table_name FROM v_catalog.tables
        WHERE LOWER(table_schema) = LOWER(${quoteText(schema)}) AND table_name LIKE ${quoteText(`${prefix}%`)}`;
      return (await session.query(sql)).map(String).filter((name) => name.startsWith(prefix));
    },

    async chooseMethod(session, description, { method }) {
      return chooseMethod(description, method, await version(session));
    },

    remote: remote(address, version),
    documents: options?.flex ? { kind: FLEX, fields: flexColumns } : undefined,
    load: async (session, ...rest) =>
      loadStaging(session, { version: await version(session), gzip: options?.wireGzip }, ...rest),

    committingDdl: true,
    tableId,

    columnStore: {
      audits,
      afterPublish: (...rest) => afterPublish(connect, ...rest),
      // The first load creates the table's projection, under a lock that parallel first loads can fail on.
      async createProjection(session, table, columns) {
        const [name, list] = [quoteTable(table), columns && nameList(columns)];
        await session.execute(
          `INSERT INTO ${name}${list ? ` (${list})` : ''} SELECT ${list ?? '*'} FROM ${name} LIMIT 0`,
        );
        await session.execute('COMMIT');
      },
      async hint(session, { write }) {
        const bulky = write.method === 'copy-direct' || write.pull;
        return bulky && hasWos(await version(session)) ? '/*+DIRECT*/' : '';
      },
    },
  };
  return database;
}
