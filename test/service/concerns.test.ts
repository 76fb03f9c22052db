import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { proxyTo, usePostgres } from '../support/databases.js';
import { eventually, jobFolder, served } from './support.js';

const postgres = usePostgres();
const entry = (name, more = '') =>
  `  ${name}: { source: ${name}.csv, target: out-${name}.csv, mode: replace, ${more} }\n`;

async function serving(text, files = {}) {
  const jobs = jobFolder({ 'j.yaml': text, ...files });
  const { call } = await served(jobs);
  const post = (path, body = {}) => call(`/api/v1/${path}`, { method: 'POST', body: JSON.stringify(body) });
  const get = async (path) => (await call(`/api/v1/${path}`)).json;
  async function run(choices?) {
    const { run: id } = (await post('jobs/j/runs', choices)).json;
    await eventually(async () => expect((await get('jobs/j')).running).toBeNull());
    return id;
  }
  const concerns = async () =>
    (await get('jobs/j')).concerns.flatMap(({ kind, message }) => (kind === 'recovered' ? [] : message));
  return { jobs, post, get, run, concerns };
}

test('each table is judged by its own last result, and a run of some is no success of the job', async () => {
  await postgres.sql('CREATE TABLE listed_1 (v INT)');
  const pattern = `  all: { source: "${postgres.url}", table: "listed_*", target: "{table}.csv", mode: replace, after: gate }`;
  const { jobs, get, run, concerns } = await serving(
    `tables:\n${entry('in')}${entry('gate')}${entry('odd', 'max_rejects: 1')}${pattern}`,
    {
      'odd.csv': 'a,b\n1,2\n3\n4,5\n',
    },
  );
  await run();
  jobs.write('gate.csv', 'v\n1\n');
  await run({ only: ['gate'] });
  expect(await concerns()).toEqual(['An earlier run did not load all.']);
  await run({ only: ['all'] });
  expect(await concerns()).toEqual(['1 rejected row.']);
  rmSync(`${jobs.folder}/gate.csv`);
  await run({ only: ['gate'] });
  await run({ only: ['in'] });
  expect([await concerns(), (await get('jobs/j')).lastSuccessAt]).toEqual([
    ['An earlier run did not load gate.'],
    null,
  ]);
});

test('a day that failed is named until that day is loaded', async () => {
  const { jobs, get, run, concerns } = await serving(
    `tables:\n  t: { source: "\${date}.csv", target: "out-\${date}.csv" }`,
    { '2026-03-01.csv': 'v\n1\n' },
  );
  const failed = await run({ date: '2026-03-02' });
  await run({ date: '2026-03-01' });
  expect(await concerns()).toEqual(['Not loaded in full: 2026-03-02.']);
  expect(await get(`runs/${failed}`)).toMatchObject({ date: '2026-03-02', resumable: true });
  jobs.write('2026-03-02.csv', 'v\n2\n');
  await run({ date: '2026-03-02' });
  expect([await concerns(), (await get(`runs/${failed}`)).resumable]).toEqual([[], false]);
});

test('a run is overtaken by a later one of its edited entry', async () => {
  const { jobs, get, run } = await serving(`tables:\n${entry('t')}`);
  const failed = await run();
  jobs.write('j.yaml', 'tables:\n  t: { source: in.csv, target: elsewhere.csv }');
  const later = await run();
  expect(await get(`runs/${failed}`)).toMatchObject({ resumable: false, overtakenBy: later });
});

test('an older run that is resumed is the one that is running', async () => {
  const proxy = await proxyTo(postgres);
  const { jobs, post, get, run } = await serving(
    `tables:\n${entry('in')}  t: { source: t.csv, target: "${proxy.url}", into: older }`,
  );
  const older = await run();
  await run({ only: ['in'] });
  jobs.write('t.csv', 'v\n1\n');
  const stall = proxy.fault({ on: /^COPY/, action: 'stall' });
  await post(`runs/${older}/resume`);
  await stall.reached;
  expect((await get('jobs?runs=1')).jobs).toMatchObject([
    { running: { run: older, cancellable: true }, concerns: [{ kind: 'recovered' }] },
  ]);
});

test('a run that waits for its retry needs a look', async () => {
  const { post, concerns } = await serving(`retry: { after: 1h }\ntables:\n${entry('t')}`);
  await post('jobs/j/runs');
  await eventually(async () =>
    expect(await concerns()).toEqual([expect.stringMatching(/t\.csv.* It waits to be tried again\.$/)]),
  );
});
