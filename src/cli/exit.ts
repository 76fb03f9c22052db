import { type Failure, failureOf } from '../spi/report.js';
import { printable } from './text.js';
export const EXIT = { done: 0, failed: 1, usage: 2, different: 3, interrupted: 130 };

let stoppedBy: string | undefined;

/** Whether a time limit or a shutdown stopped the run, and not someone who is watching it. */
export const wasTerminated = () => stoppedBy !== undefined && stoppedBy !== 'SIGINT';

/** The first signal stops the run cleanly. A second is for when that takes too long. */
export function interruptSignal(): AbortSignal {
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      if (interrupt.signal.aborted) process.exit(EXIT.interrupted);
      stoppedBy = name;
      interrupt.abort();
    });
  }
  return interrupt.signal;
}

export function printError(message: string): void {
  console.error(`error: ${printable(message)}`);
}

/** Each of a job file's mistakes gets a line. */
export function printErrors({ message, mistakes = [message] }: Failure): void {
  for (const each of mistakes) printError(each);
}

/** For a command that has no report of its own to put a failure in. Gives the exit code. */
export function printFailure(thrown: unknown, json: boolean | undefined): number {
  const error = failureOf(thrown);
  printErrors(error);
  if (json) console.log(JSON.stringify({ status: 'failed', error }, null, 2));
  return error.side === 'usage' ? EXIT.usage : EXIT.failed;
}

/** The flags that every command has. */
export interface Presentation {
  json?: boolean;
  logLevel?: string;
}
