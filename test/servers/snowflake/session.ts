import { randomUUID } from 'node:crypto';
import { cancelled, missing, SqlError } from './errors.js';
import type { Fault, FaultOptions } from './faults.js';
import type { DeclaredKeys } from './keys.js';
import type { Attached, Policy } from './policies.js';
import type { Quirk } from './quirks.js';
import { type Staleness, staleOthers } from './staleness.js';
import { quote, type Result, type Store } from './store.js';
import type { Options, Token } from './tokens.js';
import { collate, INTEGER, TEXT, type Type } from './types.js';
import type { Parameters } from './values.js';

export interface Column {
  name: string;
  type: Type;
  nullable: boolean;
  default?: Token[];
  collation?: string;
  identity?: boolean;
}
export interface Named {
  id: number;
  path: string[];
  /** The session that alone sees a temporary object. */
  owner?: Session;
}
export interface Table extends Named {
  columns: Column[];
  keys: DeclaredKeys;
  transient: boolean;
  /** The role that made it, and those that were granted SELECT. */
  role: string;
  readers: string[];
  comment?: string;
  created: Date;
  /** When ALTER TABLE last changed it. */
  altered?: Date;
  /** Load history: a file's name and ETag, and the transaction that loaded it. */
  loaded: Map<string, number>;
  lock?: Transaction;
  policies?: Attached[];
}
export interface Stage extends Named {
  url?: string;
  endpoint?: string;
  format?: Token;
}
interface Objects {
  Table: Table;
  Stage: Stage;
  'File format': Named & { options: Options };
}
export interface Transaction {
  id: number;
  name: string;
  touched: Set<Table>;
  ended: Promise<void>;
  end(): void;
}
export interface Account {
  store: Store;
  directory: string;
  /** The warehouses that exist. */
  warehouses: string[];
  quirks: Quirk[];
  /** The roles without CREATE SCHEMA on the database. */
  deniedSchemas: Set<string>;
  schemas: string[][];
  objects: { [Kind in keyof Objects]: Objects[Kind][] };
  openTransactions: Set<number>;
  sessions: Session[];
  policies: Policy[];
  nextId(): number;
  /** The bytes of an external object. */
  readExternal?(url: string): Promise<Buffer | undefined>;
  /** The whole URLs of the objects whose URL starts with the prefix. */
  listExternal?(prefix: string): Promise<string[]>;
}
export interface SessionRecord {
  id: number;
  user: string;
  authenticator: string;
  warehouse?: string;
  role: string;
  queryTag: string;
  open: boolean;
  statements: string[];
}
export interface Execution {
  session: Session;
  signal: AbortSignal;
  claim(action: FaultOptions['action']): Fault | undefined;
}

const DEFAULTS: Parameters = {
  TIMEZONE: 'America/Los_Angeles',
  QUERY_TAG: '',
  AUTOCOMMIT: 'TRUE',
  LOCK_TIMEOUT: '43200',
  STATEMENT_TIMEOUT_IN_SECONDS: '172800',
  ABORT_DETACHED_QUERY: 'FALSE',
  CLIENT_SESSION_KEEP_ALIVE: 'FALSE',
  ROWS_PER_RESULTSET: '0',
  USE_CACHED_RESULT: 'TRUE',
  ERROR_ON_NONDETERMINISTIC_MERGE: 'TRUE',
  ERROR_ON_NONDETERMINISTIC_UPDATE: 'FALSE',
  QUOTED_IDENTIFIERS_IGNORE_CASE: 'FALSE',
  TRANSACTION_ABORT_ON_ERROR: 'FALSE',
  TIMESTAMP_TYPE_MAPPING: 'TIMESTAMP_NTZ',
  BINARY_INPUT_FORMAT: 'HEX',
  BINARY_OUTPUT_FORMAT: 'HEX',
  DATE_INPUT_FORMAT: 'AUTO',
  TIME_INPUT_FORMAT: 'AUTO',
  TIMESTAMP_INPUT_FORMAT: 'AUTO',
  DATE_OUTPUT_FORMAT: 'YYYY-MM-DD',
  TIME_OUTPUT_FORMAT: 'HH24:MI:SS',
  TIMESTAMP_OUTPUT_FORMAT: 'YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM',
  TIMESTAMP_NTZ_OUTPUT_FORMAT: 'YYYY-MM-DD HH24:MI:SS.FF3',
  TIMESTAMP_LTZ_OUTPUT_FORMAT: '',
  TIMESTAMP_TZ_OUTPUT_FORMAT: '',
};
export const defaultParameters = () => ({ ...DEFAULTS });
export const samePath = (a: string[], b: string[]) => a.length === b.length && a.every((part, i) => part === b[i]);

/** A result made in JavaScript. A heading that starts with # is a number's. */
export const report = (headings: string[], rows: unknown[][], statementTypeId?: number): Result => ({
  columns: headings.map((name) => ({ name: name.replace('#', ''), type: name[0] === '#' ? INTEGER : TEXT })),
  rows: rows.map((row) => headings.map((_, i) => (row[i] == null ? null : String(row[i])))),
  statementTypeId,
});
export const status = (text = 'Statement executed successfully.') => report(['status'], [[text]], 0x6000);

export function untilAborted(promise: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return reject(cancelled());
    signal.addEventListener('abort', () => reject(cancelled()));
    promise.then(resolve, reject);
  });
}

