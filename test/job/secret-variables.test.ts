// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job file's variables
import { readFileSync, writeFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { resume, run } from '../../src/app/index.js';
import { SecretVariables } from '../../src/spi/secret-variables.js';
import { RunHistory } from '../../src/state/history.js';
import { createTable, useDuckdb, useMysql, usePostgres } from '../support/databases.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const [shop, warehouse] = [usePostgres(), usePostgres()];
const [mysql, duckdb] = [useMysql(), useDuckdb()];
afterEach(() => vi.unstubAllEnvs());

const jobOf = (entries) => scratchFile(`source: ${shop.url}\ntarget: ${warehouse.url}\ntables:\n${entries}`, '.yaml');

function stored(state) {
  const history = new RunHistory(state);
  const runs = history.list({}, 10);
  history.close();
  return runs;
}

test.each(["k = 'a.b$&' OR \"a\" = '${X}${}' OR '$a.b$&{'", 'b', ''])('%j is concealed and revealed', (sql) => {
  vi.stubEnv('X', 'a.b$&');
  const { conceal, reveal } = new SecretVariables(['X']);
  expect(conceal(sql)).not.toMatch(/[ab]/);
  expect(reveal(conceal(sql))).toBe(sql);
});

test("a variable's value in any SQL is in no state, plan, event or error", async () => {
  vi.stubEnv('WORD', 'hush-money').stubEnv('CONDITION', "word = 'hush-money'").stubEnv('DAY', '2026-11-03');
  const table = await createTable(shop, fresh(), 'id INT, word TEXT', ["1, 'hush-money'", "2, 'other'"]);
  const file = jobOf(`
  query: { sql: "SELECT id FROM ${table} WHERE word = '\${WORD}' AND now() <> '\${DAY}'", into: ${fresh()} }
  slice: { table: ${table}, where: "\${CONDITION}", mode: replace-slice, into: ${fresh()} }
  missing: { table: ${table}, where: "word = '\${WORD}'", mode: merge, key: id, delete_missing: true, into: ${fresh()} }
  values: { table: ${table}, split: values, split_by: word, values_sql: "SELECT '\${WORD}'::text", into: ${fresh()} }
  shaped: { table: ${table}, derive: { same: "word = '\${WORD}'" }, check: "word <> '\${WORD}!'", where: id = 1, into: ${fresh()} }
  wrong: { table: ${table}, where: "id = '\${WORD}'", into: ${fresh()} }`);
  const [state, events] = [scratchPath(), []];
  const hooks = { onEvent: (event) => events.push(event) };
  const reports = [await run({ file, dryRun: true }, hooks), await run({ file, state }, hooks)];
  expect(reports[1].tables.map(({ rowsLoaded }) => rowsLoaded)).toEqual([1, 1, 1, 1, 1, 0]);
  expect(reports[1].error.message).toContain('"${WORD}"');
  const told = JSON.stringify([reports, events, stored(state)]);
  expect(told).not.toMatch(/hush|money/);
  expect(told).toContain("<> '2026-11-03'");
});

test.each([
  ['the same value publishes what was staged', 'WORD', 'first', 'first 1, second 1100'],
  ['another value starts the table again', 'WORD', 'second', 'first 1100, second 1'],
  ['another variable does too', 'OTHER', 'first', 'first 1, second 1100'],
])('a resume with %s', async (_, name, value, left) => {
  const table = await createTable(shop, fresh(), 'word TEXT', ["'first'", "'second'"]);
  const into = fresh();
  await warehouse.sql(
    `CREATE TABLE ${into} AS SELECT word FROM unnest('{first,second}'::text[]) word, generate_series(1, 1100)`,
  );
  const file = jobOf(`  t: { table: ${table}, where: "word = '\${WORD}'", mode: replace-slice, into: ${into} }`);
  const [state, events] = [scratchPath(), []];
  vi.stubEnv('WORD', 'first');
  expect((await run({ file, state })).resumable).toBe(true);
  vi.stubEnv(name, value);
  writeFileSync(file, readFileSync(file, 'utf8').replace('{WORD}', `{${name}}`));
  expect((await resume({ state, maxShrink: '100%' }, { onEvent: ({ type }) => events.push(type) })).error).toBeNull();
  expect(events.includes('chunk')).toBe(name !== 'WORD' || value !== 'first');
  const counts = await warehouse.sql(`SELECT word || ' ' || count(*) FROM ${into} GROUP BY word ORDER BY word`);
  expect(counts.join(', ')).toBe(left);
});

test.each([
  [mysql, "'${WORD}'"],
  [mysql, "md5('${WORD}')"],
  [duckdb, "'${WORD}'"],
  [duckdb, "md5('${WORD}')"],
])('a column that a server names after a variable is refused: case %#', async (database, expression) => {
  vi.stubEnv('WORD', 'hush-money').stubEnv('COLUMN', 'kind');
  const table = await createTable(database, fresh(), 'id INT, kind VARCHAR(9)', ["1, 'kind'"]);
  const entry = (sql) => `{ source: "${database.url}", sql: "${sql}", into: ${fresh()} }`;
  const file = jobOf(`
  unnamed: ${entry(`SELECT id, ${expression} FROM ${table}`)}
  named: ${entry(`SELECT ${expression} AS v, \${COLUMN} FROM ${table} WHERE kind IN ('', '\${COLUMN}', 'x')`)}`);
  const state = scratchPath();
  const report = await run({ file, state });
  expect(report.tables.map(({ rowsLoaded }) => rowsLoaded)).toEqual([0, 1]);
  expect(report.error.message).toMatch(/Column 2 of the query has no name of its own.*Name it with AS/s);
  expect(JSON.stringify([report, stored(state)])).not.toMatch(/hush|money/);
});
