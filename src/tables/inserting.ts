import type { Column } from '../core/columns.js';
import type { Plan, TableName } from '../core/plan.js';
import type { Session } from '../core/session.js';
import { nameList, quoteTable } from '../statements/quoting.js';
import type { TargetDatabase } from './database.js';

/** Runs INSERT ... SELECT as the database likes it for the plan's rows, and gives the count. */
export async function insertSelect(
  { database, session, plan }: { database: TargetDatabase; session: Session; plan: Plan },
  table: TableName,
  columns: Column[],
  select: string,
): Promise<number> {
  const into = `INTO ${quoteTable(table)} (${nameList(columns)})`;
  const parts = ['INSERT', await database.hint?.(session, plan), into, database.overriding, select];
  return session.execute(parts.filter(Boolean).join(' '));
}
