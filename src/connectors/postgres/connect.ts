import pg from 'pg';
import { BulkhaulError, codeOf } from '../../core/errors.js';
import { sqlFile } from '../../database/sql/quoting.js';
import { tellingOfLocks } from '../../database/wire/lock-waits.js';
import { reusing } from '../../database/wire/reuse.js';
import type { Server } from '../../database/wire/server-errors.js';
import { isLocal, withTls } from '../../database/wire/tls.js';
import { expecting } from '../../database/wire/wrong-server.js';
import type { ServerAddress } from '../../spi/address.js';
import { lockHolders } from './claims.js';
import { explainConnect, optionsRefused } from './errors.js';
import { PostgresSession } from './session.js';
import { type Host, readSettings } from './settings.js';

const AS_TEXT = { getTypeParser: () => (text: string) => text };

/** A message is parsed before any SET in it runs, so this must come with the login. PgBouncer keeps it for each client. */
const AT_LOGIN = { standard_conforming_strings: 'on' };

/** The driver has no way to add a parameter to those of its login. */
function withParameters(client: pg.Client, more: Record<string, string>): pg.Client {
  const own = (client as pg.Client & { getStartupConf(): object }).getStartupConf();
  return Object.assign(client, { getStartupConf: () => ({ ...own, ...AT_LOGIN, ...more }) });
}

async function isOfKind(session: PostgresSession, wanted: string): Promise<boolean> {
  if (wanted === 'any') return true;
  const [[standby, readOnly] = []] = await session.query(sqlFile('postgres/recovery.sql'));
  const kinds = [standby === 't' ? 'standby' : 'primary', readOnly === 't' ? 'read-only' : 'read-write'];
  return kinds.includes(wanted);
}

/** A pooler may be told to drop `options` in silence, and a name would then mean another table. */
async function checkOptions(session: PostgresSession, options: Map<string, string>): Promise<void> {
  if (options.size === 0) return;
  const unset = await session.query(sqlFile('postgres/options.sql', { names: `{${[...options.keys()]}}` }));
  const [dropped] = unset.find(([name, value]) => options.get(String(name)) !== value) ?? [];
  if (dropped) throw optionsRefused(`has dropped ${dropped} from the address's options`, session.server);
}

/** Checks the address at once. `parameters` are settings for the login, of the few that a pooler keeps for each client. */
export function postgresConnector(address: ServerAddress, server: Server, parameters: Record<string, string> = {}) {
  const { hosts, wanted, config, secure, demands, options } = readSettings(address);
  /** Another host may lag behind this one, and has none of its snapshots. */
  let chosen: Host | undefined;
  let version = 0;

  const open = ({ name, host, port, tls }: Host, signal?: AbortSignal) =>
    withTls(tls, { host: name, local: isLocal(host) }, (ssl, mode) => {
      const enableChannelBinding = !!ssl && demands.binding !== 'disable';
      const place = { host, port, ssl: ssl ? { ...ssl, ...secure } : false, enableChannelBinding };
      const client = withParameters(new pg.Client({ ...config, ...place, types: AS_TEXT }), parameters);
      return new PostgresSession(client, mode, server, signal).open(demands, options);
    }).catch((error) => {
      throw explainConnect(error, server);
    });

  /** Gives undefined for a server of another kind. */
  async function tryHost(host: Host, kind: string, signal?: AbortSignal): Promise<PostgresSession | undefined> {
    const session = await expecting('postgres', host, server, (signal) => open(host, signal))(signal);
    let kept = false;
    try {
      if (!(await isOfKind(session, kind))) return undefined;
      await checkOptions(session, options);
      chosen ??= host;
      kept = chosen === host;
      return kept ? session : await open(chosen, signal);
    } finally {
      if (!kept) await session.close();
    }
  }

  async function connect(signal?: AbortSignal): Promise<PostgresSession> {
    if (chosen) return open(chosen, signal);
    let unreachable: unknown;
    for (const kind of wanted === 'prefer-standby' ? ['standby', 'any'] : [wanted]) {
      for (const host of hosts) {
        const session = await tryHost(host, kind, signal).catch((error) => {
          if (codeOf(error) !== 'connect_failed') throw error;
          unreachable ??= error;
        });
        if (session) return session;
      }
    }
    const remedy = 'Check the hosts and target_session_attrs';
    const details = { code: 'connect_failed', side: server.side, remedy } as const;
    throw unreachable ?? new BulkhaulError(`No server at ${server.shown} is ${wanted}`, details);
  }

  const [watched, take] = [tellingOfLocks(connect, server, lockHolders), reusing<PostgresSession>(address, server)];
  return {
    async connect(signal?: AbortSignal): Promise<PostgresSession> {
      // Of several hosts, each table chooses for itself.
      const host = hosts.length > 1 ? chosen : hosts[0];
      const session = await take(host && `${host.host}:${host.port}`, watched, signal);
      version = session.version;
      return session;
    },
    severalHosts: hosts.length > 1,
    /** The server's major version, once a session has been opened. */
    version: () => version,
  };
}
