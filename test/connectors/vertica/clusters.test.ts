import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { copy, plan } from '../../../src/app/index.js';
import { createTable, proxyTo, useVertica } from '../../support/databases.js';
import { cli, copied, exported, refused } from '../../support/run.js';
import { scratchPath } from '../../support/scratch.js';

const PASSWORD = "it's-a-s3cret";
const east = useVertica({ database: 'east', password: PASSWORD });
const west = useVertica({ database: 'west', password: PASSWORD });
const between = () => ({ source: east.url, target: west.url });
const rowsOf = ({ url }, table) => exported({ source: url, sql: `SELECT * FROM ${table} ORDER BY 1` });
const sent = ({ simulator }, pattern) => simulator.statements.map(({ sql }) => sql).filter((sql) => pattern.test(sql));

const COLUMNS =
  'id INT NOT NULL, day DATE NOT NULL, ratio FLOAT, note VARCHAR(12), amount NUMERIC(30,4), raw VARBINARY(4)';
const ROWS = [
  "1, '2024-01-31', 0.1::FLOAT + 0.2::FLOAT, '', 12345678901234567890.1234, HEX_TO_BINARY('00ff')",
  "2, '2025-02-01', 1.7976931348623157e308, 'a|b''\\', NULL, NULL",
  "3, '2025-03-01', NULL, NULL, -0.0001, HEX_TO_BINARY('')",
];

describe.each(['auto', 'server', 'server-pull'])('--method %s', (method) => {
  const name = method.replace('-', '_');

  test('a created table has the rows, types, key and partitioning', async () => {
    const table = east.qualify(name);
    await east.sql(
      `CREATE TABLE ${table} (${COLUMNS}, PRIMARY KEY (id, day) ENABLED) PARTITION BY DATE_PART('year', day)`,
      ...ROWS.map((row) => `INSERT INTO ${table} SELECT ${row}`),
    );
    const into = west.qualify(`${name}_copy`);
    const chunks = method === 'server-pull' ? {} : { split: 'hash', chunks: 2, parallel: 2 };
    const report = await copied({ ...between(), table, into, method, rename: 'day=sold on', ...chunks });
    expect(report).toMatchObject({ rowsRead: 3, rowsLoaded: 3 });
    const rows = await rowsOf(west, into);
    expect(rows).toContain('0.30000000000000004');
    expect(rows.replace('sold on', 'day')).toBe(await rowsOf(east, table));
    const catalogue = (database, list, from, of) =>
      database.sql(`SELECT ${list} FROM v_catalog.${from} WHERE table_name = '${of}' ORDER BY ordinal_position`);
    expect(await catalogue(west, 'data_type, is_nullable', 'columns', `${name}_copy`)).toEqual(
      await catalogue(east, 'data_type, is_nullable', 'columns', name),
    );
    expect(await catalogue(west, 'column_name, is_enabled', 'primary_keys', `${name}_copy`)).toEqual([
      ['id', 't'],
      ['sold on', 't'],
    ]);
    expect(
      await west.value(`SELECT partition_expression FROM v_catalog.tables WHERE table_name = '${name}_copy'`),
    ).toMatch(/^date_part\('year', \w+\."sold on"\)$/i);
    expect(await west.stagingTables()).toEqual([]);
  });

  test('a narrower column refuses what it would round, and keeps its rows', async () => {
    const table = await createTable(east, `${name}_fine`, 'v NUMERIC(6,3)', ['1.250', '1.005']);
    const into = await createTable(west, `${name}_coarse`, 'v NUMERIC(6,2)', ['7']);
    expect((await refused({ ...between(), table, into, method, mode: 'replace' })).message).toMatch(
      /"1.005" would be rounded/,
    );
    expect(await west.sql(`SELECT * FROM ${into}`)).toEqual([['7.00']]);
    expect(await west.stagingTables()).toEqual([]);
  });
});

test('a merge into a new table resolves repeats before the key is declared, and a lost column is named', async () => {
  const table = await createTable(east, 'keyed', 'id INT NOT NULL PRIMARY KEY, seen INT', ['1, 1', '1, 2']);
  await copied({ ...between(), table, into: west.qualify('keyed'), mode: 'merge', key: 'id', cursor: 'seen' });
  expect(await west.sql(`SELECT * FROM ${west.qualify('keyed')}`)).toEqual([['1', '2']]);
  expect(await west.sql("SELECT is_enabled FROM v_catalog.primary_keys WHERE table_name = 'keyed'")).toEqual([['f']]);
  const { warnings } = await plan({ ...between(), table, into: west.qualify('keyless'), columns: 'seen' });
  expect(warnings).toEqual([expect.stringMatching(/not get the primary key, because column "id"/)]);
});

