import type { Column, ColumnType } from '../../../core/columns.js';
import { BulkhaulError, codeOf, excerpt, type Lesson } from '../../../core/errors.js';
import { reconcile, SNAPSHOT_REFUSED, stalePlan } from '../../../core/guards.js';
import type { Options } from '../../../spi/options.js';
import type { Plan, QualifiedName } from '../../../spi/plan.js';
import type { Offer, OfferedRows, Session } from '../../../spi/session.js';
import { checkRoom } from '../../../values/conform.js';
import { neededFor, needsWider, widerType } from '../../../values/widening.js';
import { queryValue, type TargetDatabase } from '../../database.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { ROW_REFUSED } from '../../wire/server-errors.js';
import { insertSelect } from '../publish/publication.js';
import { mayChange } from '../pull-method.js';
import { createPrivateAs, storedColumns } from './work-tables.js';

interface Pull {
  database: TargetDatabase;
  session: Session;
  plan: Plan;
  options: Options;
  signal: AbortSignal;
  staging: QualifiedName;
  /** This attempt's own table, which holds the rows in the source's types until they are checked. */
  landing: QualifiedName;
}

/** Has the server put the offered rows into staging, in a transaction that is left open. Gives their count. */
export function pullRows(pull: Pull, offer: Offer): Promise<number> {
  const { snapshot, write } = pull.plan;
  return moveRows(pull, offer).catch((error) => {
    if (!(error instanceof BulkhaulError) || error.code !== SNAPSHOT_REFUSED) throw error;
    const lesson = { unpinnable: error.problem, shared: !!(snapshot.shared || write.allKeys) };
    throw stalePlan(`The rows cannot be moved as planned: ${error.problem}`, lesson);
  });
}

async function moveRows(pull: Pull, offer: Offer): Promise<number> {
  const { database, session, plan, staging, landing } = pull;
  const { columns } = plan.write;
  const doubtful = plan.columns.flatMap((from, at) => (mayChange(from, columns[at] as Column) ? at : []));
  const constants = columns.flatMap((to) =>
    to.constant === undefined ? [] : database.dialect.literal(to.constant, to),
  );
  const local = offer.kind === 'rows' && plan.write.pull === 'local' ? offer : undefined;
  if (local && doubtful.length === 0)
    return local.begin(session, (query) => insertSelect(pull, staging, columns, query), constants);

  const sent = await (local
    ? landLocally(pull, local)
    : database.remote?.land(session, offer, landing, plan, pull.options, pull.signal));
  await checkLanded(session, landing, plan);
  for (const at of doubtful) await checkFits(pull, plan.columns[at] as Column, columns[at] as Column);
  await session.execute('BEGIN');
  const select = `SELECT ${[nameList(columns[0]?.fields ?? plan.columns), ...constants].join(', ')} FROM ${quoteTable(landing)}`;
  const rows = await insertSelect(pull, staging, storedColumns(columns), select);
  reconcile(Number(sent), rows, 'The target counted');
  return rows;
}

/** Has the table planned again where a landed value needs a wider column. */
export async function checkLanded(session: Session, landing: QualifiedName, { columns, write }: Plan): Promise<void> {
  const pairs = columns
    .map((from, at) => ({ from, to: write.columns[at] as Column }))
    .filter(({ from, to }) => to.growsTo && from.type.kind === to.type.kind && mayChange(from, to));
  if (pairs.length === 0) return;
  const longest = pairs.map(({ from }) => `MAX(OCTET_LENGTH(${quoteName(from.name)}))`);
  const [lengths = []] = await session.query(`SELECT ${longest.join(', ')} FROM ${quoteTable(landing)}`);
  checkRoom(pairs.map(({ to }, at) => [to, Number(lengths[at])]));
}

async function landLocally({ database, session, plan, landing }: Pull, offer: OfferedRows): Promise<number> {
  const hint = (await database.columnStore?.hint(session, plan)) ?? '';
  await offer.begin(session, (query) => createPrivateAs({ database, session, plan }, landing, `${hint} ${query}`));
  await session.execute('COMMIT');
  return Number(await queryValue(session, `SELECT COUNT(*) FROM ${quoteTable(landing)}`));
}

/** The condition for a value that the target's type changes: as a rule, one that differs once cast there and back. */
function changes({ name, type, declared }: Column, to: Column): string {
  const given = quoteName(name);
  const cast = `CAST(${given} AS ${to.declared})`;
  const back = `CAST(${cast} AS ${declared})`;
  // A collation may call a cut string equal, and casting back pads one again.
  if (type.kind === 'binary' || (type.kind === 'text' && !type.padded))
    return `OCTET_LENGTH(${cast}) <> OCTET_LENGTH(${given})`;
  // To `=`, a month is 30 days.
  if (type.kind === 'interval' && type.months && type.micros)
    return `CAST(${back} AS VARCHAR) <> CAST(${given} AS VARCHAR)`;
  return `${back} <> ${given}`;
}

/** Servers round and cut in silence. */
async function checkFits({ session, landing, plan }: Pull, from: Column, to: Column): Promise<void> {
  function refusal(problem: string, need: ColumnType | undefined, cause?: unknown): BulkhaulError {
    if (need && to.widens) return needsWider([[to, need]]);
    const remedy = 'Correct the value, or load into a table whose column can hold it';
    const lesson: Lesson | undefined = need && { needs: [[to.name, need]] };
    return new BulkhaulError(`Column "${to.name}" (${to.declared}): ${problem}`, {
      code: 'bad_value',
      side: 'target',
      remedy,
      lesson,
      cause,
    });
  }
  // A server that refuses a cast does not say for which value, so the column must hold any that the source could have.
  const whole =
    plan.write.pull === 'files' || (widerType(to.type, from.type) ?? to.type) === to.type ? undefined : from.type;
  const sql = `SELECT ${quoteName(from.name)} FROM ${quoteTable(landing)} WHERE ${changes(from, to)} LIMIT 1`;
  const changed = await queryValue(session, sql).catch((error) => {
    throw codeOf(error) === ROW_REFUSED ? refusal(`a value was refused by ${error.problem}`, whole, error) : error;
  });
  if (changed !== undefined)
    throw refusal(`${excerpt(changed)} would be rounded or cut`, whole ?? neededFor(changed, from, to));
}
