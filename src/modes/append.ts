import { type Column, isDated } from '../core/columns.js';
import { targetError } from '../core/errors.js';
import { reconcile, showRow } from '../core/guards.js';
import { differingRows, equalRows, newRows, type Sides } from '../database/sql/appending.js';
import {
  contentOf,
  distinctRows,
  isPlaceholder,
  latestRows,
  type Match,
  repeatedKeys,
  staged,
} from '../database/sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../database/sql/quoting.js';
import { insertAll } from '../database/target/publish/changes.js';
import {
  countOf,
  insertRows,
  matchOn,
  type Publication,
  type TableMode,
} from '../database/target/publish/publication.js';
import { checkNoHiddenRepeats } from '../database/target/publish/reach.js';
import { noEffect, pick } from '../spi/option.js';
import { sharedOptions } from '../spi/options.js';
import { NO_CHANGES } from '../spi/report.js';

/** Adds the source's rows to the target's. */
export const append = {
  name: 'append',
  options: pick(sharedOptions, 'key', 'cursor'),
  inserts: true,
  appends: true,
  shortcut: 'storage',
  check({ key, cursor }) {
    if (key && !cursor) throw noEffect('--key', 'with --mode append', 'Use --mode merge, or give --cursor');
  },
  async publish(publish) {
    const { tables, key, columns, rows } = publish;
    if (tables.cursor === undefined) return insertAll(publish);
    const { inserted, updated } = await new IncrementalAppend(publish, rows).run();
    if (inserted > 0) await checkNoHiddenRepeats(publish, key.length > 0 ? key : contentOf(columns));
    return { ...NO_CHANGES, rowsInserted: inserted, rowsUpdated: updated };
  },
} as const satisfies TableMode;

const GIVE_KEY = 'Nothing was published: name the columns that identify a row with --key';

/** With a cursor some rows are read again, and only those that the target lacks may be added. */
class IncrementalAppend {
  private readonly cursor: Column;
  /** `--key`, or else the source's own key with the cursor, so that a row whose cursor has moved is a new version. */
  private readonly key: Column[];
  private readonly sides: Sides;
  /** The columns that earlier loads left empty. */
  private readonly unfilled: Column[];

  constructor(
    private readonly publication: Publication,
    rows: string,
  ) {
    const { plan, tables, columns, key, target } = publication;
    this.cursor = columns[tables.cursor ?? -1] as Column;
    const own = plan.increment?.sameness?.key?.map(
      (name) => columns[plan.columns.findIndex((each) => each.name === name)],
    );
    const whole = own?.every(Boolean) ? [...new Set([...(own as Column[]), this.cursor])] : [];
    this.key = key.length > 0 ? key : whole;
    const window = tables.covered && key.length === 0 ? ` WHERE ${tables.covered}` : '';
    this.sides = { target: target + window, staging: staged(rows) };
    this.unfilled = columns.filter(
      ({ name, audit }, at) => (tables.added.includes(at) && !audit) || tables.unfilled?.includes(name),
    );
  }

  async run(): Promise<{ inserted: number; updated: number }> {
    const { publication } = this;
    const { plan } = publication;
    await this.checkUnambiguous();
    await this.checkUnshared();
    const updated = await this.fill();
    const unseen = await this.unseen();
    const inserted = await this.count(unseen);
    if (inserted === 0) return { inserted, updated };
    reconcile(inserted, await insertRows(publication, unseen), `${plan.write.into} took`);
    if ((await this.count(this.key.length === 0 && plan.increment ? await this.absent([this.cursor]) : unseen)) > 0) {
      const problem = `${plan.write.into} changes the values that identify its rows as they are inserted, so the next load would add them again`;
      throw targetError('rows_ambiguous', problem, `${GIVE_KEY}, from among those that no trigger changes`);
    }
    return { inserted, updated };
  }

  private async unseen(): Promise<string> {
    const { columns, database, plan } = this.publication;
    if (this.key.length > 0) return this.absent(this.key);
    return newRows(this.sides, columns, database.dialect, plan.increment && this.cursor);
  }

  /** The staged rows whose values of these columns no row of the target has. */
  private async absent(by: Column[]): Promise<string> {
    const { columns, tables } = this.publication;
    const had = `(SELECT ${nameList(by)} FROM ${this.sides.target}) AS ${quoteName(tables.target.name)}`;
    return `SELECT ${nameList(columns)} FROM ${(await this.match(by)).unmatched(this.sides.staging, had)}`;
  }

