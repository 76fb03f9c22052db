// CREATE TABLE (LIKE, AS SELECT, temporary, transient), RENAME, SWAP, ADD COLUMN and DROP. NOT NULL holds, and keys do
// not.
import { append, assigned, listedColumns } from './dml.js';
import { compileError, exists, invalidIdentifier, lacks, missing, SqlError } from './errors.js';
import { readFormat } from './file-format.js';
import { rulesOf } from './grants.js';
import { readKeys } from './keys.js';
import { attachPolicy } from './policies.js';
import { type Column, type Named, type Session, samePath, status, type Table } from './session.js';
import { noteDdl } from './staleness.js';
import type { Result } from './store.js';
import { Cursor, is, split, type Token } from './tokens.js';
import { Translator } from './translate.js';
import { readType, storedType } from './types.js';

const KINDS = { TABLE: 'Table', STAGE: 'Stage', 'FILE FORMAT': 'File format' } as const;
const STAGE_OPTIONS = ['URL', 'FILE_FORMAT', 'CREDENTIALS', 'STORAGE_INTEGRATION', 'ENDPOINT', 'ENCRYPTION', 'COMMENT'];
const STAGE_URL =
  /^(s3|s3gov|s3china|s3compat|gcs):\/\/.|^azure:\/\/\w+\.blob\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)\/./;
/** Quotes do not help. Another case does. */
const NO_COLUMN_NAME = /^(CURRENT_(DATE|TIME|TIMESTAMP|USER)|LOCALTIME(STAMP)?)$/;

function readColumn(tokens: Token[]): Column {
  const cursor = new Cursor(tokens);
  const column: Column = { name: cursor.identifier(), type: readType(cursor), nullable: true };
  while (cursor.peek()) {
    const clause = cursor.expect(
      'NOT NULL',
      'NULL',
      'PRIMARY KEY',
      'UNIQUE',
      'DEFAULT',
      'COMMENT',
      'COLLATE',
      'AUTOINCREMENT',
    );
    if (clause === 'COLLATE') column.collation = cursor.next('string').text;
    if (clause === 'AUTOINCREMENT') column.identity = true;
    if (clause === 'NOT NULL' || clause === 'PRIMARY KEY') column.nullable = false;
    if (clause === 'DEFAULT') column.default = [cursor.next(), ...cursor.until('NOT', 'PRIMARY', 'UNIQUE', 'COMMENT')];
    if (clause === 'COMMENT') cursor.next('string');
  }
  return column;
}

function checkNames(columns: Column[]): void {
  const reserved = columns.find(({ name }) => NO_COLUMN_NAME.test(name));
  if (reserved)
    throw compileError('002318', '42601', `invalid column definition name '${reserved.name}' (ANSI reserved)`);
  const repeated = columns.find(({ name }, i) => columns.findIndex((other) => other.name === name) < i);
  if (repeated) throw compileError('002025', '42S21', `duplicate column name '${repeated.name}'`);
}

function inSchema(session: Session, name: string[]): string[] {
  const path = session.qualify(name);
  if (!session.account.schemas.some((schema) => samePath(schema, path.slice(0, 2))))
    throw missing('Schema', path.slice(0, 2).join('.'));
  return path;
}

async function createTable(cursor: Cursor, session: Session, named: Named, transient: boolean): Promise<Table> {
  const { store } = session.account;
  const model = cursor.accept('LIKE') ? session.get('Table', cursor.name()) : undefined;
  const items = model ? [] : split(cursor.group() ?? []);
  let columns = model
    ? [...model.columns]
    : items.filter(([first]) => !is(first, 'PRIMARY', 'UNIQUE', 'CONSTRAINT', 'FOREIGN')).map(readColumn);
  const keys = model?.keys ?? readKeys(items, (name) => session.get('Table', name));
  cursor.accept('COPY GRANTS');
  const options = new Cursor(cursor.until('AS')).options(['COMMENT', 'DATA_RETENTION_TIME_IN_DAYS']);
  const result = cursor.accept('AS') && (await store.query(new Translator(session).query(cursor.until())));
  if (result) session.needWarehouse();
  if (result && !columns.length) columns = result.columns.map((column) => ({ ...column, nullable: true }));
  if (!columns.length) cursor.next('group');
  checkNames(columns);
  const table = {
    ...named,
    columns,
    keys,
    transient,
    role: session.record.role,
    readers: [...rulesOf(session, named.path).futureReaders],
    comment: options.COMMENT?.text,
    created: new Date(),
    loaded: new Map(),
  };
  await store.run(
    `CREATE TABLE t${table.id} (made INT, removed INT, ${columns.map(({ type }, i) => `c${i} ${storedType(type)}`)})`,
  );
  if (result) await append(session, table, columns, assigned(session, columns, result));
  noteDdl(session, table, true);
  return table;
}

