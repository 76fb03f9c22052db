import type { Concern } from '../../src/service/views/concerns.js';
import type { JobView } from '../../src/service/views/job.js';
import { runHref } from '../navigation.js';

/** The worst first. */
const WORDS: Record<Concern['kind'] | 'running' | 'succeeded' | 'new', string> = {
  failed: 'Failed',
  broken: 'Broken',
  missed: 'Missed',
  interrupted: 'Interrupted',
  cancelled: 'Cancelled',
  overdue: 'Overdue',
  rejects: 'Rejects',
  recovered: 'Failed earlier',
  warnings: 'Warnings',
  webhook: 'Webhook',
  running: 'Running',
  succeeded: 'Succeeded',
  new: 'Not run yet',
};

type JobStatus = keyof typeof WORDS;

export const statusOf = ({ concerns, running, runs }: JobView): JobStatus =>
  concerns[0]?.kind ?? (running ?? runs[0])?.status ?? 'new';
export const wordFor = (job: JobView) => WORDS[statusOf(job)];
export const rankOf = (job: JobView) => Object.keys(WORDS).indexOf(statusOf(job));
export const isRunning = ({ running }: JobView) => !!running;

export const Concerns = ({ name, concerns }: JobView) => (
  <p class="concerns">
    {concerns.map(({ kind, message, run }) => (
      <span key={message}>
        {message}{' '}
        {run && (
          <a href={runHref(run)} aria-label={`Details: ${name}, ${WORDS[kind]}`}>
            Details
          </a>
        )}{' '}
      </span>
    ))}
  </p>
);
