import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { expect, test } from 'vitest';

const ROWS = [
  ['cli'],
  ['service'],
  ['app'],
  ['run', 'job', 'state', 'queue', 'connectors'],
  ['doctor'],
  ['tables'],
  ['plan', 'verify'],
  ['statements', 'segments', 'values'],
  ['csv', 'stores'],
  ['core'],
];

const files = readdirSync('src', { recursive: true }).filter((path) => path.endsWith('.ts'));
const folderOf = (path) => /^(connectors\/)?[^/]+/.exec(path)[0];
const rowOf = (path) => ROWS.findIndex((row) => row.includes(path.split('/')[0]));

test('a folder imports only from the rows below its own', () => {
  const imports = files.flatMap((file) =>
    [...readFileSync(`src/${file}`, 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)].map(([, path]) => [
      file,
      join(dirname(file), path),
    ]),
  );
  expect(imports.length).toBeGreaterThan(100);
  expect(files.filter((file) => rowOf(file) < 0)).toEqual([]);
  expect(imports.filter(([from, to]) => folderOf(from) !== folderOf(to) && rowOf(to) <= rowOf(from))).toEqual([]);
});

test('the product knows of no simulator', () => {
  expect(files.filter((file) => /simulator/i.test(readFileSync(`src/${file}`, 'utf8')))).toEqual([]);
});
