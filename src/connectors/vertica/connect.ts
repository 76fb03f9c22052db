import type { Column } from '../../core/columns.js';
import { BulkhaulError, usageError } from '../../core/errors.js';
import { quoteName } from '../../database/sql/quoting.js';
import { tellingOfLocks } from '../../database/wire/lock-waits.js';
import { reusing } from '../../database/wire/reuse.js';
import { connectError, type Server } from '../../database/wire/server-errors.js';
import { expecting } from '../../database/wire/wrong-server.js';
import type { ServerAddress } from '../../spi/address.js';
import { LoginRefusal } from './authentication.js';
import { lockHolders } from './claims.js';
import { logIn, type Node, parseLogin } from './login.js';
import { Nodes } from './nodes.js';
import { needsBinary } from './read.js';
import { type SessionDefaults, VerticaSession } from './session.js';
import { idleTimeoutMs, looseLocale, setLocale, showAll } from './settings.js';

/** Makes the server's text forms canonical, and keeps reads from taking locks, whatever the user or database has set. */
const SESSION_SETUP: [setting: string, wanted: RegExp, sql: string][] = [
  [
    'TRANSACTION_ISOLATION',
    /^read committed$/i,
    'SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED',
  ],
  ['AUTOCOMMIT', /^off$/i, 'SET SESSION AUTOCOMMIT TO OFF'],
  ['TIMEZONE', /^UTC$/, "SET TIMEZONE TO 'UTC'"],
  ['DATESTYLE', /^ISO\b/, 'SET DATESTYLE TO ISO'],
  ['STANDARD_CONFORMING_STRINGS', /^on$/i, 'SET STANDARD_CONFORMING_STRINGS TO ON'],
];

/** Taken for the idle timeout where the server's answer cannot be read. */
const SHORT_TIMEOUT_MS = 15_000;
const LONGEST_PAUSE_MS = 60_000;

function loginError(error: unknown, server: Server): BulkhaulError {
  if (!(error instanceof LoginRefusal)) return connectError(error, server);
  const details = { code: 'login_refused', side: server.side, remedy: error.remedy } as const;
  return new BulkhaulError(`${server.shown} refused the login: ${error.message}`, details);
}

/** Checks the address at once, and gives the functions that open sessions on it. */
export function verticaCluster(address: ServerAddress, server: Server) {
  const login = parseLogin(address);
  const { resource_pool: pool, connection_load_balance: balance = 'true' } = address.settings;
  if (!/^(true|false|1|0)$/i.test(balance)) throw usageError('connection_load_balance must be true or false');

  const nodes = new Nodes(login.nodes);
  let discovery: Promise<void> | undefined;
  /** The first session tells these for all. */
  let defaults: SessionDefaults | undefined;
  let warned = false;
  let parallel = false;

  async function prepare(session: VerticaSession): Promise<void> {
    if (session.link.inGrace && !warned) {
      warned = true;
      server.warn?.(`The password for ${server.shown} is in its grace period. Change it before logins fail.`);
    }
    const shown = await showAll(session);
    for (const [setting, wanted, sql] of SESSION_SETUP)
      if (!wanted.test(await shown(setting))) await session.execute(sql);
    if (pool) await session.execute(`SET SESSION RESOURCE_POOL = ${quoteName(pool)}`);
    // A locale holds for a whole session. Our keys must match by their bytes, and a user's SQL must keep its meaning.
    const own = looseLocale(await shown('LOCALE'));
    const locale = server.locale ?? (server.runsUsersSql ? own : undefined);
    if (locale !== own) await setLocale(session, locale);
    const idleMs = idleTimeoutMs(await shown('IDLESESSIONTIMEOUT')) ?? SHORT_TIMEOUT_MS;
    session.defaults = { locale: server.runsUsersSql ? locale : undefined, searchPath: await shown('SEARCH_PATH') };
    defaults ??= session.defaults;
    session.keepAlive(Math.min(idleMs / 3, LONGEST_PAUSE_MS));
  }

  const linkTo = expecting('vertica', login.nodes[0] as Node, server, (signal, among: Node[], binary: boolean) =>
    logIn({ ...login, nodes: among }, binary, signal).catch((error) => {
      throw loginError(error, server);
    }),
  );

  async function open(among: Node[], signal?: AbortSignal, binary = false): Promise<VerticaSession> {
    const link = await linkTo(signal, among, binary);
    const session = new VerticaSession(link, server, signal);
    try {
      await prepare(session);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  async function connect(signal?: AbortSignal, reading: Column[] = []): Promise<VerticaSession> {
    const lease = nodes.lease();
    const session = await open(lease.nodes, signal, needsBinary(reading)).catch((error) => {
      lease.release();
      throw error;
    });
    nodes.answered(lease.nodes, session.node);
    session.onClose = lease.release;
    return session;
  }

  const [watched, take] = [tellingOfLocks(connect, server, lockHolders), reusing<VerticaSession>(address, server)];
  return {
    async connect(signal?: AbortSignal, reading: Column[] = []): Promise<VerticaSession> {
      // Parallel streams must go to different nodes, which we or a load balancer choose at the login.
      const variant = needsBinary(reading) ? 'binary' : 'text';
      const session = await take(parallel ? undefined : variant, (life) => watched(life, reading), signal);
      defaults ??= session.defaults;
      return session;
    },
    locale: () => defaults?.locale,

    async discoverNodes(signal: AbortSignal, chunk = 0): Promise<void> {
      parallel = true;
      if (/false|0/i.test(balance)) return;
      discovery ??= nodes.discover(open, chunk, signal).catch((error) => {
        discovery = undefined;
        throw error;
      });
      await discovery;
    },
  };
}
