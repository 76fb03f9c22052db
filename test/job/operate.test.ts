// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job file's variables
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { ddl } from '../../src/app/ddl.js';
import { copy, preview, resume, run, verify } from '../../src/app/index.js';
import { jobSpecs } from '../../src/app/run.js';
import { sqlDigestOf } from '../../src/engine/table-spec.js';
import { inJobWords } from '../../src/job/words.js';
import { jobFolder, webhook } from '../service/support.js';
import { useDuckdb } from '../support/databases.js';
import { cli } from '../support/run.js';
import { scratchFile, scratchPath } from '../support/scratch.js';

afterEach(() => {
  vi.unstubAllEnvs();
});

function job(text, files = {}) {
  const { folder, state, write } = jobFolder({ 'job.yaml': text, ...files });
  return {
    file: `${folder}/job.yaml`,
    state,
    folder,
    write,
    read: (name) => readFileSync(`${folder}/${name}`, 'utf8'),
  };
}

/** Nothing listens on port 1. */
const HEAD = 'source: postgres://u@127.0.0.1:1/a\ntarget: postgres://u@127.0.0.1:1/b\n';
const MEMORY = 'source: "duckdb::memory:"\n';
const optionsOf = (text, given = {}) => jobSpecs({ file: job(text).file, ...given }).map((spec) => spec.given);
const stored = (state) => readFileSync(`${state}/state.db`, 'latin1');

