// Each statement that writes makes one storage container for each partition group that it touches.
import { compileExpression } from '../compile/expression.js';
import { Scope } from '../compile/scope.js';
import { bind, tableColumns } from '../compile/sources.js';
import { newContext, type Typed } from '../compile/typed.js';
import { SqlError } from '../errors.js';
import type { Expression } from '../sql/ast.js';
import { storageName, type Table } from './catalog.js';
import type { Session } from './session.js';
import type { Write } from './transaction.js';

// A projection is refused past this many. Vendor: System Limits (11.0).
const MAX_CONTAINERS = 1024;
const MAX_PARTITIONS = 1024;
/** The Tuple Mover merges a stratum once it has this many. */
const STRATUM = 32;

export interface Container {
  write: Write;
  group: string;
}

/** Compiles an expression that is to become part of the table's definition. */
export function checkOver(session: Session, table: Table, expression: Expression): Typed {
  const owner = { schema: table.schema.name, name: table.name };
  const scope = new Scope(newContext(session), bind(tableColumns(table), storageName(table), owner));
  return compileExpression(scope, expression);
}

/** Compiles one that is part of it, whose qualifiers may be of a name that the table had before. */
export function overRows(session: Session, table: Table, expression: Expression): Typed {
  const bare = JSON.stringify(expression, (key, value) => (key === 'qualifier' ? undefined : value));
  return checkOver(session, table, JSON.parse(bare));
}

export function groupSql(session: Session, table: Table): string {
  const expression = table.layout.partitionGroup ?? table.layout.partition;
  return expression ? `coalesce((${overRows(session, table, expression).sql})::VARCHAR, 'NULL')` : "''";
}

export async function groupsWhere(session: Session, table: Table, condition: string): Promise<string[]> {
  const sql = `SELECT DISTINCT ${groupSql(session, table)} FROM ${storageName(table)} WHERE ${condition}`;
  return (await session.duck.runAndReadAll(sql)).getRows().map(String);
}

/** `leaving` are about to go. */
export function addContainers(session: Session, write: Write, groups: string[], leaving = 0): void {
  const { table } = write;
  const count = table.containers.length + groups.length - leaving;
  if (count > MAX_CONTAINERS) {
    const projection = `${table.schema.name}.${table.projections[0]?.name}`;
    const message = `Too many ROS containers exist for the following projections: ${projection} (limit = ${MAX_CONTAINERS})`;
    throw new SqlError('53000', message, 5065);
  }
  table.containers.push(...groups.map((group) => ({ write, group })));
  const costs = session.database.ledger.account(table);
  costs.containers = Math.max(costs.containers, count);
}

export async function storeRows(session: Session, write: Write, rows: number): Promise<void> {
  const { table } = write;
  if (rows === 0) return;
  const groups = table.layout.partition ? await groupsWhere(session, table, `made = ${write.id}`) : [''];
  if (groups.length > MAX_PARTITIONS) throw new SqlError('54000', 'Too many data partitions', 5060);
  addContainers(session, write, groups);
}

/**
 * Only what is committed can be merged, and never across partition groups.
 * Guess: a container holds one partition group, and 32 committed ones are merged at once. No result depends on it.
 */
export function mergeOut(table: Table): void {
  if (table.containers.length < STRATUM) return;
  const groups = new Map<string, Container[]>();
  for (const container of table.containers.filter(({ write }) => write.state === 'committed'))
    groups.set(container.group, [...(groups.get(container.group) ?? []), container]);
  const merged = new Set([...groups.values()].flatMap((all) => (all.length >= STRATUM ? all.slice(1) : [])));
  table.containers = table.containers.filter((container) => !merged.has(container));
}
