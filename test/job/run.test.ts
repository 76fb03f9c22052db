// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job file's variables
import { readdirSync, readFileSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { copy, resume, run } from '../../src/app/index.js';
import { createTable, useDatabases, useDuckdb, useMysql, usePostgres, useVertica } from '../support/databases.js';
import { cli, copied, exported, refused, startCli } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const databases = useDatabases();
const [postgres] = databases;
const [shop, mysql, file] = [usePostgres(), useMysql(), useDuckdb()];
const [warehouse, standby] = [useVertica({ database: 'dw' }), useVertica({ database: 'dr' })];

afterEach(() => vi.unstubAllEnvs());
const job = (text) => scratchFile(text, '.yaml');
const statuses = ({ tables }) => tables.map(({ name, status }) => `${name} ${status}`);
const rowsOf = ({ url }, table) =>
  exported({ source: url, sql: `SELECT * FROM ${table} ORDER BY 1`, outHeader: false });

test('a failed table skips its dependants only, and a resume loads the rest once', async () => {
  await createTable(shop, 'steady', 'id INT', ['1']);
  const [state, { password }] = [scratchPath(), new URL(shop.url)];
  const path = job(`source: ${shop.url}
target: \${TARGET}
defaults: { mode: append }
tables:
  late: { table: late }
  second: { table: steady, into: second, after: late }
  third: { exec: ["CREATE TABLE noted (secret TEXT)", "INSERT INTO noted VALUES ('\${WORD}')"], after: [second] }
  steady: { table: steady, after: off }
  off: { table: absent, enabled: false }
`);
  const env = { TARGET: postgres.url, WORD: 'hush-hush' };
  const failed = await cli(['run', path, '--state', state, '--json'], { env });
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/error: late: .*no table/) });
  expect(statuses(JSON.parse(failed.stdout))).toEqual([
    'late failed',
    'second skipped',
    'third skipped',
    'steady succeeded',
  ]);

  await createTable(shop, 'late', 'id INT', ['2']);
  expect(await cli(['resume', '--state', state], { env })).toMatchObject({ code: 0 });
  expect(await postgres.sql('SELECT * FROM late, second, steady, noted')).toEqual([['2', '1', '1', 'hush-hush']]);
  const stored = readdirSync(state)
    .filter((name) => name.startsWith('state.db'))
    .map((name) => readFileSync(`${state}/${name}`, 'latin1'));
  expect(stored.join()).not.toMatch(new RegExp(`${password}|hush-hush`));

  const only = await cli(['run', path, '--state', state, '--only', 'second', '--json'], { env });
  expect(statuses(JSON.parse(only.stdout))).toEqual(['second succeeded']);
  expect((await cli(['run', path, '--only', 'secnd'], { env })).stderr).toContain('nearest is second');
});

test("exec's statements take effect together or not at all, and its error hides its variables", async () => {
  vi.stubEnv('WORD', 'hush-hush');
  const path = job(
    `tables: { a: { target: "${postgres.url}", exec: ["CREATE TABLE undone (n INT)", "SELECT '\${WORD}'::int"] } }`,
  );
  expect((await run({ file: path })).error.message).toContain('"${WORD}"');
  expect(await postgres.value("SELECT to_regclass('undone')")).toBeNull();
});

test('the output shows a lone exec in a dry run, and why an entry was skipped', async () => {
  const path = job(`target: ${postgres.url}\ntables:\n  a: { exec: SELECT nope }\n  b: { exec: SELECT 1, after: a }`);
  expect((await cli(['run', path, '--dry-run', '--only', 'b'])).stdout).toBe('b runs on the target: SELECT 1\n');
  expect((await cli(['run', path])).stdout).toContain('b: Skipped, because a was not loaded.');
});

test('an interrupted run says how many of its tables were loaded', async () => {
  const stop = new AbortController();
  const file = job(`target: ${postgres.url}\ntables:\n  a: { exec: SELECT 1 }\n  b: { exec: SELECT 2, after: a }`);
  const report = await run({ file }, { signal: stop.signal, onEvent: () => stop.abort() });
  expect(statuses(report)).toEqual(['a succeeded', 'b interrupted']);
  expect(report.error.message).toBe('Interrupted after 1 of 2 tables. The others are unchanged.');
});

