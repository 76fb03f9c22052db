import { usageError } from '../core/errors.js';
import { isPattern } from '../core/variables.js';
import type { Hooks } from '../engine/context.js';
import { checkPattern, isUnlisted, loadsOf } from '../engine/patterns.js';
import { TableSpec } from '../engine/table-spec.js';
import { flagName, noEffect } from '../spi/option.js';
import { parseOptions } from '../spi/parse-options.js';
import { parseAddress, substituteAddress } from '../spi/registry.js';
import type { Failure } from '../spi/report.js';
import type { CopyOptions } from './registry.js';
import { jobSpecs, type RunOptions } from './run.js';
import { asLoaded, whyIncomparable } from './verify-options.js';
import { failedTable, unverified, type Verifiable, type VerifiedTable, verifyTable } from './verify-table.js';

/** The options of the copy that is to be verified, or a job file. */
export type VerifyOptions = CopyOptions | Pick<RunOptions, 'file' | 'only' | 'var' | 'set' | 'date' | 'state'>;

const OF_JOBS = ['file', 'only', 'var', 'set', 'date', 'state'];

type VerifyStatus = 'equal' | 'different' | 'failed' | 'interrupted';

export interface VerifyReport {
  status: VerifyStatus;
  error: Failure | null;
  tables: VerifiedTable[];
}

/** In the order in which they decide the status of all. */
const STATUSES = ['interrupted', 'failed', 'different'] as const;

class Verification {
  readonly tables: VerifiedTable[] = [];

  constructor(
    private readonly signal: AbortSignal,
    private readonly onEvent: Hooks['onEvent'],
  ) {}

  /** A failure is recorded under that name, and keeps no other table from being compared. */
  async attempt(name: string, work: () => Promise<void>, explain = (error: unknown) => error): Promise<void> {
    if (this.tables.at(-1)?.status === 'interrupted') return;
    try {
      await work();
    } catch (error) {
      this.tables.push(failedTable(unverified(name), explain(error), this.signal));
    }
  }

  async ofCopy(given: CopyOptions): Promise<void> {
    const [loaded, hasMode] = [asLoaded(given), !!given?.mode];
    if (isPattern(given?.table)) return this.ofSpec(new TableSpec(loaded), hasMode);
    const options = parseOptions(loaded);
    const addresses = {
      source: parseAddress(substituteAddress(options.source), 'source'),
      target: parseAddress(substituteAddress(options.target), 'target'),
    };
    const why = whyIncomparable(options, addresses);
    if (why) throw usageError(`The load cannot be verified, because ${why}`, 'Give --verify to the copy');
    await this.compare({ options, addresses, whole: hasMode && !!options.mode.whole });
  }

  async ofJob(given: RunOptions): Promise<void> {
    const stray = Object.keys(given).find((key) => !OF_JOBS.includes(key));
    if (stray) throw noEffect(flagName(stray), 'on a job file', 'Give it with --set');
    for (const spec of jobSpecs(given)) {
      const { name = '', exec, step } = spec.placement;
      if (!exec && step !== 'raw')
        await this.attempt(
          name,
          () => this.ofSpec(spec, true),
          (error) => spec.explained(error),
        );
    }
  }

  private async ofSpec(spec: TableSpec, hasMode: boolean): Promise<void> {
    checkPattern(spec);
    for (const {
      options,
      addresses,
      placement: { name = '' },
    } of isUnlisted(spec) ? await loadsOf(spec, this.signal) : [spec]) {
      const why = whyIncomparable(options, addresses);
      const load = { options, addresses, name, whole: hasMode && !!options.mode.whole };
      if (why)
        this.tables.push({ ...unverified(name), status: 'skipped', difference: `Not compared, because ${why}.` });
      else
        await this.attempt(
          name,
          () => this.compare(load),
          (error) => spec.explained(error),
        );
    }
  }

  private async compare(load: Verifiable): Promise<void> {
    this.tables.push(await verifyTable(load, this.signal, this.onEvent));
  }
}

/** Compares the contents of two places, and writes to neither. It reports a failure in its result, and does not throw. */
export async function verify(given: VerifyOptions, hooks: Hooks = {}): Promise<VerifyReport> {
  const verification = new Verification(hooks.signal ?? new AbortController().signal, hooks.onEvent);
  if (given && 'file' in given) await verification.attempt(given.file, () => verification.ofJob(given));
  else await verification.attempt(given?.table ?? given?.into ?? 'query', () => verification.ofCopy(given));
  const { tables } = verification;
  const status = STATUSES.find((each) => tables.some((table) => table.status === each)) ?? 'equal';
  return { status, error: tables.find((table) => table.status === status)?.error ?? null, tables };
}
