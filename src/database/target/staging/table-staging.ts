import { setTimeout as sleep } from 'node:timers/promises';
import { BulkhaulError, codeOf, ifDenied, type Warn } from '../../../core/errors.js';
import { overtaken, runInProgress } from '../../../core/guards.js';
import type { Attempt, Batch, Receipt } from '../../../spi/batch.js';
import type { Options } from '../../../spi/options.js';
import { handsOver, keysPlan, type Plan, type QualifiedName } from '../../../spi/plan.js';
import type { Changes } from '../../../spi/report.js';
import type { Session } from '../../../spi/session.js';
import type { Staging } from '../../../spi/target.js';
import type { PartitionRange } from '../../column-store.js';
import { type FileStage, type TargetDatabase, withSession } from '../../database.js';
import { readOnce } from '../../source/snapshot.js';
import { quoteSchema, quoteTable } from '../../sql/quoting.js';
import { Ledger } from '../ledger.js';
import type { History } from '../log-entries.js';
import { keepBystanders } from '../publish/hand-over.js';
import { publicationOf } from '../publish/publication.js';
import { preparePublish } from '../publish/publisher.js';
import { Shield } from '../publish/shield.js';
import { withAlter } from '../widening.js';
import { rejectConflicts } from './conflicts.js';
import { clearAbandoned, landingsOf } from './leftovers.js';
import { receiptsOf } from './receipts.js';
import { createWorkTables, ensureSchema } from './setting-up.js';
import { StagingTable } from './staging-table.js';
import { dropTable, inDroppingOrder, labelOf, mayMove, WORK_PREFIX, workTables } from './work-tables.js';

/** A server takes a moment to notice that a run has died. */
const CLAIM_TRIES = 12;
const CLAIM_PAUSE_MS = 200;

const explainRights = ifDenied(
  'Staging needs a schema in which the user may create tables: name one with --work-schema',
);

/** A load's work tables, from the claim on its target to their removal. It takes the rows' chunks itself. */
export class TableStaging extends StagingTable implements Staging {
  cursor: string | undefined;
  changes: Changes | undefined;
  readonly warnings: string[] = [];
  readonly keys: StagingTable | undefined;
  private readonly ledger: Ledger;
  /** No claim has been tried, so none of the work tables exists. */
  private untouched: boolean;
  /** The publish has left no work table to drop. */
  private spent = false;
  /** Stays open while we load: to other runs, it is the sign that this one is alive. */
  private owner: Session | undefined;
  private touched: PartitionRange | undefined;
  private lease: ReturnType<FileStage['lease']> | undefined;

  /** `planned` is the log as this process has just read it for a new plan, of which the target has nothing yet. */
  constructor(database: TargetDatabase, plan: Plan, options: Options, signal: AbortSignal, planned?: Ledger) {
    const tables = workTables(plan);
    const stage = database.fileStage?.(plan, options, signal);
    const elsewhere = plan.split.chunks.length > 1 || !!(options as { queue?: string }).queue;
    const ledger = planned ?? new Ledger(database, tables.target, tables.workSchema);
    const receipts = receiptsOf(database, plan, ledger);
    const load = { database, options, signal, tables, stage, receipts, strays: !planned || elsewhere || !!stage };
    super(load, tables.staging, plan);
    this.keys = plan.write.allKeys ? new StagingTable(load, tables.keys, keysPlan(plan)) : undefined;
    this.untouched = !!planned;
    this.ledger = ledger;
  }

  async open(): Promise<Receipt[] | 'published'> {
    await this.close();
    const owner = await this.hold();
    if (!this.load.database.claims.occupies) return this.claim(owner).catch(this.noteStray);
    return withSession(this.load.database, this.load.signal, async (session) => {
      await this.load.database.claims.label(session, labelOf(this.load.tables.id, 'claim'));
      return this.claim(session);
    }).catch(this.noteStray);
  }

