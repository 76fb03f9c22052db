// The staging of a plan with a precedence has one more column, by which the publish finds each key's newest row.

import { recordOf, withLastFields } from '../../../csv/records.js';
import type { Batch } from '../../../spi/batch.js';
import { type Plan, RANK } from '../../../spi/plan.js';
import { type Collated, collated } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import type { Publication } from '../publish/publication.js';

/** The plan with the columns that its staging table has. */
export function asStaged(plan: Plan): Plan {
  if (!plan.precedence) return plan;
  return {
    ...plan,
    columns: [...plan.columns, RANK],
    write: { ...plan.write, columns: [...plan.write.columns, RANK] },
  };
}

/** The batches with the fields that the plan's staging table has. */
export async function* stagedBatches(plan: Plan, batches: AsyncIterable<Batch>): AsyncGenerator<Batch> {
  for await (const batch of batches)
    yield plan.precedence
      ? { ...batch, bytes: withLastFields(batch.bytes, recordOf([String(batch.rank ?? 0)])) }
      : batch;
}

/** The staged rows, less those that lose to a newer day and those that were read only to beat older ones. */
export function newestRows({ plan, tables, columns }: Publication, key: Collated[]): string {
  const staging = quoteTable(tables.staging);
  if (!plan.precedence) return staging;
  const [names, rank, cursor] = [nameList(columns), quoteName(RANK.name), columns[tables.cursor ?? -1]];
  const order = `${cursor ? `${quoteName(cursor.name)} DESC NULLS LAST, ` : ''}${rank} DESC`;
  const place = `RANK() OVER (PARTITION BY ${collated(key)} ORDER BY ${order}) AS bulkhaul_day_place`;
  return `(SELECT ${names} FROM (SELECT ${names}, ${rank}, ${place} FROM ${staging}) AS ranked
    WHERE bulkhaul_day_place = 1 AND ${rank} % 2 <> 0)`;
}
