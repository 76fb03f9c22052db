import type { Column, Extent } from '../../core/columns.js';
import { BulkhaulError, sourceError, usageError } from '../../core/errors.js';
import { snapshotLost } from '../../core/guards.js';
import { remembered } from '../../core/promises.js';
import { formatCount } from '../../core/units.js';
import type { Batch, ReadAttempt } from '../../spi/batch.js';
import type { Position, Start } from '../../spi/cursor.js';
import { isServerSide, type Options } from '../../spi/options.js';
import type { Chunk, Chunking, Demand, ReadPlan, TableName, Warned } from '../../spi/plan.js';
import type { OfferedRows, Session, Unloading } from '../../spi/session.js';
import type { Checkpoint, Source, SourceDescription, SourceKey } from '../../spi/source.js';
import { inLocale, type Seat, type SourceDatabase, withSession } from '../database.js';
import { nameList, parseTableName, showTable } from '../sql/quoting.js';
import { isWholeQuery, type Selection, selectFrom, selectRows } from '../sql/selection.js';
import { hasClause } from '../sql/user-sql.js';
import type { Table } from '../table.js';
import { ifRefused } from '../wire/server-errors.js';
import { planReading } from './chunking.js';
import { ChangeSource } from './cursor/changes.js';
import { CursorSource, checkSameServer } from './cursor/cursor-source.js';
import { planIncrement } from './cursor/increment.js';
import { estimateVolume, measure } from './estimate.js';
import { nearestTable } from './nearest-table.js';
import { sourceKeyOf } from './outline.js';
import { Reader } from './reader.js';
import { type Resolved, resolveSelection, selectionResolver, storedTable } from './resolve.js';
import { checkRowSecurity } from './row-security.js';
import { checkUnreadSpellings, sliceOf } from './slice.js';
import { staysWhole } from './split/strategy.js';

function nameOf({ table, selection }: Resolved): TableName | undefined {
  return table && !selection.query ? { schema: table.visible ? undefined : table.schema, name: table.name } : undefined;
}

/** A table, view or query of any SQL database. */
export class TableSource implements Source {
  private readonly reader: Reader;
  private readonly resolved = remembered(() =>
    resolveSelection(this.reader, this.options).catch((error) => this.suggest(error)),
  );

  constructor(
    private readonly database: SourceDatabase,
    private readonly options: Options,
    private readonly signal: AbortSignal,
    private readonly place: Pick<OfferedRows, 'address' | 'local'>,
  ) {
    this.reader = new Reader(database, signal);
  }

  async position(checkpoint: Checkpoint): Promise<Position> {
    const resolved = await this.resolved();
    if (this.options.changes) return new ChangeSource(this.reader, resolved, this.options).position();
    const source = new CursorSource(this.reader, resolved, this.options);
    return source.position((await checkpoint(nameOf(resolved)))?.cursor);
  }

  locale(): string | undefined {
    return this.database.locales?.own();
  }

  /** Before anything is read: takes the snapshot from its run. */
  share(seat: Seat): void {
    this.reader.seat = seat;
  }

