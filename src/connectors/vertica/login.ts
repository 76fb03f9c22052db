// The driver does TLS and authentication. Then we take its socket, because its statement handling has no
// backpressure, rounds integers, opens any file that the server names, and throws where nobody can catch it.

import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import driver from 'vertica-nodejs';
import { codeOf, usageError } from '../../core/errors.js';
import {
  type Channel,
  isLocal,
  parseTls,
  type TlsNames,
  TlsRefusal,
  type TlsSettings,
  withTls,
} from '../../database/wire/tls.js';
import { type Backend, catchParseErrors, connectTimeoutMs } from '../../database/wire/transport.js';
import type { ServerAddress } from '../../spi/address.js';
import { translating, withoutTotpSecret } from './authentication.js';

const DEFAULT_PORT = 5433;
export const TLS_NAMES: TlsNames = { mode: 'tlsmode', ca: 'tls_cafile' };

export interface Node {
  host: string;
  port: number;
  /** The name that its certificate must bear, where that is not `host`. */
  certified?: string;
}

interface Login {
  nodes: Node[];
  user: string;
  password: string;
  token: string;
  database: string;
  workload: string | undefined;
  tls: TlsSettings;
  timeoutMs: number;
}

export interface NodeLink extends Channel {
  protocol: number;
  backend: Backend;
  node: Node;
  /** The password has run out, and is accepted for a while yet. */
  inGrace: boolean;
  /** The server's version, where it gave that at the login. */
  release: string | undefined;
}

export function parseNode(text: string, setting: string, defaultPort = DEFAULT_PORT): Node {
  const [, bracketed, plain, port] = /^(?:\[([\da-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/.exec(text.trim()) ?? [];
  const host = bracketed ?? plain;
  if (!host) throw usageError(`Each node in ${setting} must be HOST or HOST:PORT`);
  return { host, port: Number(port ?? defaultPort) };
}

export function parseLogin(address: ServerAddress): Login {
  const { settings, password, database } = address;
  const first = { host: address.host || 'localhost', port: address.port ?? DEFAULT_PORT };
  const { oauth_access_token: token = '', backup_server_node: backups, tls_certfile: certFile } = settings;
  if (settings.tls_keyfile && !certFile) throw usageError('tls_keyfile needs tls_certfile', 'Name the certificate too');
  return {
    nodes: [first, ...(backups?.split(',').map((node) => parseNode(node, 'backup_server_node')) ?? [])],
    // A token names its user.
    user: address.user || (token ? '' : userInfo().username),
    password,
    token,
    workload: settings.workload,
    database,
    tls: parseTls(TLS_NAMES, settings.tlsmode ?? settings.tls_mode, {
      caFile: settings.tls_cafile ?? settings.tls_trusted_certs,
      certFile,
      keyFile: settings.tls_keyfile ?? certFile,
    }),
    timeoutMs: connectTimeoutMs(settings.connection_timeout, 'connection_timeout'),
  };
}

/** Tries each node in turn with a client of its own, until one answers. */
export async function logIn(login: Login, binary: boolean, signal?: AbortSignal): Promise<NodeLink> {
  let failure: unknown;
  for (const node of login.nodes) {
    const host = node.certified ?? node.host;
    try {
      // A node that was found through a tunnel on loopback is not on loopback itself.
      return await withTls(login.tls, { host, local: isLocal(host) && isLocal(node.host) }, async (tls, tlsMode) => ({
        ...(await logInAt(node, login, tls, binary, signal)),
        tlsMode,
      }));
    } catch (error) {
      if (signal?.aborted || codeOf(error).startsWith('28')) throw error;
      // A node that answered has more to tell than one that is down.
      if (!failure || (error instanceof TlsRefusal && !(failure instanceof TlsRefusal))) failure = error;
    }
  }
  throw failure;
}

function createClient(node: Node, login: Login, tls: ConnectionOptions | undefined, binary: boolean) {
  const client = new driver.Client({
    host: node.host,
    port: node.port,
    tls_mode: 'disable',
    backup_server_node: [],
    connectionTimeoutMillis: login.timeoutMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
  });
  // The constructor fills every empty setting from a V_* variable, so the rest are set after it.
  Object.assign(client, {
    user: login.user,
    password: login.password,
    oauth_access_token: login.token,
    tls_config: tls,
  });
  Object.assign(client.connection, { tls_config: tls, tls_mode: 'disable' });
  const about = Object.entries(client.getStartupConf()).filter(([key]) => /^(client|protocol)_/.test(key));
  client.getStartupConf = () => ({
    user: login.user,
    database: login.database,
    ...Object.fromEntries(about),
    client_label: 'bulkhaul',
    binary_data_protocol: binary ? '1' : '0',
    ...(login.workload && { workload: login.workload }),
    ...((login.token || login.password) && { auth_category: login.token ? 'OAuth' : 'User' }),
  });
  // Given several addresses for a host, the driver moves a dropped client to the next. Node tries them all itself.
  client._resolveHost = async (unresolved) => [unresolved];
  return client;
}

async function logInAt(
  node: Node,
  login: Login,
  tls: ConnectionOptions | undefined,
  binary: boolean,
  signal: AbortSignal | undefined,
): Promise<Omit<NodeLink, 'tlsMode'>> {
  signal?.throwIfAborted();
  const client = createClient(node, login, tls, binary);
  const { connection } = client;
  let inGrace = false;
  catchParseErrors(connection, (parse) =>
    translating(parse, () => {
      inGrace = true;
    }),
  );
  let release: string | undefined;
  connection.on('parameterStatus', ({ parameterName, parameterValue }) => {
    if (parameterName === 'server_version') release = parameterValue;
  });
  // After the login, the socket tells its failures to us directly.
  client.on('error', () => {});
  const onAbort = () => connection.stream.destroy(signal?.reason);
  signal?.addEventListener('abort', onAbort);
  try {
    await client.connect();
  } catch (error) {
    connection.stream.destroy();
    throw withoutTotpSecret(error);
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
  const socket = connection.stream.pause().removeAllListeners('data');
  const { processID, secretKey } = client;
  const backend = { host: socket.remoteAddress ?? node.host, port: node.port, processID, secretKey };
  return { socket, protocol: client.protocol_version, backend, node, inGrace, release };
}
