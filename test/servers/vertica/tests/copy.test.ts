import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DelimitedParser } from '../copy/delimited.js';
import { int16, int32 } from '../index.js';
import { cells, database, rawSession, session, sqlState, typesOf } from './harness.js';

const TABLE = 'CREATE TABLE t (a INT, b VARCHAR(3))';
const COPY = 'COPY t FROM LOCAL STDIN';

test('skips bad rows, cuts long strings and drops blank lines', async () => {
  const { copy, rows } = await database(TABLE);
  expect(await copy(COPY, '1|abcdef\nx|a\n\n2\n3|a|b\n|\n4|éé')).toBe(3);
  expect(await rows('SELECT GET_NUM_ACCEPTED_ROWS(), GET_NUM_REJECTED_ROWS()')).toEqual([['3', '3']]);
  expect(await rows('SELECT * FROM t ORDER BY a')).toEqual([
    [null, null],
    ['1', 'abc'],
    ['4', 'é'],
  ]);
});

test('fails on request, loads nothing, and stays usable', async () => {
  const { copy, value } = await database(TABLE);
  await expect(copy(`${COPY} ENFORCELENGTH ABORT ON ERROR`, '1|a\n\n2|long\n')).rejects.toMatchObject({
    code: '22V04',
    message: expect.stringMatching(/record 3 .*column 2 \(b\)/),
  });
  await expect(copy(`${COPY} REJECTMAX 2`, '1|a\nx|\ny|\n')).rejects.toMatchObject({ code: '22V04' });
  expect(await value('SELECT COUNT(*) FROM t')).toBe('0');
});

test('reads escapes, enclosures and NULL markers', async () => {
  const { copy, query, column } = await database('CREATE TABLE t (a INT, b VARCHAR(20))');
  const load = async (options, data) => {
    await query('TRUNCATE TABLE t');
    await copy(`${COPY} ${options}`, data);
    return column('SELECT b FROM t ORDER BY a');
  };
  const csv = `DELIMITER ',' ENCLOSED BY '"'`;
  expect(await load(csv, '1,""\n2,\n3,"a,\\"b\\\n\0\r"\n4,\\n\n"",x\n')).toEqual(['', null, 'a,"b\n\0\r', 'n']);
  expect(await load(csv, '1,"a""b"\n2,"c\nd"\n')).toEqual(['"a""b"', '"c']);
  expect(await load("NULL 'NULL' NO ESCAPE", '1|null\n2|\n3|a\\\n')).toEqual([null, '', 'a\\']);
  await expect(load(`ENCLOSED BY '"' ESCAPE AS '"'`, '1|a')).rejects.toThrow(/same value/);
});

test('parses the same however the input is split', () => {
  const records = (pieces) => {
    const found = [];
    const parser = new DelimitedParser({ delimiter: '|', terminator: '\n', escape: '\\', nullMarker: '' }, (record) =>
      found.push(record),
    );
    for (const piece of pieces) parser.push(piece);
    parser.flush();
    return found;
  };
  const piece = fc.string({ unit: fc.constantFrom('a', '\\', '\n', '|'), maxLength: 4 });
  fc.assert(
    fc.property(fc.array(piece), (pieces) => void expect(records(pieces)).toEqual(records([pieces.join('')]))),
    { numRuns: 1000 },
  );
});

test('takes fillers, hex, expressions and defaults', async () => {
  const { copy, rows } = await database(
    "CREATE TABLE t (id IDENTITY, b VARBINARY(4), u VARCHAR(5), d DATE, k VARCHAR(5) DEFAULT 'k')",
  );
  await copy(
    "COPY t (f FILLER VARCHAR(5), b FORMAT 'hex', d, u AS UPPER(f)) FROM LOCAL STDIN",
    'x|0x00ff|0000-00-00\ny|41|\nz|zz|\n',
  );
  expect(await rows('SELECT * FROM t ORDER BY id')).toEqual([
    ['1', '\\000\\377', 'X', '0001-01-01 BC', 'k'],
    ['2', 'A', 'Y', null, 'k'],
  ]);
});

test('commits the open transaction unless told NO COMMIT', async () => {
  const { copy, query, column } = await database(TABLE);
  await query('INSERT INTO t (a) VALUES (1)');
  await copy(COPY, '2|');
  await copy(`${COPY} STREAM NAME 's' NO COMMIT`, '3|');
  await query('ROLLBACK');
  expect(await column('SELECT a FROM t ORDER BY a')).toEqual(['1', '2']);
});

test('several sessions load one table at once', async () => {
  const { sim, value } = await database(TABLE);
  const workers = await Promise.all([1, 2, 3, 4, 5, 6].map(() => session(sim)));
  await Promise.all(workers.map(({ copy }, i) => copy(`${COPY} NO COMMIT`, `${i}|x\n`.repeat(30_000))));
  await Promise.all(workers.map(({ query }, i) => query(i % 2 ? 'COMMIT' : 'ROLLBACK')));
  expect(await value('SELECT SUM(a) FROM t')).toBe('270000');
});

test('TRICKLE overflows the WOS on 9.2 only', async () => {
  const data = '1|a\n'.repeat(100);
  const old = await database(`${TABLE}; INSERT INTO t (a) VALUES (1)`, { version: '9.2', wosBytes: 100 });
  await expect(old.copy(`${COPY} TRICKLE`, data)).rejects.toMatchObject({ code: '53200', severity: 'ROLLBACK' });
  expect(await old.value('SELECT COUNT(*) FROM t')).toBe('0');
  expect(await old.copy(`${COPY} AUTO`, data)).toBe(100);
  const current = await database(TABLE, { wosBytes: 100 });
  expect(await current.copy(`${COPY} TRICKLE`, data)).toBe(100);
});

test('returns rejected row numbers batch by batch, over several messages', async () => {
  const raw = await rawSession((await database(TABLE)).sim);
  await raw.startCopy(`${COPY} RETURNREJECTED`);
  const batch = async (data) => {
    raw.send('d', Buffer.from(data));
    raw.send('j');
    const files = (await raw.until('J')).slice(0, -1);
    return files.map(({ body }) =>
      Array.from({ length: body.readInt32BE(1) / 8 }, (_, i) => Number(body.readBigInt64LE(5 + i * 8))),
    );
  };
  expect(await batch('x\n1|a\nx\nx')).toEqual([[1, 3], [4]]);
  expect(await batch('2|b\nx\n')).toEqual([[6]]);
  raw.send('c');
  const end = await raw.until('Z');
  expect([typesOf(end), String(cells(end[0]))]).toEqual(['DCZ', '2']);
});

test('CopyError fails the load, and later copy messages are dropped', async () => {
  const { sim } = await database(TABLE);
  const raw = await rawSession(sim);
  await raw.startCopy(COPY);
  raw.send('d', Buffer.from('1|a\n'));
  raw.send('e', 'file', int32(1), 'method', 'disk broke');
  raw.send('j');
  expect(sqlState(await raw.until('Z'))).toBe('22V23');
  expect(typesOf(await raw.query('SELECT * FROM t'))).toBe('TCZ');
  expect(sim.sessions[1]).toMatchObject({ copyBytes: 4, copyErrors: ['disk broke'] });
});

test('refuses a VerifiedFiles count of the wrong width', async () => {
  const raw = await rawSession((await database(TABLE)).sim);
  raw.send('Q', COPY);
  await raw.until('F');
  raw.send('F', int16(0));
  expect(sqlState(await raw.until('E'))).toBe('08V01');
});
