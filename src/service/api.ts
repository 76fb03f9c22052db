import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { excerpt } from '../core/errors.js';
import { metricsOf } from './metrics.js';
import { Refusal } from './refusal.js';
import { forSpreadsheets } from './rejects-download.js';
import type { Service } from './service.js';
import { jobView, rejectsFileOf, runDetail, runView } from './views.js';

type Named = { Params: { job: string; run: string; position: string } };
type Download = Named & { Querystring: { raw?: string } };
type Listing = { Querystring: { job?: string; before?: string; limit: number } };

const LISTING = {
  querystring: {
    type: 'object',
    properties: {
      job: { type: 'string' },
      before: { type: 'string' },
      limit: { type: 'integer', minimum: 1, maximum: 500, default: 50 },
    },
  },
};

/** A request only ever names a job or a run, and both are looked up among those that exist. */
export function addApi(app: FastifyInstance, service: Service): void {
  const { scheduler, runner, state, history } = service;

  function jobNamed(name: string) {
    const job = scheduler.jobs.get(name);
    if (!job) throw new Refusal('not_found', `There is no job ${excerpt(name)}.`);
    return job;
  }

  function runNamed(run: string) {
    const [summary] = state.runs({ run }, 1);
    if (!summary) throw new Refusal('not_found', `There is no run ${excerpt(run)}.`);
    return summary;
  }

  app.get('/api/v1/jobs', async () => ({
    problem: scheduler.problem,
    jobs: [...scheduler.jobs.values()].map((job) => jobView(service, job)),
  }));

  app.get<Named>('/api/v1/jobs/:job', async ({ params }) => jobView(service, jobNamed(params.job)));

  app.post<Named>('/api/v1/jobs/:job/runs', async ({ params }, reply) => {
    const job = jobNamed(params.job);
    if (job.problem) throw new Refusal('conflict', job.problem.message);
    const run = await runner.launch(job, 'request');
    return reply.code(202).send({ run });
  });

  app.get<Listing>('/api/v1/runs', { schema: LISTING }, async ({ query: { job, before, limit } }) => ({
    runs: state.runs({ job, before }, limit).map((summary) => runView(service, summary)),
  }));

  app.get<Named>('/api/v1/runs/:run', async ({ params }) => runDetail(service, runNamed(params.run)));

  app.post<Named>('/api/v1/runs/:run/cancel', async ({ params }, reply) => {
    const { run } = runNamed(params.run);
    runner.cancel(run);
    return reply.code(202).send({ run });
  });

  app.post<Named>('/api/v1/runs/:run/resume', async ({ params }, reply) => {
    const { run, job } = runNamed(params.run);
    await runner.launch(jobNamed(job), 'request', { stopped: run });
    return reply.code(202).send({ run });
  });

  app.get<Download>('/api/v1/runs/:run/tables/:position/rejects', async ({ params, query }, reply) => {
    const [{ run }, position] = [runNamed(params.run), Number(params.position)];
    const record = history.find(run)?.tables[position];
    const path = record && rejectsFileOf(history.folder, run, position, record);
    if (!path) throw new Refusal('not_found', 'There is no file of rejected rows for that table.');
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
