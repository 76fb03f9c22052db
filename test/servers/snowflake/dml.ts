// INSERT [OVERWRITE], INSERT ALL with WHEN, UPDATE FROM, DELETE USING and MERGE.
import { compileError, invalidIdentifier, lacks, SqlError } from './errors.js';
import { type Column, type Execution, report, type Session, status, type Table } from './session.js';
import { quote, type Result } from './store.js';
import { Cursor, is, split, type Token } from './tokens.js';
import { readAlias, Translator } from './translate.js';
import { fromText } from './types.js';
import { convert, type Value } from './values.js';

function columnOf(table: Table, name: string): Column {
  const column = table.columns.find((candidate) => candidate.name === name);
  if (!column) throw invalidIdentifier(name);
  return column;
}

export function listedColumns(table: Table, list?: Token[]): Column[] {
  const columns = list ? split(list).map((name) => columnOf(table, new Cursor(name).name().at(-1))) : table.columns;
  if (new Set(columns).size < columns.length) throw compileError('002025', '42S21', 'duplicate column name');
  return columns;
}

export function checkWidth(columns: Column[], width: number): void {
  if (width !== columns.length)
    throw compileError(
      '002020',
      '21S01',
      `Insert value list does not match column list expecting ${columns.length} but got ${width}`,
    );
}

export const nullError = () => new SqlError('100072', '22000', 'NULL result in a non-nullable column');

export function assigned(session: Session, columns: Column[], result: Result): Value[][] {
  checkWidth(columns, result.columns.length);
  return result.rows.map((row) =>
    columns.map(({ type, nullable }, i) => {
      if (row[i] === null && !nullable) throw nullError();
      return convert(row[i], result.columns[i].type, type, session.parameters);
    }),
  );
}

/** Stores converted rows, with defaults in the other columns. */
export async function append(session: Session, table: Table, columns: Column[], rows: Value[][]): Promise<void> {
  if (!rows.length) return;
  const values = table.columns.map((column) => {
    if (columns.includes(column)) return fromText(`v${columns.indexOf(column)}`, column.type);
    if (column.identity) throw lacks('the values of AUTOINCREMENT');
    if (column.default) return new Translator(session).sql(column.default);
    if (!column.nullable) throw nullError();
    return 'NULL';
  });
  const { store } = session.account;
  const scratch = await store.scratch(columns.length, rows);
  await store.run(`INSERT INTO t${table.id} SELECT ${session.transaction?.id ?? 0}, 0, ${values} FROM ${scratch}`);
}

async function remove(session: Session, table: Table, ids: Value[]): Promise<void> {
  if (!ids.length) return;
  const { store } = session.account;
  const scratch = await store.scratch(
    1,
    ids.map((id) => [id]),
  );
  await store.run(
    `UPDATE t${table.id} SET removed = ${session.transaction.id} WHERE rowid IN (SELECT v0::BIGINT FROM ${scratch})`,
  );
}

/** The table that an UPDATE, DELETE or MERGE changes. Every change is worked out by queries before any is made. */
class Target {
  readonly table: Table;
  readonly translator: Translator;
  private readonly alias: string;
  private readonly changes = new Map<Value, Value[] | undefined>();

  constructor(
    private readonly session: Session,
    cursor: Cursor,
  ) {
    this.table = session.get('Table', cursor.name());
    this.alias = quote(readAlias(cursor) ?? this.table.path[2]);
    this.translator = new Translator(session);
    session.needWarehouse();
  }

  get sql(): string {
    return `${this.session.view(this.table, true)} AS ${this.alias}`;
  }

