import { mkdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ddl } from '../../src/app/ddl.js';
import { preview, verify } from '../../src/app/index.js';
import { createTable, useDatabases, useMysql } from '../support/databases.js';
import { copied, exported, readRecords, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = useDatabases();
const [postgres, duckdb, vertica] = databases;
const mysql = useMysql();
const CSV = 'id,name,qty,price\n1,ann,2,1.50\n2,,3,0.25\n';
const sales = (database) =>
  createTable(database, fresh(), 'id INT NOT NULL, name VARCHAR(9), qty INT, price DECIMAL(5,2)', [
    "1, 'ann', 2, 1.5",
    '2, NULL, 3, 0.25',
  ]);
const lines = (text) => text.trim().split('\n').sort();
const SHAPING = { derive: ['total=qty * price', 'name=UPPER(name)'], excludeColumns: 'qty,pri*' };
const SHAPED = ['1,ANN,3.00', '2,,0.75', 'id,name,total'];

describe('--derive and --exclude-columns', () => {
  test.each([...databases, mysql])('run in $kind, in each chunk', async (database) => {
    const [source, table] = [database.url, await sales(database)];
    expect(lines(await exported({ source, table, ...SHAPING, split: 'hash', chunks: 2 }))).toEqual(SHAPED);
    for (const derive of ['n=SUM(qty)', 'n=ROW_NUMBER() OVER (ORDER BY id)'])
      expect((await refused({ source, table, derive, target: '-' })).message).toContain('An expression sees one row');
  });

  test.each(['.csv', '.parquet', '.jsonl', '/'])('run in DuckDB for a source that ends in %s', async (ending) => {
    const source = scratchPath(ending);
    await copied({ source: duckdb.url, table: await sales(duckdb), target: source });
    expect(lines(await exported({ source, ...SHAPING }))).toEqual(SHAPED);
  });

  test('keep the rows of a large file in step, on threads and into a measured column', async () => {
    const rows = Array.from({ length: 30_000 }, (_, id) => `${id};"${id % 7 ? 'a\nb' : ''}";${id},5;${'x'.repeat(30)}`);
    const [source, into] = [scratchFile(`id;t;n;pad\n${rows.join('\n')}\n`), vertica.qualify(fresh())];
    const derive = ["label=repeat('é', CAST(id % 50 AS INT)) || id", 'twice=2 * n', "fixed='k'"];
    await copied({
      source,
      target: vertica.url,
      into,
      derive,
      excludeColumns: 'pad',
      chunks: 2,
      parallel: 2,
      threads: true,
    });
    const right = "twice = 2 * id + 1 AND LENGTH(label) = MOD(id, 50) + LENGTH(CAST(id AS VARCHAR)) AND fixed = 'k'";
    expect(await vertica.value(`SELECT COUNT(*) FROM ${into} WHERE ${right}`)).toBe('30000');
  });

  test('reject a row whose input is not of its type, and take rows of a program', async () => {
    const [source, target] = [scratchFile('id,qty\n1,2\n2,many\n'), scratchPath('.csv')];
    const { rejectsFile } = await copied({ source, target, derive: 'n=qty + 1', type: 'qty=bigint', maxRejects: 1 });
    expect(readRecords(target)).toEqual([
      ['id', 'qty', 'n'],
      ['1', '2', '3'],
    ]);
    expect(readRecords(rejectsFile)[1]).toEqual([expect.stringContaining('line 3'), '2', 'many', null]);
    expect(await exported({ source: [{ a: 2 }], columns: 'a', derive: 'b=a * a' })).toBe('a,b\n2,4\n');
  });

  test.each(databases)('stay within $kind, with the audit columns', async (database) => {
    const [table, into] = [await sales(database), database.qualify(fresh())];
    const options = {
      source: database.url,
      target: database.url,
      sql: `SELECT * FROM ${table}`,
      into,
      ...SHAPING,
      audit: true,
    };
    expect((await copied(options)).method).toBe('server');
    // A narrower column sends the rows through a landing table.
    await copied({
      ...options,
      mode: 'append',
      derive: ['total=CAST(qty AS DECIMAL(30,9))', 'name=name'],
      method: 'server',
    });
    const rows = await database.sql(
      `SELECT name, CAST(total * 100 AS INT) FROM ${into} WHERE id = 1 AND _loaded_at IS NOT NULL ORDER BY 2`,
    );
    expect([rows, await database.value(`SELECT COUNT(DISTINCT _run_id) FROM ${into}`)]).toEqual([
      [
        ['ann', '200'],
        ['ANN', '300'],
      ],
      '2',
    ]);
  });

  test("give a row's text whatever the fractions of other rows", async () => {
    const load = {
      target: duckdb.url,
      into: fresh(),
      mode: 'merge',
      key: 's',
      derive: ["s=concat(id, '-', price)", 'n=price*2'],
    };
    for (const rows of ['1,2\n', '1,2\n2,1.5\n', '1,2\n2,1.5\n3,2.25\n4,\n5,1.10\n'])
      await copied({ ...load, source: scratchFile(`id,price\n${rows}`) });
    expect(await duckdb.sql(`SELECT s, CAST(n * 10 AS INT) FROM ${load.into} ORDER BY id`)).toEqual([
      ['1-2', '40'],
      ['2-1.5', '30'],
      ['3-2.25', '45'],
      ['4-', null],
      ['5-1.10', '22'],
    ]);
  });

  test('refuse what would mislead', async () => {
    const table = await sales(postgres);
    const load = { source: postgres.url, table, target: duckdb.url, into: fresh() };
    const mistakes = [
      [{ excludeColumns: 'nmae' }, '"nmae", which is not a column'],
      [{ excludeColumns: '*' }, 'leaves no column'],
      [{ derive: 'qty' }, 'NAME=EXPR'],
      [{ derive: 'n=1); DROP TABLE t; --' }, 'several statements'],
      [{ derive: 'qty=qty + 1', mode: 'append', cursor: 'qty' }, 'is derived'],
      [{ derive: 'qty=qty + 1', mode: 'replace-slice', where: 'qty = 2' }, 'not copied as it is'],
      [{ derive: 'n=generate_series(1, qty)' }, 'sees one row'],
    ];
    for (const [options, message] of mistakes)
      expect((await refused({ ...load, ...options })).message).toContain(message);
  });

  test('leave out a column that an earlier load filled, and show in preview', async () => {
    const load = { source: scratchFile(CSV), target: duckdb.url, into: fresh(), mode: 'merge', key: 'id' };
    await copied(load);
    await copied({ ...load, excludeColumns: 'name' });
    expect((await preview({ source: load.source, ...SHAPING })).rows).toEqual([
      ['1', 'ANN', '3.00'],
      ['2', null, '0.75'],
    ]);
  });
});

test.each(databases)(
  '--type gives a column of a database its type in $kind, and checks each value',
  async (database) => {
    const load = { source: postgres.url, table: await sales(postgres), target: database.url };
    const into = database.qualify(fresh());
    await copied({ ...load, into, type: ['id=text', 'price=decimal(9,3)'] });
    expect(await database.sql(`SELECT id || 'x', price FROM ${into} WHERE id = '1'`)).toEqual([['1x', '1.500']]);
    const error = await refused({ ...load, into: database.qualify(fresh()), type: 'price=decimal(9,1)' });
    expect(error.message).toMatch(/"0.25" would be rounded/);
  },
);

describe('--audit', () => {
  const ROWS = ['id,v\n1,a\n', 'id,v\n2,b\n3,c\n'];

  test.each(['csv', 'parquet', 'jsonl'])('names the %s file of each row', async (ending) => {
    const folder = scratchPath('/');
    mkdirSync(folder);
    for (const [at, text] of ROWS.entries())
      await copied({ source: scratchFile(text), target: `${folder}${at}.${ending}` });
    const target = scratchPath('.csv');
    await copied({ source: folder, target, audit: true });
    const [header, ...rows] = readRecords(target);
    expect(header).toEqual(['id', 'v', '_loaded_at', '_run_id', '_file_name']);
    expect(rows.map(([id, , , , name]) => `${id} ${name}`).sort()).toEqual([
      `1 ${folder}0.${ending}`,
      `2 ${folder}1.${ending}`,
      `3 ${folder}1.${ending}`,
    ]);
    expect(Math.abs(Date.parse(`${rows[0][2]}:00`) - Date.now())).toBeLessThan(60_000);
    expect((await refused({ source: target, target: '-', audit: true })).message).toContain(
      '--exclude-columns _loaded_at,_run_id,_file_name',
    );
  });

  test('names the file of a row that won in a raw table', async () => {
    const [folder, into] = [scratchPath('/'), fresh()];
    mkdirSync(folder);
    for (const [at, text] of ROWS.entries()) writeFileSync(`${folder}${at}.csv`, text);
    await copied({
      source: folder,
      target: duckdb.url,
      rawTable: fresh(),
      into,
      key: 'id',
      audit: true,
      derive: 'n=id * 2',
      minRows: 3,
    });
    expect(await duckdb.sql(`SELECT n, _file_name FROM ${into} WHERE id < 3 ORDER BY id`)).toEqual([
      ['2', `${folder}0.csv`],
      ['4', `${folder}1.csv`],
    ]);
  });

  test.each(databases)('marks only the rows that a merge into $kind changes', async (database) => {
    const load = { target: database.url, into: database.qualify(fresh()), mode: 'merge', key: 'id' };
    await copied({ ...load, source: scratchFile('id,v\n1,a\n2,b\n3,\n') });
    const report = await copied({ ...load, source: scratchFile('id,v\n1,a\n2,B\n3,\n4,d\n'), audit: true });
    expect(report).toMatchObject({ rowsInserted: 1, rowsUpdated: 1 });
    expect(report.schemaChanges.map(({ column }) => column)).toEqual(['_loaded_at', '_run_id', '_file_name']);
    expect(await copied({ ...load, source: scratchFile('id,v\n2,B\n4,d\n'), audit: true })).toMatchObject({
      rowsInserted: 0,
      rowsUpdated: 0,
    });
    expect(await database.sql(`SELECT id FROM ${load.into} WHERE _run_id IS NOT NULL ORDER BY id`)).toEqual([
      ['2'],
      ['4'],
    ]);
  });

  test.each([postgres, { kind: 'batches' }])('doubles no row that a cursor reads again, in $kind', async ({ url }) => {
    const table = await createTable(duckdb, fresh(), 'day INT, v VARCHAR(9)', ["1, 'a'", "1, 'a'", "NULL, 'n'"]);
    const place = url ? { target: url, into: fresh(), mode: 'append' } : { target: scratchPath('/') };
    const load = { source: duckdb.url, table, cursor: 'day', audit: true, ...place };
    await copied(load);
    await duckdb.sql(`INSERT INTO ${table} VALUES (1, 'a'), (2, 'b')`);
    expect([(await copied(load)).rowsInserted, (await copied(load)).rowsInserted]).toEqual([2, 0]);
    expect((await verify(load)).status).toBe('equal');
  });
});

describe('verify and ddl', () => {
  test('understand shaping, filled NULLs and the unknown member', async () => {
    const load = { source: scratchFile(CSV), target: postgres.url, into: fresh(), ...SHAPING, audit: true };
    const star = { ...load, fillNulls: { name: 'none' }, unknownMember: { id: 0 } };
    await copied(star);
    expect((await verify(star)).tables[0]).toMatchObject({ status: 'equal', sourceRows: 3 });
    expect((await verify(load)).status).toBe('different');
    expect((await verify({ ...star, unknownMember: { id: 1 } })).tables[0]).toMatchObject({
      status: 'different',
      sourceRows: 2,
    });
  });

  test('take patterns, and one table that fails keeps no other from being compared', async () => {
    await postgres.sql(`CREATE SCHEMA many; CREATE TABLE many.a (id int PRIMARY KEY, x_secret text); CREATE TABLE many.b AS SELECT 1 AS id;
      CREATE TABLE many.c AS SELECT 1 AS id`);
    const from = { source: postgres.url, table: 'many.*', excludeColumns: '*_secret' };
    await copied({ ...from, target: duckdb.url });
    await duckdb.sql('DROP TABLE many.a', 'DELETE FROM many.b');
    const { status, tables } = await verify({ ...from, target: duckdb.url });
    expect([status, ...tables.map((table) => `${table.name} ${table.status}`)]).toEqual([
      'failed',
      'many.a failed',
      'many.b different',
      'many.c equal',
    ]);
    const { statements } = await ddl(
      { ...from, exclude: 'c', into: 'dw.{table}', for: 'duckdb' },
      new AbortController().signal,
    );
    expect(statements.map((sql) => sql.replace(/\s+/g, ' '))).toEqual([
      'CREATE TABLE "dw"."a" ( "id" BIGINT NOT NULL, PRIMARY KEY ("id") )',
      'CREATE TABLE "dw"."b" ( "id" INTEGER )',
    ]);
  });
});

test('a mistyped table gets the nearest, and a new schema is told of', async () => {
  await postgres.sql('CREATE TABLE customers AS SELECT 1 AS id');
  expect((await refused({ source: postgres.url, table: 'custmers', target: '-' })).remedy).toBe(
    'The nearest is customers',
  );
  const { warnings } = await copied({
    source: postgres.url,
    table: 'customers',
    target: duckdb.url,
    into: 'wdh.customers',
  });
  expect(warnings).toEqual(['Created the schema wdh, which did not exist.']);
});
