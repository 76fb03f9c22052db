import { fieldKernels, indexFields } from './fields.js';

const KINDS = ['bare', 'string', 'binary'] as const;

/** Also gives, for each column that is not bare, the sum of one more than the bytes of each value. The bytes are good until the next call. */
export function encloseFields(bytes: Buffer, kinds: (typeof KINDS)[number][]): { bytes: Buffer; sizes: number[] } {
  const { input, ends, count } = indexFields(bytes);
  const words = new Int32Array(4 * kinds.length);
  for (let at = kinds.length - 1, run = 0; at >= 0; at--) {
    run = kinds[at] === 'bare' ? run + 1 : 0;
    words.set([KINDS.indexOf(kinds[at] as 'bare'), 0, Math.max(run - 1, 0)], 4 * at);
  }
  const states = fieldKernels.put(words);
  const output = fieldKernels.allocate(2 * bytes.length + 4 * count);
  const length = fieldKernels.calls.enclose(input, ends, count, states, kinds.length, output);
  const after = fieldKernels.words(states, 4 * kinds.length);
  return {
    bytes: fieldKernels.bytes.subarray(output, output + length),
    sizes: kinds.map((_, at) => after[4 * at + 1] as number),
  };
}
