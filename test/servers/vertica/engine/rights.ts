// The start-up user is the superuser. Others start with USAGE on `public`, and hold every right on what they create. A
// missing right is 42501. HAS_TABLE_PRIVILEGE, `users`, `grants` and `schemata` report rights.
// - SELECT needs SELECT, INSERT and COPY need INSERT, and TRUNCATE needs TRUNCATE.
// - UPDATE and DELETE need that right, and SELECT if there is a WHERE or SET reads the table.
// - CREATE TABLE and CREATE VIEW need CREATE on the schema.
// - ALTER, DROP, GRANT, REVOKE and computing flex keys need ownership.
// - CREATE SCHEMA, CREATE USER, DROP USER and COPY from a server file or S3 need the superuser.
import { SqlError } from '../errors.js';
import type { Right } from '../sql/ast.js';
import { RIGHTS } from '../sql/parse-access.js';
import type { Schema, Table, View } from './catalog.js';

export interface User {
  name: string;
  password: string;
  superuser: boolean;
}

/** Keyed by the user, not the name, so that a new user inherits nothing from a dropped namesake. */
export type Grants = Map<User | 'public', Set<Right>>;
export type Need = Right | 'owner';
type Securable = Schema | Table | View;

export const grantKey = (object: number, grantee: User | 'public', right: Right) =>
  JSON.stringify([object, grantee === 'public' ? null : grantee.name, right]);

const isRelation = (object: Securable) => 'kind' in object;
function granted(user: User, object: Securable): Right[] {
  const inherited = 'inherits' in object && object.inherits ? granted(user, object.schema) : [];
  const own = [user, 'public' as const].flatMap((grantee) => [...(object.grants.get(grantee) ?? [])]);
  return [...own, ...inherited.filter((right) => RIGHTS.relation.includes(right))];
}

/** Every schema belongs to the superuser. */
const owns = (user: User, object: Securable) => user.superuser || (isRelation(object) && object.owner === user);

export const may = (user: User, need: Need, object: Securable) =>
  owns(user, object) || (need !== 'owner' && granted(user, object).includes(need));

export const maySee = (user: User, object: Securable) => owns(user, object) || granted(user, object).length > 0;

/**
 * Any use of a table or view also needs USAGE on its schema.
 * Guess: the refusal of a schema says `for schema` (doctor: `denied-schema`).
 */
export function demand(user: User, object: Securable, ...needs: Need[]): void {
  if (isRelation(object)) demand(user, object.schema, 'usage');
  const lacking = needs.find((need) => !may(user, need, object));
  if (!lacking) return;
  const what = `${isRelation(object) ? 'relation' : 'schema'} ${object.name}`;
  if (lacking === 'owner') throw new SqlError('42501', `Must be owner of ${what}`);
  throw new SqlError('42501', `Permission denied for ${what}`, 4367);
}

export function demandSuperuser(user: User, action: string): void {
  if (!user.superuser) throw new SqlError('42501', `Must be superuser to ${action}`);
}
