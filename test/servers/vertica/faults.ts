import type { Severity } from './errors.js';

export interface FaultOptions {
  on: RegExp;
  /**
   * `stall` waits until released or cancelled, `fail` answers with `error`, `drop` cuts the connection, and `send`
   * sends the raw `frames` and goes on. A stalled session reads at most about 200 kB ahead. If its client leaves with
   * more than that unsent, the session notices only after release, and keeps its locks until then.
   */
  action: 'stall' | 'fail' | 'drop' | 'send';
  /** `after` means executed but not yet answered. */
  when?: 'before' | 'after';
  /** Fires in mid-COPY, once exactly this many bytes of input are read. */
  afterBytes?: number;
  /** Fires in mid-result, once exactly this many rows are sent. */
  afterRows?: number;
  /** How often it fires. The default is once. */
  times?: number;
  /** How many matching statements pass untouched first. */
  skip?: number;
  /** The severity `ROLLBACK` undoes the transaction, and `FATAL` also disconnects. */
  error?: { code?: string; message?: string; severity?: Severity; number?: number };
  frames?: Buffer;
}

export class Fault {
  /** How often it has fired. */
  hits = 0;
  readonly reached: Promise<void>;
  readonly released: Promise<void>;
  /** Ends the stalls of this fault, and lets later statements pass it. */
  release = () => {};
  private markReached = () => {};
  private matched = 0;
  private withdrawn = false;

  constructor(readonly options: FaultOptions) {
    if (!['stall', 'fail', 'drop', 'send'].includes(options.action))
      throw new Error(`Unknown fault action: ${options.action}`);
    if (options.action === 'send' && !options.frames) throw new Error('A send fault needs frames');
    this.reached = new Promise((resolve) => {
      this.markReached = resolve;
    });
    this.released = new Promise((resolve) => {
      this.release = resolve;
    });
  }

  get point(): 'before' | 'after' | 'bytes' | 'rows' {
    const { afterBytes, afterRows, when = 'before' } = this.options;
    return afterBytes !== undefined ? 'bytes' : afterRows !== undefined ? 'rows' : when;
  }

  appliesTo(sql: string): boolean {
    return sql.search(this.options.on) >= 0 && ++this.matched > (this.options.skip ?? 0);
  }

  /** Uses up one firing. Parallel statements may all be armed, but only the first `times` to get here fire. */
  claim(): boolean {
    if (this.withdrawn || this.hits >= (this.options.times ?? 1)) return false;
    this.hits++;
    this.markReached();
    return true;
  }

  withdraw(): void {
    this.withdrawn = true;
    this.release();
  }
}
