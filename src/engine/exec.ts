import { BulkhaulError, targetError, usageError } from '../core/errors.js';
import { hideVariables } from '../core/masking.js';
import { type RunVariables, substitute } from '../core/variables.js';
import { isDatabase, openDatabaseAt } from '../database/connector.js';
import { type TargetDatabase, withSession } from '../database/database.js';
import type { Address } from '../spi/address.js';
import type { Opening } from '../spi/connector.js';
import { connectorOf } from '../spi/registry.js';

/** Statements whose effect may add up when they are repeated. */
const CUMULATIVE = /(?<!\bgrant\b[^;]*|\brevoke\b[^;]*)\b(insert|update|merge|copy|call|execute|do)\b/i;

/** For an `exec` entry that was cut off. */
export function checkRepeatable(name: string, statements: string[]): void {
  if (!statements.some((sql) => CUMULATIVE.test(sql))) return;
  throw targetError(
    'exec_unknown',
    `${name} was cut off and may have taken effect, so running it again could double rows`,
    'Check the target. If it took effect, give the entry enabled: false, and if not, repeatable: true. Then resume',
  );
}

/** For an entry that runs SQL on its target. */
export function checkTakesSql(key: 'exec' | 'assert', target: Address): void {
  const connector = connectorOf(target);
  if (!isDatabase(connector)) throw usageError(`${key} needs a database as its target`);
  if (!connector.target) throw usageError(`${connector.title} cannot be a target`);
}

/** Several statements share a transaction. One alone has none, so that it may be a VACUUM. */
export async function runStatements(templates: string[], opening: Opening, values?: RunVariables): Promise<void> {
  const { address, signal } = opening;
  const connector = connectorOf(address);
  const database = (await openDatabaseAt(opening, 'target', { runsUsersSql: true })) as TargetDatabase;
  const statements = templates.map((template) => substitute(template, values));
  const wrapped =
    statements.length > 1 || connector.capabilities.implicitTransactions
      ? ['BEGIN', ...statements, 'COMMIT']
      : statements;
  try {
    if (database.runScript) return await database.runScript(statements, signal);
    await withSession(database, signal, async (session) => {
      for (const sql of wrapped) await session.execute(sql);
    });
  } catch (error) {
    if (!(error instanceof BulkhaulError)) throw error;
    const remedy = error.remedy && hideVariables(error.remedy, templates, values);
    throw new BulkhaulError(hideVariables(error.problem, templates, values), { ...error, remedy, cause: undefined });
  } finally {
    await database.close?.();
  }
}
