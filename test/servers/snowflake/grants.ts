// Grants on tables are only recorded and listed. Managed access and CREATE SCHEMA are enforced.
// It has SELECT on future tables, REVOKE and SHOW GRANTS ON TABLE. Vendor: SHOW GRANTS, REVOKE.
// Guess: a table's owner may revoke what a future grant gave. If that is wrong, a load is refused and nothing leaks.
import { type Execution, report, type Session, samePath, status, type Table } from './session.js';
import type { Result } from './store.js';
import type { Cursor } from './tokens.js';

export interface SchemaRules {
  /** The role that alone decides on grants, under managed access. */
  manager?: string;
  futureReaders: string[];
}

const rules = new WeakMap<string[], SchemaRules>();

export function rulesOf({ account }: Session, path: string[]): SchemaRules {
  const schema = account.schemas.find((each) => samePath(each, path.slice(0, 2)));
  if (!rules.has(schema)) rules.set(schema, { futureReaders: [] });
  return rules.get(schema);
}

export async function grantFuture(cursor: Cursor, session: Session): Promise<Result> {
  const { futureReaders } = rulesOf(session, session.qualify(cursor.name(), 2));
  cursor.expect('TO ROLE');
  futureReaders.push(cursor.identifier());
  cursor.end();
  return status();
}

export async function revoke(cursor: Cursor, session: Session): Promise<Result> {
  const table: Table = session.get('Table', cursor.name());
  cursor.expect('FROM ROLE');
  const role = cursor.identifier();
  cursor.end();
  const { manager = session.record.role } = rulesOf(session, table.path);
  // It succeeds even where it revokes nothing.
  if (manager === session.record.role) table.readers = table.readers.filter((reader) => reader !== role);
  return status();
}

export async function revokeCreateSchema(cursor: Cursor, session: Session): Promise<Result> {
  cursor.identifier();
  cursor.expect('FROM ROLE');
  session.account.deniedSchemas.add(cursor.identifier());
  cursor.end();
  return status();
}

export async function showGrants(cursor: Cursor, { session }: Execution): Promise<Result> {
  const { path, role, readers }: Table = session.get('Table', cursor.name());
  cursor.end();
  const row = (privilege: string, grantee: string) => [privilege, 'TABLE', path.join('.'), 'ROLE', grantee, role];
  return report(
    ['privilege', 'granted_on', 'name', 'granted_to', 'grantee_name', 'granted_by'],
    [row('OWNERSHIP', role), ...readers.map((reader) => row('SELECT', reader))],
  );
}
