import type { JobView } from '../../src/service/views/job.js';
import { get } from '../api.js';
import { count, duration, moment, plural } from '../format.js';
import { jobHref, useRemembered } from '../navigation.js';
import { Action, RunActions, startRun } from '../parts/actions.js';
import { Badge, matches, Search } from '../parts/basics.js';
import { Concerns, isRunning, rankOf, statusOf, wordFor } from '../parts/job-status.js';
import { Page } from '../parts/page.js';
import { usePolled } from '../polling.js';

interface Overview {
  jobs: JobView[];
  problem: string | null;
}

function verdictOf({ jobs, problem }: Overview): [status: string, text: string] {
  const troubled = jobs.filter(({ concerns }) => concerns.length > 0).length;
  const running = jobs.filter(isRunning).length;
  const unrun = jobs.filter(({ runs }) => runs.length === 0).length;
  if (problem) return ['failed', 'The service needs a look'];
  if (troubled)
    return ['failed', `${troubled} of ${plural(jobs.length, 'job')} ${troubled === 1 ? 'needs' : 'need'} a look`];
  if (running) return ['running', `${plural(running, 'job')} running, and none in trouble`];
  if (unrun < jobs.length) return ['succeeded', `Every job ${unrun ? 'that has run ' : ''}is all right`];
  return ['new', jobs.length > 0 ? 'No job has run yet' : 'The folder has no job files'];
}

/** A line where there is something to say, and otherwise a tile. It is one element, so that it keeps the focus. */
function JobItem({ job }: { job: JobView }) {
  const { name, concerns, problem, running, runs } = job;
  const last = running ?? runs[0];
  const isLine = concerns.length > 0 || isRunning(job);
  const figures = last && `${moment(last.startedAt)}: ${plural(last.rowsLoaded, 'row')} in ${duration(last.seconds)}`;
  return (
    <li class={`job ${isLine ? 'line' : 'tile'} ${statusOf(job)}`}>
      <Badge status={statusOf(job)}>
        <span class="word">{wordFor(job)}</span>
      </Badge>
      <a class="name" href={jobHref(name)} title={figures ? `${name}\n${figures}` : name}>
        {name}
      </a>
      {concerns.length > 0 && <Concerns {...job} />}
      {concerns.length === 0 && last?.status === 'running' && (
        <p class="concerns">
          {last.tablesLoaded} of {plural(last.tableCount, 'table')} published, {count(last.rowsRead)} rows read.
        </p>
      )}
      {isLine && <small class="when">{last && moment(last.startedAt)}</small>}
      <div class="actions">
        {last && <RunActions run={last} />}
        <Action
          kind="start"
          label={`Run now: ${name}`}
          resting={!!problem || isRunning(job)}
          act={() => startRun(name)}
        >
          <span class="word">Run now</span>
        </Action>
      </div>
    </li>
  );
}

export function OverviewPage() {
  const polled = usePolled(
    () => get<Overview>('jobs?runs=1'),
    ({ jobs }) => jobs.some(isRunning),
  );
  const [search, setSearch] = useRemembered('search', '');
  return (
    <Page polled={polled} title={(overview) => verdictOf(overview)[1]}>
      {(overview) => {
        const { jobs } = overview;
        const [status, verdict] = verdictOf(overview);
        const found = jobs
          .filter((job) =>
            matches(search, job.name, wordFor(job), ...job.entries, ...job.concerns.map(({ message }) => message)),
          )
          .toSorted((a, b) => rankOf(a) - rankOf(b));
        const having = (wanted: string) => jobs.filter((job) => statusOf(job) === wanted).length;
        return (
          <>
            <div class={`verdict ${status}`}>
              <h1>{verdict}</h1>
              <p>
                {having('succeeded') > 0 && <Badge status="succeeded">{having('succeeded')} all right</Badge>}
                {having('new') > 0 && <Badge status="new">{having('new')} not run yet</Badge>}
              </p>
              <Search label="Find a job, table or error" value={search} onChange={setSearch} />
            </div>
            <ul class="jobs">
              {found.map((job) => (
                <JobItem key={job.name} job={job} />
              ))}
            </ul>
            {found.length === 0 && jobs.length > 0 && <p class="quiet">No job matches.</p>}
          </>
        );
      }}
    </Page>
  );
}
