// Kills the process or cuts a connection at seeded points, then resumes. BULKHAUL_TEST_FAULTS sets how many times.
import { existsSync, readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTable, proxyTo, useDatabases, useDuckdb, useSnowflake, useVertica } from '../support/databases.js';
import { BIN, cli, copied, readRecords, startNode } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const [postgres, duckdb, vertica] = useDatabases();
const [file, epochs, work, snowflake] = [useDuckdb(), useVertica(), useVertica(), useSnowflake({})];
const [folder, oneFile] = [{ kind: 'segments' }, { kind: 'file' }];
/** The statements that make rows visible, or move their table. */
const DECISIVE = /^COMMIT|RENAME TO|SET SCHEMA|^SELECT (COPY_TABLE|MOVE_PARTITIONS|SWAP_PARTITIONS)/;

const rows = (ids, text) => ids.map((id) => `${id} ${text}`);
const SOURCE = rows([3, 4, 5, 6, 7, 8], 'new');
const OLD = rows([1, 2, 3, 4], 'old');

/** Each mode's flags, the rows before it, and the rows after. */
const MODES = {
  create: [[], undefined, SOURCE],
  append: [[], OLD, [...OLD, ...SOURCE]],
  replace: [[], OLD, SOURCE],
  'replace-slice': [['--where', 'id >= 2'], OLD, ['1 old', ...SOURCE]],
  merge: [['--key', 'id'], OLD, ['1 old', '2 old', ...SOURCE]],
  'merge ': [['--key', 'id', '--cursor', 'id', '--delete-missing'], OLD, SOURCE],
  'append ': [
    ['--cursor', 'id'],
    ['1 old', '3 new'],
    ['1 old', ...SOURCE],
  ],
  update: [['--key', 'id'], OLD, ['1 old', '2 old', '3 new', '4 new']],
  'delete-keys': [['--key', 'id'], OLD, ['1 old', '2 old']],
};
/** These keep the rows that they end, and `closed` is the column that says so. */
const KEEPING = {
  history: [
    ['--key', 'id', '--delete-missing', '--audit'],
    OLD,
    [...OLD.map((row) => `${row} closed`), ...SOURCE],
    '_valid_to',
  ],
  'history ': [['--key', 'id'], undefined, SOURCE, '_valid_to'],
  'merge  ': [
    ['--key', 'id', '--delete-missing', '--soft-delete'],
    OLD,
    ['1 old closed', '2 old closed', ...SOURCE],
    '_deleted_at',
  ],
};
/** Vertica's other ways to publish: each one's flags, and what follows the columns of the old table. */
const PARTITIONED = 'PARTITION BY id';
const WAYS = [
  ['append', ['--publish', 'partitions']],
  ['append', ['--publish', 'partitions'], PARTITIONED],
  ['replace', ['--publish', 'partitions'], PARTITIONED],
  ['replace-slice', ['--publish', 'partitions'], PARTITIONED],
  ['replace', ['--publish', 'rename']],
  ['replace', ['--publish', 'rename', '--work-schema', 'WORK']],
  ['create', ['--work-schema', 'WORK']],
];
const SETTINGS = [
  ...Object.keys(MODES).flatMap((mode) => [postgres, vertica, duckdb].map((target) => ({ mode, target }))),
  ...['create', 'replace'].map((mode) => ({ mode, target: folder })),
  ...Object.keys(KEEPING).flatMap((mode) => [postgres, vertica, duckdb].map((target) => ({ mode, target }))),
  ...WAYS.map(([mode, way, clause]) => ({ mode, target: vertica, way, clause })),
  ...['create', 'replace', 'merge'].map((mode) => ({ mode, target: snowflake })),
  { mode: 'replace', target: oneFile },
];
const COUNT = Number(process.env.BULKHAUL_TEST_FAULTS ?? SETTINGS.length);

