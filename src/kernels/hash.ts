import { callbacks, fieldKernels, indexFields } from './fields.js';

const USUAL = [
  'none',
  'verbatim',
  'unpadded',
  'number',
  'double',
  'truth',
  'date',
  'time',
  'timestamp',
  'timestamptz',
  'hex',
] as const;
const EMPTY_IS_NULL = 16;

/** The values that are known by their bytes to be in their single spelling. */
export type UsualSpelling = (typeof USUAL)[number];

export interface HashedColumn {
  usual: UsualSpelling;
  emptyIsNull: boolean;
  /** For all other values. */
  respell(text: string): string | null;
}

/** Each hash is two words. */
export interface Hashes {
  /** The sum of the whole rows, and then that of each column. */
  sums: Int32Array;
  /** For each row, the whole and the key. */
  rows: Int32Array;
  values: Int32Array;
}

/** `key` holds positions. The hashes are good until the next call of a kernel. */
export function hashRows(bytes: Buffer, columns: HashedColumn[], key: number[]): Hashes {
  const kernel = fieldKernels;
  const { input, ends, count } = indexFields(bytes);
  const [width, rowCount] = [columns.length, count / columns.length];
  const found = kernel.words(ends, count);
  for (let at = width - 1; at < count || count % width > 0; at += width)
    if (bytes[found[at] as number] !== 0x0a) throw new Error(`a record does not have ${width} fields`);
  const spellings = kernel.put(
    Int32Array.from(columns, ({ usual, emptyIsNull }) => USUAL.indexOf(usual) + (emptyIsNull ? EMPTY_IS_NULL : 0)),
  );
  const [positions, sums] = [kernel.put(Int32Array.from(key)), kernel.put(new Int32Array(2 + 2 * width))];
  const [values, rows, room] = [kernel.allocate(8 * count), kernel.allocate(16 * rowCount), kernel.top];
  callbacks.respell = (column = 0, start, end) => {
    const text = (columns[column] as HashedColumn).respell(
      kernel.bytes.toString('utf8', start, end).replaceAll('""', '"'),
    );
    if (text === null) return -1;
    const spelled = Buffer.from(text.replaceAll('"', '""'));
    kernel.top = room;
    kernel.put(spelled);
    return spelled.length;
  };
  kernel.calls.hashRows(input, ends, count, spellings, width, positions, key.length, values, rows, sums, room);
  return {
    sums: kernel.words(sums, 2 + 2 * width),
    rows: kernel.words(rows, 4 * rowCount),
    values: kernel.words(values, 2 * count),
  };
}
