// The statements that give a table the storage of its twin.

import { type HandOver, type Parcel, type PartitionRange, sliceDigest } from '../../../database/column-store.js';
import { quoteTable, quoteText } from '../../../database/sql/quoting.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { countRows, countWitnesses, digestOf } from './evidence.js';

const named = (table: QualifiedName) => quoteText(quoteTable(table));

/** Each of `froms` is what follows FROM. Undefined where no row has a key. */
export async function rangeOf(session: Session, key: string, ...froms: string[]): Promise<PartitionRange | undefined> {
  const ends = froms.map((from) => `SELECT MIN(${key}) AS low, MAX(${key}) AS high FROM ${from}`).join(' UNION ALL ');
  const [[min, max] = []] = await session.query(`SELECT MIN(low), MAX(high) FROM (${ends}) AS ends`);
  return typeof min === 'string' && typeof max === 'string' ? [min, max] : undefined;
}

/** The bounds are given as text, as they are to Vertica's partition functions. */
export const within = (key: string, [min, max]: PartitionRange) =>
  `${key} BETWEEN ${quoteText(min)} AND ${quoteText(max)}`;

/** The last argument lets a range cut through a group of partitions. */
const overRange = (name: string, { tables }: Parcel, range: PartitionRange) =>
  `SELECT ${name}(${named(tables.staging)}, ${range.map(quoteText).join(', ')}, ${named(tables.target)}, true)`;

export async function copyTable(session: Session, parcel: Parcel): Promise<HandOver> {
  const { staging, target } = parcel.tables;
  const had = await countWitnesses(session, target, staging);
  const coming = await countWitnesses(session, staging, staging);
  const rows = await countRows(session, quoteTable(target));
  return {
    sql: `SELECT COPY_TABLE(${named(staging)}, ${named(target)})`,
    evidence: { staging, by: 'copy-table', rows, before: String(had), after: String(had + coming) },
  };
}

export async function movePartitions(session: Session, parcel: Parcel): Promise<HandOver> {
  const [key, staging] = [String(parcel.publishing.partitionKey), quoteTable(parcel.tables.staging)];
  const range = await rangeOf(session, key, staging);
  // No range has the partition of NULL.
  if (!range || (await countRows(session, `${staging} WHERE ${within(key, range)}`)) !== parcel.count)
    return copyTable(session, parcel);
  return {
    sql: overRange('MOVE_PARTITIONS_TO_TABLE', parcel, range),
    evidence: { staging: parcel.tables.staging, by: 'move-partitions', before: String(parcel.count), after: '0' },
  };
}

export async function swapPartitions(session: Session, parcel: Parcel): Promise<HandOver | string> {
  const { publishing, tables, slice, replaced } = parcel;
  const [key, staging, target] = [
    String(publishing.partitionKey),
    quoteTable(tables.staging),
    quoteTable(tables.target),
  ];
  const range = await rangeOf(session, key, staging, slice ? `${target} WHERE ${slice}` : target);
  const keyless = 'some rows have NULL as their partition key';
  if (!range || (await countRows(session, `${staging} WHERE ${within(key, range)}`)) !== parcel.count) return keyless;
  const [[all, ofSlice] = []] = await session.query(
    `SELECT COUNT(*), COUNT(${slice ? `CASE WHEN ${slice} THEN 1 END` : '*'}) FROM ${target} WHERE ${within(key, range)}`,
  );
  if (all !== ofSlice) return `the partitions from ${range.join(' to ')} also have rows outside the slice`;
  if (Number(all) !== replaced) return `${keyless}, or another session is writing to the table`;
  const before = await digestOf(session, tables.staging);
  return {
    sql: overRange('SWAP_PARTITIONS_BETWEEN_TABLES', parcel, range),
    evidence: {
      staging: parcel.tables.staging,
      by: 'swap-partitions',
      before,
      outgoing: slice ? { rows: replaced, slice: sliceDigest(slice) } : undefined,
    },
  };
}
