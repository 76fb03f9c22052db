import type { Column } from '../core/columns.js';
import type { Receipt } from '../core/connector.js';
import { BulkhaulError, excerpt } from '../core/errors.js';
import { emptySource, reconcile, targetNotEmpty, totalRows } from '../core/guards.js';
import type { Options } from '../core/options.js';
import { type Plan, planFor, type QualifiedName } from '../core/plan.js';
import { distinctRows, keyMatch, latestRows, newRows, repeatedKeys, staged } from '../statements/keyed.js';
import { nameList, quoteName, quoteTable } from '../statements/quoting.js';
import { findTable, hasRows } from './catalogue.js';
import { queryValue, type Session, type TargetDatabase } from './database.js';
import type { Event, Published } from './ledger.js';
import { createTable, type WorkTables, workTables } from './work-tables.js';

const refusal = (problem: string, code: string, remedy: string) =>
  new BulkhaulError(problem, { code, side: 'target', remedy });

/**
 * Moves staged rows into the target as the mode says. A new table is published by a rename. An existing one is
 * changed in one transaction, so that it keeps its grants, views, indexes and projections.
 */
export class Publisher {
  private readonly tables: WorkTables;
  private readonly columns: Column[];
  private readonly key: Column[];
  private readonly target: string;

  constructor(
    private readonly database: TargetDatabase,
    private readonly session: Session,
    private readonly plan: Plan,
    private readonly options: Options,
    private readonly log: (event: Event) => Promise<void>,
  ) {
    this.tables = workTables(plan);
    this.columns = plan.load.columns;
    this.key = (plan.load.key ?? []).map((position) => this.columns[position] as Column);
    this.target = quoteTable(this.tables.target);
  }

  /** Does all but the one statement that makes the rows visible, and gives that. */
  async prepare(receipts: Receipt[]): Promise<string> {
    const { session, plan, tables } = this;
    const { keysChunk } = plan;
    const ofKeys = receipts.filter(({ chunk }) => chunk === keysChunk?.index);
    const ofRows = receipts.filter(({ chunk }) => chunk !== keysChunk?.index);
    await this.audit(tables.staging, this.columns, ofRows);
    if (keysChunk) await this.audit(tables.keys, planFor(plan, keysChunk).load.columns, ofKeys);
    if (plan.mode === 'replace-slice') await this.checkWithinSlice();
    const keyed = plan.mode === 'merge' || plan.mode === 'update';
    const rows = keyed ? await this.onePerKey() : quoteTable(tables.staging);
    const fresh = !tables.exists || plan.mode === 'create' || plan.mode === 'replace';
    const published: Published = { feed: plan.feed, cursor: plan.increment?.next, fresh };
    if (!tables.exists) return this.prepareRename(rows, published);

    // Where DDL commits, it must come before the transaction.
    if (this.database.tableId) await this.addColumns();
    await session.execute('BEGIN');
    if (!this.database.tableId) await this.addColumns();
    const wipes = plan.mode === 'replace' ? totalRows(ofRows) === 0 : keysChunk && totalRows(ofKeys) === 0;
    if (wipes && !this.options.allowEmpty && (await hasRows(session, tables.target))) throw emptySource(plan.load.into);
    await this.change(rows, totalRows(ofRows));
    await this.log({ kind: 'publish', ...published });
    return 'COMMIT';
  }

  private async change(rows: string, count: number): Promise<void> {
    const { session, plan, tables, target, columns } = this;
    const { mode } = plan;
    const all = `SELECT ${nameList(columns)} FROM ${staged(rows)}`;
    if (mode === 'create' && (await hasRows(session, tables.target))) throw targetNotEmpty(plan.load.into);
    if (mode.startsWith('replace')) await this.deleteCovered();
    if (this.key.length === 0) {
      if (tables.cursor === undefined) return reconcile(count, await this.insert(all), `${plan.load.into} took`);
      const unseen = newRows(tables.staging, tables.target, tables.covered, columns, this.database.dialect);
      return this.insertCounted(unseen);
    }
    const match = await this.matchOn(tables.staging);
    if (mode === 'delete-keys') {
      await session.execute(`DELETE FROM ${target} WHERE EXISTS (SELECT 1 FROM ${staged(rows)} WHERE ${match})`);
      return;
    }
    if (plan.keysChunk) {
      // A key that came with the rows stays, even if it arrived after the keys were read.
      const absent = (from: string, on: string) => `NOT EXISTS (SELECT 1 FROM ${staged(from)} WHERE ${on})`;
      const unlisted = absent(quoteTable(tables.keys), await this.matchOn(tables.keys));
      await session.execute(`DELETE FROM ${target} WHERE ${unlisted} AND ${absent(quoteTable(tables.staging), match)}`);
    }
    const settings = columns
      .filter((column) => !this.key.includes(column))
      .map(({ name }) => `${quoteName(name)} = bulkhaul_staged.${quoteName(name)}`);
    if (mode !== 'append' && settings.length > 0) {
      await session.execute(`UPDATE ${target} SET ${settings.join(', ')} FROM ${staged(rows)} WHERE ${match}`);
    }
    if (mode !== 'update') await this.insertCounted(`${all} WHERE NOT EXISTS (SELECT 1 FROM ${target} WHERE ${match})`);
  }

  private async insert(select: string, table = this.target): Promise<number> {
    const into = `INTO ${table} (${nameList(this.columns)})`;
    const start = (await this.database.publishInsert?.(this.session, into, this.plan)) ?? `INSERT ${into}`;
    return this.session.execute(`${start} ${select}`);
  }

