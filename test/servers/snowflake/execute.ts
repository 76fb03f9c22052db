import { copyInto } from './copy.js';
import { alterTable, create, drop } from './ddl.js';
import { deleteFrom, insert, insertAll, merge, truncate, update } from './dml.js';
import { compileError, lacks, SqlError } from './errors.js';
import { grantFuture, revoke, revokeCreateSchema, showGrants } from './grants.js';
import { showImportedKeys, showPrimaryKeys } from './keys.js';
import { createPolicy, describeTable, explain } from './policies.js';
import { defaultParameters, type Execution, report, type Session, samePath, status } from './session.js';
import { show } from './show.js';
import { describeStage, get, list, put, removeFiles } from './stages.js';
import type { Result } from './store.js';
import { zoneOffset } from './times.js';
import { type Bindings, Cursor, split, type Token, tokenize } from './tokens.js';
import { Translator } from './translate.js';

export type Outcome = Result | { transfer: object };
type Handler = (cursor: Cursor, execution: Execution) => Promise<Outcome>;

const UNCHANGEABLE = [
  'ROWS_PER_RESULTSET',
  'QUOTED_IDENTIFIERS_IGNORE_CASE',
  'TRANSACTION_ABORT_ON_ERROR',
  'TIMESTAMP_TYPE_MAPPING',
];

export function setParameter(session: Session, name: string, value: string): void {
  if (!(name in session.parameters)) throw compileError('001006', '22023', `invalid parameter '${name}'`);
  if (UNCHANGEABLE.includes(name) && value.toUpperCase() !== session.parameters[name])
    throw lacks(`other values of ${name}`);
  try {
    if (name === 'TIMEZONE') zoneOffset(value, 0);
  } catch {
    throw compileError('001008', '22023', `invalid value [${value}] for parameter '${name}'`);
  }
  session.parameters[name] = value;
  session.record.queryTag = session.parameters.QUERY_TAG;
}

const alterSession: Handler = async (cursor, { session }) => {
  if (cursor.expect('SET', 'UNSET') === 'SET')
    for (const [name, { text }] of Object.entries(cursor.options())) setParameter(session, name, text);
  else for (const [{ text }] of split(cursor.until())) setParameter(session, text, defaultParameters()[text]);
  return status();
};

const use: Handler = async (cursor, { session }) => {
  const kind = cursor.accept('WAREHOUSE', 'ROLE', 'SCHEMA', 'DATABASE');
  const name = cursor.name();
  cursor.end();
  const { warehouses, schemas } = session.account;
  const absent = compileError('002043', '02000', 'Object does not exist, or operation cannot be performed.');
  if (kind === 'ROLE') session.record.role = name[0];
  else if (kind === 'WAREHOUSE') {
    if (!warehouses.includes(name[0])) throw absent;
    session.record.warehouse = name[0];
  } else {
    const path = kind === 'SCHEMA' ? session.qualify(name, 2) : [name[0], name[1] ?? 'PUBLIC'];
    if (!schemas.some((schema) => samePath(schema, path))) throw absent;
    [session.database, session.schema] = path;
  }
  return status();
};

const begin: Handler = async (cursor, { session }) => {
  cursor.accept('TRANSACTION', 'WORK');
  // Guess: a transaction's quoted name keeps its case.
  const name = cursor.accept('NAME') ? cursor.identifier() : undefined;
  cursor.end();
  await session.atomically(async () => session.begin(name));
  return status();
};

const showTransactions: Handler = async (cursor, { session }) => {
  cursor.end();
  const rows = session.account.sessions.flatMap(({ transaction, record }) =>
    transaction ? [[transaction.id, record.user.toUpperCase(), record.id, transaction.name, null, 'running', 0]] : [],
  );
  return report(['#id', 'user', '#session', 'name', 'started_on', 'state', '#scope'], rows);
};

