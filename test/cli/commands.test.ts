// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are bulkhaul's own variables
import { expect, test } from 'vitest';
import { cli } from '../support/run.js';
import { scratchFile, scratchPath } from '../support/scratch.js';

const file = scratchFile('id\n1\n2\n');

test.each([
  [['verify', '${FILE}', '${FILE}'], 'equal, 2 rows'],
  [['ddl', '${FILE}', '--for', 'postgres'], '"id" bigint'],
])('%j fills in a variable, as copy does', async (args, shown) => {
  expect(await cli(args, { env: { FILE: file } })).toMatchObject({ code: 0, stdout: expect.stringContaining(shown) });
});

test('runs counts the rows that a failed run did publish', async () => {
  const entries = `good: { source: ${file}, target: ${scratchPath('.csv')} }, bad: { source: gone.csv, target: out.csv }`;
  const state = ['--state', scratchPath()];
  await cli(['run', scratchFile(`tables: { ${entries} }`, '.yaml'), ...state]);
  expect((await cli(['runs', ...state])).stdout).toMatch(/ failed +2 /);
});
