import { BulkhaulError, passingError } from '../../../core/errors.js';
import { isUnanswered } from '../../wire/server-errors.js';

/** Passes an interrupt on, except during a statement that publishes: we would not know whether that took effect. */
export class Shield {
  private readonly cancel = new AbortController();
  readonly signal: AbortSignal = this.cancel.signal;

  constructor(
    private readonly interrupt: AbortSignal,
    private readonly into: string,
  ) {
    interrupt.throwIfAborted();
    interrupt.addEventListener('abort', this.forward);
  }

  readonly cover = async <T>(work: () => Promise<T>): Promise<T> => {
    this.close();
    try {
      return await work();
    } catch (error) {
      throw this.uncertain(error);
    } finally {
      this.interrupt.addEventListener('abort', this.forward);
    }
  };

  /** No interrupt is passed on after this. */
  close(): void {
    this.interrupt.removeEventListener('abort', this.forward);
  }

  private readonly forward = () => this.cancel.abort(this.interrupt.reason);

  private uncertain(error: unknown): unknown {
    if (!(error instanceof BulkhaulError) || !isUnanswered(error)) return error;
    return passingError(
      'target',
      'publish_unknown',
      `The connection was lost at the moment of publishing ${this.into}`,
      'The table holds all of the new rows or none: resume this run, which finds out which',
      error,
    );
  }
}
