import { afterEach, expect, test, vi } from 'vitest';
import { ddl } from '../../../src/app/ddl.js';
import { run } from '../../../src/app/index.js';
import { hideSecrets } from '../../../src/core/errors.js';
import { useSnowflake } from '../../support/databases.js';
import { copied, exported, refused } from '../../support/run.js';
import { fresh, scratchFile, scratchPath } from '../../support/scratch.js';
import { useAzure } from '../../support/stores.js';

const snowflake = useSnowflake({ warehouses: ['WH', 'BIG'] });
const azure = useAzure();

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test('the example takes three nights from Azure, with files corrected on the second, on its own warehouse', async () => {
  const lake = azure.folder();
  vi.stubEnv('LAKE', lake.slice(0, -1));
  vi.stubEnv('SNOWFLAKE_URL', snowflake.url);
  vi.stubEnv('LOAD_WAREHOUSE', 'BIG');
  const put = (name, rows) => azure.put(`${lake}sales/2026/${name}.csv`, `Order No.;Montant (€);Vendu le\n${rows}`);
  async function night(day) {
    // It is already the next day in UTC.
    vi.useFakeTimers({ toFake: ['Date'], now: new Date(`${day}T23:00-05:00`), shouldAdvanceTime: true });
    const { error, tables } = await run({ file: 'examples/lake-to-snowflake.yaml' });
    expect(error).toBeNull();
    return tables.map(({ rowsLoaded }) => rowsLoaded);
  }
  const earlier = snowflake.simulator.sessions.length;

  await put('02/27/sales_1', '1;1,25;01/02/2026\n2;2,75;02/02/2026\n3;3;03/02/2026\n');
  await put('02/28/sales_1', '3;9;09/02/2026\n4;4;04/02/2026\n');
  await put('02/28/sales_2', '1;9;09/02/2026\n');
  expect(await night('2026-02-28')).toEqual([6, 4]);
  await put('02/28/sales_1', '4;40;04/02/2026\n');
  await put('02/28/sales_2', '');
  await put('03/01/sales_1', '2;;\n');
  await put('03/02/sales_1', '5;5,5;02/03/2026\n');
  expect(await night('2026-03-01')).toEqual([2, 4]);
  expect(await night('2026-03-02')).toEqual([1, 1]);

  const sessions = snowflake.simulator.sessions.slice(earlier);
  expect([...new Set(sessions.map(({ warehouse }) => warehouse))]).toEqual(['BIG']);
  expect((await exported({ source: snowflake.url, sql: 'SELECT * FROM ods.sales ORDER BY 1' })).split('\n')).toEqual([
    'ORDER_NO,MONTANT,VENDU_LE',
    '1,1.250000,2026-02-01',
    '2,,',
    '3,3.000000,2026-02-03',
    '4,40.000000,2026-02-04',
    '5,5.500000,2026-03-02',
    '',
  ]);
});

test('ddl prints tables that copy loads, and a MERGE that agrees with it', async () => {
  const source = scratchFile(
    'Order No.,Qté,Qté,Sold on,Select\n1,2.5,a,2026-01-31,true\n1,3.5,b,,false\n2,,"",2026-02-01,\n',
  );
  const [rawTable, into] = [snowflake.qualify(fresh()), snowflake.qualify(fresh())];
  const options = { source, rawTable, into, key: 'Order No.' };
  const [raw, typed, merge] = (await ddl({ ...options, for: 'snowflake' }, new AbortController().signal)).statements;
  await snowflake.sql(raw, typed);
  await copied({ ...options, target: snowflake.url });
  const rows = () => exported({ source: snowflake.url, sql: `SELECT * FROM ${into} ORDER BY 1`, outHeader: false });
  const expected = '1,3.500000,b,,false\n2,,"",2026-02-01,\n';
  expect(await rows()).toBe(expected);
  await snowflake.sql(`DELETE FROM ${into}`, merge, merge);
  expect(await rows()).toBe(expected);
});

test("Snowflake's options are refused where they would do nothing", async () => {
  const files = { source: scratchFile('a\n1\n'), target: scratchPath('.csv') };
  expect((await refused({ ...files, warehouse: 'BIG' })).message).toContain('--warehouse has no effect');
  expect((await refused({ ...files, snowflakeStage: 's' })).message).toContain('--snowflake-stage has no effect');
  for (const key of ['warehouse', 'snowflake_stage']) {
    const file = scratchFile(JSON.stringify({ defaults: { [key]: 'x' }, tables: { t: files } }), '.yaml');
    expect((await run({ file })).error.message).toContain('has no effect');
  }
  expect(await exported({ source: snowflake.url, sql: 'SELECT 1 AS a', warehouse: 'BIG' })).toBe('A\n1\n');
});

test('exec runs on its own warehouse', async () => {
  const tables = { a: { target: snowflake.url, exec: 'SELECT 41 + 1', warehouse: 'BIG' } };
  expect((await run({ file: scratchFile(JSON.stringify({ tables }), '.yaml') })).error).toBeNull();
  const ran = snowflake.simulator.sessions.find(({ statements }) => JSON.stringify(statements).includes('41 + 1'));
  expect(ran.warehouse).toBe('BIG');
});

test.each(['private_key_file_pwd', 'passcode', 'oauth_client_secret'])('%s is hidden', (setting) => {
  expect(hideSecrets(`snowflake://u@a/DB?${setting}=hush`)).toBe(`snowflake://u@a/DB?${setting}=***`);
});

test.each(['id,v', 'id'])('a late file of %s loses to the newer day in a merge', async (columns) => {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date('2026-03-02T12:00Z'), shouldAdvanceTime: true });
  const [lake, into] = [azure.folder(), snowflake.qualify(fresh())];
  const window = { source: `${lake}{yyyy}-{MM}-{dd}.csv`, filesDays: 3, timezone: 'UTC' };
  const job = { ...window, target: snowflake.url, into, columns, mode: 'merge', key: 'id' };
  await azure.put(`${lake}2026-03-02.csv`, 'id,v\n1,new\n');
  await copied(job);
  await azure.put(`${lake}2026-03-01.csv`, 'id,v\n1,late\n2,late\n');
  await copied(job);
  const rows = await exported({ source: snowflake.url, sql: `SELECT * FROM ${into} ORDER BY 1` });
  expect(rows).toBe(columns === 'id' ? 'ID\n1\n2\n' : 'ID,V\n1,new\n2,late\n');
});
