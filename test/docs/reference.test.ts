import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { referencePages } from '../../scripts/reference.js';
import { COMMANDS } from '../../src/cli/commands.js';
import { ERROR_CODES } from '../../src/core/error-codes.js';
import { cli } from '../support/run.js';

/** The formatter lines the tables up. */
const unaligned = (text) => text.replace(/([ -])\1+/g, '$1');

test.each(Object.entries(referencePages()))('%s is what npm run reference writes', (path, text) => {
  expect(unaligned(readFileSync(path, 'utf8'))).toBe(unaligned(text));
});

test('every error code in the reference is one that the source raises', () => {
  const source = globSync('src/**/*.ts', { ignore: '**/error-codes.ts' }).map((file) => readFileSync(file, 'utf8'));
  const codes = Object.values(ERROR_CODES).flatMap(Object.keys);
  expect(codes.filter((code) => !source.some((text) => text.includes(`'${code}'`)))).toEqual([]);
});

test.each(Object.keys(COMMANDS))('the help of %s starts with an example, and groups its flags', async (name) => {
  const { stdout } = await cli([name, '--help']);
  expect(stdout).toMatch(new RegExp(`^Examples?:\\n  bulkhaul ${name}\\b`));
  expect(/^Options:\n(.*?)\n\n/ms.exec(stdout)[1]).toMatch(/^ +-h, --help +show this help$/);
});
