import type { BulkhaulError } from '../core/errors.js';
import { formatCount } from '../core/units.js';
import { fieldKernels, indexFields } from '../kernels/fields.js';
import type { Batch } from '../spi/batch.js';
import { ByteSink, COMMA, LF, writeText } from './bytes.js';
import { FieldCursor } from './fields.js';

/** The first column of a file of rejects. A file that has it is read as if it did not. */
export const REASON_COLUMN = 'bulkhaul_reason';

/** A record of these texts, such as a header. */
export function recordOf(texts: (string | null)[]): Buffer {
  const sink = new ByteSink(1024);
  for (const [at, text] of texts.entries()) {
    if (text !== null) writeText(sink, text);
    sink.byte(at === texts.length - 1 ? LF : COMMA);
  }
  return sink.take();
}

/** Where each record starts, and then where the last one ends. */
export function recordStarts(bytes: Buffer): number[] {
  const starts = [0];
  const { ends, count } = indexFields(bytes);
  const words = fieldKernels.words(ends, count);
  for (let at = 0; at < count; at++) if (bytes[words[at] as number] === LF) starts.push((words[at] as number) + 1);
  return starts;
}

/** Takes the rows of those indexes out of a batch. */
export function removeRows(batch: Batch, removed: { has(row: number): boolean }): { rest: Batch; records: Buffer[] } {
  const starts = recordStarts(batch.bytes);
  const [kept, records]: [Buffer[], Buffer[]] = [[], []];
  for (let row = 0; row < starts.length - 1; row++) {
    (removed.has(row) ? records : kept).push(batch.bytes.subarray(starts[row], starts[row + 1]));
  }
  const origin = batch.origin && { ...batch.origin, lines: batch.origin.lines.filter((_, row) => !removed.has(row)) };
  return { rest: { ...batch, bytes: Buffer.concat(kept), rows: kept.length, origin }, records };
}

/** Moves the rows that have an error to the batch's rejects. The errors are in the order of the rows. */
export function rejectRows(batch: Batch, errors: Map<number, BulkhaulError>): Batch {
  if (errors.size === 0) return batch;
  const { rest, records } = removeRows(batch, errors);
  const rejects = [...errors.values()].map((error, at) => ({ record: records[at] as Buffer, error }));
  return { ...rest, rejects: [...(batch.rejects ?? []), ...rejects] };
}

/** For readers that can leave no row out. */
export function withoutRejects(batch: Batch): Batch {
  const [reject] = batch.rejects ?? [];
  if (reject) throw reject.error;
  return batch;
}

/** Where a batch's row came from: its line in a file, or else its number within the chunk. */
export function placeOf({ origin }: Batch, rowsBefore: number, chunkLabel: string): (row: number) => string {
  return (row) => {
    if (!origin) return `Row ${formatCount(rowsBefore + row + 1)}${chunkLabel}`;
    const line = origin.lines[row] as number;
    return origin.place?.(line) ?? `${origin.file}, line ${line}`;
  };
}

/** Gives each record the same last fields. `ending` is a record of those. */
export function withLastFields(bytes: Buffer, ending: Buffer): Buffer {
  const starts = recordStarts(bytes);
  const out = Buffer.allocUnsafe(bytes.length + (starts.length - 1) * ending.length);
  bytes.copy(out);
  // From the last record back, since a copy between two buffers would make an object for each.
  for (let row = starts.length - 2; row >= 0; row--) {
    const [shift, end] = [row * ending.length, starts[row + 1] as number];
    out.copyWithin((starts[row] as number) + shift, starts[row] as number, end);
    out[end + shift - 1] = COMMA;
    out.set(ending, end + shift);
  }
  return out;
}

/** Puts each record of `right` at the end of the same record of `left`. */
export function sideBySide(left: Buffer, right: Buffer): Buffer {
  const [ours, theirs] = [recordStarts(left), recordStarts(right)];
  const out = Buffer.allocUnsafe(left.length + right.length);
  let length = 0;
  for (let row = 1; row < ours.length; row++) {
    length += left.copy(out, length, ours[row - 1], ours[row]);
    out[length - 1] = COMMA;
    length += right.copy(out, length, theirs[row - 1], theirs[row]);
  }
  return out;
}

/** Takes the last field off each record, and gives one batch for each of its values, with what `meaning` makes of that. */
export function byLastField(
  { bytes, origin, rejects, ...rest }: Batch,
  meaning: (field: string) => Partial<Batch>,
): Batch[] {
  const groups = new Map<string, { sink: ByteSink; rows: number[] }>();
  let start = 0;
  for (const field = new FieldCursor(bytes); field.next(); ) {
    if (!field.endsRecord) continue;
    const value = field.text();
    const group = groups.get(value) ?? { sink: new ByteSink(1024), rows: [] };
    groups.set(value, group);
    group.sink.copy(bytes, start, field.start - 1);
    group.sink.byte(LF);
    group.rows.push(field.row);
    start = field.end + 1;
  }
  const batches = [...groups].map(
    ([value, { sink, rows }]): Batch => ({
      ...rest,
      bytes: sink.take(),
      rows: rows.length,
      origin: origin && { ...origin, lines: rows.map((row) => origin.lines[row] as number) },
      ...meaning(value),
    }),
  );
  const misshapen = rejects?.map((reject) => ({ ...reject, misshapen: true }));
  return misshapen?.length ? [...batches, { bytes: Buffer.alloc(0), rows: 0, rejects: misshapen }] : batches;
}

/** Changes the batch's records, and those of its rejects that have the same fields. */
export function mapRecords(batch: Batch, change: (bytes: Buffer) => Buffer): Batch {
  const rejects = batch.rejects?.map((reject) =>
    reject.misshapen ? reject : { ...reject, record: change(reject.record) },
  );
  return { ...batch, bytes: change(batch.bytes), rejects };
}

const PIECE_BYTES = 1 << 17;

/** For a step that copies every record. Each stream then holds copies of a piece, and not of its whole batch. */
export async function* inPieces(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    const { bytes, origin } = batch;
    if (bytes.length < 4 * PIECE_BYTES) {
      yield batch;
      continue;
    }
    const starts = recordStarts(bytes);
    for (let first = 0, next = 1; next < starts.length; next++) {
      const [from, to] = [starts[first] as number, starts[next] as number];
      if (to - from < PIECE_BYTES && to < bytes.length) continue;
      yield {
        ...batch,
        bytes: bytes.subarray(from, to),
        rows: next - first,
        origin: origin && { ...origin, lines: origin.lines.slice(first, next) },
        rejects: to === bytes.length ? batch.rejects : undefined,
      };
      first = next;
    }
  }
}
