import { queryValue, type TargetDatabase } from '../../database/database.js';
import { nameList, quoteTable, quoteText } from '../../database/sql/quoting.js';
import { subquery } from '../../database/sql/selection.js';
import { askingOnce, withIdle } from '../../database/wire/reuse.js';
import type { Server } from '../../database/wire/server-errors.js';
import type { ServerAddress } from '../../spi/address.js';
import { findTables, tableId, tablesLike, typeOf } from './catalogue.js';
import { claims } from './claims.js';
import { commits } from './commits.js';
import { verticaCluster } from './connect.js';
import { readDefinition } from './design/definition.js';
import { schemaObjects } from './design/schema-objects.js';
import { dialectUnder } from './dialect.js';
import { FLEX, flexColumns } from './flex.js';
import { handOver } from './hand-over/index.js';
import { moveToSchema } from './hand-over/work-schema.js';
import { readLayout, readStorage } from './layout.js';
import { audits, loadStaging } from './load.js';
import { chooseMethod, hasWos } from './method.js';
import { identify, takeMoment } from './moment.js';
import { findOnPath, inNamespace, listTables } from './names.js';
import { readCapacity } from './nodes.js';
import type { VerticaOptions } from './options.js';
import { parquetExport } from './parquet-export.js';
import { streamRows } from './read.js';
import { remote } from './remote.js';
import { findPolicies } from './row-security.js';
import { safeguards } from './safeguards.js';
import type { VerticaSession } from './session.js';
import { setLocale } from './settings.js';
import { pinEpoch } from './snapshot.js';
import { declaredType } from './types.js';
import { afterPublish, touched } from './upkeep.js';

export function openDatabase(
  address: ServerAddress,
  server: Server,
  options?: VerticaOptions,
): TargetDatabase<VerticaSession> {
  let knownVersion: string | undefined;
  async function version(session: VerticaSession): Promise<string> {
    const release = () => session.link.release ?? queryValue(session, 'SELECT VERSION()');
    knownVersion ??= /v(\d+\.\d+)/.exec((await release()) ?? '')?.[1] ?? '(unknown)';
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

    findTables,
    findOnPath,
    listTables,
    inNamespace,

    async describeQuery(session, query) {
      const { fields } = await session.run(`SELECT * FROM ${subquery(query)} LIMIT 0`);
      return fields.map((field) => ({ name: field.name, nullable: true, ...typeOf([declaredType(field)]) }));
    },

    stream: streamRows,
    rowSecurity: { find: (session, queries) => findPolicies(database, session, queries) },

    storage: (session, table, whole) => readStorage(database, session, table, whole),

    layout: readLayout,
    definition: readDefinition,
    schemaObjects,
    parquet: parquetExport(address),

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

    tablesLike,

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
      touched,
      handOver,
      moveToSchema,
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
