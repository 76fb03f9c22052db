import { usageError } from '../core/errors.js';
import { isDatabase, openDatabaseAt } from '../database/connector.js';
import type { SourceDatabase, TargetDatabase } from '../database/database.js';
import type { Bench } from '../database/probes/bench.js';
import type { Probe } from '../database/probes/probe.js';
import { parseTableName } from '../database/sql/quoting.js';
import { checkName } from '../database/target/columns.js';
import { type Check, type Examination, examine } from '../doctor/examine.js';
import { openReport } from '../doctor/transcript.js';
import type { Address } from '../spi/address.js';
import { pick, refuseUntaken } from '../spi/option.js';
import { type Options, sharedOptions } from '../spi/options.js';
import { parseOptions } from '../spi/parse-options.js';
import { capabilitiesOf, connectorOf, parseAddress, substituteAddress } from '../spi/registry.js';
import { type Failure, failureOf } from '../spi/report.js';
import type { Session } from '../spi/session.js';
import './registry.js';

export type { Check };

export interface DoctorOptions {
  address: string;
  workSchema?: string | undefined;
  into?: string | undefined;
  timeout?: string | undefined;
  /** The file for a bug report. */
  report?: string | undefined;
  state?: string | undefined;
}

export interface DoctorReport {
  /** The address without its secrets, once it is known to be one. */
  address: string | null;
  status: 'passed' | 'failed' | 'interrupted';
  /** Why no check was run. */
  error: Failure | null;
  checks: Check[];
}

async function examineAddress(address: Address, options: Options, examination: Examination): Promise<void> {
  const connector = connectorOf(address);
  if (!isDatabase(connector)) throw usageError('doctor takes the address of a database, not of files');
  const offered = pick(sharedOptions, 'workSchema', 'into');
  refuseUntaken(options, offered, connector.target?.options ?? {}, `on ${connector.title}, which is only a source`);
  const probes = await connector.probes(address);
  const side = connector.target ? 'target' : 'source';
  const database = await openDatabaseAt({ address, options }, side, { trace: examination.trace, runsUsersSql: false });
  try {
    if (options.workSchema) checkName(options.workSchema, (database as TargetDatabase).dialect, '--work-schema');
    await examine(database, probes as Probe<Bench<Session, SourceDatabase>>[], examination);
  } finally {
    await database.close?.();
  }
}

/** Tests a database, our rights there, and what we assume of it. It reports a failure, and does not throw. */
export async function doctor(
  { address: given, timeout = '1m', report: path, ...rest }: DoctorOptions,
  { signal = new AbortController().signal, onCheck }: Partial<Pick<Examination, 'signal' | 'onCheck'>> = {},
): Promise<DoctorReport> {
  const report: DoctorReport = { address: null, status: 'passed', error: null, checks: [] };
  try {
    if (!given) throw usageError('The address is empty');
    const options = parseOptions({ ...rest, timeout, source: given, target: given });
    const address = parseAddress(substituteAddress(given), 'target');
    report.address = address.shown;
    const into =
      options.into === undefined
        ? undefined
        : parseTableName(options.into, '--into', capabilitiesOf(address).namespaces);
    const subject = { workSchema: options.workSchema, into };
    const file = path === undefined ? undefined : await openReport(path, address, subject);
    await examineAddress(address, options, {
      subject,
      signal,
      trace: file?.transcript.trace,
      onCheck(check) {
        report.checks.push(check);
        file?.transcript.add(check);
        onCheck?.(check);
      },
    }).finally(() => file?.write());
  } catch (error) {
    report.error = failureOf(error);
  }
  if (report.error || report.checks.some(({ result }) => result === 'fail')) report.status = 'failed';
  if (signal.aborted) report.status = 'interrupted';
  return report;
}
