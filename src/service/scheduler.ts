import type { Logger } from 'pino';
import { messageOf } from '../core/errors.js';
import { lastFiring, nextFiring, type Schedule, zoneOf } from '../job/schedule.js';
import type { ServiceState } from '../state/service-state.js';
import { readJobFolder, type ServedJob } from './job-folder.js';
import type { LastWebhooks } from './last-webhooks.js';
import type { JobRunner } from './runner.js';

interface Timetable {
  /** The schedule as it is stored. */
  key: string;
  schedule: Schedule | undefined;
  next: number | undefined;
}

/** A firing that starts later than this is shown as a catch-up. */
const ON_TIME_MS = 60_000;

function scheduleIn(key = ''): Schedule | undefined {
  const [, cron, timezone] = /^(.+) (\S+)$/.exec(key) ?? [];
  return cron ? { cron, timezone } : undefined;
}

/** Follows the folder, and starts what is due. It compares times at each tick, so no sleep or pause loses a firing. */
export class Scheduler {
  jobs = new Map<string, ServedJob>();
  /** Why the last tick failed. */
  problem: string | null = null;
  private readonly timetables = new Map<string, Timetable>();
  private readonly seen = new Set<string>();

  constructor(
    private readonly folder: string,
    private readonly state: ServiceState,
    private readonly runner: JobRunner,
    private readonly webhooks: LastWebhooks,
    private readonly log: Logger,
  ) {}

  /** In the past, where the firing waits for a run to end. */
  nextOf(job: string): number | undefined {
    return this.timetables.get(job)?.next;
  }

  scheduleOf(job: string): Schedule | undefined {
    return this.timetables.get(job)?.schedule;
  }

  tick(): void {
    const earlier = this.problem;
    this.problem = null;
    this.noting(() => this.reread());
    for (const job of this.jobs.values()) this.noting(() => this.attend(job));
    if (this.problem && this.problem !== earlier) this.log.error(this.problem);
  }

  private noting(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.problem ??= messageOf(error);
    }
  }

  private reread(): void {
    const known = this.jobs;
    this.jobs = readJobFolder(this.folder, known);
    for (const [name, job] of this.jobs) {
      if (job === known.get(name)) continue;
      if (job.problem) this.log.error({ job: name }, job.problem.message);
      if (job.file) this.webhooks.keep(name, job.file.alert);
    }
  }

  private attend(job: ServedJob): void {
    if (!this.seen.has(job.name)) this.resumeInterrupted(job);
    this.seen.add(job.name);
    const timetable = this.timetableOf(job);
    const [{ schedule }, now] = [timetable, Date.now()];
    if (!schedule || timetable.next === undefined || timetable.next > now || this.runner.isBusy(job)) return;
    // A job that picks its rows by the date would lose those of a day that it skipped.
    const dated = !!job.file?.dated;
    const firedAt = lastFiring(schedule, timetable.next, now, dated);
    const settled = dated ? firedAt : now;
    this.runner
      .launch(job, now - timetable.next > ON_TIME_MS ? 'catch_up' : 'schedule', { firedAt })
      .then(() => {
        // Only now, so that a firing whose run never reached the history is still owed.
        timetable.next = nextFiring(schedule, settled);
        if (this.timetables.get(job.name) === timetable) this.state.settle(job.name, timetable.key, settled);
      })
      .catch((error) => this.log.warn({ job: job.name }, messageOf(error)));
  }

  /** A run that a command started, or a user cancelled, is left to that user. */
  private resumeInterrupted(job: ServedJob): void {
    const run = this.state.summaries.lastTaken(job.name);
    const [last] = run ? this.state.summaries.runs({ run }, 1) : [];
    if (last?.status !== 'interrupted' || last.startedBy === 'command') return;
    this.runner
      .launch(job, 'restart', { stopped: last.run })
      .catch((error) => this.log.warn({ job: job.name }, messageOf(error)));
  }

  private timetableOf({ name, file }: ServedJob): Timetable {
    const known = this.timetables.get(name);
    // A file that has been broken since the start keeps its last schedule, so that each firing fails aloud.
    const schedule = file ? file.schedule : known ? known.schedule : scheduleIn(this.state.lastSchedule(name));
    const key = schedule ? `${schedule.cron} ${zoneOf(schedule)}` : '';
    if (known?.key === key) return known;
    const settled = this.state.settledAt(name, key);
    const timetable = { key, schedule, next: schedule && nextFiring(schedule, settled) };
    this.timetables.set(name, timetable);
    return timetable;
  }
}
