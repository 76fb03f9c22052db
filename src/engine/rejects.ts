import { createReadStream, existsSync } from 'node:fs';
import { appendFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type BulkhaulError, messageOf, targetError } from '../core/errors.js';
import { stalePlan } from '../core/guards.js';
import { PRIVATE_FILE, PRIVATE_FOLDER, writePrivateFile } from '../core/private-files.js';
import { formatCount, plural } from '../core/units.js';
import { ByteSink, COMMA, scanRecords, writeText } from '../csv/bytes.js';
import { batchesOfFile } from '../csv/canonical-file.js';
import { OutputFormatter } from '../csv/output-style.js';
import { REASON_COLUMN } from '../csv/records.js';
import type { Receipt, Reject } from '../spi/batch.js';
import type { Runner } from '../spi/executor.js';
import type { Options } from '../spi/options.js';
import type { Plan } from '../spi/plan.js';

/** One attempt's rejects. They count only if that attempt is the one that is published. */
export interface AttemptRejects {
  count: number;
  add(reject: Reject): void;
  flush(durably?: boolean): Promise<void>;
  /** Once it has ended. From then on only a receipt makes them count. Their file stays, in case one was stored. */
  withdraw(): Promise<void>;
}

export interface RejectSink {
  /** Whether a bad row is set aside, or ends its attempt. */
  readonly allowed: boolean;
  forAttempt(id: string): AttemptRejects;
  /** Counts those of a receipt. */
  count(receipt: Receipt): void;
  /** Fetches what a worker's attempt rejected, unless it is here already. */
  collect(receipt: Receipt, runner: Runner): Promise<void>;
}

/** Past the limit a load reads on for so long, or so many rejects, to tell how many there are and why. */
const [GRACE_MS, GRACE_REJECTS] = [3000, 10_000];
/** Marks an attempt that was cut short because of the limit. */
const CUT_SHORT = '.cut';

async function recordsIn(path: string): Promise<number> {
  let records = 0;
  for await (const { rows } of batchesOfFile(path)) records += rows;
  return records;
}

/** Holds a table's rejects to `--max-rejects`, and gathers them into one file that can be loaded again. */
export class Rejects implements RejectSink {
  /** In receipts and in running attempts. */
  private total = 0;
  private exceededAt: number | undefined;
  /** Too many were rejected to read on. */
  private gaveUp = false;
  private lastProblem = '';
  /** Set once their file is written, for the report of a table that then fails. */
  written: { rowsRejected: number; rejectsFile: string } | undefined;
  private readonly parts: string;
  /** Tells apart the tables of one run whose names come out alike. */
  private readonly suffix: string;
  private readonly limit: Options['maxRejects'];

  constructor(
    private readonly plan: Plan,
    private readonly options: Options,
    private readonly stateFolder: string,
    position: number,
  ) {
    this.parts = join(stateFolder, 'work', `${plan.run}-${position}`);
    this.suffix = position > 0 ? `-${position}` : '';
    this.limit = options.maxRejects?.amount ? options.maxRejects : undefined;
  }

  get allowed(): boolean {
    return this.limit !== undefined;
  }

  forAttempt(id: string): AttemptRejects {
    const sink = new ByteSink(1 << 16);
    const own: AttemptRejects = {
      count: 0,
      add: ({ record, error }) => {
        if (!this.limit) throw error;
        own.count++;
        this.total++;
        this.lastProblem = error.problem;
        writeText(sink, error.problem);
        sink.byte(COMMA);
        sink.copy(record);
        this.checkLimit();
      },
      flush: async (durably = false) => {
        this.checkLimit();
        if (sink.length === 0 && !(durably && own.count > 0)) return;
        await this.keep(id, sink.take(), durably);
      },
      withdraw: async () => {
        this.total -= own.count;
        if (!this.gaveUp || own.count === 0) return;
        await this.keep(id, sink.take(), false);
        await this.keep(id + CUT_SHORT, Buffer.alloc(0), false);
      },
    };
    return own;
  }

  count({ rejected }: Receipt): void {
    this.total += rejected;
  }

  async collect({ attempt, rejected }: Receipt, runner: Runner): Promise<void> {
    const path = join(this.parts, attempt);
    if (rejected === 0 || existsSync(path)) return;
    const partial = `${attempt}.partial`;
    await rm(join(this.parts, partial), { force: true });
    let found = 0;
    for await (const piece of runner.rejectsOf?.(attempt) ?? []) {
      found += scanRecords(piece).rows;
      await this.keep(partial, piece, true);
    }
    if (found !== rejected) throw stalePlan('The rejected rows of a finished chunk were lost');
    await this.writing(() => rename(join(this.parts, partial), path));
  }

