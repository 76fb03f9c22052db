import type { Column } from '../core/columns.js';
import type { Warn } from '../core/errors.js';
import type { Batch } from './batch.js';
import type { SourceOpening } from './connector.js';
import type { OptionSet } from './option.js';
import type { Assignment } from './option-kinds.js';
import type { Options } from './options.js';
import type { Plan, WritePlan } from './plan.js';
import type { Source, SourceDescription } from './source.js';

/** One stage of a chunk's path. It moves a row that it cannot pass on to the batch's `rejects`, and drops none. */
type Step = (batches: AsyncIterable<Batch>) => AsyncIterable<Batch>;

export interface StepContext {
  plan: Plan;
  options: Options;
  /** Whether a bad row is set aside. Otherwise the first ends the attempt, and a step need look no further. */
  tolerant: boolean;
  /** Ends the name of a row or a column in a message, as " of chunk 3". */
  label: string;
  warn: Warn;
}

/** A change to the rows on their way. The engine calls the transforms in the order of the registry. */
export interface Transform {
  name: string;
  /** It is on where one of these is given. One that has none is always on. */
  options?: OptionSet;
  /**
   * Called as a source is opened, for a change that needs no target and so holds for `verify`, `preview` and `ddl` too.
   * `open` gives the source as the transforms before it hand it on.
   */
  source?(opening: SourceOpening, open: (options: Options) => Promise<Source>): Promise<Source>;
  /**
   * Called before the target is asked, with the columns that the transforms before it gave. It keeps their places, and
   * may add others at the end. The plan's `added` has those that the target then takes, for the step to fill.
   */
  columns?(columns: Column[], options: Options, source: SourceDescription): Column[];
  /** The values that it writes by itself, by their columns' names. A target that sizes its columns leaves room. */
  constants?(options: Options): Assignment[];
  /** Called once the target has chosen. `incoming` has the columns that it takes. Throws before any write. */
  plan?(write: WritePlan, incoming: SourceDescription, options: Options, run: string): WritePlan;
  /** Called for each attempt at a chunk, on any thread or worker. Undefined where no byte would change. */
  step?(context: StepContext): Step | undefined;
  /** A server that moves the rows by itself does its work in SQL. Any other that sees rows keeps rows from going that way. */
  inServer?: boolean;
}
