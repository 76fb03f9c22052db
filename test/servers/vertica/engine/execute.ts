import type { DuckDBResult } from '@duckdb/node-api';
import { compileQuery } from '../compile/query.js';
import { nodesOf } from '../compile/restrictions.js';
import { newContext, type Output } from '../compile/typed.js';
import { exportParquet } from '../copy/parquet.js';
import { SqlError, syntaxError } from '../errors.js';
import { connect, disconnect, exportRows } from '../remote/transfer.js';
import type { Copy, Dml, Query, Statement } from '../sql/ast.js';
import { INT, varchar } from '../types/types.js';
import type { Table } from './catalog.js';
import { runDdl } from './ddl.js';
import { runInsert } from './dml.js';
import { runMerge } from './merge.js';
import { runDelete, runUpdate } from './modify.js';
import { may } from './rights.js';
import type { Session } from './session.js';
import { SHOWN } from './settings.js';
import { type Cells, fromStorage } from './storage-types.js';
import { asSqlError } from './store.js';

export type ResultColumn = Pick<Output, 'name' | 'type' | 'origin'>;

/** What a statement has to say to the client. Rows come in batches, column by column. */
export interface Outcome {
  tag: string;
  columns?: ResultColumn[];
  batches?: AsyncIterable<Cells[]> | Iterable<Cells[]>;
  notices?: SqlError[];
  parameter?: [name: string, value: string];
}

/** Vertica sends the rows that precede a failing one. DuckDB fails a whole vector, so only the first can be had. */
async function* firstRowThenError({ duck, signal }: Session, sql: string, columns: ResultColumn[], error: unknown) {
  signal.throwIfAborted();
  const chunk = await (await duck.run(`SELECT * FROM (${sql}) LIMIT 1`)).fetchChunk();
  if (chunk?.rowCount) yield columns.map(({ type }, i) => fromStorage(chunk.getColumnValues(i) as Cells, type));
  throw error;
}

/**
 * DuckDB's Node binding ends a stream that fails as if it were complete. So a marked row follows the last real one,
 * and if it never comes, the query runs again without streaming, to learn the error.
 */
async function stream(session: Session, sql: string, columns: ResultColumn[]): Promise<AsyncIterable<Cells[]>> {
  const { duck, signal } = session;
  let result: DuckDBResult;
  try {
    result = await duck.stream(`SELECT *, false FROM (${sql}) UNION ALL SELECT ${columns.map(() => 'NULL')}, true`);
  } catch (error) {
    const isBadValue = asSqlError(error).code.startsWith('22');
    if (!isBadValue) throw error;
    return firstRowThenError(session, sql, columns, error);
  }
  return (async function* () {
    for (;;) {
      const chunk = await result.fetchChunk();
      if (!chunk?.rowCount) break;
      const last = chunk.getColumnVector(columns.length).getItem(chunk.rowCount - 1);
      const batch = columns.map(({ type }, i) => fromStorage(chunk.getColumnValues(i) as Cells, type));
      yield last ? batch.map((cells) => cells.slice(0, -1)) : batch;
      if (last) return;
    }
    signal.throwIfAborted();
    await duck.run(sql);
    throw new Error('a result ended early');
  })();
}

async function lock(session: Session, { table, mode, noWait }: Statement & { kind: 'lock' }): Promise<void> {
  const updates = may(session.user, 'update', session.database.catalog.table(table, session.settings.searchPath));
  const needs = { S: 'select', I: 'insert', IV: 'insert', X: updates ? 'update' : 'delete', O: 'owner' } as const;
  await session.lockTable(table, mode, [needs[mode]], noWait ? 0 : undefined);
}

/**
 * The query is compiled again afterwards, so that it sees what it waited for.
 * Under SERIALIZABLE a SELECT holds an S lock until its transaction ends. Vendor: SERIALIZABLE Isolation (10.1).
 */
async function lockForReading(session: Session, query: Query): Promise<void> {
  const read = new Set<Table>();
  compileQuery({ ...newContext(session), read, effects: [], unread: true }, query);
  for (const table of read) await session.lock(table, 'S');
}

