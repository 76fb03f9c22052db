// The writes to the history that wait for one another, so that many share one wait for the disk.

import type Database from 'libsql';
import { remembered } from '../core/promises.js';
import { type BackgroundDatabase, openInBackground } from './database.js';

export type Write = [sql: string, values: unknown[]];

/** How long a note may wait for a save to go with. */
const NOTE_MS = 100;

export class Notes {
  /** By the row that they write. Each gives the values that are current when it is written. */
  private waiting = new Map<unknown, () => Write[]>();
  private readonly statements = new Map<string, Database.Statement>();
  private timer: NodeJS.Timeout | undefined;
  private next: Promise<void> | undefined;
  private last: Promise<unknown> | undefined;
  private closed = false;
  private background: BackgroundDatabase | undefined;
  private readonly connect = remembered(async () => {
    this.background = await openInBackground(this.folder, this.kinds);
    return this.background;
  });

  /** `kinds` are all the statements that notes use. */
  constructor(
    private readonly database: Database.Database,
    private readonly folder: string,
    private readonly kinds: string[],
  ) {}

  add(row: unknown, writes: () => Write[]): void {
    this.waiting.set(row, writes);
    this.timer ??= setTimeout(() => this.flush(), NOTE_MS).unref();
  }

  /** Writes the notes and these rows, all or none. Only the notes are tried again after a failure. */
  save(rows: [row: unknown, writes: Write[]][] = []): void {
    for (const [row] of rows) this.waiting.delete(row);
    const writes = [...writesOf(this.waiting), ...rows.flatMap(([, each]) => each)];
    this.database
      .transaction(() => {
        for (const [sql, values] of writes) this.prepared(sql).run(values);
      })
      .immediate();
    this.take();
  }

  /** Resolves once the notes so far are on the disk. Meanwhile the main thread goes on with other tables. */
  saveSoon(): Promise<void> {
    this.next ??= this.saveAfter(this.last);
    this.last = this.next.catch(() => {});
    return this.next;
  }

  close(): void {
    this.closed = true;
    this.flush();
    this.background?.close();
  }

  private async saveAfter(earlier: Promise<unknown> | undefined): Promise<void> {
    const [background] = await Promise.all([this.connect(), earlier]).finally(() => {
      this.next = undefined;
    });
    // On a closed connection libsql ends the process. The close has written the notes.
    if (this.closed) return background.close();
    const taken = this.take();
    await background.commit(writesOf(taken)).catch((error) => {
      this.waiting = new Map([...taken, ...this.waiting]);
      throw error;
    });
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      if (this.waiting.size > 0) this.save();
    } catch {
      // They go with the next save, which tells of its failure.
    }
  }

  private take(): Notes['waiting'] {
    const taken = this.waiting;
    this.waiting = new Map();
    clearTimeout(this.timer);
    this.timer = undefined;
    return taken;
  }

  private prepared(sql: string): Database.Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}

const writesOf = (notes: Map<unknown, () => Write[]>) => [...notes.values()].flatMap((writes) => writes());
