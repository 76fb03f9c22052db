// COPY's binary format, which spares two PostgreSQL servers the printing and parsing of values.
import type { Column, ColumnType } from '../../core/columns.js';
import type { Batch } from '../../spi/batch.js';

/** The signature, no flags and no extension. */
const HEAD = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const TRAILER = Buffer.from([0xff, 0xff]);

/** Their bytes mean the same to every version. An interval's do not: an older server takes infinity for a number. */
const STABLE: ColumnType['kind'][] = [
  'boolean',
  'integer',
  'decimal',
  'float',
  'text',
  'binary',
  'uuid',
  'json',
  'date',
  'time',
  'timetz',
  'timestamp',
  'timestamptz',
];

export function nativeForm(columns: Column[]): string | undefined {
  if (columns.some(({ type, custom }) => custom || !STABLE.includes(type.kind))) return undefined;
  return `PostgreSQL binary: ${columns.map(({ declared }) => declared).join(', ')}`;
}

/** Leaves only the rows. The head shares the first frame, and the trailer ends the last, which holds no row. */
export async function* withoutEnvelope(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  let previous: Batch | undefined;
  for await (const { bytes, rows } of batches) {
    if (previous) yield previous;
    else expect(bytes.subarray(0, HEAD.length), HEAD);
    previous = { bytes: previous ? bytes : bytes.subarray(HEAD.length), rows };
  }
  const { bytes, rows } = previous ?? { bytes: Buffer.alloc(0), rows: 0 };
  expect(bytes.subarray(-TRAILER.length), TRAILER);
  if (rows > 1) yield { bytes: bytes.subarray(0, -TRAILER.length), rows: rows - 1 };
}

/** The head waits for the first rows, so that their source starts while the server gets ready. */
export async function* withEnvelope(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  const head = [{ bytes: HEAD, rows: 0 }];
  for await (const batch of batches) yield* [...head.splice(0), batch];
  yield* [...head, { bytes: TRAILER, rows: 0 }];
}

function expect(found: Buffer, wanted: Buffer): void {
  if (!found.equals(wanted)) throw new Error("the server's binary COPY has an unknown layout");
}
