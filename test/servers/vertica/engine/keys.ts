import { SqlError } from '../errors.js';
import { columnPosition, storageName, type Table } from './catalog.js';
import { overRows } from './containers.js';
import type { Session } from './session.js';

export async function enforceKeys(session: Session, table: Table, keys = table.keys): Promise<void> {
  if (session.database.has('keys-not-enforced')) return;
  for (const key of keys.filter(({ enabled }) => enabled)) {
    const columns = key.columns.map((name) => `c${columnPosition(table, name)}`);
    const present = columns.map((column) => `${column} IS NOT NULL`).join(' AND ');
    const rows = `${storageName(table)} WHERE ${session.visibleRows(table)}`;
    const found = await session.duck.run(
      `SELECT 1 FROM ${rows} AND ${present} GROUP BY ${columns} HAVING count(*) > 1 LIMIT 1`,
    );
    if (found.rowCount === 0) continue;
    const constraint = `${table.schema.name}.${table.name}.${key.name}`;
    throw new SqlError('23505', `Duplicate key values: '${key.columns}' -- violates constraint '${constraint}'`, 6745);
  }
}

/** `rows` selects those to look at. */
export async function enforceChecks(session: Session, table: Table, checks = table.checks, rows = 'true') {
  for (const { name, expression } of checks.filter(({ enabled }) => enabled)) {
    const failing = `${session.visibleRows(table)} AND ${rows} AND NOT (${overRows(session, table, expression).sql})`;
    if ((await session.duck.run(`SELECT 1 FROM ${storageName(table)} WHERE ${failing} LIMIT 1`)).rowCount > 0)
      throw new SqlError('23514', `Check constraint '${table.schema.name}.${table.name}.${name}' violation`, 7230);
  }
}

/**
 * Checks enabled keys under an IV lock. It is kept if they hold, so two transactions cannot commit the same key.
 * Other writes to the table wait for that lock until the transaction ends.
 */
export async function validateWrite(session: Session, table: Table): Promise<void> {
  if (!table.keys.some(({ enabled }) => enabled)) return;
  const { locks } = session.database;
  const lock = { owner: session.begin(), table, mode: 'IV' as const };
  const guardsEarlierWrites = locks.holds(lock);
  await session.lock(table, 'IV');
  try {
    await enforceKeys(session, table);
  } catch (error) {
    if (!guardsEarlierWrites) locks.release(lock.owner, lock);
    throw error;
  }
}
