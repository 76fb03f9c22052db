import { resolve } from 'node:path';
import type { Logger } from 'pino';
import { DAY_MS } from '../core/days.js';
import { messageOf, usageError } from '../core/errors.js';
import { RunHistory } from '../state/history.js';
import { Lock } from '../state/lock.js';
import type { RunSummaries } from '../state/run-summaries.js';
import { ServiceState } from '../state/service-state.js';
import { readJobFolder } from './job-folder.js';
import { LastWebhooks } from './last-webhooks.js';
import { JobRunner } from './runner.js';
import { Scheduler } from './scheduler.js';

const [TICK_MS, PRUNE_MS] = [500, 3_600_000];

/** The parts of the service, without its HTTP side. Nothing runs until `start`. */
export class Service {
  readonly history: RunHistory;
  readonly state: ServiceState;
  readonly summaries: RunSummaries;
  readonly runner: JobRunner;
  readonly scheduler: Scheduler;
  private readonly lock: Lock;
  private timers: NodeJS.Timeout[] = [];
  private pruning: Promise<void> | undefined;

  constructor(
    folder: string,
    stateFolder: string,
    readonly log: Logger,
  ) {
    const jobs = resolve(folder);
    // A wrong folder is refused at once. Later, it is only reported.
    readJobFolder(jobs, new Map());
    this.history = new RunHistory(stateFolder);
    this.lock = new Lock(stateFolder, 'serve');
    if (!this.lock.take()) {
      this.history.close();
      throw usageError(`Another bulkhaul serve is using ${stateFolder}`, 'Stop it, or give this one its own --state');
    }
    this.state = new ServiceState(stateFolder);
    this.summaries = this.state.summaries;
    const webhooks = new LastWebhooks(this.state);
    this.runner = new JobRunner(this.state, this.history, webhooks, log);
    this.scheduler = new Scheduler(jobs, this.state, this.runner, webhooks, log);
  }

  start(keepDays: number): void {
    const tick = () => this.scheduler.tick();
    const prune = () => {
      this.pruning = this.prune(keepDays).catch((error) =>
        this.log.error(`Cannot remove old runs: ${messageOf(error)}`),
      );
    };
    tick();
    prune();
    this.timers = [setInterval(tick, TICK_MS), setInterval(prune, PRUNE_MS)];
  }

  /** Each job's last run and last success stay at any age, so that a rare or a long-failing job still shows them. */
  async prune(keepDays: number): Promise<void> {
    const { state, summaries, history } = this;
    const spared = [...this.scheduler.jobs.keys()]
      .flatMap((job) => [
        ...summaries.runs({ job }, 1),
        ...summaries.runs({ job, status: 'succeeded', whole: true }, 1),
      ])
      .map(({ run }) => run);
    const old = state
      .olderThan(Date.now() - keepDays * DAY_MS)
      .filter(
        ({ run, status }) => !spared.includes(run) && (status !== 'running' || history.find(run)?.status !== 'running'),
      );
    if (old.length === 0) return;
    await state.forget(old.map(({ run }) => run));
    this.log.info({ runs: old.length }, 'pruned');
  }

  /** Interrupts the runs, which the next start resumes. */
  async stop(): Promise<void> {
    for (const timer of this.timers) clearInterval(timer);
    await Promise.all([this.runner.stop(), this.pruning]);
  }

  close(): void {
    this.state.close();
    this.history.close();
    this.lock.release();
  }
}
