// Where an update costs a delete marker and a new row: one join finds the rows that differ, and one MERGE writes them.

import { type Column, integerType } from '../../../core/columns.js';
import { reconcile } from '../../../core/guards.js';
import type { Changes } from '../../../spi/report.js';
import { staged } from '../../sql/keyed.js';
import { nameList, quoteName, quoteTable } from '../../sql/quoting.js';
import { isRefusal, ROW_REFUSED } from '../../wire/server-errors.js';
import { carried, hasChanged, inStaging, inTarget, type Keyed, notOlder } from './keyed.js';
import { insertSelect, ownValues } from './publication.js';

/** Beside each row that is not just as the target has it. */
export const OUTCOME: Column = { name: 'bulkhaul_outcome', nullable: false, declared: 'INT', type: integerType(64) };
const [NEW, CHANGED, OLDER, REPEATED] = [0, 1, 2, 3];

/** Gives the number of rows with each outcome. */
async function sortOut(keyed: Keyed): Promise<number[]> {
  const { session, tables, columns, key, rows, target, on } = keyed;
  const due = notOlder(keyed);
  const changed = hasChanged(keyed, { compared: carried(keyed), emptied: [...ownValues(keyed).keys()] });
  const cases = [
    `WHEN ${inTarget(keyed, key[0] as Column)} IS NULL THEN ${NEW}`,
    `WHEN COUNT(*) OVER (PARTITION BY ${key.map(inStaging).join(', ')}) > 1 THEN ${REPEATED}`,
    due && `WHEN CASE WHEN ${due} THEN 0 ELSE 1 END = 1 THEN ${OLDER}`,
    changed && `WHEN ${changed} THEN ${CHANGED}`,
  ];
  const judged = `SELECT ${columns.map(inStaging).join(', ')}, CASE ${cases.filter(Boolean).join(' ')} END AS ${OUTCOME.name}
    FROM ${staged(rows)} LEFT JOIN ${target} ON ${on}`;
  const all = [...columns, OUTCOME];
  await insertSelect(
    keyed,
    tables.changed,
    all,
    `SELECT ${nameList(all)} FROM (${judged}) AS judged WHERE ${OUTCOME.name} IS NOT NULL`,
  );
  const counts = await session.query(`SELECT ${OUTCOME.name}, COUNT(*) FROM ${quoteTable(tables.changed)} GROUP BY 1`);
  return [NEW, CHANGED, OLDER, REPEATED].map((outcome) =>
    Number(counts.find(([each]) => Number(each) === outcome)?.[1] ?? 0),
  );
}

/** The optimized plan needs both clauses to give every column of the table, the key too, the same value. */
function mergeStatement(keyed: Keyed, hint: string | undefined, hasOlder: boolean): string {
  const { tables, columns, key, existing, target, on } = keyed;
  const values = [...columns.map((column) => [column, inStaging(column)] as const), ...ownValues(keyed)];
  const isWhole = existing.columns.every(({ name }) => values.some(([column]) => column.name === name));
  const settings = values.flatMap(([column, value]) =>
    isWhole || !key.includes(column) ? `${quoteName(column.name)} = ${value}` : [],
  );
  const changed = quoteTable(tables.changed);
  const rows = hasOlder ? `(SELECT ${nameList(columns)} FROM ${changed} WHERE ${OUTCOME.name} <> ${OLDER})` : changed;
  return [
    ...['MERGE', hint, `INTO ${target} USING ${staged(rows)} ON ${on}`],
    settings.length > 0 && `WHEN MATCHED THEN UPDATE SET ${settings.join(', ')}`,
    `WHEN NOT MATCHED THEN INSERT (${nameList(values.map(([column]) => column))}) VALUES (${values.map(([, value]) => value).join(', ')})`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Gives nothing where UPDATE and INSERT must do it, which also say which key the target has twice. */
export async function mergeAtOnce(keyed: Keyed): Promise<Omit<Changes, 'rowsDeleted'> | undefined> {
  const { database, session, plan, tables, match, hiding, warn } = keyed;
  if (tables.publishing?.by !== 'merge' || match.hasNulls || hiding) return undefined;
  const [rowsInserted = 0, rowsUpdated = 0, rowsSuperseded = 0, repeated] = await sortOut(keyed);
  if (repeated) return undefined;
  const changes = { rowsInserted, rowsUpdated, rowsSuperseded };
  if (rowsInserted + rowsUpdated === 0) return changes;
  const sql = mergeStatement(keyed, await database.columnStore?.hint(session, plan), rowsSuperseded > 0);
  await session.execute('SAVEPOINT unmerged');
  const merged = await session.execute(sql).catch(async (error) => {
    if (!isRefusal(error) || error.code === ROW_REFUSED) throw error;
    // This fails too if the refusal has undone the whole transaction.
    await session.execute('ROLLBACK TO SAVEPOINT unmerged').catch(() => Promise.reject(error));
    warn(`The rows are published by UPDATE and INSERT, because the server refused a MERGE: ${error.problem}.`);
  });
  if (merged === undefined) return undefined;
  reconcile(rowsInserted + rowsUpdated, merged, `${plan.write.into} merged`);
  return changes;
}
