import type { Source, Staging } from '../core/connector.js';
import type { Dispatcher } from '../core/dispatch.js';
import type { BulkhaulError } from '../core/errors.js';
import type { Listener } from '../core/events.js';
import type { Options } from '../core/options.js';
import type { Plan } from '../core/plan.js';
import type { Rejects } from './rejects.js';

/** Which attempt at a chunk this is, and how it is to go. */
export interface Trial {
  number: number;
  after: BulkhaulError | undefined;
  screen: boolean;
}

/** What the steps of one table's load share. */
export interface LoadContext {
  plan: Plan;
  options: Options;
  source: Source;
  staging: Staging;
  rejects: Rejects;
  /** Present where workers make the attempts. */
  dispatcher?: Dispatcher | undefined;
  signal: AbortSignal;
  emit: Listener;
  /** Told of the rows and bytes read. A failed attempt takes its share back. */
  count(rows: number, bytes: number): void;
}
