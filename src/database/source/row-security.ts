// A policy that hides rows or masks values makes a part of a source look like all of it, to a load and to `verify`.

import { type BulkhaulError, sourceError } from '../../core/errors.js';
import type { Options } from '../../spi/options.js';
import { type SourceDatabase, withSession } from '../database.js';

/** `otherwise` is the way to read everything, if there is one. */
export function rowSecurityError(problem: string, otherwise?: string, cause?: unknown): BulkhaulError {
  const remedy = `${otherwise ? `${otherwise}, or add` : 'Add'} --enable-row-security to copy only what this user can see`;
  return sourceError('row_security', problem, remedy, cause);
}

/** Throws where a policy bears on the queries, unless that was accepted. Gives warnings. */
export async function checkRowSecurity(
  database: SourceDatabase,
  queries: string[],
  { enableRowSecurity }: Options,
  signal: AbortSignal,
): Promise<string[]> {
  const find = database.rowSecurity?.find;
  if (enableRowSecurity || !find) return [];
  const { policies, unseen } = await withSession(database, signal, (session) => find(session, queries));
  const [policy] = policies;
  if (policy) {
    const { table, column } = policy;
    const effect = column ? `mask the values of "${column}" in ${table}` : `hide rows of ${table}`;
    throw rowSecurityError(`${database.shown}: an access policy may ${effect}`, column && 'Leave that column out');
  }
  if (unseen.length === 0) return [];
  return [
    `This user cannot see whether an access policy filters ${unseen.join(', ')}. Add --enable-row-security to accept that risk.`,
  ];
}