  /** Notes the rows to update, or without assignments to delete, and counts them. */
  async select(from: string, assignments?: Token[], strict?: string): Promise<number> {
    const { session, table, alias, changes } = this;
    const values = new Map(assignments && table.columns.map((column) => [column, `${alias}.${quote(column.name)}`]));
    for (const assignment of split(assignments ?? [])) {
      const cursor = new Cursor(assignment);
      const column = columnOf(table, cursor.name().at(-1));
      cursor.expect('=');
      values.set(column, this.translator.sql(cursor.until()));
    }
    const result = await session.account.store.query(
      `SELECT ${[...values.values(), `${alias}."row id"`]} FROM ${from}`,
    );
    const rows = assignments && assigned(session, table.columns, { ...result, columns: result.columns.slice(0, -1) });
    const before = changes.size;
    for (const [i, row] of result.rows.entries()) {
      const id = row.at(-1);
      if (!changes.has(id)) changes.set(id, rows?.[i]);
      else if ((rows || changes.get(id)) && strict?.toUpperCase() === 'TRUE')
        throw new SqlError('100090', '42P18', 'Duplicate row detected during DML action');
    }
    return changes.size - before;
  }

  async apply(): Promise<void> {
    const { session, table, changes } = this;
    await remove(session, table, [...changes.keys()]);
    await append(session, table, table.columns, [...changes.values()].filter(Boolean));
  }

  /** Reads `[FROM or USING sources] [WHERE condition]`. */
  joined(cursor: Cursor, keyword: string): string {
    const others = cursor.accept(keyword) ? `, ${this.translator.sources(cursor.until('WHERE'))}` : '';
    const where = cursor.accept('WHERE') ? ` WHERE ${this.translator.sql(cursor.until())}` : '';
    cursor.end();
    return this.sql + others + where;
  }
}

async function empty(session: Session, table: Table): Promise<void> {
  const { rows } = await session.account.store.query(`SELECT "row id" FROM ${session.view(table, true)}`);
  await remove(session, table, rows.flat());
}

export function insert(cursor: Cursor, { session, signal }: Execution): Promise<Result> {
  const overwrite = cursor.expect('OVERWRITE INTO', 'INTO') !== 'INTO';
  const table = session.get('Table', cursor.name());
  const columns = listedColumns(table, is(cursor.peek()?.inner[0], 'SELECT', 'WITH') ? undefined : cursor.group());
  const source = cursor.until();
  session.needWarehouse();
  return session.write(table, overwrite, signal, async () => {
    const translator = new Translator(session);
    const sql = is(source[0], 'VALUES') ? `SELECT * FROM (${translator.sql(source)})` : translator.query(source);
    const rows = assigned(session, columns, await session.account.store.query(sql));
    if (overwrite) await empty(session, table);
    await append(session, table, columns, rows);
    return report(['#number of rows inserted'], [[rows.length]], 0x3100);
  });
}

/** The conditional form, with one INTO for each WHEN. The query is read before any table is written. */
export function insertAll(cursor: Cursor, { session, signal }: Execution): Promise<Result> {
  const clauses: { when: Token[]; table: Table; columns: Column[]; values: Token[] }[] = [];
  while (cursor.accept('WHEN')) {
    const when = cursor.until('THEN');
    cursor.expect('THEN INTO');
    const table = session.get('Table', cursor.name());
    const columns = listedColumns(table, cursor.group());
    cursor.expect('VALUES');
    clauses.push({ when, table, columns, values: cursor.next('group').inner });
  }
  if (!clauses.length) throw lacks('an INSERT ALL without WHEN');
  const source = cursor.until();
  session.needWarehouse();
  return session.write(clauses[0].table, false, signal, async () => {
    const translator = new Translator(session);
    const rows: Value[][][] = [];
    for (const { when, columns, values } of clauses) {
      const sql = `SELECT ${translator.sql(values)} FROM (${translator.query(source)}) WHERE ${translator.sql(when)}`;
      rows.push(assigned(session, columns, await session.account.store.query(sql)));
    }
    for (const [i, { table, columns }] of clauses.entries()) {
      await append(session, table, columns, rows[i]);
      session.transaction.touched.add(table);
    }
    const headings = clauses.map(({ table }) => `#number of rows inserted into ${table.path[2]}`);
    return report(headings, [rows.map(({ length }) => length)], 0x3500);
  });
}

