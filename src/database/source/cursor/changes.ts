// `--changes`: the rows that have committed since the last load, by the stamps that the source itself gives them.

import { positionsOf, renameColumns } from '../../../core/column-names.js';
import type { Increment, Mark, Position, Start, StoredCursor } from '../../../spi/cursor.js';
import type { Session } from '../../../spi/session.js';
import type { TargetHistory } from '../../../spi/source.js';
import { type SourceDatabase, withSession } from '../../database.js';
import type { TableOptions } from '../../options.js';
import { nameList } from '../../sql/quoting.js';
import { selectRows, subquery } from '../../sql/selection.js';
import { tokenize, unstableWord } from '../../sql/user-sql.js';
import type { Table } from '../../table.js';
import { sourceKeyOf } from '../outline.js';
import type { Reader } from '../reader.js';
import { type Resolved, storedTable } from '../resolve.js';
import type { Stamps } from './commits.js';
import { originOf } from './origin.js';
import { ownLoads, whyNotOwn } from './stored-cursors.js';

/** Stands where a cursor has its column's name. Under other shaping, rows that have not changed would load otherwise. */
const byStamps = ({ derive, fillNulls, softDelete, type }: TableOptions & { fillNulls?: unknown }) => ({
  changes: true,
  derive,
  fillNulls,
  softDelete,
  type,
});

const rewrites = ({ changes }: StoredCursor) => !changes || changes.rowsUpdated + changes.rowsDeleted > 0;

export class ChangeSource {
  private readonly database: SourceDatabase;
  /** Absent for a view or a query. */
  private readonly table: Table | undefined;

  constructor(
    private readonly reader: Reader,
    private readonly resolved: Resolved,
    private readonly options: TableOptions,
  ) {
    this.database = reader.database;
    this.table = storedTable(resolved);
  }

  position(): Promise<Position> {
    const { database, table } = this;
    const { stamps } = database.commits;
    return withSession(database, this.reader.signal, async (session) => {
      const taken = table && (await stamps?.take(session, table));
      const surveyed = table && taken?.stamp ? await stamps?.survey?.(session, table, taken.stamp) : undefined;
      const account = await database.commits.account(session);
      const origin = originOf(account, this.resolved, this.options, byStamps(this.options));
      return { mark: { origin, at: account.now, ...taken, ...surveyed }, newest: undefined, highest: undefined };
    });
  }

  /** Gives the increment, and the source's condition for its rows unless they are all of them. */
  async plan(
    history: TargetHistory | undefined,
    start: Start,
  ): Promise<{ increment: Increment; filter: string | undefined }> {
    const { mark } = start.position ?? (await this.position());
    const everything = (why: string, told: boolean) => {
      const unused = told ? `--changes reads every row, because ${why}.` : undefined;
      return {
        increment: { rule: 'everything', reason: `every row, because ${why}`, unused, mark } as const,
        filter: undefined,
      };
    };
    const never = this.whyNever(mark);
    if (never) return everything(never, true);
    if (this.options.fullReload) return everything('--full-reload was given', false);
    if (start.everything) return everything(start.everything, true);
    const [publishes = [], reader] = [history?.publishes, { cursorKey: start.cursorKey, origin: mark.origin }];
    const own = ownLoads(publishes, reader);
    // Rows that a load rejected are read again until one loads them.
    const whole = own.findLast(({ retry }) => !retry);
    const last = whole?.mark;
    if (!whole || !last?.stamp) {
      const other =
        own.length === 0 &&
        whyNotOwn(
          publishes.map((load) => (load.mark?.stamp ? { ...load, cursor: '' } : load)),
          reader,
          '--where, --mode, --derive, --fill-nulls, --type or --soft-delete',
        );
      return other
        ? everything(`the last load does not count: ${other}`, true)
        : everything('there is no complete earlier load to continue from', false);
    }
    if (publishes.slice(publishes.indexOf(whole)).some((load) => !own.includes(load) && rewrites(load)))
      return everything("another load has changed the target's rows since the last --changes load", true);
    const found = await this.since(last, mark);
    if (typeof found !== 'string') return everything(found.doubt, true);
    const reason = `the rows whose ${this.database.commits.stamps?.name} shows a commit since the last load`;
    return { increment: { rule: 'stamps', reason, mark }, filter: found };
  }

  /** Why what is read can change though no row of the table does, or why no row shows when it did. */
  private whyNever({ stamp }: Mark): string | undefined {
    const {
      database: { commits, dialect },
      table,
      options,
    } = this;
    const { where = '', derived = new Map() } = this.resolved.selection;
    if (!commits.stamps) return `rows of ${dialect.name} do not show when they were committed`;
    if (!table) return 'the rows of a view or a query do not show when they were committed';
    if (!stamp) return `the ${commits.stamps.name} of this table's rows cannot be read`;
    if (options.enableRowSecurity) return 'a row security policy may later show rows that have not changed';
    const drifts = (sql: string) =>
      unstableWord(sql, dialect) || tokenize(sql, dialect).some(({ text }) => /^(select|table)$/i.test(text));
    if (drifts(where)) return '--where may later select rows that have not changed';
    return [...derived.values()].some(drifts) ? '--derive depends on more than the row' : undefined;
  }

  private async since(last: Mark, now: Mark): ReturnType<Stamps['changed']> {
    const { database, table } = this;
    // A server that is restored, or that recovers, gives its stamps out again.
    if (last.origin.boot !== now.origin.boot) return { doubt: 'the server has been started again since the last load' };
    if (last.storage !== now.storage) return { doubt: 'the table was truncated, rewritten or made anew' };
    return withSession(database, this.reader.signal, async (session) =>
      (await this.repeatsKey(session, table as Table))
        ? { doubt: 'several rows of the source have one key' }
        : (database.commits.stamps as Stamps).changed(session, table as Table, last, now),
    );
  }

  /** A new row with an old row's key would pass for a change of it. */
  private async repeatsKey(session: Session, table: Table): Promise<boolean> {
    const { columns, selection } = this.resolved;
    const own = await sourceKeyOf(this.database, session, table);
    const given =
      this.options.key && positionsOf(this.options.key, columns, renameColumns(columns, this.options.rename), '--key');
    const key = columns.filter(({ name }, at) => (given ? given.includes(at) : own?.names.includes(name)));
    const isCovered = (name: string) => key.some((column) => column.name === name && !column.derived);
    if (key.length === 0 || (own?.enforced && own.names.every(isCovered))) return false;
    const rows = subquery(selectRows(selection, key));
    return (
      (await session.query(`SELECT 1 FROM ${rows} GROUP BY ${nameList(key)} HAVING COUNT(*) > 1 LIMIT 1`)).length > 0
    );
  }
}
