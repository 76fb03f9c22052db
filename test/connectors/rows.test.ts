import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { copy, preview, resume } from '../../src/app/index.js';
import { useDuckdb } from '../support/databases.js';
import { copied, exported, parseCsv, refused } from '../support/run.js';
import { fresh, scratchPath } from '../support/scratch.js';

const duckdb = useDuckdb();

async function* later(rows) {
  yield* rows;
}

test('a new table takes its types from the values', async () => {
  const first = {
    id: 1,
    big: 2n ** 70n,
    price: 0.1,
    zip: '007',
    ok: true,
    at: new Date(1e12 + 1),
    raw: Buffer.from([0, 255]),
    tags: { a: [1] },
  };
  const into = fresh();
  const source = later([first, { id: 2n ** 60n, big: 1, price: 2, zip: '', raw: Buffer.alloc(0), extra: 'left out' }]);
  expect(await copied({ source, columns: Object.keys(first), target: duckdb.url, into })).toMatchObject({
    rowsLoaded: 2,
  });
  const types = await duckdb.sql(`SELECT column_type FROM (DESCRIBE ${into})`);
  expect(types.join('|')).toBe('BIGINT|DECIMAL(38,0)|DOUBLE|VARCHAR|BOOLEAN|TIMESTAMP WITH TIME ZONE|BLOB|JSON');
  expect(parseCsv(await exported({ source: duckdb.url, table: into })).slice(1)).toEqual([
    ['1', '1180591620717411303424', '0.1', '007', 'true', '2001-09-09 01:46:40.001+00', '00ff', '{"a":[1]}'],
    ['1152921504606846976', '1', '2', '', null, null, '', null],
  ]);
});

test('any text arrives unchanged, and NULL stays apart from the empty string', async () => {
  const texts = [
    null,
    '',
    '\\.',
    '\uFEFFa',
    'a\r\nb',
    '"',
    ...fc.sample(fc.string({ unit: 'binary' }), { seed: 1, numRuns: 300 }),
  ];
  const csv = await exported({ source: texts.map((text) => ({ text })), columns: 'text', verify: true });
  expect(parseCsv(csv).flat()).toEqual(['text', ...texts]);
});

test('rows merge into a table, and each value is checked against its column', async () => {
  const load = { columns: ['id', 'price'], target: duckdb.url, into: fresh(), mode: 'merge', key: 'id' };
  await duckdb.sql(
    `CREATE TABLE ${load.into} (id INT, price DECIMAL(5,2))`,
    `INSERT INTO ${load.into} VALUES (1, 0), (9, 0)`,
  );
  const source = [
    { id: 1, price: 1.5 },
    { id: 2, price: 1.005 },
  ];
  expect((await refused({ ...load, source })).message).toMatch(/^Row 2, column "price" .*"1.005"/);
  await copied({ ...load, source: later(source), maxRejects: 1, deleteMissing: true });
  expect(await duckdb.sql(`SELECT * FROM ${load.into}`)).toEqual([['1', '1.50']]);
});

test.each([
  [[{ v: new Date(Number.NaN) }], 'Row 1, column "v": the value is not a string'],
  [[{ v: 1 }, { v: new Map([[1, 2]]) }], 'Row 2, column "v": the value is not a string'],
  [[{ v: { n: Number.NaN } }], 'JSON has no form for'],
  [[{ v: [new Set()] }], 'JSON has no form for'],
  [[{ v: '\ud800' }], 'half of a surrogate pair'],
  [[{ v: 'ff' }, { v: Buffer.from([255]) }], 'mixes binary and other values'],
  [[['a']], 'Row 1 is not an object'],
  [[new Map([['v', 1]])], 'Row 1 is not an object'],
  [[{ v: [undefined] }], 'JSON has no form for'],
  [[{ v: { at: new Date(Number.NaN) } }], 'JSON has no form for'],
  [[{ v: { raw: Buffer.from([1]) } }], 'JSON has no form for'],
  [[{ V: 1 }], 'No row has the property "v"'],
])('%o is refused', async (source, message) => {
  expect((await refused({ source, columns: ['v'], target: scratchPath('.csv') })).message).toContain(message);
});

test('rows that end in an error publish nothing, reach no state file, and cannot be resumed', async () => {
  const [state, into] = [scratchPath(), fresh()];
  async function* source() {
    yield { v: 'private-value' };
    throw new Error('the API went away');
  }
  const report = await copy({ source: source(), columns: ['v'], target: duckdb.url, into, state });
  expect(report).toMatchObject({
    resumable: false,
    error: { code: 'rows_failed', message: expect.stringContaining('the API went away') },
  });
  expect(await duckdb.sql(`SELECT 1 FROM duckdb_tables() WHERE table_name = '${into}'`)).toEqual([]);
  await copied({ source: [{ v: 'private-value' }], columns: ['v'], target: duckdb.url, into, state });
  expect(readFileSync(`${state}/state.db`, 'latin1')).not.toContain('private-value');
  expect((await resume({ run: report.run, state })).error.message).toContain('cannot be resumed');
});

test('they need their columns, and can be previewed', async () => {
  const source = [{ a: 1 }, { a: 2 }];
  expect((await refused({ source, target: scratchPath('.csv') })).message).toContain('List the properties');
  expect(await preview({ source, columns: 'a', limit: 1 })).toMatchObject({
    columns: [{ type: 'bigint' }],
    rows: [['1']],
  });
});

test('large whole numbers keep their digits, and a property that every object inherits is missing', async () => {
  const source = [{ n: 2 ** 62, constructor: 'a' }, { n: -0 }];
  const csv = await exported({ source, columns: 'n,constructor', type: 'n=text' });
  expect(parseCsv(csv).slice(1)).toEqual([
    ['4611686018427387904', 'a'],
    ['-0', null],
  ]);
});

test.each([
  ['BLOB', 'cafe'],
  ['VARCHAR', Buffer.from([1])],
])('a %s column refuses %o', async (type, v) => {
  const load = { columns: ['v'], target: duckdb.url, into: fresh(), mode: 'append' };
  await duckdb.sql(`CREATE TABLE ${load.into} (v ${type})`);
  expect((await refused({ ...load, source: [{ v }] })).message).toContain('is binary only in');
  expect(await copied({ ...load, source: [{ v: null }] })).toMatchObject({ rowsLoaded: 1 });
});

test('a generator that a preview has read is not loaded without its first rows', async () => {
  const source = later([{ a: 1 }, { a: 2 }]);
  await preview({ source, columns: 'a' });
  expect((await refused({ source, columns: 'a', target: scratchPath('.csv') })).message).toContain(
    'can be read only once',
  );
  await expect(preview()).rejects.toMatchObject({ code: 'usage' });
});
