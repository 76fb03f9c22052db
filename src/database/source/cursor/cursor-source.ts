// The questions that an incremental load asks of its source. None needs a snapshot.

import { setTimeout as sleep } from 'node:timers/promises';
import { renameColumns, requireColumn, splitNames, unquote } from '../../../core/column-names.js';
import { type Column, findNamed } from '../../../core/columns.js';
import { type BulkhaulError, sourceError, usageError } from '../../../core/errors.js';
import { snapshotLost } from '../../../core/guards.js';
import type { Ends, Mark, Position } from '../../../spi/cursor.js';
import type { Options } from '../../../spi/options.js';
import type { Session } from '../../../spi/session.js';
import { type SourceDatabase, withSession } from '../../database.js';
import { type Selection, select } from '../../sql/selection.js';
import type { Table } from '../../table.js';
import { type Reader, sortedRows } from '../reader.js';
import { type Resolved, storedTable } from '../resolve.js';
import { readOnce } from '../snapshot.js';
import { KEY } from '../split/survey.js';
import type { ServerAccount } from './commits.js';
import { EARLIEST_ZONE, UNNAMED } from './late-commits.js';
import { digest, originOf } from './origin.js';
import { canBeCursor, isBelow, isNumeric, readCursor, timeAt } from './values.js';

/** Most transactions end within this, and then the load sees their rows itself. */
const OPEN_PAUSES_MS = [20, 50, 130, 300];
/** They must fit into one entry of the log. */
const MOST_OPEN = 200;

/** Another server may lag behind the one on which the mark was taken, and the rows between would never be read. */
export async function checkSameServer(database: SourceDatabase, { origin }: Mark, signal: AbortSignal): Promise<void> {
  if (!database.severalHosts) return;
  const { boot } = await withSession(database, signal, (session) => database.commits.account(session));
  if (digest(boot) !== origin.boot) throw snapshotLost("another of the address's hosts has answered");
}

export class CursorSource {
  readonly column: Column;
  /** Absent for a view or a query. */
  readonly table: Table | undefined;
  private readonly database: SourceDatabase;
  private readonly signal: AbortSignal;
  private readonly selection: Selection;
  private readonly copied: Column[];
  private keys: Promise<Column[][]> | undefined;

  constructor(
    private readonly reader: Reader,
    private readonly resolved: Resolved,
    private readonly options: Options,
  ) {
    this.database = reader.database;
    this.signal = reader.signal;
    this.selection = { ...resolved.selection, filter: undefined };
    this.table = storedTable(resolved);
    this.copied = resolved.columns.filter(({ derived }) => !derived);
    const name = unquote(options.cursor ?? '');
    if (findNamed(resolved.columns, name)?.derived)
      throw usageError(`The cursor "${name}" is derived, and the source cannot search by it`, 'Compute it in --sql');
    this.column = this.named(name) ?? requireColumn(this.copied, name, '--cursor');
    if (canBeCursor(this.column)) return;
    throw usageError(
      `The cursor "${this.column.name}" is not a whole number, decimal, date or timestamp`,
      'Give --cursor a column of one of those types',
    );
  }

  /** The cursor's column against a value of it. */
  compare(operator: string, value: string): string {
    const { dialect } = this.selection;
    return `${dialect.quote(this.column.name)} ${operator} ${dialect.literal(value, this.column)}`;
  }

  /**
   * The order matters. A transaction that holds a value below the highest began before that was read, so it is
   * among those open afterwards or has ended. `stored` only spares the source a search of its older rows.
   */
  position(stored: string | undefined): Promise<Position> {
    const { database, table, column } = this;
    const likely = stored && readCursor(stored, column);
    return withSession(database, this.signal, async (session) => {
      const stamped = table && (await database.commits.stamps?.take(session, table));
      const upTo = async (...limit: string[]) =>
        (likely && (await this.extreme('MAX', [...limit, this.compare('>=', likely)]))) || this.extreme('MAX', limit);
      const newest = await upTo();
      const account = await database.commits.account(session);
      const clock = isNumeric(column) ? undefined : timeAt(this.earliestNow(account, !!stamped), column);
      const highest = newest && clock && isBelow(clock, newest) ? await upTo(this.compare('<=', clock)) : newest;
      if (highest && /infinity|nan/i.test(highest)) throw endless(column, highest);
      const open = await this.stillOpen(session, stamped ? [] : OPEN_PAUSES_MS);
      const mark: Mark = {
        origin: originOf(account, this.resolved, this.options, column.name),
        at: account.now,
        open,
        ...stamped,
      };
      return { mark: { ...mark, ends: await this.ends(highest) }, newest, highest };
    });
  }

