// What belongs to several tables, and so is copied once they are all there: foreign keys, views and grants.

import type { QualifiedName } from '../spi/plan.js';
import type { Session } from '../spi/session.js';

export interface CopiedTable {
  from: QualifiedName;
  to: QualifiedName;
  /** This run made it. */
  created: boolean;
  /** By the source's names, those of the columns that were copied unchanged. */
  columns: Map<string, string>;
}

export interface SchemaCopy {
  tables: CopiedTable[];
  /** Where a view of the source goes. Undefined for one that is not wanted. */
  placeOf(view: QualifiedName): QualifiedName | undefined;
  grants: boolean;
}

export interface SchemaStatement {
  /** What it adds. */
  what: string;
  /** It may be repeated. */
  sql: string;
  /** A refusal ends the step. Otherwise it is only told. */
  needed?: boolean;
}

export interface SchemaPlan {
  statements: SchemaStatement[];
  /** What stays behind, in words. */
  left: string[];
}

export interface SchemaObjects<S extends Session = Session> {
  /** Writes nothing. */
  plan(source: S, target: S, copy: SchemaCopy): Promise<SchemaPlan>;
}
