import { beforeAll, describe, expect, test } from 'vitest';
import { plan } from '../../src/app/index.js';
import { mysqlNumbers, useDuckdb, useMysql, usePostgres, useVertica } from '../support/databases.js';
import { cli, copied, refused } from '../support/run.js';
import { fresh, scratchPath } from '../support/scratch.js';

const [postgres, duckdb, vertica, mysql] = [usePostgres(), useDuckdb(), useVertica(), useMysql()];
const ROWS = 200_000;
/** 95% of the keys lie in 0.01% of their span. */
const LOPSIDED = `CASE WHEN n <= ${ROWS * 0.95} THEN n ELSE (n - ${ROWS * 0.95}) * 190000 + n END`;
const planOf = (database, options) => plan({ source: database.url, target: 'unwritten/', parallel: 4, ...options });

async function realSkew(database, table, { chunks }) {
  const sizes = [];
  for (const { predicate } of chunks)
    sizes.push(Number(await database.value(`SELECT COUNT(*) FROM ${table} WHERE ${predicate}`)));
  expect(sizes.reduce((a, b) => a + b)).toBe(ROWS);
  return Math.max(...sizes) / (ROWS / chunks.length);
}

beforeAll(async () => {
  const numbers = `generate_series(1::bigint, ${ROWS}) AS g (n)`;
  await postgres.sql(
    `CREATE TABLE lopsided AS SELECT ${LOPSIDED} AS id, n % 2 AS parity, md5(n::text) AS t FROM ${numbers}`,
    'CREATE TABLE keyless AS SELECT * FROM lopsided',
    'ALTER TABLE lopsided ADD PRIMARY KEY (id)',
    'CREATE VIEW a_view AS SELECT * FROM lopsided',
    'CREATE TABLE parted (LIKE lopsided) PARTITION BY LIST (parity)',
    'CREATE TABLE even PARTITION OF parted FOR VALUES IN (0)',
    'CREATE TABLE odd PARTITION OF parted FOR VALUES IN (1)',
    'INSERT INTO parted SELECT * FROM lopsided',
    'ANALYZE',
  );
  await duckdb.sql(`CREATE TABLE lopsided AS SELECT ${LOPSIDED} AS id FROM ${numbers}`);
  await mysql.sql(
    'CREATE TABLE lopsided (id BIGINT PRIMARY KEY)',
    `INSERT INTO lopsided SELECT ${LOPSIDED} FROM (SELECT seq AS n FROM ${mysqlNumbers(ROWS)}) AS g`,
    'ANALYZE TABLE lopsided',
  );
  for (const [name, columns] of [
    ['lopsided', 'id,parity'],
    ['flat', 'parity,id'],
  ]) {
    await copied({
      source: postgres.url,
      table: 'lopsided',
      columns,
      orderBy: columns,
      target: vertica.url,
      into: vertica.qualify(name),
    });
  }
});

describe('with no option', () => {
  test.each([postgres, duckdb, vertica, mysql])('$kind: lopsided keys give balanced ranges', async (database) => {
    const table = database.qualify('lopsided');
    const { split, parallel, warnings } = await planOf(database, { table });
    expect([split.kind, parallel]).toEqual(['range', 4]);
    expect(split.chunks.length).toBeGreaterThanOrEqual(4);
    expect(await realSkew(database, table, split)).toBeLessThanOrEqual(1.5);
    expect(warnings.filter((warning) => !/cores?\./.test(warning))).toEqual([]);
  });

  test.each(['keyless', 'parted'])(
    'the PostgreSQL table %s, which has no usable key, splits by pages',
    async (table) => {
      const { split } = await planOf(postgres, { table });
      expect(split).toMatchObject({ kind: 'range', by: ['ctid'] });
      expect(await realSkew(postgres, table, split)).toBeLessThanOrEqual(1.5);
      expect((await copied({ source: postgres.url, table, target: scratchPath('/') })).rowsLoaded).toBe(ROWS);
    },
  );

  test('pages are not used without a snapshot, since rows move between them', async () => {
    expect((await planOf(postgres, { table: 'keyless', snapshot: 'none' })).split.kind).toBe('none');
  });

  test('Vertica gets one hash chunk for each stream where no range prunes evenly', async () => {
    const { split } = await planOf(vertica, { table: vertica.qualify('flat') });
    expect([split.kind, split.chunks.length]).toEqual(['hash', 4]);
    expect(await realSkew(vertica, vertica.qualify('flat'), split)).toBeLessThanOrEqual(1.5);
  });

  test('a whole PostgreSQL table splits by pages, and a part of it by its key', async () => {
    expect((await planOf(postgres, { table: 'lopsided' })).split.by).toEqual(['ctid']);
    expect((await planOf(postgres, { table: 'lopsided', where: 'id > 5' })).split.by).toEqual(['id']);
  });

  test('a plain query splits like its table', async () => {
    const { split } = await planOf(postgres, { sql: 'SELECT id, t FROM lopsided WHERE id > 5' });
    expect(split).toMatchObject({ kind: 'range', by: ['id'] });
  });

  test.each([
    [{ table: 'lopsided', where: 'id < 500' }, /499 rows .* is small/],
    [{ sql: 'SELECT * FROM lopsided LIMIT 150000' }, /LIMIT/],
    [{ table: 'lopsided', where: "DATE '2000-01-01' < 'now'" }, /'NOW'/],
    [{ table: 'lopsided', where: 'random() < 0.9' }, /RANDOM/],
    [{ sql: 'SELECT id, count(*) FROM lopsided GROUP BY 1' }, /in full for each chunk/],
    [{ table: 'a_view' }, /a view/],
  ])('%j is one chunk', async (what, reason) => {
    const { split, snapshot } = await planOf(postgres, what);
    expect([split.kind, snapshot.kind]).toEqual(['none', 'statement']);
    expect(split.reason).toMatch(reason);
  });

  test('a small load into Vertica is one stream', async () => {
    const { split } = await planOf(postgres, {
      table: 'lopsided',
      target: vertica.url,
      into: vertica.qualify('unmade'),
    });
    expect(split.reason).toContain('storage containers');
  });
});

