// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job file's variables
import { writeFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { copy, resume, run, verify } from '../../src/app/index.js';
import { RunHistory } from '../../src/state/history.js';
import { createTable, proxyTo, usePostgres } from '../support/databases.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const [shop, warehouse] = [usePostgres(), usePostgres()];
afterEach(() => vi.unstubAllEnvs());

const statuses = ({ tables }) => tables.map(({ name, status }) => `${name} ${status}`);
const HUNDRED = `id\n${[...Array(100).keys()].join('\n')}\n`;

/** A job whose text can be replaced, in which @ stands for a schema of its own. */
function editable(entries, target = warehouse.url) {
  const [file, state, schema] = [scratchPath('.yaml'), scratchPath(), fresh()];
  const edit = (text) =>
    writeFileSync(
      file,
      `source: ${shop.url}\ntarget: ${target}\ndefaults: { mode: append }\ntables:\n${text.replaceAll('"@', `"${schema}`)}`,
    );
  edit(entries);
  async function counts() {
    const sql = `SELECT tablename FROM pg_tables WHERE schemaname = '${schema}' AND tablename <> 'bulkhaul_log'`;
    const count = async ([name]) => [name, Number(await warehouse.value(`SELECT count(*) FROM ${schema}.${name}`))];
    return Object.fromEntries(await Promise.all((await warehouse.sql(sql)).map(count)));
  }
  return { file, state, schema, edit, counts };
}

/** Leaves the stored run as the first release wrote it. */
function asFirstRelease(state, id) {
  const history = new RunHistory(state);
  for (const [position, record] of history.find(id).tables.entries()) {
    const { listed: _, from, options, ...task } = record.task;
    const old = {
      ...task,
      options: { ...options, exclude: undefined },
      from: from && { file: from.file, entry: from.entry },
    };
    history.saveTable(id, position, { ...record, task: old });
  }
  history.close();
}

test('tables that are not yet published follow the file as it is now, and the others stay as they are', async () => {
  const one = await createTable(shop, fresh(), 'id INT', ['1']);
  const { file, state, edit, counts } = editable(`
  done: { table: ${one}, into: "@.done" }
  renamed: { table: ${one}, into: "@.renamed" }
  late: { table: absent, into: "@.\${STAGE}_late" }
  removed: { table: ${one}, into: "@.removed", after: late }
  disabled: { table: ${one}, into: "@.disabled", after: late }`);
  vi.stubEnv('STAGE', 'prod');
  await run({ file, state });
  vi.stubEnv('STAGE', 'test');
  edit(`
  late: { source: "${warehouse.url}", table: "@.added", into: "@.\${STAGE}_late", after: added }
  added: { table: ${one}, into: "@.added" }
  disabled: { table: ${one}, into: "@.disabled", enabled: false }
  new_name: { table: ${one}, into: "@.renamed", where: id > 0 }
  done: { table: ${one}, into: "@.elsewhere" }`);
  const report = await resume({ state });
  expect(report.error).toBeNull();
  expect(statuses(report)).toEqual([
    'done succeeded',
    'renamed succeeded',
    'late succeeded',
    'removed skipped',
    'disabled skipped',
    'added succeeded',
  ]);
  expect(report.tables[0].warnings).toContainEqual(expect.stringContaining('before its entry changed'));
  expect(await counts()).toEqual({ done: 1, renamed: 1, added: 1, test_late: 1 });
});

test.each([
  ['tuning and guards', 'into: "@.t", parallel: 2, max_shrink: 90%, retries: 1', { t: 100 }, 3],
  ['the mode', 'into: "@.t", mode: replace', { t: 100 }, 4],
  ['the table', 'into: "@.u"', { u: 100 }, 4],
  ['enabled', 'into: "@.t", enabled: false', {}, 0],
])('after a change of %s, chunks are kept or cleared away', async (_, keys, tables, chunks) => {
  const entry = (rest) => `  t: { source: ${source}, chunks: 4, ${rest} }`;
  const source = scratchFile(HUNDRED);
  const { file, state, edit, counts } = editable(entry('into: "@.t", parallel: 1'));
  const stop = new AbortController();
  await run({ file, state }, { signal: stop.signal, onEvent: ({ type }) => type === 'chunk' && stop.abort() });
  edit(entry(keys));
  let read = 0;
  const report = await resume({ state }, { onEvent: ({ type }) => type === 'chunk' && read++ });
  expect([report.error, await counts(), read]).toEqual([null, tables, chunks]);
});

test('a publish whose reply was lost is not repeated under a changed entry', async () => {
  const proxy = await proxyTo(warehouse);
  const source = scratchFile(HUNDRED);
  const { file, state, edit, counts } = editable(`  t: { source: ${source}, into: "@.t", retries: 0 }`, proxy.url);
  const onEvent = ({ type }) => type === 'publishing' && proxy.fault({ on: /^COMMIT/, action: 'drop', atReply: true });
  expect((await run({ file, state }, { onEvent })).error.code).toBe('publish_unknown');
  edit(`  t: { source: ${source}, into: "@.t", columns: id }`);
  expect((await resume({ state })).tables).toMatchObject([{ status: 'succeeded', rowsLoaded: 100 }]);
  expect(await counts()).toEqual({ t: 100 });
});

test('an INSERT that may have taken effect runs again only if its entry says that it may', async () => {
  const proxy = await proxyTo(warehouse);
  const table = await createTable(warehouse, fresh(), 'id INT');
  const entry = (keys) => `  add: { exec: "INSERT INTO ${table} VALUES (1)", ${keys} }`;
  const { file, state, edit } = editable(entry(''), proxy.url);
  proxy.fault({ on: /^INSERT/, action: 'drop', atReply: true });
  const { run: id } = await run({ file, state });
  const rows = () => warehouse.value(`SELECT count(*) FROM ${table}`);
  expect([(await resume({ run: id, state })).error.code, await rows()]).toEqual(['exec_unknown', '1']);
  edit(entry('repeatable: true'));
  expect([(await resume({ run: id, state })).error, await rows()]).toEqual([null, '2']);
});

test('a resume does not repeat what a later run of the edited file has loaded', async () => {
  const { file, state, edit, counts } = editable('  t: { table: absent, into: "@.t" }');
  const failed = await run({ file, state });
  edit('  t: { sql: SELECT 1 AS id, into: "@.u" }');
  await run({ file, state });
  expect((await resume({ run: failed.run, state })).error.code).toBe('overtaken');
  expect(await counts()).toEqual({ u: 1 });
});

test.each([false, true])('an edited pattern is listed again (first release: %s)', async (old) => {
  const pattern = (keys) => `  all: { table: "@.*", ${keys} }\n  left_out: { sql: SELECT 1 AS id, into: "@.left_out" }`;
  const { file, state, schema, edit, counts } = editable(pattern('columns: id, exclude: d'));
  const tables = { a: 'id', b: 'n', c: 'n', d: 'id' };
  await shop.sql(
    `CREATE SCHEMA ${schema}`,
    ...Object.entries(tables).map(([name, column]) => `CREATE TABLE ${schema}.${name} AS SELECT 1 AS ${column}`),
  );
  const failed = await run({ file, state, only: 'all' });
  if (old) asFirstRelease(state, failed.run);
  edit(pattern('exclude: c'));
  expect((await resume({ state })).error).toBeNull();
  expect(await counts()).toEqual({ a: 1, b: 1, d: 1 });
});

test.each([false, true])('a pattern loads an inherited row once, in a resume too (first release: %s)', async (old) => {
  const { state, schema, counts } = editable('');
  await shop.sql(
    `CREATE SCHEMA ${schema}; SET search_path = ${schema}; CREATE TABLE parent (id INT)`,
    ...['child', 'unmatched'].map((name) => `CREATE TABLE ${name} () INHERITS (parent)`),
    'CREATE TABLE unmatched_below () INHERITS (child)',
    ...['parent', 'child', 'unmatched', 'unmatched_below'].map((name, id) => `INSERT INTO ${name} VALUES (${id})`),
  );
  const ends = { source: shop.url, target: warehouse.url };
  const stop = new AbortController();
  const stopped = await copy(
    { ...ends, table: `${schema}.*`, exclude: 'unmatched*', state },
    { signal: stop.signal, onEvent: () => stop.abort() },
  );
  if (old) asFirstRelease(state, stopped.run);
  expect((await resume({ ...ends, state })).error).toBeNull();
  expect(await counts()).toEqual({ parent: 2, child: 2 });
  expect((await verify({ ...ends, table: `${schema}.parent`, exclude: 'child' })).status).toBe('equal');
});
