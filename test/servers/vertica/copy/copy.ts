import { sameName } from '../bytes.js';
import { compileExpression } from '../compile/expression.js';
import { Scope } from '../compile/scope.js';
import { newContext, type Typed } from '../compile/typed.js';
import { storageName, type Table } from '../engine/catalog.js';
import { rowSql, targetPositions } from '../engine/dml.js';
import type { Session } from '../engine/session.js';
import { storageType } from '../engine/storage-types.js';
import { SqlError, syntaxError, unsupported } from '../errors.js';
import { RAW } from '../flex/tables.js';
import type { ColumnDefinition, Copy, CopyColumn } from '../sql/ast.js';
import { isBinary, type SqlType } from '../types/types.js';
import { openFormat } from './formats.js';
import { type CopyInput, inputOf } from './input.js';
import { type Field, Loader } from './loader.js';

interface Plan {
  fields: Field[];
  /** Set when rows need computing: builds the select list that turns staged fields into stored rows. */
  finish?: (writeId: number) => string;
}

function plan(session: Session, table: Table, copy: Copy): Plan {
  const definition = (position: number) => table.columns[position] as ColumnDefinition;
  const listed: CopyColumn[] =
    copy.columns ?? targetPositions(table).map((position) => ({ name: definition(position).name }));
  const real = listed.filter(({ filler }) => !filler);
  const positions = targetPositions(
    table,
    real.map(({ name }) => name),
  );
  const positionOf = (column: CopyColumn) => positions[real.indexOf(column)] as number;
  const parsed = listed.filter(({ expression }) => !expression);
  const staged =
    listed.some(({ filler, expression }) => filler || expression) ||
    table.columns.some((column, position) => !positions.includes(position) && (column.default || column.notNull));

  const fields = parsed.map((column, i): Field => {
    const { name, filler, hex } = column;
    if (filler && table.columns.some((other) => sameName(other.name, name))) {
      throw new SqlError('42701', `FILLER column "${name}" has the name of a column of the table`);
    }
    const { type, notNull } = filler ? { type: filler, notNull: false } : definition(positionOf(column));
    if (hex && !isBinary(type))
      throw new SqlError('22023', `FORMAT 'hex' does not apply to column "${name}" of type ${type.kind}`);
    const isMap = Boolean(table.flex) && sameName(name, RAW);
    if (isMap && !copy.parser && (copy.from.kind === 'stdin' || copy.from.kind === 'files'))
      throw unsupported('loading a flex table without FJSONPARSER or FCSVPARSER');
    return { name, type, notNull, hex, isMap, slot: staged ? i : positionOf(column) };
  });
  if (!staged) return { fields };

  const scope = new Scope(
    newContext(session),
    fields.map(({ name, type }, i) => ({ name, type, sql: `c${i}` })),
  );
  const value = ({ name, expression }: CopyColumn): Typed =>
    expression ? compileExpression(scope, expression) : scope.resolve(name);
  const given = new Map(real.map((column) => [positionOf(column), value(column)]));
  return { fields, finish: (writeId) => rowSql(scope.context, table, given, writeId) };
}

async function receive(session: Session, copy: Copy, input: CopyInput, loader: Loader): Promise<void> {
  const { version, wosBytes } = session.database.options;
  const room = version.hasWos && copy.method === 'trickle' ? wosBytes : Infinity;
  let bytes = 0;
  let format = openFormat(session, loader);
  for await (const item of input.open()) {
    session.signal.throwIfAborted();
    if (item === 'endOfBatch') {
      format.flush();
      format = openFormat(session, loader);
      await input.acknowledge(loader.endBatch());
      continue;
    }
    bytes += item.length;
    if (bytes > room)
      // The rollback is documented. Guess: the SQLSTATE and the message, and that each COPY has the whole WOS.
      throw new SqlError('53200', 'WOS overflow: the load does not fit in the WOS', undefined, 'ROLLBACK');
    format.push(item);
  }
  format.flush();
  loader.endBatch();
}

/** The statement as a server with quirks takes it. */
function withQuirks({ database }: Session, copy: Copy): Copy {
  const { from, method } = copy;
  if (method && database.has('load-keyword-refused'))
    throw syntaxError(`Syntax error at or near "${method.toUpperCase()}"`);
  const gzip = from.kind === 'files' ? from.files.some((file) => file.gzip) : from.kind === 'stdin' && from.gzip;
  if (gzip && database.has('gzip-unsupported')) throw new SqlError('0A000', 'GZIP input is not supported');
  return {
    ...copy,
    enforceLength: copy.enforceLength && !database.has('cuts-despite-enforcelength'),
    abortOnError: copy.abortOnError && !database.has('skips-despite-abort-on-error'),
    noCommit: copy.noCommit && !database.has('commits-despite-no-commit'),
  };
}

/**
 * Runs COPY, and counts the rows that it accepted.
 * It reads [LOCAL] STDIN, LOCAL files, or the server's files. Unless told otherwise it skips bad rows, cuts long
 * strings, drops blank lines and commits.
 * Guess: load methods pass silently on 24.4.
 */
export async function runCopy(session: Session, statement: Copy, client: CopyInput): Promise<number> {
  const { duck } = session;
  const copy = withQuirks(session, statement);
  const input = inputOf(session, copy.from, client);
  const table = await session.lockTable(copy.table, 'I', ['insert']);
  const { fields, finish } = plan(session, table, copy);

  const append = async (name: string, types: SqlType[], writeId: number) => {
    const appender = await duck.createAppender(name);
    const loader = new Loader(copy, fields, { appender, types, writeId });
    const stream = { session, table, name: copy.streamName ?? '', executing: true, accepted: 0, rejected: 0 };
    session.database.loadStreams.push(stream);
    try {
      await receive(session, copy, input, loader);
      return loader.accepted;
    } finally {
      session.lastLoad = { accepted: loader.accepted, rejected: loader.rejected };
      Object.assign(stream, session.lastLoad, { executing: false });
      appender.closeSync();
    }
  };

  const accepted = await session.write(table, async (writeId) => {
    if (!finish)
      return append(
        storageName(table),
        table.columns.map(({ type }) => type),
        writeId,
      );
    const row = finish(writeId);
    const stage = `stage${writeId}`;
    await duck.run(
      `CREATE TABLE ${stage} (made BIGINT, gone BIGINT, ${fields.map(({ type }, i) => `c${i} ${storageType(type)}`)})`,
    );
    try {
      await append(
        stage,
        fields.map(({ type }) => type),
        writeId,
      );
      return (await duck.run(`INSERT INTO ${storageName(table)} SELECT ${row} FROM ${stage}`)).rowsChanged;
    } finally {
      await duck.run(`DROP TABLE ${stage}`);
    }
  });
  if (!copy.noCommit) session.commit();
  return accepted;
}
