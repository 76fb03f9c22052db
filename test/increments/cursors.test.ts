import { describe, expect, onTestFinished, test } from 'vitest';
import { plan } from '../../src/app/index.js';
import { sessionsIn } from '../../src/connectors/mysql/commits.js';
import { createTable, useDuckdb, useMysql, usePostgres, useSnowflake, useVertica } from '../support/databases.js';
import { copied, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';
import { plainReader, posingAsLarge, writerOn } from '../support/writers.js';

const [postgres, mysql, vertica, duckdb, snowflake] = [
  usePostgres(),
  useMysql(),
  useVertica(),
  useDuckdb(),
  useSnowflake(),
];
const [target, tenant] = [usePostgres(), usePostgres()];

const at = (time) => `TIMESTAMP '${time}'`;
const MERGE = { mode: 'merge', key: 'id' };

/** A table of `id, u, v` at a source, and loads of it into PostgreSQL. */
async function feed(database, rows, more, { view = false, keyed = database !== vertica } = {}) {
  const time = database === mysql ? 'DATETIME(6)' : 'TIMESTAMP';
  const definition = `id INT ${keyed ? 'PRIMARY KEY' : ''}, u ${time}, v VARCHAR(20)`;
  const table = await createTable(database, fresh(), definition, rows);
  if (view) await database.sql(`CREATE VIEW ${table}_view AS SELECT * FROM ${table}`);
  const into = fresh();
  const options = { source: database.url, table: view ? `${table}_view` : table, target: target.url, into, ...more };
  return {
    table,
    into,
    options,
    load: (extra?) => copied({ ...options, ...extra }),
    add: (row) => database.sql(`INSERT INTO ${table} VALUES (${row})`),
    held: async (columns = 'id') => (await target.sql(`SELECT ${columns} FROM ${into} ORDER BY 1`)).map(String),
  };
}

const OLD = [`1, ${at('2024-01-01 09:00:00')}, 'a'`, `2, ${at('2024-01-01 12:00:00')}, 'b'`];

describe.each([
  { name: 'a PostgreSQL table', database: postgres, rule: 'stamps' },
  { name: 'a PostgreSQL view', database: postgres, view: true, rule: 'transactions' },
  { name: 'a Vertica table', database: vertica, rule: 'stamps' },
  { name: 'a Vertica view', database: vertica, view: true, rule: 'overlap' },
  { name: 'a MySQL user without PROCESS', database: mysql, plain: true, rule: 'overlap' },
  { name: 'a MySQL table', database: mysql, rule: 'transactions' },
])('from $name', ({ database, view, plain, rule }) => {
  test.each(['u', 'id'])(`a late commit arrives by ${rule}, with the cursor %s`, async (cursor) => {
    const source = plain ? await plainReader(mysql) : database.url;
    const { table, options, load, add, held } = await feed(database, OLD, { source, mode: 'append', cursor }, { view });
    await load();
    const slow = await writerOn(database);
    await slow('BEGIN', `INSERT INTO ${table} VALUES (3, ${at('2024-01-01 12:30:00')}, 'slow')`);
    await add(`4, ${at('2024-01-01 13:00:00')}, 'fast'`);
    await load();
    await slow('COMMIT');
    expect((await plan(options)).increment.rule).toBe(rule);
    await load();
    expect(await held()).toEqual(['1', '2', '3', '4']);
    // An hour must pass before a number's overlap ends.
    if (rule === 'overlap' && cursor === 'id') return;
    // MySQL also shows the transactions that other tests have open.
    await expect.poll(async () => (await load()).rowsRead, { timeout: 60_000 }).toBe(1);
  });
});

describe.each([postgres, mysql, duckdb])('from $kind', (database) => {
  test('a row dated in the future neither stops the feed nor becomes the cursor', async () => {
    const { load, add, held } = await feed(database, [...OLD, `3, ${at('2062-01-01 00:00:00')}, 'c'`], {
      ...MERGE,
      cursor: 'u',
    });
    expect((await load()).cursor).toBe('2024-01-01 12:00:00');
    await add(`4, ${at('2024-01-02 12:00:00')}, 'd'`);
    await load();
    expect(await held()).toEqual(['1', '2', '3', '4']);
  });

  test('the repeated hour of a clock change is read again', async () => {
    const { load, add, held } = await feed(database, [`1, ${at('2024-10-27 02:50:00')}, 'summer'`], {
      ...MERGE,
      cursor: 'u',
    });
    await load();
    await add(`2, ${at('2024-10-27 02:10:00')}, 'winter'`);
    await load();
    expect(await held()).toEqual(['1', '2']);
  });

  test.each([1, 3])(
    'a serial that starts again and reaches %i is read again, and an append refuses it',
    async (count) => {
      const { table, options, load, add, held } = await feed(database, OLD, {
        ...MERGE,
        cursor: 'id',
        deleteMissing: true,
      });
      const appending = { ...options, into: fresh(), mode: 'append', deleteMissing: undefined };
      await Promise.all([load(), copied(appending)]);
      await database.sql(`TRUNCATE TABLE ${table}`);
      for (let id = 1; id <= count; id++) await add(`${id}, NULL, 'new'`);
      expect((await load()).warnings.join()).toMatch(
        /stored cursor 2 is not used, because the (source went back|table was|first and)/,
      );
      expect(await held('v')).toEqual(Array(count).fill('new'));
      for (const key of ['id', undefined]) expect((await refused({ ...appending, key })).code).toBe('cursor_went_back');
      expect(await target.sql(`SELECT v FROM ${appending.into} ORDER BY id`)).toEqual([['a'], ['b']]);
    },
  );
});

test.each([postgres, vertica])('a row whose cursor is set back is found by its stamp on $kind', async (database) => {
  const { table, load, held } = await feed(database, OLD, { ...MERGE, cursor: 'u' });
  await load();
  await database.sql(`UPDATE ${table} SET v = 'changed', u = ${at('2001-01-01 00:00:00')} WHERE id = 1`);
  await load();
  expect(await held('id, v')).toEqual(['1,changed', '2,b']);
});

describe('a row that returns to the source with its old cursor', () => {
  const MIRROR = { ...MERGE, cursor: 'u', deleteMissing: true };
  const NEWER = [...OLD, `3, ${at('2024-03-01 12:00:00')}, 'c'`];

  test.each([
    { from: mysql, to: target, more: {}, current: 'TRUE' },
    { from: duckdb, to: vertica, more: { softDelete: true }, current: '_deleted_at IS NULL' },
    { from: mysql, to: duckdb, more: { mode: 'history' }, current: '_valid_to IS NULL' },
    { from: duckdb, to: snowflake, more: {}, current: 'TRUE' },
  ])('is loaded again from $from.kind into $to.kind', async ({ from, to, more, current }) => {
    const into = to.qualify(fresh());
    const { table, load, add } = await feed(from, NEWER, { ...MIRROR, ...more, target: to.url, into });
    const held = async () => (await to.sql(`SELECT id FROM ${into} WHERE ${current} ORDER BY 1`)).map(String);
    await load();
    await from.sql(`DELETE FROM ${table} WHERE id = 1`);
    expect((await load()).warnings).toEqual([]);
    expect(await held()).toEqual(['2', '3']);
    await add(OLD[0]);
    expect((await load()).warnings.join()).toMatch(/lacks 1 row that the source does not show as new/);
    expect(await held()).toEqual(['1', '2', '3']);
    expect(await load()).toMatchObject({ rowsRead: 1, warnings: [] });
  });

  test('is not confused with one that --cursor-from left out', async () => {
    const { load, held } = await feed(mysql, NEWER, MIRROR);
    await load({ cursorFrom: '2024-02-01' });
    expect(await load()).toMatchObject({ rowsRead: 1, warnings: [] });
    expect(await held()).toEqual(['3']);
  });

  test('is not confused with one that is rejected', async () => {
    const { into, load, add, held } = await feed(mysql, NEWER, { ...MIRROR, maxRejects: 1 });
    await target.sql(`CREATE TABLE ${into} (id INT, u TIMESTAMP, v VARCHAR(1))`);
    await load();
    await add(`4, ${at('2024-03-02 12:00:00')}, 'too long'`);
    for (const _ of [1, 2]) expect((await load()).warnings.join()).not.toMatch(/lacks/);
    expect(await held()).toEqual(['1', '2', '3']);
  });
});

test('a large table is searched by its index, from before the transactions that were open', async () => {
  const { table, options, load, add, held } = await feed(postgres, OLD, { ...MERGE, cursor: 'u' });
  await postgres.sql(`CREATE INDEX ON ${table} (u)`, posingAsLarge(table));
  await load();
  const slow = await writerOn(postgres);
  await slow('BEGIN');
  for (const day of [2, 3, 4]) {
    await add(`${day + 1}, ${at(`2024-01-0${day} 12:00:00`)}, 'fast'`);
    await load();
  }
  await slow(`INSERT INTO ${table} VALUES (9, ${at('2024-01-01 13:00:00')}, 'slow')`, 'COMMIT');
  expect((await plan(options)).increment.reason).toMatch(/^from 2024-01-01 12:00:00 on/);
  expect((await load()).rowsRead).toBe(2);
  expect(await held()).toContain('9');
});

test('a late row does not overwrite a newer one of its key', async () => {
  const { load, add, held } = await feed(postgres, OLD, { ...MERGE, cursor: 'u' }, { keyed: false });
  await load();
  await add(`1, ${at('2024-01-01 08:00:00')}, 'older'`);
  await load();
  expect(await held('id, v')).toEqual(['1,a', '2,b']);
});

test('Snowflake overlaps, and says so', async () => {
  const { options, load, add, held } = await feed(snowflake, OLD, { mode: 'append', cursor: 'u' });
  await load();
  await add(`3, ${at('2024-01-01 11:30:00')}, 'late'`);
  expect((await plan(options)).increment).toMatchObject({ rule: 'overlap', from: '2024-01-01 11:00:00' });
  await load();
  expect(await held('"ID"')).toEqual(['1', '2', '3']);
});

test('a Parquet file is read whole, whatever was loaded before', async () => {
  const [source, into] = [scratchPath('.parquet'), fresh()];
  for (const id of [2, 1]) {
    await duckdb.sql(`COPY (SELECT ${id} AS id) TO '${source}'`);
    await copied({ source, target: target.url, into, mode: 'append', cursor: 'id' });
  }
  expect(await target.sql(`SELECT id FROM ${into} ORDER BY id`)).toEqual([['1'], ['2']]);
});

describe('a source is known by what its server says', () => {
  test('two databases behind one address have a cursor each', async () => {
    const [table, into] = [fresh(), fresh()];
    await postgres.sql(`CREATE TABLE ${table} AS SELECT g AS id, 'a' AS tenant FROM generate_series(1, 10) g`);
    await tenant.sql(`CREATE TABLE ${table} AS SELECT g AS id, 'b' AS tenant FROM generate_series(1, 5) g`);
    const source = Object.assign(new URL(postgres.url), { pathname: '' }).href;
    onTestFinished(() => void delete process.env.PGDATABASE);
    const load = ({ url }) => {
      process.env.PGDATABASE = new URL(url).pathname.slice(1);
      return copied({ source, table, target: target.url, into, mode: 'merge', key: 'tenant,id', cursor: 'id' });
    };
    await load(postgres);
    expect(await load(tenant)).toMatchObject({
      rowsRead: 5,
      warnings: [expect.stringContaining('another server or database')],
    });
    for (const database of [postgres, tenant])
      expect(await load(database)).toMatchObject({ rowsRead: 1, warnings: [] });
  });

  test.each([postgres, mysql, vertica])('another name for the host of $kind keeps the cursor', async (database) => {
    const { load } = await feed(database, OLD, { ...MERGE, cursor: 'u' });
    await load();
    const { rowsRead, warnings } = await load({ source: database.url.replace('127.0.0.1', 'localhost') });
    expect([rowsRead, warnings]).toEqual([1, []]);
  });

  test('a cursor that is not used says why', async () => {
    const { load, into } = await feed(postgres, OLD, { ...MERGE, cursor: 'u' });
    await load();
    expect((await load({ where: 'id > 0' })).warnings).toEqual([expect.stringContaining('another --where')]);
    await target.sql(`DELETE FROM ${into}`);
    expect((await load()).warnings).toEqual([expect.stringContaining('replaced or emptied')]);
  });
});

describe('an append without --key', () => {
  async function withTrigger(change, keyed = true) {
    const made = await feed(postgres, OLD, { mode: 'append', cursor: 'u' }, { keyed });
    await target.sql(
      `CREATE TABLE ${made.into} (id INT, u TIMESTAMP, v TEXT)`,
      `CREATE FUNCTION ${made.into}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ${change}; RETURN new; END'`,
      `CREATE TRIGGER changing BEFORE INSERT ON ${made.into} FOR EACH ROW EXECUTE FUNCTION ${made.into}()`,
    );
    return made;
  }

  test.each([true, false])('knows a row that a trigger has changed (with a key of its own: %s)', async (keyed) => {
    const { load, held } = await withTrigger('new.v = upper(new.v)', keyed);
    for (const _ of [1, 2]) await load();
    expect(await held('id, v')).toEqual(['1,A', '2,B']);
  });

  test('refuses a trigger that changes the cursor, and --key is the way on', async () => {
    const { options, load, held } = await withTrigger('new.u = now()');
    expect(await refused(options)).toMatchObject({ code: 'rows_ambiguous', message: expect.stringContaining('--key') });
    expect(await held()).toEqual([]);
    for (const _ of [1, 2]) await load({ key: 'id' });
    expect(await held()).toEqual(['1', '2']);
  });

  test('knows a row with a column that differs on each read', async () => {
    const { table, load, held } = await feed(postgres, OLD, { mode: 'append', cursor: 'id', table: undefined });
    for (const _ of [1, 2]) await load({ sql: `SELECT *, clock_timestamp() AS loaded_at FROM ${table}` });
    expect(await held()).toEqual(['1', '2']);
  });

  test.each([true, false])(
    'doubles no changed row after --where is edited (with a key of its own: %s)',
    async (keyed) => {
      const { table, options, load, held } = await feed(postgres, OLD, { mode: 'append', cursor: 'id' }, { keyed });
      await load();
      await postgres.sql(`UPDATE ${table} SET v = 'paid'`);
      if (keyed) await load({ where: 'id > 0' });
      else expect((await refused({ ...options, where: 'id > 0' })).code).toBe('rows_ambiguous');
      expect(await held()).toEqual(['1', '2']);
    },
  );

  test('keeps each version of a row whose cursor moves', async () => {
    const { table, load, held } = await feed(postgres, OLD, { mode: 'append', cursor: 'u' });
    await load();
    await postgres.sql(`UPDATE ${table} SET v = 'paid', u = ${at('2024-01-02 09:00:00')} WHERE id = 1`);
    await load();
    expect(await held('v')).toEqual(['a', 'b', 'paid']);
  });

  test("does not take another source's row for its own", async () => {
    const { options, load, held } = await feed(postgres, OLD, { mode: 'append', cursor: 'id' });
    await load();
    const other = await createTable(tenant, fresh(), 'id INT PRIMARY KEY, u TIMESTAMP, v VARCHAR(20)', [
      "1, NULL, 'other'",
    ]);
    expect((await refused({ ...options, source: tenant.url, table: other })).code).toBe('rows_ambiguous');
    await load({ source: tenant.url, table: other, key: 'id,v' });
    expect(await held('v')).toEqual(['a', 'b', 'other']);
  });

  test('asks whether a source with equal rows is the same one, moved', async () => {
    const { table, options, load, held } = await feed(
      postgres,
      OLD,
      { mode: 'append', cursor: 'id' },
      { keyed: false },
    );
    await load();
    await createTable(tenant, table, 'id INT, u TIMESTAMP, v VARCHAR(20)', [...OLD, "3, NULL, 'c'"]);
    expect((await refused({ ...options, source: tenant.url })).message).toContain('--cursor-from');
    for (const cursorFrom of ['2', undefined]) await load({ source: tenant.url, cursorFrom });
    expect(await held()).toEqual(['1', '2', '3']);
  });

  test('does not take a row without a cursor for the unknown member', async () => {
    const more = { mode: 'append', cursor: 'u', unknownMember: 'id=-1' };
    const { load, add, held } = await feed(postgres, OLD, more, { keyed: false });
    await load();
    await add("3, NULL, 'c'");
    await load();
    expect(await held()).toEqual(['-1', '1', '2', '3']);
  });

  test('adds the other rows that a file has for a day', async () => {
    const into = fresh();
    for (const rows of ['2024-01-01,1', '2024-01-01,2', '2024-01-01,1\n2024-01-01,3'])
      await copied({
        source: scratchFile(`day,n\n${rows}\n`),
        target: target.url,
        into,
        mode: 'append',
        cursor: 'day',
      });
    expect((await target.sql(`SELECT n FROM ${into} ORDER BY n`)).flat()).toEqual(['1', '2', '3']);
  });
});

describe.each([target, duckdb, vertica, snowflake])('into $kind', (database) => {
  const into = () => ({ target: database.url, into: database.qualify(fresh()) });

  test.each([
    [MERGE, true],
    [{ mode: 'append' }, true],
    [{ mode: 'append' }, false],
  ])('%j fills an added column in the old rows (with a key of its own: %s)', async (mode, keyed) => {
    const { table, options, load } = await feed(
      postgres,
      OLD,
      { ...into(), ...mode, cursor: 'u', onNewColumn: 'add' },
      { keyed },
    );
    await load();
    await postgres.sql(
      `ALTER TABLE ${table} ADD extra INT DEFAULT 7`,
      `UPDATE ${table} SET v = 'changed' WHERE id = 2`,
    );
    expect((await load()).warnings.join()).toMatch(/no "extra" yet/i);
    expect(await database.sql(`SELECT extra FROM ${options.into}`)).toEqual([['7'], ['7']]);
  });
});

test('a column that was added to the target by hand is filled too', async () => {
  const { load, held, into } = await feed(mysql, OLD, { ...MERGE, cursor: 'u' });
  await load({ columns: 'id,u' });
  await target.sql(`ALTER TABLE ${into} ADD v TEXT`);
  await load();
  expect(await held('v')).toEqual(['a', 'b']);
  expect((await load()).rowsRead).toBe(1);
});

test.each([1, 150])('%i rejected rows are tried until their cause is mended', async (count) => {
  const bad = Array.from({ length: count }, (_, n) => `${n + 10}, NULL, 'too long'`);
  const rows = ["1, NULL, 'a'", ...bad, "500, NULL, 'b'", "501, NULL, 'c'"];
  const { load, held, into } = await feed(postgres, rows, { ...MERGE, cursor: 'id', maxRejects: count });
  await target.sql(`CREATE TABLE ${into} (id INT, u TIMESTAMP, v VARCHAR(3))`);
  await load();
  expect(await load()).toMatchObject({ rowsRejected: count, rowsRead: count + (count > 1 ? 2 : 1) });
  await target.sql(`ALTER TABLE ${into} ALTER v TYPE TEXT`);
  await load();
  expect(await held()).toHaveLength(rows.length);
  expect((await load()).rowsRead).toBe(1);
});

test.each([
  ['a range', 'PARTITION BY RANGE (id)', 'ATTACH PARTITION $part FOR VALUES FROM (10) TO (20)'],
  ['the default', 'PARTITION BY LIST (id)', 'ATTACH PARTITION $part DEFAULT'],
])('rows that were written long ago arrive once their partition is attached as %s', async (_, by, attach) => {
  const [table, part, into] = [fresh(), fresh(), fresh()];
  await postgres.sql(
    `CREATE TABLE ${table} (id INT PRIMARY KEY, u TIMESTAMP) ${by}`,
    `CREATE TABLE ${table}_1 PARTITION OF ${table} FOR VALUES ${/RANGE/.test(by) ? 'FROM (1) TO (10)' : 'IN (1, 2)'}`,
    `INSERT INTO ${table} VALUES (1, '2024-01-01'), (2, '2024-06-01')`,
    `CREATE TABLE ${part} (LIKE ${table})`,
    `INSERT INTO ${part} VALUES (11, '2023-01-01')`,
  );
  const options = { source: postgres.url, table, target: target.url, into, mode: 'append', cursor: 'u' };
  await copied(options);
  await postgres.sql(`ALTER TABLE ${table} ${attach.replace('$part', part)}`);
  expect(await copied(options)).toMatchObject({ rowsRead: 2, rowsInserted: 1 });
  expect((await target.sql(`SELECT id FROM ${into} ORDER BY 1`)).flat()).toEqual(['1', '2', '11']);
});

test('on MariaDB, a transaction that has only read for an hour holds no load back', async () => {
  const table = await createTable(mysql, fresh(), 'id INT PRIMARY KEY', ['1']);
  const [reader, writer] = [await writerOn(mysql), await writerOn(mysql)];
  await reader('BEGIN', `SELECT * FROM ${table}`);
  await writer('BEGIN', `INSERT INTO ${table} VALUES (2)`);
  const [[, , status]] = await mysql.sql('SHOW ENGINE INNODB STATUS');
  const [now, later] = [status, status.replace(/ACTIVE \d+ sec/g, 'ACTIVE 3600 sec')].map(sessionsIn);
  expect(later.length).toBeGreaterThan(0);
  expect(later.length).toBeLessThan(now.length);
});
