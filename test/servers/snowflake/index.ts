// A loopback HTTP server that the real snowflake-sdk talks to, with its rows in DuckDB. It follows Snowflake's
// documentation, and has never been compared with a real account. Set SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true before
// importing the driver, or it probes cloud metadata addresses.
//
// What it lacks:
// - Fractions finer than a microsecond are refused. TIMESTAMP_TZ keeps the instant, and shows it in the session's
//   zone.
// - Dates and times are read only under AUTO, in ISO, MM/DD/YYYY and epoch forms. The only number format is S0.0…EE,
//   and CONVERT_TIMEZONE takes only the session's zone.
// - Arithmetic, comparisons across types, HASH values and the names of most unaliased expressions are DuckDB's, and
//   some DuckDB-only syntax passes.
// - A failed cast inside a COPY transformation aborts the statement whatever ON_ERROR says.
// - An external file's modification time is the time of reading, and such files cannot be removed or purged.
// - Browser and Okta logins, workload identity other than OIDC, and Snowflake Scripting beyond a block that ignores a
//   failure.
// - Enforced privileges other than CREATE SCHEMA, collations but `en-ci` and `utf8`, and the values of AUTOINCREMENT.
// - Views, other SHOW commands, other databases, VARIANT paths, array binds, token renewal, result chunks, statement
//   timeouts, deadlock detection, SELECT from a stage, unloading, VALIDATION_MODE, MATCH_BY_COLUMN_NAME, Avro, ORC and
//   XML.
// - Statements run one at a time with whole files in memory, so it says nothing about speed.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { Fault, type FaultOptions } from './faults.js';
import type { Credentials } from './login.js';
import { QUIRKS } from './quirks.js';
import { Service } from './service.js';
import type { Account } from './session.js';
import { Store } from './store.js';

export type { Fault, FaultOptions } from './faults.js';
export { QUIRKS, type Quirk } from './quirks.js';
export type { SessionRecord } from './session.js';

export interface SnowflakeOptions
  extends Partial<Credentials & Pick<Account, 'warehouses' | 'quirks' | 'readExternal' | 'listExternal'>> {
  /** How many sessions may be open. */
  maxSessions?: number;
  /** The applications whose sessions see no more of each other's changes than Snowflake promises. */
  staleFor?: string[];
  /** How long a request waits before it is told that its statement is still running. */
  longRunningMs?: number;
}

export type SnowflakeSimulator = Awaited<ReturnType<typeof startSnowflake>>;

/** Starts a simulated account on loopback, with the empty schema DB.PUBLIC. */
export async function startSnowflake(options: SnowflakeOptions = {}) {
  const {
    user = 'loader',
    password = 'flake-secret',
    warehouses = ['WH'],
    quirks = [],
    maxSessions = Infinity,
    longRunningMs = 1000,
    staleFor = ['bulkhaul'],
  } = options;
  const unknown = quirks.find((quirk) => !QUIRKS.includes(quirk));
  if (unknown !== undefined) throw new Error(`Unknown quirk ${unknown}: use one of ${QUIRKS.join(', ')}`);
  let lastId = 0;
  const account: Account = {
    store: await Store.open(),
    directory: mkdtempSync(join(tmpdir(), 'snowflake-stages-')),
    warehouses,
    quirks,
    deniedSchemas: new Set(),
    schemas: [['DB', 'PUBLIC']],
    objects: { Table: [], Stage: [], 'File format': [] },
    openTransactions: new Set(),
    sessions: [],
    policies: [],
    nextId: () => ++lastId,
    readExternal: options.readExternal,
    listExternal: options.listExternal,
  };
  const service = new Service(account, { ...options, user, password, maxSessions, longRunningMs, staleFor });
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    try {
      const sent = await buffer(request);
      const body = String(request.headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent);
      const reply = await service.answer(
        new URL(request.url, 'http://127.0.0.1'),
        request.headers.authorization,
        /form-urlencoded/.test(request.headers['content-type'])
          ? Object.fromEntries(new URLSearchParams(body))
          : JSON.parse(body || '{}'),
      );
      if (reply) response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
      else response.destroy();
    } catch (error) {
      response.writeHead(400).end(String(error));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const login = [user, password].map(encodeURIComponent).join(':');
  const warehouse = warehouses.length ? `warehouse=${encodeURIComponent(warehouses[0])}&` : '';

  let closing: Promise<void> | undefined;
  const shutDown = async () => {
    await service.close();
    server.close();
    server.closeAllConnections();
    await account.store.close();
    rmSync(account.directory, { recursive: true, force: true });
  };

  return {
    url: `snowflake://${login}@testaccount/DB/PUBLIC?${warehouse}access_url=http://127.0.0.1:${port}`,
    port,
    /** The SQL received. */
    statements: service.statements,
    sessions: service.records,
    /** The most sessions that were open at once. */
    get peakSessions() {
      return service.peakSessions;
    },
    fault(faultOptions: FaultOptions): Fault {
      const fault = new Fault(faultOptions);
      service.faults.push(fault);
      return fault;
    },
    /** Removes every fault and ends their stalls. */
    clearFaults(): void {
      for (const fault of service.faults.splice(0)) fault.release();
    },
    close(): Promise<void> {
      closing ??= shutDown();
      return closing;
    },
  };
}
