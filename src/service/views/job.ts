import { zoneOf } from '../../job/schedule.js';
import type { ServedJob } from '../job-folder.js';
import type { Service } from '../service.js';
import { concernsOf } from './concerns.js';
import { runView } from './run.js';

export const RECENT_RUNS = 20;

export function jobView(service: Service, job: ServedJob, runCount = RECENT_RUNS) {
  const { summaries, scheduler, runner } = service;
  const { name, file, dated, problem } = job;
  const [schedule, next] = [scheduler.scheduleOf(name), scheduler.nextOf(name)];
  const runs = summaries.runs({ job: name }, runCount);
  const succeeded = runs.find(({ status, totals }) => status === 'succeeded' && !totals.partial);
  const success = succeeded ?? summaries.runs({ job: name, status: 'succeeded', whole: true }, 1)[0];
  // An older run may have been resumed.
  const run = summaries.lastTaken(name);
  const taken = run && (runs.find((each) => each.run === run) ?? summaries.runs({ run }, 1)[0]);
  const running = taken && taken.status === 'running' ? taken : undefined;
  const hasWebhook = !file || Object.values(file.webhooks).some(Boolean);
  const webhookProblem = (hasWebhook && runner.webhookProblems.get(name)) || null;
  return {
    ...{ name, problem, webhookProblem, dated },
    entries: file?.entries.filter(({ enabled }) => enabled).map((entry) => entry.name) ?? [],
    schedule: schedule ? { cron: schedule.cron, timezone: zoneOf(schedule) } : null,
    nextRunAt: next === undefined ? null : new Date(next).toISOString(),
    lastSuccessAt: success?.endedAt ?? null,
    concerns: concernsOf({ summaries, name, problem, webhookProblem, dated, next, running, last: runs[0] }),
    running: running ? runView(service, running) : null,
    runs: runs.map((summary) => runView(service, summary)),
  };
}

export type JobView = ReturnType<typeof jobView>;
