// A job's `retry`: resumes a run that failed for a reason that may pass.

import { SNAPSHOT_LOST, STALE_PLAN } from '../core/guards.js';
import type { Hooks } from '../engine/context.js';
import { realSleep } from '../engine/retry.js';
import type { JobFile } from '../job/file.js';
import { type Failure, INTERRUPTED, type Report } from '../spi/report.js';
import { withHistory } from '../state/history.js';
import { type ResumeOptions, resume } from './resume.js';

/** No new attempt at a chunk mends these, but time may: a file arrives, or another program ends. */
const PASS_IN_TIME = ['file_not_found', 'connect_failed', 'run_in_progress', SNAPSHOT_LOST, STALE_PLAN];

const mayPass = (error: Failure | null) => !!error && (error.retryable || PASS_IN_TIME.includes(error.code));

/** Gives the report of the last try. */
export async function withRetries(
  first: Report,
  { name, retry: { times, seconds } = { times: 0, seconds: 0 } }: Pick<JobFile, 'name' | 'retry'>,
  options: ResumeOptions,
  hooks: Hooks,
): Promise<Report> {
  const { signal = new AbortController().signal, sleep = realSleep } = hooks;
  const { run, date } = first;
  let report = first;
  for (let number = 1; run && number <= times && report.status === 'failed'; number++) {
    const reason = [report, ...report.tables].map(({ error }) => error).find(mayPass);
    if (!reason) break;
    const message = `${reason.message} Retry ${number} of ${times} follows in ${seconds} s.`;
    try {
      await withHistory(options.state, (history) =>
        history.hold(run, () => {
          hooks.onEvent?.({ type: 'warning', table: name, message });
          return sleep(seconds * 1000, signal);
        }),
      );
    } catch {
      // Unless it was stopped, another run has the job file by now.
      if (!signal.aborted) break;
      const error = { ...INTERRUPTED, message: `Interrupted before a retry. ${reason.message}` };
      return { ...report, status: 'interrupted', error, resumable: true };
    }
    const next = await resume({ ...options, run }, hooks);
    // A resume that is refused leaves the tables as they were.
    report = next.tables.length > 0 ? { ...next, date } : { ...report, error: next.error };
  }
  return report;
}