  /** Writes the file of the receipted attempts' rejects, and gives its path. Throws if they are too many. */
  async finish(receipts: Receipt[], rowsRead: number): Promise<string | null> {
    const rejected = receipts.reduce((sum, receipt) => sum + receipt.rejected, 0);
    if (rejected === 0) return null;
    const { limit } = this;
    const path = await this.gather(receipts.filter((receipt) => receipt.rejected > 0).map(({ attempt }) => attempt));
    this.written = { rowsRejected: rejected, rejectsFile: path };
    const most = limit?.percent ? (limit.amount * rowsRead) / 100 : (limit?.amount ?? 0);
    if (rejected > most) throw this.tooMany(`${plural(rejected, 'row')} of ${formatCount(rowsRead)} are in ${path}`);
    return path;
  }

  /** Writes the file of those that were found before the load gave up. */
  async finishEarly(receipts: Receipt[]): Promise<void> {
    if (this.written || !existsSync(this.parts)) return;
    const names = await readdir(this.parts);
    const marks = names.filter((name) => name.endsWith(CUT_SHORT));
    const attempts = names.filter(
      (name) => marks.includes(name + CUT_SHORT) || receipts.some(({ attempt }) => attempt === name),
    );
    let rowsRejected = 0;
    for (const attempt of attempts) rowsRejected += await recordsIn(join(this.parts, attempt));
    if (rowsRejected > 0) this.written = { rowsRejected, rejectsFile: await this.gather(attempts) };
    for (const mark of marks) await rm(join(this.parts, mark));
  }

  async discard(): Promise<void> {
    if (existsSync(this.parts)) await rm(this.parts, { recursive: true, force: true });
  }

  protected keep(id: string, records: Buffer, durably: boolean): Promise<void> {
    return this.writing(async () => {
      await mkdir(this.parts, { recursive: true, mode: PRIVATE_FOLDER });
      await appendFile(join(this.parts, id), records, { flush: durably, mode: PRIVATE_FILE });
    });
  }

  private checkLimit(): void {
    // A share is known only at the end. Until then, only a count far above it is certain to be too many.
    const { amount = 0, percent } = this.limit ?? {};
    const most = percent ? Math.max((amount * (this.plan.volume.rows ?? Infinity)) / 10, 10_000) : amount;
    this.exceededAt = this.total > most ? (this.exceededAt ?? performance.now()) : undefined;
    if (this.exceededAt === undefined) return;
    // Where rows are not staged, to read on would be to hand them out.
    const mayReadOn = !this.plan.write.unstaged && this.total <= most + GRACE_REJECTS;
    if (mayReadOn && performance.now() < this.exceededAt + GRACE_MS) return;
    this.gaveUp = true;
    throw this.tooMany(
      `The load stopped early, so there may be more. ${this.lastProblem && `The last: ${this.lastProblem}`}`.trim(),
    );
  }

  private async gather(attempts: string[]): Promise<string> {
    const { plan, parts } = this;
    const folder = resolve(this.options.rejectsDir ?? join(this.stateFolder, 'rejects'));
    const path = join(
      folder,
      `${plan.name.replace(/[^\w.-]+/g, '_').slice(0, 100)}-${plan.run}${this.suffix}.rejects.csv`,
    );
    const columns = [{ name: REASON_COLUMN, nullable: false, type: { kind: 'text' as const } }, ...plan.write.columns];
    async function* content() {
      yield new OutputFormatter(columns, { delimiter: ',', null: '', header: true, excel: false }).head();
      for (const attempt of attempts) yield* createReadStream(join(parts, attempt));
    }
    await this.writing(async () => {
      await mkdir(folder, { recursive: true, mode: PRIVATE_FOLDER });
      await writePrivateFile(path, content());
    });
    return path;
  }

  private tooMany(detail: string): BulkhaulError {
    const limit = `${this.limit?.amount ?? 0}${this.limit?.percent ? '%' : ''}`;
    return targetError(
      'too_many_rejects',
      `More rows were rejected than --max-rejects ${limit} allows. ${detail}`,
      'Nothing was published: correct them, or allow more',
    );
  }

  private async writing(work: () => Promise<void>): Promise<void> {
    await work().catch((error) => {
      const remedy = 'Check --rejects-dir and --state';
      throw targetError('file_failed', `Cannot keep the rejected rows: ${messageOf(error)}`, remedy);
    });
  }
}
