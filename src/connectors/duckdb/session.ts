import type { DuckDBConnection } from '@duckdb/node-api';
import type { ErrorCode } from '../../core/error-codes.js';
import { BulkhaulError, messageOf } from '../../core/errors.js';
import { ROW_REFUSED, type Server, traced } from '../../database/wire/server-errors.js';
import type { Row, Session } from '../../spi/session.js';
import type { DuckFile } from './file.js';

export class DuckSession implements Session {
  /** Set once the session has held a snapshot, which a failure takes from it for good. */
  pinned = false;
  onClose: (() => void) | undefined;
  private closed = false;
  private running: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly connection: DuckDBConnection,
    private readonly file: DuckFile,
    private readonly server: Server,
    private readonly signal: AbortSignal | undefined,
  ) {}

  static async open(file: DuckFile, server: Server, signal?: AbortSignal): Promise<DuckSession> {
    signal?.throwIfAborted();
    const connection = await (await file.instance()).connect();
    await connection.run("SET TimeZone = 'UTC'");
    return new DuckSession(connection, file, server, signal);
  }

  /** Every call into DuckDB goes through here, so that an abort interrupts it and an error is explained. */
  async call<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const { signal } = this;
    signal?.throwIfAborted();
    if (this.closed) throw this.explain('The session was closed');
    // An interrupt that comes before the statement has started is forgotten, so it is repeated.
    const watch = setInterval(() => (signal?.aborted || this.closed) && this.connection.interrupt(), 50);
    try {
      const result = work(this.connection);
      this.running = result.catch(() => {});
      return await result;
    } catch (error) {
      throw this.explain(error);
    } finally {
      clearInterval(watch);
    }
  }

  async query(sql: string): Promise<Row[]> {
    const read = async () => {
      const reader = await this.call((connection) => connection.runAndReadAll(sql));
      return reader.getRows().map((row) => row.map((value) => (value === null ? null : String(value))));
    };
    return traced(this.server, sql, read, (rows) => rows);
  }

  async execute(sql: string): Promise<number> {
    return (await traced(this.server, sql, () => this.call((connection) => connection.run(sql)))).rowsChanged;
  }

  /** DuckDB holds some blocks for each column and a few vectors of 2,048 rows, so its need follows a row's width. */
  async makeRoom(columns: number, rowBytes: number): Promise<void> {
    await this.raiseMemoryLimit(columns * 4e6 + rowBytes * 2048 * 16);
  }

  /** The index of a key is never written out to make room. */
  async makeRoomForKeys(rows: number): Promise<void> {
    await this.raiseMemoryLimit(200e6 + 300 * rows);
  }

  /** False where the limit cannot rise. */
  growMemory(): Promise<boolean> {
    return this.raiseMemoryLimit(4 * this.file.memoryLimit);
  }

  private async raiseMemoryLimit(needed: number): Promise<boolean> {
    const limit = this.file.raiseMemoryLimit(needed);
    if (limit) await this.execute(`SET memory_limit = '${limit}B'`);
    return !!limit;
  }

  explain(error: unknown): BulkhaulError {
    // What follows the first blank line is an excerpt of our statement, or general advice.
    const [message = ''] = messageOf(error)
      .replace(/ when casting from source column c\d+/, '')
      .split('\n\n');
    const { shown, side } = this.server;
    const explained = (code: ErrorCode, remedy?: string) =>
      new BulkhaulError(`${shown}: ${message}`, {
        code,
        side,
        remedy,
        retryable: /write-write|conflict on/i.test(message),
        // DuckDB has no SQLSTATE. This is the standard's for a mistake in the statement.
        cause: /^(Parser|Binder|Catalog) Error/.test(message)
          ? Object.assign(error as Error, { sqlState: '42000' })
          : error,
      });
    if (/^Out of Memory|failed to (pin|allocate)/.test(message))
      return explained('out_of_memory', 'Raise the limit in the address, as with ?memory_limit=4GB');
    if (/^Catalog Error: Table .* does not exist/.test(message)) return explained('table_not_found');
    return explained(
      side === 'target' && /^(Conversion|Constraint) Error|Malformed JSON/.test(message)
        ? ROW_REFUSED
        : 'statement_failed',
    );
  }

  async close(): Promise<void> {
    this.closed = true;
    this.onClose?.();
    this.onClose = undefined;
    await this.running;
    this.connection.closeSync();
  }
}
