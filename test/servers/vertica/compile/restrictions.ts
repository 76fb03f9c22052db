// The forms that the vendor's page Subquery Restrictions forbids, and DuckDB would run.
import { fold } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { Expression, Select, Source } from '../sql/ast.js';
import { AGGREGATES } from './aggregates.js';

type Node = Expression | Source | { kind?: undefined };

/** Everything within a piece of syntax. It leaves out what lies in subqueries, unless `deep`. */
export function* nodesOf(piece: unknown, deep = false): Generator<Node> {
  if (typeof piece !== 'object' || piece === null) return;
  yield piece as Node;
  for (const [key, child] of Object.entries(piece)) if (deep || key !== 'query') yield* nodesOf(child, deep);
}

export const hasSubquery = (piece: unknown) => [...nodesOf(piece)].some((node) => 'query' in node);

const isAggregate = (node: Node) => node.kind === 'call' && !node.over && AGGREGATES.has(fold(node.name));

// A query with aggregates refuses a subquery in its select list. Vendor: Subquery restrictions (23.3).
export function checkSelectList({ items, groupBy }: Select): void {
  if (!hasSubquery(items) || hasSubquery(groupBy)) return;
  if (groupBy.length > 0 || [...nodesOf(items)].some(isAggregate)) {
    const message =
      'Subqueries in the SELECT or ORDER BY are not supported if the subquery is not part of the GROUP BY';
    throw new SqlError('0A000', message);
  }
}
