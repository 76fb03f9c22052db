import { createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'csv-stringify';
import { selectColumns, splitNames } from '../../core/column-names.js';
import type { Column } from '../../core/columns.js';
import { BulkhaulError, messageOf, sourceError, usageError } from '../../core/errors.js';
import { formatCount } from '../../core/units.js';
import { localFile, readWrittenCsv } from '../../files/input-file.js';
import { ColumnTypes, fieldsAt, textColumn } from '../../files/source/column-types.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import { type Chunk, type Chunking, oneChunk, type ReadPlan, type Warned } from '../../spi/plan.js';
import type { Source, SourceDescription } from '../../spi/source.js';
import { withGivenTypes } from '../../values/given-types.js';
import { BadValue } from '../../values/rule.js';
import { type CellKind, cellOf, typeOfKinds } from './cells.js';
import type { RowOptions } from './options.js';

const STYLE = { delimiter: ',', null: '', header: false };

/** The rows go to a temporary file first, so that their types are known before a table is made, and a retry has them. */
export class RowSource implements Source {
  private readonly names: string[];
  private folder: string | undefined;
  private kinds: Set<CellKind>[] = [];

  constructor(
    private readonly options: RowOptions,
    private readonly signal: AbortSignal,
  ) {
    if (!options.rows) throw usageError('Only a program can give rows as the source', 'Name a file or a database');
    if (!options.columns)
      throw usageError(
        'The columns option is needed when the source is rows',
        'List the properties to load in columns',
      );
    this.names = splitNames(options.columns, []);
  }

  async describe(): Promise<SourceDescription> {
    const { names, options } = this;
    this.folder = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
    const { kinds, rows } = await this.spool();
    this.kinds = kinds;
    const typed = names.map((name, at) => ({ ...textColumn(name), intended: typeOfKinds(kinds[at] as Set<CellKind>) }));
    const columns = selectColumns(withGivenTypes(typed, options), { excludeColumns: options.excludeColumns });
    const all = (some: Column[]) => this.batches(some, this.signal);
    const types = new ColumnTypes({ all, starts: all, semicolons: false }, { ...options, decimalSeparator: '.' });
    return { columns, volume: { rows, bytes: (await stat(this.path)).size }, piped: true, ...types.measuring(columns) };
  }

  /** Bytes travel as hex, which the other kind of column would take as it stands. */
  async adapt(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>> {
    for (const [at, { name, intended }] of columns.entries()) {
      const toBinary = targets[at]?.type.kind === 'binary';
      if (!this.kinds[this.names.indexOf(name)]?.size || (intended?.kind === 'binary') === toBinary) continue;
      const problem = `Column "${name}" is binary only in the ${toBinary ? 'target' : 'rows'}`;
      throw sourceError('bad_value', problem, 'Convert its values in the program');
    }
    return { columns, warnings: [] };
  }

  async split(): Promise<Warned<Chunking>> {
    const snapshot = { kind: 'file', reason: 'the rows are read once, into a temporary file' } as const;
    return { split: oneChunk('the rows come one after another'), snapshot, parallel: 1, warnings: [] };
  }

  read({ columns }: ReadPlan, _chunk: Chunk, { signal }: ReadAttempt): AsyncIterable<Batch> {
    return this.batches(columns, signal);
  }

  async close(): Promise<void> {
    if (this.folder) await rm(this.folder, { recursive: true, force: true });
  }

  private get path(): string {
    return join(String(this.folder), 'rows.csv');
  }

  private async *batches(columns: Column[], signal: AbortSignal): AsyncGenerator<Batch> {
    const { names } = this;
    const positions = columns.map(({ name }) => names.indexOf(name));
    for await (const { bytes, rows } of readWrittenCsv(localFile(this.path), STYLE, names.length, signal))
      yield { bytes: fieldsAt(bytes, names.length, positions), rows };
  }

  private async spool(): Promise<{ kinds: Set<CellKind>[]; rows: number }> {
    const { names, options, signal } = this;
    const [kinds, unseen] = [names.map(() => new Set<CellKind>()), new Set(names)];
    let rows = 0;
    function cell(row: object, name: string, at: number): string | null {
      if (!(name in row) || (name in Object.prototype && !Object.hasOwn(row, name))) return null;
      unseen.delete(name);
      const value = (row as Record<string, unknown>)[name];
      if (value === null || value === undefined) return null;
      try {
        const [kind, text] = cellOf(value);
        const seen = kinds[at]?.add(kind) as Set<CellKind>;
        if (seen.size > 1 && seen.has('binary')) throw new BadValue('mixes binary and other values in one column');
        return text;
      } catch (error) {
        const problem = `Row ${formatCount(rows)}, column "${name}": the value ${messageOf(error)}`;
        throw sourceError('bad_value', problem, 'Convert it in the program');
      }
    }
    async function* records() {
      for await (const row of options.rows?.() ?? []) {
        rows++;
        if (typeof row === 'object' && row && !(Symbol.iterator in row))
          yield names.map((name, at) => cell(row, name, at));
        else
          throw sourceError(
            'bad_value',
            `Row ${formatCount(rows)} is not an object`,
            'Give each row as { column: value }',
          );
      }
    }
    await pipeline(records, stringify({ quoted_string: true }), createWriteStream(this.path), { signal }).catch(
      (error) => {
        if (signal.aborted || error instanceof BulkhaulError) throw error;
        throw sourceError(
          'rows_failed',
          `The rows ended in an error: ${messageOf(error)}`,
          'Nothing was published',
          error,
        );
      },
    );
    const [missing] = rows > 0 ? unseen : [];
    if (missing) throw usageError(`No row has the property "${missing}"`, 'Check its spelling in columns');
    return { kinds, rows };
  }
}
