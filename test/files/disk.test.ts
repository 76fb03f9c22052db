import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { claimPlace } from '../../src/files/disk.js';
import { scratchFile, scratchPath } from '../support/scratch.js';

vi.mock('node:fs/promises', async (original) => ({
  ...(await original()),
  link: () => Promise.reject(Object.assign(new Error('no links here'), { code: 'EPERM' })),
}));

test('on a file system without links, a place that is taken keeps its file', async () => {
  const place = scratchPath('.csv');
  expect(await claimPlace(scratchFile('first'), place)).toBe(true);
  expect(await claimPlace(scratchFile('second'), place)).toBe(false);
  expect(readFileSync(place, 'utf8')).toBe('first');
});
