// What a folder remembers of each row that it was given, so that it knows the row again once its batch is deleted.

import { hash } from 'node:crypto';
import type { Column } from '../../core/columns.js';
import { ByteSink, COMMA } from '../../csv/bytes.js';
import { FieldCursor } from '../../csv/fields.js';
import type { Piece } from './spool.js';

export const DIGESTS_NAME = '.bulkhaul-digests/';

/** A digest is the cursor's ordinal, a hash of the key with the cursor, and a hash of the whole row. */
export const [GROUP_AT, CHECK_AT, DIGEST_BYTES] = [8, 20, 32];
export const HASH_BYTES = 12;

/** By the names in the files. Without a key, rows are grouped by their cursor alone. */
export interface Identity {
  cursor: string;
  key: string[];
  columns: string[];
}

export interface DigestFile extends Piece {
  /** The highest ordinal in it. Null for a file of rows whose cursor is NULL, which are kept apart. */
  top: number | null;
}

/** Never falls as the cursor rises, but close values may share one. JSON has no infinities. */
function ordinalOf(text: string, { type: { kind } }: Column): number {
  const most = Number.MAX_VALUE;
  if (kind === 'integer' || kind === 'decimal')
    return text === 'NaN' ? most : Math.min(Math.max(Number(text), -most), most);
  if (text.endsWith(' BC') || text === '-infinity') return -most;
  if (!/^\d{4}-/.test(text)) return most;
  return Number(text.slice(0, 19).replace(/\D/g, '').padEnd(14, '0'));
}

/** One spelling for a value, whose column may have been widened since it was exported. */
function plainly(text: string, { type }: Column): string {
  if (type.kind === 'decimal') return text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  if (type.kind === 'text') return type.padded ? text.replace(/ +$/, '') : text;
  if (type.kind !== 'timestamp' && type.kind !== 'timestamptz') return text;
  const [, time, fraction = '', hours, minutes = ':00'] =
    /^(\d{4}-\S+ [\d:]{8})(\.\d+)?(?:([+-]\d\d)(:\d\d)?)?$/.exec(text) ?? [];
  if (!time) return text;
  const zone = hours && hours + minutes;
  const utc =
    zone && zone !== '+00:00'
      ? new Date(time.replace(' ', 'T') + zone).toISOString().slice(0, -5).replace('T', ' ')
      : time;
  return (utc + fraction.replace(/\.?0*$/, '')).replace(/ 00:00:00$/, '');
}

/** Walks over the records of canonical CSV, and digests them as an identity says. */
export class RowDigester {
  /** The record, with its line feed. */
  start = 0;
  end = 0;
  /** The cursor's value, in UTC if it is a time. */
  cursor: string | null = null;
  ordinal = 0;
  private field = new FieldCursor(Buffer.alloc(0));
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly cursorAt: number;
  private readonly keyAt: number[];
  /** Undefined where they are the whole record. -1 for one that the source has lost, and so never matches. */
  private readonly checkedAt: number[] | undefined;
  private readonly picked = new ByteSink(1024);

  constructor(
    private readonly columns: Column[],
    identity: Identity,
  ) {
    const at = (name: string) => columns.findIndex((column) => column.name === name);
    this.cursorAt = at(identity.cursor);
    this.keyAt = identity.key.map(at);
    const checked = identity.columns.map(at);
    const whole = checked.length === columns.length && checked.every((position, index) => position === index);
    this.checkedAt = whole ? undefined : checked;
  }

  open(bytes: Buffer): void {
    this.field = new FieldCursor(bytes);
    this.end = 0;
  }

  next(): boolean {
    const { field, starts, ends, cursorAt } = this;
    do {
      if (!field.next()) return false;
      starts[field.column] = field.start;
      ends[field.column] = field.end;
    } while (!field.endsRecord);
    [this.start, this.end] = [this.end, field.end + 1];
    this.cursor = this.value(cursorAt);
    this.ordinal = this.cursor === null ? 0 : ordinalOf(this.cursor, this.columns[cursorAt] as Column);
    return true;
  }

  /** Adds the record's digest to the sink. */
  digest(sink: ByteSink): void {
    let group = this.cursor ?? '';
    for (const position of this.keyAt) {
      const value = this.value(position);
      group += value === null ? ',' : `,${value.length}:${value}`;
    }
    const [out, at] = [sink.reserve(DIGEST_BYTES), sink.length];
    out.writeDoubleLE(this.ordinal, at);
    out.write(hash('sha256', group, 'binary'), at + GROUP_AT, HASH_BYTES, 'latin1');
    out.write(hash('sha256', this.checked(), 'binary'), at + CHECK_AT, HASH_BYTES, 'latin1');
    sink.length += DIGEST_BYTES;
  }

  private value(position: number): string | null {
    const { bytes } = this.field;
    const [start, end] = [this.starts[position], this.ends[position]];
    if (start === end) return null;
    const text = bytes.toString('latin1', start, end);
    return plainly(text.startsWith('"') ? text.slice(1, -1) : text, this.columns[position] as Column);
  }

  private checked(): Buffer {
    const { picked, checkedAt, starts, ends } = this;
    const { bytes } = this.field;
    if (!checkedAt) return bytes.subarray(this.start, this.end - 1);
    picked.length = 0;
    for (const position of checkedAt) {
      if (position < 0) picked.ascii('"');
      else picked.copy(bytes, starts[position], ends[position]);
      picked.byte(COMMA);
    }
    return picked.bytes.subarray(0, picked.length - 1);
  }
}
