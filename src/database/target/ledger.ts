import { BulkhaulError, checkVersion, ifDenied, passingError } from '../../core/errors.js';
import type { Receipt } from '../../spi/batch.js';
import type { StoredCursor } from '../../spi/cursor.js';
import type { Delivery, QualifiedName } from '../../spi/plan.js';
import type { Changes } from '../../spi/report.js';
import type { Session } from '../../spi/session.js';
import { findTable } from '../catalogue.js';
import type { TargetDatabase } from '../database.js';
import { newName } from '../sql/dialect.js';
import { quoteTable, showTable } from '../sql/quoting.js';
import { ROW_REFUSED } from '../wire/server-errors.js';

const VERSION = 1;

/** The log has `cursorKey` under the name `feed`. */
type LoggedEvent = LogEvent & { feed?: string };
/** Leaves room in an entry for one more file with the longest of names. */
const LIST_BYTES = 10_000;

export interface Published extends StoredCursor {
  /** The first release stored none of the rest. */
  mode?: string | undefined;
  /** The digest of the `columns` entries that say what it filled. */
  filled?: string | undefined;
  changes?: Changes | undefined;
  /** Of a publish that created its table: the table's id, and the columns whose type `--type` gave. */
  tableId?: string | undefined;
  given?: string[] | undefined;
  /** The columns that it filled with hashes, and the id of their key. */
  hashed?: { names: string[]; keyId: string } | undefined;
}

/** Names of the target's columns. */
export interface Filled {
  filled: string[];
  /** The source has lost these, and its rows get NULL in them. */
  cleared: string[];
}

export type LogEvent =
  /** A load has taken the table, and may have made these others. */
  | { kind: 'claim'; tables: QualifiedName[] }
  /** In place of a table of receipts. It counts until the next claim. */
  | { kind: 'receipt'; receipt: Receipt }
  /** Some of a load's files. They count once that load is published. */
  | ({ kind: 'files' } & Delivery)
  /** Some of the names that a digest stands for. */
  | ({ kind: 'columns'; digest: string } & Filled)
  /** Some columns of the table with this id whose width we chose, and may change. */
  | { kind: 'sized'; tableId: string; names: string[] }
  | ({ kind: 'publish' } & Published)
  /** A rename cannot commit together with an entry, so it counts as a publish once the target has this id. */
  | ({ kind: 'rename' } & Published);

export type LogEntry = LogEvent & { seq: number; load: string };

/** Divides a list so that each part fits the log's column. */
export function inEntries<T>(items: T[]): T[][] {
  const parts: T[][] = [];
  for (let next = 0; next < items.length; ) {
    const from = next;
    for (let bytes = 0; next < items.length && bytes < LIST_BYTES; )
      bytes += Buffer.byteLength(JSON.stringify(items[next++])) + 1;
    parts.push(items.slice(from, next));
  }
  return parts;
}

export const fileEvents = ({ files, ...rest }: Delivery): LogEvent[] =>
  inEntries(files).map((some) => ({ kind: 'files', ...rest, files: some }));

/** One table's entries, oldest first. */
export class History {
  private added = 0;

  constructor(
    private readonly entries: LogEntry[],
    private readonly tableId: string | undefined,
  ) {}

  get publishes(): (LogEntry & Published)[] {
    return this.entries.flatMap((entry) =>
      entry.kind === 'publish' || (entry.kind === 'rename' && entry.tableId === this.tableId) ? entry : [],
    );
  }

  /** The number for one more entry. */
  nextSeq(): number {
    return (this.entries.at(-1)?.seq ?? 0) + ++this.added;
  }

  get lastPublishId(): string {
    return this.publishes.at(-1)?.load ?? '';
  }

  get owner() {
    return this.entries.findLast((entry) => entry.kind === 'claim');
  }

  get receipts(): Receipt[] {
    const since = this.owner?.seq ?? 0;
    return this.entries.flatMap((entry) => (entry.kind === 'receipt' && entry.seq > since ? entry.receipt : []));
  }

  get sized(): string[] {
    return this.entries.flatMap((entry) =>
      entry.kind === 'sized' && entry.tableId === this.tableId ? entry.names : [],
    );
  }

  /** The last publish that created a table of this name. */
  get creation(): Published | undefined {
    return this.publishes.findLast(({ tableId }) => tableId);
  }

  publishOf(load: string): Published | undefined {
    return this.publishes.find((entry) => entry.load === load);
  }

  private get sinceFresh(): (LogEntry & Published)[] {
    const { publishes } = this;
    const start = publishes.findLastIndex(({ fresh }) => fresh);
    return publishes.slice(Math.max(start, 0));
  }

  /** The publishes since the table was last filled afresh, each with its columns where it stored them. */
  get loads(): (Published & { columns: Filled | undefined })[] {
    const { sinceFresh } = this;
    const digests = new Set(sinceFresh.map(({ filled }) => filled));
    const known = new Map([...digests].map((digest) => [digest, this.columnsOf(digest)]));
    return sinceFresh.map((entry) => ({ ...entry, columns: known.get(entry.filled) }));
  }

