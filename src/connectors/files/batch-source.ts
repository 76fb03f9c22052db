import { basename, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { selectColumns } from '../../core/column-names.js';
import type { Column } from '../../core/columns.js';
import { sourceError } from '../../core/errors.js';
import { fileChanged } from '../../core/guards.js';
import { inParallel, remembered } from '../../core/promises.js';
import { loadsIn } from '../../files/batches/log.js';
import type { FileOptions } from '../../files/options.js';
import { ColumnTypes, fieldsAt, textColumn } from '../../files/source/column-types.js';
import { allParts, partsOf, splitFiles } from '../../files/source/file-chunks.js';
import { inFolder } from '../../files/stores/index.js';
import { REQUESTS_AT_ONCE } from '../../files/stores/object-store.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import type { Chunk, Chunking, Demand, FilePart, ReadPlan, Warned } from '../../spi/plan.js';
import type { Source, SourceDescription } from '../../spi/source.js';
import { withGivenTypes } from '../../values/given-types.js';
import { isSegmentFolder } from './segment-folder.js';
import { SegmentSource } from './segment-source.js';

interface OpenBatch {
  name: string;
  source: SegmentSource;
  plan: ReadPlan;
}

/** The batches that a folder still has, read as one table. A column that only some have is NULL in the others. */
export class BatchSource implements Source {
  private readonly opened = new Map<string, () => Promise<OpenBatch>>();
  private readonly batches = remembered(() => this.list());

  constructor(
    private readonly root: string,
    private readonly options: FileOptions,
    private readonly signal: AbortSignal,
  ) {}

  async describe(): Promise<SourceDescription> {
    const { options, signal } = this;
    const batches = await this.batches();
    // A column has the type that the newest batch gives it.
    const byName = new Map(batches.flatMap(({ plan }) => plan.columns.map((column) => [column.name, column])));
    // Where an older one or --type gives it another, its values must be checked as a file's text is.
    const listed = batches.flatMap(({ plan }) => plan.columns);
    const checked = (column: Column): Column =>
      listed.every(({ name, type }) => name !== column.name || isDeepStrictEqual(type, column.intended))
        ? column
        : { ...column, type: textColumn(column.name).type };
    const columns = selectColumns(withGivenTypes([...byName.values()], options).map(checked), options);
    const all = (some: Column[]) => this.rows(some, batches.flatMap(partsIn), signal);
    const types = new ColumnTypes({ all, starts: all, semicolons: false }, { ...options, decimalSeparator: '.' });
    const sum = (part: 'rows' | 'bytes') => batches.reduce((total, { plan }) => total + (plan.volume[part] ?? 0), 0);
    return {
      table: { name: basename(resolve(this.root)) },
      ofFiles: true,
      columns,
      volume: { rows: sum('rows'), bytes: sum('bytes') },
      ...types.measuring(columns),
    };
  }

  async split({ volume }: SourceDescription, demand?: Demand): Promise<Warned<Chunking>> {
    const parts = (await this.batches()).flatMap(partsIn).map((part) => ({ part }));
    const reading = await splitFiles(parts, volume, this.options, demand);
    return { ...reading, snapshot: { ...reading.snapshot, reason: 'the manifests fix the files and their contents' } };
  }

  /** A batch that has been added since is no part of the plan. */
  resume(plan: ReadPlan): Promise<void> {
    return this.checkListed(allParts(plan));
  }

  join(_plan: ReadPlan, chunk: Chunk): Promise<void> {
    return this.checkListed(partsOf(chunk));
  }

  read(plan: ReadPlan, chunk: Chunk, { signal }: ReadAttempt): AsyncIterable<Batch> {
    return this.rows(plan.columns, partsOf(chunk), signal);
  }

  async confirm({ volume }: ReadPlan, rowsRead: number): Promise<void> {
    if (rowsRead !== volume.rows) throw this.changed();
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.opened.values()].map(async (batch) => (await batch()).source.close()));
  }

  private async list(): Promise<OpenBatch[]> {
    const { root, signal } = this;
    if (await isSegmentFolder(root))
      throw sourceError('bad_segment', `${root} holds both batches and a whole export`, 'Move one of them away');
    const names = (await loadsIn(root, signal)).flatMap(({ name, rows }) => (rows > 0 ? name : []));
    const found = await inParallel(names, REQUESTS_AT_ONCE, signal, (name) => isSegmentFolder(inFolder(root, name)));
    const present = names.filter((_, at) => found[at]);
    if (present.length === 0)
      throw sourceError('file_not_found', `${root} holds no batch`, 'Export some rows to it first');
    return inParallel(present, 2, signal, (name) => this.batch(name));
  }

  private batch(name: string): Promise<OpenBatch> {
    const open = async () => {
      const options = { ...this.options, columns: undefined, type: undefined, split: 'none' as const };
      const source = new SegmentSource(inFolder(this.root, `${name}/`), options, this.signal);
      const description = await source.describe();
      const { columns, volume } = description;
      return { name, source, plan: { ...(await source.split(description)), columns, volume } };
    };
    const batch = this.opened.get(name) ?? remembered(open);
    this.opened.set(name, batch);
    return batch();
  }

  private async checkListed(parts: FilePart[]): Promise<void> {
    for (const [name, files] of byBatch(parts)) {
      if (!(await isSegmentFolder(inFolder(this.root, name)))) throw this.changed();
      const { source, plan } = await this.batch(name);
      await source.join(plan, { index: 0, files });
    }
  }

  private changed(): Error {
    return fileChanged(`A batch of ${this.root}`);
  }

  private async *rows(columns: Column[], parts: FilePart[], signal: AbortSignal): AsyncGenerator<Batch> {
    for (const [name, files] of byBatch(parts)) {
      const { source, plan } = await this.batch(name);
      const positions = columns.map((column) => plan.columns.findIndex((each) => each.name === column.name));
      for await (const batch of source.read(plan, { index: 0, files }, { signal }))
        yield { ...batch, bytes: fieldsAt(batch.bytes, plan.columns.length, positions) };
    }
  }
}

const partsIn = ({ name, plan }: OpenBatch) =>
  allParts(plan).map((part) => ({ ...part, name: `${name}/${part.name}` }));

function byBatch(parts: FilePart[]): Map<string, FilePart[]> {
  const batches = new Map<string, FilePart[]>();
  for (const part of parts) {
    const [batch = '', name = ''] = part.name.split('/');
    batches.set(batch, [...(batches.get(batch) ?? []), { ...part, name }]);
  }
  return batches;
}
