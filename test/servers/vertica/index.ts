// A stand-in for Vertica. It speaks the wire protocol to the unmodified driver and compiles SQL to an in-memory
// DuckDB. It follows the vendor's protocol guide and documentation, and has never been compared with a real server.
// The wire has simple queries, SHA512 passwords, TLS, cancel, text and binary results, and backpressure both ways.
// SQL is only what sql/ parses and compile/ lists. Other syntax is 42601, a function 42883, and a type 42704.
// It has every scalar type. Widths are bytes, invalid UTF-8 is kept, FLOAT prints 15 digits, and extra digits round
// silently.
//
// What it lacks:
// - Prepared statements, roles, local temporary tables, complex types, AT TIME, a session limit, a quorum and storage
//   locations.
// - COPY with reject tables, or with compression other than gzip.
// - TIMESERIES gives only its slices. A projection is only a definition, and a grant option is only shown.
// - System tables have only their commonly used columns. An external table has no rows.
// - HASH has Vertica's range but not its values. NaN equals NaN. GEOMETRY and GEOGRAPHY are barely checked WKT.
// - UPDATE accepts a key column, which Vertica's documentation forbids, unless a quirk is set.
// - Foreign keys are never enforced, and ALTER COLUMN only widens strings and numerics.
// - Policies do not restrict writes, as they do in Vertica. The rights to ALTER and DROP cannot be granted.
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
  /** Ends a session that sends nothing for so long. Vendor: SET SESSION IDLESESSIONTIMEOUT (10.1). */
  idleTimeoutMs?: number;
  /** Each node's subcluster. It makes the database one of Eon Mode, which has CREATE NAMESPACE. */
  subclusters?: string[];
  /** The most input that a TRICKLE load can take on 9.2. */
  wosBytes?: number;
  lockTimeoutMs?: number;
  /** How many nodes listen, at 127.0.0.1, 127.0.0.2 and so on. They share one port and one database. */
  nodes?: number;
  /** What the catalogue gives as the nodes' addresses instead, as behind NAT. */
  nodeAddresses?: string[];
  /** The one access token that logs in: as the user whom the client names, or else as the superuser. */
  oauthToken?: string;
  /** The pools beside `general` that SET SESSION RESOURCE_POOL accepts. */
  resourcePools?: string[];
  /** What the catalogue says of the link to another cluster. The link itself stays as it is. */
  internodeTls?: boolean;
  importExportTlsMode?: string;
  /** Assumptions to break, which quirks.ts describes. */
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
    /** Each as `{ session, sql, label }`, in order. A LABEL hint is taken out of `sql`. */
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
    /** Makes every epoch but the latest unreadable. The AHM never moves by itself. */
    advanceAhm: () => server.database.advanceAhm(),
    /** Takes a node down at once, and marks it DOWN. Resolves when its sessions have rolled back. */
    stopNode,
    close(): Promise<void> {
      closing ??= shutDown();
      return closing;
    },
  };
}
