// What a small table costs in logins and statements, and that a connection carries nothing to the next one.
import { expect, test } from 'vitest';
import { copy, run } from '../../src/app/index.js';
import { createTable, proxyTo, usePostgres } from '../support/databases.js';
import { fresh, scratchFile } from '../support/scratch.js';

const [source, target] = [usePostgres(), usePostgres()];
const direct = (database) => ({ url: database.directUrl });

/** Gives the pattern of so many tables of two rows. */
async function tables(count) {
  const schema = fresh();
  const made = Array.from(
    { length: count },
    (_, at) => `CREATE TABLE ${schema}.t${at} AS SELECT generate_series(1, 2) AS id`,
  );
  await source.sql(`CREATE SCHEMA ${schema}`, ...made);
  await target.sql(`CREATE SCHEMA ${schema}`);
  return { schema, table: `${schema}.*` };
}

/** Without the retries, which would hide a bad connection. */
async function copyAll(options, hooks?) {
  const report = await copy({ retries: 0, ...options }, hooks);
  expect(report.error).toBeNull();
  expect(report.tables.flatMap(({ warnings }) => warnings)).toEqual([]);
  return report.tables.map(({ rowsLoaded }) => rowsLoaded);
}

test('the tables of a pattern share a few logins, and leave none open', async () => {
  const { table } = await tables(30);
  const [from, to] = [await proxyTo(direct(source)), await proxyTo(direct(target))];
  expect(await copyAll({ source: from.url, target: to.url, table, maxSessions: 4 })).toEqual(Array(30).fill(2));
  const sessions = [...from.sessions, ...to.sessions];
  // Five, unless a slow machine lets some rest for too long.
  expect(sessions.length).toBeLessThan(15);
  // How often a connection is renewed depends on its rests too.
  const work = [...from.statements, ...to.statements].filter((sql) => sql !== 'DISCARD ALL');
  expect(work.length / 30).toBeLessThan(29);
  await expect.poll(() => sessions.filter(({ open }) => open)).toEqual([]);
});

test("what a trigger leaves in its session does not reach the next table's", async () => {
  const { schema, table } = await tables(4);
  await target.sql(
    `CREATE FUNCTION ${schema}.litter() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
       IF current_setting('work_mem') = '77MB' THEN RAISE 'a setting was left'; END IF;
       CREATE TEMP TABLE litter (); SET work_mem = '77MB'; RETURN NULL; END $$`,
    ...[0, 1, 2, 3].map(
      (at) => `CREATE TABLE ${schema}.t${at} (id INT);
        CREATE TRIGGER litter AFTER INSERT ON ${schema}.t${at} EXECUTE FUNCTION ${schema}.litter()`,
    ),
  );
  const options = { source: source.directUrl, target: target.directUrl, table, mode: 'append', maxSessions: 4 };
  expect(await copyAll(options)).toEqual([2, 2, 2, 2]);
});

test('what a query leaves in its session does not change its own rows', async () => {
  const count = "set_config('my.n', (coalesce(nullif(current_setting('my.n', true), ''), '0')::int + 1)::text, false)";
  const into = fresh();
  await copyAll({
    source: source.directUrl,
    target: target.directUrl,
    sql: `SELECT ${count} AS n FROM generate_series(1, 2)`,
    into,
  });
  expect(await target.sql(`SELECT n FROM ${into} ORDER BY n`)).toEqual([['1'], ['2']]);
});

test('a connection that was ended while idle fails no table', async () => {
  const { table } = await tables(3);
  let ended = 0;
  const idle = "datname = current_database() AND application_name = 'bulkhaul' AND state = 'idle'";
  function onEvent({ type }) {
    if (type !== 'planned') return;
    for (const database of [source, target])
      ended += Number(
        database
          .psql(['-c', `SELECT count(pg_terminate_backend(pid)), pg_sleep(0.06) FROM pg_stat_activity WHERE ${idle}`])
          .toString()
          .split('|')[0],
      );
  }
  const options = { source: source.directUrl, target: target.directUrl, table, maxSessions: 4 };
  expect(await copyAll(options, { onEvent })).toEqual([2, 2, 2]);
  expect(ended).toBeGreaterThanOrEqual(6);
});

test('a table after an exec entry logs in anew', async () => {
  const [table, schema] = [await createTable(source, fresh(), 'id INT', ['1']), fresh()];
  const name = await target.value('SELECT current_database()');
  const file = scratchFile(
    `source: ${source.directUrl}
target: ${target.directUrl}
tables:
  before: { table: ${table}, into: ${fresh()} }
  move: { exec: ["CREATE SCHEMA ${schema}", "ALTER DATABASE ${name} SET search_path = ${schema}"], after: [before] }
  later: { table: ${table}, into: later, after: [move] }`,
    '.yaml',
  );
  expect((await run({ file })).error).toBeNull();
  expect(await target.sql(`ALTER DATABASE ${name} RESET search_path`, `SELECT id FROM ${schema}.later`)).toEqual([
    ['1'],
  ]);
});
