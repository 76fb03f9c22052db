// An export that the cluster writes by itself.
import { readdirSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { createTable, useVertica } from '../../support/databases.js';
import { cli, copied, exported, readManifest, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';
import { useS3 } from '../../support/stores.js';

const [vertica, s3] = [useVertica({}), useS3()];
const sorted = (csv) => csv.split('\n').sort();

let table;
beforeAll(async () => {
  const columns =
    'id INT, "Näme" VARCHAR(20), price NUMERIC(30,4), ratio FLOAT, sold DATE, at TIMESTAMP, raw VARBINARY(4), paid BOOLEAN';
  table = await createTable(vertica, fresh(), columns, [
    "1, 'a,\"é\"', 12345678901234567890.1234, 0.1, '0001-01-01', '9999-12-31 23:59:59.999999', HEX_TO_BINARY('00ff'), true",
    "9223372036854775807, '', -0.0001, 1e300, '2025-02-28', '1582-10-10 00:00:00', HEX_TO_BINARY(''), false",
    '3, NULL, NULL, NULL, NULL, NULL, NULL, NULL',
  ]);
});
const byServer = (options?) => ({ source: vertica.url, table, target: scratchPath('/'), method: 'server', ...options });

test('the files get our names and our manifest, and hold the same values', async () => {
  const options = byServer();
  const sent = () => vertica.simulator.statements.filter(({ sql }) => sql.startsWith('EXPORT TO PARQUET'));
  for (const mode of ['create', 'replace'])
    expect(await copied({ ...options, mode })).toMatchObject({ method: 'server', rowsLoaded: 3 });
  const { format, files } = readManifest(options.target);
  expect([format, sent().length]).toEqual(['parquet', 2]);
  expect(readdirSync(options.target).sort()).toEqual([
    'manifest.json',
    ...files.map(({ name }) => name),
    'snowflake.sql',
  ]);
  expect(sorted(await exported({ source: options.target }))).toEqual(
    sorted(await exported({ source: vertica.url, table })),
  );
});

test('in S3, with the credentials that the address lends', async () => {
  const target = `${s3.root}${fresh()}/`;
  const env = s3.envFor(new URL(process.env.BULKHAUL_TEST_S3_URL).origin);
  const source = [`${vertica.url}?s3_credentials=env`, target, '--table', table];
  expect(await cli(['copy', ...source, '--method', 'server'], { env })).toMatchObject({ code: 0 });
  expect(await cli(['verify', ...source], { env })).toMatchObject({ code: 0 });
});

test('no row gives an empty export', async () => {
  const options = byServer({ where: 'id < 0' });
  await copied(options);
  expect(readManifest(options.target)).toMatchObject({ rows: 0, files: [] });
  expect(await exported({ source: options.target })).toMatch(/^id,[^\n]*\n$/);
});

test('an attempt whose answer is lost leaves no file behind', async () => {
  const options = byServer();
  vertica.simulator.fault({ on: /^EXPORT TO PARQUET/, action: 'drop', when: 'after' });
  await copied(options);
  expect([readManifest(options.target).rows, readdirSync(options.target).length]).toEqual([3, 4]);
});

test.each([
  ["'10:00'::TIME", /would change column "v"/],
  ["'2025-01-01'::TIMESTAMPTZ", /would not say that its times are in UTC/],
  ["INTERVAL '1 day'", /would change column "v"/],
  ['1::NUMERIC(39,0)', /38 digits/],
  ["'infinity'::TIMESTAMP", /outside the years 1 to 9999/],
])('%s is refused before a file is written', async (value, message) => {
  const options = byServer({ table: undefined, sql: `SELECT ${value} AS v` });
  expect((await refused(options)).message).toMatch(message);
});

test.each([
  [{ outFormat: 'csv' }, /files are Parquet/],
  [{ rename: 'id=key' }, /cannot rename column "id"/],
  [{ target: 'relative/' }, /one that the cluster writes/],
  [{ source: scratchFile('a\n1\n'), table: undefined }, /a source whose server writes Parquet/],
])('%j is refused', async (options, message) => {
  expect((await refused(byServer(options))).message).toMatch(message);
});
