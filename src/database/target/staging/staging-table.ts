import type { Column } from '../../../core/columns.js';
import { BulkhaulError } from '../../../core/errors.js';
import { stalePlan } from '../../../core/guards.js';
import type { Attempt, Batch, Receipt } from '../../../spi/batch.js';
import type { Options } from '../../../spi/options.js';
import { type Chunk, handsOver, type Plan, type QualifiedName } from '../../../spi/plan.js';
import type { Offer, Session } from '../../../spi/session.js';
import type { ChunkStaging } from '../../../spi/target.js';
import { type FileStage, type StagedFiles, type TargetDatabase, withSession } from '../../database.js';
import { isUnanswered } from '../../wire/server-errors.js';
import { loadBisecting } from './bisect-rejects.js';
import { pullRows } from './pull.js';
import { asStaged, stagedBatches } from './ranked-rows.js';
import type { Receipts } from './receipts.js';
import {
  dropTable,
  labelOf,
  landingPrefix,
  stagingHasForm,
  WORK_PREFIX,
  type WorkTables,
  workTables,
} from './work-tables.js';

/** What the staging tables of one load share. */
export interface StagedLoad {
  database: TargetDatabase;
  options: Options;
  signal: AbortSignal;
  tables: WorkTables;
  stage: FileStage | undefined;
  receipts: Receipts;
  /** A session may still work for the load: one that failed, or one of another thread or process. */
  strays: boolean;
}

/** Containers of different partitions are never merged, so another try would end the same way. */
function ifCrowded(error: unknown, plan: Plan): unknown {
  const { publishing, form } = workTables(plan);
  const isPartitioned = form?.clause ? stagingHasForm(plan) : handsOver(publishing) && !!publishing.partitionKey;
  const isPushback = error instanceof BulkhaulError && /\bROS containers\b/.test(error.problem);
  if (!isPartitioned || !isPushback || plan.split.chunks.length < 2) return error;
  return stalePlan('The chunks make too many storage containers, since each chunk makes one in every partition', {
    crowded: true,
  });
}

/** Takes chunks. Their rows and receipts are committed together, and the receipts' key lets only one attempt do so. */
export class StagingTable implements ChunkStaging {
  /** Present where chunks only put files on a stage, from which the table is filled at the end. */
  readonly files: StagedFiles | undefined;

  constructor(
    protected readonly load: StagedLoad,
    private readonly table: QualifiedName,
    protected readonly plan: Plan,
  ) {
    this.files = load.stage?.filesFor(table, plan);
  }

  nativeForm(columns: Column[]): string | undefined {
    return this.load.database.nativeForm?.(columns);
  }

  write(chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    const { database } = this.load;
    const { plan, files } = this;
    if (files)
      return files
        .write(chunk, batches, attempt, (session, receipt) => this.load.receipts.store(session, receipt))
        .catch(this.load.stage?.explain);
    const load = (session: Session, some: AsyncIterable<Batch>) =>
      database.load(session, this.table, asStaged(plan), stagedBatches(plan, some), attempt);
    const label = (session: Session) => this.label(session, chunk.index, attempt.id);
    return this.commit(chunk.index, attempt, async (session) => {
      await session.execute('BEGIN');
      const { rows, sums } = await (attempt.bisect
        ? loadBisecting(database, session, batches, { load, label }, attempt)
        : load(session, batches));
      return attempt.receipt(rows, sums);
    });
  }

  async pull({ index }: Chunk, offer: Offer, attempt: Pick<Attempt, 'id' | 'signal'>): Promise<Receipt> {
    const [{ database, options, tables }, { table: staging, plan }] = [this.load, this];
    const { id, signal } = attempt;
    const landing = { ...staging, name: landingPrefix(tables.id) + id };
    const receipt = await this.commit(index, attempt, async (session) => {
      const rows = await pullRows({ database, session, plan, options, signal, staging, landing }, offer);
      return { chunk: index, attempt: id, rows, rejected: 0, bytes: 0 };
    });
    // What is left is tried again when the load ends, which warns if that fails too.
    await withSession(database, signal, (session) => this.drop(session, [landing])).catch(unlessRefused);
    return receipt;
  }

  async recover({ index }: Chunk): Promise<Receipt | undefined> {
    this.load.strays = true;
    // A failed attempt at files has handed back the tails that it took in, so its receipt must not be used.
    if (this.files && !this.plan.write.pull) return undefined;
    return withSession(this.load.database, this.load.signal, async (session) => {
      await this.load.database.claims.endSessions(session, labelOf(this.load.tables.id, `chunk ${index}`));
      return (await this.load.receipts.read(session)).find(({ chunk }) => chunk === index);
    });
  }

  /** `fill` leaves its rows in an open transaction, which then takes the receipt. */
  protected async commit(
    index: number,
    { id, signal }: Pick<Attempt, 'id' | 'signal'>,
    fill: (session: Session) => Promise<Receipt>,
  ): Promise<Receipt> {
    const { database } = this.load;
    if (this.plan.parallel > 1) await database.discoverNodes?.(this.load.signal, index);
    return withSession(database, signal, async (session) => {
      await this.label(session, index, id);
      const receipt = await fill(session).catch((error) => Promise.reject(ifCrowded(error, this.plan)));
      await this.load.receipts.store(session, receipt, 'commit');
      return receipt;
    }).catch(this.noteStray);
  }

  private label(session: Session, chunk: number, attempt: string): Promise<void> {
    return this.load.database.claims.label(session, labelOf(this.load.tables.id, `chunk ${chunk}`) + attempt);
  }

  protected readonly noteStray = (error: unknown): never => {
    this.load.strays = true;
    throw error;
  };

  protected drop(session: Session, tables: QualifiedName[]): Promise<void> {
    return dropWorkTables(this.load.database, session, tables);
  }
}

/** A name may come from the log, which is a table like any other, so only those of work tables are dropped. */
export async function dropWorkTables(
  database: TargetDatabase,
  session: Session,
  tables: QualifiedName[],
): Promise<void> {
  const present = new Map<string, string[]>();
  for (const table of tables) {
    const names = present.get(table.schema) ?? (await database.tablesLike(session, table.schema, WORK_PREFIX));
    present.set(table.schema, names);
    if (names.includes(table.name)) await session.execute(dropTable(table, database.dialect));
  }
}

/** Lets a server's refusal pass. A session that is lost can do nothing more. */
export function unlessRefused(error: unknown): void {
  if (!(error instanceof BulkhaulError) || isUnanswered(error)) throw error;
}
