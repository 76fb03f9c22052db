import { expect, test } from 'vitest';
import { database, session } from './harness.js';

const ID = 'SELECT CURRENT_SESSION()';

test('a session is found by its label', async () => {
  const { column, query, value } = await database();
  expect(await value("SELECT SET_CLIENT_LABEL('load')")).toBe('client_label set to load');
  await expect(query("SELECT SET_CLIENT_LABEL('x') FROM sessions")).rejects.toMatchObject({ code: '0A000' });
  expect(await column("SELECT session_id FROM v_monitor.sessions WHERE client_label = 'load'")).toEqual([
    await value(ID),
  ]);
});

test.each(['idle', 'stalled in a COPY'])('CLOSE_SESSION rolls back and unlocks a session that is %s', async (state) => {
  const { sim, column, query, value } = await database('CREATE TABLE t (a INT)');
  const other = await session(sim);
  const id = await other.value(ID);
  await other.query('INSERT INTO t VALUES (1)');
  const fault = sim.fault({ on: /^COPY/, action: 'stall', afterBytes: 2 });
  const load = state === 'idle' ? undefined : other.copy('COPY t FROM LOCAL STDIN', '2\n3\n').catch((error) => error);
  if (load) await fault.reached;
  await query(`SELECT CLOSE_SESSION('${id}')`);
  expect(await value('DELETE FROM t')).toBe('0');
  expect(await column('SELECT session_id FROM sessions')).toEqual([await value(ID)]);
  if (load) expect(await load).toBeInstanceOf(Error);
  await expect(query(`SELECT CLOSE_SESSION('${id}')`)).rejects.toMatchObject({ code: '22023' });
});

test('a user sees and closes only their own sessions', async () => {
  const { sim, value } = await database("CREATE USER u IDENTIFIED BY 'pw'");
  const first = await session(sim, { user: 'u', password: 'pw' });
  const second = await session(sim, { user: 'u', password: 'pw' });
  expect(await first.column('SELECT user_name FROM sessions')).toEqual(['u', 'u']);
  await expect(first.query(`SELECT CLOSE_SESSION('${await value(ID)}')`)).rejects.toMatchObject({ code: '42501' });
  await first.query(`SELECT CLOSE_SESSION('${await second.value(ID)}')`);
  await expect.poll(() => sim.sessions.map(({ open }) => open)).toEqual([true, true, false]);
});

test('an OAuth token logs in, and the workload is recorded', async () => {
  const { sim } = await database('', { oauthToken: 'token' });
  const user = await session(sim, { user: '', oauth_access_token: 'token', workload: 'etl' });
  await user.query('SET SESSION WORKLOAD TO etl');
  expect(sim.sessions[1].startup).toMatchObject({ auth_category: 'OAuth', workload: 'etl' });
  await expect(session(sim, { oauth_access_token: 'other' })).rejects.toMatchObject({ code: '28000' });
});

test('a session can move to a pool that exists', async () => {
  const { query, value } = await database('SET SESSION RESOURCE_POOL = "etl"', { resourcePools: ['etl'] });
  await expect(query('SET SESSION RESOURCE_POOL = other')).rejects.toMatchObject({ code: '42704' });
  expect(await value('SELECT resource_pool FROM v_monitor.current_session')).toBe('etl');
});

test('users can look up their own rights', async () => {
  const { sim } = await database("CREATE TABLE t (a INT); CREATE USER u IDENTIFIED BY 'p'; GRANT INSERT ON t TO u");
  const { rows } = await session(sim, { user: 'u', password: 'p' });
  const held = "SELECT HAS_TABLE_PRIVILEGE('public.t', 'INSERT'), HAS_TABLE_PRIVILEGE('u', 't', 'select')";
  expect(await rows(held)).toEqual([['t', 'f']]);
  expect(await rows('SELECT user_name, is_super_user FROM users')).toEqual([['u', 'f']]);
  expect(await rows("SELECT grantee, privileges_description FROM grants WHERE object_name = 't'")).toEqual([
    ['u', 'INSERT'],
  ]);
  expect(await rows("SELECT schema_owner FROM schemata WHERE schema_name = 'public'")).toEqual([['dbadmin']]);
});
