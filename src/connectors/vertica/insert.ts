import type { Column } from '../../core/columns.js';
import type { Batch } from '../../core/connector.js';
import type { TableName } from '../../core/plan.js';
import { FieldCursor } from '../../csv/fields.js';
import { nameList, quoteTable, quoteText } from '../../statements/quoting.js';

/** A longer chain of UNIONs is too complex for the server's planner. */
const ROWS_PER_STATEMENT = 200;
/** A literal is a VARCHAR. */
const MAX_LITERAL_BYTES = 65_000;

/** A NUL would end the statement's text. */
export function fitsLiterals({ bytes }: Batch): boolean {
  if (bytes.includes(0)) return false;
  for (const field = new FieldCursor(bytes); field.next(); ) {
    if (field.end - field.start > MAX_LITERAL_BYTES) return false;
  }
  return true;
}

/** Strings are not cast to the column's type, because a cast cuts silently where an INSERT fails. */
function literal(text: string | null, { type, declared }: Column): string {
  if (type.kind === 'text') return text === null ? 'NULL::VARCHAR' : quoteText(text);
  if (type.kind === 'binary') return text === null ? 'NULL::VARBINARY' : `HEX_TO_BINARY(${quoteText(text)})`;
  return `CAST(${text === null ? 'NULL' : quoteText(text)} AS ${declared})`;
}

/** Chains SELECTs, since older servers have no VALUES of several rows. `sizes` is as for `encodeCopy`. */
export function* insertStatements(table: TableName, columns: Column[], batch: Batch, sizes: number[]) {
  const start = `INSERT INTO ${quoteTable(table)} (${nameList(columns)}) SELECT `;
  let rows: string[] = [];
  let values: string[] = [];
  for (const field = new FieldCursor(batch.bytes); field.next(); ) {
    const column = columns[field.column] as Column;
    const text = field.isNull ? null : field.text();
    values.push(literal(text, column));
    if (text !== null) {
      const size = column.type.kind === 'binary' ? text.length / 2 : Buffer.byteLength(text);
      sizes[field.column] = (sizes[field.column] as number) + 1 + size;
    }
    if (!field.endsRecord) continue;
    rows.push(values.join(', '));
    values = [];
    if (rows.length < ROWS_PER_STATEMENT && field.row < batch.rows - 1) continue;
    yield start + rows.join(' UNION ALL SELECT ');
    rows = [];
  }
}
