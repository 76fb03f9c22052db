// `--changes`: the rows that have committed since the last load, by the stamps that the source itself gives them.

import type { Increment, Mark, Position, Start } from '../../../spi/cursor.js';
import type { TargetHistory } from '../../../spi/source.js';
import { type SourceDatabase, withSession } from '../../database.js';
import type { TableOptions } from '../../options.js';
import { tokenize, unstableWord } from '../../sql/user-sql.js';
import type { Table } from '../../table.js';
import type { Reader } from '../reader.js';
import type { Resolved } from '../resolve.js';
import type { Stamps } from './commits.js';
import { originOf } from './origin.js';
import { ownLoads, whyNotOwn } from './stored-cursors.js';

/** Stands where a cursor has its column's name. */
const BY_STAMPS = { changes: true };

export class ChangeSource {
  private readonly database: SourceDatabase;
  /** Absent for a view or a query. */
  private readonly table: Table | undefined;

  constructor(
    private readonly reader: Reader,
    private readonly resolved: Resolved,
    private readonly options: TableOptions,
  ) {
    const { table, selection } = resolved;
    this.database = reader.database;
    this.table = table && !table.isView && !selection.query ? table : undefined;
  }

  position(): Promise<Position> {
    const { database, table } = this;
    const { stamps } = database.commits;
    return withSession(database, this.reader.signal, async (session) => {
      const taken = table && (await stamps?.take(session, table));
      const surveyed = table && taken?.stamp ? await stamps?.survey?.(session, table, taken.stamp) : undefined;
      const account = await database.commits.account(session);
      const origin = originOf(account, this.resolved, this.options, BY_STAMPS);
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
    const last = own.findLast(({ retry }) => !retry)?.mark;
    if (!last?.stamp) {
      const other =
        own.length === 0 &&
        whyNotOwn(
          publishes.map((load) => (load.mark?.stamp ? { ...load, cursor: '' } : load)),
          reader,
        );
      return other
        ? everything(`the last load does not count: ${other}`, true)
        : everything('no load has had all of its rows yet', false);
    }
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
    if (options.enableRowSecurity) return 'a policy may come to show rows that have not changed';
    const hasSubquery = (sql: string) => tokenize(sql, dialect).some(({ text }) => /^(select|table)$/i.test(text));
    if (unstableWord(where, dialect) || hasSubquery(where))
      return '--where may come to select rows that have not changed';
    return [...derived.values()].some(hasSubquery) ? '--derive reads other rows' : undefined;
  }

  private async since(last: Mark, now: Mark): ReturnType<Stamps['changed']> {
    const { database, table } = this;
    // A server that is restored, or that recovers, gives its stamps out again.
    if (last.origin.boot !== now.origin.boot) return { doubt: 'the server has been started again since the last load' };
    if (last.storage !== now.storage) return { doubt: 'the table was truncated, rewritten or made anew' };
    return withSession(database, this.reader.signal, (session) =>
      (database.commits.stamps as Stamps).changed(session, table as Table, last, now),
    );
  }
}
