import { BulkhaulError } from '../../core/errors.js';
import type { PartitionRange, Upkeep } from '../../database/column-store.js';
import { queryValue } from '../../database/database.js';
import type { Connect } from '../../database/source/snapshot.js';
import { quoteTable, quoteText } from '../../database/sql/quoting.js';
import { isRefusal } from '../../database/wire/server-errors.js';
import type { Plan, Publishing, QualifiedName } from '../../spi/plan.js';
import type { Session } from '../../spi/session.js';
import { rangeOf, within } from './hand-over/partitions.js';
import type { VerticaSession } from './session.js';

/** A smaller change seldom alters a query's plan, and analysing reads a tenth of what it covers. */
const LEAST = { rows: 100_000, share: 0.1 };

export async function touched(session: Session, staging: QualifiedName, { partitionKey }: Publishing, rows: number) {
  return partitionKey && rows >= LEAST.rows ? rangeOf(session, partitionKey, quoteTable(staging)) : undefined;
}

/** Builds a flex table's view, and refreshes the statistics of what has changed enough. */
export async function afterPublish(
  connect: Connect<VerticaSession>,
  table: QualifiedName,
  plan: Plan,
  { rows, changes, touched: range }: Upkeep,
  signal: AbortSignal,
): Promise<void> {
  const changed = changes ? changes.rowsInserted + changes.rowsUpdated + changes.rowsDeleted : rows;
  const [name, key] = [quoteTable(table), plan.write.table?.publishing?.partitionKey];
  const call = (what: string, ...more: string[]) => `SELECT ${what}(${[name, ...more].map(quoteText).join(', ')})`;
  const [view, whole] = [call('COMPUTE_FLEXTABLE_KEYS_AND_BUILD_VIEW'), call('ANALYZE_STATISTICS')];
  const calls = [...(plan.write.columns[0]?.fields ? [view] : []), ...(changed >= LEAST.rows ? [whole] : [])];

  async function analyse(session: Session, some?: PartitionRange): Promise<void> {
    const covered = some ? `${name} WHERE ${within(String(key), some)}` : name;
    if (changed < LEAST.share * Number(await queryValue(session, `SELECT COUNT(*) FROM ${covered}`))) return;
    if (!some) return void (await session.query(whole));
    // Not every version, and not every partition expression, allows it.
    await session
      .query(call('ANALYZE_STATISTICS_PARTITION', ...some))
      .catch((error) => (isRefusal(error) ? analyse(session) : Promise.reject(error)));
  }

  let session: VerticaSession | undefined;
  try {
    for (; calls[0]; calls.shift()) {
      session ??= await connect(signal);
      await (calls[0] === whole ? analyse(session, range) : session.query(calls[0]));
      await session.execute('COMMIT');
    }
  } catch (error) {
    if (!(error instanceof BulkhaulError)) throw error;
    throw new BulkhaulError(
      `The rows are published, but refreshing the table's statistics or flex view failed: ${error.problem}`,
      {
        code: 'upkeep_failed',
        side: 'target',
        remedy: `As the table's owner, run ${calls.join('; ')}`,
        retryable: error.retryable,
        cause: error,
      },
    );
  } finally {
    await session?.close();
  }
}
