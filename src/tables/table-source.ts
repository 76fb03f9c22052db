import type { Column, Extent } from '../core/columns.js';
import type { Attempt, Batch, Shape, Source } from '../core/connector.js';
import { BulkhaulError, usageError } from '../core/errors.js';
import { snapshotLost } from '../core/guards.js';
import { type Options, refuseOptions } from '../core/options.js';
import type { Chunk, Load, Plan, Reading, Warned } from '../core/plan.js';
import { selectColumns } from '../core/selection.js';
import { formatCount } from '../core/units.js';
import { isWholeQuery, type Selection, select, selectRows } from '../statements/selection.js';
import { hasClause } from '../statements/user-sql.js';
import { type SourceDatabase, withSession } from './database.js';
import { estimateVolume } from './estimate.js';
import { Reader } from './reader.js';
import { planReading } from './reading.js';
import { type Resolved, resolve, selectionResolver } from './resolve.js';

/** A table, view or query of any SQL database. */
export class TableSource implements Source {
  private readonly reader: Reader;
  private resolving: Promise<Resolved> | undefined;

  constructor(
    private readonly database: SourceDatabase,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    refuseOptions(options, ['delimiter', 'quote', 'null', 'header', 'skipRows', 'encoding'], 'on a database source');
    this.reader = new Reader(database, signal);
  }

  async describe(): Promise<Shape> {
    const { selection, table } = await this.resolved();
    const columns = selectColumns(selection.columns, this.options.columns);
    return {
      table:
        table && !selection.query ? { schema: table.visible ? undefined : table.schema, name: table.name } : undefined,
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

  async split({ columns, volume }: Shape, load: Load): Promise<Warned<Reading>> {
    const resolved = await this.resolved();
    const { selection } = resolved;
    const { dialect, query } = selection;
    const ordered = load.ordered && query && hasClause(query, 'order', dialect);
    if (ordered && !dialect.keepsSubqueryOrder && !isWholeQuery(selection, columns)) {
      const problem = `${dialect.name} does not keep a query's order under --where, --columns or a list of values`;
      throw usageError(problem, 'Write them into the query');
    }
    return planReading(this.reader, resolved, { volume, load, options: this.options });
  }

  async *read({ columns }: Plan, { predicate }: Chunk, { signal }: Attempt): AsyncGenerator<Batch> {
    const { selection } = await this.resolved();
    yield* this.reader.read(selectRows(selection, columns, predicate), columns, signal);
  }

  async confirm({ columns, split: { exactRows }, snapshot }: Plan, rowsRead: number): Promise<void> {
    await this.reader.release();
    if (exactRows !== undefined && exactRows !== rowsRead) {
      const problem = `${formatCount(exactRows)} rows were counted, but the chunks held ${formatCount(rowsRead)}`;
      if (snapshot.kind !== 'none') throw snapshotLost(problem);
      const remedy = 'The source changed meanwhile: use a snapshot, or --split range, whose chunks leave no gaps';
      throw new BulkhaulError(problem, { code: 'count_mismatch', side: 'source', remedy });
    }
    // Values were checked, or spared the check, by the types that the plan saw.
    const { selection } = await withSession(this.database, this.signal, selectionResolver(this.database, this.options));
    const altered = columns.find(({ name, declared }) =>
      selection.columns.some((now) => now.name === name && now.declared !== declared),
    );
    if (altered) throw snapshotLost(`the type of column "${altered.name}" was changed`);
  }

  async close(): Promise<void> {
    await this.reader.release();
    await this.database.close?.();
  }

  private resolved(): Promise<Resolved> {
    this.resolving ??= resolve(this.database, this.options, this.signal);
    return this.resolving;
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
