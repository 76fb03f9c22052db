import type { Plan } from './plan.js';

export type RunEvent =
  | { type: 'planned'; plan: Plan }
  /** Totals for the whole table. */
  | { type: 'progress'; rows: number; bytes: number }
  | { type: 'chunk'; chunk: number; attempt: number; rows: number; seconds: number }
  | { type: 'publishing' }
  | { type: 'warning'; message: string };

export type Listener = (event: RunEvent) => void;
