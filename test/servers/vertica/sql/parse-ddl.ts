import { INT } from '../types/types.js';
import type { ColumnDefinition, Constraints, CreateProjection, CreateTable, Ddl, Layout } from './ast.js';
import type { Cursor } from './cursor.js';
import { parseArithmetic, parseExpression } from './parse-expression.js';
import { parseColumnNames, parseEpoch, parseQuery } from './parse-query.js';
import { parseType } from './parse-type.js';

export function parseDdl(cursor: Cursor): Ddl {
  if (cursor.accept('truncate table')) return { kind: 'truncate', table: cursor.name() };
  if (cursor.accept('alter table')) return parseAlter(cursor);
  if (cursor.accept('comment on')) return parseComment(cursor);
  if (cursor.accept('create projection')) return parseProjection(cursor);
  if (cursor.accept('alter projection')) {
    const name = cursor.name();
    cursor.expect('rename to');
    return { kind: 'renameProjection', name, to: cursor.identifier() };
  }
  if (cursor.accept('alter view')) {
    const [table, inherits] = [cursor.name(), parseInheritance(cursor)];
    if (inherits === undefined) throw cursor.error();
    return { kind: 'setInheritance', table, inherits };
  }
  if (cursor.expect('create', 'drop') === 'drop') {
    return {
      kind: 'drop',
      what: cursor.expect('table', 'view', 'schema'),
      ifExists: cursor.accept('if exists'),
      names: cursor.list(() => cursor.name()),
      cascade: cursor.acceptAny('cascade', 'restrict') === 'cascade',
    };
  }
  if (cursor.acceptAny('flex table', 'flexible table')) return parseCreateTable(cursor, true);
  if (cursor.accept('namespace')) return { kind: 'createNamespace', name: cursor.identifier() };
  if (cursor.acceptAny('global temporary table', 'global temp table')) {
    const table = parseCreateTable(cursor);
    const kept = cursor.acceptAny('on commit preserve rows', 'on commit delete rows') === 'on commit preserve rows';
    return { ...table, temporary: kept ? 'session' : 'transaction' };
  }
  if (cursor.accept('external table')) {
    const table = parseCreateTable(cursor);
    cursor.expect('as');
    const [, external] = cursor.spelled(() => [cursor.expect('copy from'), cursor.take('string')]);
    return { ...table, external };
  }
  const what = cursor.expect('table', 'schema', 'view', 'or replace view');
  if (what === 'table') return parseCreateTable(cursor);
  if (what === 'schema') {
    const [ifNotExists, name] = [cursor.accept('if not exists'), cursor.name()];
    return { kind: 'createSchema', ifNotExists, name, inherited: cursor.accept('default') && parseInheritance(cursor) };
  }
  const name = cursor.name();
  const columns = parseColumnNames(cursor);
  cursor.expect('as');
  const [query, text] = cursor.spelled(() => parseQuery(cursor));
  return { kind: 'createView', name, replace: what !== 'view', columns, query, text };
}

function parseInheritance(cursor: Cursor): boolean | undefined {
  const choice = cursor.acceptAny('include', 'exclude');
  if (choice) cursor.expect('schema privileges', 'privileges');
  return choice && choice === 'include';
}

function parseAlter(cursor: Cursor): Ddl {
  const tables = cursor.list(() => cursor.name());
  if (cursor.accept('rename to')) return { kind: 'rename', tables, to: cursor.list(() => cursor.identifier()) };
  const [table] = tables;
  if (!table || tables.length > 1) throw cursor.error();
  if (cursor.accept('alter constraint')) {
    const name = cursor.identifier();
    return { kind: 'alterKey', table, name, enabled: cursor.expect('enabled', 'disabled') === 'enabled' };
  }
  if (cursor.accept('alter column')) {
    const column = cursor.identifier();
    if (cursor.accept('set default')) return { kind: 'setDefault', table, column, value: parseDefault(cursor) };
    cursor.expect('set data type');
    return { kind: 'alterType', table, column, type: parseType(cursor) };
  }
  if (cursor.accept('set schema')) return { kind: 'setSchema', table, schema: cursor.name() };
  if (cursor.accept('owner to')) return { kind: 'setOwner', table, owner: cursor.identifier() };
  const inherits = parseInheritance(cursor);
  if (inherits !== undefined) return { kind: 'setInheritance', table, inherits };
  cursor.expect('add');
  const constraints = noConstraints();
  if (parseConstraint(cursor, constraints)) return { kind: 'addConstraint', table, ...constraints };
  cursor.accept('column');
  return { kind: 'addColumn', table, ifNotExists: cursor.accept('if not exists'), column: parseColumn(cursor) };
}

function parseComment(cursor: Cursor): Ddl {
  const what = cursor.expect('table', 'column');
  const parts = [cursor.identifier()];
  while (cursor.accept('.')) parts.push(cursor.label());
  const column = what === 'column' ? parts.pop() : undefined;
  const [name, schema, database] = parts.reverse();
  if (name === undefined) throw cursor.error();
  cursor.expect('is');
  return { kind: 'comment', table: { name, schema, database }, column, text: cursor.take('string') };
}

const parseColumnOf = (cursor: Cursor) => cursor.name().name;

