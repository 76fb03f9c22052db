import { expect, test } from 'vitest';
import { database } from './harness.js';

const PEOPLE = `CREATE TABLE p (id INT, name VARCHAR(10), team INT, pay NUMERIC(8,2));
  INSERT INTO p VALUES (1, 'Ann', 1, 10.5), (2, 'Bob', 1, 20), (3, 'Émile', 2, NULL), (4, NULL, NULL, 1.25);
  CREATE TABLE teams (team INT, title VARCHAR(10)); INSERT INTO teams VALUES (1, 'red'), (3, 'blue'); COMMIT`;

test('answers queries', async () => {
  const { rows } = await database(PEOPLE);
  const cases = {
    'SELECT team, COUNT(*), SUM(pay), AVG(id) FROM p GROUP BY team HAVING COUNT(*) > 1': '1,2,30.50,1.5',
    'SELECT DISTINCT team FROM p ORDER BY 1': ';1;2',
    'SELECT name FROM p ORDER BY name LIMIT 2 OFFSET 2': 'Émile;',
    'SELECT name, title FROM p LEFT JOIN teams t ON t.team = p.team WHERE id IN (1, 3) ORDER BY id': 'Ann,red;Émile,',
    'SELECT team, id FROM p JOIN teams USING (team) ORDER BY id DESC': '1,2;1,1',
    'WITH w AS (SELECT id FROM p WHERE id BETWEEN 2 AND 3) SELECT MAX(id) FROM (SELECT * FROM w) s': '3',
    'SELECT id FROM p WHERE NOT EXISTS (SELECT 1 FROM teams t WHERE t.team = p.team) ORDER BY id': '3;4',
    'SELECT id FROM p WHERE (team, id) IN (SELECT team, 2 FROM teams)': '2',
    'SELECT team FROM teams UNION SELECT 1.5 ORDER BY 1 LIMIT 2': '1.0;1.5',
    "SELECT id FROM p WHERE name ILIKE 'é_il%' OR team <=> NULL ORDER BY 1": '3;4',
    "SELECT CASE team WHEN 1 THEN 'one' ELSE 'other' END AS k, COUNT(name) FROM p GROUP BY k ORDER BY k":
      'one,2;other,1',
    'SELECT UPPER(name), COUNT(*) FROM p WHERE id = 3 GROUP BY UPPER(name)': 'ÉMILE,1',
    'SELECT LENGTH(name), OCTET_LENGTH(name), pay * 2 FROM p WHERE id = 3': '5,6,',
    'SELECT NTILE(2) OVER (ORDER BY id), ROW_NUMBER() OVER (ORDER BY id DESC) FROM p ORDER BY id': '1,4;1,3;2,2;2,1',
    'SELECT COUNT(*) FROM p WHERE COALESCE(MOD(HASH(id, name), 2), 0) IN (0, 1)': '4',
    'SELECT COUNT(*) FROM p TABLESAMPLE(100)': '4',
    "SELECT /*+LABEL(x)*/ E'a\\tb', 'a\\tb', 'it''s' -- done": "a\tb,a\\tb,it's",
    "SELECT 7 / 2, 7 // 2, TO_HEX(HEX_TO_BINARY('0xff00')), REPEAT(CHR(233), 2)": '3.500000000000000000,3,ff00,éé',
    "SELECT DATE_TRUNC('month', DATE '2024-02-29'), TIMESTAMP '2024-01-31 10:00' + INTERVAL '1' MONTH":
      '2024-02-01 00:00:00,2024-02-29 10:00:00',
    "SELECT ST_AsText(ST_GeomFromText('point(1 2)')), CURRENT_SCHEMA, CURRENT_USER": 'POINT (1 2),public,dbadmin',
  };
  for (const [sql, expected] of Object.entries(cases)) expect((await rows(sql)).join(';'), sql).toBe(expected);
});

test('refuses what only DuckDB accepts, and names what is missing', async () => {
  const { query } = await database(PEOPLE);
  const cases = {
    'FROM p': '42601',
    'SELECT * EXCLUDE (id) FROM p': '42601',
    'SELECT team FROM p GROUP BY ALL': '42601',
    'SELECT [1, 2]': '42601',
    'SELECT * FROM range(3)': '42601',
    'SELECT * FROM (SELECT 1)': '42601',
    'SELECT id, FROM p': '42601',
    'SELECT id FROM p ORDER BY id NULLS LAST': '42601',
    'CREATE OR REPLACE TABLE x (a INT)': '42601',
    "SELECT strftime(DATE '2020-01-01', '%Y')": '42883',
    'SELECT LOWER(id) FROM p': '42883',
    'SELECT 1::HUGEINT': '42704',
    'CREATE TABLE x (a TEXT)': '42704',
    'SELECT id AS n FROM p WHERE n = 1': '42703',
    'SELECT * FROM nowhere': '42V01',
    'SELECT * FROM nowhere.p': '3F000',
    'SELECT team FROM p, teams': '42702',
    'SELECT name, COUNT(*) FROM p': '42803',
    'SELECT MOD(id, 0) FROM p': '22012',
    'SELECT name::INT FROM p': '22V02',
    'INSERT INTO p (id) SELECT name FROM p': '42804',
    'CREATE TABLE P (a INT)': '42710',
    [`CREATE TABLE "${'é'.repeat(65)}" (a INT)`]: '42622',
  };
  for (const [sql, code] of Object.entries(cases)) await expect(query(sql), sql).rejects.toMatchObject({ code });
});

