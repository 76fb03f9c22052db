import type { RunView } from '../../src/service/views/run.js';
import { capitalized, duration, moment, STARTED_BY } from '../format.js';

/** How a run was started, how it stopped, and each resume since. */
export const RunParts = ({ parts }: RunView) => (
  <ol class="parts">
    {parts.map(({ startedBy, startedAt, endedAt, status, seconds, error }, at) => (
      <li>
        {at > 0 ? `Resumed ${STARTED_BY[startedBy]}` : capitalized(STARTED_BY[startedBy])}
        {parts.length > 1 && `, ${moment(startedAt)}: ${status}${endedAt ? ` after ${duration(seconds)}` : ''}`}.
        {status === 'failed' && <span class="why"> {error?.message}</span>}
      </li>
    ))}
  </ol>
);
