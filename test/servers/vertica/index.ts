import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { createSecureContext } from 'node:tls';
import { toBytes } from './bytes.js';
import { Database } from './engine/database.js';
import { Store } from './engine/store.js';
import { Fault, type FaultOptions } from './faults.js';
import { VERSIONS, type VersionName } from './versions.js';
import { Channel } from './wire/channel.js';
import { Connection, type Server } from './wire/connection.js';

export type { Fault, FaultOptions } from './faults.js';
export type { SessionRecord } from './wire/exchange.js';
export { frame, int16, int32 } from './wire/messages.js';

export interface VerticaOptions {
  version?: VersionName;
  port?: number;
  user?: string;
  /** Without one, any login is a superuser's, unless CREATE USER made its name. */
  password?: string;
  database?: string;
  tls?: { key: string | Buffer; cert: string | Buffer };
  /** The most input that a TRICKLE load can take on 9.2. */
  wosBytes?: number;
  lockTimeoutMs?: number;
}

export type VerticaSimulator = Awaited<ReturnType<typeof startVertica>>;

const HOST = '127.0.0.1';

/** Starts an empty simulated database on loopback. */
export async function startVertica(options: VerticaOptions = {}) {
  const {
    version = '24.4',
    user = 'dbadmin',
    password,
    database: name = 'vdb',
    wosBytes = 2 ** 31,
    lockTimeoutMs = 300_000,
  } = options;
  if (!Object.hasOwn(VERSIONS, version))
    throw new Error(`Unknown version ${version}: use ${Object.keys(VERSIONS).join(' or ')}`);
  const secureContext = options.tls && createSecureContext(options.tls);
  const store = await Store.open();
  const superuser = { name: toBytes(user), password: toBytes(password ?? ''), superuser: true };
  const server: Server = {
    database: new Database(
      { name: toBytes(name), superuser, version: VERSIONS[version], wosBytes, lockTimeoutMs },
      store,
    ),
    trusting: password === undefined,
    secureContext,
    connections: new Set(),
    faults: [],
    sessions: [],
    statements: [],
  };

  const serving = new Set<Promise<unknown>>();
  const listener = createServer({ noDelay: true }, (socket) => {
    const connection = new Connection(server, new Channel(socket));
    server.connections.add(connection);
    const done = Promise.all([connection.serve(), new Promise((resolve) => socket.once('close', resolve))]).then(() => {
      server.connections.delete(connection);
      serving.delete(done);
    });
    serving.add(done);
  });
  await once(listener.listen(options.port ?? 0, HOST), 'listening').catch((error) => {
    store.close();
    throw error;
  });
  const { port } = listener.address() as AddressInfo;
  const login = [user, ...(password === undefined ? [] : [password])].map(encodeURIComponent).join(':');

  let closing: Promise<void> | undefined;
  const shutDown = async () => {
    listener.close();
    for (const { channel } of server.connections) channel.destroy();
    await Promise.all(serving);
    store.close();
  };

  return {
    url: `vertica://${login}@${HOST}:${port}/${encodeURIComponent(name)}`,
    port,
    statements: server.statements,
    sessions: server.sessions,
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
    close(): Promise<void> {
      closing ??= shutDown();
      return closing;
    },
  };
}
