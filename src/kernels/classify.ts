import { fieldKernels, indexFields } from './fields.js';
import { type Offloaded, offload } from './pool.js';

/**
 * Which values of a column count as one: those of the same shape, all because it is text, those that also say the same
 * about versions, or no numbers at all.
 */
export type Likeness = (typeof LIKENESSES)[number];

const LIKENESSES = ['shape', 'text', 'versions', 'singly'] as const;
const TABLE_BYTES = 8 << 14;

export interface Classes {
  /** Four words for each: a field's number, how many fields it stands for, its start and its end. Blank ones are left out. */
  samples: Int32Array;
  /** The bytes of each column's longest value. */
  longest: number[];
}

export function classifyFields({ bytes, settings: columns }: Offloaded<Likeness[]>): Classes {
  const { input, ends, count } = indexFields(bytes);
  const states = fieldKernels.put(Int32Array.from(columns.flatMap((likeness) => [LIKENESSES.indexOf(likeness), 0])));
  const [table, samples] = [fieldKernels.allocate(TABLE_BYTES), fieldKernels.allocate(16 * count)];
  const found = fieldKernels.calls.classify(input, ends, count, states, columns.length, table, samples);
  const after = fieldKernels.words(states, 2 * columns.length);
  return {
    samples: fieldKernels.words(samples, 4 * found).slice(),
    longest: columns.map((_, at) => after[2 * at + 1] as number),
  };
}

export const classifyBatch = (bytes: Buffer, columns: Likeness[]) =>
  offload(import.meta.url, classifyFields, { bytes, settings: columns });
