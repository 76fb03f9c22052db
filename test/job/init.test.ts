// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job file's variables
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { init, run } from '../../src/app/index.js';
import { useDuckdb, useMysql, usePostgres, useSnowflake, useVertica } from '../support/databases.js';
import { cli } from '../support/run.js';
import { scratchFile, scratchPath } from '../support/scratch.js';

const [postgres, duckdb] = [usePostgres(), useDuckdb()];
const sources = [postgres, duckdb, useMysql(), useVertica(), useSnowflake()];
afterEach(() => vi.unstubAllEnvs());

const lowerCased = (file) => parse(readFileSync(file, 'utf8').toLowerCase());

test.each(sources)('the job for $kind has its keys, cursors and order, and runs as it is', async (source) => {
  const [clients, lines, notes] = ['clients', 'details', 'notes'].map(source.qualify);
  const refers = `REFERENCES ${clients} (id)`;
  const [inline, apart] = source.kind === 'vertica' ? [refers, ''] : ['', `, FOREIGN KEY (client) ${refers}`];
  await source.sql(
    `CREATE TABLE ${clients} (id INT PRIMARY KEY, created_at DATE, updated_at DATE)`,
    `CREATE TABLE ${lines} (client INT NOT NULL ${inline}, n INT NOT NULL, PRIMARY KEY (client, n)${apart})`,
    `CREATE TABLE ${notes} (word VARCHAR(9))`,
    `INSERT INTO ${clients} VALUES (1, '2026-01-01', '2026-01-02')`,
    `INSERT INTO ${lines} VALUES (1, 1)`,
  );
  const [out, target] = [scratchPath('.yaml'), useDuckdb()];
  const table = source.schema && `${source.schema}.*`;
  const { variables } = await init({ source: source.url, target: target.url, table, into: '{table}', out });
  const text = readFileSync(out, 'utf8');
  const { password } = new URL(source.url);
  expect(variables).toEqual(password && !Object.values(process.env).includes(source.url) ? ['SOURCE_URL'] : []);
  expect(text).not.toContain(password || 'no password');
  const name = (each) => source.qualify(each).toLowerCase();
  expect(lowerCased(out).tables).toMatchObject({
    [name('clients')]: { mode: 'merge', key: ['id'], delete_missing: true },
    [name('details')]: { key: ['client', 'n'], after: [name('clients')] },
    [name('notes')]: { mode: 'replace' },
  });
  expect(text).toMatch(/# cursor: updated_at /i);
  vi.stubEnv('SOURCE_URL', source.url);
  const report = await run({ file: out });
  expect([report.error, report.tables.map(({ rowsLoaded }) => rowsLoaded)]).toEqual([null, [1, 1, 0]]);
});

test('circles, odd names and tables without the right still give a job that runs, twice and with its cursors', async () => {
  const role = `reader_${Date.now()}`;
  await postgres.sql(
    `CREATE SCHEMA odd; SET search_path = odd; CREATE ROLE ${role} LOGIN PASSWORD 'hush-hush'`,
    'CREATE TABLE staff (id INT PRIMARY KEY, boss INT REFERENCES staff, store INT, "LastUpdate" TIMESTAMP)',
    'CREATE TABLE stores (id INT PRIMARY KEY, manager INT REFERENCES staff); ALTER TABLE staff ADD FOREIGN KEY (store) REFERENCES stores',
    'CREATE TABLE "a: #${b}, *c" ("x, y" INT PRIMARY KEY REFERENCES stores); CREATE TABLE nullable (u INT UNIQUE)',
    `GRANT USAGE ON SCHEMA odd TO ${role}; GRANT SELECT ON ALL TABLES IN SCHEMA odd TO ${role}; CREATE TABLE denied (id INT)`,
  );
  onTestFinished(() => postgres.sql(`DROP OWNED BY ${role}; DROP ROLE ${role}`));
  vi.stubEnv('SHOP', Object.assign(new URL(postgres.url), { username: role, password: 'hush-hush' }).href);
  const out = scratchPath('.yaml');
  const { warnings } = await init({
    source: process.env.SHOP,
    target: useDuckdb().url,
    table: 'odd.*',
    exclude: 'typo',
    out,
  });
  expect(warnings).toEqual([
    '--exclude typo matches no table of odd.*.',
    expect.stringMatching(/^odd.denied is not enabled/),
  ]);
  const { source, tables } = lowerCased(out);
  expect([source, tables['odd.staff'].after, tables['odd.stores'].after, tables['odd.nullable'].mode]).toEqual([
    '${shop}',
    ['odd.stores'],
    undefined,
    'replace',
  ]);
  expect((await run({ file: out })).error).toBeNull();
  const incremental = readFileSync(out, 'utf8').replaceAll('# cursor:', 'cursor:');
  expect(incremental).toContain('cursor: LastUpdate');
  expect((await run({ file: scratchFile(incremental, '.yaml') })).error).toBeNull();
});

test('the command gives each table a folder, and overwrites no file', async () => {
  const [source, out, lake] = [useDuckdb(), scratchPath('.yaml'), scratchPath('/')];
  await source.sql('CREATE TABLE a AS SELECT 1 AS id', 'CREATE TABLE b AS SELECT 2 AS id');
  expect((await cli(['init', source.url, lake, '--out', out])).stdout).toContain('with 2 tables');
  expect((await run({ file: out })).error).toBeNull();
  expect(readdirSync(lake)).toEqual(['a', 'b']);
  const kept = scratchFile('mine', '.yaml');
  await expect(init({ source: source.url, target: lake, out: kept })).rejects.toThrow('exists');
  expect(readFileSync(kept, 'utf8')).toBe('mine');
});

test.each([
  [{ source: 'in.csv' }, 'must be a database'],
  [{ target: 'out.csv' }, 'one place'],
  [{ target: 'duckdb:a.db' }, 'into itself'],
  [{ target: 'mysql://u@127.0.0.1:1/d' }, 'cannot be a target'],
])('%j is refused', async (given, message) => {
  const out = scratchPath('.yaml');
  await expect(init({ source: 'duckdb:a.db', target: 'duckdb:b.db', out, ...given })).rejects.toThrow(message);
  expect(existsSync(out)).toBe(false);
});
