// CREATE USER u IDENTIFIED BY 'pw', DROP USER [IF EXISTS] u [CASCADE], and GRANT or REVOKE for a user or PUBLIC.
// A schema has USAGE and CREATE. A table has SELECT, INSERT, UPDATE, DELETE, REFERENCES and TRUNCATE, or ALL.
import { fold, sameName } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { AccessControl, Grant, Name } from '../sql/ast.js';
import { missingRelation } from './catalog.js';
import { removeRelations } from './create.js';
import { demand, demandSuperuser, grantKey, type User } from './rights.js';
import type { Session } from './session.js';

export function userNamed({ database }: Session, name: string): User {
  const user = database.users.get(fold(name));
  if (!user) throw new SqlError('42704', `User or Role "${name}" does not exist`);
  return user;
}

export function createUser(session: Session, { name, password }: AccessControl & { kind: 'createUser' }): void {
  demandSuperuser(session.user, 'create users');
  const { users } = session.database;
  if (users.has(fold(name)) || sameName(name, 'public'))
    throw new SqlError('42710', `User/role "${name}" already exists`);
  users.set(fold(name), { name, password, superuser: false });
}

export async function dropUsers(
  session: Session,
  { names, ifExists, cascade }: AccessControl & { kind: 'dropUser' },
): Promise<void> {
  demandSuperuser(session.user, 'drop users');
  const { catalog, users } = session.database;
  const doomed = names.filter((name) => !ifExists || users.has(fold(name))).map((name) => userNamed(session, name));
  if (doomed.some(({ superuser }) => superuser)) throw new SqlError('42501', 'Cannot drop the superuser');
  const owned = catalog.relations().filter(({ owner }) => doomed.includes(owner));
  if (owned.length > 0 && !cascade) throw new SqlError('2BV01', 'DROP failed due to dependencies', 3128);
  for (const relation of owned) if (relation.kind === 'table') await session.lock(relation, 'O');
  for (const { name } of doomed) users.delete(fold(name));
  await removeRelations(session, owned);
}

export function changeGrants(session: Session, { kind, rights, on, names, grantees, grantable }: Grant): void {
  const { catalog } = session.database;
  const find = (name: Name) => {
    const object =
      on === 'schema'
        ? catalog.schema(catalog.schemaName(name.name, name.schema))
        : catalog.find(name, session.settings.searchPath);
    if (!object) throw missingRelation(name);
    demand(session.user, object, 'owner');
    return object;
  };
  const receivers = grantees.map((name) => (sameName(name, 'public') ? ('public' as const) : userNamed(session, name)));
  for (const { grants, id } of names.map(find)) {
    for (const receiver of receivers) {
      const others = [...(grants.get(receiver) ?? [])].filter((right) => !rights.includes(right));
      grants.set(receiver, new Set(kind === 'grant' ? [...others, ...rights] : others));
      for (const right of rights) {
        const key = grantKey(id, receiver, right);
        if (grantable) session.database.grantOptions.add(key);
        else if (kind === 'revoke') session.database.grantOptions.delete(key);
      }
    }
  }
}
