import { describe, expect, test } from 'vitest';
import { copy } from '../../src/app/index.js';
import { createTable, useDatabases, useMysql, useSnowflake } from '../support/databases.js';
import { cli, copied, refused } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const databases = [...useDatabases(), useSnowflake()];
const [postgres, duckdb, vertica, snowflake] = databases;
const mysql = useMysql();
const numbers = (rows) => rows.flat().map(Number);

describe.each(databases)('in $kind', (database) => {
  const target = () => database.url;

  test("a table from one night's file takes the next night's", async () => {
    const load = { target: target(), into: database.qualify(fresh()), mode: 'append' };
    for (const row of ['1,Rome,1.5', '2,Paris,2.25', `3,${'x'.repeat(99)},1234567890123.125`])
      await copied({ ...load, source: scratchFile(`id,city,amount\n${row}\n`) });
    expect(numbers(await database.sql(`SELECT amount FROM ${load.into} ORDER BY id`))).toEqual([
      1.5, 2.25, 1234567890123.125,
    ]);
  });

  test('a column of our table follows its source, once a value needs it', async () => {
    const table = await createTable(postgres, fresh(), 'id INT PRIMARY KEY, n NUMERIC(4,2), t VARCHAR(2)', [
      "1, 1.25, 'ab'",
    ]);
    const load = {
      source: postgres.url,
      table,
      target: target(),
      into: database.qualify(fresh()),
      mode: 'merge',
      key: 'id',
    };
    await copied(load);
    await postgres.sql(`ALTER TABLE ${table} ALTER n TYPE NUMERIC(9,2), ALTER t TYPE VARCHAR(20)`);
    expect((await copied(load)).schemaChanges).toBeUndefined();
    await postgres.sql(`INSERT INTO ${table} VALUES (2, 12345.67, 'abcdefghijkl')`);
    expect((await refused({ ...load, onNarrowColumn: 'fail' })).message).toMatch(
      /or run ALTER TABLE .* SET DATA TYPE \w+\(9,2\)\.$/,
    );
    const { schemaChanges, rowsUpdated } = await copied(load);
    expect(schemaChanges[0]).toMatchObject({
      change: 'widened',
      from: expect.stringMatching(/\(4,2\)/),
      to: expect.stringMatching(/\(9,2\)/),
    });
    expect([rowsUpdated, (await database.sql(`SELECT t FROM ${load.into} ORDER BY id`)).flat()]).toEqual([
      0,
      ['ab', 'abcdefghijkl'],
    ]);
  });

  test("someone else's is widened only when asked, or by the statement that is printed", async () => {
    const into = database.qualify(fresh());
    const load = { source: scratchFile('id,n\n1,1234.5\n'), target: target(), into, mode: 'append' };
    const layout = database === vertica ? 'SEGMENTED BY HASH(id) ALL NODES' : '';
    const remake = () => database.sql(`DROP TABLE ${into}`, `CREATE TABLE ${into} (id INT, n NUMERIC(3,1)) ${layout}`);
    // That we once created a table of its name gives us no say in this one.
    await copied(load);
    await remake();
    const { code, remedy } = await refused(load);
    expect([code, remedy]).toEqual(['bad_value', expect.stringContaining('give --on-narrow-column widen')]);
    await database.sql(/ALTER TABLE.*/.exec(remedy)[0]);
    await copied(load);
    await remake();
    expect((await copied({ ...load, onNarrowColumn: 'widen' })).schemaChanges).toHaveLength(1);
    expect(numbers(await database.sql(`SELECT n FROM ${into}`))).toEqual([1234.5]);
  });
});

