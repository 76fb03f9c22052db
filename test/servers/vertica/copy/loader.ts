import { type DuckDBAppender, DuckDBDataChunk } from '@duckdb/node-api';
import { type Cells, STORAGE_TYPES, storageType, toStorage } from '../engine/storage-types.js';
import { SqlError } from '../errors.js';
import type { Copy } from '../sql/ast.js';
import { INT, type SqlType, type Value } from '../types/types.js';

/** One field of the input, and the column of the DuckDB table that receives it. */
export interface Field {
  name: string;
  type: SqlType;
  notNull: boolean;
  hex?: boolean;
  /** A flex table's `__raw__`. */
  isMap?: boolean;
  slot: number;
}

export interface Destination {
  appender: DuckDBAppender;
  /** The table's columns after `made` and `gone`. */
  types: SqlType[];
  writeId: number;
}

export interface Reject {
  row: number;
  record: string;
  message: string;
}

/** A load's failure for its rejected rows. */
export class LoadRefused extends SqlError {}

const CHUNK_ROWS = 2048;
const CHUNK_BYTES = 4 << 20;

/** Reads one file or batch of input, and hands its records to a loader. */
export interface Format {
  push(data: Buffer): void;
  flush(): void;
}

/** Turns records into stored rows, holding at most one chunk of them. */
export class Loader {
  accepted = 0;
  rejected = 0;
  /** The text of the record at hand, where its format has one. */
  record = '';
  private rejects: Reject[] = [];
  private rowNumber = 0;
  private chunkRows = 0;
  private chunkBytes = 0;
  private columns: Cells[];

  private readonly chunk: DuckDBDataChunk;

  constructor(
    readonly copy: Copy,
    readonly fields: Field[],
    private readonly destination: Destination,
  ) {
    this.columns = fields.map(() => []);
    this.chunk = DuckDBDataChunk.create(
      [INT, INT, ...destination.types].map((type) => STORAGE_TYPES[storageType(type)]),
    );
  }

  /** Ends a batch, and gives the rows it rejected if the statement asked for them. */
  endBatch(): Reject[] {
    this.store();
    return this.rejects.splice(0);
  }

  /** Passes over a record that is neither loaded nor rejected, but counted. */
  skip(): void {
    this.rowNumber++;
  }

  /**
   * Takes a record, or rejects it if a field has no value. The next row overwrites what a rejected one left.
   * Guess: NULL for a NOT NULL column rejects the row.
   */
  offer(bytes: number, read: (field: number) => Value | null): void {
    const { fields, columns, chunkRows } = this;
    let i = 0;
    try {
      for (; i < fields.length; i++) {
        const value = read(i);
        if (value === null && fields[i]?.notNull)
          throw new SqlError('22004', 'Cannot set a NOT NULL column to a NULL value');
        (columns[i] as Cells)[chunkRows] = value;
      }
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      this.reject(`${error.message}${error.code === '22001' ? ',' : ' for'} column ${i + 1} (${fields[i]?.name})`);
      return;
    }
    this.rowNumber++;
    this.accepted++;
    this.chunkBytes += bytes;
    if (++this.chunkRows === CHUNK_ROWS || this.chunkBytes > CHUNK_BYTES) this.store();
  }

  reject(reason: string): void {
    this.rowNumber++;
    const { abortOnError, rejectMax, returnRejected, rejectedFile, exceptionsFile } = this.copy;
    const message = `COPY: Input record ${this.rowNumber} has been rejected (${reason})`;
    this.rejected++;
    if (abortOnError) throw new LoadRefused('22V04', message, 2035);
    // Guess: REJECTMAX n fails at the nth reject.
    if (rejectMax && this.rejected >= rejectMax)
      throw new LoadRefused('22V04', `COPY: [${this.rejected}] records have been rejected`, 7293);
    if (returnRejected || rejectedFile || exceptionsFile)
      this.rejects.push({ row: this.rowNumber, record: this.record, message });
  }

  private store(): void {
    const { chunk, chunkRows, destination } = this;
    if (chunkRows === 0) return;
    const nulls: Cells = new Array(chunkRows).fill(null);
    const stored = [
      new Array(chunkRows).fill(BigInt(destination.writeId)),
      nulls,
      ...destination.types.map(() => nulls),
    ];
    for (const [i, { slot, type }] of this.fields.entries())
      stored[slot + 2] = toStorage((this.columns[i] as Cells).slice(0, chunkRows), type);
    chunk.reset();
    chunk.setColumns(stored);
    destination.appender.appendDataChunk(chunk);
    this.columns = this.fields.map(() => []);
    this.chunkRows = 0;
    this.chunkBytes = 0;
  }
}
