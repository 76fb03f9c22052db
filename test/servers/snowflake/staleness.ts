// Snowflake promises a session only its own changes and those committed before it began ("Transactions", under "Read
// consistency across sessions"). A stale session here gets no more than that, for as long as it lives.
// Another stale session's later rows, tables and comments stay hidden. The sessions of applications that are not in
// `staleFor`, such as a test's own, see everything, and their changes show at once.
import type { Session, Table } from './session.js';

export class Staleness {
  /** For each table, the committed transactions that the session does not see. */
  readonly transactions = new Map<Table, number[]>();
  /** Tables as they were before another session changed them, and undefined for those that it created. */
  readonly tables = new Map<Table, Table | undefined>();
}

/** What an up-to-date session writes stands for something that happened long ago, so all others see it. */
export function staleOthers(writer: Session): Staleness[] {
  if (!writer.stale) return [];
  return writer.account.sessions.flatMap((other) => (other !== writer && other.record.open && other.stale) || []);
}

/** Comes before the change, unless that makes the table. */
export function noteDdl(writer: Session, table: Table, isNew = false): void {
  writer.stale?.tables.delete(table);
  for (const { tables } of staleOthers(writer))
    if (!tables.has(table)) tables.set(table, isNew ? undefined : { ...table, columns: [...table.columns] });
}

/** The tables that the catalogue shows to the session. */
export function listedTables(session: Session): Table[] {
  const earlier = session.stale?.tables ?? new Map();
  const unchanged = session.account.objects.Table.filter((table) => !earlier.has(table));
  return [...unchanged, ...earlier.values()].filter((table) => table && (table.owner ?? session) === session);
}