describe('the plan', () => {
  test.each([
    [{ split: 'hash', splitBy: 'parity', chunks: 8 }, /largest chunk is .* times the mean.*more distinct values/],
    [{ split: 'range', splitBy: 'parity' }, /No index starts with parity.*Index it/],
    [{ split: 'range', splitBy: 'id', chunks: 501 }, /501 chunks.*Lower --chunks/],
    [{ split: 'values', splitBy: 't', where: 'id < 50' }, /t can hold long text.*shorter key/],
    [{ split: 'hash', splitBy: 'id', parallel: 200 }, /200 streams .* free sessions for \d+\. Lower --parallel/],
    [
      { table: undefined, sql: 'SELECT * FROM lopsided LIMIT 9', splitBy: 'id' },
      /in one chunk: with LIMIT.*--snapshot none/,
    ],
  ])('warns about %j', async (options, warning) => {
    expect((await planOf(postgres, { table: 'lopsided', ...options })).warnings).toContainEqual(
      expect.stringMatching(warning),
    );
  });

  test("warns about Vertica's cores, and about an epoch that may expire", async () => {
    const { warnings } = await planOf(vertica, {
      table: vertica.qualify('flat'),
      split: 'hash',
      chunks: 300,
      parallel: 256,
    });
    expect(warnings).toContainEqual(
      expect.stringMatching(/256 streams .*(cores?|free sessions for \d+)\. Lower --parallel/),
    );
    expect(warnings).toContainEqual(expect.stringMatching(/epoch \d+ may expire.*HistoryRetentionTime/));
  });

  test('prints each chunk with its rows and a bar, the snapshot, and the space for staging', async () => {
    const { stdout } = await cli([
      'copy',
      postgres.url,
      duckdb.url,
      '--table',
      'lopsided',
      '--into',
      'x',
      '--chunks',
      '3',
      '--dry-run',
    ]);
    expect(stdout.match(/^ +\d +[\d,]+ +█+ +"ctid" [<>].*$/gm)).toHaveLength(3);
    expect(stdout).toMatch(/Snapshot +every chunk adopts one exported snapshot\n +Staging +about [\d.]+ MB/);
  });

  test('refuses a key with too many values, or of the wrong type', async () => {
    const options = { source: postgres.url, table: 'lopsided', target: 'unwritten/' };
    expect((await refused({ ...options, split: 'values', splitBy: 'id' })).message).toContain('more than 100,000');
    expect((await refused({ ...options, split: 'range', splitBy: 't' })).message).toContain('not a number');
    expect((await refused({ ...options, splitBy: 'id + random()' })).message).toContain('two chunks or none');
  });

  test('reserves the holder, a reader and a writer together', async () => {
    const options = { table: 'lopsided', target: postgres.url, into: 'unmade' };
    expect((await planOf(postgres, { ...options, maxSessions: 7 })).parallel).toBe(2);
    expect((await planOf(postgres, { ...options, maxSessions: 3 })).split.kind).toBe('none');
    await expect(planOf(postgres, { ...options, maxSessions: 3, chunks: 4 })).rejects.toThrow('needs 4 sessions');
  });

  test("keeps within a role's limit of connections", async () => {
    const role = `${fresh('limited')}_${process.pid}`;
    await postgres.sql(
      `CREATE ROLE ${role} LOGIN PASSWORD 'pw' CONNECTION LIMIT 2`,
      `GRANT SELECT ON lopsided TO ${role}`,
    );
    const source = Object.assign(new URL(postgres.url), { username: role, password: 'pw' }).href;
    try {
      expect((await copied({ source, table: 'lopsided', target: scratchPath('/') })).split.kind).toBe('none');
    } finally {
      await postgres.sql(`DROP OWNED BY ${role}`, `DROP ROLE ${role}`);
    }
  });
});