test('independent tables run together, within the cap', async () => {
  const entries = [...'abcde'].map(
    (name) => `  ${name}: { sql: SELECT 1 AS n FROM pg_sleep(0.1), into: capped_${name}, parallel: 1 }`,
  );
  const path = job(`source: ${shop.url}\ntarget: ${postgres.url}\nmax_sessions: 8\ntables:\n${entries.join('\n')}`);
  const running = new Set();
  let most = 0;
  function onEvent({ type, table }) {
    if (type === 'planned') most = Math.max(most, running.add(table).size);
    if (type === 'published') running.delete(table);
  }
  expect((await run({ file: path }, { onEvent })).status).toBe('succeeded');
  expect(most).toBe(2);
});

describe('a pattern', () => {
  test.each([...databases, mysql])(
    'copies the matching tables of $kind, and not its views or ours',
    async (database) => {
      for (const name of ['pat_a', 'pat_b', 'pat_b_old', 'other']) await createTable(database, name, 'id INT', ['1']);
      await database.sql(`CREATE VIEW ${database.qualify('pat_view')} AS SELECT 1 AS id`);
      const folder = scratchPath();
      const report = await copy({
        source: database.url,
        target: `${folder}/{table}.csv`,
        table: database.qualify('PAT_*'),
        exclude: '*_old',
      });
      expect(report.error).toBeNull();
      expect(readdirSync(folder).sort()).toEqual(['pat_a.csv', 'pat_b.csv']);
    },
  );

  test("keeps a table's name from leading elsewhere", async () => {
    await shop.sql('CREATE SCHEMA odd', 'CREATE TABLE odd."../${X}*" AS SELECT 1 AS id');
    const folder = scratchPath();
    await copied({ source: shop.url, target: `${folder}/{table}.csv`, table: 'odd.*' });
    expect(readdirSync(folder)).toEqual(['%2E.%2F%24{X}*.csv']);
    await copied({ source: shop.url, target: file.url, table: 'odd.*', into: '{schema}_copy.{table}' });
    expect(await file.sql('SELECT * FROM odd_copy."../${X}*"')).toEqual([['1']]);
  });

  test('that matches nothing fails alone, and is tried again by a resume', async () => {
    const path = job(
      `source: ${shop.url}\ntarget: ${file.url}\ntables:\n  all: { table: soon.* }\n  last: { exec: "SELECT * FROM soon.a, soon.b", after: all }`,
    );
    const failed = await run({ file: path });
    expect(statuses(failed)).toEqual(['all failed', 'last skipped']);
    await shop.sql('CREATE SCHEMA soon', 'CREATE TABLE soon.a (n INT)', 'CREATE TABLE soon.b (n INT)');
    expect(statuses(await resume({ run: failed.run }))).toEqual([
      'soon.a succeeded',
      'soon.b succeeded',
      'last succeeded',
    ]);
  });
});

