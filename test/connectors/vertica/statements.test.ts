// Loads on a server that does the worst that the vendor's documents leave room for.
import { afterEach, describe, expect, test, vi } from 'vitest';
import { run } from '../../../src/app/index.js';
import { createTable, useVertica } from '../../support/databases.js';
import { copied, refused } from '../../support/run.js';
import { fresh, scratchFile } from '../../support/scratch.js';

const vertica = useVertica({
  quirks: [
    'first-loads-collide',
    'key-projection-blocks-drop',
    'null-safe-equals-not-correlated',
    'many-rows-refused',
    'epoch-refused-within',
  ],
});
const other = useVertica({ database: 'other' });
afterEach(() => vertica.simulator.clearFaults());

const sent = (pattern) => vertica.simulator.statements.filter(({ sql }) => pattern.test(sql));
const rowsOf = async (table, database = vertica) => (await database.sql(`SELECT * FROM ${table}`)).map(String).sort();
const newName = () => vertica.qualify(fresh());
const load = (text, into, more?) => copied({ source: scratchFile(text), target: vertica.url, into, ...more });

describe('work tables', () => {
  test('are dropped with their projections', async () => {
    expect((await load('v\n1\n', newName())).warnings).toEqual([]);
    expect(await vertica.stagingTables()).toEqual([]);
  });

  test('that cannot be dropped are named, and stop no later load', async () => {
    const into = newName();
    await load('v\n0\n', into);
    const error = { code: '2BV01', message: 'DROP failed due to dependencies' };
    vertica.simulator.fault({ on: /^DROP TABLE/, action: 'fail', error, times: Infinity });
    await load('v\n1\n', into, { mode: 'replace' });
    const left = await vertica.stagingTables();
    const { warnings } = await load('v\n2\n', into, { mode: 'append' });
    expect(warnings[0]).toMatch(new RegExp(`earlier run.*dependencies.*DROP TABLE .*${left[0]}`));
    expect(await rowsOf(into)).toEqual(['1', '2']);
    vertica.simulator.clearFaults();
    await vertica.sql(`DROP TABLE ${(await vertica.stagingTables()).map(vertica.qualify)} CASCADE`);
  });

  test('have their projections before two chunks store their receipts', async () => {
    const table = await createTable(vertica, fresh(), 'id INT', ['1', '2']);
    const receipt = /^INSERT INTO \S+_receipts" VALUES \(\d/;
    const before = sent(receipt).length;
    const first = vertica.simulator.fault({ on: receipt, action: 'stall', when: 'after' });
    const chunks = { split: 'values', splitBy: 'id', parallel: 2, retries: 0 };
    const copying = copied({ source: vertica.url, table, target: vertica.url, into: newName(), ...chunks });
    await vi.waitUntil(() => sent(receipt).length >= before + 2, { timeout: 60_000 });
    first.release();
    expect((await copying).rowsLoaded).toBe(2);
  });
});

describe('keys that hold NULL', () => {
  const ROWS = ["NULL, '', 1", '0, NULL, 2', 'NULL, NULL, 3', "0, '', 4"];
  const table = (rows = ROWS) => createTable(vertica, fresh(), 'a INT, b VARCHAR(5), v INT', rows);

  test.each([
    [{ mode: 'merge' }, [',,1', ',,9', '0,,2', '0,,4', '7,,8']],
    [{ mode: 'merge', deleteMissing: true }, [',,9', '7,,8']],
    [{ mode: 'delete-keys' }, [',,1', '0,,2', '0,,4']],
    [{ mode: 'append', cursor: 'v' }, [',,1', ',,3', '0,,2', '0,,4', '7,,8']],
  ])('match only one another under %j', async (options, expected) => {
    const into = await table();
    await load('a,b,v\n,,9\n7,,8\n', into, { key: 'a,b', ...options });
    expect(await rowsOf(into)).toEqual(expected);
  });

  test('get a new column in a keyless append, by an UPDATE that does not join its table to itself', async () => {
    const [from, into] = [await table(['NULL, NULL, 1', "5, 'x', 2"]), newName()];
    const job = { source: vertica.url, table: from, target: vertica.url, into, mode: 'append', cursor: 'v' };
    await copied(job);
    await vertica.sql(`ALTER TABLE ${from} ADD COLUMN w INT DEFAULT 7`, `UPDATE ${from} SET a = 6 WHERE v = 2`);
    await copied({ ...job, onNewColumn: 'add' });
    expect(await rowsOf(into)).toEqual([',,1,7', '5,x,2,7']);
  });
});