export function update(cursor: Cursor, { session, signal }: Execution): Promise<Result> {
  const target = new Target(session, cursor);
  cursor.expect('SET');
  const assignments = cursor.until('FROM', 'WHERE');
  const rest = cursor.until();
  return session.write(target.table, true, signal, async () => {
    const from = target.joined(new Cursor(rest), 'FROM');
    const count = await target.select(from, assignments, session.parameters.ERROR_ON_NONDETERMINISTIC_UPDATE);
    await target.apply();
    return report(['#number of rows updated', '#number of multi-joined rows updated'], [[count, 0]], 0x3200);
  });
}

export function deleteFrom(cursor: Cursor, { session, signal }: Execution): Promise<Result> {
  const target = new Target(session, cursor);
  return session.write(target.table, true, signal, async () => {
    const count = await target.select(target.joined(cursor, 'USING'));
    await target.apply();
    return report(['#number of rows deleted'], [[count]], 0x3300);
  });
}

export async function truncate(cursor: Cursor, { session, signal }: Execution): Promise<Result> {
  cursor.accept('TABLE');
  const table = cursor.accept('IF EXISTS') ? session.find('Table', cursor.name()) : session.get('Table', cursor.name());
  cursor.end();
  if (table) await session.write(table, true, signal, () => empty(session, table));
  table?.loaded.clear();
  return status();
}

export function merge(cursor: Cursor, { session, signal }: Execution): Promise<Result> {
  const target = new Target(session, cursor);
  const { table, translator } = target;
  return session.write(table, true, signal, async () => {
    cursor.expect('USING');
    const source = translator.sources(cursor.until('ON'));
    cursor.expect('ON');
    const on = translator.sql(cursor.until('WHEN'));
    const earlier = { 'WHEN MATCHED': ['false'], 'WHEN NOT MATCHED': ['false'] };
    const counts: Record<string, number> = {};
    const inserts: [Column[], Value[][]][] = [];
    do {
      const branch = cursor.expect(...Object.keys(earlier));
      const condition = `coalesce(${cursor.accept('AND') ? translator.sql(cursor.until('THEN')) : 'true'}, false)`;
      const where = `WHERE ${condition} AND NOT (${earlier[branch].join(' OR ')})`;
      earlier[branch].push(condition);
      if (branch === 'WHEN MATCHED') {
        const assignments =
          cursor.expect('THEN UPDATE SET', 'THEN DELETE') === 'THEN DELETE' ? undefined : cursor.until('WHEN');
        const verb = assignments ? 'updated' : 'deleted';
        const strict = session.parameters.ERROR_ON_NONDETERMINISTIC_MERGE;
        counts[verb] =
          (counts[verb] ?? 0) +
          (await target.select(`${target.sql} JOIN ${source} ON ${on} ${where}`, assignments, strict));
      } else {
        cursor.expect('THEN INSERT');
        const columns = listedColumns(table, cursor.group());
        cursor.expect('VALUES');
        const sql = `SELECT ${translator.sql(cursor.next('group').inner)} FROM ${source} ANTI JOIN ${target.sql} ON ${on} ${where}`;
        const rows = assigned(session, columns, await session.account.store.query(sql));
        inserts.push([columns, rows]);
        counts.inserted = (counts.inserted ?? 0) + rows.length;
      }
    } while (cursor.peek());
    await target.apply();
    for (const [columns, rows] of inserts) await append(session, table, columns, rows);
    const verbs = ['inserted', 'updated', 'deleted'].filter((verb) => verb in counts);
    return report(
      verbs.map((verb) => `#number of rows ${verb}`),
      [verbs.map((verb) => counts[verb])],
      0x3400,
    );
  });
}
