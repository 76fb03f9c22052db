import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { eventually, served, tokenIn } from '../service/support.js';

export const LAPTOP = { viewport: { width: 1366, height: 768 } };
export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

/** Gives a way to serve a folder and open its page. A test fails if its page throws, or asks any other site for anything. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: process.env.BULKHAUL_TEST_CHROMIUM,
      args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    });
  });
  afterAll(() => browser.close());

  return async (jobs, { device = LAPTOP, signedIn = true } = {}) => {
    const { url, link, call } = await served(jobs);
    const context = await browser.newContext(device);
    const page = await context.newPage();
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (line) => line.type() === 'error' && !/^Failed to load/.test(line.text()) && faults.push(line.text()),
    );
    page.on(
      'request',
      (request) => [url, link].some((own) => request.url().includes(own)) || faults.push(request.url()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(signedIn ? `${url}/#token=${tokenIn(jobs.state)}` : url);
    await page.locator('h1').waitFor();

    // In place of waiting for the next poll.
    const refresh = () => page.evaluate("dispatchEvent(new Event('refresh'))");
    const textOf = async (selector) => (await page.locator(selector).allInnerTexts()).join('\n');
    const shows = (selector, text) =>
      eventually(async () => {
        const found = await textOf(selector);
        if (!found.match(text)) await refresh().then(() => page.waitForTimeout(150));
        expect(found).toMatch(text);
      });
    const reaches = (run, status) =>
      eventually(async () => expect((await call(`/api/v1/runs/${run}`)).json.status).toBe(status));
    async function start(job, status, choices = {}) {
      const { run } = await eventually(async () => {
        const { json } = await call(`/api/v1/jobs/${encodeURIComponent(job)}/runs`, {
          method: 'POST',
          body: JSON.stringify(choices),
        });
        expect(json).toHaveProperty('run');
        return json;
      });
      await reaches(run, status);
      return run;
    }
    return {
      ...{ url, link, call, page, context, refresh, textOf, shows, start, reaches },
      button: (name) => page.getByRole('button', { name, exact: true }),
      go: (hash) => page.goto(`${url}/#/${hash}`),
      runsOf: async (job) => (await call(`/api/v1/runs?job=${job}`)).json.runs,
    };
  };
}
