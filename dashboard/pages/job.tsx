import { useState } from 'preact/hooks';
import type { JobView } from '../../src/service/views/job.js';
import type { RunView } from '../../src/service/views/run.js';
import type { TablesView } from '../../src/service/views/table.js';
import { type ApiError, get, path } from '../api.js';
import { count, duration, moment, unlessZero } from '../format.js';
import { jobHref, runHref, tableHref } from '../navigation.js';
import { Action, RunActions, startRun } from '../parts/actions.js';
import { Badge, Fact, Sheet } from '../parts/basics.js';
import { Concerns, isRunning, statusOf, wordFor } from '../parts/job-status.js';
import { Page } from '../parts/page.js';
import { RunOptions } from '../parts/run-options.js';
import { RunParts } from '../parts/run-parts.js';
import { usePolled } from '../polling.js';

const PAGE_RUNS = 14;

async function load(name: string, before: string | undefined) {
  const [{ runs }, { tables }, job] = await Promise.all([
    get<{ runs: RunView[] }>(path`runs?job=${name}&limit=${PAGE_RUNS + 1}` + (before ? path`&before=${before}` : '')),
    get<{ tables: TablesView }>(path`jobs/${name}/tables`),
    // Its history outlives its file.
    get<JobView>(path`jobs/${name}`).catch((error: ApiError) =>
      error.code === 'not_found' ? null : Promise.reject(error),
    ),
  ]);
  return { job, tables, runs: runs.slice(0, PAGE_RUNS), hasOlder: runs.length > PAGE_RUNS };
}

function JobHead({ job }: { job: JobView }) {
  const { name, schedule, nextRunAt, lastSuccessAt, problem, concerns, running, runs } = job;
  const last = running ?? runs[0];
  const [isChoosing, setChoosing] = useState(false);
  const next = nextRunAt && (new Date(nextRunAt) < new Date() ? `Due since ${moment(nextRunAt)}` : moment(nextRunAt));
  return (
    <section class={`card head ${statusOf(job)}`}>
      <div class="name">
        <h1>{name}</h1>
        <Badge status={statusOf(job)}>{wordFor(job)}</Badge>
      </div>
      <Fact label="Last success">{lastSuccessAt ? moment(lastSuccessAt) : 'None'}</Fact>
      <Fact label="Next run" note={schedule ? `${schedule.cron} · ${schedule.timezone}` : undefined}>
        {next ?? 'Not scheduled'}
      </Fact>
      <div class="actions">
        {last && <RunActions run={last} />}
        <Action resting={!!problem} act={() => setChoosing(true)}>
          Run with options
        </Action>
        <Action kind="primary" resting={!!problem || isRunning(job)} act={() => startRun(name)}>
          Run now
        </Action>
      </div>
      {concerns.length > 0 && (
        <div class={`note ${statusOf(job)}`}>
          <Concerns {...job} />
        </div>
      )}
      {isChoosing && <RunOptions job={job} onClose={() => setChoosing(false)} />}
    </section>
  );
}

const Runs = ({ runs }: { runs: RunView[] }) => (
  <Sheet label="Runs" headings={['Started', 'Status', '#Tables', '#Rows', '#Rejected', '#Duration', 'History']}>
    <tbody>
      {runs.map((run) => (
        <tr key={run.run}>
          <td>
            <a href={runHref(run.run)}>{moment(run.startedAt)}</a>
            {run.date && <small> for {run.date}</small>}
          </td>
          <td>
            <Badge status={run.status} />
          </td>
          <td class="number">
            {run.tablesLoaded} of {run.tableCount}
            {run.partial && ' chosen'}
          </td>
          <td class="number">{count(run.rowsLoaded)}</td>
          <td class="number">{unlessZero(run.rowsRejected)}</td>
          <td class="number">{duration(run.seconds)}</td>
          <td class="prose">
            <RunParts {...run} />
          </td>
        </tr>
      ))}
    </tbody>
  </Sheet>
);

const slowdownOf = ({ seconds, usualSeconds }: TablesView[number]) => seconds - (usualSeconds ?? seconds);

const Tables = ({ job, tables }: { job: string; tables: TablesView }) => (
  <Sheet label="Tables" headings={['Table', 'Last loaded', '#Rows', '#Usual rows', '#Duration', '#Usual duration']}>
    <tbody>
      {tables
        .toSorted((a, b) => slowdownOf(b) - slowdownOf(a))
        .map(({ name, loadedAt, rowsLoaded, seconds, usualRows, usualSeconds }) => (
          <tr key={name}>
            <td>
              <a href={tableHref(job, name)}>{name}</a>
            </td>
            <td>{loadedAt ? moment(loadedAt) : 'Never'}</td>
            <td class="number">{loadedAt && count(rowsLoaded)}</td>
            <td class="number quiet">{usualRows !== null && count(usualRows)}</td>
            <td class="number">{loadedAt && duration(seconds)}</td>
            <td class="number quiet">{usualSeconds !== null && duration(usualSeconds)}</td>
          </tr>
        ))}
    </tbody>
  </Sheet>
);

export function JobPage({ name, before }: { name: string; before: string | undefined }) {
  const polled = usePolled(
    () => load(name, before),
    ({ job }) => !!job && isRunning(job),
  );
  return (
    <Page polled={polled} title={({ job }) => `${job ? wordFor(job) : 'Removed'} · ${name}`} trail={() => [[name]]}>
      {({ job, runs, tables, hasOlder }) => (
        <>
          {job ? <JobHead job={job} /> : <h1 class="note warning">The folder has no job {name} now.</h1>}
          {runs.length > 0 && (
            <div class="card history">
              <h2>Runs</h2>
              <Runs runs={runs} />
              {hasOlder && (
                <a class="more" href={`${jobHref(name)}/${runs.at(-1)?.run}`}>
                  Older runs
                </a>
              )}
            </div>
          )}
          {tables.length > 0 && (
            <div class="card">
              <h2>
                Tables <small>Those that took the most time beyond their usual come first</small>
              </h2>
              <Tables job={name} tables={tables} />
            </div>
          )}
        </>
      )}
    </Page>
  );
}
