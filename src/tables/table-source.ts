import type { Column, Extent } from '../core/columns.js';
import type { Attempt, Batch, Shape, Source } from '../core/connector.js';
import { BulkhaulError, usageError } from '../core/errors.js';
import { type Options, refuseOptions } from '../core/options.js';
import type { Chunk, Load, Plan, Split, TableName, Warned } from '../core/plan.js';
import { selectColumns } from '../core/selection.js';
import { planSplit } from '../plan/split.js';
import { parseTableName, quoteTable, showTable } from '../statements/quoting.js';
import { isWholeQuery, type Selection, select, selectRows, subquery } from '../statements/selection.js';
import { fragment, isOrdered } from '../statements/user-sql.js';
import { findTable } from './catalogue.js';
import { type Session, type SourceDatabase, withSession } from './database.js';
import { estimateVolume } from './estimate.js';

/** A table, view or query of any SQL database. */
export class TableSource implements Source {
  private readonly wanted: { table: TableName } | { query: string };
  private readonly where: string | undefined;
  private resolving: Promise<Selection & { table?: TableName }> | undefined;

  constructor(
    private readonly database: SourceDatabase,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    refuseOptions(options, ['delimiter', 'quote', 'null', 'header', 'skipRows', 'encoding'], 'on a database source');
    if (options.table) this.wanted = { table: parseTableName(options.table, '--table') };
    else if (options.sql) this.wanted = { query: fragment(options.sql, '--sql') };
    else throw usageError(`Nothing says what to read from ${database.shown}`, 'Give --table or --sql');
    this.where = options.where && fragment(options.where, '--where');
  }

  async describe(): Promise<Shape> {
    const selection = await this.selection();
    const columns = selectColumns(selection.columns, this.options.columns);
    return {
      table: selection.table,
      dialect: this.database.dialect.name,
      columns,
      volume: await estimateVolume(this.database, selection, columns, this.signal),
      measure: (positions) =>
        this.measure(
          selection,
          positions.map((position) => columns[position] as Column),
        ),
    };
  }

  async split({ columns }: Shape, load: Load): Promise<Warned<Split>> {
    const selection = await this.selection();
    const { dialect, query } = selection;
    if (load.ordered && query && isOrdered(query) && !dialect.keepsSubqueryOrder && !isWholeQuery(selection, columns)) {
      throw usageError(
        `${dialect.name} does not keep a query's order under --where or --columns`,
        'Write them into the query',
      );
    }
    return planSplit(selection, load, this.options);
  }

  async *read({ columns }: Plan, { predicate }: Chunk, { signal }: Attempt): AsyncGenerator<Batch> {
    const sql = selectRows(await this.selection(), columns, predicate);
    const session = await this.database.connect(signal, columns);
    try {
      yield* this.database.stream(session, sql, columns);
    } finally {
      await session.close();
    }
  }

  async close(): Promise<void> {
    await this.database.close?.();
  }

  private selection() {
    this.resolving ??= withSession(this.database, this.signal, (session) => this.resolve(session));
    return this.resolving;
  }

  private async resolve(session: Session): Promise<Selection & { table?: TableName }> {
    const { database, wanted, where } = this;
    const { dialect } = database;
    if ('query' in wanted) {
      const { query } = wanted;
      return { dialect, where, query, from: subquery(query), columns: await database.describeQuery(session, query) };
    }
    const table = await findTable(database, session, wanted.table, true);
    if (!table) {
      const others = (await database.findTables(session, wanted.table.name)).map(showTable);
      throw new BulkhaulError(`${database.shown} has no table or view ${showTable(wanted.table)}`, {
        code: 'table_not_found',
        side: 'source',
        remedy: others.length > 0 ? `Try ${others.join(' or ')}` : "Check --table, and the user's rights",
      });
    }
    return {
      dialect,
      where,
      from: quoteTable(table),
      columns: table.columns.map(({ fill: _, ...column }) => column),
      table: { schema: table.visible ? undefined : table.schema, name: table.name },
    };
  }

  private async measure(selection: Selection, columns: Column[]): Promise<Extent[]> {
    const aggregates = columns.map((column) => selection.dialect.extent(column));
    const sql = select(selection, aggregates.flat().join(', '));
    const [row = []] = await withSession(this.database, this.signal, (session) => session.query(sql));
    return aggregates.map(({ length }) => {
      const [bytes = 0, digits, scale = 0] = row.splice(0, length).map(Number);
      return digits === undefined || !Number.isFinite(digits) ? { bytes } : { bytes, number: { digits, scale } };
    });
  }
}
