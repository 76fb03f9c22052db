import { deserialize, serialize } from 'node:v8';
import type { Cells } from '../engine/storage-types.js';
import type { SqlType } from '../types/types.js';
import { int32 } from '../wire/messages.js';

/** Rows between two clusters. Vertica's own format is not public, so only its exactness is simulated. */
export interface Parcel {
  types: SqlType[];
  columns: Cells[];
}

export function pack(columns: { type: SqlType }[], batch: Cells[]): Buffer {
  const body = serialize({ types: columns.map(({ type }) => type), columns: batch });
  return Buffer.concat([int32(body.length), body]);
}

/** Takes the whole parcels off the front of some bytes. */
export function unpack(bytes: Buffer): { parcels: Parcel[]; rest: Buffer } {
  const parcels: Parcel[] = [];
  let rest = bytes;
  while (rest.length >= 4 && rest.length >= 4 + rest.readInt32BE(0)) {
    const end = 4 + rest.readInt32BE(0);
    parcels.push(deserialize(rest.subarray(4, end)));
    rest = rest.subarray(end);
  }
  return { parcels, rest };
}