  /** MySQL's zero date and PostgreSQL's -infinity are below every cursor, and so are no value for one. */
  async extreme(aggregate: 'MIN' | 'MAX', conditions: string[]): Promise<string | undefined> {
    const { selection, database, signal } = this;
    const { dialect } = selection;
    const list = `${aggregate}(${dialect.quote(this.column.name)}) AS ${dialect.quote(KEY)}`;
    const columns = [{ ...this.column, name: KEY }];
    const read = (sql: string) => readOnce(database, sql, columns, signal);
    let found: string | undefined;
    for await (const [value] of sortedRows(dialect, select(selection, list, conditions.join(' AND ')), columns, read))
      found = value ?? undefined;
    return aggregate === 'MAX' && /^(0000|-infinity)/.test(found ?? '') ? undefined : found;
  }

  /** A key of the source's own whose columns are all copied and never NULL. Under `--key`, one that lies within it. */
  async uniqueKey(): Promise<Column[] | undefined> {
    const given = this.givenKey();
    return (await this.uniqueKeys()).find((key) => !given || key.every((column) => given.includes(column)));
  }

  /** Of the rows that were at the table's ends, whether each is as it was. Absent for one that is gone. */
  async sameEnds({ columns, rows }: Ends): Promise<(boolean | undefined)[]> {
    if (columns !== this.columnsDigest()) return [];
    const same: (boolean | undefined)[] = [];
    for (const [value, was] of rows) {
      const now = await this.rowDigest(value);
      same.push(now === undefined ? undefined : now === was);
    }
    return same;
  }

  /** Takes a column's name in the target, or else in the source. */
  private named(name: string): Column | undefined {
    const { columns } = this.resolved;
    const renamed = renameColumns(columns, this.options.rename);
    const found = columns[renamed.indexOf(findNamed(renamed, name) as Column)] ?? findNamed(columns, name);
    return found?.derived ? undefined : found;
  }

  private givenKey(): (Column | undefined)[] | undefined {
    return this.options.key && splitNames(this.options.key, this.copied).map((name) => this.named(name));
  }

  private uniqueKeys(): Promise<Column[][]> {
    const { database, table, copied } = this;
    const { uniqueKeys } = database.commits;
    if (!table || !uniqueKeys) return Promise.resolve([]);
    this.keys ??= withSession(database, this.signal, async (session) =>
      (await uniqueKeys(session, table))
        .map((names) => names.map((name) => copied.find((column) => column.name === name)))
        .filter((key): key is Column[] => key.every((column) => column && !column.nullable)),
    );
    return this.keys;
  }

  /**
   * Values without a zone may be in the server's time or in UTC, so they are held to the earlier. Where the server
   * does not tell its zone and no stamp would find the rows, that is the earliest in the world.
   */
  private earliestNow({ now, offset }: ServerAccount, stamped: boolean): number {
    if (this.column.type.kind === 'timestamptz') return now;
    return now + Math.min(offset ?? (stamped ? 0 : -EARLIEST_ZONE), 0) * 1000;
  }

  private async stillOpen(session: Session, pauses: number[]): Promise<string[] | undefined> {
    const list = () => this.database.commits.openTransactions?.(session, this.selection);
    let open = await list();
    for (const pause of pauses) {
      if (!open?.length) break;
      await sleep(pause, undefined, { signal: this.signal });
      const now = await list();
      // One of ours may have lost its name without ending.
      open = now?.includes(UNNAMED)
        ? [UNNAMED]
        : now && open.filter((id) => (id === UNNAMED ? now.length > 0 : now.includes(id)));
    }
    return open && open.length > MOST_OPEN ? [UNNAMED] : open;
  }

  /** Only where the cursor is a number that names a row. */
  private async ends(highest: string | undefined): Promise<Ends | undefined> {
    if (!highest || !this.table || !isNumeric(this.column)) return undefined;
    const keys = [this.givenKey() ?? [], ...(await this.uniqueKeys())];
    if (!keys.some((key) => key.length === 1 && key[0] === this.column)) return undefined;
    const rows: Ends['rows'] = [];
    for (const value of new Set([(await this.extreme('MIN', [])) ?? highest, highest])) {
      const found = await this.rowDigest(value);
      if (found) rows.push([value, found]);
    }
    return { columns: this.columnsDigest(), rows };
  }

  private columnsDigest(): string {
    return digest(this.copied.map(({ name, declared }) => [name, declared]));
  }

  /** Too short to give the row away to a reader of the log. */
  private async rowDigest(value: string): Promise<string | undefined> {
    const { database, selection, copied } = this;
    const row = select(
      { ...selection, where: undefined },
      selection.dialect.selectList(copied),
      this.compare('=', value),
    );
    const pieces = await this.reader.ask(async (session) => {
      const read: Buffer[] = [];
      for await (const { bytes, rejects = [] } of database.stream(session, `${row} LIMIT 1`, copied))
        read.push(Buffer.from(bytes), ...rejects.map(({ record }) => record));
      return read;
    }, copied);
    return pieces.length > 0 ? digest(Buffer.concat(pieces).toString('latin1')).slice(0, 3) : undefined;
  }
}

function endless({ name }: Column, value: string): BulkhaulError {
  return sourceError(
    'bad_cursor',
    `The cursor "${name}" holds ${value}, so no later row could have a higher value`,
    'Correct that row, or leave it out with --where',
  );
}
