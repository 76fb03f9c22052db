import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { excerpt } from '../core/errors.js';
import { metricsOf } from './metrics.js';
import { Refusal } from './refusal.js';
import { forSpreadsheets } from './rejects-download.js';
import { checkEmpty, readRunRequest } from './run-request.js';
import type { Service } from './service.js';
import { jobView, RECENT_RUNS } from './views/job.js';
import { rejectedView } from './views/rejected.js';
import { dryRunView, rejectsFileOf, runDetail, runView } from './views/run.js';
import { tablesView, tableView } from './views/table.js';

type Named = { Params: { job: string; run: string; position: string; table: string } };
type Download = Named & { Querystring: { raw?: string } };
type Overview = { Querystring: { runs: number } };
type Paging = Named & { Querystring: { reason: number; page: number } };
type Listing = { Querystring: { job?: string; before?: string; limit: number } };

const taking = (properties: Record<string, object>) => ({ schema: { querystring: { type: 'object', properties } } });
const whole = (minimum: number, maximum: number, usual: number) => ({
  type: 'integer',
  minimum,
  maximum,
  default: usual,
});

const LISTING = taking({ job: { type: 'string' }, before: { type: 'string' }, limit: whole(1, 500, 50) });
const OVERVIEW = taking({ runs: whole(1, RECENT_RUNS, RECENT_RUNS) });
const PAGING = taking({ reason: whole(0, 1000, 0), page: whole(0, 1000, 0) });

/** A request only ever names a job, a table or a run, and each is looked up among those that exist. */
export function addApi(app: FastifyInstance, service: Service): void {
  const { scheduler, runner, summaries, history } = service;

  function jobNamed(name: string) {
    const job = scheduler.jobs.get(name);
    if (!job) throw new Refusal('not_found', `There is no job ${excerpt(name)}.`);
    return job;
  }

  function runNamed(run: string) {
    const [summary] = summaries.runs({ run }, 1);
    if (!summary) throw new Refusal('not_found', `There is no run ${excerpt(run)}.`);
    return summary;
  }

  function rejectsOf(params: Named['Params']): string {
    const [{ run }, position] = [runNamed(params.run), Number(params.position)];
    const record = history.find(run)?.tables[position];
    const path = record && rejectsFileOf(history.folder, run, position, record);
    if (!path) throw new Refusal('not_found', 'There is no file of rejected rows for that table.');
    return path;
  }

  app.get('/api/v1/status', async () => ({ problem: scheduler.problem }));

  app.get<Overview>('/api/v1/jobs', OVERVIEW, async ({ query: { runs } }) => ({
    problem: scheduler.problem,
    jobs: [...scheduler.jobs.values()].map((job) => jobView(service, job, runs)),
  }));

  app.get<Named>('/api/v1/jobs/:job', async ({ params }) => jobView(service, jobNamed(params.job)));

  app.get<Named>('/api/v1/jobs/:job/tables', async ({ params }) => ({ tables: tablesView(service, params.job) }));

  app.get<Named>('/api/v1/jobs/:job/tables/:table', async ({ params }) => {
    const table = tableView(service, params.job, params.table);
    if (table.nights.length > 0) return table;
    throw new Refusal('not_found', `No run of ${excerpt(params.job)} has a table ${excerpt(params.table)}.`);
  });

  app.post<Named>('/api/v1/jobs/:job/runs', async ({ params, body }, reply) => {
    const job = jobNamed(params.job);
    if (job.problem) throw new Refusal('conflict', job.problem.message);
    const { dryRun, ...choices } = readRunRequest(body, job);
    if (dryRun) return dryRunView(await runner.plan(job, choices));
    const run = await runner.launch(job, 'request', choices);
    return reply.code(202).send({ run });
  });

  app.get<Listing>('/api/v1/runs', LISTING, async ({ query: { job, before, limit } }) => ({
    runs: summaries.runs({ job, before }, limit).map((summary) => runView(service, summary)),
  }));

  app.get<Named>('/api/v1/runs/:run', async ({ params }) => runDetail(service, runNamed(params.run)));

  app.post<Named>('/api/v1/runs/:run/cancel', async ({ params, body }, reply) => {
    checkEmpty(body);
    const { run } = runNamed(params.run);
    runner.cancel(run);
    return reply.code(202).send({ run });
  });

  app.post<Named>('/api/v1/runs/:run/resume', async ({ params, body }, reply) => {
    checkEmpty(body);
    const { run, job } = runNamed(params.run);
    await runner.launch(jobNamed(job), 'request', { stopped: run });
    return reply.code(202).send({ run });
  });

  app.get<Paging>('/api/v1/runs/:run/tables/:position/rejected', PAGING, async ({ params, query }) =>
    rejectedView(rejectsOf(params), query),
  );

  app.get<Download>('/api/v1/runs/:run/tables/:position/rejects', async ({ params, query }, reply) => {
    const path = rejectsOf(params);
    return reply
      .type('text/csv; charset=utf-8')
      .header('content-disposition', `attachment; filename="${basename(path)}"`)
      .send(query.raw === 'true' ? createReadStream(path) : forSpreadsheets(path));
  });

  app.get('/metrics', async (_, reply) => {
    const registry = metricsOf(service);
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
