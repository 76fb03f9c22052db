// Where a load's receipts are kept. Each is committed with its chunk's rows, under a key that admits one attempt.
import { checkVersion } from '../../../core/errors.js';
import { overtaken } from '../../../core/guards.js';
import type { Receipt } from '../../../spi/batch.js';
import type { Plan } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { findTable } from '../../catalogue.js';
import type { TargetDatabase } from '../../database.js';
import { quoteTable, showTable } from '../../sql/quoting.js';
import { type Ledger, type Next, record } from '../ledger.js';
import type { History } from '../log-entries.js';
import { createPrivate, type WorkTables, workTables } from './work-tables.js';

const VERSION = 1;

export interface Receipts {
  readonly inWorkTable: boolean;
  /** Called once the other work tables are made, with the number of the claim in the log. */
  create(session: Session, claim: number): Promise<void>;
  /** Those that an earlier start of this load left, or undefined unless its work tables are whole. */
  left(session: Session, history: History): Promise<Receipt[] | undefined>;
  read(session: Session): Promise<Receipt[]>;
  /** Part of the session's transaction. */
  store(session: Session, receipt: Receipt, next?: Next): Promise<void>;
}

class ReceiptTable implements Receipts {
  readonly inWorkTable = true;
  private readonly table: WorkTables['receipts'];

  constructor(
    private readonly database: TargetDatabase,
    private readonly plan: Plan,
  ) {
    this.table = workTables(plan).receipts;
  }

  async create(session: Session): Promise<void> {
    const { database, plan, table } = this;
    const layout = database.dialect.laidOutBy?.([{ name: 'chunk' }]);
    // A receipt for files lists every block of its chunk's tail.
    const type = database.fileStage ? 'VARCHAR' : 'VARCHAR(65000)';
    await createPrivate(
      { database, session, plan },
      table,
      `CREATE TABLE ${quoteTable(table)} (chunk INT NOT NULL, version INT NOT NULL,
      receipt ${type} NOT NULL, PRIMARY KEY (chunk)${database.dialect.enforcedKey ?? ''})${layout ? ` ${layout}` : ''}`,
    );
    if (!layout) return;
    // The storage behind an enforced key is made with the first row, which chunks must not race for.
    await session.execute(`INSERT INTO ${quoteTable(table)} VALUES (-1, ${VERSION}, '{}')`);
    await session.execute('COMMIT');
  }

  async left(session: Session): Promise<Receipt[] | undefined> {
    return (await findTable(this.database, session, this.table, false)) && this.read(session);
  }

  async read(session: Session): Promise<Receipt[]> {
    const rows = await session.query(
      `SELECT version, receipt FROM ${quoteTable(this.table)} WHERE chunk >= 0 ORDER BY chunk`,
    );
    for (const [version] of rows) checkVersion(showTable(this.table), Number(version), VERSION);
    return rows.map(([, receipt]) => JSON.parse(String(receipt)));
  }

  async store(session: Session, receipt: Receipt, next?: Next): Promise<void> {
    const values = [receipt.chunk, VERSION, this.database.dialect.string(JSON.stringify(receipt))];
    await record(session, `INSERT INTO ${quoteTable(this.table)} VALUES (${values.join(', ')})`, next);
  }
}

/** To make and drop a table costs more than a small load's rows, so its one receipt follows its claim in the log. */
class LoggedReceipts implements Receipts {
  readonly inWorkTable = false;
  private readonly tables: WorkTables;
  private claim: number | undefined;

  constructor(
    private readonly database: TargetDatabase,
    private readonly plan: Plan,
    private readonly ledger: Ledger,
  ) {
    this.tables = workTables(plan);
  }

  async create(_session: Session, claim: number): Promise<void> {
    this.claim = claim;
  }

  async left(session: Session, { receipts }: History): Promise<Receipt[] | undefined> {
    const isWhole = receipts.length > 0 && (await findTable(this.database, session, this.tables.staging, false));
    return isWhole ? receipts : undefined;
  }

  async read(session: Session): Promise<Receipt[]> {
    return (await this.owned(session)).receipts;
  }

  async store(session: Session, receipt: Receipt, next?: Next): Promise<void> {
    const claim = this.claim ?? Number((await this.owned(session)).owner?.seq);
    const ids = { load: this.tables.id, run: this.plan.run };
    await this.ledger.add(session, claim + 1 + receipt.chunk, ids, { kind: 'receipt', receipt }, next);
  }

  private async owned(session: Session): Promise<History> {
    const history = await this.ledger.read(session);
    if (history.owner?.load !== this.tables.id) throw overtaken(this.plan.write.into);
    return history;
  }
}

export function receiptsOf(database: TargetDatabase, plan: Plan, ledger: Ledger): Receipts {
  const isLogged = workTables(plan).shortReceipts && plan.split.chunks.length === 1;
  return isLogged ? new LoggedReceipts(database, plan, ledger) : new ReceiptTable(database, plan);
}
