import { describe, expect, test } from 'vitest';
import { copy, verify } from '../../src/app/index.js';
import { createTable, useDatabases } from '../support/databases.js';
import { copied, refused } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const [postgres, duckdb, vertica] = useDatabases();
const ROWS = ["1, 'a'", "2, 'b'", "3, 'c'"];

async function feed(database, more = {}, definition = 'id INT NOT NULL PRIMARY KEY, v VARCHAR(9)') {
  const table = await createTable(database, fresh(), definition, ROWS);
  const load = { source: database.url, table, target: duckdb.url, into: fresh(), changes: true, ...more };
  await copied(load);
  return { table, load };
}

/** Loads, finds the target equal, and gives how many rows it read and what it had to say. */
async function night(load) {
  const { rowsRead, warnings } = await copied(load);
  expect((await verify(load)).status).toBe('equal');
  return [rowsRead, ...warnings];
}

describe.each([postgres, vertica])('from $kind', (database) => {
  test.each([
    { deleteMissing: true, derive: 'w=UPPER(v)' },
    { mode: 'history', deleteMissing: true },
  ])('%j reads only what has changed', async (more) => {
    const { table, load } = await feed(database, more);
    expect(await night(load)).toEqual([0]);
    await database.sql(
      `UPDATE ${table} SET v = 'B' WHERE id = 2`,
      `INSERT INTO ${table} SELECT 4, 'd'`,
      `DELETE FROM ${table} WHERE id = 1`,
    );
    expect([await night(load), await night(load), await night({ ...load, fullReload: true })]).toEqual([[2], [0], [3]]);
  });

  test('a table that is made anew, or gets a column, is read whole', async () => {
    const { table, load } = await feed(database, { onNewColumn: 'add' });
    await database.sql(`ALTER TABLE ${table} ADD COLUMN n INT DEFAULT 7`);
    expect(await night(load)).toEqual([3, expect.stringContaining('--changes reads every row, because')]);
    const other = await createTable(database, fresh(), 'id INT NOT NULL PRIMARY KEY, v VARCHAR(9), n INT', [
      "1, 'x', 1",
      "2, 'y', 1",
      "3, 'z', 1",
    ]);
    await night(load);
    await database.sql(`DROP TABLE ${table}`, `ALTER TABLE ${other} RENAME TO ${table.split('.').at(-1)}`);
    expect(await night(load)).toEqual([3, expect.stringContaining('made anew')]);
  });

  test('reads everything after another load, other shaping, or a second row for a key', async () => {
    const { table, load } = await feed(database, { key: 'id', derive: 'w=id*2' }, 'id INT, v VARCHAR(9)');
    const { target, into } = load;
    await copied({ source: scratchFile('id,v,w\n1,other,2\n'), target, into, mode: 'merge', key: 'id' });
    expect([await night(load), await night(load)]).toEqual([[3, expect.stringContaining('another load')], [0]]);
    expect(await night({ ...load, derive: 'w=id*3' })).toEqual([3, expect.stringContaining('--derive')]);
    expect((await night(load))[0]).toBe(3);
    const clocked = { ...load, into: fresh(), derive: "late=CURRENT_DATE > DATE '2000-01-01'" };
    await copied(clocked);
    expect(await night(clocked)).toEqual([3, expect.stringContaining('more than the row')]);
    await database.sql(`INSERT INTO ${table} VALUES (1, 'twin')`);
    expect((await refused(load)).code).toBe('duplicate_key');
  });

  test('moves its rows within the server', async () => {
    const { table, load } = await feed(database, {
      target: database.url,
      into: database.qualify(fresh()),
      method: 'server',
      audit: true,
    });
    await database.sql(`UPDATE ${table} SET v = 'B' WHERE id = 2`);
    expect(await night(load)).toEqual([1]);
  });
});