const abortSession: Handler = async (cursor, { session }) => {
  const id = Number(cursor.next('group').inner[0].text);
  cursor.end();
  await session.account.sessions.find(({ record }) => record.id === id)?.close();
  return report([`SYSTEM$ABORT_SESSION(${id})`], [[`session [${id}] terminated.`]]);
};

const finish =
  (outcome: 'COMMIT' | 'ROLLBACK'): Handler =>
  async (cursor, { session }) => {
    cursor.accept('WORK');
    cursor.end();
    await session.atomically(() => session.finish(outcome));
    return status();
  };

/** DDL commits the open transaction, even when it then fails. */
const ddl =
  (run: (cursor: Cursor, session: Session) => Promise<Result>): Handler =>
  async (cursor, { session }) => {
    await session.atomically(() => session.finish('COMMIT'));
    return session.atomically(() => run(cursor, session));
  };

/** Of Snowflake Scripting, only a block of one statement whose handler does nothing. */
const executeImmediate: Handler = async (cursor, execution) => {
  const block = new Cursor(tokenize(cursor.next('string').text));
  cursor.end();
  block.expect('BEGIN');
  const statement = block.until(';');
  block.expect('; EXCEPTION WHEN STATEMENT_ERROR THEN NULL ; END');
  block.accept(';');
  block.end();
  await run(statement, execution).catch((error) => {
    if (!(error instanceof SqlError)) throw error;
  });
  return report(['anonymous block'], [[null]]);
};

const HANDLERS: Record<string, Handler> = {
  'ALTER SESSION': alterSession,
  USE: use,
  BEGIN: begin,
  'START TRANSACTION': begin,
  'SHOW TRANSACTIONS': showTransactions,
  // Guess: a user may abort their own sessions.
  'SELECT SYSTEM$ABORT_SESSION': abortSession,
  COMMIT: finish('COMMIT'),
  ROLLBACK: finish('ROLLBACK'),
  'CREATE ROW ACCESS POLICY': ddl(createPolicy),
  'CREATE MASKING POLICY': ddl(createPolicy),
  CREATE: ddl(create),
  DROP: ddl(drop),
  'ALTER TABLE': ddl(alterTable),
  'INSERT ALL': insertAll,
  INSERT: insert,
  UPDATE: update,
  'DELETE FROM': deleteFrom,
  'MERGE INTO': merge,
  TRUNCATE: truncate,
  'COPY INTO': copyInto,
  PUT: put,
  GET: get,
  LIST: list,
  LS: list,
  REMOVE: removeFiles,
  RM: removeFiles,
  'GRANT SELECT ON FUTURE TABLES IN SCHEMA': ddl(grantFuture),
  'REVOKE SELECT ON TABLE': ddl(revoke),
  'REVOKE CREATE SCHEMA ON DATABASE': ddl(revokeCreateSchema),
  'SHOW GRANTS ON TABLE': showGrants,
  'SHOW PRIMARY KEYS IN SCHEMA': showPrimaryKeys,
  'SHOW IMPORTED KEYS IN SCHEMA': showImportedKeys,
  SHOW: show,
  'EXECUTE IMMEDIATE': executeImmediate,
  EXPLAIN: explain,
  'DESC TABLE': describeTable,
  'DESCRIBE TABLE': describeTable,
  'DESC STAGE': describeStage,
  'DESCRIBE STAGE': describeStage,
};

export async function execute(sql: string, bindings: Bindings | undefined, execution: Execution): Promise<Outcome> {
  const statements = split(tokenize(sql, bindings), ';').filter((tokens) => tokens.length);
  if (statements.length !== 1)
    throw new SqlError(
      '000008',
      '0A000',
      `Actual statement count ${statements.length} did not match the desired statement count 1.`,
    );
  return run(statements[0], execution);
}

async function run(statement: Token[], execution: Execution): Promise<Outcome> {
  const cursor = new Cursor(statement);
  const handler = HANDLERS[cursor.accept(...Object.keys(HANDLERS))];
  if (handler) return handler(cursor, execution);
  const { session } = execution;
  return session.atomically(() => session.account.store.query(new Translator(session).query(statement)));
}