/** Only one that selects plain columns, under their own names. */
function parseProjection(cursor: Cursor): CreateProjection {
  const [[name, columns], head] = cursor.spelled(
    () =>
      [
        cursor.name(),
        cursor.parenthesized(() => cursor.list(() => ({ name: cursor.identifier(), encoding: parseEncoding(cursor) }))),
      ] as const,
  );
  cursor.expect('as select');
  const selected = cursor.list(() => parseColumnOf(cursor));
  if (selected.length !== columns.length) throw cursor.error();
  cursor.expect('from');
  const table = cursor.name();
  const { orderBy, segmentation, partition } = parseLayout(cursor);
  if (partition) throw cursor.error();
  return {
    kind: 'createProjection',
    ...{ name, table, orderBy, segmentation },
    columns: columns.map(({ encoding }, at) => ({ name: selected[at] as string, encoding })),
    origin: /createtype\((\w)\)/.exec(head)?.[1],
  };
}

const parseEncoding = (cursor: Cursor) => (cursor.accept('encoding') ? cursor.take('word').toUpperCase() : undefined);

const noConstraints = (): Constraints => ({ keys: [], checks: [], foreignKeys: [] });

function parseDefault(cursor: Cursor): ColumnDefinition['default'] {
  const [expression, text] = cursor.spelled(() => parseArithmetic(cursor));
  return { expression, text };
}

function parseCreateTable(cursor: Cursor, flex = false): CreateTable {
  const ifNotExists = cursor.accept('if not exists');
  const name = cursor.name();
  if (flex && cursor.at('like')) throw cursor.error();
  const beforeQuery = parseInheritance(cursor);
  if (beforeQuery !== undefined && !cursor.at('as')) throw cursor.error();
  const source: CreateTable['source'] =
    flex && cursor.accept('( )') ? { kind: 'columns', columns: [], ...noConstraints() } : parseTableSource(cursor);
  const layout = parseLayout(cursor);
  const inherits = source.kind === 'query' ? beforeQuery : parseInheritance(cursor);
  return { kind: 'createTable', ifNotExists, name, flex, source, layout, inherits };
}

function parseTableSource(cursor: Cursor): CreateTable['source'] {
  if (cursor.accept('like')) {
    const table = cursor.name();
    const choice = cursor.acceptAny('including projections', 'excluding projections');
    return { kind: 'like', table, projections: choice === 'including projections' };
  }
  if (cursor.at('as') || [',', ')'].includes(cursor.key(2))) {
    const columns = parseColumnNames(cursor);
    cursor.expect('as');
    return { kind: 'query', columns, epoch: parseEpoch(cursor), query: parseQuery(cursor) };
  }
  const columns: ColumnDefinition[] = [];
  const constraints = noConstraints();
  cursor.parenthesized(() =>
    cursor.list(() => parseConstraint(cursor, constraints) || columns.push(parseColumn(cursor, constraints))),
  );
  return { kind: 'columns', columns, ...constraints };
}

/** Adds the one at the cursor, if there is one. */
function parseConstraint(cursor: Cursor, { keys, checks, foreignKeys }: Constraints, column?: string): boolean {
  const name = cursor.accept('constraint') ? cursor.identifier() : undefined;
  const kinds = ['primary key', 'unique', 'check', column === undefined ? 'foreign key' : 'references'];
  const kind = name ? cursor.expect(...kinds) : cursor.acceptAny(...kinds);
  if (!kind) return false;
  const state = () => cursor.acceptAny('enabled', 'disabled');
  if (kind === 'check') {
    const expression = cursor.parenthesized(() => parseExpression(cursor));
    checks.push({ name, expression, enabled: state() !== 'disabled' });
    return true;
  }
  const columns = column === undefined ? cursor.identifiers() : [column];
  if (kind === 'foreign key') cursor.expect('references');
  if (kind === 'foreign key' || kind === 'references') {
    foreignKeys.push({ name, columns, parent: cursor.name(), parentColumns: parseColumnNames(cursor) });
  } else keys.push({ name, primary: kind === 'primary key', columns, enabled: state() === 'enabled' });
  return true;
}

function parseIdentity(cursor: Cursor): ColumnDefinition['identity'] {
  if (!cursor.acceptAny('identity', 'auto_increment')) return undefined;
  const numbers = cursor.at('(') ? cursor.parenthesized(() => cursor.list(() => cursor.integer())) : [];
  // A single number is the size of the cache, not the start.
  const [start = 1, step = 1] = numbers.length > 1 ? numbers : [];
  return { start, step };
}

/** Without `constraints` to add to, one on the column is a syntax error. */
function parseColumn(cursor: Cursor, constraints?: Constraints): ColumnDefinition {
  const name = cursor.identifier();
  const identity = parseIdentity(cursor);
  const column: ColumnDefinition = {
    name,
    identity,
    type: identity ? INT : parseType(cursor),
    notNull: Boolean(identity),
  };
  for (;;) {
    if (constraints && parseConstraint(cursor, constraints, name)) continue;
    if (cursor.accept('not null')) column.notNull = true;
    else if (cursor.at('encoding')) column.encoding = parseEncoding(cursor);
    else if (cursor.accept('default')) column.default = parseDefault(cursor);
    else if (!cursor.accept('null')) return column;
  }
}

function parseLayout(cursor: Cursor): Layout {
  const layout: Layout = {};

  if (cursor.accept('order by')) layout.orderBy = cursor.list(() => parseColumnOf(cursor));
  if (cursor.accept('segmented by')) layout.segmentation = parseExpression(cursor);
  else if (cursor.accept('unsegmented')) layout.segmentation = false;
  if (layout.segmentation !== undefined) cursor.expect('all nodes');
  if (cursor.accept('ksafe') && cursor.peek().kind === 'number') cursor.integer();
  if (cursor.accept('partition by')) layout.partition = parseExpression(cursor);
  if (layout.partition && cursor.accept('group by')) layout.partitionGroup = parseExpression(cursor);
  return layout;
}
