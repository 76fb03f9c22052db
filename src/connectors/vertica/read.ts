import type { Column } from '../../core/columns.js';
import { sourceError } from '../../core/errors.js';
import { ByteSink } from '../../csv/bytes.js';
import { checkUtf8 } from '../../csv/decoding.js';
import { AHEAD_BYTES } from '../../database/wire/frames.js';
import { decodeRows, type ValueForm } from '../../kernels/data-rows.js';
import { BATCH_BYTES, type Batch } from '../../spi/batch.js';
import { valueFormOf } from './decoders.js';
import { type Field, parseRowDescription } from './messages.js';
import type { VerticaSession } from './session.js';

const UTF8_REMEDY = 'Find such rows with ISUTF8, or read the column through MAKEUTF8 or as VARBINARY in --sql';

/** A session's results are all text or all binary. Text is cheaper, but cannot carry these exactly. */
export function needsBinary(columns: Column[]): boolean {
  return columns.some(({ type }) => type.kind === 'float' || type.kind === 'interval');
}

function formsOf(fields: Field[]): ValueForm[] {
  return fields.map((field) => {
    const form = valueFormOf(field);
    if (form) return form;
    throw sourceError(
      'column_refused',
      `The server sends column "${field.name}" in a form that would change its values`,
      'Cast it in --sql, or leave it out with --columns',
    );
  });
}

export async function* streamRows(session: VerticaSession, sql: string, columns: Column[]): AsyncGenerator<Batch> {
  const sink = new ByteSink(BATCH_BYTES + (BATCH_BYTES >> 4));
  const { frames } = session;
  let forms: ValueForm[] = [];
  let rows = 0;
  await session.start(sql);
  for (;;) {
    if ((await session.guard(frames.peek())) === 'D') {
      const decoded = decodeRows(frames.pieces, forms, BATCH_BYTES - sink.length);
      sink.copy(decoded.bytes);
      frames.skip(decoded.consumed);
      rows += decoded.rows;
      if (sink.length < BATCH_BYTES - AHEAD_BYTES) continue;
      yield checkUtf8({ bytes: sink.take(), rows }, columns, UTF8_REMEDY);
      rows = 0;
      continue;
    }
    const frame = await session.receive();
    if (!frame) break;
    if (frame.type === 'T') forms = formsOf(parseRowDescription(frame.body));
    else session.expectNoRequest(frame);
  }
  if (rows > 0) yield checkUtf8({ bytes: sink.take(), rows }, columns, UTF8_REMEDY);
}
