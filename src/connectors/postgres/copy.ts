import { finished } from 'node:stream/promises';
import copyStreams from 'pg-copy-streams';
import type { Column } from '../../core/columns.js';
import { reconcile } from '../../core/guards.js';
import { BOM, ByteSink, contains } from '../../csv/bytes.js';
import { editFields, type FieldEdit, mapText } from '../../csv/fields.js';
import { nameList, quoteTable } from '../../database/sql/quoting.js';
import { AHEAD_BYTES, FrameReader } from '../../database/wire/frames.js';
import { joinBodies } from '../../kernels/data-rows.js';
import { BATCH_BYTES, type Batch } from '../../spi/batch.js';
import type { TableName } from '../../spi/plan.js';
import { withEnvelope, withoutEnvelope } from './binary.js';
import type { PostgresSession } from './session.js';
import { tupleWriter } from './tuples.js';

/** Without its `\x`, PostgreSQL would store the hex digits themselves. */
const markHex = mapText((hex) => `\\x${hex}`);

export async function copyIn(
  session: PostgresSession,
  table: TableName,
  columns: Column[],
  batches: AsyncIterable<Batch>,
  native = false,
): Promise<number> {
  const edits = columns.map(({ type }) => (type.kind === 'binary' ? markHex : undefined));
  const toTuples = native ? undefined : tupleWriter(columns);
  const binary = native || !!toTuples;
  const sql = `COPY ${quoteTable(table)} (${nameList(columns)}) FROM STDIN (FORMAT ${binary ? 'binary' : 'csv'})`;
  async function* encoded(): AsyncGenerator<Batch> {
    for await (const batch of batches)
      yield toTuples ? { ...batch, bytes: toTuples(batch.bytes) } : editFields(batch, edits);
  }
  const exchange = session.server.trace?.(sql);
  const stream = session.submit(copyStreams.from(sql));
  let failure: unknown;
  let wake = () => {};
  stream.on('error', (error) => {
    failure ??= error;
    wake();
  });
  // The stream writes each frame's header by itself, and each write wakes the server.
  const { socket } = session.channel;
  function gather(): void {
    if (socket.writableCorked) return;
    socket.cork();
    setImmediate(() => socket.uncork());
  }
  session.client.connection.prependOnceListener('copyInResponse', gather);
  const rows = native ? batches : encoded();
  for await (const batch of binary ? withEnvelope(rows) : rows) {
    // One write at a time: after an error the stream throws, outside any promise, on what it still has queued.
    if (!failure)
      await new Promise<void>((resolve) => {
        wake = resolve;
        gather();
        stream.write(batch.bytes, () => resolve());
      });
    if (failure) break;
  }
  session.client.connection.off('copyInResponse', gather);
  if (!failure) await finished(stream.end()).catch(() => {});
  session.busy = false;
  if (exchange) exchange.error = failure;
  if (failure) throw session.explain(failure);
  return stream.rowCount;
}

/** Halved batches are freed before they grow old. */
const READ_BYTES = BATCH_BYTES >> 1;
/** The notices that may come at any time. */
const NOTICES = 'NSA';

/** Canonical CSV quotes a leading U+FEFF, and PostgreSQL does not. Writing the field again does it. */
const requoteMark: FieldEdit = (field) => (field.bytes[field.start] === BOM[0] ? field.text() : undefined);

export async function* copyOut(
  session: PostgresSession,
  sql: string,
  columns: Column[],
  native = false,
): AsyncGenerator<Batch> {
  const edits = columns.map(() => requoteMark);
  // The driver would make several objects for each row, so it gets the socket back only when the rows have ended.
  const socket = session.client.connection.stream;
  const [driver] = socket.listeners('data') as [(bytes: Buffer) => void];
  const frames = new FrameReader(socket.off('data', driver));
  const sent = session.run(`COPY (${sql}) TO STDOUT (FORMAT ${native ? 'binary' : 'csv'})`, { renewing: true });
  // Its failure is seen when the rows have ended.
  sent.catch(() => {});
  const batches = copyData(frames, async () => {
    driver(frames.release());
    socket.on('data', driver).resume();
    await sent;
  });
  let rows = 0;
  try {
    for await (const batch of native ? withoutEnvelope(batches) : batches) {
      rows += batch.rows;
      yield !native && contains(batch.bytes, BOM) ? editFields(batch, edits) : batch;
    }
  } catch (error) {
    throw session.explain(error);
  }
  reconcile((await sent).rowCount ?? 0, rows, 'We received');
}

/** The server sends one frame for each row. `ended` throws if it stopped for an error. */
async function* copyData(frames: FrameReader, ended: () => Promise<void>): AsyncGenerator<Batch> {
  const sink = new ByteSink(READ_BYTES + AHEAD_BYTES + (AHEAD_BYTES >> 2));
  let rows = 0;
  // Up to the CopyOutResponse, each CommandComplete is that of a setting.
  let ignored = `CH${NOTICES}`;
  for (let type = await frames.peek(); type === 'd' || ignored.includes(type); type = await frames.peek()) {
    if (type !== 'd') {
      if (type === 'H') ignored = NOTICES;
      await frames.next();
      continue;
    }
    const piece = joinBodies(frames.pieces);
    if (piece.rows === 0) throw new Error('the server sent a frame with no length');
    frames.skip(piece.consumed);
    sink.copy(piece.bytes);
    rows += piece.rows;
    if (sink.length < READ_BYTES) continue;
    yield { bytes: sink.take(), rows };
    rows = 0;
  }
  await ended();
  if (rows > 0) yield { bytes: sink.take(), rows };
}
