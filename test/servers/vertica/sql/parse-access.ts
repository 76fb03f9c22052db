import { SqlError } from '../errors.js';
import type { AccessControl, Grant, Right } from './ast.js';
import type { Cursor } from './cursor.js';
import { parseExpression } from './parse-expression.js';

export const RIGHTS: Record<Grant['on'], Right[]> = {
  schema: ['usage', 'create'],
  relation: ['select', 'insert', 'update', 'delete', 'references', 'truncate'],
};

export function parseAccessControl(cursor: Cursor): AccessControl | undefined {
  if (cursor.accept('create user')) {
    const name = cursor.identifier();
    return { kind: 'createUser', name, password: cursor.accept('identified by') ? cursor.take('string') : '' };
  }
  if (cursor.accept('drop user')) {
    return {
      kind: 'dropUser',
      ifExists: cursor.accept('if exists'),
      names: cursor.list(() => cursor.identifier()),
      cascade: cursor.accept('cascade'),
    };
  }
  if (cursor.accept('create access policy on')) {
    const table = cursor.name();
    const column = cursor.expect('for column', 'for rows where') === 'for column' ? cursor.identifier() : undefined;
    const [expression, text] = cursor.spelled(() => parseExpression(cursor));
    const enabled = cursor.expect('enable', 'disable') === 'enable';
    return { kind: 'createPolicy', table, policy: { column, expression, text, enabled } };
  }
  const kind = cursor.acceptAny('grant', 'revoke');
  return kind && parseGrant(cursor, kind);
}

function parseGrant(cursor: Cursor, kind: Grant['kind']): Grant {
  const listed = cursor.acceptAny('all privileges', 'all')
    ? undefined
    : cursor.list(() => cursor.expect(...RIGHTS.schema, ...RIGHTS.relation));
  cursor.expect('on');
  const on = cursor.acceptAny('schema', 'table') === 'schema' ? 'schema' : 'relation';
  const names = cursor.list(() => cursor.name());
  cursor.expect(kind === 'grant' ? 'to' : 'from');
  const misplaced = on === 'relation' && listed?.find((right) => !RIGHTS[on].includes(right));
  if (misplaced) throw new SqlError('0LV01', `Invalid privilege type ${misplaced.toUpperCase()} for ${on}`);
  const grantees = cursor.list(() => cursor.identifier());
  const grantable = kind === 'grant' && cursor.accept('with grant option');
  return { kind, rights: listed ?? RIGHTS[on], on, names, grantees, grantable };
}
