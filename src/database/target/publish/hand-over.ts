// A publish that gives the target the storage of staging. Its statement commits by itself and must not be repeated, so
// the log gets an intent before it and the outcome after it. Whoever finds the outcome missing reads it off the tables.

import type { ErrorCode } from '../../../core/error-codes.js';
import { BulkhaulError, passingError, targetError } from '../../../core/errors.js';
import { checkGrowth } from '../../../core/guards.js';
import { handsOver } from '../../../spi/plan.js';
import { NO_CHANGES } from '../../../spi/report.js';
import type { Session } from '../../../spi/session.js';
import { type HandOver, type HandOvers, sliceDigest } from '../../column-store.js';
import { nameList, quoteTable } from '../../sql/quoting.js';
import { isUnanswered } from '../../wire/server-errors.js';
import { logPublish } from '../filled.js';
import type { Intent, Published } from '../log-entries.js';
import { intentLabel, workTables } from '../staging/work-tables.js';
import { advanceSequences, countReplaced, rowsIn } from './changes.js';
import { countOf, type Publish } from './publication.js';
import { checkUniqueIn } from './quality.js';
import { checkAllSeen } from './reach.js';
import { logSized } from './widen-columns.js';

const outside = (slice: string) => `CASE WHEN ${slice} THEN 0 ELSE 1 END = 1`;

/**
 * Just before a swap, another session may have added rows to those partitions that are outside the slice. They have
 * left for staging with the replaced rows, and must go back. Only a load of the same slice can tell which they are.
 */
export async function keepBystanders(
  { session, plan }: Pick<Publish, 'session' | 'plan'>,
  { run, evidence: { staging, outgoing } }: Pick<Intent, 'run' | 'evidence'>,
): Promise<void> {
  if (!outgoing) return;
  const [{ target, covered }, from] = [workTables(plan), quoteTable(staging)];
  if (covered && sliceDigest(covered) === outgoing.slice)
    await session.execute(`INSERT INTO ${quoteTable(target)} SELECT * FROM ${from} WHERE ${outside(covered)}`);
  else if ((await countOf(session, from)) !== outgoing.rows)
    throw targetError(
      'publish_unknown',
      `${plan.write.into} was written to just as run ${run} swapped a slice of it, and that run stopped before it could put back what is outside the slice`,
      'Resume that run, or load the same slice again',
    );
}

/** The checks that DML runs on the table as it has left it. Gives how many rows are to be replaced. */
async function checkOutcome(publish: Publish): Promise<number> {
  const { database, session, options, tables, columns, rows, target, existing, count } = publish;
  const { mode } = options;
  if (mode.whole || mode.replaces) await checkAllSeen(publish);
  await mode.checkTable?.({ database, session, table: existing });
  const replaced = mode.replaces ? await countReplaced(publish) : 0;
  if (options.maxGrowth !== undefined) {
    const before = await rowsIn(publish, mode.replaces && tables.covered);
    checkGrowth(before.shown, before.count, before.count - replaced + count, options);
  }
  const staying = mode.replaces ? tables.covered && ` WHERE ${outside(tables.covered)}` : '';
  const old = staying === undefined ? '' : ` UNION ALL SELECT ${nameList(columns)} FROM ${target}${staying}`;
  await checkUniqueIn(publish, `(SELECT ${nameList(columns)} FROM ${rows}${old})`);
  return replaced;
}

async function logIntent(publish: Publish, { evidence, tableId }: HandOver, published: Published): Promise<void> {
  const { database, session, history, tables, columns, existing } = publish;
  // What the log says of the old table's id holds for the new one.
  const isOurs = !!tableId && history.creation?.tableId === existing.known?.id;
  if (tableId)
    await logSized(
      publish,
      tableId,
      columns.filter(({ name }) => history.sized.includes(name)),
    );
  const creation = isOurs ? { tableId, given: history.creation?.given } : {};
  await logPublish(publish, { kind: 'intent', evidence, ...published, ...creation });
  await database.claims.label(session, intentLabel(tables.id, history.lastSeq));
  await session.execute('COMMIT');
}

/** Gives the server's refusal, if that is why nothing was handed over. */
async function act(publish: Publish, ways: HandOvers<Session>, { sql, evidence }: HandOver) {
  const { session, plan, tables, log } = publish;
  const refusal = await session.query(sql).then(
    () => undefined,
    (error) => (error instanceof BulkhaulError && !isUnanswered(error) ? error : Promise.reject(error)),
  );
  try {
    // A refusal takes the statement back, unless it came after the commit.
    const landed = !refusal || !!(await ways.hasLanded(session, evidence, tables.target));
    if (landed) await keepBystanders(publish, { run: plan.run, evidence });
    await log({ kind: 'settled', landed });
    await session.execute('COMMIT');
    return landed ? undefined : refusal;
  } catch (error) {
    const problem = `${plan.write.into} may have been published, but that could not be recorded: ${(error as BulkhaulError).problem ?? error}`;
    throw passingError(
      'target',
      'publish_unknown',
      problem,
      'Resume this run, which finds out whether the rows were published',
      error,
    );
  }
}

/** Publishes the rows, or gives nothing where DML is to do so. */
export async function handOver(publish: Publish, given: Published, bytes: number): Promise<Published | undefined> {
  const { database, session, plan, options, tables, columns, existing, count, warn } = publish;
  const [{ publishing }, ways] = [tables, database.columnStore?.handOver];
  if (!ways || !handsOver(publishing)) return undefined;
  // With no row there is no storage to hand over, but there may be rows to take away.
  if (publishing.asked ? count === 0 && !options.mode.replaces : ways.isSmall({ rows: count, bytes })) return undefined;
  function byDml(why: string, code: ErrorCode = 'publish_refused'): undefined {
    if (publishing?.asked)
      throw targetError(
        code,
        `${plan.write.into} cannot be published by ${publishing.by}: ${why}`,
        'Nothing was published: leave --publish out',
      );
    warn(`The rows are published by DML, which writes them again, because ${why}.`);
  }
  const replaced = await checkOutcome(publish);
  const behind = await advanceSequences(publish);
  const slice = options.mode.replaces && tables.covered;
  const prepared = await ways.prepare(session, { publishing, tables, existing, columns, count, replaced, slice });
  if (typeof prepared === 'string') return count + replaced === 0 ? undefined : byDml(prepared);
  const published = { ...given, changes: { ...NO_CHANGES, rowsInserted: count, rowsDeleted: replaced } };
  await logIntent(publish, prepared, published);
  const refusal = await publish.shielded(() => act(publish, ways, prepared));
  // DML needs a weaker lock and makes fewer containers, so it stands in after a passing refusal too.
  if (refusal?.retryable && publishing.asked) throw refusal;
  if (refusal)
    return byDml(`the server refused to move the staged data into the table: ${refusal.problem}`, refusal.code);
  for (const message of behind) warn(message);
  return published;
}
