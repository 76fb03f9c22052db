// The changes to a table's definition that leave its rows as they are.
import { fold, sameName } from '../bytes.js';
import { newContext } from '../compile/typed.js';
import { SqlError } from '../errors.js';
import type { ColumnDefinition, Ddl } from '../sql/ast.js';
import { columnPosition, missingRelation } from './catalog.js';
import { addConstraints, alreadyExists } from './create.js';
import { defaultValue } from './dml.js';
import { enforceChecks, enforceKeys } from './keys.js';
import { demand } from './rights.js';
import type { Session } from './session.js';
import { userNamed } from './users.js';

export type Alteration = Ddl & {
  kind: 'addConstraint' | 'alterKey' | 'setDefault' | 'setSchema' | 'setOwner' | 'comment';
};

export function setInheritance(session: Session, { table, inherits }: Ddl & { kind: 'setInheritance' }): void {
  const relation = session.database.catalog.find(table, session.settings.searchPath);
  if (!relation) throw missingRelation(table);
  demand(session.user, relation, 'owner');
  relation.inherits = inherits;
}

export async function alterTable(session: Session, ddl: Alteration): Promise<void> {
  const table = await session.lockTable(ddl.table, 'O', ['owner']);
  const { catalog } = session.database;
  switch (ddl.kind) {
    case 'addConstraint':
      await enforceKeys(session, table, ddl.keys);
      await enforceChecks(session, table, ddl.checks);
      return addConstraints(session, table, ddl);
    case 'alterKey': {
      const key = table.keys.find((other) => sameName(other.name ?? '', ddl.name));
      if (!key) throw new SqlError('42704', `Constraint "${ddl.name}" does not exist on table "${table.name}"`);
      const altered = { ...key, enabled: ddl.enabled };
      await enforceKeys(session, table, [altered]);
      table.keys = table.keys.map((other) => (other === key ? altered : other));
      return;
    }
    case 'setDefault': {
      const position = columnPosition(table, ddl.column);
      const column = { ...table.columns[position], default: ddl.value } as ColumnDefinition;
      defaultValue(newContext(session), column);
      table.columns[position] = column;
      return;
    }
    case 'setSchema': {
      const schema = catalog.schema(catalog.schemaName(ddl.schema.name, ddl.schema.schema));
      demand(session.user, schema, 'create');
      if (schema.relations.has(fold(table.name))) throw alreadyExists(table.name);
      if (schema.namespace !== table.schema.namespace) throw new SqlError('0A000', 'A table keeps to its namespace');
      table.schema.relations.delete(fold(table.name));
      schema.relations.set(fold(table.name), table);
      table.schema = schema;
      return;
    }
    case 'setOwner':
      table.owner = userNamed(session, ddl.owner);
      return;
    case 'comment':
      table.comments.set(ddl.column && table.columns[columnPosition(table, ddl.column)]?.name, ddl.text);
  }
}
