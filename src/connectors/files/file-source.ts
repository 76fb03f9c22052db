import type { Batch, ReadAttempt, Shape, Source } from '../../core/connector.js';
import { BulkhaulError } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import type { Options } from '../../core/options.js';
import type { Chunk, Plan, Reading, TableName, Warned } from '../../core/plan.js';
import { CsvError } from '../../csv/parser.js';
import { oneChunk } from '../../plan/strategy.js';
import { fileError } from './disk.js';
import { InputFile } from './input-file.js';
import { refuseTableOptions, tableNameOf } from './input-options.js';

/** One text file, plain or gzip, that is read in one pass. */
export abstract class FileSource implements Source {
  protected readonly file: InputFile;
  protected readonly shown: string;
  protected readonly table: TableName | undefined;

  constructor(
    path: string,
    protected readonly options: Options,
    protected readonly signal: AbortSignal,
  ) {
    refuseTableOptions(options);
    this.file = new InputFile(path, options.encoding, signal);
    this.shown = path === '-' ? 'standard input' : path;
    this.table = path === '-' ? undefined : { name: tableNameOf(path) };
  }

  abstract describe(): Promise<Shape>;

  abstract read(plan: Plan, chunk: Chunk, attempt: ReadAttempt): AsyncIterable<Batch>;

  async split(): Promise<Warned<Reading>> {
    const id = await this.file.stamp();
    const snapshot = {
      kind: 'file',
      id,
      resumable: true,
      reason: 'the file must not change while it is read',
    } as const;
    return { split: oneChunk('a file is read in one pass'), snapshot, parallel: 1, warnings: [] };
  }

  resume(plan: Plan): Promise<void> {
    return this.confirm(plan);
  }

  async confirm({ snapshot }: Plan): Promise<void> {
    const stamp = await this.file.stamp().catch((error) => {
      throw this.explain(error);
    });
    if (stamp !== snapshot.id) throw snapshotLost(`${this.shown} has changed`);
  }

  close(): Promise<void> {
    return this.file.close();
  }

  protected explain(error: unknown): unknown {
    return error instanceof CsvError ? this.located(error) : fileError(error, this.shown, 'source');
  }

  protected located({ line, message, remedy }: CsvError): BulkhaulError {
    return new BulkhaulError(`${this.shown}, line ${line}: ${message}`, { code: 'bad_file', side: 'source', remedy });
  }
}
