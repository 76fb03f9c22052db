import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, fileJob, jobFolder } from '../service/support.js';
import { proxyTo, usePostgres } from '../support/databases.js';
import { PHONE, useBrowser } from './browser.js';

const [postgres, open] = [usePostgres(), useBrowser()];
const late = (name) => `tables:\n  t: { source: late.csv, target: ${name}.csv, mode: replace }\n`;

/** A job whose table `slow` stalls, after `early` has been published and `bad` has failed. */
async function stalling(into) {
  const proxy = await proxyTo(postgres);
  const job = `tables:
  early: { source: in.csv, target: early.csv, mode: replace }
  bad: { source: ${'missing_'.repeat(20)}.csv, target: bad.csv }
  slow: { source: in.csv, target: "${proxy.url}", into: ${into}, after: early }`;
  return { jobs: jobFolder({ 'j.yaml': job }), stall: proxy.fault({ on: /^COPY/, action: 'stall' }) };
}

test('Enter runs the job that had the focus, however the jobs have moved since', async () => {
  const jobs = jobFolder({ 'a.yaml': fileJob(), 'b.yaml': fileJob(), 'c.yaml': late('c'), 'd.yaml': late('d') });
  const { page, button, start, shows, runsOf } = await open(jobs);
  await button('Run now: d').focus();
  await start('d', 'failed');
  await shows('.job .name', /^d\na\nb\nc$/);
  await start('c', 'failed');
  await shows('.job .name', /^c\nd\na\nb$/);
  await page.keyboard.press('Enter');
  await shows('h1', /^d$/);
  expect((await Promise.all([...'abcd'].map(runsOf))).map(({ length }) => length)).toEqual([0, 0, 1, 2]);
});

test('a double click is one action, whatever comes under the pointer between its clicks', async () => {
  const { jobs, stall } = await stalling('twice');
  for (const name of 'ab') jobs.write(`${name}.yaml`, late(name));
  const { page, button, go, start, shows, runsOf } = await open(jobs);
  async function doubleClick(name, between) {
    await button(name).click();
    await between();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.waitForTimeout(200);
  }
  for (const name of 'ab') await start(name, 'failed');
  jobs.write('late.csv', 'v\n1\n');
  await shows('h1', '2 of 3');
  await doubleClick('Resume a', async () => {
    await shows('.job .name', /^b\na/);
    await button('Resume b').hover();
  });
  expect(await runsOf('b')).toMatchObject([{ status: 'failed', parts: [{}] }]);

  await go('jobs/j');
  await doubleClick('Run now', async () => {
    await stall.reached;
    await button('Cancel j').hover();
  });
  expect([await page.getByRole('dialog').count(), await runsOf('j')]).toMatchObject([0, [{ status: 'running' }]]);
});

test('during a run, a selection and a scroll stay, and Cancel asks, then says what was published', async () => {
  const { jobs, stall } = await stalling('cancelled');
  const { page, button, go, start, shows, textOf, reaches } = await open(jobs, { device: PHONE });
  const run = await start('j', 'running');
  await stall.reached;
  await go(`runs/${run}`);
  await shows('.entry', /bad\s+Failed[\s\S]*slow\s+Running[\s\S]*early\s+Succeeded/);
  await page.locator('.entry .why').selectText();
  await page.locator('.scroll').evaluate((sheet) => sheet.scrollTo(120, 0));
  const attention = () => page.evaluate("[String(getSelection()), document.querySelector('.scroll').scrollLeft]");
  const before = await textOf('.head');
  await eventually(async () => expect(await textOf('.head')).not.toBe(before));
  expect(await attention()).toEqual([expect.stringContaining('missing_missing'), 120]);
  await button('Table').dispatchEvent('click');
  await button('Table').dispatchEvent('click');
  await shows('.entry .fold', /^slow\nearly\nbad$/);
  expect(await attention()).toEqual([expect.stringContaining('missing_missing'), 120]);

  await button('Cancel j').tap();
  await button('Keep running').tap();
  await reaches(run, 'running');
  await button('Cancel j').tap();
  await button('Cancel the run').tap();
  await shows('.head', /Cancelled[\s\S]*Published: early\.\s+Not published, so the old rows stay: bad, slow\./);
  await expect.poll(() => page.title()).toMatch(/^Cancelled · j, /);
  await button('Timeline').tap();
  await page.getByRole('button', { name: /^slow: 1 attempt, from/ }).tap();
  await shows('.timeline .details', 'Stopped.');
  expect([await page.locator('.chunk.stopped').count(), await page.locator('.chunk.failed').count()]).toEqual([1, 0]);
});

test('a run that a later one has overtaken is not offered for a resume', async () => {
  const jobs = jobFolder({ 'j.yaml': late('out') });
  const { button, go, start, shows } = await open(jobs);
  const run = await start('j', 'failed');
  await start('j', 'failed');
  await go(`runs/${run}`);
  await button('Resume j').waitFor();
  jobs.write('late.csv', 'v\n1\n');
  await start('j', 'succeeded');
  await shows('.head', 'cannot be resumed, because a later run');
  expect(await button('Resume j').count()).toBe(0);
});

test('Run now takes some tables, a date, or a dry run', async () => {
  const entry = (name) => `  ${name}: { source: ${name}.csv, target: "out/${name}-\${date}.csv", mode: replace }\n`;
  const jobs = jobFolder({ 'j.yaml': `tables:\n${entry('in')}${entry('other')}`, 'other.csv': 'v\n1\n' });
  const { page, button, go, start, shows, runsOf } = await open(jobs);
  await go('jobs/j');
  await button('Run with options').click();
  await page.getByLabel('other').uncheck();
  await page.getByLabel('Date').fill('2026-03-01');
  await button('Dry run').click();
  await shows('dialog', /Dry run of 2026-03-01: nothing was written\s+in: replace \S+in-2026-03-01\.csv, 1 chunk/);
  expect(await runsOf('j')).toEqual([]);
  await button('Run').click();
  await shows('.entry', /^in\s+Succeeded[^a-z]+s\s+2\s*$/);
  expect(await runsOf('j')).toMatchObject([{ partial: true, tableCount: 1 }]);

  // A success of some tables does not hide the failure of the others.
  rmSync(`${jobs.folder}/other.csv`);
  await start('j', 'failed');
  await start('j', 'succeeded', { only: ['in'] });
  await go('');
  await shows('.job.failed', 'An earlier run did not load other.');
});