  async describe(checkpoint?: Checkpoint, start: Start = { cursorKey: '' }): Promise<SourceDescription> {
    const { database, options, signal } = this;
    const resolved = await this.resolved();
    const { table, selection, columns } = resolved;
    const stays = isServerSide(options) || (this.place.local && !!options.sql && options.method === 'auto');
    const name = nameOf(resolved);
    const slice = sliceOf(resolved, options, database.locales?.own());
    if (slice) await checkUnreadSpellings(database, selection, slice, signal);
    const source = options.cursor ? new CursorSource(this.reader, resolved, options) : undefined;
    const { increment, filter } = source
      ? await planIncrement({ database, source, options, signal }, await checkpoint?.(name), start)
      : options.changes
        ? await new ChangeSource(this.reader, resolved, options).plan(await checkpoint?.(name), start)
        : { increment: undefined, filter: selection.filter };
    selection.filter = filter;
    const volume = await estimateVolume(database, selection, columns, signal, !stays);
    const ofStored = async <T>(ask: (session: Session, stored: Table) => Promise<T>) =>
      name && table && !table.isView ? withSession(database, signal, (session) => ask(session, table)) : undefined;
    return {
      table: name,
      dialect: database.dialect.name,
      columns,
      increment,
      slice,
      filter: selection.filter,
      volume,
      whole: staysWhole(volume, options),
      offer: this.offerOf(resolved, selection, columns),
      layout: () => ofStored(async (session, stored) => database.layout?.(session, stored)),
      definition: () => ofStored(async (session, stored) => database.definition?.(session, stored)),
      key: () => this.keyOf(resolved),
      measure: (positions) =>
        this.measure(
          selection,
          positions.map((position) => columns[position] as Column),
        ),
    };
  }

  async split({ columns, volume }: SourceDescription, demand: Demand = {}): Promise<Warned<Chunking>> {
    const resolved = await this.resolved();
    const { selection } = resolved;
    const { dialect, query } = selection;
    const ordered = demand.ordered && query && hasClause(query, 'order', dialect);
    if (ordered && !dialect.keepsSubqueryOrder && !isWholeQuery(selection, columns)) {
      const problem = `${dialect.name} does not keep a query's order under --where, --columns, --derive or a list of values`;
      throw usageError(problem, 'Write them into the query');
    }
    const unseen = await this.checkPolicies(columns);
    const situation = { volume, demand, options: this.options, kind: this.place.address.kind };
    const reading = await planReading(this.reader, resolved, situation);
    return { ...reading, warnings: [...reading.warnings, ...unseen] };
  }

  async resume(plan: ReadPlan): Promise<void> {
    if (!plan.snapshot.resumable) throw snapshotLost('it ended with the run that held it');
    await this.join(plan);
  }

  async join({ snapshot, parallel, pulled }: ReadPlan): Promise<void> {
    if (snapshot.kind === 'none' || snapshot.kind === 'statement') return;
    const { selection, table } = await this.resolved();
    const pinned = await this.reader.pin({
      selection,
      table,
      streams: parallel,
      pulled,
      saved: snapshot,
    });
    if (typeof pinned === 'string') throw snapshotLost(pinned);
  }

  nativeForm(columns: Column[]): string | undefined {
    return this.database.nativeForm?.(columns);
  }

  async *read(plan: ReadPlan, chunk: Chunk, { signal, native }: ReadAttempt): AsyncGenerator<Batch> {
    const { selection } = await this.resolved();
    if (plan.parallel > 1) await this.database.discoverNodes?.(this.signal, chunk.index);
    if (plan.increment?.mark) await checkSameServer(this.database, plan.increment.mark, signal);
    const rows = { ...selection, filter: plan.filter };
    const sql = native
      ? selectFrom(rows, plan.columns, nameList(plan.columns), chunk.predicate)
      : selectRows(rows, plan.columns, chunk.predicate);
    yield* this.reader.read(sql, plan.columns, signal, native);
  }

  async offer(plan: ReadPlan, chunk: Chunk): Promise<OfferedRows> {
    const resolved = await this.resolved();
    if (plan.parallel > 1) await this.database.discoverNodes?.(this.signal, chunk.index);
    return this.offerOf(resolved, { ...resolved.selection, filter: plan.filter }, plan.columns, chunk.predicate);
  }

