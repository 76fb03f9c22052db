import type { Column } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import type { OptionSet } from './option.js';
import type { Changes } from './report.js';

/** A row is current while its `closed` is NULL. */
export interface Lifespan<Of> {
  /** Present where a key has a row for each of its versions. */
  opened?: Of | undefined;
  closed: Of;
}

/**
 * How staged rows become the target's. `Publish` and `Table` are what a SQL target hands over, which the engine never
 * sees. The traits tell sources and targets what to prepare, so that none of them tests a mode's name.
 */
export interface Mode<Publish = unknown, Table = unknown> {
  /** The value of `--mode`. The target's log stores it, so it must not change. */
  name: string;
  /** Those that it takes. One that only other modes list is refused. */
  options?: OptionSet;
  /** It adds rows. One that does not needs a table that exists, and may leave out any of its columns. */
  inserts?: boolean;
  /** It gives rows that the target has new values, by their key. */
  updates?: boolean;
  /** It adds rows beside the target's and looks for none of those, unless a cursor makes it read some again. */
  appends?: boolean;
  /** It deletes the target's rows, all of them or the slice that was read, before it adds the source's. */
  replaces?: 'all' | 'slice';
  /** Afterwards the target holds the source's rows and no others. A file takes only such modes. */
  whole?: boolean;
  /**
   * What a database may do in place of `publish`, where it has such a way: take the staged rows' `storage` as it is,
   * in place of what the mode replaces, or run one `merge`.
   */
  shortcut?: 'storage' | 'merge';
  /** Only the key's columns are staged. */
  keysAlone?: boolean;
  /** Where it keeps the rows that are gone: the columns in which it notes their times. */
  lifespan?(options: Readonly<Record<string, unknown>>): Lifespan<string> | undefined;
  /** Called as the options are parsed, before anything connects. Throws for any that would lose or double rows. */
  check?(options: Readonly<Record<string, unknown>>): void;
  /** Called as the load is planned, with the columns of both sides. Throws where its options name others. */
  checkColumns?(
    columns: { from: Column[]; to: Column[]; key: number[] },
    options: Readonly<Record<string, unknown>>,
  ): void;
  /** Called as the load is planned, if its table exists. Throws where the mode must not touch it. Writes nothing. */
  checkTable?(table: Table): Promise<void>;
  /**
   * Called once every chunk is staged and counted, if the table exists: a new one is published by a rename. It runs in
   * a transaction that it must leave open, and throws unless each statement changed the rows that it should.
   */
  publish(publish: Publish): Promise<Changes>;
}

/** For the `check` of a mode that finds rows by their key. */
export function requireKey(name: string, { key, changes }: { key?: unknown; changes?: unknown }): void {
  // The changes of a table go by its own key.
  if (!key && !changes) throw usageError(`--mode ${name} needs a key`, 'Name its columns with --key');
}

/** For the modes that take `--soft-delete`. */
export const softly: NonNullable<Mode['lifespan']> = ({ softDelete }) =>
  softDelete ? { closed: '_deleted_at' } : undefined;
