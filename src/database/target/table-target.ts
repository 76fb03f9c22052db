import { randomBytes } from 'node:crypto';
import { selectColumns } from '../../core/column-names.js';
import { type Column, DOCUMENT, findNamed } from '../../core/columns.js';
import type { ErrorCode } from '../../core/error-codes.js';
import { targetError, usageError } from '../../core/errors.js';
import type { Plan, QualifiedName, TableName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import type { SourceDescription, TargetHistory } from '../../spi/source.js';
import type { Choice, Incoming, Staging, Target } from '../../spi/target.js';
import { findTable, hasRows, placeNamed } from '../catalogue.js';
import { inLocale, type Method, type TargetDatabase, withSession } from '../database.js';
import type { TableOptions } from '../options.js';
import { canBeCursor, windowOf } from '../source/cursor/values.js';
import { sliceCondition, sliceLocale } from '../source/slice.js';
import { staysWhole } from '../source/split/strategy.js';
import { newName } from '../sql/dialect.js';
import { parseTableName, quoteTable, showTable } from '../sql/quoting.js';
import type { Table } from '../table.js';
import {
  checkName,
  fitNames,
  isTypeGiven,
  loadKey,
  type Matched,
  matchColumns,
  newColumns,
  positionOf,
  schemaChanges,
} from './columns.js';
import { checkHashedAlike, compareFilled, hashedOf } from './filled.js';
import { Ledger } from './ledger.js';
import { lifespanColumns, planLifespan } from './lifespan.js';
import type { History } from './log-entries.js';
import { designTable } from './new-table.js';
import type { ExistingTable } from './publish/publication.js';
import { planChecks } from './publish/quality.js';
import { choosePull } from './pull-method.js';
import { TableStaging } from './staging/table-staging.js';
import { type TablePlan, workTables } from './staging/work-tables.js';
import { followValues } from './widening.js';
import { fitWidths, withRoom } from './widths.js';

/** A receipt may have a sum for each. */
const SHORT_RECEIPT_COLUMNS = 500;

const MANY_PARTITIONS = 'each chunk would make a storage container in each of many partitions';

/** Why a publish must do more than take the staged rows as they are. */
function obstacleOf(table: TablePlan, options: TableOptions): string | undefined {
  if (table.cursor !== undefined) return 'rows that the cursor reads again must be left out';
  if (table.added.length > 0 || table.resized?.length) return "the load changes the table's columns";
  if (table.sliceLocale !== undefined) return "the slice must be selected under the source's locale";
  if (table.kind) return 'the target is a flex table';
  return 'unknownMember' in options && options.unknownMember ? '--unknown-member adds a row' : undefined;
}

interface TargetTable {
  target: QualifiedName;
  existing: Table | undefined;
  workSchema: string;
  history: History;
  ledger: Ledger;
}

/** A table of any SQL database, loaded through a staging table. */
export class TableTarget implements Target {
  /** Looked up once, so that the cursor and the last publish are of one moment. */
  private found: TargetTable | undefined;
  /** The id of the load that was planned here, until it is staged. */
  private unstarted: string | undefined;

  constructor(
    private readonly database: TargetDatabase,
    private readonly options: TableOptions,
    private readonly signal: AbortSignal,
  ) {}

  /** A table that was dropped or emptied starts over, whatever cursor it once had. */
  checkpoint(table: TableName | undefined, cursorKey: string): Promise<TargetHistory | undefined> {
    return withSession(this.database, this.signal, async (session) => {
      const { existing, history } = await this.find(session, table);
      const { publishes, deliveries } = history;
      if (existing && (await hasRows(session, existing)))
        return { cursor: history.cursor(cursorKey), deliveries, publishes };
      return { cursor: undefined, deliveries: [], publishes: [...publishes, { cursorKey: '', fresh: true }] };
    });
  }

  choose(given: Incoming, cursorKey: string): Promise<Choice> {
    const { database, options } = this;
    const { mode } = options;
    return withSession(database, this.signal, async (session) => {
      await database.checkWritable?.(session);
      const { target, existing, workSchema, history } = await this.find(session, given.table);
      await this.checkMode(session, target, existing);
      const isUnseen = given.columns.every(({ audit }) => audit);
      const sourceColumns = isUnseen ? this.unseenColumns(target, existing, given.columns) : undefined;
      const named = fitNames([...(sourceColumns ?? []), ...given.columns], database.dialect);
      const description = { ...given, columns: named.columns };
      const lifespan = planLifespan(description.columns, existing, database.dialect, options);
      const own = lifespanColumns(lifespan).map(({ name }) => name);
      const fields = await database.documents?.fields(session, existing);
      const all = [...description.columns.keys()];
      const key = await loadKey(description, options);
      const cursor = options.cursor === undefined ? [] : [positionOf(description, options.cursor, '--cursor')];
      const wanted = mode.keysAlone ? all.filter((at) => key?.includes(at)) : all;
      const matched: Matched =
        existing && !fields
          ? await matchColumns(description, wanted, existing, database.dialect, options, own)
          : {
              taken: all,
              columns: fields
                ? description.columns.map((column) => ({ ...column, fields: fields }))
                : await newColumns(description, database.dialect, all),
              added: [],
            };
      const { taken, added } = matched;
      const from = taken.map((position) => description.columns[position] as Column);
      const fitted = await fitWidths({ description, existing, dialect: database.dialect, options, key }, matched);
      const among = (position: number) => {
        if (taken.includes(position)) return taken.indexOf(position);
        throw usageError(
          `${showTable(target)} has no column "${description.columns[position]?.name}"`,
          'Check --key and --cursor',
        );
      };
      const pairs = { from, to: fitted.columns, added, key: key?.map(among) };
      const following = { database, session, table: target, description, history, options };
      const followed = existing && !fields ? await followValues(following, pairs) : undefined;
      const design = { description, dialect: database.dialect, options, columns: fitted.columns, key, lifespan };
      const designed = existing || fields ? undefined : await designTable(design);
      const { columns } = followed ?? designed ?? fitted;
      const resized = [...fitted.resized, ...(followed?.resized ?? [])];
      mode.checkColumns?.({ from, to: columns, key: pairs.key ?? [] }, options);
      const keys = existing && !mode.keysAlone ? await database.constraints?.keys(session, existing) : undefined;
      const table: TablePlan = {
        target,
        exists: !!existing,
        id: randomBytes(8).toString('hex'),
        workSchema,
        forcedMethod: options.method !== 'auto',
        checks: existing && !mode.keysAlone ? await this.checks(session, existing, columns) : [],
        screensKeys: !!keys?.length,
        hadRows: !!existing && !!(description.increment ?? description.delivery) && (await hasRows(session, existing)),
        added,
        resized,
        lifespan,
        given: existing ? undefined : columns.flatMap(({ name }, at) => (isTypeGiven(from[at], options) ? name : [])),
        schemaChanges: existing && schemaChanges(existing, [...columns, ...lifespanColumns(lifespan)], resized),
        cursor: mode.keysAlone ? undefined : cursor.map(among)[0],
        shortReceipts:
          !(database.fileStage || options.verify || options.cursor || options.deleteMissing) &&
          columns.length <= SHORT_RECEIPT_COLUMNS,
        kind: database.documents?.kind,
        form: designed?.form,
      };
      this.unstarted = table.id;
      const slice = await this.slice(session, description, from, columns, table);
      table.covered = mode.replaces === 'slice' ? slice : this.window(description, from, columns, table);
      table.within = options.deleteMissing ? slice : undefined;
      table.sliceLocale = description.slice && sliceLocale(description.slice, database);
      if (existing && !fields && !mode.keysAlone && description.delivery?.files.length !== 0) {
        const namesOf = (audit: boolean) =>
          columns.flatMap(({ name }, at) => (!!from[at]?.audit === audit ? name : []));
        const compared = {
          table: existing,
          history,
          cursorKey,
          names: namesOf(false),
          own: [...own, ...namesOf(true)],
          slice: added.length > 0 ? undefined : slice,
        };
        const compare = () => compareFilled(session, compared, options);
        Object.assign(table, await inLocale({ database, session }, table.sliceLocale, compare));
      }
      const hashed = hashedOf(from, columns);
      if (
        existing &&
        mode.replaces !== 'all' &&
        (hashed || history.loads.some((load) => load.hashed)) &&
        (await hasRows(session, existing))
      )
        checkHashedAlike(existing, history, columns, hashed);
      await planChecks({ database, session, target, from, to: columns, options });
      const method = await this.method(session, description, from, columns);
      const arrival = { description, options, target, existing, columns, slice: mode.replaces && table.covered };
      const stored = await database.columnStore?.handOver.plan(session, {
        ...arrival,
        obstacle: obstacleOf(table, options),
      });
      table.publishing = stored?.publishing;
      return {
        into: showTable(target),
        ...method,
        ...(stored?.mostChunks === 1 && { oneStream: method.oneStream ?? MANY_PARTITIONS }),
        mostChunks: stored?.mostChunks,
        triesWhole: !!stored && !description.piped,
        unpinnable: method.pull && description.lesson?.unpinnable,
        warnings: [...named.warnings, ...method.warnings, ...(designed?.warnings ?? [])],
        sourceColumns,
        columns,
        taken,
        key: pairs.key,
        allKeys: !!existing && options.deleteMissing,
        present: existing ? [...columns.keys()].filter((at) => !added.includes(at)) : [],
        capacity: await database.capacity?.(session, description.whole ?? staysWhole(description.volume, options)),
        lastPublishId: history.lastPublishId,
        table,
      };
    });
  }

  staging(plan: Plan): Staging {
    const { database, options, signal } = this;
    const isNew = workTables(plan).id === this.unstarted;
    this.unstarted = undefined;
    return new TableStaging(database, plan, options, signal, isNew ? this.found?.ledger : undefined);
  }

  async close(): Promise<void> {
    await this.database.close?.();
  }

  private async find(session: Session, sourceName: TableName | undefined): Promise<TargetTable> {
    if (this.found) return this.found;
    const { database, options } = this;
    const wanted = options.into ? parseTableName(options.into, '--into', !!database.inNamespace) : sourceName;
    if (!wanted) throw usageError('The target table has no name', 'Give one with --into');
    for (const name of [wanted.schema ?? '', wanted.name]) checkName(name, database.dialect, '--into');
    checkName(options.workSchema ?? '', database.dialect, '--work-schema');
    const existing = await findTable(database, session, wanted, false);
    const place = await placeNamed(database, session, existing ?? wanted);
    const work =
      options.workSchema === undefined ? place : await placeNamed(database, session, { schema: options.workSchema });
    // The work tables take all but their schema and name from the target.
    const namespaces = [...new Set([place, work].flatMap((each) => each.namespaces ?? []))];
    const target = {
      ...place,
      ...(namespaces.length > 0 && { namespaces }),
      name: existing?.name ?? newName(wanted.name, database.dialect),
    };
    const workSchema = work.schema;
    const ledger = new Ledger(database, target, workSchema, existing?.known?.id);
    const history = await ledger.read(session);
    const growing = ({ columns }: Table) =>
      options.onNarrowColumn === 'widen'
        ? columns.map(({ name }) => name)
        : options.onNarrowColumn
          ? []
          : history.sized;
    this.found = {
      target,
      existing: existing && withRoom(existing, growing(existing), database.dialect),
      workSchema,
      history,
      ledger,
    };
    return this.found;
  }

  private async method(session: Session, description: Incoming, from: Column[], to: Column[]): Promise<Method> {
    const pull = choosePull(this.database, description, { from, to }, this.options);
    if (typeof pull === 'object') return pull;
    const method = await this.database.chooseMethod(session, description, this.options);
    return pull ? { ...method, reason: `${method.reason}; the rows leave their database, because ${pull}` } : method;
  }

  /** Of files that only the server can read, the table must say what they hold. */
  private unseenColumns(target: QualifiedName, existing: Table | undefined, audits: Column[]): Column[] {
    const { remote, documents, dialect } = this.database;
    if (!remote) throw usageError(`${dialect.name} does not read files by itself`, 'Leave --method out');
    if (documents) return [DOCUMENT];
    if (!existing)
      throw targetError(
        'table_not_found',
        `${showTable(target)} does not exist, and bulkhaul cannot see the files' columns`,
        'Create it first, or leave --method out',
      );
    const own = [...audits, ...lifespanColumns(planLifespan([], existing, dialect, this.options))];
    const fillable = existing.columns.flatMap(({ fill, ...column }) =>
      fill === 'computed' || findNamed(own, column.name) ? [] : column,
    );
    return selectColumns(fillable, this.options).map(remote.widen);
  }

  private async checkMode(session: Session, target: QualifiedName, existing: Table | undefined): Promise<void> {
    const { mode } = this.options;
    const refusal = (problem: string, code: ErrorCode) =>
      targetError(code, `${showTable(target)} ${problem}`, 'Name a table with --into');
    if (!existing) {
      if (!mode.inserts) throw refusal(`does not exist, which --mode ${mode.name} needs`, 'table_not_found');
      return;
    }
    if (existing.isView) throw refusal('is a view, or something else that is not a table', 'target_is_view');
    const kind = await this.database.keepsNoRows?.(session, existing);
    if (kind) throw refusal(`is ${kind}`, 'target_keeps_no_rows');
    await mode.checkTable?.({ database: this.database, session, table: existing } satisfies ExistingTable);
  }

  private async checks(session: Session, table: Table, columns: Column[]): Promise<string[]> {
    const loaded = (name: string) => columns.some((column) => column.name === name);
    const checks = (await this.database.constraints?.checks(session, table)) ?? [];
    return checks.filter(([, names]) => JSON.parse(String(names)).every(loaded)).map(([check]) => String(check));
  }

  /** The condition for the target's rows that the load may delete. */
  private async slice(session: Session, { slice }: SourceDescription, from: Column[], to: Column[], table: TablePlan) {
    if (!slice) return undefined;
    const columnOf = (name: string) =>
      to[from.findIndex(({ sourceName, derived, hashed }) => sourceName === name && !derived && !hashed)];
    const condition = sliceCondition(slice, this.database.dialect, columnOf);
    const probe = `SELECT 1 FROM ${quoteTable(table.target)} WHERE ${condition} LIMIT 0`;
    if (table.exists && table.added.length === 0) await session.query(probe);
    return condition;
  }

  /** The condition for the target's rows that a cursor's read covers. */
  private window(description: SourceDescription, from: Column[], to: Column[], table: TablePlan): string | undefined {
    const { dialect } = this.database;
    const [source, target] = [from[table.cursor ?? -1], to[table.cursor ?? -1]];
    if (!source || !target || source.hashed) return undefined;
    if (!canBeCursor(target))
      throw usageError(
        `In the target, the cursor "${target.name}" is ${target.declared}, whose order is not that of numbers or dates`,
        'Create the table first, with such a type for it',
      );
    const lowest = description.increment?.from;
    const comparable = source.type.kind === target.type.kind && !source.invalid;
    return lowest !== undefined && comparable ? windowOf(lowest, target, dialect) : undefined;
  }
}
