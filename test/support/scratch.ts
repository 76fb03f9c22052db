import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'bulkhaul-test-'));
process.env.BULKHAUL_STATE = join(folder, 'state');
const remove = () => rmSync(folder, { recursive: true, force: true });
afterAll(remove);
process.once('exit', remove);

let count = 0;

/** A name that nothing in this test file has had. */
export const fresh = (prefix = 't') => `${prefix}_${++count}`;

export function scratchPath(suffix = '') {
  // Unit tests share this module, whose first file has removed the folder.
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return join(folder, fresh('f') + suffix);
}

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
