// What the integration tests of the vendor's Python client show of a real server's COPY.
import { expect, test } from 'vitest';
import { int32 } from '../index.js';
import { cells, database, rawSession, sqlState, typesOf } from './harness.js';

const ABORTING = 'COPY t FROM LOCAL STDIN ENFORCELENGTH ABORT ON ERROR';

async function start() {
  const { sim, ...db } = await database('CREATE TABLE t (n INT, s VARCHAR(2))');
  return { ...db, ...(await rawSession(sim)) };
}

test.for(['1|abc\n2|a\n', '1|abc'])(
  'a short load of %j is acknowledged, and fails only after CopyDone',
  async (data) => {
    const { startCopy, send, until, value } = await start();
    await startCopy(ABORTING);
    send('d', Buffer.from(data));
    send('j');
    expect(typesOf(await until('JE'))).toBe('J');
    send('c');
    const end = await until('Z');
    expect([typesOf(end), sqlState(end)]).toEqual(['EZ', '22V04']);
    expect(String(end[0].body)).toContain('(The 3-byte value is too long for type Varchar(2), column 2 (s))');
    expect(await value('SELECT COUNT(*) FROM t')).toBe('0');
  },
);

test('a long load fails before its end', async () => {
  const { startCopy, send, until } = await start();
  await startCopy(ABORTING);
  send('d', Buffer.from('x|a\n'));
  send('d', Buffer.from('1|a\n'.repeat(300_000)));
  expect(sqlState(await until('Z'))).toBe('22V04');
});

test('STDIN without LOCAL gives no count, and CopyFail undoes it', async () => {
  const { send, until, rows } = await start();
  const load = async (data, ...end) => {
    send('Q', 'COPY t FROM STDIN');
    expect(typesOf(await until('G'))).toBe('G');
    send('d', Buffer.from(data));
    send(...end);
    return typesOf(await until('Z'));
  };
  expect(await load('1|a\n2|', 'c')).toBe('CZ');
  expect(await load('3|c\n', 'f', 'gave up')).toBe('EZ');
  expect(await rows('SELECT * FROM t ORDER BY n')).toEqual([
    ['1', 'a'],
    ['2', null],
  ]);
});

test('LOCAL files are asked for one by one, and their rejects go back to the client', async () => {
  const { send, until, query } = await start();
  const sql = "COPY t FROM LOCAL '*.txt' REJECTED DATA 'rows' EXCEPTIONS 'why'";
  send('Q', sql);
  expect(String((await until('F'))[1].body)).toBe('\0\x01*.txt\0rows\0why\0');
  send('F', int32(2), 'a.txt', Buffer.alloc(8), 'b.txt', Buffer.alloc(8));
  const load = async (name, data) => {
    expect(String((await until('H'))[0].body)).toBe(`${name}\0`);
    send('d', Buffer.from(data));
    send('j');
    const written = (await until('J')).slice(0, -1);
    return written.map(({ body }) => String(body).split(/\0.{4}/s));
  };
  expect(await load('a.txt', '1|a\nten|b')).toEqual([
    ['rows', 'ten|b\n'],
    ['why', expect.stringContaining("Invalid integer format 'ten' for column 1 (n)")],
  ]);
  expect(await load('b.txt', '2|c')).toEqual([]);
  const end = await until('Z');
  expect([typesOf(end), String(cells(end[1]))]).toEqual(['cDCZ', '2']);
  expect(sqlState(await query(`${sql} RETURNREJECTED`))).toBe('0A000');
});
