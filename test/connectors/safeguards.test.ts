import { describe, expect, onTestFinished, test } from 'vitest';
import { copy } from '../../src/app/index.js';
import { createTable, proxyTo, usePostgres, useSnowflake, useVertica } from '../support/databases.js';
import { copied, refused } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const [postgres, vertica, snowflake] = [usePostgres(), useVertica({}), useSnowflake({})];
const source = scratchFile('id,pay\n1,90000\n');

/** Each makes a schema whose new tables an analyst may read, and says whether the analyst may read a table. */
const setups = {
  async postgres(schema, analyst) {
    await postgres.sql(
      `CREATE ROLE ${analyst}; CREATE SCHEMA ${schema}`,
      `ALTER DEFAULT PRIVILEGES IN SCHEMA ${schema} GRANT SELECT ON TABLES TO ${analyst}, PUBLIC`,
      `CREATE TABLE ${schema}.pay (id INT, pay INT); REVOKE ALL ON ${schema}.pay FROM ${analyst}, PUBLIC`,
    );
    onTestFinished(() => postgres.sql(`DROP OWNED BY ${analyst}; DROP ROLE ${analyst}`));
    return async (table) =>
      (await postgres.value(`SELECT has_table_privilege('${analyst}', '${table}', 'SELECT')`)) === 't';
  },
  async vertica(schema, analyst) {
    await vertica.sql(
      `CREATE USER ${analyst}`,
      `CREATE SCHEMA ${schema} DEFAULT INCLUDE SCHEMA PRIVILEGES`,
      `GRANT USAGE, SELECT ON SCHEMA ${schema} TO ${analyst}`,
      `CREATE TABLE ${schema}.pay (id INT, pay INT) EXCLUDE SCHEMA PRIVILEGES`,
    );
    return async (table) =>
      (await vertica.value(`SELECT HAS_TABLE_PRIVILEGE('${analyst}', '${table}', 'SELECT')`)) === 't';
  },
  async snowflake(schema, analyst, how = '') {
    await snowflake.sql(
      `CREATE SCHEMA ${schema} ${how}`,
      `CREATE TABLE ${schema}.pay (id INT, pay INT)`,
      `GRANT SELECT ON FUTURE TABLES IN SCHEMA ${schema} TO ROLE ${analyst}`,
    );
    return async (table) =>
      (await snowflake.sql(`SHOW GRANTS ON TABLE ${table}`)).flat().includes(analyst.toUpperCase());
  },
};

describe.each([postgres, vertica, snowflake])('$kind', (database) => {
  test('a role that the target denies cannot read its work tables, but gets its rights on a new table', async () => {
    const [schema, analyst] = [fresh('hr'), `${fresh('analyst')}_${process.pid}`];
    const mayRead = await setups[database.kind](schema, analyst);
    const workSql = {
      postgres: `SELECT tablename FROM pg_tables WHERE schemaname = '${schema}'`,
      vertica: `SELECT table_name FROM v_catalog.tables WHERE table_schema = '${schema}'`,
      snowflake: `SELECT table_name FROM information_schema.tables WHERE table_schema = '${schema.toUpperCase()}'`,
    }[database.kind];
    const stop = new AbortController();
    const onEvent = ({ type }) => type === 'publishing' && stop.abort();
    const merge = { target: database.url, into: `${schema}.pay`, mode: 'merge', key: 'id', deleteMissing: true };
    await copy({ ...merge, source }, { signal: stop.signal, onEvent });
    const staged = (await database.sql(workSql)).flat().filter((name) => name.startsWith('bulkhaul_staging'));
    const exposed = await Promise.all(staged.map((name) => mayRead(`${schema}."${name}"`)));
    // Vertica has one more, for the rows that its MERGE must write.
    expect(exposed).toEqual(Array(database.kind === 'vertica' ? 4 : 3).fill(false));

    // The server moves these rows, through a table of the source's types that is dropped once they are checked.
    const sql = 'SELECT 1 AS id, CAST(5 AS NUMERIC(9,2)) AS pay';
    const pulled = { source: database.url, sql, target: database.url, into: `${schema}.pay`, mode: 'append' };
    const proxy = database.simulator ? undefined : await proxyTo(database);
    const landed = (proxy ?? database.simulator).fault({ on: /^DROP TABLE .*_landing_/, action: 'stall' });
    const pulling = copied({ ...pulled, ...(proxy && { source: proxy.url, target: proxy.url }) });
    await landed.reached;
    const landing = (await database.sql(workSql)).flat().find((name) => name.includes('_landing_'));
    const readable = await mayRead(`${schema}."${landing}"`).finally(() => landed.release());
    expect([readable, (await pulling).rowsInserted]).toEqual([false, 1]);

    for (const workSchema of [undefined, database.schema ?? 'public']) {
      const into = `${schema}.${fresh()}`;
      await copied({ source, target: database.url, into, workSchema });
      expect(await mayRead(into)).toBe(true);
    }
  });
});

test('under managed access, a load is refused where staging would show its rows to more roles', async () => {
  const schema = fresh('hr');
  await setups.snowflake(schema, 'analyst', 'WITH MANAGED ACCESS');
  await snowflake.sql(`CREATE TABLE ${schema}.open (id INT, pay INT)`);
  const options = { source, target: `${snowflake.url}&role=LOADER`, mode: 'append' };
  expect((await refused({ ...options, into: `${schema}.pay` })).message).toMatch(/ANALYST.*--work-schema/);
  await copied({ ...options, into: `${schema}.open` });
});

test("keys that are equal under a Snowflake column's collation are repeats", async () => {
  const into = await createTable(snowflake, fresh(), "k VARCHAR COLLATE 'en-ci', c INT");
  const options = { source: scratchFile('k,c\nAnn,1\nANN,2\n'), target: snowflake.url, into, mode: 'merge', key: 'k' };
  expect((await refused(options)).code).toBe('duplicate_key');
  await copied({ ...options, cursor: 'c' });
  expect(await snowflake.sql(`SELECT * FROM ${into}`)).toEqual([['ANN', '2']]);
});

test('a loaded identity column of Snowflake is named, since nothing can advance it', async () => {
  const into = await createTable(snowflake, fresh(), 'id INT AUTOINCREMENT, pay INT');
  const { warnings } = await copied({ source, target: snowflake.url, into, mode: 'append' });
  expect(warnings).toEqual([expect.stringContaining('The sequence of column "ID"')]);
});

test.each([
  [vertica, (table) => [`CREATE ACCESS POLICY ON ${table} FOR ROWS WHERE id > 0 ENABLE`]],
  [
    snowflake,
    (table) => [
      `CREATE ROW ACCESS POLICY ${table}_own AS (n NUMBER) RETURNS BOOLEAN -> n > 0`,
      `ALTER TABLE ${table} ADD ROW ACCESS POLICY ${table}_own ON (id)`,
    ],
  ],
])(
  'a policy on the target stops a merge that inserts, unless it is said to hide nothing (%#)',
  async (database, policy) => {
    const into = await createTable(database, fresh(), 'id INT, pay INT');
    await database.sql(...policy(into));
    const options = { source, target: database.url, into, mode: 'merge', key: 'id' };
    expect(await refused(options)).toMatchObject({
      code: 'rows_hidden',
      remedy: expect.stringContaining('--enable-row-security'),
    });
    expect((await copied({ ...options, enableRowSecurity: true })).rowsInserted).toBe(1);
  },
);
