import { expect, test } from 'vitest';
import { database, session, simulator } from './harness.js';

const TABLE = 'CREATE TABLE t (f FLOAT, s VARCHAR(5))';
const ROWS = "INSERT INTO t VALUES (0.1::FLOAT + 0.2::FLOAT, 'abcde'), (NULL, ''); COMMIT";
const EXACT = "SELECT COUNT(*) FROM t WHERE f = 0.1::FLOAT + 0.2::FLOAT OR (f IS NULL AND s = '')";

async function pair(here, there) {
  const near = await database(here);
  const far = await database(`${there}; CREATE USER u IDENTIFIED BY 'pw'`, { database: 'far' });
  const connect = (password = 'pw') =>
    near.query(`CONNECT TO VERTICA far USER u PASSWORD '${password}' ON '127.0.0.1', ${far.sim.port}`);
  return { near, far, connect };
}

test('EXPORT logs in, needs INSERT, commits exact values and cuts long strings', async () => {
  const { near, far, connect } = await pair(`${TABLE}; ${ROWS}`, 'CREATE TABLE t (f FLOAT, s VARCHAR(2))');
  const send = 'EXPORT TO VERTICA far.public.t (f, s) AS AT EPOCH LATEST SELECT f, s FROM t';
  await expect(near.query(send)).rejects.toMatchObject({ code: '08003' });
  await expect(connect('wrong')).rejects.toMatchObject({ code: '28000' });
  await connect();
  await expect(near.query(send)).rejects.toMatchObject({ code: '42501' });
  await far.query('GRANT INSERT ON t TO u');
  expect(await near.value(send)).toBe('2');
  expect(await far.value(EXACT)).toBe('2');
  expect(await far.value('SELECT MAX(s) FROM t')).toBe('ab');
  expect(await near.value('EXPORT TO VERTICA far.t FROM t')).toBe('2');
  await near.query('DISCONNECT far');
  await expect.poll(() => far.sim.sessions.at(-1).open).toBe(false);
});

test('an EXPORT that is cut off leaves nothing', async () => {
  const { near, far, connect } = await pair(`${TABLE}; ${ROWS}`, `${TABLE}; GRANT ALL ON t TO PUBLIC`);
  await connect();
  far.sim.fault({ on: /^COPY/, action: 'drop', afterBytes: 100 });
  await expect(near.query('EXPORT TO VERTICA far.t FROM t')).rejects.toMatchObject({ code: '08006' });
  expect(await far.value('SELECT COUNT(*) FROM t')).toBe('0');
});

test('COPY FROM VERTICA pulls exact values and honours NO COMMIT', async () => {
  const { near, connect } = await pair(TABLE, `${TABLE}; ${ROWS}; GRANT SELECT ON t TO PUBLIC`);
  await connect();
  expect(await near.value("COPY t (s, f) FROM VERTICA far.public.t (s, f) DIRECT STREAM NAME 'x' NO COMMIT")).toBe('2');
  expect(await near.value(EXACT)).toBe('2');
  await near.query('ROLLBACK');
  expect(await near.value(EXACT)).toBe('0');
});

test('a syntax error in CONNECT quotes the text', async () => {
  const { query } = await database();
  await expect(query("CONNECT TO VERTICA far USER u 'secret'")).rejects.toThrow(`near "'secret'"`);
});

test('a stopped node drops its sessions and shows as DOWN', async () => {
  const sim = await simulator({ nodes: 3 });
  const [first, second] = [await session(sim), await session(sim, { host: '127.0.0.2' })];
  expect(await second.value('SELECT node_name FROM current_session')).toBe('v_vdb_node0002');
  await sim.stopNode(1);
  expect(sim.sessions).toMatchObject([
    { node: 0, open: true },
    { node: 1, open: false },
  ]);
  await expect(session(sim, { host: '127.0.0.2' })).rejects.toThrow();
  expect(await first.column("SELECT node_address FROM nodes WHERE node_state = 'UP'")).toEqual([
    '127.0.0.1',
    '127.0.0.3',
  ]);
});

test('nodes can advertise addresses where they do not listen', async () => {
  const { column } = await database('', { nodes: 2, nodeAddresses: ['127.0.9.1', '127.0.9.2'] });
  expect(await column('SELECT export_address FROM nodes')).toEqual(['127.0.9.1', '127.0.9.2']);
});