  async confirm({ columns, split: { exactRows }, snapshot }: ReadPlan, rowsRead: number): Promise<void> {
    await this.reader.confirm();
    if (exactRows !== undefined && exactRows !== rowsRead) {
      const problem = `${formatCount(exactRows)} rows were counted, but the chunks held ${formatCount(rowsRead)}`;
      if (snapshot.kind !== 'none')
        throw snapshotLost(`${problem}, so the table was truncated or its rows differ from one execution to the next`);
      const remedy = this.options.sql
        ? "The query's rows differ from one execution to the next: use --split none"
        : 'The source changed meanwhile: use a snapshot, or --split range, whose chunks leave no gaps';
      throw sourceError('count_mismatch', problem, remedy);
    }
    // Values were checked, or spared the check, by the types that the plan saw.
    const { selection } = await this.reader.ask(selectionResolver(this.database, this.options));
    const altered = columns.find(
      ({ name, declared, derived }) =>
        !derived && selection.columns.some((now) => now.name === name && now.declared !== declared),
    );
    if (altered) throw snapshotLost(`the type of column "${altered.name}" was changed`);
    await this.checkPolicies(columns);
    if (snapshot.shared) await this.reader.seat?.confirm();
  }

  async close(): Promise<void> {
    await this.reader.release();
    await this.database.close?.();
  }

  private async suggest(error: unknown): Promise<never> {
    const { database, options, signal, place } = this;
    if (!(error instanceof BulkhaulError) || !error.remedy?.startsWith('Check --table')) throw error;
    const wanted = parseTableName(String(options.table), '--table', !!database.inNamespace);
    const near = await withSession(database, signal, (session) =>
      nearestTable(database, session, place.address.kind, wanted),
    ).catch(ifRefused);
    throw near ? sourceError(error.code, error.problem, `The nearest is ${showTable(near)}`) : error;
  }

  private async keyOf(resolved: Resolved): Promise<SourceKey | undefined> {
    const { database, signal } = this;
    const table = storedTable(resolved);
    if (!table) return undefined;
    const copied = table.columns.filter(({ name }) =>
      resolved.columns.some((column) => column.name === name && !column.derived),
    );
    return withSession(database, signal, async (session) =>
      sourceKeyOf(
        database,
        session,
        { ...table, columns: copied },
        await database.declaredKeys?.primary(session, table.schema),
      ),
    );
  }

  private offerOf({ table }: Resolved, selection: Selection, columns: Column[], predicate?: string): OfferedRows {
    const whole =
      !selection.query &&
      !selection.where &&
      !selection.filter &&
      !predicate &&
      !columns.some(({ derived }) => derived);
    const refusing = this.options.enableRowSecurity ? undefined : this.database.rowSecurity?.refusing;
    const { parquet } = this.database;
    const offer: OfferedRows = {
      kind: 'rows',
      ...this.place,
      wholeTable: whole ? table : undefined,
      connect: (signal) => this.database.connect(signal),
      begin: (session, work, more = []) =>
        this.reader.adopt(
          session,
          selectFrom(selection, columns, [nameList(columns), ...more].join(', '), predicate),
          (query) =>
            inLocale({ database: this.database, session }, this.database.locales?.own(), () =>
              refusing ? refusing(session, () => work(query)) : work(query),
            ),
        ),
    };
    const write = (to: Unloading, signal: AbortSignal) =>
      withSession(this.database, signal, (session) =>
        offer.begin(session, async (query) => Number(await parquet?.write(session, query, columns, to))),
      );
    return parquet ? { ...offer, parquet: { check: () => parquet.check(columns), write } } : offer;
  }

  /** Before the read, and again after it, since no snapshot holds a policy off. Gives warnings. */
  private async checkPolicies(columns: Column[]): Promise<string[]> {
    const { selection, valuesQuery } = await this.resolved();
    const queries = [
      selectFrom({ ...selection, filter: undefined }, columns, nameList(columns)),
      ...(valuesQuery ? [valuesQuery] : []),
    ];
    return checkRowSecurity(this.database, queries, this.options, this.signal);
  }

  private async measure(selection: Selection, columns: Column[]): Promise<Extent[]> {
    await this.checkPolicies(columns);
    return this.reader.ask((session) => measure(session, selection, columns));
  }
}
