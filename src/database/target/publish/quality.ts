// The user's own checks. Those of single rows look at staging, and the others at the table as the publish has left it.

import { positionsOf } from '../../../core/column-names.js';
import type { Column } from '../../../core/columns.js';
import { codeOf, targetError } from '../../../core/errors.js';
import { checkFailed, checkGrowth, showRows } from '../../../core/guards.js';
import { plural } from '../../../core/units.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { inLocale, type TargetDatabase } from '../../database.js';
import type { TableOptions } from '../../options.js';
import { contentOf } from '../../sql/keyed.js';
import { mayRead } from '../../sql/mentions.js';
import { nameList, quoteName } from '../../sql/quoting.js';
import { fragment } from '../../sql/user-sql.js';
import { isRefusal } from '../../wire/server-errors.js';
import { storedColumns } from '../staging/work-tables.js';
import { rowsIn } from './changes.js';
import { amongCurrent, countOf, type Publication, type Staged } from './publication.js';
import { checkAllSeen } from './reach.js';

const SHOWN_ROWS = 3;
const SHOWN_COLUMNS = 5;

interface RowCheck {
  shown: string;
  /** Selects the rows that fail it. */
  failing: string;
  columns: Column[];
}

interface Checked {
  database: TargetDatabase;
  from: Column[];
  to: Column[];
  options: TableOptions;
}

const named = ({ from, to }: Checked, items: string[], flag: string) =>
  positionsOf(items, from, to, flag).map((at) => to[at] as Column);

/** As with a CHECK constraint, a condition that is NULL passes. */
function rowChecks(checked: Checked): RowCheck[] {
  const {
    database: { dialect },
    to,
    options: { notNull = [], check = [] },
  } = checked;
  return [
    ...named(checked, notNull, '--not-null').map((column) => ({
      shown: `--not-null ${column.name}`,
      failing: `${quoteName(column.name)} IS NULL`,
      columns: [column],
    })),
    ...check.map((given) => {
      const condition = fragment(given, '--check', dialect);
      return {
        shown: `--check ${condition}`,
        failing: `NOT (${condition})`,
        columns: to.filter(({ name }) => mayRead(condition, name, dialect)),
      };
    }),
  ];
}

const uniqueKeys = (checked: Checked) =>
  (checked.options.unique ?? []).map((items) => named(checked, items, '--unique'));

/** Finds a mistake in a check before any row moves. */
export async function planChecks({
  session,
  target,
  ...checked
}: Checked & { session: Session; target: QualifiedName }): Promise<void> {
  const { to, options } = checked;
  uniqueKeys(checked);
  const conditions = rowChecks(checked).slice(-(options.check?.length ?? 0));
  const row = storedColumns(to).map(({ name, declared }) => `CAST(NULL AS ${declared}) AS ${quoteName(name)}`);
  for (const { shown, failing } of options.check ? conditions : []) {
    await session
      .query(`SELECT 1 FROM (SELECT ${row.join(', ')}) AS ${quoteName(target.name)} WHERE ${failing} LIMIT 0`)
      .catch((error) => {
        // In a dry run, the entries before this one have not made their tables.
        if (options.dryRun && codeOf(error) === 'table_not_found') return;
        if (!isRefusal(error)) throw error;
        throw targetError(
          error.code,
          `${shown}: ${error.problem}`,
          "Write it in the target's SQL, with the target's names",
          error,
        );
      });
  }
}

function checkedOf({ database, plan, columns, options }: Publication): Checked {
  return { database, from: [...plan.columns, ...(plan.added ?? [])], to: columns, options };
}

export async function checkRows(publication: Publication, { rows }: Staged): Promise<void> {
  const { session, tables, key, columns } = publication;
  const failures: string[] = [];
  for (const { shown, failing, columns: own } of rowChecks(checkedOf(publication))) {
    const from = `${rows} AS ${quoteName(tables.target.name)} WHERE ${failing}`;
    const count = await countOf(session, from);
    if (count === 0) continue;
    const listed = [...new Set([...(key.length > 0 ? key : contentOf(columns).slice(0, 2)), ...own])].slice(
      0,
      SHOWN_COLUMNS,
    );
    const some = await session.query(`SELECT ${nameList(listed)} FROM ${from} LIMIT ${SHOWN_ROWS}`);
    failures.push(`${shown} fails for ${plural(count, 'row')}: ${showRows(listed, some, count)}`);
  }
  if (failures.length > 0) throw checkFailed(failures.join('. '));
}

/** `rows` is the table as the publish leaves it. As under a UNIQUE constraint, a row with NULL repeats none. */
export async function checkUniqueIn(publication: Publication, rows: string): Promise<void> {
  const { session, tables, plan } = publication;
  for (const key of uniqueKeys(checkedOf(publication))) {
    await checkAllSeen(publication);
    const filled = amongCurrent(publication, ...key.map(({ name }) => `${quoteName(name)} IS NOT NULL`));
    const repeats = `SELECT ${nameList(key)} FROM ${rows} AS ${quoteName(tables.target.name)}
      WHERE ${filled} GROUP BY ${nameList(key)} HAVING COUNT(*) > 1`;
    const count = await countOf(session, `(${repeats}) AS repeats`);
    if (count === 0) continue;
    const some = showRows(key, await session.query(`${repeats} LIMIT ${SHOWN_ROWS}`), count);
    throw checkFailed(
      `--unique ${key.map(({ name }) => name)} fails for ${plural(count, 'value')} that ${plan.write.into} would hold more than once: ${some}`,
    );
  }
}

/** Runs the publish's statements, and holds the number of current rows to `--max-growth`. */
export async function withinGrowth<T>(publication: Publication, work: () => Promise<T>): Promise<T> {
  const { options, tables } = publication;
  if (options.maxGrowth === undefined) return work();
  const slice = options.mode.replaces ? tables.covered : tables.within;
  const count = () => inLocale(publication, tables.sliceLocale, () => rowsIn(publication, slice));
  const [before, result, after] = [await count(), await work(), await count()];
  checkGrowth(after.shown, before.count, after.count, options);
  return result;
}
