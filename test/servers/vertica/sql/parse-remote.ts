import type { Connect, Export, ExportParquet, Query, RemoteTable, SelectItem } from './ast.js';
import type { Cursor } from './cursor.js';
import { parseColumnNames, parseEpoch, parseQuery } from './parse-query.js';

export function parseRemoteTable(cursor: Cursor): RemoteTable {
  const database = cursor.identifier();
  cursor.expect('.');
  const first = cursor.label();
  const table = cursor.accept('.') ? { schema: first, name: cursor.label() } : { name: first };
  return { database, table, columns: parseColumnNames(cursor) };
}

export function parseConnect(cursor: Cursor): Connect {
  const database = cursor.identifier();
  cursor.expect('user');
  const user = cursor.identifier();
  cursor.expect('password');
  const password = cursor.take('string');
  cursor.expect('on');
  const host = cursor.take('string');
  cursor.expect(',');
  const port = cursor.integer();
  cursor.accept('tlsmode prefer');
  const tlsConfiguration = cursor.accept('tls configuration') ? cursor.identifier() : undefined;
  return { kind: 'connect', database, user, password, host, port, tlsConfiguration };
}

export function parseExport(cursor: Cursor): Export {
  const target = parseRemoteTable(cursor);
  if (cursor.expect('as', 'from') === 'as')
    return { kind: 'export', target, epoch: parseEpoch(cursor), query: parseQuery(cursor) };
  const name = cursor.name();
  const items = parseColumnNames(cursor)?.map((name): SelectItem => ({ expression: { kind: 'column', name } }));
  const body: Query['body'] = {
    kind: 'select',
    distinct: false,
    items: items ?? [{ star: true }],
    from: [{ kind: 'relation', name }],
    groupBy: [],
  };
  return { kind: 'export', target, query: { kind: 'query', with: [], body, orderBy: [] } };
}

export function parseExportParquet(cursor: Cursor): ExportParquet {
  const parameters = cursor.parenthesized(() =>
    cursor.list(() => {
      const name = cursor.take('word').toLowerCase();
      cursor.expect('=');
      return [name, cursor.take(cursor.peek().kind === 'number' ? 'number' : 'string')];
    }),
  );
  cursor.expect('as');
  const epoch = parseEpoch(cursor);
  return { kind: 'exportParquet', parameters: Object.fromEntries(parameters), epoch, query: parseQuery(cursor) };
}
