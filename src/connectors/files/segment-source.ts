import { basename, resolve } from 'node:path';
import type { Column } from '../../core/columns.js';
import type { Batch, ReadAttempt, Shape, Source } from '../../core/connector.js';
import { usageError } from '../../core/errors.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Chunk, Plan, Reading, Warned } from '../../core/plan.js';
import { selectColumns } from '../../core/selection.js';
import { oneChunk } from '../../plan/strategy.js';
import type { Manifest } from '../../segments/manifest.js';
import { openManifest, readSegments } from './segment-folder.js';
import { fieldsOf, measureFields, textColumns } from './text-columns.js';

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
    refuseOptions(options, ['lookback', 'cursorFrom', 'fullReload'], 'on segments, which are always read whole');
    if (options.split !== 'auto' && options.split !== 'none') {
      throw usageError(`Segments cannot be split by ${options.split}`, 'Leave --split out');
    }
  }

  async describe(): Promise<Shape> {
    const manifest = await this.manifest();
    const all = textColumns(manifest.columns.map(({ name }) => name));
    const columns = selectColumns(all, this.options.columns);
    return {
      table: { name: basename(resolve(this.folder)) },
      columns,
      volume: { rows: manifest.rows, bytes: await this.estimateBytes(columns, manifest.rows) },
      measure: (positions) =>
        measureFields(
          this.batches(
            positions.map((at) => columns[at] as Column),
            this.signal,
          ),
          positions.length,
        ),
    };
  }

  async split(): Promise<Warned<Reading>> {
    const snapshot = { kind: 'file', reason: 'the manifest fixes the files and their contents' } as const;
    return { split: oneChunk('segments are read in one pass'), snapshot, parallel: 1, warnings: [] };
  }

  read({ columns }: Plan, _chunk: Chunk, { signal }: ReadAttempt): AsyncGenerator<Batch> {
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
    for await (const batch of readSegments(this.folder, manifest, signal)) {
      yield { ...batch, bytes: fieldsOf(batch.bytes, names, columns) };
    }
  }

  /** The manifest has only compressed sizes, so the first batch stands for the rest. */
  private async estimateBytes(columns: Column[], rows: number): Promise<number> {
    for await (const first of this.batches(columns, this.signal)) {
      return Math.round((first.bytes.length * rows) / first.rows);
    }
    return 0;
  }
}
