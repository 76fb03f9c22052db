import type { DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { BulkhaulError, messageOf } from '../../core/errors.js';
import type { Row, Session } from '../../tables/database.js';
import type { Server } from '../../tables/server-errors.js';

export class DuckSession implements Session {
  private running: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly connection: DuckDBConnection,
    private readonly server: Server,
    private readonly signal: AbortSignal | undefined,
  ) {}

  static async open(instance: DuckDBInstance, server: Server, signal?: AbortSignal): Promise<DuckSession> {
    signal?.throwIfAborted();
    const connection = await instance.connect();
    await connection.run("SET TimeZone = 'UTC'");
    return new DuckSession(connection, server, signal);
  }

  /** Every call into DuckDB goes through here, so that an abort interrupts it and an error is explained. */
  async call<T>(work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const { signal } = this;
    signal?.throwIfAborted();
    // An interrupt that comes before the statement has started is forgotten, so it is repeated.
    const watch = signal && setInterval(() => signal.aborted && this.connection.interrupt(), 50);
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
    const reader = await this.call((connection) => connection.runAndReadAll(sql));
    return reader.getRows().map((row) => row.map((value) => (value === null ? null : String(value))));
  }

  async execute(sql: string): Promise<number> {
    return (await this.call((connection) => connection.run(sql))).rowsChanged;
  }

  explain(error: unknown): BulkhaulError {
    // What follows the first blank line is an excerpt of our statement, or general advice.
    const [message = ''] = messageOf(error).split('\n\n');
    const { shown, side } = this.server;
    const explained = (code: string, remedy?: string) =>
      new BulkhaulError(`${shown}: ${message}`, { code, side, remedy, cause: error });
    if (message.startsWith('Out of Memory')) {
      return explained('out_of_memory', 'Lower --parallel, or add ?memory_limit=2GB to the address');
    }
    if (/^Catalog Error: Table .* does not exist/.test(message)) return explained('table_not_found');
    return explained(/^(Conversion|Constraint) Error/.test(message) ? 'bad_value' : 'statement_failed');
  }

  async close(): Promise<void> {
    await this.running;
    this.connection.closeSync();
  }
}
