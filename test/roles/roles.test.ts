// A toy of each role, registered from outside the engine. CONTRIBUTING.md shows the same files.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { expect, test } from 'vitest';
import { plan, run } from '../../src/app/index.js';
import { addFlags } from '../../src/cli/flags.js';
import { textOption, toggle } from '../../src/spi/option-kinds.js';
import { register } from '../../src/spi/registry.js';
import { useDuckdb } from '../support/databases.js';
import { copied, exported, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';
import { numbers } from './toys/connector.js';
import { words } from './toys/format.js';
import { insertNew } from './toys/mode.js';
import { upper } from './toys/transform.js';

const tag = {
  name: 'tag',
  options: { tag: textOption('<text>', 'add a column that holds this') },
  columns: (columns) => [...columns, { name: 'tag', type: { kind: 'text', maxChars: 5 }, nullable: false }],
  step: ({ plan, options }) =>
    plan.added &&
    async function* (batches) {
      for await (const batch of batches)
        yield { ...batch, bytes: Buffer.from(String(batch.bytes).replaceAll('\n', `,${options.tag}\n`)) };
    },
};

const attempts = [];
const counting = {
  name: 'counting',
  options: { counted: toggle('note each attempt') },
  open: async ({ options, attemptHere }) =>
    options.counted && {
      run: (request, watch) => attemptHere(request, watch).finally(() => attempts.push(request.chunk.index)),
    },
};

register({
  modes: [insertNew],
  transforms: [upper, tag],
  formats: [words],
  connectors: [numbers],
  executors: [counting],
});

const duckdb = useDuckdb();
const rowsOf = async (table) => (await duckdb.sql(`SELECT * FROM ${table} ORDER BY 1`)).join(' ');

test('a mode publishes, and refuses what it does not take', async () => {
  const load = { target: duckdb.url, into: fresh(), mode: 'insert-new', key: 'id' };
  await copied({ ...load, source: scratchFile('id,v\n1,old\n') });
  expect(await copied({ ...load, source: scratchFile('id,v\n1,new\n2,new\n') })).toMatchObject({ rowsInserted: 1 });
  expect(await rowsOf(load.into)).toBe('1,old 2,new');
  const source = scratchFile('id,v\n1,a\n');
  expect((await refused({ ...load, source, key: undefined })).message).toContain('--mode insert-new needs a key');
  expect((await refused({ ...load, source, deleteMissing: true })).message).toBe(
    '--delete-missing has no effect with --mode insert-new. Use --mode merge or history.',
  );
  expect((await refused({ source, target: scratchPath('/'), mode: 'insert-new', key: 'id' })).message).toContain(
    'written whole',
  );
});

test('a transform changes values, and keeps a server from moving the rows unseen', async () => {
  await duckdb.sql("CREATE TABLE towns AS SELECT 1 AS id, 'Ulm' AS town");
  const load = { source: duckdb.url, sql: 'SELECT * FROM towns', target: duckdb.url, into: fresh(), upper: 'town' };
  expect((await plan({ ...load, upper: undefined })).write.pull).toBe('local');
  expect((await copied(load)).reasons.method).toContain('--upper must see each row');
  expect(await rowsOf(load.into)).toBe('1,ULM');
  expect((await refused({ ...load, method: 'server' })).message).toContain(
    '--upper has no effect with --method server',
  );
});

test('a column that a transform adds is made, checked and verified like any other', async () => {
  const load = { source: scratchFile('id\n1\n2\n'), target: duckdb.url, into: fresh(), mode: 'append', verify: true };
  await copied({ ...load, tag: '7' });
  expect(await rowsOf(load.into)).toBe('1,7 2,7');
  await duckdb.sql(`ALTER TABLE ${load.into} ALTER tag TYPE INT`);
  expect((await refused({ ...load, tag: 'seven' })).message).toMatch(/line 2, column "tag"/);
  await duckdb.sql(`ALTER TABLE ${load.into} DROP tag`);
  await copied({ ...load, tag: 'x', onNewColumn: 'ignore' });
  expect(await rowsOf(load.into)).toBe('1 1 2 2');
});

test('a format is found by its ending or its name, and takes only its own options', async () => {
  expect(await exported({ source: scratchFile('to be,\n or', '.words') })).toBe('word\nto\n"be,"\nor\n');
  const load = { source: scratchFile('a b', '.txt'), format: 'words' };
  expect(await exported(load)).toBe('word\na\nb\n');
  expect((await refused({ ...load, target: scratchPath('.csv'), delimiter: ';' })).message).toContain(
    '--delimiter has no effect on a file source of words',
  );
});

test('a connector is found by its scheme, and its options are job keys, which no other source takes', async () => {
  const into = fresh();
  const tables = { a: { source: 'numbers:', target: duckdb.url, into, up_to: 4 } };
  expect((await run({ file: scratchFile(JSON.stringify({ tables }), '.yaml') })).error).toBeNull();
  expect(await rowsOf(into)).toBe('1 2 3 4');
  const target = scratchPath('.csv');
  expect((await refused({ source: duckdb.url, table: into, target, upTo: 2 })).message).toContain(
    '--up-to has no effect on a source other than Numbers',
  );
  expect((await refused({ source: 'numbers:', target, upTo: 0 })).message).toContain('--up-to must be a whole number');
});

test('an executor makes the attempts', async () => {
  expect(await exported({ source: 'numbers:', counted: true })).toBe('n\n1\n2\n3\n');
  expect(attempts).toEqual([0]);
});

test('the help has their flags and their names', () => {
  const command = new Command('copy').configureHelp({ helpWidth: 999 });
  addFlags(command);
  for (const part of [
    /--upper <column> +put this/,
    /Numbers:\n +--up-to <n>/,
    /--mode .*insert-new/,
    /--format .*words/,
  ])
    expect(command.helpInformation()).toMatch(part);
});

test.each(['mode', 'transform', 'format'])('CONTRIBUTING.md shows the toy %s as it is', (name) => {
  const code = readFileSync(new URL(`toys/${name}.ts`, import.meta.url), 'utf8').replace(/^import .*\n+/gm, '');
  expect(readFileSync('CONTRIBUTING.md', 'utf8')).toContain(code);
});