describe('on PostgreSQL', () => {
  test('frozen rows keep their place, and a rewrite or a renamed label is noticed', async () => {
    await postgres.sql("CREATE TYPE letter AS ENUM ('a', 'b', 'c')");
    const { table, load } = await feed(postgres, {}, 'id INT PRIMARY KEY, v letter');
    await postgres.sql(`UPDATE ${table} SET v = 'a' WHERE id = 2`, `VACUUM FREEZE ${table}`);
    expect(await night(load)).toEqual([1]);
    await postgres.sql(`VACUUM FULL ${table}`);
    expect(await night(load)).toEqual([3, expect.stringContaining('rewritten')]);
    await postgres.sql("ALTER TYPE letter RENAME VALUE 'a' TO 'z'");
    expect(await night(load)).toEqual([3, expect.stringContaining('enum')]);
  });

  test('the old rows of a partition that is attached are read, and no others', async () => {
    const table = fresh();
    await postgres.sql(`CREATE TABLE ${table} (id INT PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE ${table}_1 PARTITION OF ${table} FOR VALUES FROM (0) TO (10);
      INSERT INTO ${table} VALUES (1), (2); CREATE TABLE ${table}_2 (id INT PRIMARY KEY); INSERT INTO ${table}_2 VALUES (11)`);
    const load = { source: postgres.url, table, target: duckdb.url, into: fresh(), changes: true };
    await copied(load);
    await postgres.sql(`ALTER TABLE ${table} ATTACH PARTITION ${table}_2 FOR VALUES FROM (10) TO (20)`);
    expect(await night(load)).toEqual([1]);
  });

  test.each([2n ** 31n, -(2n ** 31n)])('ids that have moved by %s are not trusted', async (by) => {
    const { load } = await feed(postgres);
    const [[event]] = await duckdb.sql(
      `SELECT event FROM bulkhaul_log WHERE target = 'main.${load.into}' AND event LIKE '%stamp%'`,
    );
    const moved = event.replace(
      /"stamp":"(\d+):(\d+)"/,
      (_, oldest, next) => `"stamp":"${BigInt(oldest) + by}:${BigInt(next) + by}"`,
    );
    await duckdb.sql(`UPDATE bulkhaul_log SET event = '${moved}' WHERE event = '${event}'`);
    expect(await night(load)).toEqual([3, expect.stringContaining('gone back, or half way round')]);
  });

  test('a rejected row is read again until it loads', async () => {
    const into = await createTable(duckdb, fresh(), "id INT, v VARCHAR CHECK (v <> 'bad')");
    const { table, load } = await feed(postgres, { into, maxRejects: 1 });
    await postgres.sql(`UPDATE ${table} SET v = 'bad' WHERE id = 2`);
    expect([(await copied(load)).rowsRejected, (await copied(load)).rowsRejected]).toEqual([1, 1]);
    await duckdb.sql(`CREATE OR REPLACE TABLE ${into} AS FROM ${into}`);
    expect([await night(load), await night(load)]).toEqual([[1], [0]]);
  });
});

test('where no stamp can tell, every row is read and the reason is given', async () => {
  const { table, load } = await feed(postgres);
  const cases = [
    [
      { source: duckdb.url, table: await createTable(duckdb, fresh(), 'id INT PRIMARY KEY, v VARCHAR', ROWS) },
      'rows of DuckDB do not show',
    ],
    [{ table: undefined, sql: `SELECT * FROM ${table}`, key: 'id' }, 'a view or a query'],
    [{ where: "now() > '2000-01-01'" }, '--where may later select'],
    [{ derive: 'v=(SELECT 1)::text' }, '--derive depends on more than the row'],
    [{ where: 'id > 0' }, 'another --where'],
  ];
  for (const [options, reason] of cases) {
    const { error, tables } = await copy({ ...load, ...options, dryRun: true });
    expect([error, tables[0].plan.filter, ...tables[0].warnings]).toEqual([
      null,
      undefined,
      expect.stringContaining(reason),
    ]);
  }
  const mistakes = [
    { columns: 'v' },
    { cursor: 'id' },
    { mode: 'append' },
    { source: scratchFile('id\n1\n'), table: undefined, key: 'id' },
  ];
  for (const options of mistakes) expect((await refused({ ...load, ...options })).code).toBe('usage');
});
