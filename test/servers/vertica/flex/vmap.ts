import { sameName } from '../bytes.js';

export type Entry = [key: string, value: string | null];

/** A real VMap is an internal format. This one has about its size: eight bytes for each entry, beside the text. */
const MARKER = '\x01\0\0\0\xfe\xffVM';
const NULL_LENGTH = -1;

export const isVMap = (bytes: string) => bytes.startsWith(MARKER);

export function encodeVMap(entries: Entry[]): string {
  const lengths = Buffer.alloc(8);
  const parts = entries.map(([key, value]) => {
    lengths.writeInt32BE(key.length);
    lengths.writeInt32BE(value?.length ?? NULL_LENGTH, 4);
    return lengths.toString('latin1') + key + (value ?? '');
  });
  return MARKER + parts.join('');
}

export function decodeVMap(bytes: string): Entry[] {
  const entries: Entry[] = [];
  const buffer = Buffer.from(isVMap(bytes) ? bytes : '', 'latin1');
  for (let at = MARKER.length; at + 8 <= buffer.length; ) {
    const valueAt = at + 8 + buffer.readUInt32BE(at);
    const length = buffer.readInt32BE(at + 4);
    entries.push([bytes.slice(at + 8, valueAt), length < 0 ? null : bytes.slice(valueAt, valueAt + length)]);
    at = valueAt + Math.max(0, length);
  }
  return entries;
}

export const lookUp = (entries: Entry[], key: string) => entries.find(([name]) => sameName(name, key))?.[1] ?? null;
