import { basename, resolve } from 'node:path';
import type { Column, Extent } from '../../core/columns.js';
import type { Attempt, Batch, Shape, Source } from '../../core/connector.js';
import { usageError } from '../../core/errors.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Chunk, Plan, Reading, Warned } from '../../core/plan.js';
import { selectColumns } from '../../core/selection.js';
import { FieldCursor } from '../../csv/fields.js';
import { pickFields } from '../../csv/reader.js';
import { oneChunk } from '../../plan/strategy.js';
import type { Manifest } from '../../segments/manifest.js';
import { openManifest, readSegments } from './segment-folder.js';

/** A folder of our own segments, read by its manifest. Its columns are text until a target's types say otherwise. */
export class SegmentSource implements Source {
  private opening: Promise<Manifest> | undefined;

  constructor(
    private readonly folder: string,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    refuseOptions(options, ['table'], 'on segments', 'To name the target table, use --into');
    refuseOptions(options, ['sql', 'where'], 'on segments', 'Load them into DuckDB, and select from there');
    refuseOptions(options, ['splitBy', 'chunks'], 'on segments, which are read in one pass');
    refuseOptions(
      options,
      ['delimiter', 'quote', 'null', 'header', 'skipRows', 'encoding'],
      'on segments, whose manifest says how they are written',
    );
    if (options.split !== 'auto' && options.split !== 'none') {
      throw usageError(`Segments cannot be split by ${options.split}`, 'Leave --split out');
    }
  }

  async describe(): Promise<Shape> {
    const manifest = await this.manifest();
    const all = manifest.columns.map(
      ({ name }): Column => ({ name, nullable: true, type: { kind: 'text', untyped: true } }),
    );
    const columns = selectColumns(all, this.options.columns);
    return {
      table: { name: basename(resolve(this.folder)) },
      columns,
      volume: { rows: manifest.rows, bytes: await this.estimateBytes(columns, manifest.rows) },
      measure: (positions) => this.measure(positions.map((position) => columns[position] as Column)),
    };
  }

  async split(): Promise<Warned<Reading>> {
    const snapshot = { kind: 'file', reason: 'the manifest fixes the files and their contents' } as const;
    return { split: oneChunk('segments are read in one pass'), snapshot, parallel: 1, warnings: [] };
  }

  read({ columns }: Plan, _chunk: Chunk, { signal }: Attempt): AsyncGenerator<Batch> {
    return this.batches(columns, signal);
  }

  /** No file stays open between reads. */
  async close(): Promise<void> {}

  private manifest(): Promise<Manifest> {
    this.opening ??= openManifest(this.folder);
    return this.opening;
  }

  private async *batches(columns: Column[], signal: AbortSignal): AsyncGenerator<Batch> {
    const manifest = await this.manifest();
    const names = manifest.columns.map(({ name }) => name);
    const positions = columns.map(({ name }) => names.indexOf(name));
    const all = positions.length === names.length && positions.every((position, at) => position === at);
    for await (const batch of readSegments(this.folder, manifest, signal)) {
      yield all ? batch : { ...batch, bytes: pickFields(batch.bytes, positions) };
    }
  }

  /** The manifest has only compressed sizes, so the first batch stands for the rest. */
  private async estimateBytes(columns: Column[], rows: number): Promise<number> {
    for await (const first of this.batches(columns, this.signal)) {
      return Math.round((first.bytes.length * rows) / first.rows);
    }
    return 0;
  }

  private async measure(columns: Column[]): Promise<Extent[]> {
    const extents = columns.map(() => ({ bytes: 0 }));
    for await (const { bytes } of this.batches(columns, this.signal)) {
      for (const field = new FieldCursor(bytes); field.next(); ) {
        const extent = extents[field.column] as Extent;
        if (field.end - field.start > extent.bytes) extent.bytes = Math.max(extent.bytes, field.text('latin1').length);
      }
    }
    return extents;
  }
}
