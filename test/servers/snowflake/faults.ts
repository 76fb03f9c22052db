const ACTIONS = ['stall', 'fail', 'drop', 'drop-reply', 'skip-put', 'skip-file', 'short-count'] as const;

export interface FaultOptions {
  on: RegExp;
  /**
   * - `fail` answers with `error`, and `stall` waits until released or aborted.
   * - `drop` cuts the connection and ends the session, which rolls back.
   * - `drop-reply` cuts the connection after the statement. The driver's retry gets the result.
   * - `skip-put` stores nothing. The driver still reports UPLOADED, as it always does for a local stage.
   * - `skip-file` makes COPY pass over its last file, and report LOAD_SKIPPED.
   * - `short-count` makes COPY parse and load one row fewer, and report those counts.
   */
  action: (typeof ACTIONS)[number];
  /** `after` means executed but not yet answered. */
  when?: 'before' | 'after';
  times?: number;
  /** How many matching statements pass untouched first. */
  skip?: number;
  error?: { code?: string; sqlState?: string; message?: string };
  /** Makes `skip-file` leave the file out of the result, instead of reporting LOAD_SKIPPED. */
  omit?: boolean;
}

export class Fault {
  hits = 0;
  /** Ends the stalls of this fault. */
  release = () => {};
  private markReached = () => {};
  private matched = 0;
  readonly reached = new Promise<void>((resolve) => {
    this.markReached = resolve;
  });
  readonly released = new Promise<void>((resolve) => {
    this.release = resolve;
  });

  constructor(readonly options: FaultOptions) {
    if (!ACTIONS.includes(options.action)) throw new Error(`Unknown fault action: ${options.action}`);
  }

  appliesTo(sql: string): boolean {
    return sql.search(this.options.on) >= 0 && ++this.matched > (this.options.skip ?? 0);
  }

  /** Uses up one firing. */
  claim(): boolean {
    if (this.hits >= (this.options.times ?? 1)) return false;
    this.hits++;
    this.markReached();
    return true;
  }
}