  /**
   * A staged row that differs from the target's under the same key or cursor value is that row changed, or another.
   * To leave it out could lose a row, and to add it could double one. A file holds only some rows of each cursor value,
   * so there it is another.
   */
  private async checkUnambiguous(): Promise<void> {
    const { plan, columns, key: given, database, session } = this.publication;
    const { known, reused } = plan.increment?.sameness ?? {};
    if (!plan.increment || (given.length > 0 && !reused)) return;
    const { cursor, key } = this;
    const identity = key.length > 0 ? key : [cursor];
    const compared = contentOf(columns).filter(
      (column) => identity.includes(column) || !this.unfilled.includes(column),
    );
    const sides = { ...this.sides };
    let doubt = '';
    if (known !== undefined) {
      if (key.length > 0) sides.staging += ` WHERE ${this.above(known)}`;
      else doubt = ` WHERE bulkhaul_rows > 2 OR ${quoteName(cursor.name)} IS NULL OR ${this.above(known)}`;
    }
    // The unknown member is the target's own, so no row of the source is a changed form of it.
    if (plan.write.placeholder) {
      const own = isPlaceholder(plan.write.placeholder, columns, database.dialect);
      sides.target = `(SELECT ${nameList(columns)} FROM ${sides.target}) AS had WHERE CASE WHEN ${own} THEN 1 ELSE 0 END = 0`;
    }
    const differing = differingRows(sides, compared, identity, database.dialect);
    const [values] = await session.query(`SELECT ${nameList(identity)} FROM ${differing}${doubt} LIMIT 1`);
    if (!values) return;
    const row = showRow(identity, values);
    if (reused && !isDated(cursor.type))
      throw targetError(
        'cursor_went_back',
        `The source's cursor has gone back to lower values, and its row with ${row} is not the one that ${plan.write.into} has`,
        'Nothing was published: load another table with --into, overwrite such rows with --mode merge, or leave them out with --key and --cursor-from',
      );
    const problem = `With ${row}, the source and ${plan.write.into} have different rows, and nothing tells a changed row from a new one`;
    throw targetError('rows_ambiguous', problem, GIVE_KEY);
  }

  /** A row that equals one from another source is a row of its own, unless that source is this one by another name. */
  private async checkUnshared(): Promise<void> {
    const { plan, columns, database, session } = this.publication;
    const shared = plan.increment?.sameness?.shared;
    if (!shared || this.key.length > 0) return;
    const unread = shared.above === undefined ? '' : ` WHERE ${this.above(shared.above)}`;
    const sides = { ...this.sides, staging: this.sides.staging + unread };
    if ((await session.query(`${equalRows(sides, contentOf(columns), database.dialect)} LIMIT 1`)).length === 0) return;
    throw targetError(
      'rows_ambiguous',
      `${plan.write.into} has rows from another source that equal new rows of this one`,
      'Nothing was published: if the source has only moved, give its last cursor with --cursor-from once. Otherwise add a column that tells the sources apart with --sql',
    );
  }

  /** Gives the rows that the target has their values in the new columns. */
  private async fill(): Promise<number> {
    const { database, session, tables, plan } = this.publication;
    const columns = contentOf(this.publication.columns);
    const { unfilled, key, cursor } = this;
    const old = columns.filter((column) => !unfilled.includes(column));
    if (unfilled.length === 0 || old.length === 0 || (key.length > 0 && !plan.increment)) return 0;
    if (key.length > 0) return this.update(this.sides.staging, await this.match(key));
    const rows = quoteTable(tables.staging);
    if ((await session.query(`${repeatedKeys(distinctRows(rows, columns, database.dialect), old)} LIMIT 1`)).length > 0)
      throw targetError(
        'duplicate_key',
        'Only the new columns tell some rows apart, so it is unclear which of them the target already has',
        GIVE_KEY,
      );
    const equal = await this.update(
      staged(latestRows(rows, columns, old, cursor, 'ROW_NUMBER')),
      await this.match(old),
    );
    if (!plan.increment) return equal;
    // What still differs has changed since it was loaded, and is alone with its cursor value.
    const name = quoteName(cursor.name);
    const differing = `SELECT ${name} FROM ${differingRows(this.sides, columns, [cursor], database.dialect)}`;
    return equal + (await this.update(staged(rows), await this.match([cursor]), `${name} IN (${differing})`));
  }

  /** `only` starts with a staged column. It may read the target, which some servers forbid in an UPDATE's FROM. */
  private async update(from: string, match: Match, only?: string): Promise<number> {
    const { session, target, plan } = this.publication;
    const chosen = only ? staged(`(SELECT * FROM ${from} WHERE ${only})`) : from;
    const expected = await this.count(`SELECT 1 AS one FROM ${target} WHERE ${match.among(chosen)}`);
    const settings = this.unfilled.map(({ name }) => `${quoteName(name)} = bulkhaul_staged.${quoteName(name)}`);
    const condition = only ? `${match.on} AND bulkhaul_staged.${only}` : match.on;
    const sql = `UPDATE ${target} SET ${settings.join(', ')} FROM ${from} WHERE ${condition}`;
    if (expected > 0) reconcile(expected, await session.execute(sql), `${plan.write.into} updated`);
    return expected;
  }

  private match(by: Column[]): Promise<Match> {
    return matchOn(this.publication, this.publication.tables.staging, by);
  }

  private count(select: string): Promise<number> {
    return countOf(this.publication.session, `(${select}) AS counted`);
  }

  private above(value: string): string {
    const { cursor } = this;
    // The cursor's type in the source may be the wider.
    const limit = cursor.type.kind === 'integer' ? value.replace(/\.\d*$/, '') : value;
    return `${quoteName(cursor.name)} > ${this.publication.database.dialect.literal(limit, cursor)}`;
  }
}
