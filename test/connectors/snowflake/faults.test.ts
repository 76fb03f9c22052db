import { Readable } from 'node:stream';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { copy, plan, resume } from '../../../src/app/index.js';
import { Stage } from '../../../src/connectors/snowflake/stage.js';
import { attemptOf } from '../../../src/database/probes/scratch.js';
import { openTarget } from '../../../src/engine/open.js';
import { parseOptions } from '../../../src/spi/parse-options.js';
import { parseAddress } from '../../../src/spi/registry.js';
import { createTable, usePostgres, useSnowflake } from '../../support/databases.js';
import { copied, refused, startCli } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';
import { leftovers, numbered } from './support.js';

const snowflake = useSnowflake({ warehouses: ['WH', 'BIG'] });
const postgres = usePostgres();
const fault = (options) => snowflake.simulator.fault(options);
const existing = () => createTable(snowflake, fresh(), 'id INT, note VARCHAR', ["0, 'old'"]);
const idsOf = async (table) => (await snowflake.sql(`SELECT id FROM ${table} ORDER BY id`)).join();
const append = (into, id = 1) => ({ source: scratchFile(`id\n${id}\n`), target: snowflake.url, into, mode: 'append' });
const PUBLISHING = /^INSERT INTO [^(]*\("ID"/;

afterEach(async () => {
  snowflake.simulator.clearFaults();
  expect(await leftovers(snowflake)).toEqual([]);
});

test.each([
  [{ on: /^PUT/, action: 'skip-put', skip: 1 }, 'file_missing'],
  [{ on: /^COPY/, action: 'skip-file' }, 'file_skipped'],
  [{ on: /^COPY/, action: 'skip-file', omit: true }, 'file_skipped'],
  [{ on: /^COPY/, action: 'short-count' }, 'count_mismatch'],
])('%j fails the run and changes nothing', async (options, code) => {
  const into = await existing();
  fault(options);
  const error = await refused({ ...(await numbered(postgres, 1500)), target: snowflake.url, into, mode: 'replace' });
  expect(error).toMatchObject({ code, message: expect.stringMatching(/part-.*\.csv\.gz/) });
  expect(await idsOf(into)).toBe('0');
});

test('a temporary folder that cannot be written is named', async () => {
  const [into, folder] = [await existing(), scratchFile('not a folder')];
  const options = append(into);
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await refused(options)).toMatchObject({ code: 'file_failed', message: expect.stringContaining(folder) });
  expect(await idsOf(into)).toBe('0');
});

// The driver makes up this status itself, and for a stage on the local disk it knows only UPLOADED.
test.each([[[{ status: 'SKIPPED' }]], [[{ status: null }]], [[]]])('a PUT that gives %j fails', async (results) => {
  const put = Stage.ofUser.put({ records: async () => results }, 'f/', '/a.csv.gz', 'a.csv.gz');
  await expect(put).rejects.toMatchObject({ code: 'put_failed' });
});

test('work tables are transient, unless one is to become the target', async () => {
  const name = fresh().toUpperCase();
  const kindsOf = async (prefix) =>
    (await snowflake.sql(`SHOW TERSE TABLES IN SCHEMA ${snowflake.schema} STARTS WITH '${prefix}'`)).map(
      (row) => row[2],
    );
  for (const staging of ['TABLE', 'TRANSIENT']) {
    const stalled = fault({ on: /^COPY/, action: 'stall' });
    const copying = copied(append(snowflake.qualify(name)));
    await stalled.reached;
    const kinds = await kindsOf('bulkhaul_staging');
    stalled.release();
    await copying;
    expect([kinds, await kindsOf(name)]).toEqual([[staging, 'TRANSIENT', 'TRANSIENT'], ['TABLE']]);
  }
});

test('all segments but one are in range, and COPY waits for the last of them', async () => {
  const stalled = fault({ on: /^COPY/, action: 'stall' });
  const into = snowflake.qualify(fresh());
  const copying = copied({ ...(await numbered(postgres, 3000)), target: snowflake.url, into });
  await stalled.reached;
  const sizes = (await snowflake.sql('LIST @~')).map(([, size]) => Number(size));
  stalled.release();
  await copying;
  expect(sizes.length).toBeGreaterThan(4);
  expect(sizes.filter((size) => size < 8000 || size > 16_016).length).toBeLessThan(2);
});

// Each has a simulator, so that their pauses before a retry overlap. A load commits its claim, its COPY and its publish.
describe.concurrent.each([
  { on: /^COMMIT/, skip: 2, action: 'drop-reply' },
  { on: /^COMMIT/, skip: 2, action: 'drop', when: 'after' },
  { on: /^COMMIT/, skip: 2, action: 'drop', when: 'before' },
  { on: /^COPY/, action: 'drop', when: 'after' },
  { on: /^INSERT INTO \S*_receipts/, skip: 1, action: 'drop', when: 'after' },
  { on: /RENAME TO/, action: 'drop', when: 'after', isNew: true },
])('$action $when $on', ({ isNew, ...options }) => {
  const own = useSnowflake({});

  test('loses no row and doubles none', async () => {
    const into = isNew ? own.qualify(fresh()) : await createTable(own, fresh(), 'id INT, note VARCHAR');
    const struck = own.simulator.fault(options);
    await copied({ ...(await numbered(postgres, 1000)), target: own.url, into, mode: 'append' });
    const counts = await own.sql(`SELECT COUNT(*), COUNT(DISTINCT id) FROM ${into}`);
    expect([struck.hits, counts, await leftovers(own)]).toEqual([1, [['1000', '1000']], []]);
  });
});

describe('rows arrive once', () => {
  test('when a run is killed while it holds the lock, and resumed', async () => {
    const [into, state] = [await existing(), scratchPath()];
    const stalled = fault({ on: /^COMMIT/, skip: 2, action: 'stall' });
    const { source, target } = append(into);
    const { child, done } = startCli(['copy', source, target, '--into', into, '--mode', 'append', '--state', state]);
    await stalled.reached;
    child.kill('SIGKILL');
    await done;
    expect((await resume({ state, target })).error).toBeNull();
    stalled.release();
    expect(await idsOf(into)).toBe('0,1');
  });

  test('when a run that has staged some chunks is resumed', async () => {
    const [into, state, target] = [await existing(), scratchPath(), snowflake.url];
    const options = {
      ...(await numbered(postgres, 2000)),
      target,
      into,
      mode: 'replace',
      snapshot: 'none',
      parallel: 1,
    };
    fault({ on: /^INSERT INTO \S*_receipts/, action: 'fail', skip: 2 });
    await refused({ ...options, state });
    const before = snowflake.simulator.statements.length;
    expect((await resume({ state, source: postgres.url, target })).error).toBeNull();
    const receipts = snowflake.simulator.statements
      .slice(before)
      .filter((sql) => /^INSERT INTO \S*_receipts/.test(sql));
    expect(receipts).toHaveLength(2);
    expect(await snowflake.sql(`SELECT COUNT(*), COUNT(DISTINCT id) FROM ${into}`)).toEqual([['2000', '2000']]);
  });

  test('when chunks are written by processes that never opened the staging area', async () => {
    const options = append(await existing());
    const planned = JSON.parse(JSON.stringify(await plan(options)));
    const { signal } = new AbortController();
    const open = () =>
      openTarget({ address: parseAddress(options.target, 'target'), options: parseOptions(options), signal });
    const [coordinator, worker] = [await open(), await open()];
    const staging = coordinator.staging(planned);
    await staging.open();
    const write = (id) => {
      const batches = Readable.from([{ bytes: Buffer.from('1\n'), rows: 1 }]);
      return worker.staging(planned).write({ index: 0 }, batches, { ...attemptOf(signal), id });
    };
    await write('lost');
    await staging.publish([JSON.parse(JSON.stringify(await write('used')))]);
    await staging.discard();
    await Promise.all([staging.close(), coordinator.close(), worker.close()]);
    expect(await idsOf(options.into)).toBe('0,1');
  });
});

describe('of two runs at once', () => {
  test('the second is refused within one process', async () => {
    const into = await existing();
    const stalled = fault({ on: /^PUT/, action: 'stall' });
    const first = copied(append(into));
    await stalled.reached;
    expect((await refused(append(into, 2))).code).toBe('run_in_progress');
    stalled.release();
    await first;
    expect(await idsOf(into)).toBe('0,1');
  });

  const inAnotherProcess = ({ source, target, into }) =>
    startCli(['copy', source, target, '--into', into, '--mode', 'append']);

  test('the second is refused from another process', async () => {
    const into = await existing();
    const stalled = fault({ on: PUBLISHING, action: 'stall' });
    const first = copied(append(into));
    await stalled.reached;
    const { code, stderr } = await inAnotherProcess(append(into, 2)).done;
    expect([code, stderr]).toEqual([1, expect.stringContaining('Another run is loading')]);
    stalled.release();
    await first;
    expect(await idsOf(into)).toBe('0,1');
  });

  test('the second goes ahead at once where the first was killed as it claimed the table', async () => {
    const into = await existing();
    const stalled = fault({ on: /^COMMIT/, action: 'stall' });
    const { child, done } = inAnotherProcess(append(into));
    await stalled.reached;
    child.kill('SIGKILL');
    await done;
    await copied(append(into, 2));
    expect(await idsOf(into)).toBe('0,2');
  });

  test.each([/^PUT/, PUBLISHING])('one that lost its lease at %s is overtaken, and publishes nothing', async (on) => {
    const into = await existing();
    const stalled = fault({ on, action: 'stall' });
    const first = copy(append(into));
    await stalled.reached;
    const lease = (await snowflake.stagingTables()).find((name) => name.includes('lease'));
    await snowflake.sql(`DROP TABLE ${snowflake.schema}."${lease}"`);
    expect((await inAnotherProcess(append(into, 2)).done).code).toBe(0);
    stalled.release();
    expect([(await first).error?.code, await idsOf(into)]).toEqual(['overtaken', '0,2']);
  });
});

test('tables share the cap on sessions, and each has its own warehouse', async () => {
  const { sessions } = snowflake.simulator;
  const before = sessions.length;
  const ours = () => sessions.slice(before);
  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, ours().filter(({ open }) => open).length);
  }, 1);
  const tables = [await existing(), await existing(), await existing()];
  await Promise.all(
    tables.map((into, at) => copied({ ...append(into), maxSessions: 2, warehouse: at ? 'big' : 'wh' })),
  );
  clearInterval(watch);
  const publisher = (table) => {
    const named = (sql) => PUBLISHING.test(sql) && sql.includes(`"${table.split('.')[1].toUpperCase()}"`);
    return ours().find(({ statements }) => statements.some(named)).warehouse;
  };
  expect([peak, tables.map(publisher), ours().filter(({ open }) => open)]).toEqual([2, ['WH', 'BIG', 'BIG'], []]);
  expect((await refused({ ...append(tables[0]), warehouse: 'absent' })).message).toContain('--warehouse');
});