/** Stored rows name the transactions that made and removed them, which gives READ COMMITTED on one connection. */
export class Session {
  readonly parameters = defaultParameters();
  readonly running = new Map<string, AbortController>();
  transaction?: Transaction;
  database?: string;
  schema?: string;
  stale?: Staleness;

  constructor(
    readonly account: Account,
    readonly record: SessionRecord,
  ) {}

  qualify(name: string[], length = 3): string[] {
    const path = [...[this.database, this.schema].slice(0, length - name.length), ...name];
    if (path.includes(undefined))
      throw new SqlError(
        '090105',
        '22000',
        `This session does not have a current ${path[0] ? 'schema' : 'database'}. Use a qualified name.`,
      );
    return path;
  }

  find<Kind extends keyof Objects>(kind: Kind, name: string[]): Objects[Kind] | undefined {
    const path = this.qualify(name);
    const unseen = (object: Named) =>
      this.stale?.tables.has(object as Table) && !this.stale.tables.get(object as Table);
    const named = this.account.objects[kind].filter((object) => samePath(object.path, path) && !unseen(object));
    return named.find(({ owner }) => owner === this) ?? named.find(({ owner }) => !owner);
  }

  get<Kind extends keyof Objects>(kind: Kind, name: string[]): Objects[Kind] {
    const found = this.find(kind, name);
    if (!found) throw missing(kind, this.qualify(name).join('.'));
    return found;
  }

  needWarehouse(): void {
    if (!this.record.warehouse)
      throw new SqlError(
        '000606',
        '57P03',
        "No active warehouse selected in the current session.  Select an active warehouse with the 'use warehouse' command.",
      );
  }

  /** A subquery for the rows of the table that this session sees. */
  view(table: Table, withRowId = false): string {
    const unseen = this.stale?.transactions.get(table) ?? [];
    const others = [-1, ...this.account.openTransactions, ...unseen].filter((id) => id !== this.transaction?.id);
    const columns = table.columns.map(
      ({ name, collation }, i) => `c${i}${collation ? ` ${collate(collation)}` : ''} AS ${quote(name)}`,
    );
    return `(SELECT ${columns}${withRowId ? ', rowid AS "row id"' : ''} FROM t${table.id}
      WHERE made NOT IN (${others}) AND removed IN (0, ${others}))`;
  }

  atomically<T>(work: () => Promise<T>): Promise<T> {
    return this.account.store.atomically(this.parameters, work);
  }

  begin(name: string = randomUUID()): void {
    if (this.transaction) return;
    let end: () => void;
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.transaction = { id: this.account.nextId(), name, touched: new Set(), ended, end };
    this.account.openTransactions.add(this.transaction.id);
  }

  /** Must run inside `atomically`. */
  async finish(outcome: 'COMMIT' | 'ROLLBACK'): Promise<void> {
    if (!this.transaction) return;
    const { id, touched, end } = this.transaction;
    const { store, quirks, openTransactions } = this.account;
    for (const table of touched) {
      const name = `t${table.id}`;
      if (outcome === 'COMMIT')
        for (const { transactions } of staleOthers(this))
          transactions.set(table, [...(transactions.get(table) ?? []), id]);
      else
        await store.run(`DELETE FROM ${name} WHERE made = ${id}; UPDATE ${name} SET removed = 0 WHERE removed = ${id}`);
      if (outcome === 'ROLLBACK' && !quirks.includes('rollback-keeps-history'))
        for (const [file, loader] of table.loaded) if (loader === id) table.loaded.delete(file);
      if (table.lock?.id === id) table.lock = undefined;
    }
    openTransactions.delete(id);
    this.transaction = undefined;
    end();
  }

  /**
   * Changes a table in the open transaction, or else in one of its own.
   * UPDATE, DELETE, MERGE, TRUNCATE and INSERT OVERWRITE lock the table.
   */
  async write<T>(table: Table, locking: boolean, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    let deadline: number;
    for (;;) {
      const outcome = await this.atomically(async () => {
        if (signal.aborted) throw cancelled();
        if (!this.account.objects.Table.includes(table)) throw missing('Table', table.path.join('.'));
        if (locking && table.lock && table.lock !== this.transaction) return { holder: table.lock };
        const own = !this.transaction && this.parameters.AUTOCOMMIT.toUpperCase() === 'TRUE';
        this.begin();
        // A statement that locks a table changes its latest rows.
        if (locking) this.stale?.transactions.delete(table);
        try {
          const result = await work();
          this.transaction.touched.add(table);
          if (locking) table.lock = this.transaction;
          return { result };
        } finally {
          if (own) await this.finish('COMMIT');
        }
      });
      if (!outcome.holder) return outcome.result;
      deadline ??= Date.now() + Number(this.parameters.LOCK_TIMEOUT) * 1000;
      if (Date.now() >= deadline)
        throw new SqlError(
          '000625',
          '57014',
          `Statement has locked table '${table.path[2]}' in transaction ${outcome.holder.id} and this lock has not yet been released.`,
        );
      const timeout = new Promise((resolve) => setTimeout(resolve, Math.min(deadline - Date.now(), 60_000)).unref());
      await untilAborted(Promise.race([outcome.holder.ended, timeout]), signal);
    }
  }

  async close(): Promise<void> {
    if (!this.record.open) return;
    this.record.open = false;
    for (const controller of this.running.values()) controller.abort();
    await this.atomically(() => this.finish('ROLLBACK'));
  }
}
