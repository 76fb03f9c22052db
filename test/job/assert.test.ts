import { expect, test } from 'vitest';
import { resume, run } from '../../src/app/index.js';
import { createTable, useDatabases, useSnowflake } from '../support/databases.js';
import { cli } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = [...useDatabases(), useSnowflake()];
const [postgres, duckdb] = databases;

const job = ({ url }, entries) => scratchFile(`target: "${url}"\nvars: { word: x }\ntables:\n${entries}`, '.yaml');
const statuses = ({ tables }) => tables.map(({ status }) => status);

test.each(databases)('on $kind, rows fail it and skip what follows, until a resume finds none', async (database) => {
  const rows = [1, 2, 3, 4, 5, 6, 7].map((id) => `${id}, NULL`);
  const table = await createTable(database, fresh(), 'id INT, word VARCHAR(9)', rows);
  const entries = `  gate: { assert: "SELECT * FROM ${table} WHERE word IS NULL; -- why" }\n  next: { exec: SELECT 1, after: gate }`;
  const [file, state] = [job(database, entries), scratchPath()];
  const failed = await run({ file, state });
  expect([statuses(failed), failed.resumable]).toEqual([['failed', 'skipped'], true]);
  expect(failed.error).toMatchObject({ code: 'check_failed', side: 'target' });
  expect(failed.error.message).toMatch(/found 7 rows, such as (\(id = "\d", word = NULL\)[,.] ){5}Correct/i);
  await database.sql(`DELETE FROM ${table}`);
  expect(statuses(await resume({ run: failed.run, state }))).toEqual(['succeeded', 'succeeded']);
});

test.each([postgres, duckdb])('on $kind it cannot write', async (database) => {
  const [table, sequence] = [await createTable(database, fresh(), 'id INT', ['1']), fresh()];
  await database.sql(`CREATE SEQUENCE ${sequence}`);
  const queries = [
    `SELECT 1 WHERE nextval('${sequence}') < 0`,
    `DELETE FROM ${table}`,
    `SELECT 1; DELETE FROM ${table}`,
  ];
  const report = await run({
    file: job(database, queries.map((sql, at) => `  a${at}: { assert: "${sql}" }`).join('\n')),
  });
  expect(statuses(report)).toEqual(['failed', 'failed', 'failed']);
  expect(await database.sql(`SELECT id, nextval('${sequence}') FROM ${table}`)).toEqual([['1', '1']]);
});

test('a resume asks again where something still waits on it, and not where all that did is loaded', async () => {
  const table = await createTable(duckdb, fresh(), 'id INT');
  const entries = `  spared: { assert: SELECT * FROM ${table} }
  asked: { assert: SELECT id FROM ${table} }
  fill: { exec: INSERT INTO ${table} VALUES (1), after: [spared, asked] }
  broken: { exec: SELECT nope, after: asked }`;
  const state = scratchPath();
  const failed = await run({ file: job(duckdb, entries), state });
  expect(statuses(await resume({ run: failed.run, state }))).toEqual(['succeeded', 'failed', 'succeeded', 'skipped']);
});

test('the command exits with 1, counts rows that it does not fetch, and hides a variable', async () => {
  const file = job(duckdb, `  a: { assert: "SELECT '\${word}' AS w FROM range(50000000)" }`);
  const { code, stderr } = await cli(['run', file, '--var', 'word=hush', '--state', scratchPath()]);
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/50,000,000 rows, such as \(w = "\$\{word\}"\).*--var word=VALUE/s),
  ]);
});
