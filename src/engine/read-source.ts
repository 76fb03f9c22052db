import { collectAfter } from '../core/garbage.js';
import { inParallel } from '../core/promises.js';
import { withoutRejects } from '../csv/records.js';
import type { Batch } from '../spi/batch.js';
import type { Watch } from '../spi/executor.js';
import type { Demand, ReadPlan, Warned } from '../spi/plan.js';
import type { Source, SourceDescription } from '../spi/source.js';

/** Splits what was described, and takes its snapshot. Without a demand, no target has a say. */
export async function planRead(
  source: Source,
  description: SourceDescription,
  demand?: Demand,
): Promise<Warned<ReadPlan>> {
  const { columns, volume, filter, increment, delivery } = description;
  return {
    columns,
    volume,
    filter,
    increment,
    delivery,
    pulled: !!demand?.pull,
    ...(await source.split(description, demand)),
  };
}

/** Reads all of a source, in parallel chunks of one snapshot. Each call takes a snapshot of its own. */
export async function readSource(
  source: Source,
  description: SourceDescription,
  { signal, warn, take }: Pick<Watch, 'signal' | 'warn'> & { take(batch: Batch): Promise<void> | void },
): Promise<void> {
  const plan = await planRead(source, description);
  for (const message of plan.warnings) warn(message);
  let rows = 0;
  await inParallel(plan.split.chunks, plan.parallel, signal, async (chunk, stop) => {
    for await (const batch of source.read(plan, chunk, { signal: stop, warn })) {
      stop.throwIfAborted();
      rows += batch.rows;
      collectAfter(batch.bytes.length);
      await take(withoutRejects(batch));
    }
  });
  await source.confirm?.(plan, rows);
}
