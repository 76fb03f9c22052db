import { finished } from 'node:stream/promises';
import copyStreams from 'pg-copy-streams';
import type { Column } from '../../core/columns.js';
import type { Batch } from '../../core/connector.js';
import { reconcile } from '../../core/guards.js';
import type { TableName } from '../../core/plan.js';
import { BOM } from '../../csv/bytes.js';
import { toBatches } from '../../csv/canonical.js';
import { editFields, type FieldEdit, mapText } from '../../csv/fields.js';
import { nameList, quoteTable } from '../../statements/quoting.js';
import type { PostgresSession } from './session.js';

/** Canonical CSV quotes a leading U+FEFF, and PostgreSQL does not. Writing the field again does it. */
const requoteMark: FieldEdit = (field) => (field.bytes[field.start] === BOM[0] ? field.text() : undefined);

export async function* copyOut(session: PostgresSession, sql: string, columns: Column[]): AsyncGenerator<Batch> {
  const edits = columns.map(() => requoteMark);
  const stream = session.client.query(copyStreams.to(`COPY (${sql}) TO STDOUT (FORMAT csv)`));
  session.busy = true;
  let rows = 0;
  // The driver may report a failure again after the loop has stopped listening.
  stream.on('error', () => {});
  try {
    for await (const batch of toBatches(stream)) {
      rows += batch.rows;
      yield batch.bytes.includes(BOM) ? editFields(batch, edits) : batch;
    }
  } catch (error) {
    throw session.explain(error);
  }
  // The stream ends before the server's count arrives; the next reply comes after it.
  await session.execute('');
  reconcile(stream.rowCount, rows, 'We received');
}

/** Without its `\x`, PostgreSQL would store the hex digits themselves. */
const markHex = mapText((hex) => `\\x${hex}`);

export async function copyIn(
  session: PostgresSession,
  table: TableName,
  columns: Column[],
  batches: AsyncIterable<Batch>,
): Promise<number> {
  const edits = columns.map(({ type }) => (type.kind === 'binary' ? markHex : undefined));
  const sql = `COPY ${quoteTable(table)} (${nameList(columns)}) FROM STDIN (FORMAT csv)`;
  const stream = session.client.query(copyStreams.from(sql));
  session.busy = true;
  let failure: unknown;
  let wake = () => {};
  stream.on('error', (error) => {
    failure ??= error;
    wake();
  });
  for await (const batch of batches) {
    // One write at a time: after an error the stream throws, outside any promise, on what it still has queued.
    if (!failure) {
      await new Promise<void>((resolve) => {
        wake = resolve;
        stream.write(editFields(batch, edits).bytes, () => resolve());
      });
    }
    if (failure) break;
  }
  if (!failure) await finished(stream.end()).catch(() => {});
  session.busy = false;
  if (failure) throw session.explain(failure);
  return stream.rowCount;
}