test('reports an error that arises late in a result', async () => {
  const { sim, query, copy } = await database('CREATE TABLE t (a VARCHAR(9))');
  await copy('COPY t FROM LOCAL STDIN', `${'1\n'.repeat(150_000)}x\n`);
  await expect(query('SELECT a::INT FROM t')).rejects.toMatchObject({ code: '22V02' });
  expect(sim.sessions[0].rowsSent).toBeGreaterThan(1000);
});

test('9.2 takes many rows through UNION ALL but not through VALUES', async () => {
  const { query, value } = await database('CREATE TABLE t (a INT, b VARCHAR(9), c VARCHAR(9), d VARBINARY(2))', {
    version: '9.2',
  });
  await expect(query('INSERT INTO t (a) VALUES (1), (2)')).rejects.toMatchObject({ code: '42601' });
  const branches = Array.from(
    { length: 200 },
    (_, i) => `SELECT '${i}'::INT, 'text', NULL::VARCHAR, HEX_TO_BINARY('0x00')`,
  );
  expect(await value(`INSERT /*+DIRECT*/ INTO t ${branches.join(' UNION ALL ')}`)).toBe('200');
  expect(await value('SELECT SUM(a) FROM t')).toBe('19900');
  expect(await value('SELECT version()')).toMatch(/v9\.2\./);
});

test('names keep their spelling and ignore ASCII case', async () => {
  const { query } = await database('CREATE SCHEMA "My S"; CREATE TABLE "my s"."a""b.c" ("Näme" INT, "NÄme" INT)');
  const { fields } = await query('SELECT "näME", "nÄme" FROM "MY S"."A""B.C"');
  expect(fields.map(({ name }) => name)).toEqual(['Näme', 'NÄme']);
});

test('applies defaults, identities and constraints', async () => {
  const { query, rows } = await database(`CREATE TABLE t (id IDENTITY(5, 5), a INT NOT NULL, b VARCHAR(5) DEFAULT 'x');
    CREATE TABLE loose (k INT PRIMARY KEY); CREATE TABLE strict (k INT, PRIMARY KEY (k) ENABLED)`);
  await query('INSERT INTO t (a) VALUES (1); UPDATE t SET a = a + 1; ALTER TABLE t ADD COLUMN c INT DEFAULT 7');
  expect(await rows('SELECT * FROM t')).toEqual([['5', '2', 'x', '7']]);
  await expect(query('INSERT INTO t (a) VALUES (NULL)')).rejects.toMatchObject({ code: '22004' });
  await expect(query('INSERT INTO t (id, a) VALUES (1, 1)')).rejects.toThrow(/IDENTITY/);
  expect(await rows('INSERT INTO loose VALUES (1), (1)')).toEqual([['2']]);
  await expect(query('INSERT INTO strict SELECT * FROM loose')).rejects.toMatchObject({ code: '23505' });
  expect(await rows('SELECT * FROM strict')).toEqual([]);
});

test('renames all or nothing, and views follow names', async () => {
  const { query, value } = await database(
    'CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE stage AS SELECT 2 AS a; CREATE VIEW v AS SELECT a FROM t',
  );
  await expect(query('ALTER TABLE t, stage RENAME TO old, v')).rejects.toMatchObject({ code: '42710' });
  expect(await value('SELECT a FROM v')).toBe('1');
  await query('ALTER TABLE t, stage RENAME TO old, t');
  expect(await value('SELECT a FROM v')).toBe('2');
  await expect(query('DROP SCHEMA public')).rejects.toMatchObject({ code: '2BV01' });
  await query('DROP SCHEMA public CASCADE');
  expect(await value('SELECT COUNT(*) FROM tables')).toBe('0');
});

test('describes itself in the catalogue', async () => {
  const { query, rows, column, value } =
    await database(`CREATE TABLE t (a INTEGER PRIMARY KEY, b VARCHAR DEFAULT 'x', c DECIMAL(10,2), d LONG VARCHAR, e REAL);
    CREATE VIEW v AS SELECT c FROM t`);
  expect(
    await rows('SELECT data_type, is_nullable, column_default FROM v_catalog.columns ORDER BY ordinal_position'),
  ).toEqual([
    ['int', 'f', ''],
    ['varchar(80)', 't', "'x'"],
    ['numeric(10,2)', 't', ''],
    ['long varchar(1048576)', 't', ''],
    ['float', 't', ''],
  ]);
  expect(await column('SELECT data_type FROM view_columns')).toEqual(['numeric(10,2)']);
  expect(await rows('SELECT column_name, is_enabled FROM primary_keys')).toEqual([['a', 'f']]);
  expect(await rows('SELECT * FROM projections')).toEqual([]);
  await query('INSERT INTO t (a) VALUES (1); CREATE TABLE twin LIKE t INCLUDING PROJECTIONS');
  expect(
    await column("SELECT table_column_name FROM projection_columns WHERE table_name = 'twin' AND sort_position = 0"),
  ).toEqual(['a']);
  expect(
    await value("SELECT current_value FROM configuration_parameters WHERE parameter_name = 'MaxClientSessions'"),
  ).toBe('50');
  expect(await value('SELECT COUNT(*) FROM v_monitor.sessions, nodes, host_resources, system')).toBe('1');
});
