import type { Column } from '../../core/columns.js';
import { BulkhaulError, passingError } from '../../core/errors.js';
import { FieldCursor } from '../../csv/fields.js';
import { nameList, quoteTable, quoteText } from '../../database/sql/quoting.js';
import type { Attempt, Batch } from '../../spi/batch.js';
import type { TableName } from '../../spi/plan.js';
import type { ServerError } from './messages.js';
import { MAX_VARCHAR } from './types.js';

/** How a statement spells its rows, and how many it takes. */
interface InsertForm {
  rows: number;
  /** Whether a bare NULL takes the type of its column. */
  typesNull: boolean;
  join(rows: string[]): string;
}

/** The vendor documents no limit, so each form is no longer than one that its own tests send. */
const VALUES: InsertForm = { rows: 500, typesNull: true, join: (rows) => `VALUES (${rows.join('), (')})` };
const SELECTS: InsertForm = { rows: 25, typesNull: false, join: (rows) => `SELECT ${rows.join(' UNION ALL SELECT ')}` };

/** Up to version 10 at least, VALUES takes one row. */
export const insertForm = (version: string) => (Number.parseInt(version, 10) < 12 ? SELECTS : VALUES);

/** A literal is a VARCHAR, and a NUL would end the statement's text. */
export function fitsLiterals({ bytes }: Batch): boolean {
  if (bytes.includes(0)) return false;
  for (const field = new FieldCursor(bytes); field.next(); ) {
    if (field.end - field.start > MAX_VARCHAR) return false;
  }
  return true;
}

/** Strings are not cast to the column's type, because a cast cuts silently where an INSERT fails. */
function literal(text: string, { type, declared }: Column): string {
  if (type.kind === 'text') return quoteText(text);
  if (type.kind === 'binary') return `HEX_TO_BINARY(${quoteText(text)})`;
  return type.kind === 'integer' && /^-?\d{1,18}$/.test(text) ? text : `CAST(${quoteText(text)} AS ${declared})`;
}

function typedNull({ type, declared }: Column): string {
  if (type.kind === 'text') return 'NULL::VARCHAR';
  return type.kind === 'binary' ? 'NULL::VARBINARY' : `CAST(NULL AS ${declared})`;
}

/** An INSERT of the batch's first rows. Gives their `sizes` as `encodeCopy` counts them, and the rest of the batch. */
export function firstInsert(table: TableName, columns: Column[], batch: Batch, form: InsertForm) {
  const sizes = columns.map(() => 0);
  const rows: string[] = [];
  let values: string[] = [];
  const field = new FieldCursor(batch.bytes);
  while (rows.length < form.rows && field.next()) {
    const column = columns[field.column] as Column;
    if (field.isNull) values.push(form.typesNull ? 'NULL' : typedNull(column));
    else {
      const text = field.text();
      values.push(literal(text, column));
      const size = column.type.kind === 'binary' ? text.length / 2 : Buffer.byteLength(text);
      sizes[field.column] = (sizes[field.column] as number) + 1 + size;
    }
    if (!field.endsRecord) continue;
    rows.push(values.join(', '));
    values = [];
  }
  const left = batch.rows - rows.length;
  return {
    sql: `INSERT INTO ${quoteTable(table)} (${nameList(columns)}) ${form.join(rows)}`,
    sizes,
    rest: left > 0 ? { bytes: batch.bytes.subarray(field.end + 1), rows: left } : undefined,
  };
}

/** A server that will not plan an INSERT of many rows still takes them by COPY. */
const INSERT_REFUSED = 'insert_refused';

/** Under `--max-rejects` an attempt loads many times. */
const refused = new WeakSet<Attempt>();

export const wasRefused = (attempt: Attempt) => refused.has(attempt) || attempt.after?.code === INSERT_REFUSED;

/** Returns where the transaction lives on, so that COPY can take over. Otherwise the next attempt uses COPY. */
export function noteRefusal(error: unknown, attempt: Attempt): undefined {
  if (!(error instanceof BulkhaulError) || error.code !== 'statement_failed') throw error;
  const problem = `An INSERT was refused (${error.problem}), so the rows go by COPY`;
  if ((error.cause as ServerError).severity !== 'ERROR')
    throw passingError('target', INSERT_REFUSED, problem, undefined, error);
  refused.add(attempt);
  attempt.warn?.(`${problem}.`);
  return undefined;
}
