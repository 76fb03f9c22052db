// What a load costs the cluster, by the simulator's ledger.
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { plan } from '../../../src/app/index.js';
import { useVertica } from '../../support/databases.js';
import { copied } from '../../support/run.js';
import { fresh, scratchFile } from '../../support/scratch.js';

const [source, target] = [useVertica({}), useVertica({})];
const ROWS = 109_500;
const DAYS = 365;
const COLUMNS = 'id INT NOT NULL, day DATE NOT NULL, word VARCHAR(20), PRIMARY KEY (id)';
const ledger = () => target.simulator.ledger;
const STAGING = /^bulkhaul_staging_[\da-f]+$/;

const dayOf = (id) => new Date(Date.UTC(2025, 0, 1 + (id % DAYS))).toISOString().slice(0, 10);
const csv = (count, word = () => 'new', from = 0) =>
  scratchFile(
    `id,day,word\n${Array.from({ length: count }, (_, at) => `${from + at},${dayOf(at)},${word(at)}\n`).join('')}`,
  );

let sales;
beforeAll(async () => {
  sales = source.qualify('sales');
  await source.sql(`CREATE TABLE ${sales} (${COLUMNS}) ORDER BY id SEGMENTED BY HASH(id) ALL NODES PARTITION BY day`);
  await copied({ source: csv(ROWS), target: source.url, into: sales, mode: 'append' });
});
beforeEach(() => ledger().clear());

/** A copy of the source's table, or with a `layout`, a table with one old row. */
async function table(layout?) {
  const name = fresh();
  const into = target.qualify(name);
  if (layout === undefined) await copied({ source: source.url, table: sales, target: target.url, into });
  else
    await target.sql(
      `CREATE TABLE ${into} (${COLUMNS}) ${layout}`,
      `INSERT INTO ${into} VALUES (-1, '2025-01-01', 'old')`,
    );
  ledger().clear();
  return { name, into, load: (options) => copied({ target: target.url, into, ...options }) };
}

const words = (into) => target.sql(`SELECT word, COUNT(*) FROM ${into} GROUP BY 1 ORDER BY 1`);
const fromSales = () => ({ source: source.url, table: sales });

test.each([
  ['ORDER BY id', 'COPY_TABLE'],
  ['ORDER BY id PARTITION BY day', 'MOVE_PARTITIONS_TO_TABLE'],
])('a large append to a table with %s writes each row once', async (layout, call) => {
  const { name, into, load } = await table(layout);
  const before = target.simulator.statements.length;
  expect(await load({ ...fromSales(), mode: 'append' })).toMatchObject({ rowsInserted: ROWS, warnings: [] });
  expect(ledger().of(STAGING).rowsWritten).toBe(ROWS);
  expect(ledger().of(name)).toMatchObject({ rowsWritten: 0, deleteMarkers: 0 });
  expect(target.simulator.statements.slice(before).filter(({ sql }) => sql.includes(call))).toHaveLength(1);
  expect(await words(into)).toEqual([
    ['new', String(ROWS)],
    ['old', '1'],
  ]);
  expect(await target.stagingTables()).toEqual([]);
});

test('a large replace swaps partitions, and analyses only those', async () => {
  const { name, into, load } = await table();
  const report = await load({ source: csv(ROWS, () => 'newer'), mode: 'replace' });
  expect(report).toMatchObject({ rowsInserted: ROWS, rowsDeleted: ROWS, warnings: [] });
  expect(ledger().of(STAGING)).toMatchObject({ rowsWritten: ROWS, deleteMarkers: 0 });
  expect(ledger().of(name)).toMatchObject({ rowsWritten: 0, deleteMarkers: 0, containers: DAYS });
  expect(ledger().analysed).toEqual([[name, '2025-01-01', '2025-12-31']]);
  expect(await words(into)).toEqual([['newer', String(ROWS)]]);
});

test('a change of under a tenth of the table is not analysed', async () => {
  const { into, load } = await table('ORDER BY id');
  await target.sql(
    `INSERT INTO ${into} SELECT -2, '2025-01-01', 'old'`,
    ...Array(19).fill(`INSERT INTO ${into} SELECT * FROM ${into}`),
  );
  await load({ ...fromSales(), mode: 'append' });
  expect(ledger().analysed).toEqual([]);
});

test('a merge in which 1% of the rows changed writes and marks that 1%, with one optimized MERGE', async () => {
  const { name, into, load } = await table();
  const report = await load({ source: csv(ROWS, (at) => (at % 100 ? 'new' : 'changed')), mode: 'merge', key: 'id' });
  expect(report).toMatchObject({ rowsUpdated: ROWS / 100, rowsInserted: 0, warnings: [] });
  expect(ledger().of(name)).toMatchObject({ rowsWritten: ROWS / 100, deleteMarkers: ROWS / 100, scans: 2 });
  expect([ledger().merges, ledger().analysed]).toEqual([[true], []]);
  expect(await words(into)).toEqual([
    ['changed', String(ROWS / 100)],
    ['new', String(ROWS * 0.99)],
  ]);
});