  columnsOf(digest: string | undefined): Filled | undefined {
    const parts = this.entries.flatMap((entry) => (entry.kind === 'columns' && entry.digest === digest ? entry : []));
    if (parts.length === 0) return undefined;
    return { filled: parts.flatMap(({ filled }) => filled), cleared: parts.flatMap(({ cleared }) => cleared) };
  }

  /** Those since the table was last filled afresh. */
  get deliveries(): Delivery[] {
    const loads = new Set(this.sinceFresh.map(({ load }) => load));
    return this.entries.flatMap((entry) => (entry.kind === 'files' && loads.has(entry.load) ? entry : []));
  }

  cursor(cursorKey: string): string | undefined {
    const last = this.publishes.findLast((entry) => entry.cursorKey === cursorKey || entry.fresh);
    return last?.cursorKey === cursorKey ? last.cursor : undefined;
  }
}

/**
 * The table `bulkhaul_log`, which is the target's own record of who loads each table and what was published.
 * Entries are only ever added, each under the next number, so of two runs that act on what they read, one fails.
 */
export class Ledger {
  private readonly table: QualifiedName;
  private readonly subject: string;
  /** Whether the table has been seen, and with it its schema. */
  found = false;

  constructor(
    private readonly database: TargetDatabase,
    private readonly target: QualifiedName,
    workSchema: string,
  ) {
    this.table = { ...target, schema: workSchema, name: newName('bulkhaul_log', database.dialect) };
    this.subject = database.dialect.ignoresCase ? showTable(target).toLowerCase() : showTable(target);
  }

  /** The name under which a live run holds the target. */
  get lockName(): string {
    return this.subject;
  }

  async create(session: Session): Promise<void> {
    if (await this.exists(session)) return;
    const layout = this.database.dialect.laidOutBy?.(['target', 'seq']) ?? '';
    const sql = `CREATE TABLE ${quoteTable(this.table)} (target VARCHAR(1000) NOT NULL, seq BIGINT NOT NULL,
      version INT NOT NULL, load_id VARCHAR(64) NOT NULL, run VARCHAR(64) NOT NULL, logged_at TIMESTAMPTZ NOT NULL,
      event VARCHAR(16000) NOT NULL, PRIMARY KEY (target, seq)${this.database.dialect.enforcedKey ?? ''}) ${layout}`.trim();
    await session.execute(sql).catch(async (error) => {
      // A run for another table may have made it just now.
      if (!(await this.exists(session))) throw error;
    });
  }

  async read(session: Session): Promise<History> {
    const sql = `SELECT version, seq, load_id, event FROM ${quoteTable(this.table)}
      WHERE target = ${this.database.dialect.string(this.subject)} AND seq > 0 ORDER BY seq`;
    const rows = (await this.exists(session)) ? await session.query(sql).catch(this.explainRights) : [];
    for (const [version] of rows) checkVersion(showTable(this.table), Number(version), VERSION);
    const entries = rows.map(([, seq, load, text]) => {
      const { feed, ...event }: LoggedEvent = JSON.parse(String(text));
      return { ...event, cursorKey: feed, seq: Number(seq), load } as LogEntry;
    });
    const needsId = entries.some(({ kind }) => kind === 'rename' || kind === 'sized');
    return new History(entries, needsId ? await this.database.tableId(session, this.target) : undefined);
  }

  /** Part of the session's transaction. */
  async add(session: Session, seq: number, ids: { load: string; run: string }, event: LogEvent): Promise<void> {
    const { string } = this.database.dialect;
    const taken = await this.database.claims
      .takeNumber?.(session, this.table, this.subject, seq)
      .catch(this.explainRights);
    if (taken === false) throw lostRace();
    const logged = 'cursorKey' in event ? { ...event, cursorKey: undefined, feed: event.cursorKey } : event;
    const values = [string(this.subject), seq, VERSION, string(ids.load), string(ids.run)];
    const sql = `INSERT INTO ${quoteTable(this.table)} VALUES (${values.join(', ')}, CURRENT_TIMESTAMP, ${string(JSON.stringify(logged))})`;
    await session.execute(sql).catch(asLostRace).catch(this.explainRights);
  }

  private readonly explainRights = (error: unknown): never => {
    const rights = this.database.claims.takeNumber ? 'SELECT, INSERT and UPDATE' : 'SELECT and INSERT';
    return ifDenied(`Grant the user ${rights} on ${showTable(this.table)}, or check --work-schema`)(error);
  };

  private async exists(session: Session): Promise<boolean> {
    const { database, table } = this;
    this.found ||= !!(await (database.hasTable?.(session, table) ?? findTable(database, session, table, false)));
    return this.found;
  }
}

/** Our own key was taken first, perhaps by an attempt that we took for dead. A retry looks at what happened. */
export function asLostRace(error: unknown): never {
  if (!(error instanceof BulkhaulError) || error.code !== ROW_REFUSED) throw error;
  throw lostRace(error);
}

function lostRace(cause?: unknown): BulkhaulError {
  return passingError('target', 'lost_race', 'Another session got there first', undefined, cause);
}