describe('in a job, a pattern', () => {
  const head = `source: ${shop.url}\ntarget: ${postgres.url}\ntables:\n`;
  const make = (schema, names) =>
    shop.sql(`CREATE SCHEMA ${schema}`, ...names.map((name) => `CREATE TABLE ${schema}.${name} AS SELECT 1 AS n`));

  test('finds the tables that the entries before it make', async () => {
    await make('made', ['a']);
    const path = job(`${head}
  last: { exec: "SELECT * FROM made.a, made.b", after: all }
  all: { table: made.*, after: first }
  first: { target: "${shop.url}", exec: "CREATE TABLE made.b (n INT)" }`);
    const report = await run({ file: path });
    expect(statuses(report)).toEqual(['last succeeded', 'made.a succeeded', 'made.b succeeded', 'first succeeded']);
  });

  test('leaves alone the tables of entries that do not run, in a resume too', async () => {
    const path = job(`${head}
  off: { table: left_out.off, where: "n > \${UNSET}", enabled: false }
  big: { table: left_out.big_*, mode: append }
  rest: { table: left_out.*, mode: replace }`);
    const failed = await run({ file: path, only: 'rest' });
    await make('left_out', ['off', 'big_one', 'small']);
    expect(statuses(await resume({ run: failed.run }))).toEqual(['left_out.small succeeded']);
  });

  test('does not load a table again that another entry spells differently', async () => {
    await createTable(shop, 'spelled', 'id INT', ['1']);
    const path = job(`${head}
  one: { table: spelled, mode: append }
  all: { table: public.spell*, mode: append, after: one }`);
    expect((await run({ file: path })).error.message).toMatch(
      /public.spelled may go to the same table as the entry one/,
    );
    expect(await rowsOf(postgres, 'spelled')).toBe('1\n');
  });

  test("shares a place with another schema's only in order", async () => {
    for (const schema of ['east', 'west']) await make(schema, ['sales']);
    const both = (into, after) => `${head}
  east: { table: east.*, into: "${into}.{table}", mode: append }
  west: { table: west.*, into: "${into}.{table}", mode: append, after: [${after}] }`;
    expect((await run({ file: job(both('unordered', '')) })).error.message).toMatch(/would go to one place/);
    expect((await run({ file: job(both('ordered', 'east')) })).error).toBeNull();
    expect(await rowsOf(postgres, 'ordered.sales')).toBe('1\n1\n');
  });

  test.each(['SIGKILL', 'SIGINT'])('is loaded once by a resume after %s', async (signal) => {
    const [schema, state] = [fresh(), scratchPath()];
    await make(schema, ['a', 'b', 'c']);
    const path = job(`max_sessions: 4\n${head}
  all: { table: ${schema}.*, mode: append }
  sum: { exec: "CREATE TABLE ${schema}.sum AS SELECT count(*) FROM ${schema}.a, ${schema}.b, ${schema}.c", after: all }`);
    const { child, done } = startCli(['run', path, '--state', state, '--log-level', 'debug']);
    let log = '';
    child.stderr.on('data', (text) => {
      log += text;
      if (!child.killed && log.includes('published')) child.kill(signal);
    });
    expect((await done).code).toBe(signal === 'SIGINT' ? 130 : null);
    expect((await resume({ state })).error).toBeNull();
    expect(await rowsOf(postgres, `${schema}.sum`)).toBe('1\n');
  });
});

test('fill_nulls works with a cursor, and is refused for the cursor itself', async () => {
  await createTable(shop, 'dated', 'id INT, dim INT, day DATE', ["1, NULL, '2026-01-01'", '2, NULL, NULL']);
  const load = { source: shop.url, target: postgres.url, table: 'dated', mode: 'append', cursor: 'day' };
  expect((await refused({ ...load, fillNulls: 'day=1900-01-01' })).message).toMatch(/cannot fill the cursor/);
  for (const _ of [1, 2]) await copied({ ...load, fillNulls: 'dim=0', unknownMember: 'id=0' });
  expect(await rowsOf(postgres, 'dated')).toBe('0,0,\n1,0,2026-01-01\n2,0,\n');
});

test('a resume keeps to the sessions that the run was allowed', async () => {
  const [source, into] = [scratchFile(`id\n${[...Array(100).keys()].join('\n')}\n`), fresh()];
  const stop = new AbortController();
  const { run: id } = await copy(
    { source, target: postgres.url, into, chunks: 8, parallel: 1, maxSessions: 6 },
    { signal: stop.signal, onEvent: ({ type }) => type === 'chunk' && stop.abort() },
  );
  const streams = [];
  const onEvent = ({ type, plan }) => type === 'planned' && streams.push(plan.parallel);
  expect((await resume({ run: id, target: postgres.url, parallel: 8 }, { onEvent })).error).toBeNull();
  expect(streams).toEqual([2]);
});

