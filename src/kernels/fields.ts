// A batch in the memory of the kernels that work on its fields.
import { Kernel } from './kernel.js';

interface FieldCalls {
  findEnds(input: number, length: number, ends: number): number;
  screen(input: number, ends: number, count: number, tests: number, width: number, suspects: number): number;
  classify(
    input: number,
    ends: number,
    count: number,
    columns: number,
    width: number,
    table: number,
    samples: number,
  ): number;
  enclose(input: number, ends: number, count: number, columns: number, width: number, output: number): number;
  writeTuples(input: number, ends: number, count: number, forms: number, width: number, output: number): number;
  hmacFields(
    input: number,
    ends: number,
    count: number,
    columns: number,
    width: number,
    given: number,
    output: number,
  ): number;
  hashRows(
    input: number,
    ends: number,
    count: number,
    columns: number,
    width: number,
    key: number,
    keyWidth: number,
    values: number,
    rows: number,
    sums: number,
    room: number,
  ): void;
}

/** Set by whoever makes the call. */
export const callbacks = { respell: (..._given: number[]) => -1, encodeRare: (..._given: number[]) => 0 };

export const fieldKernels = new Kernel<FieldCalls>('fields', {
  hash: { respell: (...given: number[]) => callbacks.respell(...given) },
  tuples: { encodeRare: (...given: number[]) => callbacks.encodeRare(...given) },
});

export interface FieldIndex {
  input: number;
  ends: number;
  /** Of the fields that a comma or a line feed ends. */
  count: number;
}

let last: { bytes: Uint8Array; index: FieldIndex; top: number } | undefined;

/** A batch's bytes never change, so the steps that it passes one after another share one index. */
export function indexFields(bytes: Uint8Array): FieldIndex {
  if (last?.bytes !== bytes) {
    fieldKernels.clear();
    const [input, ends] = [fieldKernels.put(bytes), fieldKernels.allocate(4 * bytes.length)];
    last = {
      bytes,
      index: { input, ends, count: fieldKernels.calls.findEnds(input, bytes.length, ends) },
      top: fieldKernels.top,
    };
  }
  fieldKernels.top = last.top;
  return last.index;
}

/** The position of each comma and line feed outside quotes. */
export function fieldEnds(bytes: Buffer): Int32Array {
  const { ends, count } = indexFields(bytes);
  return fieldKernels.words(ends, count).slice();
}
