import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'bulkhaul-test-'));
process.env.BULKHAUL_STATE = join(folder, 'state');
afterAll(() => rmSync(folder, { recursive: true, force: true }));

let count = 0;

/** A name that nothing in this test file has had. */
export const fresh = (prefix = 't') => `${prefix}_${++count}`;

export const scratchPath = (suffix = '') => join(folder, fresh('f') + suffix);

export function scratchFile(content: string | Buffer, suffix = '.csv') {
  const path = scratchPath(suffix);
  writeFileSync(path, content);
  return path;
}

/** Public data lies beside the checkout. Undefined, with a notice, where it is absent. */
export function sharedData(name: string) {
  const path = fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
  if (existsSync(path)) return path;
  console.warn(`Skipping the tests that need ../shared/data/${name}`);
}
