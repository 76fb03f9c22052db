import { createHash } from 'node:crypto';
import type { Origin } from '../../../spi/cursor.js';
import type { Options } from '../../../spi/options.js';
import type { Resolved } from '../resolve.js';
import type { ServerAccount } from './commits.js';

export const digest = (value: unknown) =>
  createHash('sha256')
    .update(JSON.stringify([value]))
    .digest('base64url')
    .slice(0, 12);

/** `by` is what tells new rows from old: the cursor's column, or the stamps. */
export function originOf(
  { server, boot, user, searchPath }: ServerAccount,
  { selection, table }: Resolved,
  options: Options,
  by: unknown,
): Origin {
  const { from, query, where } = selection;
  const { mode, enableRowSecurity, exclude = [] } = options;
  return {
    server: digest(server),
    boot: boot === undefined ? undefined : digest(boot),
    table: digest(query || !table ? [from, searchPath] : [table.schema, table.name]),
    user: digest(user),
    selection: digest([where, by, mode.name, !!enableRowSecurity, ...exclude]),
  };
}
