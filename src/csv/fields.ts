import { fieldEnds } from '../kernels/fields.js';
import type { Batch } from '../spi/batch.js';
import { ByteSink, COMMA, LF, QUOTE, writeText } from './bytes.js';

/** Walks over the fields of canonical CSV without making a string of any. */
export class FieldCursor {
  /** The field as it is written, with its quotes. `bytes[end]` is the comma or line feed after it. */
  start = 0;
  end = -1;
  row = -1;
  column = 0;

  private index: Int32Array | undefined;
  private passed = 0;

  constructor(readonly bytes: Buffer) {}

  private get ends(): Int32Array {
    this.index ??= fieldEnds(this.bytes);
    return this.index;
  }

  next(): boolean {
    const { bytes } = this;
    const at = this.end + 1;
    if (at >= bytes.length) return false;
    if (at === 0 || bytes[this.end] === LF) {
      this.row++;
      this.column = 0;
    } else {
      this.column++;
    }
    this.start = at;
    this.end = this.ends[this.passed++] ?? bytes.length;
    return true;
  }

  /** Goes to the field of that number, in records of that `width`. Whoever knows its place spares the index. */
  seek(number: number, width: number, start?: number, end?: number): this {
    this.row = Math.floor(number / width);
    this.column = number % width;
    this.start = start ?? (number === 0 ? 0 : (this.ends[number - 1] as number) + 1);
    this.end = end ?? (this.ends[number] as number);
    this.passed = number + 1;
    return this;
  }

  get isNull(): boolean {
    return this.start === this.end;
  }

  /** NULL, the empty string, or spaces alone. */
  get isBlank(): boolean {
    if (this.isQuoted) return this.end - this.start === 2;
    let at = this.start;
    while (this.bytes[at] === 0x20) at++;
    return at >= this.end;
  }

  get isQuoted(): boolean {
    return this.bytes[this.start] === QUOTE;
  }

  get endsRecord(): boolean {
    return this.bytes[this.end] === LF;
  }

  /** The value's text in the given encoding; `latin1` keeps bytes that are not valid UTF-8. */
  text(encoding: 'utf8' | 'latin1' = 'utf8'): string {
    if (!this.isQuoted) return this.bytes.toString(encoding, this.start, this.end);
    return this.bytes.toString(encoding, this.start + 1, this.end - 1).replaceAll('""', '"');
  }
}

/** Gives a field's new value, null for NULL, or undefined to leave it as it is. */
export type FieldEdit = (field: FieldCursor) => string | null | undefined;

/** Applies one edit per column, to all fields or `only` those of these numbers. A batch in which nothing changes is not copied. */
export function editFields(batch: Batch, edits: (FieldEdit | undefined)[], only?: Int32Array): Batch {
  if (!edits.some(Boolean) || only?.length === 0) return batch;
  const { bytes } = batch;
  const field = new FieldCursor(bytes);
  const sink = new ByteSink(bytes.length + (bytes.length >> 3));
  let copied = -1;
  for (let at = 0; only ? at < only.length && field.seek(only[at] as number, edits.length) : field.next(); at++) {
    const value = edits[field.column]?.(field);
    if (value === undefined) continue;
    sink.copy(bytes, Math.max(copied, 0), field.start);
    if (value !== null) writeText(sink, value);
    copied = field.end;
  }
  if (copied < 0) return batch;
  sink.copy(bytes, copied);
  return { ...batch, bytes: sink.take() };
}

/** An edit of a column's values that leaves NULL alone. */
export function mapText(change: (text: string) => string): FieldEdit {
  return (field) => (field.isNull ? undefined : change(field.text()));
}

/** For the few rows that planning looks at. */
export function* rowsOf({ bytes }: Batch): Generator<(string | null)[]> {
  let row: (string | null)[] = [];
  for (const field = new FieldCursor(bytes); field.next(); ) {
    row.push(field.isNull ? null : field.text());
    if (!field.endsRecord) continue;
    yield row;
    row = [];
  }
}

/** Copies the fields at the given positions of each record that is `kept`. A position of -1 gives NULL. */
export function pickFields(bytes: Buffer, positions: number[], kept: (row: number) => boolean = () => true): Buffer {
  const sink = new ByteSink(bytes.length);
  const starts: number[] = [];
  const ends: number[] = [];
  for (const field = new FieldCursor(bytes); field.next(); ) {
    starts[field.column] = field.start;
    ends[field.column] = field.end;
    if (!field.endsRecord || !kept(field.row)) continue;
    for (const position of positions) {
      if (position >= 0) sink.copy(bytes, starts[position], ends[position]);
      sink.byte(COMMA);
    }
    sink.bytes[sink.length - 1] = LF;
  }
  return sink.take();
}
