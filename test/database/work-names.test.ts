import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { refuseWorkNames } from '../../src/core/column-names.js';
import { useDuckdb } from '../support/databases.js';
import { cli, copied, exported, refused } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const duckdb = useDuckdb();
/** They name a table or a subquery, or the column of a rejects file, which is loaded again. */
const HARMLESS = /^bulkhaul_(rows|staged|reason)$/;

test("every name that a statement puts beside a row's own is known", () => {
  const files = readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const texts = files.map((name) => readFileSync(`src/${name}`, 'utf8'));
  const names = texts.flatMap((text) => text.match(/(?<= AS |name: ')bulkhaul_\w+/g) ?? []);
  expect(names).toContain('bulkhaul_place');
  for (const name of names.filter((each) => !HARMLESS.test(each)))
    expect(() => refuseWorkNames([{ name }]), name).toThrow('uses itself');
});

test('a column of such a name is refused for a table, and loads whole under another', async () => {
  const source = scratchFile('id,at,Bulkhaul_Place\n1,1,7\n1,2,8\n2,1,9\n');
  const options = { source, target: duckdb.url, into: fresh(), mode: 'merge', key: 'id', cursor: 'at' };
  expect(await refused(options)).toMatchObject({ code: 'column_refused', remedy: expect.stringContaining('--rename') });
  await copied({ ...options, rename: 'Bulkhaul_Place=place' });
  const sql = `SELECT id, place FROM ${options.into} ORDER BY 1`;
  expect(await exported({ source: duckdb.url, sql })).toBe('id,place\n1,8\n2,9\n');
  expect(await exported({ source })).toBe(readFileSync(source, 'utf8'));
});

test.each([
  ['ddl', 'id,bulkhaul_current\n1,2\n', '.csv', '--for duckdb --raw-table r --into t --key id'],
  ['copy', 'id,bulkhaul_row\n1,2\n', '.csv', `${scratchPath('.csv')} --derive twice=bulkhaul_row*2`],
  ['copy', '{"bulkhaul_file":2}\n', '.jsonl', `${scratchPath('.csv')} --audit`],
])('%s refuses %j where it would be taken for ours', async (command, content, ending, flags) => {
  const { stderr } = await cli([command, scratchFile(content, ending), ...flags.split(' ')]);
  expect(stderr).toContain('has a name that bulkhaul uses itself');
});
