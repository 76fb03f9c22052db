import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { copy, run } from '../../src/app/index.js';
import { Service } from '../../src/service/service.js';
import { jobView } from '../../src/service/views/job.js';
import { callWebhook } from '../../src/service/webhook.js';
import { proxyTo, usePostgres } from '../support/databases.js';
import { fileJob, jobFolder, silent, webhook } from './support.js';

const postgres = usePostgres();
const NIGHTLY = 'schedule: { cron: "30 2 * * *", timezone: Europe/Paris }';

let service;
afterEach(async () => {
  await service?.stop();
  service?.close();
  service = undefined;
  vi.useRealTimers();
});

function restart({ folder, state }) {
  service?.close();
  service = new Service(folder, state, silent);
}

function tickAt(time) {
  vi.setSystemTime(typeof time === 'string' ? `2026-${time}Z` : time);
  service.scheduler.tick();
}

async function passTo(...times) {
  for (const time of times) {
    tickAt(time);
    await service.runner.idle();
  }
}

const runsOf = (job) =>
  service.summaries
    .runs({ job }, 100)
    .toReversed()
    .map(({ startedAt, startedBy, status }) => `${startedAt.slice(5, 16)} ${startedBy} ${status}`);

test.each([
  ['03-28', ['03-28T01:30', '03-29T01:00', '03-30T00:30']],
  ['10-24', ['10-24T00:30', '10-25T00:30', '10-26T01:30']],
])('a job runs once a night over the clock change after %s, whenever the service restarts', async (day, expected) => {
  const jobs = jobFolder({ 'nightly.yaml': fileJob(NIGHTLY) });
  for (let step = 0; step < 104; step++) {
    if (step % 5 === 0) restart(jobs);
    await passTo(Date.parse(`2026-${day}T00:00Z`) + step * 1_800_000);
  }
  expect(runsOf('nightly')).toEqual(expected.map((time) => `${time} schedule succeeded`));
});

test('missed firings are caught up once, but not for a new job or a new schedule', async () => {
  const jobs = jobFolder({ 'old.yaml': fileJob(NIGHTLY), 'moved.yaml': fileJob(NIGHTLY) });
  restart(jobs);
  await passTo('01-01T12:00');
  jobs.write('new.yaml', fileJob(NIGHTLY));
  jobs.write('moved.yaml', fileJob(NIGHTLY.replace('30 2', '0 4')));
  for (const time of ['01-05T12:00', '01-05T13:00']) {
    restart(jobs);
    await passTo(time, time);
  }
  expect(['old', 'new', 'moved'].map(runsOf)).toEqual([['01-05T12:00 catch_up succeeded'], [], []]);
  await passTo('01-04T12:00', '01-05T01:30');
  expect(runsOf('old')).toHaveLength(1);
});

test('firings inside a run, by hand or on schedule, make one run after it', async () => {
  const proxy = await proxyTo(postgres);
  const jobs = jobFolder({
    'slow.yaml': `${NIGHTLY}\ntables:\n  t: { source: in.csv, target: "${proxy.url}", into: slow, mode: append }`,
  });
  const byHand = () => run({ file: `${jobs.folder}/slow.yaml`, state: jobs.state });
  restart(jobs);
  await passTo('01-01T12:00');
  const first = proxy.fault({ on: /^COPY/, action: 'stall' });
  const manual = byHand();
  await first.reached;
  await passTo('01-02T01:30', '01-03T01:30');
  first.release();
  await manual;

  const second = proxy.fault({ on: /^COPY/, action: 'stall' });
  tickAt('01-03T02:00');
  await second.reached;
  tickAt('01-04T01:30');
  expect((await byHand()).error.message).toMatch(/slow.yaml is already running/);
  second.release();
  await service.runner.idle();
  await passTo('01-04T03:00', '01-04T04:00');
  expect(runsOf('slow')).toEqual([
    '01-01T12:00 command succeeded',
    '01-03T02:00 catch_up succeeded',
    '01-04T03:00 catch_up succeeded',
  ]);
  expect(service.history.list({}, 10)).toHaveLength(3);
  expect(await postgres.sql('SELECT count(*) FROM slow')).toEqual([['6']]);
});

