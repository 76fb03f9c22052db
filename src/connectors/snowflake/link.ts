import pTimeout from 'p-timeout';
import type { Connection, ConnectionOptions, RowStatement } from 'snowflake-sdk';
import { importOptional, passingError } from '../../core/errors.js';
import type { Server } from '../../database/wire/server-errors.js';
import { silence } from '../../database/wire/server-errors.js';
import { loginError, snowflakeError } from './errors.js';
import { inTurn, isInteractive } from './login.js';

/** The SDK would go on trying a host that is down for five minutes. */
const LOGIN_MS = 60_000;
const PERSON_MS = 150_000;
const FAREWELL_MS = 5000;
/** An account or a user may have set any of these otherwise. */
const SETUP = `ALTER SESSION SET TIMEZONE = 'UTC', AUTOCOMMIT = TRUE, QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE,
  DATE_INPUT_FORMAT = 'AUTO', TIME_INPUT_FORMAT = 'AUTO', TIMESTAMP_INPUT_FORMAT = 'AUTO',
  ROWS_PER_RESULTSET = 0, ABORT_DETACHED_QUERY = TRUE`;

/** The SDK takes no signal, and some of its retries never end. */
export const within = <T>(work: Promise<T>, milliseconds: number, late: () => Error, signal?: AbortSignal) => {
  // Once the signal has aborted, nothing else would hear of the work's failure.
  work.catch(() => {});
  return pTimeout(work, { milliseconds, fallback: () => Promise.reject(late()), ...(signal && { signal }) });
};

/** One session at the server. */
export class Link {
  /** False once its state is no longer that of a fresh login. */
  usable = true;
  private running: RowStatement | undefined;

  private constructor(
    private readonly connection: Connection,
    private readonly server: Server,
  ) {}

  static async open(options: ConnectionOptions, server: Server, signal: AbortSignal): Promise<Link> {
    const link = await inTurn(options, (now) => Link.logIn(now, server, signal)).catch((error) => {
      signal.throwIfAborted();
      throw loginError(error, server);
    });
    try {
      // A lock must not be waited for at the server after we have given up.
      await link.run(`${SETUP}, LOCK_TIMEOUT = ${Math.ceil(server.timeoutMs / 2000)}`, signal);
      return link;
    } catch (error) {
      await link.end();
      throw error;
    }
  }

  private static async logIn(options: ConnectionOptions, server: Server, signal: AbortSignal): Promise<Link> {
    signal.throwIfAborted();
    const connection = await createConnection(options);
    const link = new Link(connection, server);
    const login = new Promise<void>((resolve, reject) => {
      connection.connectAsync((error) => (error ? reject(error) : resolve())).catch(reject);
    });
    const ms = Math.min(isInteractive(options) ? PERSON_MS : LOGIN_MS, server.timeoutMs);
    const late = () =>
      passingError(
        server.side,
        'connect_failed',
        `Cannot connect to ${server.shown}: no answer in ${ms / 1000} s`,
        "Check the account's name, and the network",
      );
    await within(login, ms, late, signal).catch((error) => {
      login.then(() => link.end()).catch(() => {});
      throw error;
    });
    return link;
  }

  /** The result's rows can be fetched after the link has gone on to other work. */
  async run(sqlText: string, signal?: AbortSignal, ms = this.server.timeoutMs): Promise<RowStatement> {
    signal?.throwIfAborted();
    const done = new Promise<RowStatement>((resolve, reject) => {
      this.running = this.connection.execute({
        sqlText,
        streamResult: true,
        rowMode: 'array',
        fetchAsString: ['Number', 'Date', 'Buffer', 'JSON'],
        complete: (error, statement) => {
          this.running = undefined;
          if (error) reject(error);
          else resolve(statement);
        },
      });
    });
    try {
      return await within(done, ms, () => silence(this.server, ms), signal);
    } catch (error) {
      const failure = snowflakeError(error, this.server);
      if (signal?.aborted || failure.retryable) this.usable = false;
      throw signal?.aborted ? signal.reason : failure;
    }
  }

  /** A session that ends abruptly leaves its transaction open, and others wait five minutes for its locks. */
  async end(inTransaction = false): Promise<void> {
    const { connection, running } = this;
    const briefly = (step: (done: () => void) => void) =>
      pTimeout(new Promise<void>((resolve) => step(() => resolve())), { milliseconds: FAREWELL_MS }).catch(() => {});
    if (running) await briefly((done) => running.cancel(done));
    if (inTransaction) await this.run('ROLLBACK', undefined, FAREWELL_MS).catch(() => {});
    await briefly((done) => connection.destroy(done));
  }
}

async function createConnection(options: ConnectionOptions): Promise<Connection> {
  // Without this, merely loading the SDK calls the metadata addresses of three clouds.
  process.env.SNOWFLAKE_DISABLE_PLATFORM_DETECTION = 'true';
  const { default: sdk } = await importOptional('snowflake-sdk', () => import('snowflake-sdk'));
  sdk.configure({ logLevel: 'OFF' });
  return sdk.createConnection({ ...options });
}
