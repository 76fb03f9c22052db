// One table of a run: its state, and what its row opens to.

import type { RunDetail } from '../../src/service/views/run.js';
import { count, duration, plural, size } from '../format.js';
import { tableHref } from '../navigation.js';
import { Sheet } from './basics.js';
import { Plan } from './plan.js';

export type RunTable = RunDetail['tables'][number];
export type ChunkAttempt = RunTable['chunks'][number];

/** The rest are counted. */
const MOST_ATTEMPTS = 200;

export const stateOf = ({ status, phase, isLoad }: RunTable) =>
  status === 'running' && phase === 'publishing' && isLoad ? 'publishing' : status;

export const isTroubled = ({ status, rowsRejected, warnings }: RunTable) =>
  !['succeeded', 'running', 'waiting'].includes(status) || rowsRejected > 0 || warnings.length > 0;

export const outcomeOf = ({ stopped, error }: ChunkAttempt) => (stopped ? 'stopped' : error ? 'failed' : 'succeeded');

export function Attempts({ name, chunks }: RunTable) {
  const isFailed = (attempt: ChunkAttempt) => Number(outcomeOf(attempt) === 'failed');
  const shown =
    chunks.length > MOST_ATTEMPTS
      ? chunks.toSorted((a, b) => isFailed(b) - isFailed(a)).slice(0, MOST_ATTEMPTS)
      : chunks;
  if (chunks.length === 0) return <p class="quiet">No chunk has ended.</p>;
  return (
    <>
      <Sheet label={`Chunks of ${name}`} headings={['#Chunk', '#Attempt', '#Rows', '#Duration', 'Worker', 'Outcome']}>
        <tbody>
          {shown.map((each) => (
            <tr key={`${each.chunk} ${each.attempt} ${each.endedAt}`}>
              <td class="number">{each.chunk}</td>
              <td class="number">{each.attempt}</td>
              <td class="number">{count(each.rows)}</td>
              <td class="number">{duration(each.seconds)}</td>
              <td>{each.worker ?? "The run's process"}</td>
              <td class={isFailed(each) ? 'prose why' : 'prose'}>{each.error ?? 'Staged.'}</td>
            </tr>
          ))}
        </tbody>
      </Sheet>
      {shown.length < chunks.length && <p class="quiet">And {plural(chunks.length - shown.length, 'more attempt')}.</p>}
    </>
  );
}

export function TableDetails({ job, table }: { job: string; table: RunTable }) {
  const { name, isLoad, plan, warnings, schemaChanges, rowsRead, rowsSuperseded, bytes } = table;
  return (
    <div class="stack details">
      {warnings.map((warning) => (
        <p class="note warning">{warning}</p>
      ))}
      {schemaChanges.map(({ change, column, from, to }) => (
        <p key={column} class="note">
          The column {column} was {change}
          {from ? ` from ${from} to` : ' as'} {to}.
        </p>
      ))}
      {isLoad ? (
        <p>
          {plural(rowsRead, 'row')} read, {size(bytes)}.
          {!!rowsSuperseded && ` ${plural(rowsSuperseded, 'row')} lost to a later one with the same key.`}{' '}
          <a href={tableHref(job, name)}>This table across runs</a>
        </p>
      ) : (
        <p>It runs on the target, and moves no rows.</p>
      )}
      {plan && <Plan {...plan} />}
      {plan && <Attempts {...table} />}
    </div>
  );
}
