import { usageError } from '../../core/errors.js';
import { formatBytes } from '../../core/units.js';
import type { Options } from '../../spi/options.js';
import type { Chunk, Chunking, Demand, FilePart, ReadPlan, Volume, Warned } from '../../spi/plan.js';
import { SessionBudget } from '../../spi/sessions.js';

const SMALL_BYTES = 16e6;
const CHUNK_BYTES = 256e6;
const MAX_AUTO_CHUNKS = 256;

/** The start of a record. */
export interface RecordStart {
  start: number;
  line: number;
}

export interface Divisible {
  part: FilePart;
  /** The first record at or after each position. Absent where the file must be read from its start. */
  cuts?: ((positions: number[]) => Promise<RecordStart[]>) | undefined;
}

const sizeOf = ({ size, range }: FilePart) => (range?.end ?? size) - (range?.start ?? 0);

function whyOne(bytes: number, demand: Demand, options: Options): string | undefined {
  if (options.split === 'none') return '--split none was given';
  if (demand.ordered) return 'the target is one file, which is written in order';
  if (options.chunks) return undefined;
  return bytes < SMALL_BYTES ? `${formatBytes(bytes)} is small` : demand.oneStream;
}

async function divide({ part, cuts }: Divisible, share: number): Promise<FilePart[]> {
  const count = Math.round(part.size / share);
  if (!cuts || count < 2) return [part];
  const positions = Array.from({ length: count - 1 }, (_, at) => Math.round((part.size * (at + 1)) / count));
  const starts = [{ start: 0, line: 1 }, ...(await cuts(positions)).filter(({ start }) => start < part.size)];
  return starts.map((cut, at) => ({ ...part, range: { ...cut, end: starts[at + 1]?.start } }));
}

/** Shares files, and the parts of large ones, out among chunks of about one size. */
export async function splitFiles(
  files: Divisible[],
  volume: Volume,
  options: Options,
  demand: Demand = {},
): Promise<Warned<Chunking>> {
  if (options.split !== 'auto' && options.split !== 'none')
    throw usageError(`A file cannot be split by ${options.split}`, 'Leave --split out');
  const bytes = files.reduce((sum, { part }) => sum + part.size, 0);
  const budget = new SessionBudget(undefined, 0, demand, options);
  const streams = Math.max(budget.streams(), 1);
  const reason = whyOne(bytes, demand, options);
  const natural = Math.min(streams * Math.ceil(bytes / CHUNK_BYTES / streams), Math.max(MAX_AUTO_CHUNKS, streams));
  const count = reason ? 1 : (options.chunks ?? Math.min(natural, demand.mostChunks ?? natural));
  // Finding cuts takes a pass, which only a target that is slower than the reading repays.
  const cutting = !!demand.present || !!options.chunks;
  const groups = new Map<number, FilePart[]>();
  let before = 0;
  for (const file of files) {
    for (const part of cutting ? await divide(file, bytes / count) : [file.part]) {
      const group = Math.min(Math.floor(((before + sizeOf(part) / 2) / (bytes || 1)) * count), count - 1);
      groups.set(group, [...(groups.get(group) ?? []), part]);
      before += sizeOf(part);
    }
  }
  const chunks = [...(groups.size > 0 ? groups.values() : [[]])].map((parts, index): Chunk => {
    const share = parts.reduce((sum, part) => sum + sizeOf(part), 0) / (bytes || 1);
    return { index, files: parts, rows: volume.rows && Math.round(volume.rows * share) };
  });
  const whole = cutting
    ? 'a file that is compressed or not UTF-8 is read in one pass'
    : 'one pass over the file keeps up with this target';
  const several = chunks.length > 1;
  const parallel = Math.min(streams, chunks.length);
  return {
    split: {
      kind: several ? 'files' : 'none',
      by: [],
      reason: several ? 'each chunk reads whole records of its own' : (reason ?? whole),
      chunks,
    },
    snapshot: { kind: 'file', resumable: true, reason: 'no file may change while it is read' },
    parallel,
    warnings: budget.warnings(parallel),
  };
}

export const allParts = ({ split }: ReadPlan) => split.chunks.flatMap(({ files = [] }) => files);

export const partsOf = ({ files = [] }: Chunk) => files;
