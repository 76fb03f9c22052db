import type { DuckDBConnection } from '@duckdb/node-api';
import { fold } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { Link } from '../remote/link.js';
import type { LockMode, Name } from '../sql/ast.js';
import { now } from '../types/calendar.js';
import { storageName, type Table } from './catalog.js';
import { mergeOut, storeRows } from './containers.js';
import type { Database, Node } from './database.js';
import { enforceChecks, validateWrite } from './keys.js';
import { projectForLoad, projectKeys } from './projections.js';
import { demand, may, type Need, type User } from './rights.js';
import { Settings } from './settings.js';
import { Transaction, visibleRows, type Write } from './transaction.js';

/** What a statement has done, where it has not only added the rows that it counts. */
interface Tally {
  made?: number;
  deleted: number;
}

/** One client's settings, transaction and DuckDB connection. */
export class Session {
  readonly settings: Settings;
  readonly loginTime = now();
  transaction?: Transaction;
  /** BEGIN suspends autocommit until the transaction ends. */
  explicit = false;
  lastLoad = { accepted: 0, rejected: 0 };
  currentStatement = '';
  /** The other database, between CONNECT and DISCONNECT. */
  link?: Link;
  /** Only a query may be interrupted inside DuckDB. Other statements take several steps there, and finish them. */
  querying = false;
  /** Aborts when the running statement is cancelled or its client leaves. */
  signal = new AbortController().signal;

  /** Asks its connection to end it. */
  terminate = () => {};

  constructor(
    readonly id: number,
    readonly database: Database,
    readonly duck: DuckDBConnection,
    readonly user: User,
    public label: string,
    readonly node: Node,
    readonly tls: boolean,
  ) {
    this.settings = new Settings(user.name, database.options, (name) => {
      const schema = database.catalog.schemas.get(fold(name));
      return !!schema && !may(user, 'usage', schema);
    });
    database.sessions.add(this);
  }

  /** The session's id as SQL shows it. */
  get name(): string {
    return `${this.node.name}-1:0x${this.id.toString(16)}`;
  }

  begin(): Transaction {
    this.transaction ??= new Transaction();
    return this.transaction;
  }

  commit(): void {
    const writes = [...(this.transaction?.writes ?? [])];
    for (const write of writes) Object.assign(write, { state: 'committed', epoch: this.database.currentEpoch });
    for (const { onCommit } of writes) onCommit?.();
    for (const { table } of writes) mergeOut(table);
    if (writes.some(({ rows }) => rows > 0)) this.database.currentEpoch++;
    this.endTransaction();
  }

  async rollback(): Promise<void> {
    try {
      for (const write of this.transaction?.writes ?? []) await this.undo(write);
    } finally {
      this.endTransaction();
    }
  }

  /**
   * The savepoint stays, and so do the locks.
   * Guess: rolling back to a savepoint keeps the locks taken since.
   */
  async rollbackTo(savepoint: string): Promise<void> {
    const transaction = this.begin();
    for (const write of transaction.release(savepoint)) await this.undo(write);
    transaction.save(savepoint);
  }

  async close(): Promise<void> {
    this.link?.close();
    await this.rollback();
    // Only now, so that a session which is no longer listed holds no locks.
    this.database.sessions.delete(this);
    this.duck.closeSync();
  }

  async lock(table: Table, mode: LockMode, timeoutMs = this.database.options.lockTimeoutMs): Promise<void> {
    await this.database.locks.acquire({ owner: this.begin(), table, mode }, timeoutMs, this.signal);
  }

  /** A user who lacks a right fails at once, without waiting for the lock. */
  async lockTable(name: Name, mode: LockMode, needs: Need[], timeoutMs?: number): Promise<Table> {
    const resolve = () => this.database.catalog.table(name, this.settings.searchPath);
    for (;;) {
      const table = resolve();
      demand(this.user, table, ...needs);
      await this.lock(table, mode, timeoutMs);
      // The name may have passed to another table during the wait.
      if (resolve() === table) return table;
    }
  }

  /** SQL for the rows that a statement starting now sees: at an epoch, or else as READ COMMITTED. */
  visibleRows(table: Table, epoch?: number): string {
    if (table.temporary)
      return visibleRows(
        table,
        (write) =>
          write.session === this.id &&
          (write.state === 'open' || (write.state === 'committed' && table.temporary === 'session')),
      );
    if (epoch !== undefined) return visibleRows(table, (write) => write.epoch !== undefined && write.epoch <= epoch);
    return visibleRows(table, (write) => write.state === 'committed' || Boolean(this.transaction?.writes.has(write)));
  }

  openWrite(table: Table): Write {
    const write: Write = { id: this.database.catalog.nextId(), session: this.id, table, state: 'open', rows: 0 };
    if (this.database.has('epoch-of-statement')) write.shownEpoch = this.database.currentEpoch;
    table.writes.push(write);
    this.begin().writes.add(write);
    return write;
  }

  /** Runs one statement's changes, which count the rows they touch, and undoes them if it fails. */
  async write(table: Table, change: (id: number, tally: Tally) => Promise<number>): Promise<number> {
    projectForLoad(this, table);
    if (table.external) throw new SqlError('0A000', `Cannot modify the external table "${table.name}"`);
    const write = this.openWrite(table);
    try {
      const tally: Tally = { deleted: 0 };
      write.rows = await change(write.id, tally);
      const [costs, made] = [this.database.ledger.account(table), tally.made ?? write.rows];
      costs.rowsWritten += made;
      costs.deleteMarkers += tally.deleted;
      await storeRows(this, write, made);
      await enforceChecks(this, table, table.checks, `made = ${write.id}`);
      this.signal.throwIfAborted();
      projectKeys(this, table, write.rows);
      await validateWrite(this, table);
      return write.rows;
    } catch (error) {
      await this.undo(write);
      throw error;
    }
  }

  private async undo(write: Write): Promise<void> {
    write.state = 'undone';
    write.table.containers = write.table.containers.filter((container) => container.write !== write);
    this.transaction?.writes.delete(write);
    // The rows are invisible already. Deleting them only spares later scans, so a failure here does no harm.
    await this.duck.run(`DELETE FROM ${storageName(write.table)} WHERE made = ${write.id}`).catch(() => {});
  }

  private endTransaction(): void {
    if (this.transaction) this.database.locks.release(this.transaction);
    this.transaction = undefined;
    this.explicit = false;
  }
}