test('a run that cannot be resumed at start fails once, and the missed firing follows', async () => {
  const [proxy, hook] = [await proxyTo(postgres), await webhook()];
  const job = (mode) =>
    `${NIGHTLY}\non_failure: ${hook.url}\ntables:\n  t: { source: in.csv, target: "${proxy.url}", into: moved, mode: ${mode} }`;
  const jobs = jobFolder({ 'j.yaml': job('create') });
  restart(jobs);
  await passTo('01-01T00:00');
  const stall = proxy.fault({ on: /^COPY/, action: 'stall' });
  tickAt('01-01T01:30');
  await stall.reached;
  await service.stop();
  jobs.write('j.yaml', job('replace'));
  vi.setSystemTime('2026-01-01T08:00Z');
  await copy({ source: `${jobs.folder}/in.csv`, target: proxy.url, into: 'moved', state: jobs.state });
  for (const time of ['01-01T09:00', '01-02T09:00']) {
    restart(jobs);
    await passTo(time, time);
  }
  expect(runsOf('j')).toEqual(['01-01T01:30 schedule failed', '01-02T09:00 catch_up succeeded']);
  expect(hook.calls).toMatchObject([{ body: { text: expect.stringContaining('Another run has taken over') } }]);
});

test('files are added, broken, mended and removed while serving, and a broken one fails aloud and alone', async () => {
  const hook = await webhook();
  const good = fileJob(`${NIGHTLY}\non_failure: ${hook.url}`);
  const jobs = jobFolder({ 'twin.yaml': good, 'twin.yml': good, '.draft.yaml': good });
  restart(jobs);
  await passTo('01-01T11:00');
  jobs.write('a.yaml', good);
  jobs.write('b.yaml', good.replace('out.csv', 'b.csv'));
  await passTo('01-01T12:00');
  jobs.write('a.yaml', 'tabels: {}');
  await passTo('01-02T01:30');
  expect([...service.scheduler.jobs.values()].map(({ problem }) => problem?.message)).toEqual([
    'a.yaml, line 1: "tabels" is not a key here. The nearest is tables.',
    undefined,
    'twin.yaml and twin.yml are both the job twin. Rename one.',
  ]);
  jobs.write('a.yaml', good);
  rmSync(`${jobs.folder}/b.yaml`);
  await passTo('01-03T01:30');
  expect(['a', 'b'].map(runsOf)).toEqual([
    ['01-02T01:30 schedule failed', '01-03T01:30 schedule succeeded'],
    ['01-02T01:30 schedule succeeded'],
  ]);
  expect(hook.calls).toMatchObject([
    { path: '/hush', body: { job: 'a', status: 'failed', error: { code: 'bad_job' } } },
  ]);

  renameSync(jobs.folder, `${jobs.folder}-away`);
  await passTo('01-03T02:00');
  expect(service.scheduler.problem).toMatch(/Cannot list the jobs/);
});

test('a webhook that stalls, redirects or hangs up is reported without its URL', async () => {
  const report = { run: 'r', status: 'failed', error: { message: 'Why.' }, tables: [] };
  const stalled = await webhook(() => {});
  expect(await callWebhook(stalled.url, 'j', report, 100)).toBe('The on_failure webhook did not answer within 0.1 s.');
  const moved = await webhook((response) => response.writeHead(307, { location: '/elsewhere' }).end());
  expect(await callWebhook(moved.url.replace('//', '//me:p%40ss@'), 'j', report)).toMatch(/answered 307\.$/);
  expect(moved.calls).toMatchObject([
    { authorization: `Basic ${btoa('me:p@ss')}`, body: { text: 'bulkhaul: j failed. Why.' } },
  ]);
  const broken = await webhook((response) => response.destroy());
  expect(await callWebhook(broken.url, 'j', report)).toMatch(/^The on_failure webhook could not be reached \(\w+\)\.$/);
});

test("old runs are pruned with their files, except a job's last run and last success", async () => {
  const jobs = jobFolder({
    'in.csv': 'a,b\n1,2\n3\n',
    'nightly.yaml': fileJob(`${NIGHTLY}\ndefaults: { max_rejects: 1 }`),
  });
  restart(jobs);
  await passTo('01-01T00:00', '01-01T01:30', '01-02T01:30');
  rmSync(`${jobs.folder}/in.csv`);
  await passTo('01-03T01:30', '01-08T01:30', '01-09T01:30');
  const [last, , , success, oldest] = service.summaries.runs({}, 10).map(({ run }) => run);
  for (const run of [oldest, last]) mkdirSync(`${jobs.state}/work/${run}-0/part`, { recursive: true });
  expect(readdirSync(`${jobs.state}/rejects`)).toHaveLength(2);
  await service.prune(3);
  expect(runsOf('nightly').map((line) => line.slice(0, 5))).toEqual(['01-02', '01-08', '01-09']);
  expect(readdirSync(`${jobs.state}/rejects`)).toEqual([`t-${success}.rejects.csv`]);
  expect(readdirSync(`${jobs.state}/work`)).toEqual([`${last}-0`]);
  expect(service.history.attempts(oldest, 0)).toEqual([]);
  vi.setSystemTime('2027-01-01');
  await service.prune(3);
  expect(service.summaries.runs({}, 10).map(({ run }) => run)).toEqual([last, success]);
});

