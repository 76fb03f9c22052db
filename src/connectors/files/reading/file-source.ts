import type { Batch, ReadAttempt, Shape, Source } from '../../../core/connector.js';
import type { Options } from '../../../core/options.js';
import type { Chunk, Load, Plan, Reading, Warned } from '../../../core/plan.js';
import { allParts, partsOf } from './file-chunks.js';
import type { FileSet } from './file-set.js';
import { refuseTableOptions } from './input-options.js';

/** Text files that we read ourselves. Their stamps stand in for a snapshot. */
export abstract class FileSource implements Source {
  constructor(
    protected readonly files: FileSet,
    protected readonly options: Options,
    protected readonly signal: AbortSignal,
  ) {
    refuseTableOptions(options);
  }

  abstract describe(): Promise<Shape>;

  abstract split(shape: Shape, load: Load): Promise<Warned<Reading>>;

  abstract read(plan: Plan, chunk: Chunk, attempt: ReadAttempt): AsyncIterable<Batch>;

  resume(plan: Plan): Promise<void> {
    return this.confirm(plan);
  }

  join(plan: Plan, chunk: Chunk): Promise<void> {
    return this.files.confirm(partsOf(plan, chunk));
  }

  confirm(plan: Plan): Promise<void> {
    return this.files.confirm(allParts(plan));
  }

  close(): Promise<void> {
    return this.files.close();
  }
}
