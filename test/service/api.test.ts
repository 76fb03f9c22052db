import { chmodSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { copy } from '../../src/app/index.js';
import { Access } from '../../src/service/access.js';
import { serve } from '../../src/service/serve.js';
import { proxyTo, usePostgres } from '../support/databases.js';
import { parseCsv } from '../support/run.js';
import { clientOf, eventually, fileJob, jobFolder, served, silent, tokenIn, webhook } from './support.js';

const postgres = usePostgres();
const POST = { method: 'POST' };
const TOKEN = 'a-token-of-some-length';

const reaching = (call, run, status) =>
  eventually(async () => {
    const { json } = await call(`/api/v1/runs/${run}`);
    expect(json.status).toBe(status);
    return json;
  });

test('a run is started, followed, cancelled and resumed, and its rejects and figures are served', async () => {
  const proxy = await proxyTo(postgres);
  const jobs = jobFolder({
    'in.csv': 'a,b\n1,2\n3\n4,5\n',
    'my load.yaml': `tables:\n  t: { source: in.csv, target: "${proxy.url}", into: followed, max_rejects: 1 }`,
  });
  const { call } = await served(jobs);
  const start = () => call('/api/v1/jobs/my%20load/runs', POST);
  const stall = proxy.fault({ on: /^COPY/, action: 'stall', afterBytes: 1 });
  const { run } = (await start()).json;
  const act = async (action) => (await call(`/api/v1/runs/${run}/${action}`, POST)).status;
  await stall.reached;
  const live = await reaching(call, run, 'running');
  expect(live).toMatchObject({
    cancellable: true,
    rowsLoaded: 0,
    tables: [{ status: 'running', rowsRead: live.rowsRead }],
  });
  expect(live.rowsRead).toBeGreaterThan(0);
  expect([(await start()).status, await act('resume'), await act('cancel')]).toEqual([409, 409, 202]);
  expect(await reaching(call, run, 'cancelled')).toMatchObject({ resumable: true, rowsLoaded: 0 });

  expect(await act('resume')).toBe(202);
  const done = await reaching(call, run, 'succeeded');
  expect(done).toMatchObject({
    rowsLoaded: 2,
    rowsRejected: 1,
    rowsInserted: 2,
    rowsDeleted: 0,
    tables: [{ hasRejects: true, plan: { mode: 'create' } }],
  });
  expect(JSON.stringify(done)).not.toContain(new URL(postgres.url).password);
  expect(await postgres.sql('SELECT count(*) FROM followed')).toEqual([['2']]);
  expect([await act('cancel'), await act('resume')]).toEqual([409, 409]);

  expect(await call(`/api/v1/runs/${run}/tables/0/rejects`)).toMatchObject({
    headers: { 'content-disposition': `attachment; filename="t-${run}.rejects.csv"` },
    text: expect.stringMatching(/^bulkhaul_reason,a,b\n.*line 3/),
  });
  const { text } = await call('/metrics');
  const gauge = (name) => Number(new RegExp(`^bulkhaul_job_${name}{name="my load"} (.*)`, 'm').exec(text)[1]);
  const names = ['rows', 'rejected_rows', 'bytes', 'duration_seconds', 'succeeded'];
  expect(names.map((name) => gauge(`last_run_${name}`))).toEqual([2, 1, done.bytes, done.seconds, 1]);
  expect(done.seconds).toBeGreaterThan(0);
  expect(gauge('last_success_timestamp_seconds')).toBe(Date.parse(done.endedAt) / 1000);
});

test("a failure calls the webhook and keeps its rejects, and a copy is never taken for a job's run", async () => {
  const hook = await webhook((response) => response.writeHead(500).end());
  const jobs = jobFolder({
    'in.csv': 'a,b\n1,2\n3\n',
    'query.yaml': fileJob(`on_failure: ${hook.url}\ndefaults: { max_rejects: 1% }`),
  });
  const { call } = await served(jobs);
  const runs = [];
  while (runs.length < 2) {
    runs.unshift((await call('/api/v1/jobs/query/runs', POST)).json.run);
    await reaching(call, runs[0], 'failed');
  }
  await copy({ source: `${jobs.folder}/in.csv`, target: `${jobs.folder}/other.csv`, state: jobs.state });
  const listed = async (query) => (await call(`/api/v1/runs?${query}`)).json.runs.map(({ run }) => run);
  expect([await listed(''), await listed('job=query&limit=1'), await listed(`before=${runs[0]}`)]).toEqual([
    runs,
    [runs[0]],
    [runs[1]],
  ]);
  expect((await call(`/api/v1/runs/${runs[0]}/tables/0/rejects`)).text).toMatch(/line 3/);
  await eventually(async () => {
    const { json, text } = await call('/api/v1/jobs');
    expect(json.jobs).toMatchObject([{ webhookProblem: 'The on_failure webhook answered 500.', lastSuccessAt: null }]);
    expect(text).not.toContain('hush');
  });
  expect(hook.calls[0].body).toMatchObject({
    text: expect.stringMatching(/^bulkhaul: query failed at t\. /),
    run: runs[1],
    tables: [{ name: 't', error: { code: 'too_many_rejects' } }],
  });
});

test('foreign hosts, other sites, bodies and unknown names are refused, and start nothing', async () => {
  const { url, call } = await served(jobFolder({ 'j.yaml': fileJob(), 'bad.yaml': '[' }));
  const start = '/api/v1/jobs/j/runs';
  const link = { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' };
  const cases = [
    [403, '/', { headers: { host: 'other.test' } }],
    [403, '/healthz', { headers: { host: '127.0.0.1.other.test' } }],
    [403, start, { ...POST, headers: { origin: 'http://other.test' } }],
    [403, start, { ...POST, headers: { origin: 'null' } }],
    [403, start, { ...POST, headers: { origin: 'http://127.0.0.1:1' } }],
    [403, start, { ...POST, headers: { 'sec-fetch-site': 'same-site' } }],
    [403, '/api/v1/jobs', { headers: link }],
    [400, start, { ...POST, headers: { 'content-type': 'application/json' }, body: '{"sql":"SELECT 1"}' }],
    ...[
      '{"only":["other"]}',
      '{"only":[]}',
      '{"date":"2026-02-30"}',
      '{"date":"../x"}',
      '{"set":["t.target=x"]}',
      'x',
    ].map((body) => [400, start, { ...POST, body }]),
    [400, '/api/v1/runs?limit=0'],
    [400, '/api/v1/jobs/100%'],
    [404, start],
    [404, '/api/v1/jobs/..%2Fj/runs', POST],
    [404, "/api/v1/runs/'%20OR%201=1"],
    [404, '/assets/..%2Fpackage.json'],
    [409, '/api/v1/jobs/bad/runs', POST],
    [200, '/', { headers: link }],
    [200, '/healthz', { headers: { host: '[::1]:80' } }],
    [200, '/api/v1/jobs', { headers: { origin: url, 'sec-fetch-site': 'same-origin' } }],
  ];
  for (const [status, path, options] of cases) {
    const response = await call(path, options);
    expect([path, options, response.status]).toEqual([path, options, status]);
    expect(response.headers['content-security-policy']).toMatch(/^default-src 'none'/);
    if (status !== 200) expect(response.json.error.message).toBeTruthy();
  }
  expect((await call('/api/v1/runs')).json.runs).toEqual([]);
});

test('with a token, only the page and /healthz are open', async () => {
  const { call } = await served(jobFolder({ 'j.yaml': fileJob() }), { token: TOKEN, allowHost: 'loads.test' });
  const paths = ['/', '/healthz', '/metrics', '/api/v1/jobs', '/%61pi/v1/runs'];
  const statuses = (headers) => Promise.all(paths.map(async (path) => (await call(path, { headers })).status));
  const authorization = `Bearer ${TOKEN}`;
  expect(await statuses({})).toEqual([200, 200, 401, 401, 401]);
  expect(await statuses({ authorization: `${authorization}x` })).toEqual([200, 200, 401, 401, 401]);
  expect(await statuses({ authorization, host: 'Loads.test:8470' })).toEqual([200, 200, 200, 200, 200]);
  expect(await statuses({ authorization, host: 'other.test' })).toEqual([403, 403, 403, 403, 403]);
  expect((await call('/api/v1/jobs/j/runs', POST)).status).toBe(401);
});

test('a token is 16 characters or more, and with it any IP address is a name of the service', () => {
  for (const token of ['', 'short', 'long enough but with spaces'])
    expect(() => new Access('127.0.0.1', [], token)).toThrow(/16 or more/);
  expect(() => new Access('0.0.0.0', [], TOKEN).checkHost({ host: '192.0.2.1:8470' })).not.toThrow();
});

test('with no token set, one is made and kept, until another user could have read it', async () => {
  const jobs = jobFolder({ 'j.yaml': fileJob() });
  const path = `${jobs.state}/token`;
  async function start() {
    const { url, link, stop } = await serve({ ...jobs, port: '0', onTerminal: true }, silent);
    const token = tokenIn(jobs.state);
    const [stranger, owner] = [clientOf(url), clientOf(url, token)];
    const responses = await Promise.all([
      ...['/healthz', '/metrics', '/api/v1/runs'].map((each) => stranger(each)),
      stranger('/api/v1/jobs/j/runs', POST),
      owner('/api/v1/runs'),
    ]).finally(stop);
    expect(responses.map(({ status }) => status)).toEqual([200, 401, 401, 401, 200]);
    expect([link, statSync(path).mode & 0o777]).toEqual([`${url}/#token=${token}`, 0o600]);
    return token;
  }
  const first = await start();
  expect(await start()).toBe(first);
  chmodSync(path, 0o644);
  expect(await start()).not.toBe(first);
  expect((await served(jobs, { token: TOKEN })).link).toBeNull();
});

test('the rejects download holds no formula, and keeps NULL, the empty string and numbers', async () => {
  // The long value lies across two of the pieces in which the file is read.
  const long = 'é\n'.repeat(400_000);
  const rows = ['x,=1+1,@a', 'x,,""', 'x,-5.50,-2+3', `x,"${long}","+""q"""`];
  const { call } = await served(
    jobFolder({
      'in.csv': `id,=a,b\n1,2,3\n${rows.join('\n')}\n`,
      'j.yaml':
        'tables:\n  t: { source: in.csv, target: "duckdb:x.db", into: t, type: { id: bigint }, all_text: true, max_rejects: 4 }',
    }),
  );
  const { run } = (await call('/api/v1/jobs/j/runs', POST)).json;
  await reaching(call, run, 'succeeded');
  const download = async (query) =>
    parseCsv((await call(`/api/v1/runs/${run}/tables/0/rejects${query}`)).text).map((row) => row.slice(2));
  expect(await download('')).toEqual([
    ["'=a", 'b'],
    ["'=1+1", "'@a"],
    [null, ''],
    ['-5.50', "'-2+3"],
    [long, `'+"q"`],
  ]);
  expect(await download('?raw=true')).toEqual([
    ['=a', 'b'],
    ['=1+1', '@a'],
    [null, ''],
    ['-5.50', '-2+3'],
    [long, '+"q"'],
  ]);
});
