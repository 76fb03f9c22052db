import { afterAll, beforeAll, expect, test } from 'vitest';
import { Catalogue, listTables } from '../../../src/connectors/snowflake/catalogue.js';
import { openDatabase } from '../../../src/connectors/snowflake/database.js';
import { findTable } from '../../../src/database/catalogue.js';
import { parseAddress } from '../../../src/spi/registry.js';
import { useSnowflake } from '../../support/databases.js';
import { refused } from '../../support/run.js';
import { scratchPath } from '../../support/scratch.js';

const snowflake = useSnowflake();
const { schema } = snowflake;
const NAMES = ['A_B', 'AXB', 'a_b', 'A%', 'A\\B', 'A\\', "O'É", 'Mixed'];
let database, session;

beforeAll(async () => {
  await snowflake.sql(...NAMES.map((name, at) => `CREATE TABLE "${name}" (c${at} INT)`));
  database = openDatabase(parseAddress(snowflake.url, 'target'), { shown: '', side: 'target', timeoutMs: 60_000 }, {});
  session = await database.connect();
});
afterAll(() => database.close());

const found = async (name, lenient = false, place = schema) =>
  (await findTable(database, session, { schema: place, name }, lenient))?.columns[0].name;

test('a name finds its own table, whatever LIKE makes of it', async () => {
  for (const [at, name] of NAMES.entries()) expect(await found(name)).toBe(`C${at}`);
  for (const name of ['A__', '%', 'mixed']) expect(await found(name)).toBeUndefined();
  expect([await found('axb', false, schema.toLowerCase()), await found('mixed', true)]).toEqual(['C1', 'C7']);
  expect(await found('AXB', false, `${schema.slice(0, -1)}_`)).toBeUndefined();
  expect(await database.tablesLike(session, schema, 'A_')).toEqual(['A_B']);
  expect(await database.tablesLike(session, 'ABSENT', 'A')).toEqual([]);
});

test("a table's id is spelled as earlier logs have it", async () => {
  const logged = await snowflake.value(`SELECT TO_VARCHAR(CONVERT_TIMEZONE('UTC', created), 'YYYY-MM-DD HH24:MI:SS.FF9')
    FROM information_schema.tables WHERE table_schema = '${schema}' AND table_name = 'a_b'`);
  expect(await database.tableId(session, { schema, name: 'a_b' })).toBe(logged);
});

// The simulator has neither these nor ten thousand tables, so the answers are written after the vendor's pages.
const answering = (answer) => ({ records: async (sql) => (/SCHEMAS/.test(sql) ? [{ name: 'S' }] : answer(sql)) });

test.each([
  [/^SHOW TERSE VIEWS/, { name: 'V' }],
  [/^SHOW TABLES/, { name: 'V', is_external: 'Y' }],
])('what %s gives as %j can only be read', async (command, listed) => {
  const column = { name: 'C', type: 'NUMBER(5,2)', kind: 'VIRTUAL', 'null?': 'Y' };
  const server = answering((sql) => (command.test(sql) ? [listed] : /^DESCRIBE/.test(sql) ? [column] : []));
  const tables = await new Catalogue().findTables(server, 'V', 'S', 'S');
  expect(tables).toMatchObject([{ isView: true, columns: [{ declared: 'NUMBER(5,2)', fill: 'computed' }] }]);
});

test('a pattern sees more tables than one SHOW gives', async () => {
  const names = Array.from({ length: 10_001 }, (_, at) => `T${100_000 + at}`);
  const server = answering((sql) => {
    const [, limit, from = ''] = /LIMIT (\d+)(?: FROM '(.*)')?$/.exec(sql);
    return names.flatMap((name) => (name > from ? { name } : [])).slice(0, Number(limit));
  });
  expect((await listTables(server, () => true)).map(({ name }) => name)).toEqual(names);
});

test('a table of another schema is suggested', async () => {
  const error = await refused({ source: snowflake.url, table: 'axb', target: scratchPath('.csv') });
  expect(error.message).toContain(`Try ${schema}.AXB`);
});