test("a run has its firing's date, and a job that uses it catches up each day that it missed", async () => {
  const schedule = 'schedule: { cron: "30 0,23 * * *", timezone: Asia/Tokyo }';
  const to = (target) => `${schedule}\ntables: { t: { source: in.csv, target: "${target}", mode: replace } }`;
  const jobs = jobFolder({ 'each.yaml': to(`each/\${date}.csv`), 'once.yaml': to('once/{MM}-{dd}.csv') });
  restart(jobs);
  await passTo('01-01T15:00', ...Array(5).fill('01-04T15:10'));
  expect(readdirSync(`${jobs.folder}/each`)).toEqual(['2026-01-02.csv', '2026-01-03.csv', '2026-01-04.csv']);
  expect([runsOf('each').length, readdirSync(`${jobs.folder}/once`)]).toEqual([3, ['01-04.csv']]);
});

test('a run that waits for its retry outlasts a restart, and only its end is told', async () => {
  const hook = await webhook();
  const job = (after) =>
    `${NIGHTLY}\non_failure: ${hook.url}/bad\non_success: ${hook.url}/good\nretry: { times: 2, after: ${after} }
tables: { t: { source: late.csv, target: out.csv } }`;
  const jobs = jobFolder({ 'j.yaml': job('1h') });
  restart(jobs);
  await passTo('01-01T00:00');
  tickAt('01-01T01:30');
  await expect
    .poll(() => service.summaries.runs({}, 1)[0])
    .toMatchObject({ status: 'running', error: { code: 'file_not_found' } });
  await service.stop();
  jobs.write('j.yaml', job('1ms'));
  restart(jobs);
  await passTo('01-01T09:00');
  jobs.write('late.csv', 'v\n1\n');
  await passTo('01-02T01:30');
  expect(runsOf('j')).toEqual(['01-01T01:30 retry failed', '01-02T01:30 schedule succeeded']);
  expect(hook.calls.map(({ path }) => path)).toEqual(['/hush/bad', '/hush/good']);
});

test("a job is mended once its query's file is there", async () => {
  const jobs = jobFolder({
    'j.yaml': `tables: { t: { source: "${postgres.url}", sql_file: t.sql, target: out.csv } }`,
  });
  restart(jobs);
  await passTo('01-01T00:00');
  expect(service.scheduler.jobs.get('j').problem.message).toContain('t.sql');
  jobs.write('t.sql', 'SELECT 1');
  await passTo('01-01T00:01');
  expect(service.scheduler.jobs.get('j').problem).toBeNull();
});

test.each(['typed in the file', 'from a variable'])(
  'a file that is broken at the start keeps its last schedule, and its webhook %s, which the state does not show',
  async (how) => {
    const hook = await webhook();
    vi.stubEnv('ALERT_URL', hook.url);
    const jobs = jobFolder({
      'j.yaml': fileJob(`${NIGHTLY}\non_failure: ${how === 'from a variable' ? `\${ALERT_URL}` : hook.url}`),
    });
    restart(jobs);
    await passTo('01-01T12:00');
    jobs.write('j.yaml', '[');
    for (const day of ['01-02', '01-03']) {
      restart(jobs);
      await passTo(`${day}T01:00`, `${day}T01:30`);
    }
    expect(runsOf('j')).toEqual(['01-02T01:30 schedule failed', '01-03T01:30 schedule failed']);
    expect(hook.calls).toMatchObject(Array(2).fill({ path: '/hush', body: { job: 'j', error: { code: 'bad_job' } } }));
    for (const name of ['state.db', 'state.db-journal'])
      expect(readFileSync(`${jobs.state}/${name}`, 'latin1')).not.toContain('hush');
  },
);

test('a job is overdue once its run takes far longer than usual, or holds up the next', async () => {
  const proxy = await proxyTo(postgres);
  restart(
    jobFolder({
      'j.yaml': `${NIGHTLY}\ntables:\n  t: { source: in.csv, target: "${proxy.url}", into: overdue, mode: append }`,
    }),
  );
  await passTo('01-01T00:00', '01-01T01:30');
  const stall = proxy.fault({ on: /^COPY/, action: 'stall' });
  tickAt('01-02T01:30');
  await stall.reached;
  const concernsAt = (time) => {
    tickAt(time);
    return jobView(service, service.scheduler.jobs.get('j'))
      .concerns.filter(({ kind }) => kind === 'overdue')
      .map(({ message }) => message);
  };
  expect(['01-02T01:35', '01-02T01:45', '01-03T01:32'].map(concernsAt)).toEqual([
    [],
    ['It has run for more than 3 times as long as usual.'],
    ['Its next run is overdue, and waits for this one to end.'],
  ]);
});
