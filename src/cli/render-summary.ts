import { formatBytes, formatCount, plural } from '../core/units.js';
import type { SchemaChange } from '../spi/plan.js';
import type { Changes, Report, TableReport } from '../spi/report.js';
import { duration, printable, table } from './text.js';

/** Empty for a report that has no such counts. */
export function describeChanges({ rowsInserted, rowsUpdated, rowsDeleted, rowsSuperseded }: Partial<Changes>): string {
  const counts = { inserted: rowsInserted, updated: rowsUpdated, deleted: rowsDeleted, superseded: rowsSuperseded };
  return Object.entries(counts)
    .flatMap(([verb, count]) => (count === undefined ? [] : `${formatCount(count)} ${verb}`))
    .join(', ');
}

/** Where every row was inserted and nothing else happened, the table has said it all. */
function changesNote(report: TableReport): string[] {
  const { name, status, rowsLoaded, rowsInserted = rowsLoaded, rowsUpdated, rowsDeleted } = report;
  const plain = rowsInserted === rowsLoaded && !rowsUpdated && !rowsDeleted && !report.rowsSuperseded;
  return status !== 'succeeded' || plain ? [] : [`${printable(name)}: ${describeChanges(report)}.\n`];
}

export const describeSchemaChange = ({ change, column, from, to }: SchemaChange) =>
  `column "${column}" ${change} ${from ? `from ${from} to` : 'as'} ${to}`;

export function renderSummary({ tables }: Report): string {
  const rows = tables.map(({ name, status, rowsLoaded, bytes, seconds, method, split }) => [
    name,
    status,
    formatCount(rowsLoaded),
    formatBytes(bytes),
    duration(seconds),
    formatCount(rowsLoaded / Math.max(seconds, 0.001)),
    method ?? '',
    split ? (split.kind === 'none' ? '1' : `${split.chunks} by ${split.kind}`) : '',
  ]);
  const notes = tables.flatMap(
    ({ name, status, warnings, rowsRejected, rejectsFile, cursor, path, schemaChanges = [] }) => [
      ...schemaChanges.map((change) => `${printable(`${name}: ${describeSchemaChange(change)}`)}.\n`),
      ...(status === 'skipped' ? warnings.map((why) => `${printable(`${name}: ${why}`)}\n`) : []),
      ...(rejectsFile ? [`${plural(rowsRejected, 'rejected row')}: ${printable(rejectsFile)}\n`] : []),
      ...(path ? [`Wrote ${printable(path)}\n`] : []),
      ...(cursor ? [`The cursor${tables.length > 1 ? ` of ${printable(name)}` : ''} is now ${cursor}.\n`] : []),
    ],
  );
  return (
    table([['Table', 'Status', 'Rows', 'Size', 'Time', 'Rows/s', 'Method', 'Chunks'], ...rows], [2, 3, 4, 5]) +
    [...tables.flatMap(changesNote), ...notes].join('')
  );
}
