import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { afterEach, describe, expect, test } from 'vitest';
import { ddl } from '../../../src/app/ddl.js';
import { copy, resume } from '../../../src/app/index.js';
import { layOut } from '../../../src/connectors/vertica/design/arrangement.js';
import { createTable, useDuckdb, useMysql, usePostgres, useVertica } from '../../support/databases.js';
import { cli, copied, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';

const [postgres, mysql, duckdb, vertica] = [usePostgres(), useMysql(), useDuckdb(), useVertica({})];
afterEach(() => vertica.simulator.clearFaults());

const LONG = 'x'.repeat(100);
const newName = () => vertica.qualify(fresh());
const rowsOf = async (table) => (await vertica.sql(`SELECT * FROM ${table}`)).map(String).sort();
const job = (text, into, more?) => ({ source: scratchFile(text), target: vertica.url, into, ...more });
const sentSince = (from) => vertica.simulator.statements.slice(from).map(({ sql }) => sql);

async function typesOf(table) {
  const sql = `SELECT data_type FROM v_catalog.columns WHERE table_name = '${table.split('.')[1]}' ORDER BY ordinal_position`;
  return (await vertica.sql(sql)).flat();
}

/** A table that a first night made, of a text key and a note. */
async function firstNight(more?) {
  const into = newName();
  await copied(job('code,n,note\na,1,short\n', into, more));
  return into;
}

describe('a new column has room for twice its longest value', () => {
  const labels = `'a', 'it''s', '${'y'.repeat(40)}'`;

  test.each([
    [postgres, 'label', `CREATE TYPE label AS ENUM (${labels})`],
    [mysql, `ENUM(${labels})`, 'SELECT 1'],
    [duckdb, `ENUM(${labels})`, 'SELECT 1'],
  ])("or label, from $kind's table", async (source, type, setup) => {
    await source.sql(setup);
    const table = await createTable(source, fresh(), `e ${type}, t TEXT, j JSON`, [`'a', '${LONG}', NULL`]);
    const into = newName();
    await copied({ source: source.url, table, target: vertica.url, into });
    expect(await typesOf(into)).toEqual(['varchar(128)', 'varchar(256)', 'varchar(32)']);
  });

  test.each([[{}], [{ allText: true }], [{ type: ['t=text'] }]])('from a file read with %j', async (options) => {
    const into = newName();
    await copied(job(`t,u\n"${LONG}",a\n`, into, options));
    expect(await typesOf(into)).toEqual(['varchar(256)', 'varchar(32)']);
  });

  test('or for the value that fills its NULLs', async () => {
    const into = await firstNight({ fillNulls: `note=${LONG}` });
    expect((await typesOf(into))[2]).toBe('varchar(256)');
  });

  test('and ddl prints the same, segmented by what will not grow', async () => {
    const options = { for: 'vertica', source: scratchFile(`code,n\n${LONG},1\n`), into: 't', mode: 'append' };
    const { statements } = await ddl(options, new AbortController().signal);
    expect(statements[0]).toMatch(/"code" varchar\(256\).*SEGMENTED BY HASH\("n"\) ALL NODES$/s);
  });

  test('a large table of text alone is segmented by its longest column outside the key', () => {
    const text = (name, maxBytes) => ({ name, nullable: true, type: { kind: 'text', maxBytes }, growsTo: 65_000 });
    const columns = [text('k', 512), text('a', 32), text('b', 64)];
    const laidOut = (bytes) => layOut({ columns, key: [0], volume: { bytes }, grows: true, form: {} });
    expect(laidOut(1e6).form.layout).toBe('ORDER BY "k" UNSEGMENTED ALL NODES');
    expect(laidOut(1e9)).toMatchObject({
      form: { layout: 'ORDER BY "k" SEGMENTED BY HASH("b") ALL NODES' },
      columns: [{ growsTo: 65_000 }, { growsTo: 65_000 }, { declared: 'varchar(65000)', growsTo: undefined }],
    });
  });
});

describe('a longer value widens a column that we sized', () => {
  test('a key too, all at once, and is no reject', async () => {
    const into = await firstNight({ mode: 'merge', key: 'code' });
    const text = `code,n,note\n${LONG},2,b\na,3,${LONG}${LONG}\n`;
    const { warnings, rowsRejected, schemaChanges } = await copied(
      job(text, into, { mode: 'merge', key: 'code', maxRejects: 5 }),
    );
    expect([await rowsOf(into), rowsRejected]).toEqual([[`a,3,${LONG}${LONG}`, `${LONG},2,b`], 0]);
    expect(await typesOf(into)).toEqual(['varchar(256)', 'int', 'varchar(512)']);
    expect(warnings).toEqual([expect.stringContaining('Starting the table again')]);
    expect(schemaChanges).toEqual([
      { change: 'widened', column: 'code', from: 'varchar(32)', to: 'varchar(256)' },
      { change: 'widened', column: 'note', from: 'varchar(32)', to: 'varchar(512)' },
    ]);
  });

  test('that comes between the measuring and the read', async () => {
    const table = await createTable(postgres, fresh(), 't TEXT, b BYTEA', ["'a', 'b'"]);
    const [into, planned] = [newName(), vertica.simulator.fault({ on: /^CREATE TABLE/, action: 'stall' })];
    const copying = copied({ source: postgres.url, table, target: vertica.url, into });
    await planned.reached;
    await postgres.sql(`UPDATE ${table} SET b = '${LONG}'`);
    planned.release();
    await copying;
    expect([await rowsOf(into), await typesOf(into)]).toEqual([[`a,${LONG}`], ['varchar(32)', 'varbinary(256)']]);
  });

  test('that chunks on threads meet', async () => {
    const [table, into] = [await createTable(postgres, fresh(), 'id INT, t TEXT', ["1, 'a'"]), newName()];
    const load = { source: postgres.url, table, target: vertica.url, into, mode: 'replace', verify: true };
    await copied(load);
    await postgres.sql(`INSERT INTO ${table} VALUES (9, '${LONG}')`);
    await copied({ ...load, threads: true, split: 'range', splitBy: 'id', chunks: 2, parallel: 2 });
    expect(await rowsOf(into)).toEqual(['1,a', `9,${LONG}`]);
  });

  test('an added one', async () => {
    const into = await createTable(vertica, fresh(), 'n INT', ['0']);
    for (const note of ['a', LONG])
      await copied(job(`n,note\n1,${note}\n`, into, { mode: 'append', onNewColumn: 'add' }));
    expect(await rowsOf(into)).toEqual(['0,', '1,a', `1,${LONG}`]);
  });

  test('from standard input, which is read once', async () => {
    const into = await firstNight();
    const input = `code,n,note\nb,2,${LONG}\n`;
    const { code } = await cli(['copy', '-', vertica.url, '--into', into, '--mode', 'append'], { input });
    expect([code, await rowsOf(into)]).toEqual([0, ['a,1,short', `b,2,${LONG}`]]);
  });

  test('from a file that the server reads, and then in a table made from that one', async () => {
    const [into, copy] = [await firstNight(), newName()];
    const onward = {
      source: vertica.url,
      target: vertica.url,
      sql: `SELECT * FROM ${into}`,
      into: copy,
      mode: 'replace',
    };
    await copied(onward);
    await copied(job(`code,n,note\n${LONG},2,${LONG}\n`, into, { mode: 'append', method: 'server' }));
    expect((await copied(onward)).method).toBe('server');
    expect(await rowsOf(copy)).toEqual(['a,1,short', `${LONG},2,${LONG}`]);
  });

  test('of a raw table and its typed table', async () => {
    const [into, rawTable] = [newName(), newName()];
    for (const note of ['a', LONG]) {
      const file = scratchFile(`id,note\n1,${note}\n`);
      await copied({ source: file, target: vertica.url, into, rawTable, mode: 'merge', key: 'id' });
    }
    expect([await rowsOf(into), (await typesOf(rawTable))[1]]).toEqual([[`1,${LONG}`], 'varchar(256)']);
  });

  test('or names the ALTER that it may not run, and goes on after it', async () => {
    const into = await firstNight();
    const error = { code: '42501', message: 'Must be owner' };
    vertica.simulator.fault({ on: /SET DATA TYPE/, action: 'fail', error });
    const report = await copy(job(`code,n,note\nb,2,${LONG}\n`, into, { mode: 'append' }));
    await vertica.sql(/run (ALTER .*)/.exec(report.error.remedy)[1]);
    expect((await resume({ run: report.run, target: vertica.url })).error).toBeNull();
    expect(await rowsOf(into)).toEqual(['a,1,short', `b,2,${LONG}`]);
  });
});

describe('no column is widened', () => {
  const longer = (into, more?) => job(`code,n,note\nb,2,${LONG}\n`, into, { mode: 'append', ...more });

  test('in a table that has only the name of ours', async () => {
    const into = await firstNight();
    await vertica.sql(`DROP TABLE ${into}`, `CREATE TABLE ${into} (code VARCHAR(32), n INT, note VARCHAR(32))`);
    expect((await refused(longer(into))).code).toBe('bad_value');
  });

  test('whose width --type gave', async () => {
    const into = await firstNight({ type: ['note=varchar(8)'] });
    expect((await refused(longer(into))).code).toBe('bad_value');
  });

  test('by reading a pipe again after the table was altered', async () => {
    const into = await firstNight();
    const staging = vertica.simulator.fault({ on: /^CREATE TABLE/, action: 'stall' });
    const args = ['copy', '-', vertica.url, '--into', into, '--mode', 'append', '--format', 'jsonl', '--json'];
    const copying = cli(args, { input: '{"code": "b", "n": 2, "note": "c"}\n' });
    await staging.reached;
    await vertica.sql(`ALTER TABLE ${into} ALTER COLUMN note SET DATA TYPE VARCHAR(40)`);
    staging.release();
    expect(JSON.parse((await copying).stdout).error.code).toBe('stale_plan');
  });

  test('by reading a pipe again after the planning failed', async () => {
    const [into, pipe] = [await firstNight(), scratchPath('.csv')];
    execFileSync('mkfifo', [pipe]);
    vertica.simulator.fault({ on: /v_catalog\.columns/, action: 'drop' });
    const copying = copy({ source: pipe, target: vertica.url, into, mode: 'append' });
    await writeFile(pipe, 'code,n,note\nb,2,c\n');
    expect((await copying).error.code).toBe('connection_lost');
  });

  test('for a key that is only deleted', async () => {
    const into = await firstNight();
    const report = await copied(job(`code\na\n${LONG}\n`, into, { mode: 'delete-keys', key: 'code' }));
    expect([report.rowsDeleted, (await typesOf(into))[0]]).toEqual([1, 'varchar(32)']);
  });
});

test("a merge does not stage a key at the target's full width", async () => {
  const into = await createTable(vertica, fresh(), 'code VARCHAR(65000), n INT', ["'a', 1", `'${LONG}', 1`]);
  const from = vertica.simulator.statements.length;
  const { warnings } = await copied(job('code,n\na,2\nb,3\n', into, { mode: 'merge', key: 'code' }));
  expect([warnings, await rowsOf(into)]).toEqual([[], ['a,2', 'b,3', `${LONG},1`]]);
  expect((await typesOf(into))[0]).toBe('varchar(65000)');
  const expected = [/^CREATE TABLE.*"code" varchar\(32\)/, /JoinDefaultTupleFormat/];
  expect(sentSince(from)).toEqual(expect.arrayContaining(expected.map((each) => expect.stringMatching(each))));
});
