import type { Source, Target } from '../core/connector.js';
import type { Options } from '../core/options.js';
import type { Plan } from '../core/plan.js';
import { renameColumns } from '../core/selection.js';
import { Conformer } from '../values/conform.js';

export type Identity = Pick<Plan, 'run' | 'source' | 'target'>;

/** Makes every decision, and every refusal that can be made before a write. */
export async function makePlan(identity: Identity, source: Source, target: Target, options: Options): Promise<Plan> {
  const shape = await source.describe();
  const load = await target.choose({ ...shape, columns: renameColumns(shape.columns, options.rename) });
  Conformer.check(shape.columns, load.columns);
  const { warnings: splitWarnings, ...reading } = await source.split(shape, load);
  const { warnings: loadWarnings, ...loadChoices } = load;
  return {
    version: 1,
    ...identity,
    name: options.table ?? options.into ?? shape.table?.name ?? 'query',
    mode: options.mode,
    columns: shape.columns,
    volume: shape.volume,
    ...reading,
    load: loadChoices,
    warnings: [...splitWarnings, ...loadWarnings],
  };
}
