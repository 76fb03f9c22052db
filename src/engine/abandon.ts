import { codeOf, messageOf, targetError } from '../core/errors.js';
import { escapeBraces } from '../core/variables.js';
import { type Address, identityOf } from '../spi/address.js';
import { parseOptions } from '../spi/parse-options.js';
import type { Plan } from '../spi/plan.js';
import type { TableRecord } from '../state/history.js';
import { leftStaged } from './execute.js';
import { openTarget } from './open.js';
import { Rejects } from './rejects.js';
import { optionsOfStep } from './table-spec.js';
import { parseTarget } from './target-path.js';

interface Abandoning {
  /** Addresses that may lead to the plan's target, with a password that was not stored. */
  targets: string[];
  stateFolder: string;
  position: number;
  signal: AbortSignal;
}

function addressOf({ task }: TableRecord, targets: string[]): Address {
  for (const text of [...targets, task.options.target, task.identities.target, escapeBraces(task.identities.target)]) {
    try {
      const address = parseTarget(text, false);
      if (identityOf(address) === task.identities.target) return address;
    } catch {}
  }
  throw new Error(`none of the given addresses is that of ${task.identities.target}`);
}

async function clear(record: TableRecord, plan: Plan, { targets, stateFolder, position, signal }: Abandoning) {
  const { task, report } = record;
  const options = optionsOfStep(parseOptions(task.options), task.step);
  const target = await openTarget({ address: addressOf(record, targets), run: plan.run, options, signal });
  const staging = target.staging(plan);
  try {
    const found = await staging.open().catch((error) => {
      if (codeOf(error) !== 'overtaken') throw error;
    });
    if (found === 'published') {
      Object.assign(report, staging.changes, { cursor: staging.cursor ?? report.cursor });
      record.phase = 'published';
    }
    await staging.discard();
    await new Rejects(plan, options, stateFolder, position).discard();
  } finally {
    await staging.close();
    await target.close();
  }
}

/**
 * Gives up a plan that the job file no longer stands behind, and removes what it staged. The target is asked first
 * whether the publish took place, and the record's phase then says so. Gives a warning, if there is one.
 */
export async function abandon(record: TableRecord, how: Abandoning): Promise<string | undefined> {
  try {
    if (record.plan) await clear(record, record.plan, how);
    return undefined;
  } catch (error) {
    if (record.phase !== 'publishing' && codeOf(error) !== 'run_in_progress' && !how.signal.aborted)
      return leftStaged(error);
    if (record.phase !== 'publishing') throw error;
    const problem = `${record.report.name} may have been published, and its target cannot be reached to find out: ${messageOf(error)}`;
    const remedy = 'Give the address that the run had with --target';
    throw targetError('publish_unknown', problem, remedy);
  }
}
