import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { freePort } from '../../scripts/servers/throwaway.js';
import { createTable, proxyTo, usePostgres, useVertica } from '../support/databases.js';
import { BIN, cli, startCli } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const postgres = usePostgres();
const vertica = useVertica();
const ONE_LINE = /^error: [^\n]+\n$/;
const withPassword = (url, password) => Object.assign(new URL(url), { password }).href;

test('--json prints the report and nothing else', async () => {
  const table = await createTable(postgres, fresh(), 'id INT', ['1', '2']);
  const args = [
    'copy',
    'env:SHOP',
    scratchPath('/'),
    '--table',
    table,
    '--split',
    'hash',
    '--split-by',
    'id',
    '--chunks',
    '3',
  ];
  const { code, stdout, stderr } = await cli([...args, '--json'], { env: { SHOP: postgres.url } });
  expect([code, stderr]).toEqual([0, '']);
  const counts = { rowsRead: 2, rowsLoaded: 2, rowsRejected: 0, rejectsFile: null, cursor: null, bytes: 4 };
  const split = { kind: 'hash', by: ['id'], chunks: 3 };
  expect(JSON.parse(stdout)).toMatchObject({
    run: expect.any(String),
    status: 'succeeded',
    error: null,
    tables: [
      {
        name: table,
        status: 'succeeded',
        error: null,
        ...counts,
        seconds: expect.any(Number),
        method: 'segments',
        split,
      },
    ],
  });
});

test('rows can come from standard input and go to standard output, which then holds only rows', async () => {
  const { code, stdout, stderr } = await cli(['copy', '-', '-', '--no-out-header'], { input: 'a;b\r\n1;x,y\r\n' });
  expect([code, stdout]).toEqual([0, '1,"x,y"\n']);
  expect(stderr).toContain('succeeded');
});

test('--dry-run shows the method with its reason, and saves nothing', async () => {
  const state = scratchPath();
  const args = [
    'copy',
    scratchFile('v\n1\n'),
    vertica.url,
    '--into',
    vertica.qualify('dry'),
    '--dry-run',
    '--state',
    state,
  ];
  expect((await cli(args)).stdout).toMatch(/Method +insert: 1 row is under 1,000/);
  expect(() => readdirSync(state)).toThrow('ENOENT');
});

test('a terminal shows a bar with the rate and the time left, then a summary', () => {
  const sql = 'SELECT i, md5(i::VARCHAR) AS t FROM range(1500000) AS r (i)';
  const command = `'${process.execPath}' '${BIN}' copy duckdb::memory: '${scratchPath('/')}' --sql '${sql}'`;
  const args = process.platform === 'linux' ? ['-qec', command, '/dev/null'] : ['-q', '/dev/null', 'sh', '-c', command];
  const screen = execFileSync('script', args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
  expect(screen).toMatch(/█.*\d+% .* rows\/s +[\d.]+ s left/);
  expect(screen).toMatch(/query +succeeded +1,500,000/);
});

test.each([
  ['an unknown flag', ['--tabel', 't']],
  ['a flag given twice', ['--table', 't', '--where', 'a', '--where', 'b']],
  ['no table', []],
  ['a table and a query', ['--table', 't', '--sql', 'SELECT 1']],
  ['no chunks', ['--table', 't', '--chunks', '0']],
  ['an unknown mode', ['--table', 't', '--mode', 'upsert']],
  ['an upside-down size range', ['--table', 't', '--segment-size', '250MB-100MB']],
  ['a flag for another kind of target', ['--table', 't', '--excel']],
])('%s is bad usage', async (_, flags) => {
  const { code, stdout, stderr } = await cli(['copy', postgres.url, scratchPath('/'), ...flags]);
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toMatch(ONE_LINE);
});

test.each([postgres, vertica])(
  '$kind: a closed port, a refused login and a missing table each give one line',
  async (database) => {
    const closed = Object.assign(new URL(database.url), { host: `127.0.0.1:${await freePort()}` }).href;
    for (const [source, cause] of [
      [closed, 'Cannot connect'],
      [withPassword(database.url, 'wrong-secret'), 'refused the login'],
      [database.url, 'no table or view nowhere'],
    ]) {
      const { code, stdout, stderr } = await cli(['copy', source, '-', '--table', 'nowhere']);
      expect([code, stdout]).toEqual([1, '']);
      expect(stderr).toMatch(ONE_LINE);
      expect(stderr).toContain(cause);
      expect(stderr).not.toContain(new URL(source).password);
    }
  },
);

test.each([
  'postgress://u:hunter2@127.0.0.1/db',
  'postgres:/u:hunter2@127.0.0.1/db',
  'u:hunter2@127.0.0.1/db',
  'postgres://u:1/hunter2@127.0.0.1/db',
  'postgres://u:1#hunter2@127.0.0.1/db',
  'vertica://u:hunter2%@127.0.0.1/db',
  'vertica://u:hunter2@127.0.0.1:port/db',
  'vertica://u@127.0.0.1/db?password=a&hunter2',
  'postgres://u@127.0.0.1/db;password=hunter2',
  'host=127.0.0.1 password=hunter2',
  'env:postgres://u:hunter2@127.0.0.1/db',
])('the wrong address %s is bad usage, and is not repeated', async (address) => {
  const { code, stdout, stderr } = await cli([
    'copy',
    address,
    'unwritten/',
    '--table',
    't',
    '--json',
    '--log-level',
    'debug',
  ]);
  expect(code).toBe(2);
  expect(stdout + stderr).not.toContain('hunter2');
});

test('a command line that cannot be parsed does not repeat its password', async () => {
  const address = 'postgres://u:hunter2@127.0.0.1/db';
  for (const args of [
    [address],
    ['copy', 'duckdb::memory:', 'unwritten/', '--table', address, '--json'],
    ['copy', 'a', 'b', `--source=${address}`, '--json'],
  ]) {
    const { code, stdout, stderr } = await cli(args);
    expect(code).toBe(2);
    expect(stdout + stderr).not.toContain('hunter2');
  }
});

test('no password reaches the output, the log or the state folder', async () => {
  const state = scratchPath();
  const table = await createTable(postgres, fresh(), 'id INT', ['1']);
  const args = [
    'copy',
    postgres.url,
    vertica.url,
    '--table',
    table,
    '--into',
    vertica.qualify(table),
    '--state',
    state,
  ];
  const runs = [await cli([...args, '--dry-run']), await cli([...args, '--json', '--log-level', 'debug'])];
  expect(runs.map(({ code }) => code)).toEqual([0, 0]);
  const saved = readdirSync(state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const everything =
    JSON.stringify(runs) + saved.map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`, 'latin1'));
  expect(saved).not.toEqual([]);
  for (const { url } of [postgres, vertica]) expect(everything).not.toContain(new URL(url).password);
});

test.each([postgres, vertica])('$kind: SIGINT ends a stalled load with 130, and leaves nothing', async (database) => {
  const proxy = await proxyTo(database);
  const stall = proxy.fault({ on: /^COPY/, action: 'stall' });
  const source = scratchFile(`v\n${'1\n'.repeat(2000)}`);
  const { child, done } = startCli(['copy', source, proxy.url, '--into', database.qualify(fresh()), '--json']);
  await stall.reached;
  child.kill('SIGINT');
  const { code, stdout } = await done;
  expect([code, JSON.parse(stdout).status]).toEqual([130, 'interrupted']);
  expect(await database.stagingTables()).toEqual([]);
});