describe('widening', () => {
  test.each([postgres, duckdb])('in $kind changes no value, whatever the kind of type', async (database) => {
    const table = await createTable(postgres, fresh(), 'i SMALLINT, f REAL, d DATE, n INT', [
      "1, 0.1, '2024-01-31', 5",
    ]);
    const load = { source: postgres.url, table, target: database.url, into: fresh(), mode: 'append' };
    await copied(load);
    const source = scratchFile('i,f,d,n\n70000,0.123456789012,2024-02-01 10:00:00,2.5\nbad,1,2024-02-01,1\n');
    const report = await copied({ ...load, source, table: undefined, maxRejects: 1 });
    expect([report.rowsRejected, report.schemaChanges.length]).toEqual([1, 4]);
    const rows = await database.sql(`SELECT i, f, d, CAST(n * 10 AS INT) FROM ${load.into} ORDER BY i`);
    expect(rows).toEqual([
      ['1', '0.1', '2024-01-31 00:00:00', '50'],
      ['70000', '0.123456789012', '2024-02-01 10:00:00', '25'],
    ]);
  });

  test('works from a pipe, within one server, and is named in the summary', async () => {
    const into = fresh();
    const args = ['copy', '-', duckdb.url, '--into', into, '--mode', 'append'];
    await cli(args, { input: 'id,n\n1,1.5\n' });
    const { stdout } = await cli(args, { input: 'id,n\n2,2.25\n' });
    expect(stdout).toContain('column "n" widened from DECIMAL(18,1) to DECIMAL(20,2).');
    const within = { source: postgres.url, target: postgres.url, into, mode: 'append' };
    await copied({ ...within, sql: "SELECT 1::int2 AS n, 'a'::varchar(1) AS t" });
    const report = await copied({ ...within, sql: "SELECT 70000 AS n, 'abc'::varchar(5) AS t" });
    expect([report.method, ...report.schemaChanges.map(({ to }) => to)]).toEqual([
      'server',
      'integer',
      'character varying(5)',
    ]);
  });

  test('keeps a collation, and leaves a domain, a given type and the key of a file alone', async () => {
    await postgres.sql('CREATE DOMAIN short AS VARCHAR(2)');
    const into = await createTable(postgres, fresh(), 't VARCHAR(2) COLLATE "C", d short');
    const load = { target: postgres.url, into, mode: 'append', onNarrowColumn: 'widen' };
    await copied({ ...load, source: scratchFile('t,d\nabcdef,a\n') });
    expect(await postgres.value(`SELECT pg_collation_for(t) FROM ${into}`)).toBe('"C"');
    expect((await refused({ ...load, source: scratchFile('t,d\na,abc\n') })).code).toBe('bad_value');
    const ours = { target: duckdb.url, into: fresh(), mode: 'merge', key: 'id' };
    await copied({ ...ours, source: scratchFile('id,n\n1,1.5\n'), type: 'n=decimal(4,1)' });
    for (const row of ['2,2.25', '2.5,1'])
      expect((await refused({ ...ours, source: scratchFile(`id,n\n${row}\n`) })).code).toBe('bad_value');
  });

  test('that a view forbids publishes nothing, and prints its statement', async () => {
    const load = { source: postgres.url, target: postgres.url, into: fresh(), mode: 'replace', method: 'copy-auto' };
    await copied({ ...load, sql: 'SELECT 1::int2 AS n' });
    await postgres.sql(`CREATE VIEW ${load.into}_view AS TABLE ${load.into}`);
    expect((await refused({ ...load, sql: 'SELECT 70000 AS n' })).message).toMatch(
      /used by a view.*SET DATA TYPE bigint/,
    );
    expect(await postgres.sql(`TABLE ${load.into}`)).toEqual([['1']]);
  });
});