describe('vars and the date', () => {
  test.each([
    [{}, "dev EU 2026-03-01 2026-02-22 2026-03-02 x ${stage} 'dev'"],
    [{ var: ['stage=a=${b}', 'REGION=7', 'none=y'] }, "a=${b} 7 2026-03-01 2026-02-22 2026-03-02 y ${stage} 'a=${b}'"],
  ])('%j', (given, where) => {
    vi.stubEnv('stage', 'shadowed');
    const text = `${HEAD}vars: { stage: dev, REGION: "\${REGION:-EU}", since: "\${date-7d}", none: ~, quoted: "'\${stage}'" }
tables:\n  a:\n    table: a\n    where: \${stage} \${REGION} \${date} \${since} \${date+1d} \${none:-x} $\${stage} \${quoted}`;
    expect(optionsOf(text, { date: '2026-03-01', ...given })[0].where).toBe(where);
  });

  test("the date is that of the schedule's zone, and an entry in another keeps its own today", () => {
    const text = `${HEAD}schedule: { cron: "0 2 * * *", timezone: Asia/Tokyo }
tables: { a: { table: a, where: "\${date}" }, b: { table: b, timezone: America/Lima } }`;
    const firedAt = Date.parse('2026-03-01T17:00Z');
    expect(optionsOf(text, { firedAt })).toMatchObject([
      { where: '2026-03-02', runDate: '2026-03-02' },
      { runDate: '2026-03-01' },
    ]);
  });

  test.each([
    [{ var: 'stge=x' }, 'The nearest is stage'],
    [{ var: 'stage' }, 'must be NAME=VALUE'],
    [{ var: 'stage=' }, 'stage has no value'],
    [{ var: 'date=2026-01-01' }, 'Use --date'],
    [{ date: '2026-02-30' }, '--date must be a date'],
    [{ until: '2026-01-01' }, 'needs the first day'],
    [{ date: '2026-01-02', until: '2026-01-01' }, 'is before'],
    [{ date: '2026-01-01', until: '2026-01-02' }, '--until has no effect'],
    [{ set: 'ful_reload=true' }, 'The nearest is full_reload'],
    [{ set: 'full_reload=true' }, '--set full_reload has no effect on any entry'],
    [{ set: 'b.where=x' }, 'which is not an entry'],
    [{ set: 'a.full_reload=true' }, '--set a.full_reload: a: full_reload has no effect without cursor'],
    [{ set: 'parallel=many' }, '--set parallel: a: parallel must be'],
    [{ set: 'where=${date-1w}' }, 'The date is written'],
  ])('%j is refused', async (given, message) => {
    const { file } = job(`${HEAD}vars: { stage: dev }\ntables: { a: { table: a, into: "\${stage}" } }`);
    expect((await run({ file, ...given })).error).toMatchObject({
      side: 'usage',
      message: expect.stringContaining(message),
    });
  });

  test('a resume on another day has the same vars, sets and date, and needs only a secret again', async () => {
    const { file, state, write, read } = job(`vars: { word: ~, name: ~, n: 1 }\ntables:
  first: { source: late.csv, target: first.csv }
  second: { source: "duckdb::memory:", sql: "SELECT '\${word}' w, \${n} n, '\${date}' d, 0 x", target: "{dd}/\${name}.csv", after: first }`);
    const given = { var: { word: 'hush-money', name: 'b', n: 5 }, set: 'second.columns=w,n,d' };
    const failed = await run({ file, state, ...given, firedAt: new Date(2026, 0, 2, 12).getTime() });
    write('late.csv', 'a\n1\n');
    const again = { run: failed.run, state };
    expect((await resume(again)).error.remedy).toBe('Give it again with --var word=VALUE');
    expect((await resume({ ...again, var: ['word=x', 'n=6'] })).error.message).toContain('cannot change --var n');
    const report = await resume({ ...again, var: 'word=hush-money' });
    expect([report.error, report.date, read('02/b.csv')]).toEqual([
      null,
      '2026-01-02',
      'w,n,d\nhush-money,5,2026-01-02\n',
    ]);
    expect(stored(state) + JSON.stringify([failed, report])).not.toMatch(/hush|money/);
  });

  test.each([
    ['target: "postgres://u:${v}@127.0.0.1:1/d"', { var: 'v=hush@money' }],
    ['target: "${BASE}:${v}@127.0.0.1:1/d"', { var: 'v=hush' }],
    ['target: "${v}"', { var: 'v=postgres://u:hush@127.0.0.1:1/d' }],
    ['target: x.db', { set: 'target=postgres://u:hush@127.0.0.1:1/d' }],
    ['target: duckdb:x.db', { var: 'v=hush' }],
  ])('%s stores no secret of %j', async (target, given) => {
    vi.stubEnv('BASE', 'postgres://u');
    const { file, state } = job(`vars: { v: plain }\n${target}\ntables: { a: { exec: "SELECT \${v}" } }`);
    const report = await run({ file, state, ...given });
    expect(report.error.side).toBe('target');
    expect(stored(state) + JSON.stringify(report)).not.toContain('hush');
  });

  test('runs at the same time keep their values apart', async () => {
    const text = `${MEMORY}vars: { v: ~ }\ntables: { a: { sql: "SELECT '\${v}' AS v", target: out.csv } }`;
    const jobs = ['one', 'two'].map((v) => ({ v, ...job(text) }));
    await Promise.all(jobs.map(({ file, state, v }) => run({ file, state, var: { v } })));
    expect(jobs.map(({ read }) => read('out.csv'))).toEqual(['v\none\n', 'v\ntwo\n']);
  });

  test("a day's cursor hides no row from another day's where", async () => {
    const [shop, warehouse] = [useDuckdb(), useDuckdb()];
    await shop.sql(
      'CREATE TABLE t (id INT PRIMARY KEY, day DATE, version INT)',
      "INSERT INTO t VALUES (1, '2026-01-01', 9), (2, '2026-01-02', 3)",
    );
    const { file, state } = job(`source: ${shop.url}\ntarget: ${warehouse.url}
tables: { t: { table: t, mode: append, cursor: version, where: "day <= '\${date}'" } }`);
    expect((await run({ file, state, date: '2026-01-01', until: '2026-01-02' })).error).toBeNull();
    expect(await warehouse.sql('SELECT id FROM t ORDER BY id')).toEqual([['1'], ['2']]);
  });

  test('a backfill reads and writes the paths of each day, stops at the first that fails, and tells once', async () => {
    const hook = await webhook();
    const { file, state, folder, write, read } = job(
      `on_failure: ${hook.url}\non_success: ${hook.url}/ok
tables: { a: { source: "in-{yyyy}{MM}{dd}.csv", files_days: 1, target: "out/{MM}-{dd}.csv" } }`,
      { 'in-20260131.csv': 'v\n31\n', 'in-20260202.csv': 'v\n2\n' },
    );
    const from = (date) => cli(['run', file, '--state', state, '--date', date, '--until', '2026-02-02']);
    expect(await from('2026-01-31')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^2026-01-31\nTable/),
      stderr: expect.stringContaining(
        'The backfill stopped at 2026-02-01. To go on, run it again with --date 2026-02-01',
      ),
    });
    expect(readdirSync(`${folder}/out`)).toEqual(['01-31.csv']);
    write('in-20260201.csv', 'v\n1\n');
    expect((await from('2026-02-01')).code).toBe(0);
    expect(['01-31', '02-01', '02-02'].map((day) => read(`out/${day}.csv`))).toEqual(['v\n31\n', 'v\n1\n', 'v\n2\n']);
    expect(hook.calls.map(({ path, body }) => [path, body.date, body.status])).toEqual([
      ['/hush', '2026-02-01', 'failed'],
      ['/hush/ok', '2026-02-02', 'succeeded'],
    ]);
    expect(hook.calls[1].body.text).toBe('bulkhaul: job succeeded. It loaded 2 rows.');
  });
});

