import type { Table } from '../engine/catalog.js';
import type { User } from '../engine/rights.js';
import type { Session } from '../engine/session.js';
import { storageLiteral } from '../engine/storage-types.js';
import type { HostFunction } from '../engine/store.js';
import type { Query } from '../sql/ast.js';
import { type SqlType, typeName, type Value } from '../types/types.js';

/** A compiled expression: DuckDB SQL, and the Vertica type of what it yields. */
export interface Typed {
  sql: string;
  type: SqlType;
  /** Set for a constant. */
  value?: Value | null;
  /** A bare string literal, which takes its type from where it is used. */
  untyped?: boolean;
  origin?: { table: Table; position: number };
}

export interface Output extends Typed {
  name: string;
}

/** A compiled query. Its SQL names the columns `c0`, `c1` and so on. */
export interface Relation {
  sql: string;
  columns: Output[];
  /** True for a bare select list, whose columns' SQL can stand anywhere. */
  singleRow?: boolean;
  /** The table whose rows these are. Its SQL then has the column `write_id` too. */
  table?: Table;
}

export interface NamedQuery {
  name: string;
  columns?: string[];
  query: Query;
  context: Context;
}

export interface Context {
  session: Session;
  /** Whose rights count: inside a view, its owner's. */
  user: User;
  searchPath: string[];
  epoch?: number;
  named: NamedQuery[];
  viewDepth: number;
  /** What meta-functions will do once the statement has compiled. Absent where they are not allowed. */
  effects?: (() => unknown)[];
  /** Gathers the tables that the statement reads. */
  read?: Set<Table>;
  /** At most a first row is read, which the ledger does not count as a scan. */
  unread?: boolean;
  /** Tables are read from their last row to their first. */
  backwards?: boolean;
  nextAlias(): string;
}

export function newContext(session: Session, epoch?: number): Context {
  let aliases = 0;
  return {
    session,
    user: session.user,
    epoch,
    searchPath: session.settings.searchPath,
    named: [],
    viewDepth: 0,
    nextAlias: () => `r${aliases++}`,
  };
}

export const constant = (value: Value | null, type: SqlType): Typed => ({
  sql: storageLiteral(value, type),
  type,
  value,
});

/** Computes in JavaScript: now if the arguments are constant, else row by row. NULL in gives NULL out. */
export function compute(
  { session }: Context,
  name: string,
  args: Typed[],
  result: SqlType,
  run: HostFunction['run'],
): Typed {
  const values = args.map(({ value }) => value);
  if (!values.includes(undefined)) return constant(values.includes(null) ? null : run(...(values as never[])), result);
  const parameters = args.map(({ type }) => type);
  const { zone, intervalUnits } = session.settings;
  const key = [name, zone.name, intervalUnits, ...[result, ...parameters].map(typeName)].join('|');
  return {
    sql: session.database.store.call(
      key,
      { parameters, result, run },
      args.map(({ sql }) => sql),
    ),
    type: result,
  };
}

/** A copy of the settings, since compiled functions outlive the statement and are shared among sessions. */
export const styleOf = ({ session: { settings } }: Context) => ({
  zone: settings.zone,
  intervalUnits: settings.intervalUnits,
});
