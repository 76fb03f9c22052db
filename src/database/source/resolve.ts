// From what the user typed to the rows that it means.

import { selectColumns } from '../../core/column-names.js';
import type { Column } from '../../core/columns.js';
import { sourceError, usageError } from '../../core/errors.js';
import type { TableName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { withGivenTypes } from '../../values/given-types.js';
import { exists } from '../../values/times.js';
import { findTable } from '../catalogue.js';
import type { SourceDatabase } from '../database.js';
import type { TableOptions } from '../options.js';
import { derivations, describeDerived, withDerived } from '../sql/derived.js';
import { parseTableName, quoteTable, showTable } from '../sql/quoting.js';
import { type Selection, select, subquery } from '../sql/selection.js';
import { fragment, hasClause, plainTable } from '../sql/user-sql.js';
import type { Table } from '../table.js';
import { withoutChildren } from './exclusion.js';
import { type Reader, sortedRows } from './reader.js';
import { onlyKey, parseKeys, type SplitKey } from './split/survey.js';
import { checkValueKey, collectValues, isAmong } from './split/values.js';

export interface Resolved {
  selection: Selection;
  /** The table or view of `--table`, or the one that a plain query picks from. */
  table: Table | undefined;
  /** The columns that are copied, derived ones included. */
  columns: Column[];
  keys: SplitKey[] | undefined;
  /** The values that the read is limited to, with their type. */
  values?: { column: Column; list: (string | null)[] };
  /** The query that gave them. */
  valuesQuery?: string;
}

/** The table whose own rows are read. Undefined for a view or a query. */
export const storedTable = ({ table, selection }: Resolved) =>
  table && !table.isView && !selection.query ? table : undefined;

async function requireTable(database: SourceDatabase, session: Session, name: TableName, flag: string): Promise<Table> {
  const table = await findTable(database, session, name, true);
  if (table) return table;
  const others = (await (database.namesakes?.(session, name.name) ?? database.findTables(session, name.name))).map(
    showTable,
  );
  throw sourceError(
    'table_not_found',
    `${database.shown} has no table or view ${showTable(name)}`,
    others.length > 0 ? `Try ${others.join(' or ')}` : `Check ${flag}, and the user's rights`,
  );
}

/** Checks the options at once, and gives the function that looks them up in the database. */
export function selectionResolver(database: SourceDatabase, options: TableOptions) {
  const { dialect } = database;
  const where = options.where && fragment(options.where, '--where', dialect);
  if (options.table) {
    const name = parseTableName(options.table, '--table', !!database.inNamespace);
    return async (session: Session): Promise<Pick<Resolved, 'selection' | 'table'>> => {
      const table = await requireTable(database, session, name, '--table');
      const columns = table.columns.map(({ fill: _, ...column }) => column);
      const own =
        options.exclude && withoutChildren((await database.descents?.(session)) ?? [], table, options.exclude);
      return { table, selection: { dialect, where, own, from: quoteTable(table, dialect.quote), columns } };
    };
  }
  if (!options.sql)
    throw usageError(`No table or query was given to read from ${database.shown}`, 'Give --table or --sql');
  const query = fragment(options.sql, '--sql', dialect);
  const from = subquery(dialect.keepOrder && hasClause(query, 'order', dialect) ? dialect.keepOrder(query) : query);
  return async (session: Session): Promise<Pick<Resolved, 'selection' | 'table'>> => {
    const columns = await database.describeQuery(session, query);
    const folded = columns.map(({ name }) => name.toLowerCase());
    const twin = dialect.ignoresCase && columns.find(({ name }, at) => folded.indexOf(name.toLowerCase()) !== at);
    if (twin)
      throw usageError(`To ${dialect.name}, two columns are named "${twin.name}"`, 'Give each a name of its own');
    const plain = plainTable(query, dialect);
    const name = plain ? parseTableName(plain, '--sql', true) : undefined;
    // Elsewhere the first of three parts is a database, which may be another.
    const known = name && (!name.namespaces || database.inNamespace);
    const table = known ? await findTable(database, session, name, false) : undefined;
    return { table, selection: { dialect, where, query, from, columns } };
  };
}

/** The query of `--values-from` or `--values-sql`. */
async function valuesQuery(
  database: SourceDatabase,
  session: Session,
  options: TableOptions,
): Promise<string | undefined> {
  const { dialect } = database;
  if (options.valuesSql) return fragment(options.valuesSql, '--values-sql', dialect);
  const [, name, expression = ''] = /^((?:"[^"]*"|[^":])+):(.*)$/s.exec(options.valuesFrom ?? '') ?? [];
  if (!name) return undefined;
  const wanted = parseTableName(name, '--values-from', !!database.inNamespace);
  const table = await requireTable(database, session, wanted, '--values-from');
  const from = quoteTable(table, dialect.quote);
  const keys = await parseKeys(
    [expression],
    { dialect, from, columns: table.columns },
    (query) => database.describeQuery(session, query),
    '--values-from',
  );
  return `SELECT ${onlyKey(keys, 'values').sql} AS given_value FROM ${from}`;
}

export async function resolveSelection(reader: Reader, options: TableOptions): Promise<Resolved> {
  const { database } = reader;
  const resolver = selectionResolver(database, options);
  const expressions = derivations(options, database.dialect);
  const { given, ...resolved } = await reader.ask(async (session) => {
    const describe = (query: string) => database.describeQuery(session, query);
    const found = await resolver(session);
    const derived = await describeDerived(expressions, found.selection, describe);
    const columns = selectColumns(withGivenTypes(withDerived(found.selection.columns, derived), options), options);
    found.selection.derived = expressions;
    const keys = options.splitBy && (await parseKeys(options.splitBy, found.selection, describe, '--split-by'));
    const sliced = options.mode.replaces === 'slice' && !options.where;
    // With no list and no --where, the slice is made of the values that the source has.
    const own = sliced && keys ? select(found.selection, `${onlyKey(keys, 'values').sql} AS given_value`) : undefined;
    const query = (await valuesQuery(database, session, options)) ?? own;
    return { ...found, columns, keys, given: query && { query, columns: await describe(query) } };
  });
  if (!given) return resolved;
  const { dialect } = database;
  if (given.columns.length !== 1) throw usageError('--values-sql must give one column');
  const column = given.columns[0] as Column;
  checkValueKey(column, 'The list of values');
  const distinct = `SELECT DISTINCT ${dialect.quote(column.name)} FROM ${subquery(given.query)}`;
  const list = { dialect, query: given.query, from: subquery(given.query), columns: [column] };
  const rows = sortedRows(dialect, distinct, [column], (sql) => reader.readFirst(list, sql));
  const values = await collectValues(rows, 'The list of values');
  const [odd] = values.find(([value]) => column.invalid && value && !exists(value, column.type)) ?? [];
  if (odd)
    throw usageError(
      `The list of values holds ${odd}, which is not a valid date or time and so matches no row`,
      'Use --split range',
    );
  const filter = isAmong(onlyKey(resolved.keys ?? [], 'values'), values, column, dialect);
  return {
    ...resolved,
    selection: { ...resolved.selection, filter },
    valuesQuery: given.query,
    values: { column, list: values.map(([value = null]) => value) },
  };
}