export async function create(cursor: Cursor, session: Session): Promise<Result> {
  const { account } = session;
  const replace = cursor.accept('OR REPLACE');
  const lifetime = cursor.accept('TRANSIENT', 'TEMPORARY', 'TEMP');
  const kind = KINDS[cursor.expect('SCHEMA', ...Object.keys(KINDS))];
  const lenient = cursor.accept('IF NOT EXISTS');
  const name = cursor.name();
  const owner = lifetime?.startsWith('TEMP') ? session : undefined;
  const path = kind ? inSchema(session, name) : session.qualify(name, 2);
  // The right is checked first, even under IF NOT EXISTS.
  if (!kind && account.deniedSchemas.has(session.record.role))
    throw new SqlError('003001', '42501', `Insufficient privileges to operate on database '${path[0]}'`);
  const siblings: Named[] = account.objects[kind];
  const old = kind
    ? siblings.find((other) => samePath(other.path, path) && other.owner === owner)
    : account.schemas.find((other) => samePath(other, path));
  if (old && lenient) return status(`${name.at(-1)} already exists, statement succeeded.`);
  if (old && !replace) throw exists(name.join('.'));
  if (!kind) {
    if (old) throw lacks('replacing a schema');
    const managed = cursor.accept('WITH MANAGED ACCESS');
    cursor.end();
    account.schemas.push(path);
    if (managed) rulesOf(session, path).manager = session.record.role;
    [session.database, session.schema] = path;
    return status(`Schema ${path[1]} successfully created.`);
  }
  const named = { id: account.nextId(), path, owner };
  if (kind === 'Table') account.objects.Table.push(await createTable(cursor, session, named, lifetime === 'TRANSIENT'));
  else if (kind === 'Stage') {
    const { URL, ENDPOINT, FILE_FORMAT } = cursor.options(STAGE_OPTIONS);
    if (URL && !STAGE_URL.test(URL.text))
      throw compileError('001011', '42601', `invalid URL prefix found in: '${URL.text}'`);
    account.objects.Stage.push({ ...named, url: URL?.text, endpoint: ENDPOINT?.text, format: FILE_FORMAT });
  } else {
    const options = cursor.options();
    readFormat(options);
    account.objects['File format'].push({ ...named, options });
  }
  if (old) siblings.splice(siblings.indexOf(old as Named), 1);
  return status(`${kind} ${path[2]} successfully created.`);
}

export async function drop(cursor: Cursor, session: Session): Promise<Result> {
  const { objects, schemas } = session.account;
  const kind = KINDS[cursor.expect('SCHEMA', ...Object.keys(KINDS))];
  const lenient = cursor.accept('IF EXISTS');
  const name = cursor.name();
  cursor.accept('CASCADE', 'RESTRICT');
  cursor.end();
  const list = kind ? objects[kind] : schemas;
  const path = session.qualify(name, kind ? 3 : 2);
  const found = kind ? session.find(kind, name) : schemas.find((schema) => samePath(schema, path));
  if (!found && lenient) return status(`Drop statement executed successfully (${name.at(-1)} already dropped).`);
  if (!found) throw missing(kind ?? 'Schema', path.join('.'));
  if (kind === 'Table') noteDdl(session, found as Table);
  list.splice(list.indexOf(found), 1);
  if (!kind)
    for (const each of Object.values(KINDS))
      objects[each] = objects[each].filter((object) => !samePath(object.path.slice(0, 2), path));
  return status(`${name.at(-1)} successfully dropped.`);
}

