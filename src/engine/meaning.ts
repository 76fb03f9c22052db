// Whether a table of a stopped run is still what its job file says.

import { isDeepStrictEqual } from 'node:util';
import { declaredOptions, parseOptions } from '../spi/parse-options.js';
import { SQL_OPTIONS } from '../spi/secret-variables.js';
import type { TableRecord, Task } from '../state/history.js';
import { sqlDigestOf, type TableSpec } from './table-spec.js';

function meaningOf({
  options: given,
  sqlDigest = sqlDigestOf(given),
  identities,
  exec,
  assertion,
  step,
}: Task): unknown {
  const options = parseOptions(given);
  // Only chunks of values can make a slice.
  const splitting = options.split === 'values' ? [] : ['split', 'splitBy'];
  const [declared, apart] = [declaredOptions(), [...splitting, ...SQL_OPTIONS]];
  const kept = Object.entries(options).filter(
    ([key, value]) => value !== undefined && !declared[key]?.tuning && !apart.includes(key),
  );
  return { options: Object.fromEntries(kept), sqlDigest, identities, exec, assertion: !!assertion, step };
}

export function meansTheSame({ task, plan }: TableRecord, spec: TableSpec): boolean {
  // A variable may now name another user, who sees other rows.
  if (plan && plan.cursorKey !== spec.cursorKey) return false;
  // The plan's conditions name the variables that they were saved with.
  const written = ({ options, variables }: Task) => [variables, sqlDigestOf(options)];
  if (plan && task.variables && !isDeepStrictEqual(written(task), written(spec.task))) return false;
  try {
    return isDeepStrictEqual(meaningOf(task), meaningOf(spec.task));
  } catch {
    // What an earlier version took, this one may refuse.
    return false;
  }
}
