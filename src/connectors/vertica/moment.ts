import { snapshotLost } from '../../core/guards.js';
import { type Moment, queryValue, type SourceDatabase, withSession } from '../../database/database.js';
import { listRelations, type Relation, readsOthers, relationsOf } from '../../database/source/relations.js';
import type { Connect, Instance, MomentRequest, Part, Pinned, PinRequest } from '../../database/source/snapshot.js';
import { quoteTable, sqlFile } from '../../database/sql/quoting.js';
import { ifRefused } from '../../database/wire/server-errors.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { inNamespace } from './names.js';
import { isExpiry, latestEpoch } from './snapshot.js';

export async function identify(session: Session): Promise<Instance> {
  return { id: String(await session.query(sqlFile('vertica/instance.sql'))) };
}

const countAt = (session: Session, epoch: number, table: string) =>
  queryValue(session, `AT EPOCH ${epoch} SELECT COUNT(*) FROM ${table}`);

/**
 * One epoch for all tables. TRUNCATE and partition moves change past epochs too, so each table is counted at the
 * start, and again before and after it is read.
 */
class SharedEpoch implements Moment {
  readonly sessions = 0;
  private readonly counts = new Map<string, string | undefined>();
  private known: Relation[] | undefined;

  constructor(
    private readonly server: Pick<SourceDatabase, 'connect'>,
    private readonly epoch: number,
  ) {}

  async count(session: Session, parts: Part[]): Promise<void> {
    for (const part of parts) {
      for (const table of await this.tablesOf(session, part)) {
        if (!this.counts.has(table)) this.counts.set(table, await countAt(session, this.epoch, table).catch(ifRefused));
      }
    }
  }

  async join(database: SourceDatabase, request: PinRequest): Promise<Pinned | string> {
    const { saved, signal } = request;
    const { tables, epoch } = await withSession(this.server, signal, async (session) => {
      const tables = await this.tablesOf(session, request);
      const epoch = await this.readableEpoch(session, tables);
      if (saved && !(await this.isUnchanged(session, tables, Number(saved.id), epoch, true)))
        throw snapshotLost(
          'the table has changed, so its loaded chunks do not match the snapshot of the remaining tables',
        );
      return { tables, epoch: saved ? Number(saved.id) : epoch };
    });
    const pinned = await database.pin({ ...request, saved: { kind: 'epoch', id: String(epoch), reason: '' } });
    if (typeof pinned === 'string') throw snapshotLost(pinned);
    const recount = (session: Session) =>
      this.checkCounts(session, tables, epoch).catch((error) => (isExpiry(error) ? undefined : Promise.reject(error)));
    return { ...pinned, confirm: () => withSession(this.server, signal, recount) };
  }

  async release(): Promise<void> {}

  private async tablesOf(session: Session, part: Part): Promise<string[]> {
    if (!readsOthers(part)) return [quoteTable(part.table as QualifiedName)];
    this.known ??= [
      ...(await listRelations(session, 'vertica', 'tables')),
      ...(await listRelations(session, 'vertica', 'views')),
    ];
    const tables: string[] = [];
    for (const each of relationsOf(part, this.known))
      if (each.definition === undefined) tables.push(quoteTable(await inNamespace(session, each)));
    return tables;
  }

  /** Once the run's epoch has expired, a later one serves for tables that have not changed since. */
  private async readableEpoch(session: Session, tables: string[]): Promise<number> {
    if (Number(await queryValue(session, 'SELECT GET_AHM_EPOCH()')) <= this.epoch) {
      await this.checkCounts(session, tables, this.epoch);
      return this.epoch;
    }
    const latest = await latestEpoch(session);
    if (await this.isUnchanged(session, tables, this.epoch, latest)) return latest;
    throw snapshotLost(`the table has changed since epoch ${this.epoch}, which HistoryRetentionTime let expire`);
  }

  private async checkCounts(session: Session, tables: string[], epoch: number): Promise<void> {
    for (const table of tables.filter((each) => this.counts.get(each) !== undefined)) {
      if ((await countAt(session, epoch, table)) !== this.counts.get(table))
        throw snapshotLost(`${table} was truncated or replaced, or a partition moved`);
    }
  }

  /** An insert or update leaves a row with a later epoch, and without one a delete lowers the count. */
  private async isUnchanged(session: Session, tables: string[], from: number, to: number, recount = false) {
    for (const table of tables) {
      const sql = `AT EPOCH ${to} SELECT COUNT(*), MAX(epoch) FROM ${table}`;
      const [[rows, newest] = []] = (await session.query(sql).catch(ifRefused)) ?? [];
      const before = recount ? await countAt(session, from, table).catch(ifRefused) : this.counts.get(table);
      if (before === undefined || rows !== before || Number(newest) > from) return false;
    }
    return true;
  }
}

export function takeMoment(connect: Connect<Session>, { parts, signal }: MomentRequest): Promise<Moment> {
  return withSession({ connect }, signal, async (session) => {
    const found = await parts(session);
    const moment = new SharedEpoch({ connect }, await latestEpoch(session));
    await moment.count(session, found);
    return moment;
  });
}
