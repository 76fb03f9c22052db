import type { Column } from '../core/columns.js';
import type { Attempt, Batch } from './batch.js';
import type { OptionSet } from './option.js';
import type { Options } from './options.js';
import type { Source, SourceDescription } from './source.js';

export interface SizeRange {
  min: number;
  max: number;
}

/** One finished file of an export. */
export interface SegmentEntry {
  name: string;
  rows: number;
  bytes: number;
  sha256: string;
}

/** Whole rows, encoded on their own, so that they can go into any file of their load as they are. */
export interface Block {
  data: Uint8Array;
  rows: number;
  /** The most that it adds to the end of a file. */
  endBytes?: number;
}

/** What one file has around its blocks. */
export interface Framing {
  head: Uint8Array;
  /** Hears of each block, and where in the file it starts. A block's other members come back as JSON would give them. */
  add(block: Block, offset: number): void;
  /** What follows the blocks so far. */
  end(): Uint8Array;
}

/** Batches to blocks, for all chunks of one load. It holds nothing open between calls. */
export interface Encoder {
  /** Of a segment's name, without the first dot. */
  ending: string;
  /** In the batches' order. A block of several rows keeps within `limit` bytes. */
  blocks(batches: AsyncIterable<Batch>, limit: number, attempt: Attempt): AsyncIterable<Block>;
  /** Called for each file. */
  framing(): Promise<Framing>;
}

/** What is being written. */
export interface OutputForm {
  options: Options;
  /** The target as it was given, where it is one file or `-`. Absent for segments. */
  file?: string | undefined;
}

/** How a format is written. Cutting to size, shipping and publishing are the same for all. */
export interface FormatOutput<File = unknown> {
  /** Those that it writes with. One that only other formats take is refused. */
  options: OptionSet;
  /** What the file holds of each incoming column. Values are checked against these. */
  columns(incoming: SourceDescription, form: OutputForm): Promise<Column[]>;
  encoder(columns: Column[], form: OutputForm): Encoder;
  /** Reads a file that it wrote with these columns, guessing nothing. */
  read(file: File, columns: Column[], form: OutputForm, signal: AbortSignal): AsyncIterable<Batch>;
  /** Gives the rows of a local file that another program wrote. Throws unless it has these columns, as we would write them. */
  inspect?(path: string, columns: Column[], signal: AbortSignal): Promise<number>;
  /** The rows of a local file that is about to be replaced. Of a damaged one, those that can be made out. */
  count(path: string, form: OutputForm, signal: AbortSignal): Promise<number>;
}

/** A kind of file. `Files` is the listing that the files connector hands over, which the engine never sees. */
export interface Format<Files = unknown> {
  /** As a message calls it. */
  title: string;
  /** By each value of `--format` that it serves, the endings of such files, without `.gz` and the like. */
  names: Record<string, string[]>;
  /** Those that it reads with. One that only other formats list is refused. */
  options?: OptionSet;
  /** Whether the options ask for it, whatever the files are called. */
  claims?(options: Options): boolean;
  /** Bytes to batches. Called once for each source that is opened. The source closes the files. */
  read(files: Files, options: Options, signal: AbortSignal): Promise<Source>;
  /** Loads its writer. Absent where the format is only read. */
  output?(): Promise<FormatOutput>;
}
