import type { Socket } from 'node:net';
import { createSecureContext } from 'node:tls';
import { toBytes } from './bytes.js';
import { Database, type Node } from './engine/database.js';
import { BINARY_LOCALE } from './engine/locale.js';
import { Store } from './engine/store.js';
import { Fault, type FaultOptions } from './faults.js';
import { loopbackAddress } from './loopback.js';
import { QUIRKS, type Quirk } from './quirks.js';
import { VERSIONS, type VersionName } from './versions.js';
import { Channel } from './wire/channel.js';
import { Connection, type Server } from './wire/connection.js';
import { listen, listenAddress } from './wire/listeners.js';
import type { Logins } from './wire/logins.js';

export type { Fault, FaultOptions } from './faults.js';
export { QUIRKS, type Quirk } from './quirks.js';
export type { SessionRecord } from './wire/exchange.js';
export { frame, int16, int32 } from './wire/messages.js';

export interface VerticaOptions {
  version?: VersionName;
  port?: number;
  user?: string;
  /** Without one, any login is a superuser's, unless CREATE USER made its name. */
  password?: string;
  database?: string;
  /** With `clientCa`, every client needs a certificate that it has signed. */
  tls?: { key: string | Buffer; cert: string | Buffer; clientCa?: string | Buffer };
  /** How these users log in, where it is not by a SHA512 password. */
  logins?: Logins;
  /** What each session starts with. */
  locale?: string;
  isolation?: 'READ COMMITTED' | 'SERIALIZABLE';
  searchPath?: string[];
  idleTimeoutMs?: number;
  /** Each node's subcluster. It makes the database one of Eon Mode. */
  subclusters?: string[];
  /** The most input that a TRICKLE load can take on 9.2. */
  wosBytes?: number;
  lockTimeoutMs?: number;
  /** How many nodes listen, at 127.0.0.1, 127.0.0.2 and so on. */
  nodes?: number;
  /** What the catalogue gives as the nodes' addresses instead, as behind NAT. */
  nodeAddresses?: string[];
  /** The one access token that logs in: as the user whom the client names, or else as the superuser. */
  oauthToken?: string;
  /** The pools beside `general`. */
  resourcePools?: string[];
  /** What the catalogue says of the link to another cluster. The link itself stays as it is. */
  internodeTls?: boolean;
  importExportTlsMode?: string;
  quirks?: Quirk[];
}

export type VerticaSimulator = Awaited<ReturnType<typeof startVertica>>;

/** Starts an empty simulated database on loopback. */
export async function startVertica(options: VerticaOptions = {}) {
  const {
    version = '24.4',
    user = 'dbadmin',
    password,
    database: name = 'vdb',
    wosBytes = 2 ** 31,
    lockTimeoutMs = 300_000,
    nodes = (options.nodeAddresses ?? options.subclusters)?.length ?? 1,
    nodeAddresses = Array.from({ length: nodes }, (_, node) => listenAddress(node)),
    quirks = [],
  } = options;
  const unknown = quirks.find((quirk) => !QUIRKS.includes(quirk));
  if (unknown !== undefined) throw new Error(`Unknown quirk ${unknown}: use one of ${QUIRKS.join(', ')}`);
  if (nodes < 1 || nodeAddresses.length !== nodes || !nodeAddresses.every(loopbackAddress))
    throw new Error('There must be at least one node, and one loopback address for each');
  if (!Object.hasOwn(VERSIONS, version))
    throw new Error(`Unknown version ${version}: use ${Object.keys(VERSIONS).join(' or ')}`);
  const secureContext = options.tls && createSecureContext(options.tls);
  const store = await Store.open();
  const superuser = { name: toBytes(user), password: toBytes(password ?? ''), superuser: true };
  const server: Server = {
    database: new Database(
      {
        name: toBytes(name),
        superuser,
        version: VERSIONS[version],
        wosBytes,
        lockTimeoutMs,
        nodeAddresses,
        quirks,
        locale: options.locale ?? BINARY_LOCALE,
        isolation: options.isolation ?? 'READ COMMITTED',
        searchPath: options.searchPath?.map(toBytes) ?? ['$user', 'public'],
        idleTimeoutMs: options.idleTimeoutMs,
        subclusters: options.subclusters,
        logins: options.logins ?? {},
        clientCa: options.tls?.clientCa,
        internodeTls: options.internodeTls ?? false,
        importExportTlsMode: options.importExportTlsMode ?? 'PREFER',
        oauthToken: options.oauthToken,
        resourcePools: ['general', ...(options.resourcePools ?? [])].map(toBytes),
      },
      store,
    ),
    trusting: password === undefined,
    secureContext,
    connections: new Set(),
    faults: [],
    sessions: [],
    statements: [],
  };

  const serving = new Map<Connection, Promise<unknown>>();
  const accept = (socket: Socket, node: number) => {
    const connection = new Connection(server, new Channel(socket), server.database.nodes[node] as Node);
    server.connections.add(connection);
    const done = Promise.all([connection.serve(), new Promise((resolve) => socket.once('close', resolve))]).then(() => {
      server.connections.delete(connection);
      serving.delete(connection);
    });
    serving.set(connection, done);
  };
  const { listeners, port } = await listen(nodes, options.port ?? 0, accept).catch((error) => {
    store.close();
    throw error;
  });
  const login = [user, ...(password === undefined ? [] : [password])].map(encodeURIComponent).join(':');

  const stopNode = async (index: number) => {
    const node = server.database.nodes[index];
    if (!node) throw new Error(`There is no node ${index}: they count from 0 to ${nodes - 1}`);
    node.up = false;
    listeners[index]?.close();
    const dropped = [...server.connections].filter((connection) => connection.node === node);
    for (const { channel } of dropped) channel.destroy();
    await Promise.all(dropped.map((connection) => serving.get(connection)));
  };

  let closing: Promise<void> | undefined;
  const shutDown = async () => {
    await Promise.all(listeners.map((_, index) => stopNode(index)));
    store.close();
  };

  return {
    url: `vertica://${login}@${listenAddress(0)}:${port}/${encodeURIComponent(name)}`,
    port,
    statements: server.statements,
    sessions: server.sessions,
    ledger: server.database.ledger,
    fault(faultOptions: FaultOptions): Fault {
      const fault = new Fault(faultOptions);
      server.faults.push(fault);
      return fault;
    },
    /** Removes every fault and ends their stalls. */
    clearFaults(): void {
      for (const fault of server.faults.splice(0)) fault.withdraw();
    },
    /** Makes every epoch but the latest unreadable. */
    advanceAhm: () => server.database.advanceAhm(),
    /** Takes a node down at once. Resolves when its sessions have rolled back. */
    stopNode,
    close(): Promise<void> {
      closing ??= shutDown();
      return closing;
    },
  };
}
