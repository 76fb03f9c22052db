import { SqlError, unsupported } from '../errors.js';
import type { Select, Timeseries } from '../sql/ast.js';
import { parseInterval } from '../types/interval.js';
import { INTERVAL, TIMESTAMP } from '../types/types.js';
import { cast } from './coerce.js';
import { compileExpression } from './expression.js';
import { Scope } from './scope.js';
import type { Bound } from './sources.js';
import type { Context } from './typed.js';

/** The slices of a TIMESERIES clause, which are aligned to the year 2000. Only their own column can be selected. */
export function timeSlices(context: Context, { where }: Select, series: Timeseries, sources: Bound[]): Bound {
  if (where || sources.length === 0) throw unsupported('TIMESERIES with WHERE, or without FROM');
  const step = parseInterval(series.length, INTERVAL);
  if (step <= 0n) throw new SqlError('22023', 'The length of a time slice must be positive');
  const scope = new Scope(
    context,
    sources.flatMap(({ bindings }) => bindings),
  );
  const time = cast(context, compileExpression(scope, series.time), TIMESTAMP).sql;
  const ends = `SELECT min(${time}) AS low, max(${time}) AS high FROM ${sources.map(({ sql }) => sql)}`;
  const slices = `range(low - (low % ${step} + ${step}) % ${step}, high + 1, ${step})`;
  const alias = context.nextAlias();
  return {
    sql: `(SELECT c0 FROM (${ends}), ${slices} slices(c0)) ${alias}`,
    bindings: [{ name: series.name, type: TIMESTAMP, sql: `${alias}.c0` }],
  };
}
