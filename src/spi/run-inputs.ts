import type { RunVariables } from '../core/variables.js';

/** What makes one run of a job file differ from another. Plain JSON. */
export interface RunInputs {
  var?: RunVariables | undefined;
  /** Each as KEY=VALUE or ENTRY.KEY=VALUE. */
  set?: string[] | undefined;
  /** The working folder, from which a path in either starts. */
  folder?: string | undefined;
  date?: string | undefined;
  /** The instant whose day `date` is, unless that was given. An entry in another zone has its own day then. */
  firedAt?: number | undefined;
  /** Those that were not stored, each as `--var NAME` or `--set KEY`. */
  withheld?: string[] | undefined;
}
