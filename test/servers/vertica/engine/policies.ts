import { sameName } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { AccessControl } from '../sql/ast.js';
import { columnPosition, type Table } from './catalog.js';
import { demandSuperuser } from './rights.js';
import type { Session } from './session.js';

export const policyOn = ({ policies = [] }: Table, column?: string) =>
  policies.find((policy) => sameName(policy.column ?? '', column ?? ''));

// CREATE ACCESS POLICY ON t, FOR ROWS WHERE or FOR COLUMN c with an expression, then ENABLE or DISABLE.
// On 9.2 only the superuser makes a policy. Vendor: CREATE ACCESS POLICY (9.2).
// Guess: an owner may make one on 24.4.
export async function createPolicy(session: Session, ddl: AccessControl & { kind: 'createPolicy' }): Promise<void> {
  const { policy } = ddl;
  if (!session.database.options.version.ownersManagePolicies) demandSuperuser(session.user, 'create access policies');
  const table = await session.lockTable(ddl.table, 'O', ['owner']);
  if (policy.column) columnPosition(table, policy.column);
  if (policyOn(table, policy.column)) throw new SqlError('42710', 'The access policy already exists');
  table.policies = [...(table.policies ?? []), policy];
}
