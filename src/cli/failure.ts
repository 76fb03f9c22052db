import { failureOf } from '../core/report.js';
import { EXIT } from './exit.js';
import { printable } from './text.js';

export function printError(message: string): void {
  console.error(`error: ${printable(message)}`);
}

/** For a command that has no report of its own to put a failure in. Gives the exit code. */
export function printFailure(thrown: unknown, json: boolean | undefined): number {
  const error = failureOf(thrown);
  printError(error.message);
  if (json) console.log(JSON.stringify({ status: 'failed', error }, null, 2));
  return error.side === 'usage' ? EXIT.usage : EXIT.failed;
}
