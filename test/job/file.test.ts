// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a job file's variables
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { run } from '../../src/app/index.js';
import { isSafeTemplate } from '../../src/core/variables.js';
import { readJobFile } from '../../src/job/file.js';
import { optionKeys } from '../../src/job/keys.js';
import { substituteAddress } from '../../src/spi/registry.js';
import { scratchFile } from '../support/scratch.js';

afterEach(() => vi.unstubAllEnvs());

/** Nothing listens on port 1, so a job that connected would fail otherwise. */
const HEAD = 'source: postgres://u@127.0.0.1:1/a\ntarget: postgres://u@127.0.0.1:1/b\n';
const job = (text) => scratchFile(text, '.yaml');

test.each([
  ['tabels: {}', /line 3: "tabels" is not a key here. The nearest is tables/],
  ['defaults:\n  mode: replace\n  max-rejects: 1\ntables: {a: {table: a}}', /line 5: .*nearest is max_rejects/],
  ['tables:\n  a:\n    table: a\n    splitBy: id', /line 6: .*nearest is split_by/],
  ['tables:\n  a:\n    table: a\n    mode: upsert', /line 6: a: mode must be one of/],
  ['defaults:\n  parallel: many\ntables: {a: {table: a}}', /line 4: a: parallel must be a whole number/],
  ['tables:\n  a:\n    table: a\n    mode: merge', /line 6: a: mode merge needs a key. Name its columns with key/],
  ['tables:\n  a:\n    table: a\n    verify: perhaps', /line 6: verify must be true or false/],
  ['tables:\n  a:\n    table: a\n    where: ${NO_SUCH_VARIABLE}', /line 6: .*NO_SUCH_VARIABLE is not set/],
  ['tables:\n  a:\n    table: a\n    target: ftp://x/y', /line 6: .*unknown scheme/],
  ['tables:\n  orders: {table: a}\n  b:\n    table: b\n    after: order', /line 7: .*nearest is orders/],
  ['tables:\n  a: {table: a, after: b}\n  b: {table: b, after: a}', /line 5: .*circle: a, b, a/],
  ['tables:\n  a: {table: a}\n  a: {table: b}', /line 5: .*unique/],
  ['tables:\n  a: {table: a, into: t}\n  b: {table: b, into: t}', /line 5: b: a loads the same place/],
  ['tables:\n  a: {table: s.*, into: t}', /line 4: .*Put \{table\} in into/],
  ['tables:\n  a: {exec: x, mode: replace}', /line 4: "mode" is not a key here/],
  ['tables:\n  a:\n\ttable: a', /line 5: .*Indent with spaces/],
  ['tables:\n  a:\n    table: "a\n    mode: replace\n    parallel: 1\n', /line 5: the " is not closed/],
  ["tables:\n  a:\n    table: 'a\n    where: x = 'y'\n    parallel: 1\n", /line 5: /],
  ['tables:\n  a: {table: "a}\n  b: {table: b}\n', /line 4: the " is not closed/],
  ['tables:\n  a: {table: a\n\n  b: {table: b}\n', /line 4: the \{ is not closed/],
  ['tables:\n  a:\n    where: "x =\n      1"\n\ttable: a', /line 7: .*Indent with spaces/],
  ['```\ntables: {a: {table: a}}', /line 3: .*Markdown/],
  ['tables:\n\u00a0\u00a0a: {table: a}', /line 4: .*no-break space/],
  ['tables:\n  a:\n    table:\u00a0a', /Line 5 has a no-break space/],
  ['tables:\r  a:\r    table: a\r    mode: upsert', /line 6: a: mode must be one of/],
  ['tables:\n  a:\n    table: a\n    into: dw..a', /line 6: .*into is not a table's name/],
  ['tables: [a]', /line 3: tables must be a mapping/],
  ['schedule: {cron: "0 2 * *"}\ntables: {a: {table: a}}', /line 3/],
  ['schedule: {cron: "0 2 30 2 *"}\ntables: {a: {table: a}}', /line 3: .*matches no future date/],
  ['schedule:\n  cron: 0 2 * * *\n  timezone: Paris\ntables: {a: {table: a}}', /line 5: Paris is not a time zone/],
  ['on_failure: page-me\ntables: {a: {table: a}}', /line 3: .*http/],
  ['', /no tables/],
])('%j is refused with its line, before anything connects', async (text, message) => {
  expect((await run({ file: job(HEAD + text) })).error).toMatchObject({
    side: 'usage',
    message: expect.stringMatching(message),
  });
});

test('values keep their spelling, through a byte-order mark, CRLF and anchors', () => {
  vi.stubEnv('DAY', '2026-01-31');
  const text = `\uFEFFx-csv: &csv { null: NULL, no_header: yes }
source: in/a.csv
target: duckdb:dw.db
tables:
  a:
    <<: *csv
    unknown_member: { id: 007, big: 12345678901234567890, rate: 1.10, note: ~ }
    rename: { a b: c }
    where: day = '\${DAY}' AND t <> '$\${DAY}'
  off: { enabled: false, source: "\${NO_SUCH_VARIABLE}" }
`;
  const path = job(text.replaceAll('\n', '\r\n'));
  expect(readJobFile(path).entries[0].options).toEqual({
    source: `${dirname(path)}/in/a.csv`,
    target: `duckdb:${dirname(path)}/dw.db`,
    null: 'NULL',
    header: false,
    unknownMember: { id: '007', big: '12345678901234567890', rate: '1.10', note: null },
    rename: ['"a b"=c'],
    where: "day = '2026-01-31' AND t <> '${DAY}'",
  });
});

test("a variable in a URL's login may hold any character", () => {
  vi.stubEnv('PW', 'a@b/c%');
  vi.stubEnv('HOST', 'db:5');
  expect(substituteAddress('postgres://u:${PW}@${HOST}/d?options=${PW}')).toBe(
    'postgres://u:a%40b%2Fc%25@db:5/d?options=a%40b%2Fc%25',
  );
  const templates = [
    '${URL}',
    'postgres://u:${PW}@h/d',
    'postgres://u:typed@${HOST}/d',
    'vertica://${HOST}/d?oauth_access_token=typed',
  ];
  expect(templates.map(isSafeTemplate)).toEqual([true, true, false, false]);
});

test.each([
  ['tables: { a: { table: a, queue: x } }', /"queue" is not a key here. Put it at the top level/],
  ['tables: { a: { table: a, dry_run: true } }', /"dry_run" is not a key here. Give it as a flag of bulkhaul run/],
  ['mode: replace\ntables: { a: { table: a } }', /"mode" is not a key here. Put it under defaults/],
])('a key in the wrong place is told where it belongs: %j', async (text, message) => {
  const { error } = await run({ file: scratchFile(`source: duckdb:a.db\ntarget: duckdb:b.db\n${text}\n`, '.yaml') });
  expect(error.message).toMatch(message);
});

test('job.schema.json has every key: npm run reference writes it', () => {
  const { properties } = JSON.parse(readFileSync('job.schema.json', 'utf8'));
  expect(Object.keys(properties.defaults.properties)).toEqual([...optionKeys().keys()]);
});
