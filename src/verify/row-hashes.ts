import type { Column } from '../core/columns.js';
import { type HashedColumn, type Hashes, hashRows } from '../kernels/hash.js';
import { type Offloaded, offload } from '../kernels/pool.js';
import { takesEmptyAsNull } from '../values/mapping.js';
import { spellingOf, unlessBad } from '../values/spelling/choice.js';
import { existence } from '../values/times.js';

/** How the values of one column are hashed, so that they compare with those of `other`. */
function hashed({ type, invalid }: Column, other: Column): HashedColumn {
  const { usual, respell } = spellingOf(type, other.type);
  const exists = invalid === 'null' ? existence(type) : undefined;
  return {
    usual,
    emptyIsNull: takesEmptyAsNull(type, other.type),
    respell: (text) =>
      exists && unlessBad(exists.convert, text) === undefined ? null : (unlessBad(respell, text) ?? text),
  };
}

/** The columns of one side's batches, the matching ones of the other side, and the positions of the key. */
export interface Comparing {
  columns: Column[];
  other: Column[];
  key: number[];
}

/** They are good until the next call. */
export function hashesOf(bytes: Buffer, { columns, other, key }: Comparing): Hashes {
  return hashRows(
    bytes,
    columns.map((column, position) => hashed(column, other[position] as Column)),
    key,
  );
}

/** A thread of the pool finds it by its exported name. Only a key needs the hashes of single rows. */
export function hashPiece({ bytes, settings }: Offloaded<Comparing>): Omit<Hashes, 'values'> {
  const { sums, rows } = hashesOf(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), settings);
  return { sums: sums.slice(), rows: rows.slice(0, settings.key.length > 0 ? undefined : 0) };
}

export const hashOnThread = (bytes: Buffer, settings: Comparing) =>
  offload(import.meta.url, hashPiece, { bytes, settings });
