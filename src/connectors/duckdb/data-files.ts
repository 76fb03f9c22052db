// Parquet and JSON Lines, read as a view in a DuckDB of their own.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { refuseWorkNames } from '../../core/column-names.js';
import type { Column } from '../../core/columns.js';
import { fileStamp } from '../../core/file-stamp.js';
import { fileChanged, snapshotLost } from '../../core/guards.js';
import { byLastField } from '../../csv/records.js';
import { type SourceDatabase, withSession } from '../../database/database.js';
import { readOnce } from '../../database/source/snapshot.js';
import { TableSource } from '../../database/source/table-source.js';
import type { InputFile } from '../../files/input-file.js';
import type { FileSet } from '../../files/source/file-set.js';
import type { LocalAddress } from '../../spi/address.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import type { Options } from '../../spi/options.js';
import {
  type Chunk,
  type Chunking,
  type Demand,
  type Precedence,
  RANK,
  type ReadPlan,
  type Snapshot,
  type Warned,
} from '../../spi/plan.js';
import type { Checkpoint, Source, SourceDescription } from '../../spi/source.js';
import { openDatabase } from './database.js';
import { type DataFile, FILE_NUMBER, type FilesView, type MakeView } from './file-view.js';
import type { DuckSession } from './session.js';

const VIEW = 'files';
const SNAPSHOT: Snapshot = { kind: 'file', reason: 'a file that changes meanwhile fails the read' };

function viewDatabase(base: SourceDatabase<DuckSession>, view: FilesView): SourceDatabase<DuckSession> {
  const columns = view.columns.map((column) => ({ ...column, fill: 'null' as const }));
  const adapted = ({ type, declared = 'VARCHAR' }: Column) => type.kind === 'text' && declared !== 'VARCHAR';
  const spelled = (column: Column) =>
    adapted(column) ? { ...column, name: view.spellings?.get(column.name) ?? column.name } : column;
  return {
    ...base,
    dialect: { ...base.dialect, selectList: (selected) => base.dialect.selectList(selected.map(spelled)) },
    findTables: async (_session, name) =>
      name === VIEW ? [{ schema: 'main', name, isView: false, visible: true, columns }] : [],
    storage: async () => ({ pruning: [], position: view.position }),
    pin: async () => ({
      snapshot: SNAPSHOT,
      read: (sql, selected, signal) => readOnce(base, sql, selected, signal),
      release: async () => {},
    }),
  };
}

/** Files that are chosen, brought to this machine, and then read as a table. No other process can join it. */
export class ViewSource implements Source {
  private folder: string | undefined;
  private base: SourceDatabase<DuckSession> | undefined;
  private opened: { source: TableSource; view: FilesView; precedence: Precedence | undefined } | undefined;
  private readonly local: (DataFile & { stamp: string; name: string })[] = [];

  constructor(
    private readonly makeView: MakeView,
    private readonly files: FileSet,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {}

  async describe(checkpoint?: Checkpoint): Promise<SourceDescription> {
    const { files, options, signal, local } = this;
    const { files: unseen, sample, delivery, precedence } = await files.unseen(checkpoint);
    for (const file of sample) {
      // To DuckDB, a relative path can be a URL or start at the home folder.
      const path = resolve(await files.localPath(file));
      const marks = { rank: precedence?.files?.[file.stored.name], number: options.audit ? local.length : undefined };
      local.push({ path, shown: file.shown, name: files.nameOf(file), stamp: fileStamp(path), ...marks });
    }
    const folder = await mkdtemp(join(tmpdir(), 'bulkhaul-'));
    const shown = local.length === 1 ? String(local[0]?.shown) : `${local[0]?.shown} and the other files`;
    const settings = { temp_directory: join(folder, 'spill') };
    const address: LocalAddress = { kind: 'duckdb', path: `:memory:${folder}`, settings, shown };
    const base = openDatabase(address, { shown, side: 'source', timeoutMs: options.timeout * 1000 });
    [this.folder, this.base] = [folder, base];
    const view = await withSession(base, signal, async (session) => {
      const made = await this.makeView(local, { session, folder, options, signal });
      if (options.audit || precedence) refuseWorkNames(made.columns, 'Give it another name in the file');
      if (made.recordBytes) await session.makeRoom(made.columns.length, made.recordBytes / 1024);
      await session.execute(`CREATE VIEW ${VIEW} AS ${made.sql}`);
      return made;
    });
    const where = unseen.includes(sample[0] as InputFile) ? options.where : 'FALSE';
    const asTable = { ...options, table: VIEW, cursor: undefined, derive: undefined, where };
    const source = new TableSource(viewDatabase(base, view), asTable, signal, { address, local: false });
    this.opened = { source, view, precedence };
    const ofFiles = {
      table: files.table,
      delivery,
      piped: files.piped,
      ofFiles: true,
      offer: undefined,
      layout: async () => undefined,
      key: async () => undefined,
    };
    return { ...(await source.describe()), ...ofFiles };
  }

  /** A column of text takes "2026-01-31T08:00:00Z" or 1.5 as it is written. */
  async adapt(columns: Column[], targets: Column[]): Promise<Warned<{ columns: Column[] }>> {
    const asWritten = (at: number) => this.reader.view.spellings && targets[at]?.type.kind === 'text';
    return {
      columns: columns.map((column, at) => (asWritten(at) ? { ...column, type: { kind: 'text' } } : column)),
      warnings: [],
    };
  }

  async split(description: SourceDescription, demand?: Demand): Promise<Warned<Chunking>> {
    const { source, precedence } = this.reader;
    const { warnings, ...chunking } = await source.split(description, demand);
    return { ...chunking, snapshot: SNAPSHOT, precedence, warnings: [...this.files.warnings, ...warnings] };
  }

  async resume(plan: ReadPlan): Promise<void> {
    await this.reader.source.resume(plan);
  }

  async *read(plan: ReadPlan, chunk: Chunk, attempt: ReadAttempt): AsyncGenerator<Batch> {
    const { audit } = this.options;
    const columns = [...plan.columns, ...(audit ? [FILE_NUMBER] : []), ...(plan.precedence ? [RANK] : [])];
    const fileOf = (number: string) => ({ file: this.local[Number(number)]?.name });
    try {
      for await (const batch of this.reader.source.read({ ...plan, columns }, chunk, attempt)) {
        const ranked = plan.precedence ? byLastField(batch, (rank) => ({ rank: Number(rank) })) : [batch];
        yield* audit ? ranked.flatMap((each) => byLastField(each, fileOf)) : ranked;
      }
    } catch (error) {
      this.checkUnchanged();
      throw error;
    }
  }

  async confirm(plan: ReadPlan, rowsRead: number): Promise<void> {
    this.checkUnchanged();
    await this.reader.source.confirm(plan, rowsRead);
  }

  async close(): Promise<void> {
    await (this.opened?.source.close() ?? this.base?.close?.());
    if (this.folder) await rm(this.folder, { recursive: true, force: true });
    await this.files.close();
  }

  private get reader() {
    if (!this.opened)
      throw snapshotLost('Parquet and JSON files can be read only by the process that planned their load');
    return this.opened;
  }

  private checkUnchanged(): void {
    const changed = this.local.find(({ path, stamp }) => fileStamp(path) !== stamp);
    if (changed) throw fileChanged(changed.shown);
  }
}
