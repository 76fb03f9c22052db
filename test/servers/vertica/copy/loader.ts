import { type DuckDBAppender, DuckDBDataChunk } from '@duckdb/node-api';
import { type Cells, STORAGE_TYPES, storageType, toStorage } from '../engine/storage-types.js';
import { SqlError } from '../errors.js';
import type { Copy } from '../sql/ast.js';
import { fitWidth, type Overflow, parseHex, parserFor, type Style } from '../types/text.js';
import { INT, isBinary, type SqlType, type Value } from '../types/types.js';
import { DelimitedParser } from './delimited.js';

/** One field of the input, and the column of the DuckDB table that receives it. */
export interface Field {
  name: string;
  type: SqlType;
  notNull: boolean;
  hex?: boolean;
  slot: number;
}

export interface Destination {
  appender: DuckDBAppender;
  /** The table's columns after `made` and `gone`. */
  types: SqlType[];
  writeId: number;
}

const CHUNK_ROWS = 2048;
const CHUNK_BYTES = 4 << 20;
const ZERO_DATE = /^0000-00-00/;

function fieldParser({ type, hex }: Field, style: Style, overflow: Overflow): (text: string) => Value {
  if (isBinary(type)) return (text) => fitWidth(hex ? parseHex(text) : text, type, overflow);
  const parse = parserFor(type, style, overflow);
  // COPY alone takes MySQL's zero date, and turns it into a real one.
  return type.kind === 'date' ? (text) => parse(ZERO_DATE.test(text) ? '0001-01-01 BC' : text) : parse;
}

/** Turns COPY input into stored rows, holding at most one chunk of them. */
export class Loader {
  accepted = 0;
  rejected = 0;
  private rejectedRows: number[] = [];
  private rowNumber = 0;
  private chunkRows = 0;
  private chunkBytes = 0;
  private columns: Cells[];
  private readonly parser: DelimitedParser;
  private readonly parsers: ((text: string) => Value)[];
  private readonly chunk: DuckDBDataChunk;

  constructor(
    private readonly copy: Copy,
    private readonly fields: Field[],
    style: Style,
    private readonly destination: Destination,
  ) {
    this.parser = new DelimitedParser(copy.dialect, (record) => this.load(record));
    this.parsers = fields.map((field) => fieldParser(field, style, copy.enforceLength ? 'refuse' : 'cut'));
    this.columns = fields.map(() => []);
    this.chunk = DuckDBDataChunk.create(
      [INT, INT, ...destination.types].map((type) => STORAGE_TYPES[storageType(type)]),
    );
  }

  push(data: Buffer): void {
    this.parser.push(data.toString('latin1'));
  }

  /** Ends a batch, and gives the numbers of the rows it rejected if the statement asked for them. */
  endBatch(): number[] {
    this.parser.flush();
    this.store();
    const rows = this.rejectedRows;
    this.rejectedRows = [];
    return rows;
  }

  private load(record: string): void {
    // A blank line is neither loaded nor rejected, but it is counted.
    if (++this.rowNumber <= this.copy.skip || record === '') return;
    const reason = this.convert(this.parser.fields(record));
    if (reason) {
      this.reject(reason);
      return;
    }
    this.accepted++;
    this.chunkBytes += record.length;
    if (++this.chunkRows === CHUNK_ROWS || this.chunkBytes > CHUNK_BYTES) this.store();
  }

  /** Writes a row into the chunk, or says why not. The next row overwrites what a rejected one left. */
  private convert(texts: (string | null)[]): string | undefined {
    const { fields, columns, parsers, chunkRows } = this;
    if (texts.length > fields.length) return 'Too many columns found';
    if (texts.length < fields.length && !this.copy.trailingNulls) return 'Too few columns found';
    let i = 0;
    try {
      for (; i < fields.length; i++) {
        const text = texts[i] ?? null;
        if (text === null && fields[i]?.notNull)
          throw new SqlError('22004', 'Cannot set a NOT NULL column to a NULL value');
        (columns[i] as Cells)[chunkRows] = text === null ? null : (parsers[i] as (text: string) => Value)(text);
      }
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      return `${error.message} for column ${i + 1} (${fields[i]?.name})`;
    }
    return undefined;
  }

  private reject(reason: string): void {
    const { abortOnError, rejectMax, returnRejected } = this.copy;
    this.rejected++;
    if (abortOnError)
      throw new SqlError('22V04', `COPY: Input record ${this.rowNumber} has been rejected (${reason})`, 2035);
    if (rejectMax && this.rejected >= rejectMax)
      throw new SqlError('22V04', `COPY: [${this.rejected}] records have been rejected`, 7293);
    if (returnRejected) this.rejectedRows.push(this.rowNumber);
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
