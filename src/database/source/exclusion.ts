// `--exclude`. A table shows the rows of those that inherit from it, so their exclusion must reach into it.

import { matches, splitAtCommas } from '../../core/column-names.js';
import type { QualifiedName } from '../../spi/plan.js';
import { parseTableName } from '../sql/quoting.js';
import type { Descent } from '../table.js';

const isSameTable = (a: QualifiedName, b: QualifiedName) => a.schema === b.schema && a.name === b.name;

export function isExcluded(exclude: string[] | undefined, { schema, name }: QualifiedName): boolean {
  const patterns = (exclude ?? []).flatMap(splitAtCommas).map((item) => parseTableName(item, '--exclude', true));
  return patterns.some((each) => matches(each.schema ?? '*', schema) && matches(each.name, name));
}

/** The condition that leaves out the rows of the excluded children, and of theirs. */
export function withoutChildren(descents: Descent[], table: QualifiedName, exclude: string[]) {
  const named = descents.filter(({ child, ancestor }) => isSameTable(ancestor, table) && isExcluded(exclude, child));
  const below = descents.filter(({ ancestor }) => named.some(({ child }) => isSameTable(child, ancestor)));
  const ids = new Set([...named, ...below].map(({ id }) => id));
  return ids.size > 0 ? `tableoid <> ALL ('{${[...ids]}}'::oid[])` : undefined;
}
