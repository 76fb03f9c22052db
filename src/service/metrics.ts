import { Gauge, Registry } from 'prom-client';
import type { Service } from './service.js';
import { type JobView, jobView } from './views/job.js';

const ended = ({ runs }: JobView) => runs.find(({ status }) => status !== 'running');
const unixTime = (iso: string | null | undefined) => (iso ? Date.parse(iso) / 1000 : undefined);

const GAUGES: [name: string, help: string, value: (job: JobView) => number | boolean | undefined][] = [
  ['broken', "1 if the job's file has a mistake", ({ problem }) => !!problem],
  ['needs_a_look', '1 if the dashboard lists it as needing a look', ({ concerns }) => concerns.length > 0],
  ['running', '1 while the job runs', ({ running }) => !!running],
  ['next_run_timestamp_seconds', 'When it is next due', ({ nextRunAt }) => unixTime(nextRunAt)],
  [
    'last_success_timestamp_seconds',
    'When the whole job last succeeded, or 0',
    (job) => unixTime(job.lastSuccessAt) ?? 0,
  ],
  [
    'last_run_succeeded',
    '1 if the last run that ended succeeded',
    (job) => ended(job) && ended(job)?.status === 'succeeded',
  ],
  ['last_run_rows', 'The rows that the last run published', (job) => ended(job)?.rowsLoaded],
  ['last_run_bytes', 'The bytes that the last run read, as uncompressed CSV', (job) => ended(job)?.bytes],
  ['last_run_rejected_rows', 'The rows that the last run rejected', (job) => ended(job)?.rowsRejected],
  ['last_run_duration_seconds', 'How long the last run took', (job) => ended(job)?.seconds],
];

/** Read from the history at each scrape, so they outlive a restart and cover runs started by hand. */
export function metricsOf(service: Service): Registry {
  const registry = new Registry();
  const jobs = [...service.scheduler.jobs.values()].map((job) => jobView(service, job, 2));
  for (const [name, help, measure] of GAUGES) {
    // Prometheus keeps the label `job` for itself.
    const gauge = new Gauge({ name: `bulkhaul_job_${name}`, help, labelNames: ['name'], registers: [registry] });
    for (const job of jobs) {
      const value = measure(job);
      if (value !== undefined) gauge.set({ name: job.name }, Number(value));
    }
  }
  const ofTables = (name: string, help: string) =>
    new Gauge({ name: `bulkhaul_table_${name}`, help, labelNames: ['name', 'table'], registers: [registry] });
  const loaded = ofTables('last_success_timestamp_seconds', 'When the table was last loaded, or 0');
  const rows = ofTables('last_success_rows', 'The rows that its last successful load published');
  for (const { name } of jobs) {
    for (const { name: table, loadedAt, rowsLoaded } of service.summaries.lastLoads(name)) {
      loaded.set({ name, table }, unixTime(loadedAt) ?? 0);
      if (loadedAt) rows.set({ name, table }, rowsLoaded);
    }
  }
  return registry;
}