describe('--set and --only', () => {
  const MIXED = `${HEAD}tables:
  plain: { table: plain, where: old }
  a.b: { table: rising, mode: merge, key: id, cursor: at, cursor_from: 5 }
  file: { source: in.csv, into: file, mode: merge, key: id, cursor: at }
  "x,y": { exec: SELECT 1 }`;

  test('an option goes where it has an effect, and one for an entry wins', () => {
    const set = ['a.b.where=x.y=1', 'full_reload=true', 'where=new', 'rename=a=b', 'rename=c=d', 'plain.timeout=5'];
    const got = optionsOf(MIXED, { set }).map((each) => [each.fullReload, each.cursorFrom, each.where, each.rename]);
    const rename = ['a=b', 'c=d'];
    expect(got).toEqual([
      [undefined, undefined, 'new', rename],
      [true, undefined, 'x.y=1', rename],
      [undefined, undefined, undefined, rename],
      [undefined, undefined, undefined, undefined],
    ]);
  });

  test('a key that a --set leaves without effect is not dropped unasked', () => {
    expect(() => optionsOf(MIXED, { set: 'file.mode=replace' })).toThrow(/with --set key=\..*with --set cursor=\./);
    const set = ['file.mode=replace', 'file.key=', 'file.cursor=', 'plain.enabled=false', 'a.b.enabled=no'];
    expect(optionsOf(MIXED, { set })[0]).toMatchObject({ into: 'file', mode: 'replace' });
  });

  test.each([
    ['plain, file', ['plain', 'file']],
    ['x,y', ['x,y']],
    [
      ['"x,y",a.b', 'plain'],
      ['plain', 'a.b', 'x,y'],
    ],
  ])('--only %j', (only, names) => {
    expect(jobSpecs({ file: job(MIXED).file, only }).map(({ placement }) => placement.name)).toEqual(names);
  });
});

describe('retry', () => {
  const LATE =
    'retry: { times: 2, after: 10m }\ntables:\n  a: { source: in.csv, target: a.csv }\n  b: { source: late.csv, target: b.csv }';

  test('the same run goes on once the cause has passed, and holds its file meanwhile', async () => {
    const { file, state, write } = job(LATE);
    const [pauses, started] = [[], []];
    const sleep = async (ms) => {
      pauses.push([ms, (await run({ file, state })).error.code]);
      if (pauses.length === 2) write('late.csv', 'v\n1\n');
    };
    const report = await run({ file, state }, { sleep, onStart: (id) => started.push(id) });
    expect([report.error, pauses]).toEqual([null, Array(2).fill([600_000, 'run_in_progress'])]);
    expect(started).toEqual(Array(3).fill(report.run));
  });

  test('a bad value is not tried again, and a stop ends the wait', async () => {
    const sleep = vi.fn();
    expect((await run({ file: job(LATE, { 'late.csv': 'a,b\n1,2\n3\n' }).file }, { sleep })).status).toBe('failed');
    expect(sleep).not.toHaveBeenCalled();
    const stop = new AbortController();
    const onEvent = ({ message }) => message?.includes('Retry 1 of 2') && stop.abort();
    const report = await run({ file: job(LATE).file }, { signal: stop.signal, onEvent });
    expect(report).toMatchObject({ status: 'interrupted', resumable: true });
  });

  test('on_failure is told once, when the retries are used up, and on_success after a resume', async () => {
    const hook = await webhook();
    const { file, state, write } = job(
      `on_failure: ${hook.url}\non_success: ${hook.url}\n${LATE.replace('10m', '1ms')}`,
    );
    const { code, stderr } = await cli(['run', file, '--state', state]);
    expect([code, stderr.match(/Retry \d/g)]).toEqual([1, ['Retry 1', 'Retry 2']]);
    write('late.csv', 'v\n1\n');
    for (const _ of [1, 2]) await cli(['resume', hook.calls[0].body.run, '--state', state]);
    expect(hook.calls.map(({ body }) => body.status)).toEqual(['failed', 'succeeded']);
  });
});

