import { mkdir, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf, usageError } from '../core/errors.js';
import type { Plan } from '../core/plan.js';

function defaultStateFolder(): string {
  const { BULKHAUL_STATE, XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  return BULKHAUL_STATE || join(XDG_STATE_HOME || LOCALAPPDATA || join(homedir(), '.local', 'state'), 'bulkhaul');
}

export async function savePlan(plan: Plan, stateFolder = defaultStateFolder()): Promise<void> {
  const folder = join(stateFolder, 'plans');
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(join(folder, `${plan.run}.json`), `${JSON.stringify(plan, null, 2)}\n`);
  } catch (error) {
    throw usageError(`Cannot save the plan: ${messageOf(error)}`, 'Name a folder that can be written with --state');
  }
}