  private async claim(session: Session): Promise<Receipt[] | 'published'> {
    const [{ database, tables }, { ledger, plan }] = [this.load, this];
    const { untouched } = this;
    const warn = (message: string) => void this.warnings.push(message);
    this.untouched = false;
    if (!ledger.found) await ensureSchema(database, session, { ...tables.target, schema: tables.workSchema }, warn);
    await ledger.create(session).catch(explainRights);
    this.lease ??= this.load.stage?.lease(session);
    await this.lease?.taken.catch(explainRights);
    await this.endStrays(session);
    // Where another run has added to the log since the plan, the claim's number is taken.
    const planned = untouched ? ledger.history : undefined;
    const history = planned && !planned.mayChangeUnseen ? planned : await this.settled(session);
    if (this.isPublished(history)) return 'published';
    if (history.lastPublishId !== plan.write.lastPublishId) throw overtaken(plan.write.into);
    const { owner } = history;
    const left = owner?.load === tables.id && (await this.load.receipts.left(session, history));
    if (left) return this.usable(left);
    const isCleared = !!owner && history === planned && !!history.publishOf(owner.load) && this.hasLeftNothing(owner);
    if (owner && owner.load !== tables.id && !isCleared) await clearAbandoned(this.load, session, owner, warn);
    const seq = history.nextSeq();
    // Otherwise the first CREATE TABLE commits it.
    const commits = !database.columnStore || history !== planned || handsOver(tables.publishing);
    await session.execute('BEGIN');
    try {
      await ledger.add(
        session,
        seq,
        { load: tables.id, run: plan.run },
        { kind: 'claim', tables: inDroppingOrder(tables) },
        commits ? 'commit' : undefined,
      );
    } catch (error) {
      if (history !== planned || codeOf(error) !== 'lost_race') throw error;
      await session.execute('ROLLBACK');
      return this.claim(session);
    }
    if (!untouched) await this.drop(session, inDroppingOrder(tables)).catch(explainRights);
    await createWorkTables({ ...this.load, session, plan }).catch(explainRights);
    await this.load.receipts.create(session, seq).catch(explainRights);
    return this.usable([]);
  }

  /** By the list of the work schema that was made for the plan. */
  private hasLeftNothing({ load, tables }: { load: string; tables: QualifiedName[] }): boolean {
    const isListed = tables.every(({ schema }) => schema === this.load.tables.workSchema);
    return isListed && !!this.ledger.neighbours?.every((name) => !name.startsWith(WORK_PREFIX + load));
  }

  private settled(session: Session, only?: string): Promise<History> {
    return this.ledger.settled(session, (intent) => keepBystanders({ session, plan: this.plan }, intent), only);
  }

  rejectConflicts(index: number, attempt: Attempt): Promise<Receipt> {
    return this.commit(index, attempt, async (session) => {
      await session.execute('BEGIN');
      return attempt.receipt((await rejectConflicts(this.load.database, session, this.plan, attempt)).rows);
    });
  }

  async *read(receipts: Receipt[]): AsyncGenerator<Batch> {
    const [{ database, signal, tables }, { files }] = [this.load, this];
    const { columns } = this.plan.write;
    if (files)
      await withSession(database, signal, async (session) =>
        files.load(await this.alone(session, 'copy'), receipts),
      ).catch(this.load.stage?.explain);
    const sql = `SELECT ${database.dialect.selectList(columns)} FROM ${quoteTable(tables.staging)}`;
    yield* readOnce(database, sql, columns, signal);
  }

  async publish(receipts: Receipt[], warn: Warn, keys?: Receipt): Promise<void> {
    const [{ database, tables }, { plan, ledger }] = [this.load, this];
    const shield = new Shield(this.load.signal, plan.write.into);
    try {
      await withSession(database, shield.signal, async (session) => {
        await this.alone(session, 'publish');
        const history = await this.settled(session, tables.id);
        if (this.isPublished(history)) return;
        if (history.owner?.load !== tables.id) throw overtaken(plan.write.into);
        await this.moveBack(session);
        await this.files?.load(session, receipts);
        if (keys) await this.keys?.files?.load(session, [keys]);
        if (!tables.exists && tables.target.schema !== tables.workSchema)
          await ensureSchema(database, session, tables.target, warn);
        const publication = publicationOf({
          database,
          session,
          plan,
          options: this.load.options,
          history,
          log: (event, follows) =>
            ledger.add(
              session,
              history.nextSeq(),
              { load: tables.id, run: plan.run },
              event,
              follows ? 'entry' : undefined,
            ),
          warn,
          shielded: shield.cover,
        });
        const { last, published, takesStaging, touched } = await preparePublish(publication, receipts, keys);
        if (last) await shield.cover(() => session.execute(last));
        shield.close();
        this.touched = touched;
        this.cursor = published.cursor;
        this.changes = published.changes;
        this.spent = !!takesStaging && !this.load.receipts.inWorkTable && !plan.write.pull;
      })
        .catch(this.load.stage?.explain)
        .catch(this.noteStray);
    } finally {
      shield.close();
    }
  }

