// How long the service takes to serve each page's data, for a warehouse of 100 jobs and 90 days.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const [JOBS, DAYS, BAD_ROWS, ROUNDS] = [100, 90, 10_000, 11];
const TOKEN = 'the-token-of-the-benchmark';

const routesOf = (run) => ({
  'The first page': ['api/v1/jobs?runs=1'],
  'A job of 60 tables': ['api/v1/jobs/warehouse', 'api/v1/runs?job=warehouse&limit=15', 'api/v1/jobs/warehouse/tables'],
  'A run of 60 tables': [`api/v1/runs/${run}`],
  'A table across runs': ['api/v1/jobs/warehouse/tables/crm.orders'],
  '10,000 rejected rows': [`api/v1/runs/${run}`, `api/v1/runs/${run}/tables/3/rejected?page=3`],
  Metrics: ['metrics'],
});

/** Gives each page's milliseconds in every round. */
export async function timeDashboard() {
  const [{ default: pino }, { serve }, { makeWarehouse }] = await Promise.all([
    import('pino'),
    import('../../dist/service/serve.js'),
    import('./warehouse.js'),
  ]);
  const scratch = mkdtempSync(join(tmpdir(), 'bulkhaul-bench-'));
  const [folder, state] = [join(scratch, 'jobs'), join(scratch, 'state')];
  let serving;
  async function read(route) {
    const response = await fetch(`${serving.url}/${route}`, { headers: { authorization: `Bearer ${TOKEN}` } });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route}: ${text}`);
  }
  try {
    const run = await makeWarehouse({ folder, state, jobs: JOBS, days: DAYS, badRows: BAD_ROWS });
    serving = await serve({ folder, state, port: '0', token: TOKEN, keepDays: '365' }, pino({ level: 'silent' }));
    await read('api/v1/status');
    const pages = Object.entries(routesOf(run)).map(([title, routes]) => ({ title, routes, times: [] }));
    for (let round = 0; round < ROUNDS; round++) {
      for (const { routes, times } of pages) {
        const started = performance.now();
        await Promise.all(routes.map(read));
        times.push(performance.now() - started);
      }
    }
    return pages;
  } finally {
    await serving?.stop();
    rmSync(scratch, { recursive: true, force: true });
  }
}
