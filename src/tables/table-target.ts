import { randomBytes } from 'node:crypto';
import type { Attempt, Batch, Receipt, Shape, Staging, Target } from '../core/connector.js';
import { BulkhaulError, usageError } from '../core/errors.js';
import { targetNotEmpty } from '../core/guards.js';
import { type Options, refuseOptions } from '../core/options.js';
import type { Chunk, Load, Plan, TableName, Warned } from '../core/plan.js';
import { parseTableName, showTable } from '../statements/quoting.js';
import { findTable, type Table } from './catalogue.js';
import { checkName, matchColumns, newColumns } from './columns.js';
import { type Session, type TargetDatabase, withSession } from './database.js';
import { hasRows, TableStaging, tablesOf } from './table-staging.js';

/** A table of any SQL database, loaded through a staging table beside it. */
export class TableTarget implements Target {
  private readonly into: TableName | undefined;

  constructor(
    private readonly database: TargetDatabase,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    refuseOptions(
      options,
      ['segmentSize', 'gzipLevel', 'outDelimiter', 'outNull', 'outHeader', 'excel'],
      'on a database target',
    );
    this.into = options.into ? parseTableName(options.into, '--into') : undefined;
  }

  choose(shape: Shape): Promise<Warned<Load>> {
    const { database } = this;
    const wanted = this.into ?? shape.table;
    if (!wanted) throw usageError('The target table has no name', 'Give one with --into');
    for (const name of [wanted.schema ?? '', wanted.name]) checkName(name, database.dialect, '--into');
    return withSession(database, this.signal, async (session) => {
      const existing = await findTable(database, session, wanted, false);
      if (existing) await this.checkExisting(session, existing);
      const home = await database.home(session);
      const target = {
        ...home,
        schema: existing?.schema ?? wanted.schema ?? home.schema,
        name: existing?.name ?? wanted.name,
      };
      const staging = { ...target, name: `bulkhaul_staging_${randomBytes(8).toString('hex')}` };
      return {
        into: showTable(target),
        ...(await database.chooseMethod(session, shape, this.options.method)),
        columns: existing ? matchColumns(shape.columns, existing) : await newColumns(shape, database.dialect),
        capacity: await database.capacity?.(session),
        table: { target, staging, exists: !!existing, forcedMethod: this.options.method !== 'auto' },
      };
    });
  }

  staging(plan: Plan): Staging {
    return new TableStaging(this.database, plan, this.options.allowEmpty, this.signal);
  }

  write(plan: Plan, chunk: Chunk, batches: AsyncIterable<Batch>, attempt: Attempt): Promise<Receipt> {
    return withSession(this.database, attempt.signal, async (session) => {
      await session.execute('BEGIN');
      const { rows, sums } = await this.database.load(session, tablesOf(plan).staging, plan, batches, attempt);
      await session.execute('COMMIT');
      return { chunk: chunk.index, attempt: attempt.number, rows, details: sums };
    });
  }

  async close(): Promise<void> {
    await this.database.close?.();
  }

  private async checkExisting(session: Session, table: Table): Promise<void> {
    if (table.isView) {
      throw new BulkhaulError(`${showTable(table)} is a view, or something else that is not a table`, {
        code: 'target_is_view',
        side: 'target',
        remedy: 'Name a table with --into',
      });
    }
    if (this.options.mode === 'create' && (await hasRows(session, table))) throw targetNotEmpty(showTable(table));
    if (this.options.mode === 'replace') await this.database.checkReplace?.(session, table);
  }
}
