import { expect, test, vi } from 'vitest';
import { copy } from '../../../src/app/index.js';
import { createTable, proxyTo, usePostgres } from '../../support/databases.js';
import { copied, refused } from '../../support/run.js';
import { fresh, scratchFile } from '../../support/scratch.js';

const database = usePostgres();
const other = usePostgres();
const many = { sql: 'SELECT g AS v, md5(g::text) AS t FROM generate_series(1, 300000) g' };
const replace = (csv, into) => ({ source: scratchFile(csv), target: database.url, into, mode: 'replace' });

test('replace is refused where its DELETE would reach another table', async () => {
  await createTable(database, 'parent', 'id INT PRIMARY KEY', ['1']);
  await createTable(database, 'child', 'id INT REFERENCES parent ON DELETE CASCADE', ['1']);
  const error = await refused({ ...replace('id\n1\n', 'parent'), dryRun: true });
  expect(error).toMatchObject({ code: 'target_referenced', message: expect.stringContaining('child') });
});

test('a publish that breaks a constraint, or that a trigger thins, leaves the old rows', async () => {
  const table = await createTable(database, fresh(), 'id INT PRIMARY KEY', ['7']);
  expect((await refused(replace('id\n1\n1\n', table))).message).toContain('duplicate key');
  await database.sql(
    'CREATE FUNCTION thin() RETURNS trigger AS $$ BEGIN IF NEW.id = 2 THEN RETURN NULL; END IF; RETURN NEW; END $$ LANGUAGE plpgsql',
    `CREATE TRIGGER thin BEFORE INSERT ON ${table} FOR EACH ROW EXECUTE FUNCTION thin()`,
  );
  expect((await refused(replace('id\n1\n2\n', table))).code).toBe('count_mismatch');
  expect(await database.sql(`SELECT id FROM ${table}`)).toEqual([['7']]);
});

test('identity columns take the given values, and generated ones are refused by name', async () => {
  const definition = 'id INT GENERATED ALWAYS AS IDENTITY, twice INT GENERATED ALWAYS AS (id * 2) STORED';
  const table = await createTable(database, fresh(), definition);
  expect((await refused(replace('id,twice\n5,10\n', table))).message).toContain('computes column "twice"');
  await copied(replace('id\n5\n', table));
  expect(await database.sql(`SELECT * FROM ${table}`)).toEqual([['5', '10']]);
});

test('a column whose server-side parsing may round is refused', async () => {
  const table = await createTable(database, fresh(), 'v numeric(3,1)[]');
  expect((await refused(replace('v\n{1.25}\n', table))).code).toBe('column_refused');
});

test('an error in the middle of a read or of a COPY fails the run', async () => {
  const sql = 'SELECT 1 / (200000 - g) AS v, md5(g::text) AS t FROM (SELECT generate_series(1, 300000) AS g) s';
  expect((await refused({ source: database.url, sql, target: database.url, into: fresh() })).message).toContain(
    'division',
  );
  const into = await createTable(database, fresh(), 'v inet');
  expect((await refused(replace(`v\nnonsense\n${'10.0.0.1\n'.repeat(2e6)}`, into))).message).toContain('nonsense');
  expect(await database.stagingTables()).toEqual([]);
});

test.each([
  ['source', /TO STDOUT/, 1],
  ['target', /FROM STDIN/, 0],
])(
  'a %s connection that drops in mid-stream fails the run at once, where no retry is allowed',
  async (side, on, skip) => {
    const proxy = await proxyTo(database);
    proxy.fault({ on, skip, action: 'drop', afterBytes: 2e6 });
    const error = await refused({
      source: database.url,
      target: database.url,
      [side]: proxy.url,
      ...many,
      retries: 0,
      into: fresh(),
    });
    expect(error).toMatchObject({ code: 'connection_lost', side });
    expect(await database.stagingTables()).toEqual([]);
  },
);

test('a source that is slow to answer is of unknown volume, and its query is cancelled', async () => {
  const sql = 'SELECT 1 AS v FROM pg_sleep(100)';
  const plans = [];
  await copy(
    { source: database.url, sql, target: 'unwritten/', dryRun: true },
    { onEvent: ({ plan }) => plans.push(plan) },
  );
  expect(plans[0].volume).toEqual({});
  const sleeping =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
  await vi.waitFor(async () => expect(await database.value(sleeping)).toBe('0'), 10_000);
});

test('a query cannot change the source', async () => {
  await database.sql('CREATE SEQUENCE counter');
  const error = await refused({ source: database.url, sql: "SELECT nextval('counter')", target: 'unwritten.csv' });
  expect(error.message).toContain('read-only');
});

test('foreign keys are found through partitions, in both directions', async () => {
  await database.sql(
    'CREATE TABLE up (id INT PRIMARY KEY) PARTITION BY RANGE (id)',
    'CREATE TABLE up_part PARTITION OF up DEFAULT',
    'CREATE TABLE to_parent (id INT REFERENCES up ON DELETE CASCADE)',
    'CREATE TABLE down (id INT PRIMARY KEY) PARTITION BY RANGE (id)',
    'CREATE TABLE down_part PARTITION OF down DEFAULT',
    'CREATE TABLE to_part (id INT REFERENCES down_part ON DELETE CASCADE)',
  );
  for (const table of ['up_part', 'down'])
    expect((await refused(replace('id\n1\n', table))).code).toBe('target_referenced');
});

test('replace fails where the old rows survive its DELETE', async () => {
  const table = await createTable(database, fresh(), 'v INT', ['7']);
  await database.sql(`CREATE RULE keep AS ON DELETE TO ${table} DO INSTEAD NOTHING`);
  expect((await refused(replace('v\n1\n', table))).code).toBe('rows_kept');
});

test('hours reach an interval of whole days as days', async () => {
  const table = await createTable(database, fresh(), 'v interval day');
  await copied(replace('v\nP1DT48H\n', table));
  expect(await database.value(`SELECT v FROM ${table}`)).toBe('3 days');
});

test("a composite type is not trusted for having another database's name", async () => {
  await other.sql('CREATE TYPE amount AS (v numeric)', "CREATE TABLE amounts AS SELECT '(1.005)'::amount AS a");
  await database.sql('CREATE TYPE amount AS (v numeric(5,2))', 'CREATE TABLE amounts (a amount)');
  expect((await refused({ source: other.url, target: database.url, table: 'amounts' })).code).toBe('column_refused');
});