function runDml(session: Session, dml: Dml): Promise<number> {
  if (dml.kind === 'merge') return runMerge(session, dml);
  if (dml.kind === 'update') return runUpdate(session, dml);
  return dml.kind === 'delete' ? runDelete(session, dml) : runInsert(session, dml);
}

const hasInnerEpoch = (statement: Statement) =>
  statement.kind !== 'select' && [...nodesOf(statement)].some((node) => 'epoch' in node && node.epoch !== undefined);

// BEGIN takes READ ONLY, which changes nothing here. Vendor: BEGIN (9.2).
// Guess: AT EPOCH also works after `INSERT INTO t` and in `EXPORT … AS`.
export async function execute(session: Session, statement: Exclude<Statement, Copy>): Promise<Outcome> {
  if (session.database.has('epoch-refused-within') && hasInnerEpoch(statement))
    throw syntaxError('Syntax error at or near "AT"');
  switch (statement.kind) {
    case 'select': {
      session.begin();
      if (session.settings.isolation === 'SERIALIZABLE' && statement.epoch === undefined)
        await lockForReading(session, statement.query);
      const context = newContext(session, session.database.readableEpoch(statement.epoch));
      const { body } = statement.query;
      const { limit = Infinity } = statement.query;
      context.unread =
        limit === 0 || (limit === 1 && body.kind === 'select' && !body.where && body.groupBy.length === 0);
      if (body.kind === 'select' && body.from.length === 0 && !body.where) context.effects = [];
      const { sql, columns } = compileQuery(context, statement.query);
      for (const effect of context.effects ?? []) {
        session.querying = false;
        await effect();
      }
      return { tag: '', columns, batches: await stream(session, sql, columns) };
    }
    case 'dml': {
      const count = BigInt(await runDml(session, statement.dml));
      const { kind } = statement.dml;
      return {
        tag: kind.startsWith('insert') ? '' : kind.toUpperCase(),
        columns: [{ name: 'OUTPUT', type: INT }],
        batches: [[[count]]],
      };
    }
    case 'connect':
      await connect(session, statement);
      return { tag: 'CONNECT' };
    case 'disconnect':
      disconnect(session, statement.database);
      return { tag: 'DISCONNECT' };
    case 'export': {
      const { query, epoch, target } = statement;
      const count = await exportRows(session, target, await execute(session, { kind: 'select', query, epoch }));
      return { tag: 'EXPORT', columns: [{ name: 'Rows Exported', type: INT }], batches: [[[count]]] };
    }
    case 'exportParquet': {
      const count = BigInt(await exportParquet(session, statement));
      return { tag: 'EXPORT', columns: [{ name: 'Rows Exported', type: INT }], batches: [[[count]]] };
    }
    case 'ddl':
      return runDdl(session, statement.ddl);
    case 'show': {
      const names = statement.setting === 'all' ? SHOWN : [statement.setting];
      return {
        tag: 'SHOW',
        columns: ['name', 'setting'].map((name) => ({ name, type: varchar(65_000) })),
        batches: [[names, names.map((name) => session.settings.show(name))]],
      };
    }
    case 'set':
      if (statement.setting === 'locale' && session.explicit && session.database.has('locale-stays-in-transaction'))
        return { tag: 'SET' };
      return { tag: 'SET', parameter: session.settings.set(statement.setting, statement.values) };
    case 'alterSession':
      for (const [name, value] of statement.parameters) session.settings.alter(name, value);
      return { tag: 'ALTER SESSION' };
    case 'lock':
      await lock(session, statement);
      return { tag: 'LOCK TABLE' };
    case 'begin':
      session.begin();
      session.explicit = true;
      return { tag: 'BEGIN' };
    case 'commit': {
      const notices = session.transaction
        ? []
        : [new SqlError('25V01', 'Cannot commit; no transaction in progress', 2372, 'INFO')];
      session.commit();
      return { tag: 'COMMIT', notices };
    }
    case 'savepoint':
      session.begin().save(statement.name);
      return { tag: 'SAVEPOINT' };
    case 'release':
      session.begin().release(statement.name);
      return { tag: 'RELEASE' };
    case 'rollbackTo':
      await session.rollbackTo(statement.name);
      return { tag: 'ROLLBACK' };
    case 'rollback':
      await session.rollback();
      return { tag: 'ROLLBACK' };
  }
}
