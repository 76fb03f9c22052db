import { count, duration, moment, plural, STARTED_BY } from './format.js';
import { badge, fact, h, jobHref, link, runButtons, runHref, set, startButton, table } from './parts.js';

const SLOTS = 20;
/** The worst first. */
const ORDER = ['failed', 'broken', 'interrupted', 'cancelled', 'running', 'succeeded', 'new'];
const TROUBLE = ORDER.slice(0, 4);
const WORDS = { new: 'not run yet' };

const statusOf = ({ problem, runs }) => (problem ? 'broken' : (runs[0]?.status ?? 'new'));

function bars(runs, measure, describe) {
  const most = Math.max(...runs.map(measure)) || 1;
  const slots = runs.toReversed().map((run) => {
    const bar = h(`i.${run.status}`);
    bar.style.height = `${(100 * measure(run)) / most}%`;
    const title = `${moment(run.startedAt)}, ${run.status}: ${describe(measure(run))}`;
    return set(link(runHref(run.run), bar), { title, ariaLabel: title, tabIndex: -1 });
  });
  return h(
    'div.bars',
    Array.from({ length: SLOTS - runs.length }, () => h('span')),
    slots,
  );
}

function trend(label, runs, measure, describe) {
  if (runs.length === 0) return null;
  return fact(label, h('b', describe(measure(runs[0]))), bars(runs, measure, describe));
}

function why({ status, error, failedTables: [first, ...others] }) {
  if (status !== 'failed') return status === 'cancelled' ? 'Cancelled before it ended.' : 'Stopped before it ended.';
  return [first && h('b', `${first}: `), error?.message, others.length > 0 && ` Also failed: ${others.join(', ')}.`];
}

function notes({ problem, webhookProblem, lastSuccessAt, runs: [last] }) {
  const details = () => link(runHref(last.run), 'Details');
  const standing = [
    last?.tableCount > 1 && `${last.tablesLoaded} of ${last.tableCount} tables loaded. `,
    lastSuccessAt ? `Last success: ${moment(lastSuccessAt)}. ` : 'It has never succeeded. ',
  ];
  const stopped = TROUBLE.includes(last?.status) && !(problem && last.error?.code === problem.code);
  return [
    problem && h('p.note.broken', problem.message),
    stopped && h(`p.note.${last.status}`, why(last), h('span.aside', standing, details())),
    last?.rowsRejected > 0 && h('p.note.warning', `${plural(last.rowsRejected, 'row')} rejected. `, details()),
    webhookProblem && h('p.note.warning', webhookProblem),
  ];
}

function jobCard(job) {
  const { name, schedule, nextRunAt, problem, runs } = job;
  const [[last], status] = [runs, statusOf(job)];
  const next = nextRunAt && (new Date(nextRunAt) < new Date() ? 'After this run' : moment(nextRunAt));
  return h(
    `section.card.job.${status}`,
    h('div.name', h('h2', link(jobHref(name), name)), badge(status, WORDS[status])),
    fact(
      'Last run',
      last
        ? [link(runHref(last.run), moment(last.startedAt)), h('small', STARTED_BY[last.startedBy])]
        : h('span.quiet', 'None'),
    ),
    fact(
      'Next run',
      next
        ? [h('span', next), h('small', `${schedule.cron} · ${schedule.timezone}`)]
        : h('span.quiet', 'Not scheduled'),
    ),
    trend('Rows', runs, (run) => (run.status === 'running' ? run.rowsRead : run.rowsLoaded), count),
    trend('Duration', runs, (run) => run.seconds, duration),
    h('div.actions', last && runButtons(last), !problem && status !== 'running' && startButton(name)),
    notes(job),
  );
}

function verdict(jobs) {
  const having = (status) => jobs.filter((job) => statusOf(job) === status).length;
  const troubled = jobs.filter((job) => TROUBLE.includes(statusOf(job))).length;
  const tally = ORDER.filter(having).map((status) => badge(status, `${having(status)} ${WORDS[status] ?? status}`));
  const say = (status, text) => h(`div.verdict.${status}`, h('h1', text), h('p', tally));
  if (troubled)
    return say('failed', `${troubled} of ${plural(jobs.length, 'job')} ${troubled === 1 ? 'needs' : 'need'} attention`);
  if (having('running')) return say('running', `${plural(having('running'), 'job')} running, and none in trouble`);
  if (having('succeeded'))
    return say('succeeded', `The last run of every job ${having('new') ? 'that has run ' : ''}succeeded`);
  return say('new', jobs.length > 0 ? 'No job has run yet' : 'The folder has no job files');
}

export function jobsPage({ jobs, problem }) {
  const rank = (job) => ORDER.indexOf(statusOf(job));
  return [
    verdict(jobs),
    problem && h('p.note.failed', problem),
    jobs.toSorted((a, b) => rank(a) - rank(b)).map(jobCard),
  ];
}

export function jobPage({ name, job, runs, more }) {
  const rows = runs.map((run) => [
    link(runHref(run.run), moment(run.startedAt)),
    badge(run.status),
    count(run.rowsLoaded),
    count(run.rowsRejected),
    duration(run.seconds),
    TROUBLE.includes(run.status) ? why(run) : h('span.quiet', STARTED_BY[run.startedBy]),
  ]);
  return [
    h('nav', link('#/', 'Jobs'), ' / ', name),
    job ? jobCard(job) : h('p.note.warning', 'The folder has no such job now.'),
    rows.length > 0 &&
      h('section.card.history', table(['Started', 'Status', 'Rows', 'Rejected', 'Duration', 'Notes'], rows)),
    more && link(`${jobHref(name)}/${runs.at(-1).run}`, 'Older runs'),
  ];
}
