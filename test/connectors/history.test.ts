import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { verify } from '../../src/app/index.js';
import { createTable, useDatabases, useSnowflake } from '../support/databases.js';
import { copied, refused } from '../support/run.js';
import { fresh, scratchFile } from '../support/scratch.js';

const databases = [...useDatabases(), useSnowflake()];
const [postgres, duckdb, vertica] = databases;
const file = (rows) =>
  scratchFile(
    `id,city,note\n${rows.map((row) => `${row.map((value) => (/ $/.test(value) ? `"${value}"` : value)).join()}\n`).join('')}`,
  );
const text = (rows) => rows.map((row) => row.map((value) => value ?? '').join()).sort();
const isSet = (column) => `CASE WHEN ${column} IS NULL THEN 'no' ELSE 'yes' END`;

/** Each night some of five keys, NULL among them, with values that often stay as they were. */
function nights(seed, count) {
  const value = fc.constantFrom('a', 'a', 'a', 'A', 'a ', '');
  const row = fc.tuple(fc.constantFrom(true, true, true, false), value, value);
  return fc
    .sample(fc.tuple(row, row, row, row), { seed, numRuns: count })
    .map((rows) => [
      ['9', 'x', 'x'],
      ...rows.flatMap(([there, city, note], at) => (there ? [[at ? String(at) : '', city, note]] : [])),
    ]);
}

describe.each(databases)('in $kind', (database) => {
  const count = database === postgres ? 10 : 4;

  test.each([{ track: 'city' }, {}])('a history of %j keeps the versions of a plain model', async ({ track }) => {
    const load = {
      target: database.url,
      into: database.qualify(fresh()),
      mode: 'history',
      key: 'id',
      deleteMissing: true,
      track,
    };
    const versions = [];
    for (const rows of nights(track ? 17 : 18, count)) {
      const open = new Map(versions.filter((version) => version[3] === 'no').map((version) => [version[0], version]));
      const [opened, gone] = [versions.length, [...open.keys()].filter((id) => !rows.some((row) => row[0] === id))];
      for (const version of open.values()) version[3] = 'yes';
      for (const [id, city, note] of rows) {
        const old = open.get(id);
        if (old && old[1] === city && (track || old[2] === note)) old.splice(2, 2, note, 'no');
        else versions.push([id, city, note, 'no']);
      }
      expect(await copied({ ...load, source: file(rows) })).toMatchObject({
        rowsInserted: versions.length - opened,
        rowsDeleted: gone.length,
      });
      expect(text(await database.sql(`SELECT id, city, note, ${isSet('_valid_to')} FROM ${load.into}`))).toEqual(
        text(versions),
      );
    }
    const source = file(versions.filter((version) => version[3] === 'no').map((version) => version.slice(0, 3)));
    expect(await copied({ ...load, source, audit: true })).toMatchObject({
      rowsInserted: 0,
      rowsUpdated: 0,
      rowsDeleted: 0,
    });
    expect((await verify({ ...load, source })).status).toBe('equal');
    const overlaps = `SELECT 1 FROM ${load.into} a JOIN ${load.into} b ON a.id = b.id
      WHERE a._valid_to <= a._valid_from OR (a._valid_from < b._valid_from AND (a._valid_to IS NULL OR a._valid_to > b._valid_from))`;
    expect(await database.sql(overlaps)).toEqual([]);
  });

  test('a soft delete keeps the row and its first time, until the key returns', async () => {
    const into = await createTable(database, fresh(), 'id INT, city VARCHAR(9), note VARCHAR(9)', [
      "1, 'a', 'a'",
      "2, 'b', 'b'",
      "3, 'c', 'c'",
    ]);
    const load = { target: database.url, into, key: 'id', softDelete: true };
    const merging = { ...load, mode: 'merge', deleteMissing: true };
    const state = async () => text(await database.sql(`SELECT id, city, ${isSet('_deleted_at')} FROM ${into}`));
    const source = file([
      [1, 'a', 'a'],
      [3, 'c', 'c'],
    ]);
    expect([
      (await copied({ ...merging, source })).rowsDeleted,
      (await copied({ ...merging, source })).rowsDeleted,
    ]).toEqual([1, 0]);
    expect((await copied({ ...load, mode: 'delete-keys', source: scratchFile('id\n2\n3\n') })).rowsDeleted).toBe(1);
    expect(await state()).toEqual(['1,a,no', '2,b,yes', '3,c,yes']);
    expect(await copied({ ...merging, source })).toMatchObject({ rowsInserted: 0, rowsUpdated: 1 });
    expect(await state()).toEqual(['1,a,no', '2,b,yes', '3,c,no']);
  });
});

