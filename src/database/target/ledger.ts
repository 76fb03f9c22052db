import { BulkhaulError, checkVersion, ifDenied, passingError, targetError } from '../../core/errors.js';
import type { QualifiedName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { findTable } from '../catalogue.js';
import type { TargetDatabase } from '../database.js';
import { newName } from '../sql/dialect.js';
import { quoteTable, showTable } from '../sql/quoting.js';
import { ROW_REFUSED } from '../wire/server-errors.js';
import { History, type Intent, type LogEntry, type LogEvent, pendingOf } from './log-entries.js';
import { intentLabel } from './staging/work-tables.js';

const VERSION = 2;
/** The first release would take a table's hand-overs for not having happened, so only they are marked as newer. */
const versionOf = ({ kind }: LogEvent) => (kind === 'intent' || kind === 'settled' ? VERSION : 1);
export const LOG_TABLE = 'bulkhaul_log';

type Ids = Pick<LogEntry, 'load' | 'run'>;

/** The log has `cursorKey` under the name `feed`. */
type LoggedEvent = LogEvent & { feed?: string };

/**
 * The table `bulkhaul_log`, which is the target's own record of who loads each table and what was published.
 * Entries are only ever added, each under the next number, so of two runs that act on what they read, one fails.
 */
export class Ledger {
  private readonly table: QualifiedName;
  private readonly subject: string;
  /** Whether the table has been seen, and with it its schema. */
  found = false;
  /** The last that was read. */
  history: History | undefined;
  /** The names of our tables beside it, where they were listed as it was looked for. */
  neighbours: string[] | undefined;

  constructor(
    private readonly database: TargetDatabase,
    private readonly target: QualifiedName,
    workSchema: string,
    private tableId?: string,
  ) {
    this.table = { ...target, schema: workSchema, name: newName(LOG_TABLE, database.dialect) };
    this.subject = database.dialect.ignoresCase ? showTable(target).toLowerCase() : showTable(target);
  }

  /** The name under which a live run holds the target. */
  get lockName(): string {
    return this.subject;
  }

  async create(session: Session): Promise<void> {
    if (await this.exists(session)) return;
    const layout = this.database.dialect.laidOutBy?.([{ name: 'target' }, { name: 'seq' }]) ?? '';
    const sql = `CREATE TABLE ${quoteTable(this.table)} (target VARCHAR(1000) NOT NULL, seq BIGINT NOT NULL,
      version INT NOT NULL, load_id VARCHAR(64) NOT NULL, run VARCHAR(64) NOT NULL, logged_at TIMESTAMPTZ NOT NULL,
      event VARCHAR(16000) NOT NULL, PRIMARY KEY (target, seq)${this.database.dialect.enforcedKey ?? ''}) ${layout}`.trim();
    await session.execute(sql).catch(async (error) => {
      // A run for another table may have made it just now.
      if (!(await this.exists(session))) throw error;
    });
  }

  /** It writes nothing, so of a pending intent it says only how the target stands now. */
  async read(session: Session): Promise<History> {
    for (let doubted: number | undefined; ; ) {
      const entries = await this.entries(session);
      const pending = pendingOf(entries);
      const landed = !!pending && (await this.hasLanded(session, pending));
      if (landed !== undefined) return this.historyOf(session, entries, landed);
      // A live run may have settled it meanwhile, and dropped the evidence.
      if (pending && pending.seq === doubted) throw this.inDoubt(pending);
      doubted = pending?.seq;
    }
  }

  /**
   * Reads it once no intent is pending. The statement of one may still be running, so its session is ended first.
   * `landed` is called in the transaction that records an intent as landed. Without the claim, settle `only` your load's.
   */
  async settled(session: Session, landed: (intent: Intent) => Promise<void>, only?: string): Promise<History> {
    const entries = await this.entries(session);
    const pending = pendingOf(entries);
    if (!pending || pending.load !== (only ?? pending.load)) return this.historyOf(session, entries);
    await this.database.columnStore?.handOver.awaitEnded(session, intentLabel(pending.load, pending.seq));
    const outcome = await this.hasLanded(session, pending);
    if (outcome === undefined) throw this.inDoubt(pending);
    if (outcome) await landed(pending);
    await this.add(session, pending.seq + 1, pending, { kind: 'settled', landed: outcome }, 'commit');
    return this.settled(session, landed, only);
  }

  private async hasLanded(session: Session, { evidence }: Intent): Promise<boolean | undefined> {
    return this.database.columnStore?.handOver.hasLanded(session, evidence, this.target);
  }

  private inDoubt(intent: Intent): BulkhaulError {
    const saying = (landed: boolean) => this.insertion(intent.seq + 1, intent, { kind: 'settled', landed });
    return targetError(
      'publish_unknown',
      `Run ${intent.run} stopped as it published ${showTable(this.target)}, and the tables no longer show this user whether it did`,
      `Resume it as the user who started it. Failing that, look for its rows. If the table has them, commit ${saying(true)}. If not, commit ${saying(false)}`,
    );
  }

  private async historyOf(session: Session, entries: LogEntry[], landed = false): Promise<History> {
    const last = entries.findLast((entry) => entry.kind === 'rename' || entry.kind === 'sized');
    // An id that was asked for before the entries were read may be older than they are.
    if (last && last.tableId !== this.tableId) this.tableId = await this.database.tableId(session, this.target);
    this.history = new History(entries, this.tableId, landed);
    return this.history;
  }

  private async entries(session: Session): Promise<LogEntry[]> {
    const sql = `SELECT version, seq, load_id, run, event FROM ${quoteTable(this.table)}
      WHERE target = ${this.database.dialect.string(this.subject)} AND seq > 0 ORDER BY seq`;
    const rows = (await this.exists(session))
      ? await (session.look?.(sql) ?? session.query(sql)).catch(this.explainRights)
      : [];
    for (const [version] of rows) checkVersion(showTable(this.table), Number(version), VERSION);
    return rows.map(([, seq, load, run, text]) => {
      const { feed, ...event }: LoggedEvent = JSON.parse(String(text));
      return { ...event, cursorKey: feed, seq: Number(seq), load, run } as LogEntry;
    });
  }

  /** Part of the session's transaction. */
  async add(session: Session, seq: number, ids: Ids, event: LogEvent, next?: Next): Promise<void> {
    const taken = await this.database.claims
      .takeNumber?.(session, this.table, this.subject, seq)
      .catch(this.explainRights);
    if (taken === false) throw lostRace();
    await record(session, this.insertion(seq, ids, event), next).catch(this.explainRights);
  }

  private insertion(seq: number, ids: Ids, event: LogEvent): string {
    const { string } = this.database.dialect;
    const logged = 'cursorKey' in event ? { ...event, cursorKey: undefined, feed: event.cursorKey } : event;
    const values = [string(this.subject), seq, versionOf(event), string(ids.load), string(ids.run)];
    return `INSERT INTO ${quoteTable(this.table)} VALUES (${values.join(', ')}, CURRENT_TIMESTAMP, ${string(JSON.stringify(logged))})`;
  }

  private readonly explainRights = (error: unknown): never => {
    const rights = this.database.claims.takeNumber ? 'SELECT, INSERT and UPDATE' : 'SELECT and INSERT';
    return ifDenied(`Grant the user ${rights} on ${showTable(this.table)}, or check --work-schema`)(error);
  };

  private async exists(session: Session): Promise<boolean> {
    const { database, table } = this;
    if (database.columnStore && !this.found) {
      this.neighbours = await database.tablesLike(session, table.schema, 'bulkhaul_');
      this.found = this.neighbours.some((name) => name.toLowerCase() === LOG_TABLE);
      return this.found;
    }
    this.found ||= !!(await (database.hasTable?.(session, table) ?? findTable(database, session, table, false)));
    return this.found;
  }
}

/** What comes straight after an entry: another, or the end of its transaction. */
export type Next = 'entry' | 'commit';

/** Runs the INSERT of a step that only one session may take. Where it can, it shares its round trip with the `next`. */
export async function record(session: Session, insertion: string, next?: Next): Promise<void> {
  if (next && session.lead) session.lead(insertion);
  else await session.execute(insertion).catch(asLostRace);
  if (next === 'commit') await session.execute('COMMIT').catch(session.lead && asLostRace);
}

/** Our own key was taken first, perhaps by an attempt that we took for dead. A retry looks at what happened. */
function asLostRace(error: unknown): never {
  if (!(error instanceof BulkhaulError) || error.code !== ROW_REFUSED) throw error;
  throw lostRace(error);
}

function lostRace(cause?: unknown): BulkhaulError {
  return passingError(
    'target',
    'lost_race',
    'Another session recorded the same step of the load first',
    undefined,
    cause,
  );
}