  private async insertCounted(select: string): Promise<void> {
    const expected = Number(await queryValue(this.session, `SELECT COUNT(*) FROM (${select}) AS counted`));
    if (expected > 0) reconcile(expected, await this.insert(select), `${this.plan.load.into} took`);
  }

  private async deleteCovered(): Promise<void> {
    const { session, tables, plan } = this;
    const rows = `${this.target}${tables.covered ? ` WHERE ${tables.covered}` : ''}`;
    await this.database.checkReplace?.(session, tables.target);
    await session.execute(`DELETE FROM ${rows}`);
    if (await queryValue(session, `SELECT 1 FROM ${rows} LIMIT 1`)) {
      const problem = `${plan.load.into} cannot be replaced, because its rows survive a DELETE`;
      throw refusal(problem, 'rows_kept', 'Look for a trigger or rule that keeps them');
    }
  }

  /** A row that the target does not count as part of the slice would be doubled by the next load. */
  private async checkWithinSlice(): Promise<void> {
    const { staging, covered } = this.tables;
    const outside = `SELECT 1 FROM ${quoteTable(staging)} WHERE CASE WHEN ${covered} THEN 0 ELSE 1 END = 1 LIMIT 1`;
    if (!(await queryValue(this.session, outside))) return;
    const problem = `${this.database.dialect.name} does not find all of the rows read within the slice ${covered}`;
    throw refusal(problem, 'slice_mismatch', 'Write a condition that means the same in both databases');
  }

  private async matchOn(table: QualifiedName): Promise<string> {
    const nulls = this.key.map(({ name }) => `COUNT(*) - COUNT(${quoteName(name)})`);
    const [counts = []] = await this.session.query(`SELECT ${nulls.join(', ')} FROM ${quoteTable(table)}`);
    return keyMatch(
      this.tables.target,
      this.key,
      counts.map((count) => count !== '0'),
      this.database.dialect,
    );
  }

  /** The staged rows, with a repeated key resolved to its highest cursor. */
  private async onePerKey(): Promise<string> {
    const { columns, key, tables } = this;
    const rows = quoteTable(tables.staging);
    const firstRepeated = async (among: string) => {
      const [values] = await this.session.query(`${repeatedKeys(among, key)} LIMIT 1`);
      return values?.map((value, at) => `${key[at]?.name} = ${value === null ? 'NULL' : excerpt(value)}`).join(', ');
    };
    const repeated = await firstRepeated(rows);
    if (!repeated) return rows;
    const cursor = columns[tables.cursor ?? -1];
    if (!cursor) {
      throw refusal(
        `The source has several rows with the key ${repeated}`,
        'duplicate_key',
        'Widen --key, or give a --cursor whose highest value wins',
      );
    }
    const tied = await firstRepeated(
      distinctRows(latestRows(rows, columns, key, cursor, 'RANK'), columns, this.database.dialect),
    );
    if (tied) {
      throw refusal(
        `The source has different rows with the key ${tied} and the same "${cursor.name}"`,
        'duplicate_key',
        'Widen --key, or pick one in --sql',
      );
    }
    return latestRows(rows, columns, key, cursor, 'ROW_NUMBER');
  }

  private async addColumns(): Promise<void> {
    const { database, session, tables } = this;
    if (tables.added.length === 0) return;
    const present = (await findTable(database, session, tables.target, false))?.columns.map(({ name }) => name);
    for (const { name, declared } of tables.added.map((position) => this.columns[position] as Column)) {
      if (!present?.includes(name))
        await session.execute(`ALTER TABLE ${this.target} ADD COLUMN ${quoteName(name)} ${declared}`);
    }
  }

  private async prepareRename(rows: string, published: Published): Promise<string> {
    const { database, session, tables } = this;
    const asItIs = rows === quoteTable(tables.staging) && tables.workSchema === tables.target.schema;
    const table = asItIs ? tables.staging : tables.finished;
    if (!asItIs) {
      await session.execute(`DROP TABLE IF EXISTS ${quoteTable(table)}`);
      await session.execute(createTable(table, this.columns));
    }
    await session.execute('BEGIN');
    if (!asItIs) await this.insert(`SELECT ${nameList(this.columns)} FROM ${staged(rows)}`, quoteTable(table));
    const rename = `ALTER TABLE ${quoteTable(table)} RENAME TO ${quoteName(tables.target.name)}`;
    if (database.tableId) {
      await this.log({ kind: 'rename', tableId: String(await database.tableId(session, table)), ...published });
      await session.execute('COMMIT');
      return rename;
    }
    await session.execute(rename);
    await this.log({ kind: 'publish', ...published });
    return 'COMMIT';
  }

  private async audit(table: QualifiedName, columns: Column[], receipts: Receipt[]): Promise<void> {
    const audits = this.database.audits?.(columns) ?? [];
    const aggregates = ['COUNT(*)', ...audits.map(({ sql }) => sql)];
    const [row = []] = await this.session.query(`SELECT ${aggregates.join(', ')} FROM ${quoteTable(table)}`);
    const [count = 0, ...sums] = row.map(Number);
    reconcile(totalRows(receipts), count, 'The staging table holds');
    const sent = (at: number) => receipts.reduce((sum, { details }) => sum + ((details as number[])[at] ?? 0), 0);
    const altered = audits.find((_, at) => sums[at] !== sent(at));
    if (!altered) return;
    const remedy = "Nothing was published: try another --method, and report this with the server's version";
    throw refusal(
      `The server stored other values in column "${altered.name}" than were sent`,
      'content_mismatch',
      remedy,
    );
  }
}
