import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { expect, test } from 'vitest';

const ROWS = [
  ['cli'],
  ['service'],
  ['app'],
  ['engine'],
  ['job', 'state', 'verify', 'doctor'],
  ['modes', 'transforms', 'formats', 'executors'],
  ['connectors'],
  ['database'],
  ['files'],
  ['values'],
  ['csv'],
  ['kernels'],
  ['spi'],
  ['core'],
];
const IMPLEMENTATIONS = /^(connectors|modes|transforms|formats|executors)\//;

const files = readdirSync('src', { recursive: true }).filter((path) => path.endsWith('.ts'));
const textOf = (file) => readFileSync(`src/${file}`, 'utf8');
const folderOf = (path) => /^((connectors|formats)\/)?[^/]+/.exec(path)[0];
const rowOf = (path) => ROWS.findIndex((row) => row.includes(path.split('/')[0]));
const importsOf = (file) =>
  [...textOf(file).matchAll(/(?:from |import |import\()'(\.[^']+)\.js'/g)].map(([, path]) =>
    join(dirname(file), `${path}.ts`),
  );
const imports = files.flatMap((file) => importsOf(file).map((to) => [file, to]));

test('a folder imports only from the rows below its own', () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(files.filter((file) => rowOf(file) < 0)).toEqual([]);
  expect(imports.filter(([from, to]) => folderOf(from) !== folderOf(to) && rowOf(to) <= rowOf(from))).toEqual([]);
});

test('the engine imports nothing that implements a role', () => {
  expect(
    imports.filter(([from, to]) => /^(engine|job|state|verify|doctor)\//.test(from) && IMPLEMENTATIONS.test(to)),
  ).toEqual([]);
});

test('no file imports itself through others, not even for a type', () => {
  const [circles, cleared] = [[], new Set()];
  function visit(file, trail) {
    if (trail.includes(file)) return circles.push(trail.slice(trail.indexOf(file)).join(' > '));
    if (cleared.has(file)) return;
    for (const next of importsOf(file)) visit(next, [...trail, file]);
    cleared.add(file);
  }
  for (const file of files) visit(file, []);
  expect(circles).toEqual([]);
});

test('the engine names no vendor, and the code that connectors share does so only in comments', () => {
  const VENDOR = /vertica|postgres|mysql|mariadb|snowflake|duckdb/i;
  const codeOf = (file) => textOf(file).replace(/^\s*(\/\/|\/?\*).*/gm, '');
  const engine = files.filter((file) => /^(engine|spi|modes|transforms|executors)\//.test(file));
  const shared = files.filter(
    (file) =>
      !/^(connectors\/|formats\/|database\/wire\/|cli\/(commands|flags)|app\/registry|core\/error-codes)/.test(file),
  );
  expect(engine.filter((file) => VENDOR.test(textOf(file)))).toEqual([]);
  expect(shared.filter((file) => VENDOR.test(codeOf(file)))).toEqual([]);
});

test('only its own file tests the name of a mode', () => {
  const TESTS_A_MODE = /\bmode(\.name)?( [!=]== |\.startsWith\()'(create|append|replace|merge|update|delete)/;
  // A raw table is a load of two steps, each in a given mode.
  expect(files.filter((file) => TESTS_A_MODE.test(textOf(file)))).toEqual(['formats/csv/options.ts']);
});

test('a type has one name, and a name one type', () => {
  const names = files.flatMap((file) =>
    [...textOf(file).matchAll(/^(?:export )?(?:interface|type|class) (\w+)/gm)].map(([, name]) => name),
  );
  expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
});

test('the product knows of no simulator', () => {
  expect(files.filter((file) => /simulator/i.test(textOf(file)))).toEqual([]);
});
