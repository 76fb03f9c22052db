// What `bulkhaul_log` says of one table.
import type { Receipt } from '../../spi/batch.js';
import type { StoredCursor } from '../../spi/cursor.js';
import type { Delivery, QualifiedName } from '../../spi/plan.js';
import type { Changes } from '../../spi/report.js';
import type { LandingEvidence } from '../column-store.js';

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
  | ({ kind: 'rename' } & Published)
  /** Comes before a statement that commits by itself, and counts as a publish if that has landed. */
  | ({ kind: 'intent'; evidence: LandingEvidence } & Published)
  /** Whether the intent just before it landed. Nothing else is added until this is. */
  | { kind: 'settled'; landed: boolean };

export type LogEntry = LogEvent & { seq: number; load: string; run: string };

export type Intent = LogEntry & { kind: 'intent' };

/** The intent whose outcome is not yet in the log. */
export function pendingOf(entries: LogEntry[]): Intent | undefined {
  const last = entries.at(-1);
  return last?.kind === 'intent' ? last : undefined;
}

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
    /** Known only where an entry depends on it. */
    readonly tableId: string | undefined,
    /** What the target shows of a pending intent. */
    private readonly hasLanded = false,
  ) {}

  get publishes(): (LogEntry & Published)[] {
    return this.entries.flatMap((entry, at) => {
      if (entry.kind === 'intent') return this.landed(at) ? entry : [];
      return entry.kind === 'publish' || (entry.kind === 'rename' && entry.tableId === this.tableId) ? entry : [];
    });
  }

  private landed(intent: number): boolean {
    const next = this.entries[intent + 1];
    return next?.kind === 'settled' ? next.landed : this.hasLanded;
  }

  /** Its last entry announces a statement, which may publish without another. */
  get mayChangeUnseen(): boolean {
    const last = this.entries.at(-1);
    return !!pendingOf(this.entries) || (last?.kind === 'rename' && last.tableId !== this.tableId);
  }

  /** The number for one more entry. */
  nextSeq(): number {
    return (this.entries.at(-1)?.seq ?? 0) + ++this.added;
  }

  /** The number that was given last. */
  get lastSeq(): number {
    return (this.entries.at(-1)?.seq ?? 0) + this.added;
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
    // A load whose intent came to nothing has listed its files again.
    const voided = new Map(
      this.entries.flatMap((entry) => (entry.kind === 'settled' && !entry.landed ? [[entry.load, entry.seq]] : [])),
    );
    const counts = ({ load, seq }: LogEntry) => loads.has(load) && seq > (voided.get(load) ?? 0);
    return this.entries.flatMap((entry) => (entry.kind === 'files' && counts(entry) ? entry : []));
  }

  cursor(cursorKey: string): string | undefined {
    const last = this.publishes.findLast((entry) => entry.cursorKey === cursorKey || entry.fresh);
    return last?.cursorKey === cursorKey ? last.cursor : undefined;
  }
}
