import { randomBytes } from 'node:crypto';
import type { BulkhaulError, Warn } from '../core/errors.js';
import { collectAfter } from '../core/garbage.js';
import { reconcile } from '../core/guards.js';
import { joinRetries, retryOf } from '../database/source/cursor/rejected.js';
import type { Attempt, Batch, Receipt, Reject } from '../spi/batch.js';
import type { Retry } from '../spi/cursor.js';
import { type ChunkRequest, errorOf, type Runner, type Watch } from '../spi/executor.js';
import { transformsOf } from '../spi/parse-options.js';
import type { Chunk } from '../spi/plan.js';
import { Digester } from '../verify/digest.js';
import type { AttemptContext } from './context.js';
import { withConnectors } from './open.js';
import type { AttemptRejects, RejectSink } from './rejects.js';
import type { TableSpec } from './table-spec.js';

/** One attempt at a chunk, which counts what it reads, and holds the target's count to that. */
export class ChunkAttempt implements Attempt {
  readonly id = randomBytes(4).toString('hex');
  readonly signal: AbortSignal;
  readonly warn: Warn;
  readonly bisect: boolean;
  readonly after: BulkhaulError | undefined;
  native = false;
  private readonly chunk: Chunk;
  private readonly rejects: AttemptRejects;
  private readonly read = { rows: 0, bytes: 0 };
  private reading = false;
  private readonly digests: Record<'sent' | 'refused', Digester> | undefined;
  private retry: Retry | undefined;

  constructor(
    { chunk, bisect, after }: ChunkRequest,
    private readonly context: AttemptContext,
    private readonly watch: Watch,
  ) {
    [this.chunk, this.bisect, this.after] = [chunk, bisect, after && errorOf(after)];
    [this.signal, this.warn] = [watch.signal, watch.warn];
    this.rejects = context.rejects.forAttempt(this.id);
    const { columns } = context.plan.write;
    this.digests = context.options.verify ? { sent: new Digester(columns), refused: new Digester(columns) } : undefined;
  }

  /** By default its work is to move the chunk's rows. */
  run(
    work: (attempt: Attempt) => Promise<Receipt> = () => (this.context.plan.write.pull ? this.pull() : this.stream()),
  ): Promise<Receipt> {
    return work(this).finally(this.rejects.withdraw);
  }

  readonly reject = (refused: Reject): void => {
    this.setAside(refused);
    this.digests?.refused.add({ bytes: refused.record, rows: 1 });
  };

  async receipt(rows: number, details?: unknown): Promise<Receipt> {
    const { read, rejects, digests, retry } = this;
    if (this.reading) throw new Error('The target gave a receipt before the source had ended');
    reconcile(read.rows - rejects.count, rows, 'The target counted');
    await rejects.flush(true);
    const digest = digests && { sent: digests.sent.digest(), refused: digests.refused.digest() };
    return {
      chunk: this.chunk.index,
      attempt: this.id,
      rows,
      rejected: rejects.count,
      bytes: read.bytes,
      retry,
      digest,
      details,
    };
  }

  private async pull(): Promise<Receipt> {
    const { plan, source, staging } = this.context;
    if (!source.offer || !staging.pull) throw new Error('The plan was made for other connectors');
    const receipt = await staging.pull(this.chunk, await source.offer(plan, this.chunk), this);
    this.watch.onProgress({ rows: receipt.rows, bytes: 0 });
    return receipt;
  }

  private async stream(): Promise<Receipt> {
    const { plan, options, source, staging, rejects } = this.context;
    const label = plan.split.chunks.length > 1 ? ` of chunk ${this.chunk.index}` : '';
    const context = { plan, options, tolerant: rejects.allowed, label, warn: this.warn };
    const steps = transformsOf(options).flatMap((transform) => transform.step?.(context) ?? []);
    // Only CSV lets us look at the values.
    const form = steps.length === 0 && !options.verify && !this.bisect && source.nativeForm?.(plan.columns);
    this.native = !!form && form === staging.nativeForm?.(plan.write.columns);
    this.reading = true;
    const batches = this.sorted(steps.reduce<AsyncIterable<Batch>>((before, step) => step(before), this.counted()));
    try {
      return await staging.write(this.chunk, batches, this);
    } finally {
      await batches.return(undefined);
    }
  }

  private async *counted(): AsyncGenerator<Batch> {
    const { plan, source } = this.context;
    for await (const batch of source.read(plan, this.chunk, this)) {
      this.signal.throwIfAborted();
      this.read.rows += batch.rows + (batch.rejects?.length ?? 0);
      this.read.bytes += batch.bytes.length;
      this.watch.onProgress({ ...this.read });
      collectAfter(batch.bytes.length);
      yield batch;
    }
  }

  /** The last step, which takes the rejects out. */
  private async *sorted(batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      for (const each of batch.rejects ?? []) this.setAside(each);
      await this.rejects.flush();
      this.digests?.sent.add(batch);
      if (batch.rows > 0) yield batch;
    }
    this.reading = false;
  }

  private setAside(refused: Reject): void {
    const { plan } = this.context;
    if (plan.increment) this.retry = joinRetries(this.retry, retryOf(refused.record, plan));
    this.rejects.add(refused);
  }
}

/** Makes attempts on this thread. `work` is theirs, where that is not to move a chunk's rows. */
export const runnerHere = (context: AttemptContext, work?: (attempt: Attempt) => Promise<Receipt>): Runner => ({
  run: (request, watch) => new ChunkAttempt(request, context, watch).run(work),
});

/** Makes one attempt away from its run, in another thread or process, with connectors of its own. */
export function attemptElsewhere(
  spec: TableSpec,
  request: ChunkRequest,
  watch: Watch,
  rejects: RejectSink,
): Promise<Receipt> {
  const { plan, chunk } = request;
  const warn = (message: string) => watch.warn(spec.secrets.mask(message));
  return withConnectors(spec, { run: plan.run, signal: watch.signal, warn }, async (source, target) => {
    await source.join?.(plan, chunk);
    const context = { plan, options: spec.options, source, staging: target.staging(plan), rejects };
    return runnerHere(context).run(request, { ...watch, warn });
  });
}
