import { readFileSync, renameSync } from 'node:fs';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, fileJob, jobFolder } from '../service/support.js';
import { usePostgres } from '../support/databases.js';
import { useBrowser } from './browser.js';

const [postgres, open] = [usePostgres(), useBrowser()];
const MARKUP = '<img src=x onerror=alert(1)>';
const EVERY_SECOND = 'schedule: "* * * * * *"';

test('more bad rows than are allowed are all counted, and shown by their reasons as text', async () => {
  await postgres.sql('CREATE TABLE numbers (v INT, w INT)');
  const jobs = jobFolder({
    'in.csv': `v,w\n1,1\n${MARKUP},1\na,1\nb,1\nc,1\nd,1\n2\n3\n4,4\n`,
    '<b>odd #1.yaml': `tables:\n  t: { source: in.csv, target: "${postgres.url}", into: numbers, mode: append, max_rejects: 3 }`,
  });
  const { page, button, shows } = await open(jobs);
  await button('Run now: <b>odd #1').click();
  await shows('.entry', /Failed[\s\S]*7 rows of 9/);
  await page.getByRole('link', { name: '7 rejected rows of t' }).click();
  await shows('.reasons', /^5 rows\s+column "v" \(\w+\): "…" is not a plain number\s+2 rows\s+the record has 1 field/);
  await shows('tbody', `${MARKUP}\t1`);
  await page.getByRole('button', { name: '2 rows' }).click();
  await shows('tbody', /line 8.*\n.*line 9/);
  const [download] = await Promise.all([page.waitForEvent('download'), button('Download rejects').click()]);
  expect(readFileSync(await download.path(), 'utf8')).toContain(MARKUP);
  await page.getByRole('link', { name: '<b>odd #1' }).click();
  await shows('h1', '<b>odd #1');
  expect(await page.locator('main img').count()).toBe(0);
});

test('a replace that waits for a lock is publishing, has loaded nothing, and names the holder', async () => {
  await postgres.sql('CREATE TABLE held (v INT)');
  const holder = new pg.Client({ connectionString: postgres.url, application_name: 'morning report' });
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query(`BEGIN; LOCK ${postgres.qualify('held')} IN SHARE MODE`);
  const job = `tables:\n  t: { source: in.csv, target: "${postgres.url}", into: held, mode: replace }`;
  const { button, shows } = await open(jobFolder({ 'j.yaml': job }));
  await button('Run now: j').click();
  await shows('.entry', /^t\s+Publishing\s+Waiting for a lock .* held by .*morning report/);
  await shows('.head', /Rows published\s+0\s+2 rows read/);
  await holder.query('COMMIT');
  await shows('.head', /Succeeded[\s\S]*Rows published\s+2\s/);
});

test('a scheduled run that fails and is resumed shows both parts, and the job still needs a look', async () => {
  const job = (schedule) => `${schedule}\ntables:\n  t: { source: late.csv, target: out.csv }`;
  const jobs = jobFolder({ 'j.yaml': job(EVERY_SECOND) });
  const { button, go, shows, runsOf, call } = await open(jobs);
  await eventually(async () => expect(await runsOf('j')).not.toEqual([]));
  jobs.write('j.yaml', job(''));
  await go('jobs/j');
  await shows('.head', /Failed[\s\S]*Not scheduled/);
  const [{ run }] = await runsOf('j');
  const first = (await call(`/api/v1/runs/${run}`)).json;
  jobs.write('late.csv', 'v\n1\n');
  await button('Resume j').click();
  await shows(
    '.history tbody tr:first-child',
    /Succeeded[\s\S]*On schedule, .*: failed after .*late\.csv.*\s+Resumed on request, .*: succeeded after/,
  );
  await shows('.head', /Failed earlier[\s\S]*It failed within the last 24 hours/);
  const { seconds, parts, tables } = (await call(`/api/v1/runs/${run}`)).json;
  expect(parts[0]).toMatchObject({ seconds: first.seconds, endedAt: first.endedAt });
  expect(seconds).toBeCloseTo(parts[0].seconds + parts[1].seconds, 2);
  expect(tables[0].seconds).toBeGreaterThan(first.tables[0].seconds);
});

test('a service that hangs, or has lost its folder, does not look healthy', async () => {
  const jobs = jobFolder({ 'j.yaml': fileJob() });
  const { page, go, start, shows, refresh } = await open(jobs);
  const run = await start('j', 'succeeded');
  await shows('h1', 'Every job is all right');
  await page.route('**/api/**', () => {});
  await refresh();
  await page.getByText('The service does not answer').waitFor();
  await expect.poll(() => page.title()).toMatch(/^Out of date/);
  await page.unroute('**/api/**');

  renameSync(jobs.folder, `${jobs.folder}-away`);
  await shows('h1', 'The service needs a look');
  await go(`runs/${run}`);
  await shows('#notice', 'Cannot list the jobs');
  await expect.poll(() => page.title()).toMatch(/^Service failing · Succeeded/);
});

test('a quote left open is shown at its line, until the file is mended', async () => {
  const job = (schedule, quote) =>
    `${schedule}\ntables:\n  ${quote}t:\n    source: in.csv\n    target: out.csv\n    mode: replace\n    all_text: true\n    parallel: 1\n`;
  const jobs = jobFolder({ 'j.yaml': job(EVERY_SECOND, '') });
  const { shows, textOf, runsOf } = await open(jobs);
  jobs.write('j.yaml', job(EVERY_SECOND, '"'));
  await eventually(async () => expect((await runsOf('j'))[0]).toMatchObject({ error: { code: 'bad_job' } }));
  await shows('.job.broken', 'j.yaml, line 3: the " is not closed');
  jobs.write('j.yaml', job('', ''));
  await shows('.job.missed', 'The job file is valid now, but its last run was missed.');
  expect(await textOf('main')).not.toContain('line 3');
});
