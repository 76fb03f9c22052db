import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { database } from './harness.js';

const json = (parameters = '') => `COPY f FROM LOCAL STDIN PARSER FJSONPARSER(${parameters})`;
const csv = (parameters = '') => `COPY f FROM LOCAL STDIN PARSER FCSVPARSER(${parameters})`;

test('JSON loads however it is split, and its keys and view follow the table', async () => {
  const { query, rows, column } = await database('CREATE FLEX TABLE f()');
  const text = '[{"id": 9007199254740993, "a": {"b": "\\ud83d\\ude00é"}, "l": [1, 2]},\n{"id": 2, "ok": true}]';
  const bytes = [...Buffer.from(text)].map((byte) => Buffer.of(byte));
  await query(json(), { copyStream: Readable.from(bytes, { objectMode: false, highWaterMark: 1 }) });
  await query("SELECT COMPUTE_FLEXTABLE_KEYS_AND_BUILD_VIEW('public.f'); ALTER TABLE f RENAME TO g");
  expect(await rows("SELECT * FROM g_keys WHERE key_name IN ('id', 'ok') ORDER BY 1")).toEqual([
    ['id', '2', 'Integer'],
    ['ok', '1', 'Boolean'],
  ]);
  expect(await rows('SELECT id, "a.b", ok FROM g_view ORDER BY id')).toEqual([
    ['2', null, 't'],
    ['9007199254740993', '😀é', null],
  ]);
  expect(await rows("SELECT MAPSIZE(__raw__), MAPLOOKUP(l, '1') FROM g WHERE __identity__ = 1")).toEqual([['3', '2']]);
  expect(await column('SELECT table_name FROM tables WHERE is_flextable')).toEqual(['g']);
  await query('DROP TABLE g');
  expect(await column('SELECT table_name FROM tables UNION ALL SELECT table_name FROM views')).toEqual([]);
});

test('by default a misfit is NULL, a duplicate key is dropped and a large row is rejected', async () => {
  const { copy, query, rows } = await database('CREATE FLEX TABLE f(n INT); CREATE FLEX TABLE g(n INT)');
  const data = `{"n": "x"}\n{"n": 1, "n": 2}\n{"big": "${'x'.repeat(130_000)}"}\n`;
  expect(await copy(json(), data)).toBe(2);
  expect(await copy(json('reject_on_duplicate=true, reject_on_materialized_type_error=true'), data)).toBe(0);
  await query('INSERT INTO g (n, __raw__) SELECT n, __raw__ FROM f');
  expect(await rows("SELECT n, MAPLOOKUP(__raw__, 'N') FROM g ORDER BY n")).toEqual([
    [null, 'x'],
    ['1', '1'],
  ]);
});

test('invalid JSON ends the input, unless records have a terminator', async () => {
  const { copy } = await database('CREATE FLEX TABLE f()');
  const data = '{"a": 1}\n{"a": oops}\n{"a": 3}\n';
  expect(await copy(json(), data)).toBe(1);
  expect(await copy(json("record_terminator=E'\\n'"), data)).toBe(2);
  await expect(copy(`${json()} ABORT ON ERROR`, data)).rejects.toMatchObject({ code: '22V04' });
});

test('CSV fills columns by header, trims, and reads "" as NULL', async () => {
  const { copy, rows } = await database('CREATE TABLE f (n INT, s VARCHAR(9))');
  expect(await copy(csv(), 'S,n\r\n" a""\n,b ",1\r\n"",2')).toBe(2);
  await copy(csv("type='traditional', delimiter=';', header=false, header_names='s;n', trim=false"), ' c\\; ;3\n');
  expect(await rows('SELECT s FROM f ORDER BY n')).toEqual([['a"\n,b'], [null], [' c; ']]);
  await expect(copy(csv("delimiter=';'"), '')).rejects.toMatchObject({ code: '22023' });
});
