import { fold } from '../bytes.js';
import { missingRelation } from '../engine/catalog.js';
import { may, type User } from '../engine/rights.js';
import { userNamed } from '../engine/users.js';
import { SqlError } from '../errors.js';
import { RIGHTS } from '../sql/parse-access.js';
import { parseName } from '../sql/parse-name.js';
import { BOOLEAN } from '../types/types.js';
import { either, takes } from './signature.js';
import { type Context, constant, type Typed } from './typed.js';

function constantText({ value }: Typed): string {
  if (typeof value === 'string') return value;
  throw new SqlError('22023', 'The arguments of HAS_TABLE_PRIVILEGE must be constant strings');
}

/** It looks at the table alone, not at USAGE on its schema. */
function hasTablePrivilege({ session, searchPath }: Context, user: User, table: Typed, privilege: Typed): Typed {
  const name = parseName(constantText(table));
  const relation = session.database.catalog.find(name, searchPath);
  if (!relation) throw missingRelation(name);
  const wanted = fold(constantText(privilege));
  const right = RIGHTS.relation.find((known) => known === wanted);
  if (!right && !['alter', 'drop'].includes(wanted))
    throw new SqlError('22023', `Unrecognized privilege type: "${privilege.value}"`);
  return constant(may(user, right ?? 'owner', relation), BOOLEAN);
}

export const ACCESS_FUNCTIONS = {
  has_table_privilege: either(
    takes(['text', 'text'], (context, table, right) => hasTablePrivilege(context, context.session.user, table, right)),
    takes(['text', 'text', 'text'], (context, user, table, right) =>
      hasTablePrivilege(context, userNamed(context.session, constantText(user)), table, right),
    ),
  ),
};