const choices = fc.noBias(
  fc.record({
    kill: fc.integer({ min: 0, max: 2 }).map(Boolean),
    // Two times in three the fault is at a decisive statement, and otherwise at any statement.
    atCommit: fc.integer({ min: 0, max: 2 }).map(Boolean),
    after: fc.boolean(),
    share: fc.integer({ min: 0, max: 999 }).map((value) => value / 1000),
    from: fc.integer({ min: 0, max: 3 }),
  }),
);
const FAULTS = fc
  .sample(choices, { seed: 2026, numRuns: COUNT })
  .map((choice, at) => ({ ...SETTINGS[at % SETTINGS.length], ...choice, at }));

const values = (lines) => lines.map((line) => line.replace(/ (\w+)/, ", '$1'"));
const csvOf = (lines) => scratchFile(`id,t\n${lines.join('\n').replaceAll(' ', ',')}\n`);
const sources = [];
beforeAll(async () => {
  for (const database of [file, epochs]) {
    const table = await createTable(database, fresh(), 'id INT, t VARCHAR(9)', values(SOURCE));
    sources.push([
      database.url,
      '--table',
      table,
      '--split',
      'range',
      '--split-by',
      'id',
      '--chunks',
      '3',
      '--parallel',
      '1',
    ]);
  }
  const reversed = SOURCE.map((row) => row.split(' ').reverse()).join('\n');
  sources.push([csvOf(SOURCE)], [scratchFile(`t,id\n${reversed}\n`)]);
});

const tally = { killed: 0, cut: 0, missed: 0, publishedBeforeResume: 0, chunksKept: 0 };
afterAll(() => console.log(`Faults: ${JSON.stringify(tally)}`));

/** A target with the mode's old rows, and a way to read it. Undefined stands for "not there". */
async function prepare(target, old, closed, clause = '') {
  if (target === oneFile) {
    const path = `${scratchPath('/')}out.csv`;
    await copied({ source: csvOf(old), target: path });
    const leftovers = async () => readdirSync(dirname(path)).filter((name) => name !== 'out.csv');
    return {
      address: path,
      flags: [],
      read: async () => readRecords(path).slice(1),
      receipted: async () => [],
      leftovers,
    };
  }
  if (target === folder) {
    const path = scratchPath('/');
    if (old) await copied({ source: csvOf(old), target: path });
    const read = async () => readRecords(path).slice(1);
    const receipted = async () =>
      (existsSync(path) ? readdirSync(path, { recursive: true }) : [])
        .flatMap((name) => /receipt-(\d+)\.json$/.exec(name)?.[1] ?? [])
        .map(Number);
    return { address: path, flags: [], read, receipted, leftovers: async () => readdirSync(path).slice(3) };
  }
  const name = fresh();
  const table = target.qualify(name);
  if (old)
    await target.sql(
      `CREATE TABLE ${table} (id INT, t VARCHAR(9)) ${clause}`,
      `INSERT INTO ${table} VALUES (${values(old).join('), (')})`,
    );
  const select = (text) => target.sql(`SELECT id, ${text} FROM ${target.qualify(name)}`);
  // The old table lacks that column.
  const read = () =>
    closed
      ? select(`CASE WHEN ${closed} IS NULL THEN t ELSE t || ' closed' END`).catch(() => select('t'))
      : select('t');
  async function receipted() {
    for (const place of [target, work]) {
      const table = (await place.stagingTables()).find((each) => each.endsWith('_receipts'));
      // Snowflake's chunks hand their files on, so one with a receipt may be read again.
      if (table && target !== snowflake)
        return (await place.sql(`SELECT chunk FROM ${place.qualify(table)} WHERE chunk >= 0`)).map(Number);
    }
    return [];
  }
  return {
    address: target.url,
    receipted,
    flags: ['--into', target.qualify(name)],
    read,
    leftovers: async () => [...(await target.stagingTables()), ...(await work.stagingTables())],
  };
}

/** How many steps a run of each setting has, from a run without a fault. */
const steps = new Map();

