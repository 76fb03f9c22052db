import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { QUIRKS } from '../index.js';
import { cells, database, rawSession, session } from './harness.js';

const SETUP = `CREATE TABLE t (s VARCHAR(3), b VARBINARY(3)); CREATE TABLE k (a INT PRIMARY KEY ENABLED);
  INSERT INTO k VALUES (1); COMMIT; INSERT INTO k VALUES (2); COMMIT`;
const orCode = (promise) => promise.catch(({ code }) => code);

const loading =
  (options, data, read = 'SELECT MAX(s) FROM t') =>
  async (db) => {
    await db.copy(`COPY t (s, b FORMAT 'hex') FROM LOCAL STDIN ${options}`, data);
    return (await db.query(`ROLLBACK; ${read}`))[1].rows[0][0];
  };
const reading = (sql) => async (db) => [await db.query(sql)].flat().at(-1).rows[0][0];

/** A probe, its usual answer, and its answer under the quirk. */
const PROBES = {
  'quoted-empty-is-null': [loading(`ENCLOSED '"'`, '""|'), '', null],
  'empty-hex-is-null': [loading('', '|0x', 'SELECT COUNT(b) FROM t'), '1', '0'],
  'csv-keeps-empty-string': [
    async (db) => {
      await db.copy('COPY t FROM LOCAL STDIN PARSER FCSVPARSER()', 's,b\n"",\n');
      return db.value('SELECT s FROM t');
    },
    null,
    '',
  ],
  'cuts-despite-enforcelength': [loading('ENFORCELENGTH', 'abcd|'), null, 'abc'],
  'skips-despite-abort-on-error': [loading('ABORT ON ERROR', 'a|\nb'), '22V04', 'a'],
  'commits-despite-no-commit': [loading('NO COMMIT', 'a|'), null, 'a'],
  'trims-enclosed-whitespace': [loading(`ENCLOSED '"'`, '" a "|'), ' a ', 'a'],
  'float-binary-rounded': [
    async ({ sim }) => {
      const raw = await rawSession(sim, { binary_data_protocol: '1' });
      return cells((await raw.query('SELECT 0.1::FLOAT + 0.2::FLOAT'))[1])[0].readDoubleBE();
    },
    0.1 + 0.2,
    0.3,
  ],
  'hash-can-be-negative': [reading('SELECT LEAST(HASH(1), HASH(2), HASH(3), HASH(4), HASH(5)) < 0'), 'f', 't'],
  'epoch-ignored-in-subquery': [reading('AT EPOCH 1 SELECT COUNT(*) FROM (SELECT a FROM k) x'), '1', '2'],
  'epoch-ignored-in-create-as': [
    reading('CREATE TABLE c AS AT EPOCH 1 SELECT a FROM k; SELECT COUNT(*) FROM c'),
    '1',
    '2',
  ],
  'epoch-of-statement': [
    async (db) => {
      await db.query('INSERT INTO k VALUES (3)');
      await (await session(db.sim)).query('INSERT INTO t VALUES (NULL, NULL); COMMIT');
      return reading('COMMIT; SELECT epoch FROM k WHERE a = 3')(db);
    },
    '4',
    '3',
  ],
  'locale-stays-in-transaction': [
    async (db) => (await db.query("BEGIN; SET LOCALE TO 'LEN'; SHOW LOCALE")).at(-1).rows[0][1],
    'LEN (LEN)',
    'en_US@collation=binary (LEN_KBINARY)',
  ],
  'rename-changes-table-id': [
    reading(`CREATE TABLE ids AS SELECT table_id FROM tables; ALTER TABLE k RENAME TO j;
      SELECT COUNT(*) FROM ids JOIN tables USING (table_id)`),
    '2',
    '1',
  ],
  'keys-not-enforced': [reading('INSERT INTO k VALUES (1)'), '23505', '1'],
  'null-safe-equals-not-correlated': [
    reading(`INSERT INTO t VALUES (NULL, NULL);
      SELECT COUNT(*) FROM t WHERE s <=> NULL AND EXISTS (SELECT 1 FROM t u WHERE u.s <=> t.s)`),
    '1',
    '0',
  ],
  'policies-not-exported': [
    async (db) => {
      await db.query('CREATE ACCESS POLICY ON k FOR ROWS WHERE a = 1 ENABLE');
      return /ACCESS POLICY/.test(await db.value("SELECT EXPORT_TABLES('', 'k')"));
    },
    true,
    false,
  ],
  'first-loads-collide': [
    async (db) => {
      await db.query("INSERT INTO t VALUES ('a', NULL)");
      return (await session(db.sim)).value("INSERT INTO t VALUES ('b', NULL)");
    },
    '1',
    '55V03',
  ],
  'key-projection-blocks-drop': [reading('DROP TABLE k; SELECT 1'), '1', '2BV01'],
  'hand-over-stays-open': [
    reading(
      "CREATE TABLE u (a INT) ORDER BY a; INSERT INTO u VALUES (1); CREATE TABLE v LIKE u INCLUDING PROJECTIONS; SELECT COPY_TABLE('u', 'v'); ROLLBACK; SELECT COUNT(*) FROM v",
    ),
    '1',
    '0',
  ],
  'key-update-refused': [reading('UPDATE k SET a = 3 WHERE a = 1'), '1', '0A000'],
  'many-rows-refused': [reading('INSERT INTO k VALUES (3), (4), (5)'), '3', '54001'],
  'epoch-refused-within': [reading('INSERT INTO t (s) AT EPOCH 1 SELECT a FROM k'), '1', '42601'],
  'load-keyword-refused': [loading('DIRECT', 'a|'), 'a', '42601'],
  'gzip-unsupported': [loading('GZIP', gzipSync('a|')), 'a', '0A000'],
};

/** A quirk that refuses the statement on which another acts. */
const EXCLUDES = { 'epoch-ignored-in-create-as': 'epoch-refused-within' };

test.each(QUIRKS)('%s changes its answer', async (quirk) => {
  const [probe, usual, changed] = PROBES[quirk];
  const others = QUIRKS.filter((other) => other !== quirk && other !== EXCLUDES[quirk]);
  expect(await orCode(probe(await database(SETUP, { quirks: others })))).toBe(usual);
  expect(await orCode(probe(await database(SETUP, { quirks: [quirk] })))).toBe(changed);
});
