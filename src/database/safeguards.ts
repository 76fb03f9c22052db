// What a database knows of a table beyond its columns, by which a publish could do more or less than it says.
import type { Column } from '../core/columns.js';
import type { QualifiedName, TableName } from '../spi/plan.js';
import type { Session } from '../spi/session.js';
import type { Table } from './table.js';

/** An UPDATE or DELETE that is about to run. */
export interface Touch {
  /** What follows FROM in a query for the target's rows that it changes. */
  rows: string;
  /** Of an UPDATE: the new value of each column that it sets. */
  values?: Map<string, string>;
}

/** The keys and child tables through which a statement on a table can change other rows. */
export interface Ties {
  /** Whether deleting some of the table's rows can change others of them. */
  toItself: boolean;
  /** Says how the statement would reach further, if it would. */
  reach(touch: Touch): Promise<string | undefined>;
}

/** Gives a column its values where an INSERT does not. */
export interface Sequence {
  column: Column;
  /** Moves it past the values that are given as the least and the greatest. Says what to run where it may not. */
  advance(least: bigint, greatest: bigint): Promise<string | undefined>;
}

export interface Safeguards<S extends Session = Session> {
  /** Throws where the server takes no writes at all. */
  checkWritable?(session: S): Promise<void>;
  /** Throws where deleting the table's rows would reach into other tables. */
  checkReplace?(session: S, table: TableName): Promise<void>;
  /** The columns that can hold two spellings equal, each with the COLLATE clause that makes staging do the same. */
  collations?(session: S, table: QualifiedName): Promise<Map<string, string>>;
  /** A value of one of those columns, as text that equals only its own spelling. */
  spelling?(value: string): string;
  /** What must follow a column's new type, so that it keeps all else. Undefined where nothing can. */
  retyping?(session: S, table: QualifiedName, column: Column, declared: string): Promise<string | undefined>;
  /** What kind of table it is, if rows that are loaded into it would not stay there. */
  keepsNoRows?(session: S, table: Table): Promise<string | undefined>;
  /** Whether a policy may keep some of the table's rows from this user. */
  hidesRows?(session: S, table: QualifiedName): Promise<boolean>;
  ties?(session: S, table: QualifiedName): Promise<Ties>;
  sequences?(session: S, table: QualifiedName & Pick<Table, 'known'>, among: Column[]): Promise<Sequence[]>;
  /** What comes before TABLE for one that will be dropped soon. It stays with the table through a rename. */
  shortLived?: string;
  /** What keeps a table that is being created from the rights that its schema gives. */
  privateClause?: string;
  /** Where no clause can: takes those rights back from a work table that is still empty. A new target is not given. */
  conceal?(session: S, table: QualifiedName, target: QualifiedName | undefined): Promise<void>;
}

/** A policy on a table's rows, or on one of its columns. */
export interface Policy {
  table: string;
  column?: string | undefined;
}

export interface Findings {
  policies: Policy[];
  /** What the queries read, but the user may not look into. */
  unseen: string[];
}

export interface RowSecurity<S extends Session = Session> {
  /** Where the server applies policies in silence: those that bear on these queries. */
  find?(session: S, queries: string[]): Promise<Findings>;
  /** Where it can refuse by itself: has it do so for work in an open transaction of the target's. */
  refusing?<T>(session: Session, work: () => Promise<T>): Promise<T>;
}
