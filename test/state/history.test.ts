import Database from 'libsql';
import { expect, test } from 'vitest';
import { copy, run } from '../../src/app/index.js';
import { proxyTo, usePostgres } from '../support/databases.js';
import { cli, refused, startCli } from '../support/run.js';
import { scratchFile, scratchPath } from '../support/scratch.js';

const postgres = usePostgres();

test("runs lists the history, and shows a run's chunks and errors", async () => {
  const state = scratchPath();
  const options = { source: 'duckdb::memory:', target: scratchPath('/'), state };
  const good = await copy({ ...options, sql: 'SELECT * FROM range(9) AS r (i)', splitBy: 'i', chunks: 2 });
  const bad = await copy({ source: scratchFile('a,b\n1\n'), target: postgres.url, into: 'broken', state });
  const runs = async (...args) => (await cli(['runs', ...args, '--state', state])).stdout;
  const listed = async (...args) => JSON.parse(await runs('--json', ...args)).runs.map(({ run }) => run);
  expect([await listed(), await listed('--failed'), await listed('--job', 'query')]).toEqual([
    [bad.run, good.run],
    [bad.run],
    [good.run],
  ]);
  expect(await runs(bad.run)).toMatch(/failed[\s\S]*Chunk +Attempt[\s\S]*line 2/);
  const { chunks } = JSON.parse(await runs(good.run, '--json')).tables[0];
  expect([chunks.length, chunks[0].rows + chunks[1].rows]).toEqual([2, 9]);
});

test('SIGTERM prints the command that resumes, and the run must be named where several have stopped', async () => {
  const state = scratchPath();
  const proxy = await proxyTo(postgres);
  const env = { WAREHOUSE: proxy.url };
  const commands = [];
  for (const into of ['first', 'second']) {
    const stall = proxy.fault({ on: /^COPY/, action: 'stall' });
    const { child, done } = startCli(
      ['copy', scratchFile('v\n1\n'), 'env:WAREHOUSE', '--into', into, '--state', state],
      { env },
    );
    await stall.reached;
    child.kill('SIGTERM');
    const { code, stderr } = await done;
    expect(code).toBe(130);
    commands.push(/bulkhaul (resume \S+) --state/.exec(stderr)[1].split(' '));
  }
  expect(await cli(['resume', '--state', state], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('2 runs'),
  });
  for (const args of [commands[0], ['resume'], commands[0]])
    expect((await cli([...args, '--state', state], { env })).code).toBe(0);
  expect(await postgres.sql('SELECT v FROM first UNION ALL SELECT v FROM second')).toEqual([['1'], ['1']]);
});

test('state or a log of a newer version is refused', async () => {
  const options = {
    source: scratchFile('v\n1\n'),
    target: postgres.url,
    into: 'versioned',
    mode: 'append',
    state: scratchPath(),
  };
  await copy(options);
  await postgres.sql("UPDATE bulkhaul_log SET version = 99 WHERE target = 'public.versioned'");
  expect((await refused(options)).code).toBe('newer_format');
  new Database(`${options.state}/state.db`).exec('PRAGMA user_version = 99');
  expect((await refused(options)).message).toContain('newer version');
});

test("a run's tables are saved all together or not at all", async () => {
  const state = scratchPath();
  const [source, sql] = ['duckdb::memory:', 'SELECT 1 AS i'];
  await copy({ source, sql, target: scratchPath('/'), state });
  const database = new Database(`${state}/state.db`);
  database.exec(`DELETE FROM attempts; DELETE FROM run_tables;
    CREATE TRIGGER stop BEFORE INSERT ON run_tables WHEN NEW.position = 1 BEGIN SELECT RAISE(ABORT, 'stopped'); END`);
  const tables = { a: { sql, target: scratchPath('/') }, b: { sql, target: scratchPath('/') } };
  const { error } = await run({ file: scratchFile(JSON.stringify({ source, tables }), '.yaml'), state });
  expect(error.message).toContain('stopped');
  expect(database.prepare('SELECT position FROM run_tables').all()).toEqual([]);
});
