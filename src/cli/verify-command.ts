import type { CopyOptions } from '../app/registry.js';
import { type VerifyOptions, type VerifyReport, verify } from '../app/verify.js';
import type { VerifiedTable } from '../app/verify-table.js';
import { excerpt } from '../core/errors.js';
import { plural } from '../core/units.js';
import type { Listener } from '../spi/report.js';
import { EXIT, interruptSignal, type Presentation, printError } from './exit.js';
import { printable, table } from './text.js';

const exitCode = ({ status, error }: VerifyReport) =>
  status === 'equal' ? EXIT.done : EXIT[error?.side === 'usage' ? 'usage' : status];

function renderTable(
  { name, status, error, sourceRows, difference, sampleKeys }: VerifiedTable,
  keyed: boolean,
): string {
  if (error) return '';
  if (status === 'skipped') return `${printable(name)}: skipped. ${difference}\n`;
  if (!difference) return `${printable(name)}: equal, ${plural(sourceRows ?? 0, 'row')} on each side.\n`;
  const verdict = `${printable(name)}: different. ${printable(difference)}\n`;
  if (sampleKeys.length === 0) return keyed ? verdict : `${verdict}Add --key to see which rows differ.\n`;
  const samples = sampleKeys.map(({ key, difference: how, columns }) => [
    Object.entries(key)
      .map(([column, value]) => `${column}=${value === null ? 'NULL' : excerpt(value)}`)
      .join(' '),
    how,
    columns.join(', '),
  ]);
  return `${verdict}\n${table([['Sample key', 'Difference', 'Columns'], ...samples], [], '  ')}`;
}

const asJob = ({ source, target: _, ...flags }: CopyOptions): VerifyOptions => ({ ...flags, file: source });

export async function verifyCommand({ json, logLevel, ...given }: CopyOptions & Presentation): Promise<number> {
  const options = given.target === undefined ? asJob(given) : given;
  const log = logLevel && logLevel !== 'silent' ? (await import('./log.js')).createLog(logLevel) : undefined;
  const onEvent: Listener = (event) => {
    log?.event(event);
    if (event.type === 'warning' && !logLevel) console.error(`warning: ${printable(event.message)}`);
  };
  const report = await verify(options, { signal: interruptSignal(), onEvent });
  for (const { name, error } of report.tables)
    if (error) printError(report.tables.length > 1 ? `${name}: ${error.message}` : error.message);
  if (json) process.stdout.write(`${JSON.stringify(report, null, 2)}\n`);
  else process.stdout.write(report.tables.map((each) => renderTable(each, !!given.key || 'file' in options)).join(''));
  return exitCode(report);
}