describe('a created table', () => {
  const KEYS = {
    postgres: (name) =>
      `SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = '${name}'::regclass AND contype IN ('p', 'u') AND conname LIKE '${name}%'`,
    duckdb: (name) =>
      `SELECT constraint_text FROM duckdb_constraints() WHERE table_name = '${name}' AND constraint_type <> 'NOT NULL'`,
  };
  const keysOf = async (database, name) =>
    (await database.sql(KEYS[database.kind](name))).flat().map((text) => text.replaceAll(' ', ''));
  const keyed = (database) =>
    createTable(database, fresh(), 'a INT NOT NULL, b INT NOT NULL, v INT, PRIMARY KEY (b, a)', ['1, 2, 3']);

  test.each([postgres, duckdb, mysql, vertica, snowflake])(
    'gets the primary key of a table in $kind',
    async (source) => {
      const into = fresh();
      await copied({
        source: source.url,
        table: await keyed(source),
        target: postgres.url,
        into,
        rename: ['a=x', 'b=y'],
      });
      expect(await keysOf(postgres, into)).toEqual(['PRIMARYKEY(y,x)']);
    },
  );

  test.each([postgres, duckdb])('in $kind gets --key, and none where rows are appended', async (database) => {
    const load = { source: postgres.url, table: await keyed(postgres), target: database.url };
    const cases = [
      [{}, ['PRIMARYKEY(b,a)']],
      [{ mode: 'merge', key: 'v' }, ['UNIQUE(v)']],
      [{ mode: 'append' }, []],
      [{ columns: 'a,v' }, []],
    ];
    for (const [options, keys] of cases) {
      const into = fresh();
      await copied({ ...load, into, ...options });
      expect(await keysOf(database, into)).toEqual(keys);
    }
  });

  test.each([postgres, duckdb])('in $kind takes ids that have outgrown their type', async (database) => {
    const table = await createTable(postgres, fresh(), 'id INT PRIMARY KEY', ['1']);
    const load = { source: postgres.url, table, target: database.url, into: fresh(), mode: 'replace' };
    await copied(load);
    await postgres.sql(`ALTER TABLE ${table} ALTER id TYPE BIGINT`, `INSERT INTO ${table} VALUES (5000000000)`);
    await copied(load);
    expect(await database.value(`SELECT max(id) FROM ${load.into}`)).toBe('5000000000');
  });

  test.each([vertica, snowflake])('in $kind declares the key', async (database) => {
    const [into, back] = [database.qualify(fresh()), fresh()];
    expect(
      (await copied({ source: postgres.url, table: await keyed(postgres), target: database.url, into })).warnings,
    ).toEqual([]);
    await copied({ source: database.url, table: into, target: duckdb.url, into: back });
    expect(String(await keysOf(duckdb, back)).toLowerCase()).toBe('primarykey(b,a)');
  });

  test('keeps its rows where they do not allow the key', async () => {
    const table = await createTable(vertica, fresh(), 'id INT NOT NULL PRIMARY KEY', ['1', '1']);
    const repeated = await copied({ source: vertica.url, table, target: postgres.url, into: fresh() });
    expect([repeated.rowsInserted, ...repeated.warnings]).toEqual([
      2,
      expect.stringContaining('several rows have id = "1"'),
    ]);
    const long = Array.from({ length: 2000 }, (_, at) => Math.sin(at).toString(36).slice(3, 9)).join('');
    const { tables } = await copy({
      source: [{ k: long }],
      columns: 'k',
      target: postgres.url,
      into: fresh(),
      mode: 'merge',
      key: 'k',
    });
    expect([tables[0].rowsInserted, ...tables[0].warnings]).toEqual([
      1,
      expect.stringContaining('does not get UNIQUE'),
    ]);
  });

  test('is not scanned by a merge into PostgreSQL', async () => {
    const load = { target: postgres.url, into: fresh(), mode: 'merge', key: 'id', audit: true };
    await copied({ ...load, source: duckdb.url, sql: 'SELECT range AS id, range AS v FROM range(200000)' });
    const scanned = async () => {
      await expect
        .poll(() =>
          postgres.value(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'",
          ),
        )
        .toBe('1');
      return Number(
        await postgres.value(`SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = '${load.into}'`),
      );
    };
    const before = await scanned();
    const report = await copied({
      ...load,
      source: duckdb.url,
      sql: 'SELECT range AS id, 199990 AS v FROM range(199980, 200020)',
    });
    expect(report).toMatchObject({ rowsInserted: 20, rowsUpdated: 19 });
    expect((await scanned()) - before).toBeLessThan(100);
  });
});
