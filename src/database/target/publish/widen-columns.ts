// The part of a publish that widens columns, and that notes which ones a later publish may widen.

import { type Column, mostBytes } from '../../../core/columns.js';
import { targetError } from '../../../core/errors.js';
import { findTable } from '../../catalogue.js';
import { optionalRow } from '../../database.js';
import { isRefusal } from '../../wire/server-errors.js';
import { inEntries } from '../log-entries.js';
import { setDataType } from '../widening.js';
import { WIDE_KEY } from '../widths.js';
import type { Publication } from './publication.js';

/** In the open transaction. The table's id keeps the entry from applying to another table of its name. */
export async function logSized({ log }: Publication, tableId: string, columns: Column[]): Promise<void> {
  for (const names of inEntries(columns.flatMap(({ name, growsTo }) => (growsTo ? name : []))))
    await log({ kind: 'sized', tableId, names });
}

/** It commits, so it comes before the publish's transaction. It may be repeated. */
export async function prepareWidths(publication: Publication): Promise<void> {
  const { database, session, tables, columns, key } = publication;
  const { widths } = database.dialect;
  if (!widths) return;
  // An added column stays though the publish fails, so its entry must be there first.
  const added = columns.filter(({ growsTo }, at) => growsTo && tables.added.includes(at));
  if (added.length > 0) {
    await logSized(publication, String(await database.tableId(session, tables.target)), added);
    await session.execute('COMMIT');
  }
  // An append with a cursor and no key compares whole rows.
  const joined = key.length > 0 || tables.cursor === undefined ? key : columns;
  const isWide = ({ name, type }: Column) =>
    !!widths.limit(type) && (mostBytes(type) > WIDE_KEY || tables.resized?.some((each) => each.name === name));
  if (joined.some(isWide)) await optionalRow(session, widths.joinByLength);
}

/** It may be repeated. */
export async function widen({ database, session, plan, tables, columns }: Publication): Promise<void> {
  const names = (tables.resized ?? []).flatMap(({ name, altered }) => (altered ? name : []));
  if (names.length === 0) return;
  const present = (await findTable(database, session, tables.target, false))?.columns ?? [];
  for (const { name, declared } of columns.filter((column) => names.includes(column.name))) {
    if (present.some((column) => column.name === name && column.declared === declared)) continue;
    const sql =
      tables.resized?.find((each) => each.name === name)?.sql ?? setDataType(tables.target, name, String(declared));
    await session.execute(sql).catch((error) => {
      if (!isRefusal(error)) throw error;
      const how = error.code === 'permission_denied' ? "As the table's owner," : 'Remove what is in the way, and';
      throw targetError(
        error.code,
        `Column "${name}" of ${plan.write.into} could not be widened: ${error.problem}`,
        `Nothing was published. ${how} run ${sql}`,
        error,
      );
    });
  }
}
