import { statSync } from 'node:fs';
import axe from 'axe-core';
import { beforeAll, expect, test } from 'vitest';
import { makeWarehouse } from '../../scripts/bench/warehouse.js';
import { fileJob, jobFolder, tokenIn } from '../service/support.js';
import { LAPTOP, PHONE, useBrowser } from './browser.js';

const open = useBrowser();
let jobs;
let run;
beforeAll(async () => {
  jobs = jobFolder();
  run = await makeWarehouse({ ...jobs, jobs: 6, days: 12 });
  for (let number = 6; number < 99; number++) jobs.write(`other-${number}.yaml`, fileJob());
  jobs.write('spoilt.yaml', fileJob('schedul: x'));
});

test('the form and each link sign in, and so does a tab that is open', async () => {
  const own = jobFolder({ 'j.yaml': fileJob() });
  const { page, context, url, link, button, shows } = await open(own, { signedIn: false });
  await page.getByLabel('Token').fill('wrong');
  await button('Sign in').click();
  await shows('#notice', 'refused');
  await page.getByLabel('Token').fill(tokenIn(own.state));
  await button('Sign in').click();
  await page.locator('.job').waitFor();

  const [opened] = await Promise.all([
    context.waitForEvent('page'),
    page.locator('.job .name').click({ button: 'middle' }),
  ]);
  await opened.getByText('Not scheduled').waitFor();
  await opened.close();

  // A terminal's link signs in a tab that is at the form, and a log's link a new one.
  expect(statSync(new URL(link)).mode & 0o777).toBe(0o600);
  for (const each of [`${url}/#token=${tokenIn(own.state)}`, link]) {
    await page.evaluate('sessionStorage.clear()');
    await page.reload();
    await shows('form', 'Open the link');
    await page.goto(each);
    await page.locator('.job').waitFor();
    expect(page.url()).toBe(`${url}/#/`);
  }
  expect(await page.evaluate('localStorage.length + document.cookie.length')).toBe(0);
});

test('100 jobs fit one screen, a run sorts and filters, and Back leads to where one was', async () => {
  const { page, button, go, shows, call } = await open(jobs);
  await shows('.job.line .badge', /^Failed\nBroken\nRejects\nFailed earlier\nWarnings$/);
  expect(await page.title()).toBe('5 of 100 jobs need a look · bulkhaul');
  expect(await page.evaluate('document.documentElement.scrollHeight')).toBe(LAPTOP.viewport.height);
  await page.getByRole('searchbox').fill('erp.ORDERS');
  await shows('.job .name', /^warehouse$/);

  await go(`runs/${run}`);
  await shows('.fold', /^crm.customers\nbilling.invoices\nerp.orders\n/);
  expect(await page.evaluate('document.documentElement.scrollHeight')).toBeLessThan(2100);
  await page.getByLabel('Trouble only').check();
  await shows('.fold', /^crm.customers\nbilling.invoices$/);
  await page.getByLabel('Trouble only').uncheck();
  await button('Duration').click();
  await shows('.fold', /^billing.stock\n/);
  await button('billing.customers').click();
  const across = page.getByRole('link', { name: 'This table across runs' });
  await across.scrollIntoViewIfNeeded();
  const scrolled = await page.evaluate('new Promise((done) => requestAnimationFrame(() => done(scrollY)))');
  await across.click();
  await page.locator('canvas').first().waitFor();
  await page.goBack();
  await across.waitFor();
  expect([await page.evaluate('scrollY'), scrolled > 500]).toEqual([scrolled, true]);

  await go('tables/warehouse/billing.stock');
  await shows('.head', /The last load is unusual. Duration: usually \d+ s/);
  await page.getByRole('img', { name: 'Duration over 12 runs, of which 1 unusual' }).waitFor();
  await go(`rejects/${run}/3`);
  await button('Next').click();
  await expect.poll(() => page.locator('tbody tr').count()).toBe(47);
  const { text } = await call('/metrics');
  expect(text).toMatch(/^bulkhaul_table_last_success_rows{name="warehouse",table="billing.stock"} 2\d{6}$/m);
  const loadedAt = (table) =>
    Number(
      new RegExp(`^bulkhaul_table_last_success_timestamp_seconds{name="warehouse",table="${table}"} (.*)`, 'm').exec(
        text,
      )[1],
    );
  expect(Math.round((loadedAt('crm.orders') - loadedAt('crm.customers')) / 3600)).toBe(24);
});

test.each([
  ['a laptop', LAPTOP, 24],
  ['a dark phone', { ...PHONE, colorScheme: 'dark' }, 44],
])('on %s, every page fits, has targets that are big enough, and passes axe', async (_, device, least) => {
  const { page, button, go, url } = await open(jobs, { device, signedIn: false });
  await page.evaluate(axe.source);
  async function check(selector) {
    await page.locator(selector).first().waitFor();
    const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    // A link within a sentence is as high as its line.
    const small = await page
      .locator('button, summary, label.check, a:not(p a)')
      .evaluateAll(
        (all, size) =>
          all
            .filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < size)
            .map(({ outerHTML }) => outerHTML),
        least,
      );
    expect({
      selector,
      serious: serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      small,
      width: await page.evaluate('document.documentElement.scrollWidth'),
    }).toEqual({ selector, serious: [], small: [], width: device.viewport.width });
  }
  await check('form');
  await page.goto(`${url}/#token=${tokenIn(jobs.state)}`);
  await check('.job');
  await go('jobs/erp-apac');
  await check('.history');
  await button('Run with options').click();
  await check('dialog');
  await go(`runs/${run}`);
  await page.getByRole('searchbox').fill('crm');
  await button('crm.customers').click();
  await check('dl');
  await button('Timeline').click();
  await page.getByRole('button', { name: /^crm.orders: 4 attempts/ }).press('Enter');
  await check('.timeline .details');
  await go('tables/warehouse/billing.stock');
  await check('canvas');
  await go(`rejects/${run}/3`);
  await page.getByRole('button', { name: '33 rows' }).click();
  await check('.reasons');
});