  async explain(error: unknown): Promise<unknown> {
    const { database, signal, tables, options } = this.load;
    if (!(error instanceof BulkhaulError) || error.code !== 'bad_value' || !error.lesson || !tables.exists)
      return error;
    return withSession(database, signal, (session) =>
      withAlter(error, { database, session, table: tables.target }, this.plan, options),
    ).catch(() => error);
  }

  async afterPublish(rows: number): Promise<void> {
    const { database, tables, signal } = this.load;
    await database.columnStore?.afterPublish(
      tables.target,
      this.plan,
      { rows, changes: this.changes, touched: this.touched },
      signal,
    );
  }

  async discard(): Promise<void> {
    if (this.spent && !this.load.strays) return;
    await withSession(this.load.database, AbortSignal.timeout(60_000), async (session) => {
      const { database, tables, receipts, strays } = this.load;
      const { pull, allKeys } = this.plan.write;
      const isSimple = tables.exists && !handsOver(tables.publishing) && !(receipts.inWorkTable || pull || allKeys);
      if (isSimple && this.changes && !strays) {
        const made = tables.publishing?.by === 'merge' ? [tables.staging, tables.changed] : [tables.staging];
        for (const table of made) await session.execute(dropTable(table, database.dialect));
        return;
      }
      await this.endStrays(session);
      // Staging is the evidence of a hand-over.
      if (handsOver(tables.publishing) && !this.changes) await this.settled(session, tables.id);
      await this.drop(session, inDroppingOrder(tables));
      if (this.plan.write.pull) await this.drop(session, await landingsOf(this.load, session, tables.id));
      await this.load.stage?.clear(session, this.load.tables.id);
    });
  }

  async close(): Promise<void> {
    await this.lease?.release();
    await this.owner?.close();
    this.owner = this.lease = undefined;
  }

  private async endStrays(session: Session): Promise<void> {
    if (this.load.strays) await this.load.database.claims.endSessions(session, labelOf(this.load.tables.id));
  }

  /** Ends the load's other sessions, and names this one. */
  private async alone(session: Session, task: string): Promise<Session> {
    const { database, tables, strays } = this.load;
    await this.endStrays(session);
    if (strays || !database.claims.labelOf?.(session)?.startsWith(labelOf(tables.id)))
      await database.claims.label(session, labelOf(tables.id, task));
    return session;
  }

  /** Undoes the move of an earlier go at the publish. */
  private async moveBack(session: Session): Promise<void> {
    const { database, tables } = this.load;
    if (mayMove(tables) && (await database.tableId(session, tables.moved)))
      await session.execute(`ALTER TABLE ${quoteTable(tables.moved)} SET SCHEMA ${quoteSchema(tables.staging)}`);
  }

  private async usable(stored: Receipt[]): Promise<Receipt[]> {
    return this.plan.write.pull || !this.files ? stored : this.files.open(stored);
  }

  private isPublished(history: History): boolean {
    const entry = history.publishOf(this.load.tables.id);
    this.cursor = entry?.cursor;
    this.changes = entry?.changes;
    return !!entry;
  }

  private async hold(): Promise<Session> {
    const session = await this.load.database.connect(this.load.signal);
    this.owner = session;
    for (let tries = 1; !(await this.load.database.claims.hold(session, this.ledger.lockName)); tries++) {
      if (tries === CLAIM_TRIES) throw runInProgress(this.plan.write.into);
      await sleep(CLAIM_PAUSE_MS * (0.5 + Math.random()), undefined, { signal: this.load.signal });
    }
    return session;
  }
}
