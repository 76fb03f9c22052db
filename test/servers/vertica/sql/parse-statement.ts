import type { Dml, LockMode, Merge, Statement } from './ast.js';
import type { Cursor } from './cursor.js';
import { parseAccessControl } from './parse-access.js';
import { parseCopy } from './parse-copy.js';
import { parseDdl } from './parse-ddl.js';
import { parseExpression } from './parse-expression.js';
import {
  atQuery,
  parseAlias,
  parseColumnNames,
  parseEpoch,
  parseFrom,
  parseQuery,
  parseSource,
  parseWhere,
} from './parse-query.js';
import { parseConnect, parseExport, parseExportParquet } from './parse-remote.js';

const LOCK_MODES = { share: 'S', insert: 'I', exclusive: 'X', owner: 'O' } satisfies Record<string, LockMode>;

export function parseStatement(cursor: Cursor): Statement {
  const statement = parseBody(cursor);
  cursor.take('end');
  return statement;
}

function parseBody(cursor: Cursor): Statement {
  if (atQuery(cursor) || cursor.at('(') || cursor.at('at epoch')) {
    return { kind: 'select', epoch: parseEpoch(cursor), query: parseQuery(cursor) };
  }
  if (cursor.accept('copy')) return parseCopy(cursor);
  if (cursor.accept('connect to vertica')) return parseConnect(cursor);
  if (cursor.accept('export to vertica')) return parseExport(cursor);
  if (cursor.accept('export to parquet')) return parseExportParquet(cursor);
  if (cursor.accept('disconnect')) return { kind: 'disconnect', database: cursor.identifier() };
  if (cursor.accept('set')) return parseSet(cursor);
  if (cursor.accept('show')) return { kind: 'show', setting: cursor.take('word').toLowerCase() };
  if (cursor.accept('alter session')) return parseAlterSession(cursor);
  if (cursor.accept('lock')) return parseLock(cursor);
  if (cursor.accept('insert into')) return { kind: 'dml', dml: parseInsert(cursor) };
  if (cursor.accept('update')) return { kind: 'dml', dml: parseUpdate(cursor) };
  if (cursor.accept('merge into')) return { kind: 'dml', dml: parseMerge(cursor) };
  if (cursor.accept('delete from')) {
    return { kind: 'dml', dml: { kind: 'delete', table: cursor.name(), where: parseWhere(cursor) } };
  }
  if (cursor.accept('savepoint')) return { kind: 'savepoint', name: cursor.identifier() };
  if (cursor.accept('release')) return { kind: 'release', name: parseSavepoint(cursor) };
  const word = cursor.acceptAny('begin', 'start transaction', 'commit', 'end', 'rollback', 'abort');
  if (!word) return { kind: 'ddl', ddl: parseAccessControl(cursor) ?? parseDdl(cursor) };
  cursor.acceptAny('work', 'transaction');
  if (word === 'commit' || word === 'end') return { kind: 'commit' };
  if (word === 'rollback' && cursor.accept('to')) return { kind: 'rollbackTo', name: parseSavepoint(cursor) };
  if (word === 'rollback' || word === 'abort') return { kind: 'rollback' };
  cursor.accept('isolation level read committed');
  cursor.accept('read only');
  return { kind: 'begin' };
}

function parseSavepoint(cursor: Cursor): string {
  cursor.accept('savepoint');
  return cursor.identifier();
}

function parseLock(cursor: Cursor): Statement {
  cursor.accept('table');
  const table = cursor.name();
  cursor.expect('in');
  const mode = LOCK_MODES[cursor.expect('share', 'insert', 'exclusive', 'owner')];
  cursor.expect('mode');
  return { kind: 'lock', table, mode, noWait: cursor.accept('nowait') };
}

function parseSet(cursor: Cursor): Statement {
  cursor.accept('session');
  if (cursor.accept('characteristics as transaction isolation level')) {
    const level = cursor.expect('read committed', 'serializable').toUpperCase();
    return { kind: 'set', setting: 'transaction_isolation', values: [level] };
  }
  if (cursor.acceptAny('locale to', 'locale'))
    return { kind: 'set', setting: 'locale', values: [cursor.take('string')] };
  const setting = cursor.accept('time zone') ? 'timezone' : cursor.take('word').toLowerCase();
  cursor.acceptAny('to', '=');
  const values = cursor.list(() => (cursor.peek().kind === 'string' ? cursor.take('string') : cursor.label()));
  return { kind: 'set', setting, values };
}

function parseAlterSession(cursor: Cursor): Statement {
  const clears = cursor.expect('set', 'clear') === 'clear';
  cursor.accept('parameter');
  const parameters = cursor.list((): [string, string?] => {
    const name = cursor.identifier();
    if (clears) return [name];
    cursor.expect('=');
    return [name, cursor.take(cursor.peek().kind === 'number' ? 'number' : 'string')];
  });
  return { kind: 'alterSession', parameters };
}

function parseInsert(cursor: Cursor): Dml {
  const table = cursor.name();
  const columns = parseColumnNames(cursor);
  if (!cursor.accept('values'))
    return { kind: 'insertQuery', table, columns, epoch: parseEpoch(cursor), query: parseQuery(cursor) };
  const value = () => cursor.acceptAny('default') ?? parseExpression(cursor);
  return {
    kind: 'insertValues',
    table,
    columns,
    rows: cursor.list(() => cursor.parenthesized(() => cursor.list(value))),
  };
}

function parseAssignments(cursor: Cursor) {
  cursor.expect('set');
  return cursor.list(() => {
    const column = cursor.identifier();
    cursor.expect('=');
    return { column, value: parseExpression(cursor) };
  });
}

function parseUpdate(cursor: Cursor): Dml {
  const table = cursor.name();
  const alias = cursor.at('set') ? undefined : parseAlias(cursor);
  const set = parseAssignments(cursor);
  return { kind: 'update', table, alias, set, from: parseFrom(cursor), where: parseWhere(cursor) };
}

function parseMerge(cursor: Cursor): Merge {
  const [table, alias] = [cursor.name(), parseAlias(cursor)];
  cursor.expect('using');
  const source = parseSource(cursor);
  cursor.expect('on');
  const merge: Merge = { kind: 'merge', table, alias, source, on: parseExpression(cursor) };
  if (cursor.accept('when matched then update')) merge.set = parseAssignments(cursor);
  if (cursor.accept('when not matched then insert')) {
    const columns = parseColumnNames(cursor);
    cursor.expect('values');
    merge.insert = { columns, values: cursor.parenthesized(() => cursor.list(() => parseExpression(cursor))) };
  }
  if (!merge.set && !merge.insert) throw cursor.error();
  return merge;
}