describe('mistakes and remedies', () => {
  test('all mistakes are told at once, each once, in the order of their lines', async () => {
    const { file } = job(`${HEAD}retry: { times: often, after: soon }
defaults: { retries: lots }
tables:
  a: { table: a, mdoe: merge, key: id, parallel: 0 }
  b: { table: b, where: "\${NO_SUCH_VARIABLE}", after: c3 }
  c: { table: c, retries: 1, lookback: 1h, delete_missing: true }
  d: { assert: SELECT 1, target: out.csv }
on_sucess: nowhere`);
    const { code, stderr } = await cli(['run', file]);
    const expected = [
      /3: times must/,
      /3: after must/,
      /4: a: retries must/,
      /6: "mdoe" is not/,
      /6: a: parallel must/,
      /7: .*NO_SUCH_VARIABLE/,
      /7: there is no entry "c3"/,
      /8: c: lookback has no effect/,
      /8: c: delete_missing has no effect/,
      /9: d: assert needs a database/,
      /10: "on_sucess" is not/,
      /10: on_success must be/,
    ];
    const lines = stderr.trim().split('\n');
    expect([code, lines]).toEqual([2, expected.map((line) => expect.stringMatching(line))]);
  });

  test('at run time a job names its keys, and a copy its flags', async () => {
    const text = 'tables: { a: { source: in.csv, target: there.csv } }';
    const { file, folder } = job(text, { 'there.csv': 'v\n1\n' });
    expect((await run({ file })).error.remedy).toBe('Use mode replace, or another target');
    const { error } = await copy({ source: `${folder}/in.csv`, target: `${folder}/there.csv` });
    expect(error.remedy).toBe('Use --mode replace, or another target');
  });

  test.each([
    ["Check the user's --skip-rows, or --no-header", "Check the user's skip_rows, or no_header"],
    [`Give --quote '"' or --escape none`, `Give quote '"' or escape none`],
    [
      'Run bulkhaul resume RUN --max-shrink 100%, or --allow-empty',
      'Run bulkhaul resume RUN --max-shrink 100%, or allow_empty',
    ],
    [`"a --key b" and '--key' in a--key --key.csv, under --state`, undefined],
    ['Error near SELECT 1 --where it began. Check --where', 'Error near SELECT 1 --where it began. Check where'],
  ])('%s', (message, expected = message) => {
    expect(inJobWords(message, ['SELECT 1 --where it began\nFROM t'])).toBe(expected);
  });

  test('an exclude that matches nothing is told, in a dry run too', async () => {
    const shop = useDuckdb();
    await shop.sql('CREATE TABLE a AS SELECT 1 AS id', 'CREATE TABLE a_old AS SELECT 1 AS id');
    const { file } = job(
      `source: ${shop.url}\ntables: { all: { table: "*", exclude: ["*_old", tmp], target: "{table}.csv" } }`,
    );
    for (const dryRun of [true, false])
      expect((await run({ file, dryRun })).tables).toMatchObject([
        { warnings: ['exclude tmp matches no table of *.'] },
      ]);
  });
});

describe('--sql-file', () => {
  const [source, QUERY] = ['duckdb::memory:', "\uFEFF-- Note\r\nSELECT 'a\r\nb' AS word;\r\n"];

  test('every command takes it, and a resume needs the file no more', async () => {
    const [sqlFile, target, state] = [scratchFile(QUERY, '.sql'), scratchPath('.csv'), scratchPath()];
    const { signal } = new AbortController();
    expect((await preview({ source, sqlFile })).rows).toEqual([['a\nb']]);
    expect((await ddl({ source, sqlFile, for: 'duckdb', into: 't' }, signal)).statements[0]).toContain('"word"');
    await copy({ source, sqlFile, target, state }, { signal: AbortSignal.abort() });
    rmSync(sqlFile);
    expect((await resume({ state })).error).toBeNull();
    expect((await verify({ source, target, sqlFile: scratchFile(QUERY, '.sql') })).status).toBe('equal');
  });

  test("in a job it starts from the file's folder, and its variables are as those of sql", async () => {
    vi.stubEnv('WORD', 'hush-money');
    const { file, folder, state, read } = job(`${MEMORY}tables: { a: { sql_file: sql/a.sql, target: out.csv } }`);
    mkdirSync(`${folder}/sql`);
    writeFileSync(`${folder}/sql/a.sql`, "SELECT '${WORD} ${date}' AS v");
    await run({ file, state, date: '2026-01-01' });
    expect([read('out.csv'), stored(state).includes('hush')]).toEqual(['v\nhush-money 2026-01-01\n', false]);
  });

  test.each([
    [' \n', {}, 'holds no SQL'],
    [Buffer.from('\uFEFFSELECT 1', 'utf16le'), {}, 'UTF-8'],
    ['SELECT 1', { sql: 'SELECT 2' }, 'exclude each other'],
  ])('%j with %j is refused', async (text, more, message) => {
    await expect(preview({ source, sqlFile: scratchFile(text, '.sql'), ...more })).rejects.toThrow(message);
  });

  test("the digest of a task's SQL is the one that the first release stored", () => {
    expect(sqlDigestOf({ sql: 'SELECT 1', where: 'a' })).toBe('00e7e802a5e4e9656ebe77deb2cae907');
  });
});
