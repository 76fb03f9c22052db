import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { createTable, usePostgres, useVertica } from '../../support/databases.js';
import { BIN } from '../../support/run.js';
import { scratchPath } from '../../support/scratch.js';

const [shop, dw, dr] = [usePostgres(), useVertica({ database: 'dw' }), useVertica({ database: 'dr' })];

test('every command of docs/talend.md works', async () => {
  const rows = ["1, 'north', 1.5", "2, 'north', -1", '3, NULL, 4'];
  await createTable(shop, 'orders', 'id INT, region VARCHAR(10), amount NUMERIC(8,2)', rows);
  const cwd = scratchPath();
  mkdirSync(cwd);
  writeFileSync(`${cwd}/events.jsonl`, '{"kind": "click"}\n');
  const page = readFileSync(new URL('../../../docs/talend.md', import.meta.url), 'utf8');
  const commands = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
  const script = `set -e; bulkhaul() { "$NODE" "$BIN" "$@"; }\n${commands}`;
  const env = { ...process.env, NODE: process.execPath, BIN, SHOP: shop.url, DW: dw.url, DR: dr.url };

  const { stdout } = await promisify(execFile)('bash', ['-c', script], { cwd, env });
  expect(stdout).toContain('north,0.50\n');
  expect(readFileSync(`${cwd}/north.csv`, 'utf8')).toBe('id,region,amount\n1,north,1.50\n');
  expect(await dr.sql('SELECT id FROM dw.orders ORDER BY id')).toEqual([['1'], ['3']]);
  expect(await dw.sql('SELECT region FROM dw.orders ORDER BY id')).toEqual([['north'], ['north'], ['unknown']]);
  expect(await dw.sql('SELECT kind FROM dw.events_view')).toEqual([['click']]);
});
