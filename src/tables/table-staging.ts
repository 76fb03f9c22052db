import type { Receipt, Staging } from '../core/connector.js';
import { BulkhaulError } from '../core/errors.js';
import { emptySource, reconcile, targetNotEmpty, totalRows } from '../core/guards.js';
import type { Load, Plan, QualifiedName, TableName } from '../core/plan.js';
import { nameList, quoteName, quoteTable } from '../statements/quoting.js';
import { type Session, type TargetDatabase, withSession } from './database.js';

export function tablesOf(plan: Plan): NonNullable<Load['table']> {
  if (!plan.load.table) throw new Error('The plan was not made for a table');
  return plan.load.table;
}

export async function hasRows(session: Session, table: TableName): Promise<boolean> {
  return (await session.query(`SELECT 1 FROM ${quoteTable(table)} LIMIT 1`)).length > 0;
}

/**
 * A new table is published by renaming its staging table. An existing one is changed in one transaction,
 * so that it keeps its grants, views and indexes.
 */
export class TableStaging implements Staging {
  private readonly target: TableName;
  private readonly staging: QualifiedName;
  private readonly exists: boolean;

  constructor(
    private readonly database: TargetDatabase,
    private readonly plan: Plan,
    private readonly allowEmpty: boolean,
    private readonly signal: AbortSignal,
  ) {
    ({ target: this.target, staging: this.staging, exists: this.exists } = tablesOf(plan));
  }

  create(): Promise<void> {
    const { database, staging } = this;
    const columns = this.plan.load.columns.map(
      ({ name, declared, nullable }) => `${quoteName(name)} ${declared}${nullable ? '' : ' NOT NULL'}`,
    );
    return withSession(database, this.signal, async (session) => {
      // Even with IF NOT EXISTS, the statement needs a right that a loading account seldom has.
      if (!this.exists && !(await database.hasSchema(session, staging.schema))) {
        await session.execute(`CREATE SCHEMA IF NOT EXISTS ${quoteName(staging.schema)}`);
      }
      await session.execute(`CREATE TABLE ${quoteTable(staging)} (${columns.join(', ')})`);
      await database.prime?.(session, staging);
    });
  }

  async publish(receipts: Receipt[]): Promise<void> {
    const cancel = new AbortController();
    const forward = () => cancel.abort(this.signal.reason);
    this.signal.throwIfAborted();
    this.signal.addEventListener('abort', forward);
    try {
      await withSession(this.database, cancel.signal, async (session) => {
        await this.audit(session, receipts);
        if (this.exists) await this.transfer(session, totalRows(receipts));
        // An interrupt during the last statement would leave us not knowing whether it took effect.
        this.signal.removeEventListener('abort', forward);
        const rename = `ALTER TABLE ${quoteTable(this.staging)} RENAME TO ${quoteName(this.target.name)}`;
        await session.execute(this.exists ? 'COMMIT' : rename).catch((error) => {
          throw this.uncertain(error);
        });
      });
    } finally {
      this.signal.removeEventListener('abort', forward);
    }
  }

  async discard(): Promise<void> {
    const sql = `DROP TABLE IF EXISTS ${quoteTable(this.staging)}`;
    await withSession(this.database, AbortSignal.timeout(30_000), (session) => session.execute(sql));
  }

  private async audit(session: Session, receipts: Receipt[]): Promise<void> {
    const audits = this.database.audits?.(this.plan.load.columns) ?? [];
    const aggregates = ['COUNT(*)', ...audits.map(({ sql }) => sql)];
    const [row = []] = await session.query(`SELECT ${aggregates.join(', ')} FROM ${quoteTable(this.staging)}`);
    const [count = 0, ...sums] = row.map(Number);
    reconcile(totalRows(receipts), count, 'The staging table holds');
    const sent = (at: number) => receipts.reduce((sum, { details }) => sum + ((details as number[])[at] ?? 0), 0);
    const altered = audits.find((_, at) => sums[at] !== sent(at));
    if (altered) {
      throw new BulkhaulError(`The server stored other values in column "${altered.name}" than were sent`, {
        code: 'content_mismatch',
        side: 'target',
        remedy: "Nothing was published: try another --method, and report this with the server's version",
      });
    }
  }

  /** Leaves the transaction open. */
  private async transfer(session: Session, rows: number): Promise<void> {
    const { database, plan, target } = this;
    await session.execute('BEGIN');
    if (plan.mode !== 'append') await database.lock?.(session, target);
    if (plan.mode === 'create' && (await hasRows(session, target))) throw targetNotEmpty(plan.load.into);
    if (plan.mode === 'replace') {
      if (rows === 0 && !this.allowEmpty && (await hasRows(session, target))) throw emptySource(plan.load.into);
      await database.checkReplace?.(session, target);
      await session.execute(`DELETE FROM ${quoteTable(target)}`);
      if (await hasRows(session, target)) {
        const details = {
          code: 'rows_kept',
          side: 'target',
          remedy: 'Look for a trigger or rule that keeps them',
        } as const;
        throw new BulkhaulError(`${plan.load.into} cannot be replaced, because its rows survive a DELETE`, details);
      }
    }
    const names = nameList(plan.load.columns);
    const into = `INTO ${quoteTable(target)} (${names})`;
    const insert = (await database.publishInsert?.(session, into, plan)) ?? `INSERT ${into}`;
    const inserted = await session.execute(`${insert} SELECT ${names} FROM ${quoteTable(this.staging)}`);
    reconcile(rows, inserted, `${plan.load.into} took`);
  }

  private uncertain(error: unknown): unknown {
    if (!(error instanceof BulkhaulError) || error.code !== 'connection_lost') return error;
    return new BulkhaulError(`The connection was lost at the moment of publishing ${this.plan.load.into}`, {
      code: 'publish_unknown',
      side: 'target',
      remedy: 'The table holds all of the new rows or none: look before loading again',
      cause: error,
    });
  }
}
