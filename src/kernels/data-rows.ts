import { Kernel } from './kernel.js';

const FORMS = ['rare', 'string', 'verbatim', 'boolean', 'integer', 'double', 'date', 'timestamp'] as const;
/** The most that a value's text takes beyond twice its bytes, as a decimal with a large scale does. */
const MOST_GROWTH = 300;

/** How a column's values become canonical text. */
export interface ValueForm {
  form: (typeof FORMS)[number];
  /** The byte for true, an integer's scale, the day number of 2000-01-01, or 1 for a time with a zone. */
  detail?: number;
  /** For the values that the form does not cover. Its text needs no quotes. */
  rare?(value: Buffer): string;
}

interface RowCalls {
  decodeRows(
    input: number,
    length: number,
    columns: number,
    width: number,
    output: number,
    enough: number,
    result: number,
  ): number;
  joinBodies(input: number, length: number, output: number, result: number): number;
}

let current: ValueForm[] = [];

function writeRare(column: number, start: number, end: number, out: number): number {
  const text = current[column]?.rare?.(kernel.bytes.subarray(start, end)) as string;
  return out + kernel.bytes.write(text, out, 'latin1');
}

const kernel: Kernel<RowCalls> = new Kernel('data-rows', { 'data-rows': { writeRare } });

/** What whole frames have given. The bytes are good until the next call. */
export interface Unframed {
  bytes: Buffer;
  rows: number;
  consumed: number;
}

const lengthOf = (pieces: Buffer[]) => pieces.reduce((sum, piece) => sum + piece.length, 0);

function unframed(rows: number, output: number, result: number): Unframed {
  const [consumed = 0, length = 0] = kernel.words(result, 2);
  return { bytes: kernel.bytes.subarray(output, output + length), rows, consumed };
}

/** Takes the CopyData frames at the start of `frames`, each of which is a row. */
export function joinBodies(frames: Buffer[]): Unframed {
  kernel.clear();
  const length = lengthOf(frames);
  const [result, input, output] = [kernel.allocate(8), kernel.putAll(frames, length), kernel.allocate(length)];
  return unframed(kernel.calls.joinBodies(input, length, output, result), output, result);
}

/** Takes the whole DataRow frames at the start of `frames`, until it has `enough` bytes.  */
export function decodeRows(frames: Buffer[], columns: ValueForm[], enough: number): Unframed {
  kernel.clear();
  current = columns;
  const described = kernel.allocate(8 * columns.length);
  const words = kernel.words(described, 2 * columns.length);
  for (const [at, { form, detail = 0 }] of columns.entries())
    [words[2 * at], words[2 * at + 1]] = [FORMS.indexOf(form), detail];
  const length = lengthOf(frames);
  const [result, input] = [kernel.allocate(8), kernel.putAll(frames, length)];
  const output = kernel.allocate(enough + 3 * length + MOST_GROWTH * columns.length);
  const rows = kernel.calls.decodeRows(input, length, described, columns.length, output, enough, result);
  if (rows < 0) throw new Error('The server sent a row that does not match its description');
  return unframed(rows, output, result);
}