test('an export whose reply is lost is repeated into another table', async () => {
  const table = await createTable(east, 'twice', 'id INT', ['1', '2', '3']);
  const into = west.qualify('twice');
  const fault = east.simulator.fault({ on: /^EXPORT/, action: 'drop', when: 'after' });
  await copied({ ...between(), table, into, where: 'id > 1', method: 'server' });
  expect(fault.hits).toBe(1);
  expect(await rowsOf(west, into)).toBe('id\n2\n3\n');
  expect(await west.stagingTables()).toEqual([]);
  expect(
    sent(east, /^(CONNECT|EXPORT|DISCONNECT)/)
      .slice(-3)
      .map((sql) => sql.split(' ')[0]),
  ).toEqual(['CONNECT', 'EXPORT', 'DISCONNECT']);
});

test('a pull of a table that changes meanwhile is reconciled with the epoch that it read', async () => {
  const table = await createTable(east, 'growing', 'id INT', ['1']);
  const fault = west.simulator.fault({ on: /FROM VERTICA/, action: 'stall' });
  const running = copy({ ...between(), table, into: west.qualify('growing'), method: 'server-pull' });
  await fault.reached;
  await east.sql(`INSERT INTO ${table} VALUES (2)`);
  fault.release();
  expect((await running).tables[0]).toMatchObject({ status: 'succeeded', rowsLoaded: 2 });
});

test('a pull that reaches another cluster than the source publishes nothing', async () => {
  const table = await createTable(east, 'misled', 'id INT', ['1', '2']);
  const { startVertica } = await import('../../servers/vertica/index.js');
  const twin = await startVertica({ database: 'east', password: PASSWORD });
  try {
    await copied({ source: east.url, target: twin.url, table, where: 'id = 1' });
    const job = { ...between(), table, into: west.qualify('misled'), peerAddress: `127.0.0.1:${twin.port}` };
    expect((await refused({ ...job, method: 'server-pull' })).code).toBe('count_mismatch');
    await copied({ source: east.url, target: twin.url, sql: 'SELECT 3 AS id', into: table, mode: 'append' });
    expect((await refused({ ...job, method: 'server-pull' })).message).toMatch(
      /2 rows .* as many, but with different values/,
    );
  } finally {
    await twin.close();
  }
});

test('--peer-address is what CONNECT uses', async () => {
  const table = await createTable(east, 'routed', 'id INT', ['1']);
  const peerAddress = new URL((await proxyTo(west)).url).host;
  await copied({ ...between(), table, into: west.qualify('routed'), method: 'server', peerAddress });
  expect(sent(east, /^CONNECT/).at(-1)).toContain(`ON '${peerAddress.replace(':', "', ")}`);
});

test.each([
  ['42601', 'Syntax error at or near "s3cret\'"'],
  ['08001', `Could not log in with it''s-a-s3cret or ${PASSWORD}`],
])('the password in CONNECT reaches no output or state after error %s', async (code, message) => {
  const table = await createTable(east, `secret_${code}`, 'id INT', ['1']);
  const state = `${scratchPath()}/`;
  east.simulator.fault({ on: /^CONNECT/, action: 'fail', error: { code, message } });
  const args = ['copy', east.url, west.url, '--table', table, '--method', 'server', '--state', state, '--retries', '0'];
  const runs = [await cli([...args, '--log-level', 'debug']), await cli([...args, '--dry-run', '--json'])];
  expect(runs[0].stderr).toMatch(/cannot connect to 127.0.0.1:\d+.*--peer-address/);
  const stored = readdirSync(state)
    .filter((file) => file.startsWith('state.db'))
    .map((file) => readFileSync(state + file, 'latin1'));
  expect(JSON.stringify([runs, stored])).not.toContain('s3cret');
});

test.each([
  [{ method: 'server-pull', where: 'id = 1' }, /reads one whole table/],
  [{ method: 'server-pull', chunks: 2 }, /reads one whole table/],
  [{ method: 'server', maxRejects: 1 }, /--max-rejects has no effect/],
  [{ method: 'server', verify: true }, /bulkhaul verify/],
  [{ peerAddress: 'there' }, /--peer-address has no effect/],
  [{ method: 'server', peerAddress: "x', 1" }, /must be HOST or HOST:PORT/],
])('%o is refused', async (options, message) => {
  await east.sql(`CREATE TABLE IF NOT EXISTS ${east.qualify('any_rows')} (id INT)`);
  const error = await refused({ ...between(), table: east.qualify('any_rows'), ...options });
  expect(error).toMatchObject({ code: 'usage', message: expect.stringMatching(message) });
});
