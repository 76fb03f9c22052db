import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'libsql';
import { beforeAll, expect, test } from 'vitest';
import { resume } from '../../src/app/index.js';
import { jobFolder, served } from '../service/support.js';
import { useDuckdb } from '../support/databases.js';
import { cli, copied, exported, readManifest, readRecords, refused } from '../support/run.js';
import { scratchFile, scratchPath } from '../support/scratch.js';

// The log names the catalogue, which DuckDB takes from the file's name.
const folder = scratchPath();
const [state, target] = [join(folder, 'state'), useDuckdb(join(folder, 't.duckdb'))];
const fixture = (name) => readFileSync(new URL(name, import.meta.url), 'utf8').replaceAll('{target}', target.path);
const options = {
  source: 'duckdb::memory:',
  sql: 'SELECT range AS id FROM range(6)',
  target: target.url,
  mode: 'append',
  cursor: 'id',
};
const idsIn = async (table) => (await target.sql(`SELECT id FROM ${table} ORDER BY id`)).join();

beforeAll(async () => {
  mkdirSync(state, { recursive: true });
  await target.sql(fixture('target.sql'));
  const database = new Database(join(state, 'state.db'));
  database.exec(fixture('state.sql'));
  database.close();
});

test('a cursor that release 0.1.0 stored is used', async () => {
  for (const _ of [1, 2])
    expect(await copied({ ...options, into: 'fed' })).toMatchObject({
      rowsRead: 1,
      rowsInserted: 0,
      cursor: '5',
      warnings: [],
    });
  expect(await idsIn('fed')).toBe('0,1,2,3,4,5');
});

test('a run that it left half done resumes with the chunk that it staged', async () => {
  const chunks = [];
  const report = await resume({ state }, { onEvent: (event) => event.type === 'chunk' && chunks.push(event.chunk) });
  expect(report).toMatchObject({ error: null, tables: [{ rowsLoaded: 6, cursor: '5' }] });
  expect([chunks, await idsIn('half'), await target.stagingTables()]).toEqual([[1, 2], '0,1,2,3,4,5', []]);
  expect((await copied({ ...options, into: 'half' })).rowsRead).toBe(1);
});

/** Lays out what release 0.1.0 left: its state, and an export's files or a DuckDB target. */
async function leftBehind(name) {
  const folder = scratchPath();
  const {
    state: tables,
    texts = {},
    base64 = {},
    sql,
  } = JSON.parse(fixture(`${name}.json`).replaceAll('{folder}', folder));
  const [state, out] = [join(folder, 'state'), join(folder, 'out/')];
  mkdirSync(state, { recursive: true });
  const database = new Database(join(state, 'state.db'));
  database.exec(`${fixture('state.sql')} DELETE FROM attempts; DELETE FROM run_tables; DELETE FROM runs`);
  for (const [table, rows] of Object.entries(tables))
    for (const row of rows) database.prepare(`INSERT INTO ${table} VALUES (${row.map(() => '?')})`).run(row);
  database.exec("UPDATE runs SET status = 'interrupted' WHERE status = 'running'");
  const binary = Object.entries(base64).map(([path, content]) => [path, Buffer.from(content, 'base64')]);
  for (const [path, content] of [...Object.entries(texts), ...binary]) {
    mkdirSync(dirname(out + path), { recursive: true });
    writeFileSync(out + path, content);
    utimesSync(out + path, 0, 0);
  }
  const duckdb = useDuckdb(join(folder, 't.duckdb'));
  if (sql) await duckdb.sql(...sql);
  return { state, out, duckdb, database };
}

async function resumed(state) {
  const chunks = [];
  const report = await resume({ state }, { onEvent: (event) => event.type === 'chunk' && chunks.push(event.chunk) });
  return { ...report, chunks };
}

const EXPORTED = Array.from({ length: 240 }, (_, id) => [
  String(id),
  createHash('md5').update(String(id)).digest('hex'),
]);

