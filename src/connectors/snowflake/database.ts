import { BulkhaulError } from '../../core/errors.js';
import { formatBytes } from '../../core/units.js';
import { onlyMethod, type TargetDatabase } from '../../database/database.js';
import type { Server } from '../../database/wire/server-errors.js';
import { DEFAULT_SEGMENT_SIZE } from '../../files/staging/cutter.js';
import { identityOf, type ServerAddress } from '../../spi/address.js';
import { Catalogue, commits, describeQuery, listTables, namesakes } from './catalogue.js';
import { claims } from './claims.js';
import { dialect } from './dialect.js';
import { foreignKeys, primaryKeys } from './keys.js';
import { Link } from './link.js';
import { connectionOptions } from './login.js';
import type { SnowflakeOptions } from './options.js';
import { DEFAULT_MAX_SESSIONS, Pool } from './pool.js';
import { streamRows } from './read.js';
import { rowSecurity, safeguards } from './safeguards.js';
import { SnowflakeSession } from './session.js';
import { loadSmall } from './small-load.js';
import { Stage } from './stage.js';
import { fileStage } from './staging.js';

/** Snowflake lets a login succeed without the database or schema that it named. */
async function homeSchema(session: SnowflakeSession, named: boolean, { shown, side }: Server): Promise<string> {
  const [[database, schema] = []] = await session.query('SELECT CURRENT_DATABASE(), CURRENT_SCHEMA()');
  if (database && (schema || !named)) return schema ?? 'PUBLIC';
  throw new BulkhaulError(`Cannot open ${shown}: the role sees no such ${database ? 'schema' : 'database'}`, {
    code: 'database_not_found',
    side,
    remedy: 'Check its name, and that the role has USAGE on it',
  });
}

export function openDatabase(
  address: ServerAddress,
  server: Server,
  { warehouse, maxSessions = DEFAULT_MAX_SESSIONS }: Partial<SnowflakeOptions>,
): TargetDatabase<SnowflakeSession> {
  const login = connectionOptions(address, warehouse);
  const account = String(login.account).toLowerCase();
  const pool = new Pool(account, maxSessions, (signal) => Link.open(login, server, signal));
  const catalogue = new Catalogue();
  let home = '';
  const database: TargetDatabase<SnowflakeSession> = {
    ...safeguards,
    dialect,
    shown: address.shown,

    async connect(signal) {
      const session = new SnowflakeSession(pool, server, signal);
      home ||= await homeSchema(session, !!login.schema, server);
      return session;
    },

    close: () => pool.close(),

    findTables: (session, name, schema = home) => catalogue.findTables(session, name, schema, home),
    namesakes,
    declaredKeys: { primary: primaryKeys, foreign: foreignKeys },
    async listTables(session, isWanted) {
      const tables = await listTables(session, (schema) => isWanted(schema, schema === home));
      return tables.map(({ schema, name }) => [schema, name, String(schema === home)]);
    },
    describeQuery,
    stream: streamRows,
    rowSecurity,
    storage: async () => ({ pruning: [] }),
    commits,
    holders: 0,
    pin: async () => 'Snowflake gives each statement its own snapshot',

    home: async () => ({ schema: home }),

    hasSchema: (session, name) => catalogue.hasSchema(session, name),
    tablesLike: (session, schema, prefix) => catalogue.tablesLike(session, schema, prefix),
    committingDdl: true,
    tableId: (session, table) => catalogue.tableId(session, table),

    async chooseMethod(session, _shape, options: SnowflakeOptions) {
      const { min, max } = options.segmentSize ?? DEFAULT_SEGMENT_SIZE;
      const { shown } = await Stage.find(session, options.snowflakeStage);
      return onlyMethod(`gzip files of ${formatBytes(min)} to ${formatBytes(max)} go through ${shown}`, options);
    },

    claims: claims(identityOf({ ...address, database: String(login.database) }).toLowerCase()),
    load: loadSmall,
    fileStage: (...given) => fileStage(database, ...given),
  };
  return database;
}
