// What must hold of the target and of the staged rows before a publish.

import type { Column } from '../../../core/columns.js';
import { targetError } from '../../../core/errors.js';
import { reconcile, showRow, stalePlan, totalRows } from '../../../core/guards.js';
import type { Receipt } from '../../../spi/batch.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';
import { findTable, hasRows } from '../../catalogue.js';
import { queryValue } from '../../database.js';
import { type Collated, contentOf, distinctRows, latestRows, repeatedKeys, staged } from '../../sql/keyed.js';
import { quoteName, quoteTable } from '../../sql/quoting.js';
import type { Table } from '../../table.js';
import { newestRows } from '../staging/ranked-rows.js';
import { countOf, type Publication, type Staged } from './publication.js';

/** The values were checked against the target as it was planned, perhaps long ago. */
export async function checkTarget(publication: Publication): Promise<{ existing?: Table; empty: boolean }> {
  const { database, session, plan, tables, columns } = publication;
  const now = await findTable(database, session, tables.target, false);
  if (!!now !== tables.exists) throw stalePlan(`${plan.write.into} was ${now ? 'created' : 'dropped'} meanwhile`);
  if (!now) return { empty: true };
  const kept = columns.filter((_, at) => !tables.added.includes(at));
  const altered = kept.find((column) => {
    const planned = [column, ...(tables.resized ?? [])].filter(({ name }) => name === column.name);
    const present = now.columns.find(({ name }) => name === column.name);
    return !planned.some(({ declared }) => declared === present?.declared);
  });
  if (altered) throw stalePlan(`Column "${altered.name}" of ${plan.write.into} was changed meanwhile`);
  const empty = !(await hasRows(session, now));
  if (empty && tables.hadRows) throw stalePlan(`${plan.write.into} was emptied meanwhile`);
  return { existing: now, empty };
}

export async function audit(
  publication: Publication,
  table: QualifiedName,
  columns: Column[],
  receipts: Receipt[],
): Promise<void> {
  const { plan, database, session } = publication;
  const encoded = !plan.write.pull && !plan.write.columns[0]?.fields;
  const audits = (encoded && database.columnStore?.audits(columns)) || [];
  const aggregates = ['COUNT(*)', ...audits.map(({ sql }) => sql)];
  const [row = []] = await session.query(`SELECT ${aggregates.join(', ')} FROM ${quoteTable(table)}`);
  const [count = 0, ...sums] = row.map(Number);
  reconcile(totalRows(receipts), count, 'The staging table holds');
  const sent = (at: number) => receipts.reduce((sum, { details }) => sum + ((details as number[])[at] ?? 0), 0);
  const altered = audits.find((_, at) => sums[at] !== sent(at));
  if (!altered) return;
  const remedy = "Nothing was published: try another --method, and report this with the server's version";
  throw targetError(
    'content_mismatch',
    `The server stored other values in column "${altered.name}" than were sent`,
    remedy,
  );
}

/** A row that the target does not count as part of the slice would be doubled by the next load. */
export async function checkWithinSlice(publication: Publication): Promise<void> {
  const { tables, session, database, plan, options } = publication;
  const { staging } = tables;
  const covered = plan.write.allKeys ? tables.within : tables.covered;
  if (!covered && (options.where || options.valuesFrom || options.valuesSql))
    throw stalePlan('The saved plan would delete rows outside its condition');
  if (!covered) return;
  const outside = `SELECT 1 FROM ${quoteTable(staging)} WHERE CASE WHEN ${covered} THEN 0 ELSE 1 END = 1 LIMIT 1`;
  if (!(await queryValue(session, outside))) return checkSpellings(publication, covered);
  const problem = `${database.dialect.name} does not find all of the rows read within the slice ${covered}`;
  throw targetError('slice_mismatch', problem, 'Write a condition that means the same in both databases');
}

/** A target that holds "a" and "A" equal would count both as the slice, where the source gave only one. */
async function checkSpellings(publication: Publication, slice: string): Promise<void> {
  const { database, session, plan, tables, columns, target } = publication;
  const named = columns.filter(({ name }) => slice.includes(quoteName(name)));
  if (!tables.exists || named.some((column) => tables.added.includes(columns.indexOf(column)))) return;
  const collations = named.some(mayHaveCollation) ? await database.collations?.(session, tables.target) : undefined;
  const loose = named.filter(({ name }) => collations?.has(name)).map(({ name }) => quoteName(name));
  if (loose.length === 0) return;
  const inside = `CASE WHEN ${slice} THEN 1 ELSE 0 END`;
  const spelled = named
    .map(({ name }) => quoteName(name))
    .map((name) => (loose.includes(name) ? `${database.spelling?.(name)} AS ${name}` : name));
  async function firstInDoubt(table: string) {
    const rows = `(SELECT ${spelled.join(', ')}, ${inside} AS bulkhaul_inside FROM ${table}) AS spelled`;
    return (
      await session.query(`SELECT ${loose.join(', ')} FROM ${rows} WHERE ${inside} <> bulkhaul_inside LIMIT 1`)
    )[0];
  }
  const values = await firstInDoubt(target);
  // A source that gave such a row compares as the target does.
  if (!values || (await firstInDoubt(quoteTable(tables.staging)))) return;
  const row = showRow(
    loose.map((name) => ({ name })),
    values,
  );
  throw targetError(
    'slice_mismatch',
    `${plan.write.into} has a row with ${row}, which its collation takes for a value of the slice ${slice}`,
    'Nothing was published: name that spelling in the condition too',
  );
}

const mayHaveCollation = ({ type }: Column) => type.kind === 'text' || type.kind === 'other';

export async function firstRepeated(session: Session, rows: string, key: Collated[]): Promise<string | undefined> {
  const [values] = await session.query(`${repeatedKeys(rows, key)} LIMIT 1`);
  return values && showRow(key, values);
}

/** The `count` staged rows, with a repeated key resolved to its highest cursor. */
export async function onePerKey(publication: Publication, count: number): Promise<Staged> {
  const { columns, tables, session, database, options } = publication;
  const all = { rows: quoteTable(tables.staging), count, collations: new Map<string, string>() };
  if (publication.key.length === 0 || options.mode.keysAlone) return all;
  const hasText = tables.exists && publication.key.some(mayHaveCollation);
  const collations = (hasText && (await database.collations?.(session, tables.target))) || all.collations;
  const key = publication.key.map((column) => ({ ...column, collate: collations.get(column.name) }));
  const rows = newestRows(publication, key);
  const repeated = await firstRepeated(session, rows, key);
  if (!repeated) return { rows, count: rows === all.rows ? count : await countOf(session, staged(rows)), collations };
  const cursor = columns[tables.cursor ?? -1];
  if (!cursor)
    throw targetError(
      'duplicate_key',
      `The source has several rows with the key ${repeated}`,
      'Add columns to --key, or give --cursor to keep the row with its highest value',
    );
  const tied = await firstRepeated(
    session,
    distinctRows(latestRows(rows, columns, key, cursor, 'RANK'), contentOf(columns), database.dialect),
    key,
  );
  if (tied)
    throw targetError(
      'duplicate_key',
      `The source has different rows with the key ${tied} and the same "${cursor.name}"`,
      'Add columns to --key, or pick one of the rows in --sql',
    );
  const latest = latestRows(rows, columns, key, cursor, 'ROW_NUMBER');
  return { rows: latest, count: await countOf(session, staged(latest)), collations };
}
