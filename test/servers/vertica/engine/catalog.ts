import { fold, sameName } from '../bytes.js';
import { missingColumn, SqlError } from '../errors.js';
import type { Flex } from '../flex/tables.js';
import type { Check, ColumnDefinition, CreateTable, Expression, Key, Layout, Name, Policy, Query } from '../sql/ast.js';
import { preciseNow } from '../types/calendar.js';
import type { SqlType } from '../types/types.js';
import type { Container } from './containers.js';
import type { Grants, User } from './rights.js';
import type { Transaction, Write } from './transaction.js';

export interface Schema {
  id: number;
  name: string;
  /** It is in front of `name` too. */
  namespace?: string;
  system: boolean;
  createdAt: bigint;
  grants: Grants;
  /** Whether a new table takes the schema's grants unless it says otherwise. */
  inherited?: boolean;
  relations: Map<string, Table | View>;
}

export interface Projection {
  id: number;
  name: string;
  columns: { name: string; encoding?: string }[];
  sortedBy: string[];
  segmentation: Expression | false;
  /** The letter of its `createtype`: L where a load made it, and P where its table's definition did. */
  origin?: string;
}

export interface Reference {
  name: string;
  columns: string[];
  parent: Table;
  parentColumns?: string[];
}

/** Stored in DuckDB as `t<id>`, with columns `c<position>`, so no name that a client chose ever reaches DuckDB. */
export interface Table {
  kind: 'table';
  id: number;
  schema: Schema;
  name: string;
  owner: User;
  grants: Grants;
  createdAt: bigint;
  columns: ColumnDefinition[];
  keys: Key[];
  checks: Check[];
  references: Reference[];
  /** By the column's name, and the table's own under none. */
  comments: Map<string | undefined, string>;
  layout: Layout;
  inherits?: boolean;
  temporary?: CreateTable['temporary'];
  external?: string;
  projections: Projection[];
  /** Those of one projection. Each of the others has as many. */
  containers: Container[];
  /** Whether an enabled key has got its own projection. */
  keyProjection?: boolean;
  /** The transaction that last made a projection. */
  projecting?: Transaction;
  flex?: Flex;
  policies?: Policy[];
  /** What the catalogue shows instead of `id`, once a quirk has changed it. */
  shownId?: number;
  writes: Write[];
}

export interface View {
  kind: 'view';
  id: number;
  schema: Schema;
  name: string;
  owner: User;
  grants: Grants;
  columns: { name: string; type: SqlType }[];
  query: Query;
  text: string;
  searchPath: string[];
  /** It was given names for its columns that its query does not have. */
  renames?: boolean;
  inherits?: boolean;
}

export const DEFAULT_NAMESPACE = 'default_namespace';
const AUTO_SORT_COLUMNS = 8;

export const storageName = (table: Table) => `t${table.id}`;
export const displayName = ({ schema, name }: Name) => (schema === undefined ? name : `${schema}.${name}`);
export const missingRelation = (name: Name, what = 'Relation') =>
  new SqlError('42V01', `${what} "${displayName(name)}" does not exist`, what === 'Relation' ? 4566 : undefined);

export function columnPosition(table: { columns: { name: string }[] }, name: string): number {
  const position = table.columns.findIndex((column) => sameName(column.name, name));
  if (position < 0) throw missingColumn(name);
  return position;
}

export const isSuper = (table: Table, { columns }: Projection) => columns.length === table.columns.length;

export function refuseDuplicates(names: string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(fold(name))) throw new SqlError('42701', `Column "${name}" specified more than once`);
    seen.add(fold(name));
  }
}

export const hashOf = (names: string[]): Expression => ({
  kind: 'call',
  name: 'hash',
  args: names.map((name) => ({ kind: 'column', name })),
});

export class Catalog {
  readonly schemas = new Map<string, Schema>();
  /** Those beside the default one. A schema in one has it in front of its name, as the catalogue shows it. */
  readonly namespaces = new Map<string, string>();
  private lastId = 0;

  constructor(private readonly acceptsDatabase: (name: string) => boolean) {
    for (const name of ['v_internal', 'v_catalog', 'v_monitor']) this.addSchema(name, true);
    this.addSchema('public');
    for (const { grants } of this.schemas.values()) grants.set('public', new Set(['usage']));
  }

  nextId(): number {
    return ++this.lastId;
  }

  addSchema(name: string, system = false, inherited = false): void {
    this.schemas.set(fold(name), {
      id: this.nextId(),
      name,
      namespace: this.namespaceOf(name),
      system,
      inherited,
      createdAt: preciseNow(),
      grants: new Map(),
      relations: new Map(),
    });
  }

  schema(name: string): Schema {
    const schema = this.schemas.get(fold(name));
    if (!schema) throw new SqlError('3F000', `Schema "${name}" does not exist`, 4650);
    return schema;
  }

  /**
   * The catalogue's name for a schema, which a statement may have given with a database or namespace before it.
   * A namespace stands where the database would, and no schema's name starts with one and a dot.
   * Vendor: CREATE SCHEMA (24.3).
   */
  schemaName(schema: string, outer?: string): string {
    const namespace = this.namespaces.get(fold(outer ?? ''));
    if (namespace) return `${namespace}.${schema}`;
    if (outer !== undefined && !this.acceptsDatabase(outer))
      throw new SqlError('3D000', `Database "${outer}" does not exist`, 2983);
    if (this.namespaceOf(schema))
      throw new SqlError('42602', `The part of "${schema}" before the period is the name of a namespace`);
    return schema;
  }

  namespaceOf(schema: string): string | undefined {
    return this.namespaces.get(fold(/^([^.]*)\./.exec(schema)?.[1] ?? ''));
  }

  /** The schemas to look in for a name, in order. A new object goes into the first. */
  candidates({ database, schema }: Omit<Name, 'name'>, searchPath: string[]): Schema[] {
    if (schema !== undefined) return [this.schema(this.schemaName(schema, database))];
    return [...searchPath, 'v_catalog', 'v_monitor'].flatMap((name) => this.schemas.get(fold(name)) ?? []);
  }

  find(name: Name, searchPath: string[]): Table | View | undefined {
    return this.candidates(name, searchPath).flatMap((schema) => schema.relations.get(fold(name.name)) ?? [])[0];
  }

  table(name: Name, searchPath: string[]): Table {
    const relation = this.find(name, searchPath);
    if (!relation) throw missingRelation(name, 'Table');
    if (relation.kind === 'view') throw new SqlError('42809', `"${displayName(name)}" is a view, not a table`);
    return relation;
  }

  relations(): (Table | View)[] {
    return [...this.schemas.values()].flatMap((schema) => [...schema.relations.values()]);
  }

  /** A table has no projection until its first load, unless its definition says how to lay it out. */
  ensureProjection(table: Table): void {
    if (table.projections.some((projection) => isSuper(table, projection))) return;
    const key = table.keys.find(({ primary }) => primary)?.columns;
    const leading = key ?? table.columns.slice(0, AUTO_SORT_COLUMNS).map(({ name }) => name);
    const { orderBy, segmentation } = table.layout;
    table.projections.push({
      id: this.nextId(),
      name: `${table.name}_super`,
      columns: table.columns.map(({ name, encoding }) => ({ name, encoding })),
      sortedBy: orderBy ?? leading,
      segmentation: segmentation ?? hashOf(leading),
      origin: orderBy || segmentation !== undefined ? 'P' : 'L',
    });
  }
}