test.each([
  ['export-loading', [1, 2]],
  ['export-publishing', []],
])('%s is finished with the segments that it had', async (name, chunks) => {
  const { state, out } = await leftBehind(name);
  expect(await resumed(state)).toMatchObject({ error: null, chunks, tables: [{ rowsLoaded: 240, rowsDeleted: 3 }] });
  expect(
    readRecords(out)
      .slice(1)
      .toSorted(([a], [b]) => a - b),
  ).toEqual(EXPORTED);
  const listed = readManifest(out).files.map((file) => file.name);
  expect(readdirSync(out).sort()).toEqual(['manifest.json', ...listed, 'snowflake.sql']);
  expect(await exported({ source: out })).toMatch(/^id,code\n/);
});

test('its export is still read, and what a killed publish moved out is taken back by the next run', async () => {
  const { out } = await leftBehind('export-publishing');
  expect(await exported({ source: out })).toBe('id,code\n0,old\n1,old\n2,old\n');
  const [{ name }] = readManifest(out).files;
  expect((await refused({ source: scratchFile('id\n'), target: out, mode: 'replace' })).code).toBe('empty_source');
  expect(readdirSync(out).sort()).toEqual(['manifest.json', name, 'snowflake.sql']);
  expect(readFileSync(`${out}snowflake.sql`, 'utf8')).toContain(name);
});

test('a merge whose keys it had staged is published, with its unknown member', async () => {
  const { state, duckdb } = await leftBehind('merge-publishing');
  expect(await resumed(state)).toMatchObject({ error: null, chunks: [], tables: [{ rowsLoaded: 4, rowsDeleted: 2 }] });
  expect((await duckdb.sql('SELECT * FROM dim ORDER BY id')).join(' ')).toBe('-1,none 2,2 3,none 4,4 5,5');
});

test("its jobs' runs are served, with each table's figures", async () => {
  const { state, database } = await leftBehind('export-loading');
  database.exec("UPDATE runs SET file = 'nightly.yaml', job = 'nightly'");
  const { call } = await served({ ...jobFolder(), state });
  const { runs } = (await call('/api/v1/runs')).json;
  expect(runs).toMatchObject([
    { status: 'interrupted', tablesLoaded: 0, rowsLoaded: 0 },
    { status: 'succeeded', tablesLoaded: 1, rowsLoaded: 3, rowsInserted: null, parts: [{ startedBy: 'command' }] },
  ]);
  expect((await call('/api/v1/jobs/nightly/tables')).json.tables).toContainEqual(
    expect.objectContaining({ loadedAt: runs[1].endedAt, rowsLoaded: 3 }),
  );
});

test('its history is shown', async () => {
  const { state } = await leftBehind('export-loading');
  const { runs } = JSON.parse((await cli(['runs', '--json', '--state', state])).stdout);
  expect(runs.map(({ status }) => status)).toEqual(['interrupted', 'succeeded']);
  expect((await cli(['runs', runs[1].run, '--state', state])).stdout).toMatch(/Target +\S+out\/\n +Mode +create/);
});

test.each([
  [
    'a plan',
    'export-loading',
    ({ database }) => database.exec("UPDATE run_tables SET plan = json_set(plan, '$.version', 3)"),
  ],
  [
    "an export's receipt",
    'export-loading',
    ({ out }) => {
      const path = out + readdirSync(out, { recursive: true }).find((name) => name.endsWith('receipt-0.json'));
      writeFileSync(path, readFileSync(path, 'utf8').replace('"version":1', '"version":3'));
    },
  ],
  [
    "a table's receipt",
    'merge-publishing',
    async ({ duckdb }) =>
      duckdb.sql(`UPDATE ${(await duckdb.stagingTables()).find((name) => name.endsWith('_receipts'))} SET version = 2`),
  ],
])('%s of a newer version is refused, and stays for that version', async (_, name, change) => {
  const left = await leftBehind(name);
  await change(left);
  for (const _ of [1, 2])
    expect((await resumed(left.state)).error).toMatchObject({ code: 'newer_format', remedy: 'Upgrade bulkhaul' });
});
