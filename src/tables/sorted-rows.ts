import type { Column } from '../core/columns.js';
import type { Batch } from '../core/connector.js';
import type { Row } from '../core/session.js';
import { rowsOf } from '../csv/fields.js';
import { withoutRejects } from '../csv/records.js';
import type { Dialect } from '../statements/dialect.js';

/** Reads a query by the bulk path, whose text is exact, in the order of its first column. */
export async function* sortedRows(
  dialect: Dialect,
  query: string,
  columns: Column[],
  read: (sql: string) => AsyncIterable<Batch>,
): AsyncGenerator<Row> {
  const order = `listed.${dialect.quote(columns[0]?.name ?? '')}`;
  for await (const batch of read(`SELECT ${dialect.selectList(columns)} FROM (${query}) AS listed ORDER BY ${order}`)) {
    yield* rowsOf(withoutRejects(batch));
  }
}
