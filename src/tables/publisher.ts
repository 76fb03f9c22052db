import type { Column } from '../core/columns.js';
import type { Receipt } from '../core/connector.js';
import { BulkhaulError, excerpt } from '../core/errors.js';
import { emptySource, reconcile, stalePlan, targetNotEmpty, totalRows } from '../core/guards.js';
import type { Options } from '../core/options.js';
import { type Plan, planFor, type QualifiedName } from '../core/plan.js';
import type { Session } from '../core/session.js';
import { distinctRows, keyMatch, latestRows, newRows, repeatedKeys, staged } from '../statements/keyed.js';
import { isPlaceholder, placeholderValues } from '../statements/placeholder.js';
import { nameList, quoteName, quoteTable } from '../statements/quoting.js';
import { findTable, hasRows } from './catalogue.js';
import { queryValue, type TargetDatabase } from './database.js';
import { insertSelect } from './inserting.js';
import { type Event, fileEvents, type Published } from './ledger.js';
import { sortedRows } from './sorted-rows.js';
import { createTable, stagingHasForm, type WorkTables, workTables } from './work-tables.js';

const refusal = (problem: string, code: string, remedy: string) =>
  new BulkhaulError(problem, { code, side: 'target', remedy });

const settingsOf = (columns: Column[]) =>
  columns.map(({ name }) => `${quoteName(name)} = bulkhaul_staged.${quoteName(name)}`).join(', ');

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
    this.columns = this.tables.flex ?? plan.load.columns;
    this.key = (plan.load.key ?? []).map((position) => this.columns[position] as Column);
    this.target = quoteTable(this.tables.target);
  }

  /** Does all but the `last` statement, which makes the rows visible. */
  async prepare(receipts: Receipt[]): Promise<{ last: string; cursor: string | undefined }> {
    const { session, plan, tables } = this;
    const { keysChunk, mode } = plan;
    const ofKeys = receipts.filter(({ chunk }) => chunk === keysChunk?.index);
    const ofRows = receipts.filter(({ chunk }) => chunk !== keysChunk?.index);
    const rejected = ofRows.some((receipt) => receipt.rejected > 0);
    const empty = await this.checkTarget();
    await this.audit(tables.staging, this.columns, ofRows);
    if (keysChunk) await this.audit(tables.keys, planFor(plan, keysChunk).load.columns, ofKeys);
    if (mode === 'replace-slice') await this.checkWithinSlice();
    if (mode.startsWith('replace') && rejected && totalRows(ofRows) === 0) {
      throw refusal(
        `Every row was rejected, so ${plan.load.into} was left as it is`,
        'too_many_rejects',
        'Correct them',
      );
    }
    const wipes = mode === 'replace' ? totalRows(ofRows) === 0 : keysChunk && totalRows(ofKeys) === 0;
    if (wipes && !empty && !this.options.allowEmpty) throw emptySource(plan.load.into);
    const rows = this.key.length > 0 && mode !== 'delete-keys' ? await this.onePerKey() : quoteTable(tables.staging);
    const cursor = rejected ? await this.highestStaged() : plan.increment?.next;
    const published: Published = { feed: plan.feed, cursor, fresh: empty || mode === 'replace' };
    if (!tables.exists) return { last: await this.prepareRename(rows, published), cursor };

    // Where DDL commits, it must come before the transaction.
    if (this.database.tableId) await this.addColumns();
    await session.execute('BEGIN');
    if (!this.database.tableId) await this.addColumns();
    await this.change(rows, totalRows(ofRows));
    await this.addPlaceholder(tables.target);
    await this.logPublish({ kind: 'publish', ...published });
    return { last: 'COMMIT', cursor };
  }

  private async logPublish(event: Event): Promise<void> {
    const { delivery } = this.plan;
    for (const each of [...(delivery ? fileEvents(delivery) : []), event]) await this.log(each);
  }

  /** The values were checked against the target as it was planned, perhaps long ago. Gives whether it is empty. */
  private async checkTarget(): Promise<boolean> {
    const { database, session, plan, tables } = this;
    const now = await findTable(database, session, tables.target, false);
    if (!!now !== tables.exists) throw stalePlan(`${plan.load.into} was ${now ? 'created' : 'dropped'} meanwhile`);
    if (!now) return true;
    const kept = this.columns.filter((_, at) => !tables.added.includes(at));
    const altered = kept.find(
      ({ name, declared }) => now.columns.find((each) => each.name === name)?.declared !== declared,
    );
    if (altered) throw stalePlan(`Column "${altered.name}" of ${plan.load.into} was changed meanwhile`);
    const empty = !(await hasRows(session, now));
    if (empty && tables.hadRows) throw stalePlan(`${plan.load.into} was emptied meanwhile`);
    return empty;
  }

  /** A rejected row must not move the cursor: its value may be the very thing that is wrong with it. */
  private async highestStaged(): Promise<string | undefined> {
    const { database, session, plan, tables } = this;
    const column = this.columns[tables.cursor ?? -1];
    if (!column || !plan.increment) return plan.increment?.next;
    const name = quoteName(column.name);
    const query = `SELECT MAX(${name}) AS ${name} FROM ${quoteTable(tables.staging)}`;
    let highest = plan.increment.since;
    for await (const [value] of sortedRows(database.dialect, query, [column], (sql) =>
      database.stream(session, sql, [column]),
    )) {
      highest = value && !/infinity|nan/i.test(value) ? value : highest;
    }
    return highest;
  }

  private async change(rows: string, count: number): Promise<void> {
    const { session, plan, tables, target, columns } = this;
    const { mode } = plan;
    const all = `SELECT ${nameList(columns)} FROM ${staged(rows)}`;
    if (mode === 'create' && (await hasRows(session, tables.target))) throw targetNotEmpty(plan.load.into);
    if (mode.startsWith('replace')) await this.deleteCovered();
    if (this.key.length === 0) {
      if (tables.cursor === undefined) return reconcile(count, await this.insert(all), `${plan.load.into} took`);
      if (tables.added.length > 0) await this.fillAdded();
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
      const conditions = [unlisted, absent(quoteTable(tables.staging), match)];
      if (plan.placeholder) {
        conditions.push(
          `CASE WHEN ${isPlaceholder(plan.placeholder, columns, this.database.dialect)} THEN 1 ELSE 0 END = 0`,
        );
      }
      await session.execute(`DELETE FROM ${target} WHERE ${conditions.join(' AND ')}`);
    }
    const settings = settingsOf(columns.filter((column) => !this.key.includes(column)));
    if (mode !== 'append' && settings) {
      // A database has the latest word on its rows. A file may be older than what the target has.
      const cursor = plan.increment ? undefined : columns[tables.cursor ?? -1];
      const [ours, theirs] = [quoteName(tables.target.name), 'bulkhaul_staged'].map(
        (table) => `${table}.${quoteName(cursor?.name ?? '')}`,
      );
      const notOlder = cursor ? ` AND (${ours} IS NULL OR ${theirs} >= ${ours})` : '';
      await session.execute(`UPDATE ${target} SET ${settings} FROM ${staged(rows)} WHERE ${match}${notOlder}`);
    }
    if (mode !== 'update') await this.insertCounted(`${all} WHERE NOT EXISTS (SELECT 1 FROM ${target} WHERE ${match})`);
  }

  private insert(select: string, table = this.tables.target): Promise<number> {
    const { database, session, plan } = this;
    return insertSelect({ database, session, plan }, table, this.columns, select);
  }

  private async addPlaceholder(table: QualifiedName): Promise<void> {
    const { placeholder } = this.plan;
    if (!placeholder) return;
    const { columns, database, session } = this;
    const present = `SELECT 1 FROM ${quoteTable(table)} WHERE ${isPlaceholder(placeholder, columns, database.dialect)} LIMIT 1`;
    if (!(await queryValue(session, present)))
      await this.insert(placeholderValues(placeholder, columns, database.dialect), table);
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

  /** Rows that are read again must get the new columns' values, or from now on they would look like other rows. */
  private async fillAdded(): Promise<void> {
    const { session, tables, columns } = this;
    const { dialect } = this.database;
    const old = columns.filter((_, at) => !tables.added.includes(at));
    const rows = quoteTable(tables.staging);
    if ((await session.query(`${repeatedKeys(distinctRows(rows, columns, dialect), old)} LIMIT 1`)).length > 0) {
      throw refusal(
        'Only the new columns tell some rows apart, so it is unclear which the target has',
        'duplicate_key',
        'Give --key',
      );
    }
    const once = latestRows(rows, columns, old, old[0] as Column, 'ROW_NUMBER');
    const match = keyMatch(
      tables.target,
      old,
      old.map(() => true),
      dialect,
    );
    await session.execute(
      `UPDATE ${this.target} SET ${settingsOf(columns.filter((column) => !old.includes(column)))} FROM ${staged(once)} WHERE ${match}`,
    );
  }

  private async prepareRename(rows: string, published: Published): Promise<string> {
    const { database, session, tables } = this;
    const unchanged = rows === quoteTable(tables.staging) && !this.plan.placeholder;
    const asItIs = unchanged && tables.workSchema === tables.target.schema && stagingHasForm(this.plan);
    const table = asItIs ? tables.staging : tables.finished;
    if (!asItIs) {
      await session.execute(`DROP TABLE IF EXISTS ${quoteTable(table)}`);
      await session.execute(createTable(table, this.columns, tables));
    }
    await session.execute('BEGIN');
    if (!asItIs) await this.insert(`SELECT ${nameList(this.columns)} FROM ${staged(rows)}`, table);
    await this.addPlaceholder(table);
    // Only where DDL commits, so that the rows are in by then.
    if (tables.form?.finishing) await session.execute(`ALTER TABLE ${quoteTable(table)} ${tables.form.finishing}`);
    const renamed = database.renamesAcrossSchemas ? this.target : quoteName(tables.target.name);
    const rename = `ALTER TABLE ${quoteTable(table)} RENAME TO ${renamed}`;
    if (database.tableId) {
      await this.logPublish({ kind: 'rename', tableId: String(await database.tableId(session, table)), ...published });
      await session.execute('COMMIT');
      return rename;
    }
    await session.execute(rename);
    await this.logPublish({ kind: 'publish', ...published });
    return 'COMMIT';
  }

  private async audit(table: QualifiedName, columns: Column[], receipts: Receipt[]): Promise<void> {
    const encoded = !this.plan.load.pull && !this.tables.flex;
    const audits = (encoded && this.database.audits?.(columns)) || [];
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
