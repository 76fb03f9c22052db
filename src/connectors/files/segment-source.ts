import { basename, resolve } from 'node:path';
import { selectColumns } from '../../core/column-names.js';
import { type Column, type ColumnType, parseTypeName } from '../../core/columns.js';
import { fileChanged } from '../../core/guards.js';
import type { FileOptions } from '../../files/options.js';
import { ColumnTypes, fieldsAt, textColumn } from '../../files/source/column-types.js';
import { allParts, partsOf, splitFiles } from '../../files/source/file-chunks.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import type { SegmentEntry } from '../../spi/format.js';
import type { Chunk, Chunking, Demand, FilePart, ReadPlan, Warned } from '../../spi/plan.js';
import type { Source, SourceDescription } from '../../spi/source.js';
import { withGivenTypes } from '../../values/given-types.js';
import { openManifest, readSegments, type SegmentFolder } from './segment-folder.js';

/** JSON Lines keep a document's values, and not its white space. */
const typeOf = (name: string, format: string | undefined): ColumnType | undefined =>
  name === 'json' && format === 'jsonl' ? { kind: 'json', parsed: true } : parseTypeName(name);

/** A folder of our own segments, read by its manifest, which also has the types for a new table. */
export class SegmentSource implements Source {
  private opening: Promise<SegmentFolder> | undefined;

  constructor(
    private readonly folder: string,
    private readonly options: FileOptions,
    private readonly signal: AbortSignal,
  ) {}

  async describe(): Promise<SourceDescription> {
    const { options, signal } = this;
    const { columns: listed, files, rows, format } = await this.manifest();
    const typed = listed.map(({ name, type }) => ({
      ...textColumn(name),
      intended: options.allText ? undefined : typeOf(type, format),
    }));
    // Outside CSV a value has a type, which says how it compares, and not the spelling that it came with.
    const own = (column: Column, at: number): Column =>
      format && column.intended && column.intended === typed[at]?.intended
        ? { ...column, type: column.intended }
        : column;
    const columns = selectColumns(withGivenTypes(typed, options).map(own), options);
    const all = (some: Column[]) => this.batches(some, files, signal);
    const types = new ColumnTypes({ all, starts: all, semicolons: false }, { ...options, decimalSeparator: '.' });
    return {
      table: { name: basename(resolve(this.folder)) },
      ofFiles: true,
      columns,
      volume: { rows, bytes: await estimateBytes(all(columns), rows) },
      ...types.measuring(columns),
    };
  }

  async split({ volume }: SourceDescription, demand?: Demand): Promise<Warned<Chunking>> {
    const { files } = await this.manifest();
    const parts = files.map(({ name, bytes, sha256 }) => ({ part: { name, size: bytes, stamp: sha256 } }));
    const reading = await splitFiles(parts, volume, this.options, demand);
    return { ...reading, snapshot: { ...reading.snapshot, reason: 'the manifest fixes the files and their contents' } };
  }

  async resume(plan: ReadPlan): Promise<void> {
    const [{ files }, parts] = [await this.manifest(), allParts(plan)];
    const same = files.length === parts.length && files.every(({ sha256 }, at) => sha256 === parts[at]?.stamp);
    if (!same) throw this.replaced();
  }

  async *read(plan: ReadPlan, chunk: Chunk, { signal }: ReadAttempt): AsyncGenerator<Batch> {
    const names = new Set(partsOf(chunk).map(({ name }) => name));
    const { files } = await this.manifest();
    yield* this.batches(
      plan.columns,
      files.filter(({ name }) => names.has(name)),
      signal,
    );
  }

  /** The manifest is read by each process, and each file is checked against it. */
  join(_plan: ReadPlan, chunk: Chunk): Promise<void> {
    return this.checkListed(partsOf(chunk));
  }

  async confirm(_plan: ReadPlan, rowsRead: number): Promise<void> {
    if (rowsRead !== (await this.manifest()).rows) throw this.replaced();
  }

  /** No file stays open between reads. */
  async close(): Promise<void> {}

  private async checkListed(parts: FilePart[]): Promise<void> {
    const listed = new Set((await this.manifest()).files.map(({ name, sha256 }) => name + sha256));
    if (!parts.every(({ name, stamp }) => listed.has(name + stamp))) throw this.replaced();
  }

  private replaced(): Error {
    return fileChanged(this.folder);
  }

  private manifest(): Promise<SegmentFolder> {
    this.opening ??= openManifest(this.folder, this.signal);
    return this.opening;
  }

  private async *batches(columns: Column[], files: SegmentEntry[], signal: AbortSignal): AsyncGenerator<Batch> {
    const manifest = await this.manifest();
    const names = manifest.columns.map(({ name }) => name);
    const positions = columns.map(({ name }) => names.indexOf(name));
    for await (const batch of readSegments(manifest, files, signal)) {
      yield { ...batch, bytes: fieldsAt(batch.bytes, names.length, positions) };
    }
  }
}

/** The manifest has only compressed sizes, so the first batch stands for the rest. */
async function estimateBytes(batches: AsyncIterable<Batch>, rows: number): Promise<number> {
  for await (const first of batches) return Math.round((first.bytes.length * rows) / first.rows);
  return 0;
}
