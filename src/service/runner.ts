import type { Logger } from 'pino';
import { resume } from '../app/resume.js';
import { withRetries } from '../app/retries.js';
import { run } from '../app/run.js';
import { messageOf } from '../core/errors.js';
import type { Hooks } from '../engine/context.js';
import { newRunId } from '../engine/run.js';
import { readWebhook } from '../job/file.js';
import type { Report } from '../spi/report.js';
import type { RunHistory } from '../state/history.js';
import { jobLock } from '../state/lock.js';
import type { StartedBy } from '../state/run-summaries.js';
import type { ServiceState } from '../state/service-state.js';
import type { ServedJob } from './job-folder.js';
import type { LastWebhooks } from './last-webhooks.js';
import { Refusal } from './refusal.js';
import { callWebhook, webhookFor } from './webhook.js';

type LiveCounts = Map<string, { rows: number; bytes: number }>;

interface Active {
  /** Absent until the run is in the history. */
  run?: string;
  stop: AbortController;
  /** By table. */
  progress: LiveCounts;
}

/** What a request may choose of a new run. */
interface RunChoices {
  only?: string[] | undefined;
  date?: string | undefined;
}

interface Occasion extends RunChoices {
  /** The run to resume, in place of a new one. */
  stopped?: string;
  /** When a new run was due. */
  firedAt?: number;
}

/** Starts, resumes and cancels runs in this process, one of each job at a time. */
export class JobRunner {
  /** By job, until a call succeeds. */
  readonly webhookProblems = new Map<string, string>();
  private readonly active = new Map<string, Active>();
  private readonly unfinished = new Set<Promise<void>>();
  private readonly planning = new Set<string>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly state: ServiceState,
    private readonly history: RunHistory,
    private readonly webhooks: LastWebhooks,
    private readonly log: Logger,
  ) {}

  /** Here, or in a command on the same state. */
  isBusy({ name, path }: ServedJob): boolean {
    return this.active.has(name) || jobLock(this.state.folder, path).isHeld();
  }

  /** Absent for a run that is not going on in this process. */
  progressOf(run: string): LiveCounts | undefined {
    return this.find(run)?.progress;
  }

  /** Starts or resumes a run. Gives its id once it is in the history, and throws if it never got there. */
  async launch(job: ServedJob, by: StartedBy, occasion: Occasion = {}): Promise<string> {
    if (this.stopping.signal.aborted) throw new Refusal('stopping', 'The service is stopping.');
    if (this.isBusy(job)) throw new Refusal('conflict', `${job.name} is already running. Wait for it to end.`);
    return new Promise((started, refused) => {
      const work: Promise<void> = this.attend(job, by, occasion, started)
        .catch((error) => {
          if (!(error instanceof Refusal)) this.log.error({ job: job.name }, messageOf(error));
          refused(error);
        })
        .finally(() => this.unfinished.delete(work));
      this.unfinished.add(work);
    });
  }

  /** A dry run, which writes nothing and is not in the history. */
  async plan({ name, path }: ServedJob, choices: RunChoices): Promise<Report> {
    if (this.planning.has(name))
      throw new Refusal('conflict', `${name} is already being planned. Wait for that to end.`);
    this.planning.add(name);
    const options = { ...choices, file: path, state: this.state.folder, dryRun: true };
    return run(options, { signal: this.stopping.signal }).finally(() => this.planning.delete(name));
  }

  cancel(run: string): void {
    const active = this.find(run);
    if (!active) throw new Refusal('conflict', `Run ${run} is not running in this service.`);
    this.state.markCancelled(run);
    active.stop.abort();
  }

  /** Until every run has ended and its webhook is called. */
  async idle(): Promise<void> {
    await Promise.all(this.unfinished);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    for (const { stop } of this.active.values()) stop.abort();
    await this.idle();
  }

  private find(run: string): Active | undefined {
    return [...this.active.values()].find((each) => each.run === run);
  }

  private async attend(job: ServedJob, by: StartedBy, occasion: Occasion, started: (run: string) => void) {
    const { stopped } = occasion;
    const active: Active = { stop: new AbortController(), progress: new Map() };
    const hooks: Hooks = {
      signal: active.stop.signal,
      onStart: (id) => {
        const why = active.run ? 'retry' : by;
        this.state.adopt(id, job.path, why);
        this.log.info({ job: job.name, run: id, by: why }, stopped || active.run ? 'resumed' : 'started');
        active.run = id;
        started(id);
      },
      onEvent: (event) => {
        if (event.type === 'progress') active.progress.set(event.table, { rows: event.rows, bytes: event.bytes });
        if (event.type === 'warning')
          this.log.warn({ job: job.name, run: active.run, table: event.table }, event.message);
      },
    };
    this.active.set(job.name, active);
    const report = await this.perform(job, occasion, hooks).finally(() => this.active.delete(job.name));
    if (!active.run) started(this.recordUnstarted(job, by, report, stopped));
    const { status, error } = report;
    this.log[status === 'failed' ? 'error' : 'info']({ job: job.name, run: report.run, error }, status);
    if (status === 'failed' || status === 'succeeded') await this.notify(job, report);
  }

  private async perform(
    { name, path, file, problem }: ServedJob,
    { stopped, ...choices }: Occasion,
    hooks: Hooks,
  ): Promise<Report> {
    const state = this.state.folder;
    if (stopped) {
      const report = await resume({ run: stopped, state }, hooks);
      return this.find(stopped) ? withRetries(report, { name, retry: file?.retry }, { state }, hooks) : report;
    }
    if (problem) return { run: null, status: 'failed', error: problem, resumable: false, tables: [] };
    return run({ ...choices, file: path, state }, hooks);
  }

  /** A run that fails before it begins must still show as a failure, unless it is only to be tried later. */
  private recordUnstarted(job: ServedJob, by: StartedBy, report: Report, stopped: string | undefined): string {
    const { error } = report;
    if (this.stopping.signal.aborted) throw new Refusal('stopping', 'The service is stopping.');
    if (!error) throw new Refusal('conflict', `Run ${stopped} has already succeeded.`);
    if (error.code === 'run_in_progress' || (stopped && by === 'request')) throw new Refusal('conflict', error.message);
    if (stopped) {
      this.state.giveUp(stopped, error);
      return stopped;
    }
    report.run = newRunId();
    this.history.start(report.run, job.name);
    this.history.finish(report.run, 'failed', error);
    this.state.adopt(report.run, job.path, by);
    return report.run;
  }

  private async notify({ name, path, file, problem: broken }: ServedJob, report: Report): Promise<void> {
    const key = webhookFor(report);
    const url =
      ((broken || file?.dated) && readWebhook(path, key, { date: report.date })) ||
      (file ? file.webhooks[key] : key === 'on_failure' && this.webhooks.urlOf(name));
    if (!url) return;
    const problem = await callWebhook(url, name, report);
    this.webhookProblems.delete(name);
    if (!problem) return;
    this.webhookProblems.set(name, problem);
    this.log.warn({ job: name, run: report.run }, problem);
  }
}