test('365 daily partitions get one container each, however many streams copy them', async () => {
  const name = fresh();
  const report = await copied({ ...fromSales(), target: target.url, into: target.qualify(name), chunks: 4 });
  expect(report.split).toEqual({ kind: 'range', by: ['day'], chunks: 4 });
  expect(ledger().of(name)).toMatchObject({ rowsWritten: ROWS, containers: DAYS });
});

test('chunks that each have every partition are staged without partitions', async () => {
  const { name, into, load } = await table('ORDER BY id PARTITION BY day');
  const report = await load({ source: csv(ROWS), mode: 'append', chunks: 4 });
  expect(report.warnings).toEqual([expect.stringMatching(/too many storage containers.*Starting the table again/)]);
  expect(ledger().of(name).containers).toBe(DAYS + 1);
  expect(await words(into)).toEqual([
    ['new', String(ROWS)],
    ['old', '1'],
  ]);
});

test('a file with many partitions is planned as one stream, and a night of few as several', async () => {
  const [full, empty, large] = [await table(), await table('PARTITION BY day'), csv(ROWS, () => 'x'.repeat(1000))];
  const yearly = await table('PARTITION BY YEAR(day)');
  await yearly.load({ ...fromSales(), mode: 'append' });
  async function planned({ into }, mode) {
    const { write, split } = await plan({ source: large, target: target.url, into, mode, parallel: 4 });
    return [write.table.publishing.by, split.chunks.length];
  }
  expect(await planned(full, 'replace')).toEqual(['swap-partitions', 1]);
  expect(await planned(empty, 'append')).toEqual(['move-partitions', 1]);
  expect(await planned(yearly, 'append')).toEqual(['move-partitions', 4]);
});

test.each([
  [20, 'none'],
  [52, 'one'],
])('with --max-rejects, %i MB of which the server refuses %s makes one container', async (megabytes, refused) => {
  const [name, count] = [fresh(), megabytes * 100];
  const into = target.qualify(name);
  await target.sql(
    `CREATE TABLE ${into} (id INT, t VARCHAR(10000), CHECK (id <> ${refused === 'one' ? 3000 : -1})) ORDER BY id`,
  );
  const lines = Array.from({ length: count }, (_, id) => `${id === 7 ? 'seven' : id},${'x'.repeat(10_000)}\n`);
  const load = { source: scratchFile(`id,t\n${lines.join('')}`), target: target.url, into, mode: 'append' };
  const report = await copied({ ...load, maxRejects: 5, publish: 'partitions' });
  const rejected = refused === 'one' ? 2 : 1;
  expect(report).toMatchObject({ rowsRejected: rejected, rowsLoaded: count - rejected });
  expect(ledger().of(name).containers).toBe(1);
  if (refused === 'none') expect(ledger().of(STAGING).rowsWritten).toBe(count - 1);
});

test.each([
  ['made by hand', true],
  ['made by a load', false],
])('an append of 2 rows to a table %s takes at most 25 statements', async (_, byHand) => {
  const name = fresh();
  if (byHand) await target.sql(`CREATE TABLE ${name} (${COLUMNS})`);
  const load = () => copied({ source: csv(2), target: target.url, into: name, mode: 'append' });
  await load();
  const before = target.simulator.statements.length;
  ledger().clear();
  await load();
  const statements = target.simulator.statements.slice(before).map(({ sql }) => sql.slice(0, 70));
  expect(statements.length, statements.join('\n')).toBeLessThanOrEqual(25);
  expect(ledger().catalogChanges).toBe(2);
});

test('each query and change on both sides is labelled with its run', async () => {
  const sides = [source, target].map(({ simulator: { statements } }) => ({ statements, before: statements.length }));
  const into = target.qualify(fresh());
  await copied({ ...fromSales(), where: 'id < 9', target: target.url, into });
  await copied({ ...fromSales(), where: 'id < 20', target: target.url, into, mode: 'merge', key: 'id' });
  const hinted = sides
    .flatMap(({ statements, before }) => statements.slice(before))
    .filter(({ sql }) => /^(AT EPOCH|SELECT|INSERT|UPDATE|DELETE|MERGE)/.test(sql));
  expect(hinted.filter(({ label }) => !/^bulkhaul_\d{8}_\d{6}_[\da-f]{6}$/.test(label ?? ''))).toEqual([]);
  expect(new Set(hinted.map(({ label }) => label)).size).toBe(2);
});

test('with --work-schema, a new table is moved, and gets the rights of its own schema', async () => {
  const [name, open, reader] = [fresh(), fresh(), fresh()];
  await target.sql(
    `CREATE SCHEMA ${open} DEFAULT INCLUDE SCHEMA PRIVILEGES`,
    `CREATE USER ${reader}`,
    `GRANT USAGE, SELECT ON SCHEMA ${open} TO ${reader}`,
  );
  for (const schema of [open, 'public'])
    await copied({ source: csv(9), target: target.url, into: `${schema}.${name}`, workSchema: target.schema });
  expect([ledger().of(name).rowsWritten, ledger().of(STAGING).rowsWritten]).toEqual([18, 0]);
  expect(await target.sql(`SELECT object_schema FROM inheriting_objects WHERE object_name = '${name}'`)).toEqual([
    [open],
  ]);
});
