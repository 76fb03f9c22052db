import { sameName } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { Table } from './catalog.js';

/**
 * One statement's changes to one table. Each stored row names the write that made it (column `made`) and the write
 * that deleted it (`gone`). Rows reach DuckDB at once and these records alone decide who sees them, so a commit is
 * instant, a failed statement is undone by itself, and every epoch stays readable.
 */
export interface Write {
  id: number;
  session: number;
  table: Table;
  state: 'open' | 'committed' | 'undone';
  /** The epoch that its commit closed. */
  epoch?: number;
  /** What its rows show instead, under a quirk. */
  shownEpoch?: number;
  rows: number;
  onCommit?(): void;
}

let lastId = 0;

export class Transaction {
  readonly id = ++lastId;
  readonly writes = new Set<Write>();
  private readonly savepoints: { name: string; earlier: Set<Write> }[] = [];

  /** Hides an older savepoint of the same name until this one is released. */
  save(name: string): void {
    this.savepoints.push({ name, earlier: new Set(this.writes) });
  }

  /** Forgets a savepoint and all later ones, and gives the writes made since. */
  release(name: string): Write[] {
    const index = this.savepoints.findLastIndex((savepoint) => sameName(savepoint.name, name));
    // Guess: the SQLSTATE of an unknown name.
    if (index < 0) throw new SqlError('3B001', `No such savepoint "${name}"`);
    const [savepoint] = this.savepoints.splice(index);
    return [...this.writes].filter((write) => !savepoint?.earlier.has(write));
  }
}

/** SQL that holds for the rows which the chosen writes made and did not delete. Later writes never count. */
export function visibleRows(table: Table, counts: (write: Write) => boolean): string {
  const last = table.writes.findLast(counts)?.id ?? 0;
  const hidden = table.writes.filter((write) => write.id < last && !counts(write)).map(({ id }) => id);
  const seen = (column: string) => `${column} <= ${last}${hidden.length ? ` AND ${column} NOT IN (${hidden})` : ''}`;
  return `${seen('made')} AND (gone IS NULL OR NOT (${seen('gone')}))`;
}