/** Only text gets longer, and a number more digits under the same scale. */
async function alterType(cursor: Cursor, session: Session, table: Table): Promise<void> {
  const name = cursor.identifier();
  const at = table.columns.findIndex((column) => column.name === name);
  if (at < 0) throw invalidIdentifier(name);
  cursor.expect('SET DATA TYPE');
  const [old, type] = [table.columns[at], readType(cursor)];
  const collation = cursor.accept('COLLATE') ? cursor.next('string').text : undefined;
  const longer = type.kind === 'text' && type.length >= old.type.length && collation === old.collation;
  const wider = type.kind === 'fixed' && type.scale === old.type.scale && type.precision >= old.type.precision;
  if (type.kind !== old.type.kind || !(longer || wider))
    throw compileError('002108', '22000', `cannot change column ${name} to that type`);
  await session.account.store.run(`ALTER TABLE t${table.id} ALTER c${at} TYPE ${storedType(type)}`);
  table.columns[at] = { ...old, type };
}

/** It is recorded, and not enforced. */
function addKey(cursor: Cursor, table: Table, primary: boolean): void {
  const columns = listedColumns(table, cursor.group()).map(({ name }) => name);
  if (primary && table.keys.primary.length > 0)
    throw compileError('003063', '42601', `primary key already exists for table '${table.path[2]}'`);
  if (primary) table.keys.primary = columns;
}

export async function alterTable(cursor: Cursor, session: Session): Promise<Result> {
  const table = cursor.accept('IF EXISTS') ? session.find('Table', cursor.name()) : session.get('Table', cursor.name());
  if (!table) return status();
  const { store } = session.account;
  const action = cursor.expect(
    'RENAME TO',
    'SWAP WITH',
    'ADD ROW ACCESS POLICY',
    'MODIFY COLUMN',
    'ALTER COLUMN',
    'ADD PRIMARY KEY',
    'ADD UNIQUE',
    'ADD COLUMN',
    'ADD',
    'SET',
  );
  noteDdl(session, table);
  table.altered = new Date();
  if (action === 'SET') table.comment = cursor.options(['COMMENT']).COMMENT?.text;
  else if (action === 'ADD ROW ACCESS POLICY' || action === 'MODIFY COLUMN')
    attachPolicy(cursor, session, table, action === 'MODIFY COLUMN');
  else if (action === 'ALTER COLUMN') await alterType(cursor, session, table);
  else if (action === 'ADD PRIMARY KEY' || action === 'ADD UNIQUE') addKey(cursor, table, action === 'ADD PRIMARY KEY');
  else if (action === 'RENAME TO') {
    // An unqualified new name is in the session's schema, not the table's.
    const path = inSchema(session, cursor.name());
    if (session.account.objects.Table.some((other) => samePath(other.path, path) && !other.owner))
      throw exists(path.join('.'));
    table.path = path;
  } else if (action === 'SWAP WITH') {
    const other = session.get('Table', cursor.name());
    if (other.owner !== table.owner)
      throw compileError('000002', '0A000', 'A temporary table cannot swap with another kind.');
    [table.path, other.path] = [other.path, table.path];
  } else {
    const lenient = cursor.accept('IF NOT EXISTS');
    const added = split(cursor.until())
      .map(readColumn)
      .filter(({ name }) => !lenient || table.columns.every((old) => old.name !== name));
    checkNames([...table.columns, ...added]);
    const [[count]] = await store.run(`SELECT count(*) FROM t${table.id} WHERE removed = 0`);
    for (const [i, column] of added.entries()) {
      if (count && !column.nullable && !column.default)
        throw compileError(
          '002026',
          '42601',
          `Non-nullable column '${column.name}' cannot be added to a non-empty table unless it has a non-null default value.`,
        );
      const fallback = column.default ? ` DEFAULT ${new Translator(session).sql(column.default)}` : '';
      await store.run(
        `ALTER TABLE t${table.id} ADD c${table.columns.length + i} ${storedType(column.type)}${fallback}`,
      );
    }
    table.columns.push(...added);
  }
  cursor.end();
  return status();
}