describe('a small load', () => {
  const numbers = (count) => `v\n${Array.from({ length: count }, (_, at) => `${at}\n`).join('')}`;

  test('goes on by COPY where the server refuses its INSERT', async () => {
    const into = newName();
    const report = await load(numbers(3), into, { retries: 0 });
    expect(report.warnings).toEqual([expect.stringMatching(/too complex.*COPY/)]);
    expect(await rowsOf(into)).toEqual(['0', '1', '2']);
  });

  test.each(['ERROR', 'ROLLBACK'])('has each row once after a later INSERT ends in %s', async (severity) => {
    const into = await createTable(other, fresh(), 'v VARCHAR(9)');
    const error = { code: '53200', message: 'Out of memory', severity };
    other.simulator.fault({ on: /^INSERT.*\('500'\)/, action: 'fail', error });
    await load(numbers(502), into, { target: other.url });
    expect(await other.sql(`SELECT COUNT(*), COUNT(DISTINCT v) FROM ${into}`)).toEqual([['502', '502']]);
  });
});

describe('a server-side load whose AT EPOCH is refused', () => {
  const three = () => createTable(vertica, fresh(), 'id INT', ['1', '2', '3']);
  const chunks = { source: '', split: 'hash', splitBy: 'id', chunks: 2 };

  test.each([
    ['INSERT', 'INT', vertica],
    ['CREATE TABLE AS', 'NUMERIC(5,0)', vertica],
    ['EXPORT', 'INT', other],
  ])('in %s becomes one chunk', async (_, type, target) => {
    const [table, into] = [await three(), await createTable(target, fresh(), `id ${type}`)];
    const report = await copied({ ...chunks, source: vertica.url, table, target: target.url, into, method: 'server' });
    expect([report.method, report.split.chunks]).toEqual(['server', 1]);
    expect(report.reasons.split).toContain('AT EPOCH');
    expect(await rowsOf(into, target)).toEqual(['1', '2', '3']);
  });

  test('fails under --snapshot required', async () => {
    const addresses = { source: vertica.url, target: vertica.url, table: await three(), into: newName() };
    const error = await refused({ ...chunks, ...addresses, method: 'server', snapshot: 'required' });
    expect(error.code).toBe('no_snapshot');
  });

  test("keeps its job's moment by going through the client, or else says that it cannot", async () => {
    const [table, streamed, forced] = [await createTable(vertica, fresh(), 'id INT', ['1']), newName(), newName()];
    const file = scratchFile(
      `source: ${vertica.url}\ntarget: ${vertica.url}\ntables:
  streamed: { sql: SELECT id FROM ${table}, into: ${streamed} }
  forced: { sql: SELECT id FROM ${table}, into: ${forced}, method: server }`,
      '.yaml',
    );
    const refusal = vertica.simulator.fault({ on: /^INSERT.* AT EPOCH/, action: 'stall', times: 2 });
    const running = run({ file });
    await refusal.reached;
    await vertica.sql(`INSERT INTO ${table} VALUES (2)`);
    refusal.release();
    const { error, tables } = await running;
    expect([error, await rowsOf(streamed), await rowsOf(forced)]).toEqual([null, ['1'], ['1', '2']]);
    expect(tables[0].reasons.method).toMatch(/leave their database.*AT EPOCH/);
    expect(tables[1].reasons.snapshot).toMatch(/other tables are read at other times.*AT EPOCH/);
    expect(tables[1].warnings.at(-1)).toContain('not read in the same snapshot');
  });
});
