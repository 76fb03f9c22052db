import { sameName } from '../bytes.js';
import { missingColumn, SqlError } from '../errors.js';
import type { Name } from '../sql/ast.js';
import type { Context, Output } from './typed.js';

export interface Binding extends Output {
  owner?: Name;
  /** The two sides of a USING column are reachable only with their table's name. */
  qualifiedOnly?: boolean;
}

/** The columns that an expression may name. */
export class Scope {
  constructor(
    readonly context: Context,
    readonly bindings: Binding[] = [],
    readonly outer?: Scope,
  ) {}

  /** The columns of `*` or of `qualifier.*`. */
  columns(qualifier?: Name): Binding[] {
    if (!qualifier) return this.bindings.filter(({ qualifiedOnly }) => !qualifiedOnly);
    const { schema, name } = qualifier;
    return this.bindings.filter(
      ({ owner }) =>
        owner && sameName(owner.name, name) && (schema === undefined || sameName(owner.schema ?? '', schema)),
    );
  }

  resolve(name: string, qualifier?: Name): Binding {
    const [found, another] = this.columns(qualifier).filter((column) => sameName(column.name, name));
    if (another) throw new SqlError('42702', `Column reference "${name}" is ambiguous`, 2671);
    if (found) return found;
    if (this.outer) return this.outer.resolve(name, qualifier);
    throw missingColumn(qualifier ? `${qualifier.name}.${name}` : name);
  }
}