describe.each(databases)('in $kind', (database) => {
  const load = (content, options) => copied({ source: scratchFile(content), target: database.url, ...options });

  test('the placeholder row is there once, whatever the mode', async () => {
    const options = { into: database.qualify(fresh()), unknownMember: { id: 0, name: "n'a" } };
    await load('id,name,born\n1,Anna,2000-01-01\n', options);
    await load('id,name,born\n2,Bob,\n', { ...options, mode: 'append' });
    expect(await rowsOf(database, options.into)).toBe("0,n'a,\n1,Anna,2000-01-01\n2,Bob,\n");
    await load('id,name,born\n3,Cy,\n', { ...options, mode: 'merge', key: 'id', deleteMissing: true });
    expect(await rowsOf(database, options.into)).toBe("0,n'a,\n3,Cy,\n");
    await load('id,name,born\n0,Zero,\n', { ...options, mode: 'replace' });
    expect(await rowsOf(database, options.into)).toBe('0,Zero,\n');
  });
});

test('a placeholder that facts refer to survives --delete-missing, and values that do not fit are refused', async () => {
  await postgres.sql(
    'CREATE TABLE dim (id INT PRIMARY KEY, name TEXT NOT NULL)',
    'CREATE TABLE fact (dim INT NOT NULL REFERENCES dim)',
  );
  const dimension = {
    source: scratchFile('id,name\n1,a\n'),
    target: postgres.url,
    into: 'dim',
    mode: 'merge',
    key: 'id',
    deleteMissing: true,
  };
  const facts = { source: scratchFile('dim\n1\n\n'), target: postgres.url, into: 'fact' };
  await copied({ ...dimension, unknownMember: ['id=0', 'name=N/A'] });
  await copied({ ...facts, fillNulls: 'dim=0' });
  await copied({ ...dimension, unknownMember: ['id=0', 'name=N/A'] });
  expect(await rowsOf(postgres, 'fact')).toBe('0\n1\n');
  expect((await refused({ ...dimension, unknownMember: 'id=0' })).message).toMatch(/no value for "name"/);
  expect((await refused({ ...facts, mode: 'append', fillNulls: 'dim=0.5' })).message).toMatch(/has a fraction/);
});

test('the examples of a nightly star schema and of a second cluster work', async () => {
  await shop.sql(
    "CREATE TABLE customers AS SELECT 1 AS id, 'Anna'::varchar(20) AS name",
    'CREATE TABLE orders (id INT, customer_id INT, amount NUMERIC(8,2), updated_at TIMESTAMP)',
    "INSERT INTO orders VALUES (1, 1, 5, '2026-01-01'), (2, NULL, 7, '2026-01-02')",
    'CREATE SCHEMA ref; CREATE TABLE ref.countries AS SELECT 1 AS id; CREATE TABLE ref.countries_old (id INT)',
  );
  const urls = { SHOP_URL: shop, WAREHOUSE_URL: warehouse, PRODUCTION_URL: warehouse, STANDBY_URL: standby };
  for (const [name, { url }] of Object.entries(urls)) vi.stubEnv(name, url);
  for (const night of [1, 2]) {
    if (night === 2) await shop.sql("INSERT INTO orders VALUES (3, NULL, 1, '2026-01-03')");
    for (const name of ['nightly-star', 'vertica-to-vertica'])
      expect((await run({ file: `examples/${name}.yaml` })).error).toBeNull();
  }
  expect(await rowsOf(standby, 'dw.totals')).toBe('Anna,5.00\nN/A,8.00\n');
  expect(
    (await standby.sql("SELECT table_name FROM v_catalog.tables WHERE table_schema = 'dw' ORDER BY 1")).flat(),
  ).toEqual(['bulkhaul_log', 'countries', 'customers', 'orders', 'totals']);
});

test('an exclude that names no child of a table is told', async () => {
  const [parent, child] = [await createTable(postgres, fresh(), 'id INT'), fresh()];
  await postgres.sql(`CREATE TABLE ${child} () INHERITS (${parent})`);
  const entry = `{ source: "${postgres.url}", table: ${parent}, exclude: [${child}, typo], target: "${scratchPath('.csv')}" }`;
  const { tables } = await run({ file: job(`tables: { a: ${entry} }`) });
  expect(tables[0].warnings).toEqual([`exclude typo matches no child of ${parent}.`]);
});
