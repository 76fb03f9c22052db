import type { RowStatement, StreamOptions } from 'snowflake-sdk';
import { quoteName } from '../../database/sql/quoting.js';
import { type Server, silence, traced } from '../../database/wire/server-errors.js';
import type { Row, Session } from '../../spi/session.js';
import { snowflakeError } from './errors.js';
import { type Link, within } from './link.js';
import type { Pool } from './pool.js';

/** A row of a command's answer, by the lower-case names of its columns. */
export type CommandRow = Record<string, string | null | undefined>;

const CHANGES_NO_TABLE = /^(SELECT|SHOW|DESC|DESCRIBE|EXPLAIN|PUT|REMOVE)\s|^(BEGIN|ROLLBACK)$/;

const textOf = (value: unknown) => (value instanceof Date ? value.toISOString() : String(value));

/**
 * Holds one of the account's sessions only for a statement, for a transaction, or after `keep`. So none waits for
 * another while it holds one, and a cap of any size cannot deadlock.
 */
export class SnowflakeSession implements Session {
  /** Names our transactions, by which a later attempt finds one that was left open. */
  label = 'bulkhaul';
  /** It must not wait behind long statements, so it may go one over the cap. */
  urgent = false;
  /** What it writes is read only after a `catchUp`, so the other sessions stay in use. */
  unread = false;
  onClose: (() => void) | undefined;
  private held: Link | undefined;
  private keeps = false;
  private inTransaction = false;
  private running = false;
  private readonly closing = new AbortController();
  private readonly signal: AbortSignal;

  constructor(
    private readonly pool: Pool,
    private readonly server: Server,
    signal?: AbortSignal,
  ) {
    this.signal = AbortSignal.any([this.closing.signal, ...(signal ? [signal] : [])]);
  }

  run(sql: string): Promise<RowStatement> {
    return traced(this.server, sql, () => this.send(sql));
  }

  /** From its next statement until it closes, it stays on one session. Its user must wait for no other meanwhile. */
  keep(): void {
    this.keeps = true;
  }

  /** Sessions that are taken from now on see all that anyone has committed so far, at the cost of a login. */
  catchUp(): void {
    this.pool.outdate();
  }

  private async send(sql: string): Promise<RowStatement> {
    const { pool } = this;
    const link = this.held ?? (await pool.take(this.signal, this.urgent));
    if (sql === 'BEGIN') this.inTransaction = true;
    const holds = (this.inTransaction || this.keeps) && !this.closing.signal.aborted;
    if (holds) this.held = link;
    // A new schema becomes the session's current one, and would change what later names mean.
    if (sql.startsWith('CREATE SCHEMA')) link.usable = false;
    const changes = !this.unread && !CHANGES_NO_TABLE.test(sql);
    this.running = true;
    try {
      const statement = await link.run(sql === 'BEGIN' ? `BEGIN NAME ${quoteName(this.label)}` : sql, this.signal);
      if (changes) pool.outdate(link);
      if (sql === 'COMMIT' || sql === 'ROLLBACK') this.inTransaction = false;
      return statement;
    } catch (error) {
      // It may have taken effect all the same, or have failed over another's change that this session cannot see.
      if (changes) pool.outdate();
      throw error;
    } finally {
      this.running = false;
      const done = this.held === link && !this.inTransaction && !this.keeps;
      if (done) this.held = undefined;
      if (done || !holds) await pool.giveBack(link);
    }
  }

  /** Gives the rows in groups, as they arrive. */
  async *fetch(statement: RowStatement, options?: StreamOptions): AsyncGenerator<Row[]> {
    const { server, signal } = this;
    const stream = statement.streamRows(options);
    const rows = stream[Symbol.asyncIterator]();
    const late = () => silence(server, server.timeoutMs);
    let count = 0;
    try {
      for (;;) {
        const next = await within(rows.next(), server.timeoutMs, late, signal);
        if (next.done) break;
        const group: unknown[][] = [next.value];
        while (stream.readableLength > 0) group.push(stream.read());
        count += group.length;
        yield group.map((row) => row.map((value) => (value === null ? null : textOf(value))));
      }
      if (count < statement.getNumRows()) throw new Error('the result ended early');
    } catch (error) {
      signal.throwIfAborted();
      throw snowflakeError(error, server);
    } finally {
      stream.on('error', () => {}).destroy();
    }
  }

  async query(sql: string): Promise<Row[]> {
    return (await this.all(sql)).rows;
  }

  /** For commands, whose columns are known by name. Their times come in ISO form, whatever formats the account has set. */
  async records(sql: string): Promise<CommandRow[]> {
    const { statement, rows } = await this.all(sql, { fetchAsString: ['Number'] });
    const names = (statement.getColumns() ?? []).map((column) => column.getName().toLowerCase());
    return rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[at]])));
  }

  async execute(sql: string): Promise<number> {
    return Math.max((await this.run(sql)).getNumUpdatedRows() ?? 0, 0);
  }

  async close(): Promise<void> {
    const { held, inTransaction, running, onClose } = this;
    this.held = this.onClose = undefined;
    this.closing.abort(snowflakeError(new Error('the session was closed'), this.server));
    onClose?.();
    if (held) await (inTransaction || running ? this.pool.end(held, inTransaction) : this.pool.giveBack(held));
  }

  private all(sql: string, options?: StreamOptions): Promise<{ statement: RowStatement; rows: Row[] }> {
    const read = async () => {
      const statement = await this.send(sql);
      const groups: Row[][] = [];
      for await (const group of this.fetch(statement, options)) groups.push(group);
      return { statement, rows: groups.flat() };
    };
    return traced(this.server, sql, read, ({ rows }) => rows);
  }
}