test.each(
  [
    [postgres, 'NUMERIC', '1.0', '1.00'],
    [postgres, 'INTERVAL', "'1 day'", "'24 hours'"],
    [postgres, 'JSON', `'{"a":1}'`, `'{"a": 1}'`],
    [postgres, 'TEXT', 'NULL', "''"],
    [postgres, 'FLOAT8', "'NaN'", '1'],
    [duckdb, 'VARCHAR COLLATE NOCASE', "'a'", "'A'"],
    [duckdb, 'INTERVAL', "'1 day'", "'24 hours'"],
    [vertica, 'FLOAT', "'NaN'::FLOAT", '1'],
  ].map(([database, type, old, now]) => ({ database, type, old, now })),
)('a $type of $database.kind that goes from $old to $now has changed', async ({ database, type, old, now }) => {
  const [into, table] = [
    await createTable(database, fresh(), `id INT, v ${type}`, [`1, ${old}`, `2, ${old}`]),
    await createTable(database, fresh(), `id INT, v ${type}`, [`1, ${old}`, `2, ${now}`]),
  ];
  expect(
    (await copied({ source: database.url, table, target: database.url, into, mode: 'merge', key: 'id' })).rowsUpdated,
  ).toBe(1);
});

describe('a history', () => {
  const history = (into = fresh()) => ({ target: postgres.url, into, mode: 'history', key: 'id' });

  test('stays in order when the clock is set back, and passes over an older file', async () => {
    const load = { ...history(), cursor: 'note', unique: 'id', unknownMember: { id: 0 } };
    await copied({ ...load, source: file([[1, 'a', 5]]) });
    const now = Date.now() - 3600_000;
    const clock = vi.spyOn(Date, 'now').mockReturnValue(now);
    onTestFinished(() => clock.mockRestore());
    await copied({
      ...load,
      source: file([
        [1, 'b', 6],
        [1, 'c', 7],
      ]),
    });
    expect(await copied({ ...load, source: file([[1, 'b', 6]]) })).toMatchObject({
      rowsInserted: 0,
      rowsSuperseded: 1,
    });
    const rows = await postgres.sql(
      `SELECT id, city, _valid_to > _valid_from FROM ${load.into} ORDER BY id, _valid_from`,
    );
    expect(text(rows)).toEqual(['0,,', '1,a,t', '1,c,']);
  });

  test('starts from a table that had none, unless its key or its times forbid', async () => {
    const definition = 'id INT, city TEXT, note TEXT';
    const into = await createTable(postgres, fresh(), definition, ["1, 'a', 'a'"]);
    const source = file([[1, 'b', 'a']]);
    await copied({ ...history(into), source });
    expect(await postgres.sql(`SELECT city, _valid_from < _valid_to FROM ${into} ORDER BY _valid_from`)).toEqual([
      ['a', 't'],
      ['b', null],
    ]);
    const keyed = await createTable(postgres, fresh(), `${definition}, PRIMARY KEY (id)`);
    expect((await refused({ ...history(keyed), source })).message).toContain('no second version');
    const endless = await createTable(postgres, fresh(), `${definition}, _valid_from TIMESTAMP, _valid_to TIMESTAMP`, [
      "1, 'a', 'a', now(), '9999-12-31'",
    ]);
    expect((await refused({ ...history(endless), source })).message).toContain('is in the future');
    expect((await refused({ ...history(), source, track: 'id' })).message).toContain('never starts a new version');
  });

  test('guards its current rows against a source that was cut short', async () => {
    const load = { ...history(), source: duckdb.url, deleteMissing: true };
    await copied({ ...load, sql: 'SELECT range AS id, 0 AS v FROM range(1200)' });
    await copied({ ...load, sql: 'SELECT range AS id, 1 AS v FROM range(1200)', maxGrowth: '0%' });
    expect((await refused({ ...load, sql: 'SELECT range AS id, 2 AS v FROM range(500)' })).message).toContain(
      'from 1,200 rows to 500',
    );
  });
});
