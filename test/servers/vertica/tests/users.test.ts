import { expect, test } from 'vitest';
import { database, session, simulator } from './harness.js';

const DENIED = { code: '42501' };
const LOGIN = { user: 'u', password: 'pw' };

async function withUser(grants = '') {
  const admin = await database(`CREATE SCHEMA s; CREATE TABLE s.t (a INT); CREATE VIEW s.v AS SELECT a FROM s.t;
    CREATE USER u IDENTIFIED BY 'pw'; ${grants}`);
  return { admin, user: await session(admin.sim, LOGIN) };
}

test.each([undefined, 'secret'])(
  'a user logs in until dropped, when the superuser has password %s',
  async (password) => {
    const sim = await simulator({ password });
    const admin = await session(sim, { password });
    await admin.query("CREATE USER u IDENTIFIED BY 'pw'; GRANT CREATE ON SCHEMA public TO u");
    await expect(session(sim, { user: 'u', password: 'wrong' })).rejects.toMatchObject({ code: '28000' });
    const user = await session(sim, LOGIN);
    await user.query('CREATE TABLE mine (a INT)');
    expect(await user.rows('SELECT owner_name, CURRENT_USER FROM tables')).toEqual([['u', 'u']]);
    await expect(admin.query('DROP USER u')).rejects.toMatchObject({ code: '2BV01' });
    await admin.query('DROP USER u CASCADE; DROP USER IF EXISTS u');
    expect(await admin.rows('SELECT 1 FROM tables')).toEqual([]);
    if (password) await expect(session(sim, LOGIN)).rejects.toMatchObject({ code: '28000' });
  },
);

test.each([
  ['SELECT * FROM s.t', ['SELECT ON s.t']],
  ['SELECT * FROM s.v', ['SELECT ON s.v']],
  ['INSERT INTO s.t VALUES (1)', ['INSERT ON TABLE s.t']],
  ['UPDATE s.t SET a = 1', ['UPDATE ON s.t']],
  ['UPDATE s.t SET a = a + 1', ['UPDATE ON s.t', 'SELECT ON s.t']],
  ['UPDATE s.t SET a = 1 WHERE a = 2', ['UPDATE ON s.t', 'SELECT ON s.t']],
  ['DELETE FROM s.t', ['DELETE ON s.t']],
  ['DELETE FROM s.t WHERE a = 2', ['DELETE ON s.t', 'SELECT ON s.t']],
  ['LOCK TABLE s.t IN EXCLUSIVE MODE', ['DELETE ON s.t']],
])('%s needs %j and USAGE', async (sql, rights) => {
  const all = [...rights, 'USAGE ON SCHEMA s'];
  const { admin, user } = await withUser(all.map((right) => `GRANT ${right} TO u`).join(';'));
  for (const right of all) {
    await admin.query(`REVOKE ${right} FROM u`);
    await expect(user.query(sql)).rejects.toMatchObject(DENIED);
    await admin.query(`GRANT ${right} TO u`);
  }
  await user.query(sql);
});

test('COPY needs INSERT, and CREATE TABLE needs CREATE', async () => {
  const { admin, user } = await withUser('GRANT USAGE ON SCHEMA s TO u');
  await expect(user.copy('COPY s.t FROM LOCAL STDIN', '1\n')).rejects.toMatchObject(DENIED);
  await expect(user.query('CREATE TABLE s.mine (a INT)')).rejects.toMatchObject(DENIED);
  await admin.query('GRANT INSERT ON s.t TO PUBLIC; GRANT CREATE ON SCHEMA s TO u');
  expect(await user.copy('COPY s.t FROM LOCAL STDIN', '1\n')).toBe(1);
  await user.query(
    'CREATE TABLE s.mine (a INT); TRUNCATE TABLE s.mine; ALTER TABLE s.mine RENAME TO m; DROP TABLE s.m',
  );
});

test('no grant stands in for the owner or the superuser', async () => {
  const { user } = await withUser('GRANT ALL ON SCHEMA s TO u; GRANT ALL PRIVILEGES ON s.t, s.v TO u');
  for (const sql of [
    'ALTER TABLE s.t ADD COLUMN b INT',
    'ALTER TABLE s.t RENAME TO x',
    'DROP TABLE IF EXISTS s.t',
    'DROP VIEW s.v',
    'CREATE OR REPLACE VIEW s.v AS SELECT 1 AS a',
    'CREATE TABLE s.twin LIKE s.t',
    'GRANT SELECT ON s.t TO PUBLIC',
    'CREATE SCHEMA other',
    'DROP SCHEMA s CASCADE',
    'CREATE USER w',
    'DROP USER u',
  ])
    await expect(user.query(sql), sql).rejects.toMatchObject(DENIED);
});

test('the catalogue shows only what the user has some right on', async () => {
  const { admin, user } = await withUser();
  const seen = `SELECT table_name FROM columns UNION ALL SELECT table_name FROM views
    UNION ALL SELECT schema_name FROM schemata WHERE NOT is_system_schema ORDER BY 1`;
  expect(await user.column(seen)).toEqual(['public']);
  await admin.query('GRANT USAGE ON SCHEMA s TO u; GRANT INSERT ON s.t TO u');
  expect(await user.column(seen)).toEqual(['public', 's', 't']);
});