test.each(FAULTS)(
  'fault $at: $mode into $target.kind $way $clause',
  async ({ mode, target, way = [], clause, kill, atCommit, after, share, from }) => {
    const [flags, old, expected, closed] = MODES[mode] ?? KEEPING[mode];
    // A file has no --where. A twin of the table gets one whose columns are in another order.
    const sourceAt = from === 3 && !flags.includes('--where') ? 2 + Number(way.length > 0) : from % 2;
    const [source, ...what] = sources[sourceAt];
    const proxied = target === postgres || target === vertica;
    const served = proxied || target === snowflake;

    async function attempt(strikeAt) {
      const place = await prepare(target, old, closed, clause);
      const proxy = proxied ? await proxyTo(target) : undefined;
      const env = {
        SOURCE: source,
        TARGET: proxy?.url ?? place.address,
        KILL_AT: JSON.stringify({ step: served ? -1 : strikeAt, atCommit, after }),
      };
      const state = ['--state', scratchPath(), '--json'];
      const args = [
        'copy',
        'env:SOURCE',
        'env:TARGET',
        ...what,
        ...place.flags,
        '--mode',
        mode.trim(),
        ...flags,
        ...way.map((flag) => (flag === 'WORK' ? work.schema : flag)),
        ...state,
      ];
      const { child, done } = startNode([...(served ? [] : ['--import', './test/engine/kill-at.js']), BIN, ...args], {
        env,
      });
      const pattern = atCommit ? DECISIVE : /^/;
      let struck = false;
      const point = { on: pattern, skip: strikeAt };
      const before = snowflake.simulator.statements.length;
      const strike = () =>
        proxied
          ? proxy.fault({ ...point, action: 'drop', atReply: after })
          : snowflake.simulator.fault({ ...point, action: 'drop', when: after ? 'after' : 'before' });
      const fault = served && strikeAt >= 0 ? strike() : undefined;
      fault?.reached.then(() => {
        struck = true;
        if (kill) child.kill('SIGKILL');
      });
      const { code, stderr } = await done;
      snowflake.simulator.clearFaults();
      const statements = proxy?.statements ?? snowflake.simulator.statements.slice(before).map(({ sql }) => sql);
      const count = served
        ? statements.filter((sql) => pattern.test(sql)).length
        : Number(/steps: (\d+)/.exec(stderr)?.[1]);
      return { place, env, state, code, count, struck };
    }

    const setting = JSON.stringify([mode, way, clause, target.kind, sourceAt, atCommit]);
    if (!steps.has(setting)) steps.set(setting, (await attempt(-1)).count);
    const { place, env, state, code, struck } = await attempt(Math.floor(share * steps.get(setting)));
    tally[code === null ? 'killed' : struck ? 'cut' : 'missed']++;

    const contents = () =>
      place.read().then(
        (found) => found.map((row) => row.join(' ')).sort(),
        () => undefined,
      );
    const between = await contents();
    expect([old, expected.toSorted()]).toContainEqual(between);
    if (code !== 0) {
      if (String(between) === String(expected.toSorted())) tally.publishedBeforeResume++;
      const [{ run }] = JSON.parse((await cli(['runs', ...state])).stdout).runs;
      const attempted = async () =>
        JSON.parse((await cli(['runs', run, ...state])).stdout).tables[0].chunks.map(({ chunk }) => chunk);
      const [receipted, before] = [await place.receipted(), await attempted()];
      const resumed = await cli(['resume', run, ...state], { env });
      expect(JSON.parse(resumed.stdout)).toMatchObject({
        status: 'succeeded',
        tables: [{ rowsLoaded: SOURCE.length }],
      });
      const ofReceipted = (chunks) => chunks.filter((chunk) => receipted.includes(chunk));
      expect(ofReceipted(await attempted())).toEqual(ofReceipted(before));
      tally.chunksKept += receipted.length;
    }
    expect(await contents()).toEqual(expected.toSorted());
    expect(await place.leftovers()).toEqual([]);
  },
);
