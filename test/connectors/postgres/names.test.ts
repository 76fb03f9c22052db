import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { copy } from '../../../src/app/index.js';
import { usePostgres } from '../../support/databases.js';
import { refused } from '../../support/run.js';
import { scratchFile, scratchPath } from '../../support/scratch.js';

const postgres = usePostgres();

test('a bare pattern matches the tables that their bare names find', async () => {
  await postgres.sql(
    'CREATE SCHEMA etl; CREATE SCHEMA dw; CREATE SCHEMA unlisted',
    ...['etl.own', 'dw.own', 'dw.orders', 'unlisted.other'].map((name) => `CREATE TABLE ${name} (id INT)`),
    `ALTER DATABASE ${new URL(postgres.url).pathname.slice(1)} SET search_path = etl, dw, public`,
  );
  const target = `${scratchPath()}/{schema}.{table}.csv`;
  // A pooler's open connections keep the search path that they started with.
  const { tables } = await copy({ source: postgres.directUrl, target, table: 'o*', dryRun: true });
  expect(tables.map(({ name }) => name)).toEqual(['orders', 'own']);
});

test('a temporary table and a foreign one that takes no rows are no targets', async () => {
  await postgres.sql(
    'CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw',
    "CREATE FOREIGN TABLE public.outside (id INT) SERVER files OPTIONS (filename '/dev/null')",
  );
  const holder = new pg.Client(postgres.directUrl);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query('CREATE TEMP TABLE brief (id INT)');
  const [{ schema }] = (await holder.query('SELECT pg_my_temp_schema()::regnamespace::text AS schema')).rows;
  for (const into of ['public.outside', `${schema}.brief`]) {
    const error = await refused({ source: scratchFile('id\n1\n'), target: postgres.url, into, mode: 'append' });
    expect(error.code).toBe('target_keeps_no_rows');
  }
});
