import { type WithRows, withAddress } from '../connectors/rows/options.js';
import { renameColumns } from '../core/column-names.js';
import { isUntyped, typeName } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import { plural } from '../core/units.js';
import { rowsOf } from '../csv/fields.js';
import { placeOf } from '../csv/records.js';
import { selectionOptions } from '../database/options.js';
import type { Hooks } from '../engine/context.js';
import { openSource } from '../engine/open.js';
import { planRead } from '../engine/read-source.js';
import { type OptionSet, pick, refuseUntaken } from '../spi/option.js';
import { declaredOptions, parseOptions } from '../spi/parse-options.js';
import type { Chunk } from '../spi/plan.js';
import { optionsAmong, parseAddress, registry, substituteAddress } from '../spi/registry.js';
import type { Row } from '../spi/session.js';
import { Conformer } from '../values/conform.js';
import type { CopyOptions } from './registry.js';

import './registry.js';

const [USUAL_ROWS, MOST_ROWS] = [10, 10_000];

export type PreviewOptions = Omit<CopyOptions, 'target'> & { limit?: number | string | undefined };

export interface Preview {
  /** `type` is the one that a manifest would give, and `declared` the source's own, where it has one. */
  columns: { name: string; type: string; declared: string | null; nullable: boolean }[];
  /** As text, so that no value is rounded. */
  rows: Row[];
  warnings: string[];
}

/** The options that `preview` takes. */
export function previewOptions(): OptionSet {
  const reading = optionsAmong(registry.connectors.flatMap((connector) => [connector, connector.source]));
  const ofLoads = ['rawTable', 'exclude', 'flex', 'changes', ...Object.keys(selectionOptions)];
  const chosen = Object.entries(reading).filter(([key]) => key === 'where' || key === 'type' || !ofLoads.includes(key));
  return {
    ...Object.fromEntries(chosen),
    ...pick(
      declaredOptions(),
      'source',
      'state',
      'columns',
      'excludeColumns',
      'rename',
      'derive',
      'hash',
      'enableRowSecurity',
      'timezone',
      'timeout',
    ),
  };
}

/** Gives a source's first rows and its types, as a load would read them. Throws a BulkhaulError where it could not. */
export async function preview(
  given: WithRows<PreviewOptions>,
  { signal = new AbortController().signal }: Hooks = {},
): Promise<Preview> {
  const { limit = USUAL_ROWS, ...rest } = withAddress(given) ?? {};
  if (!/^\d+$/.test(String(limit)) || Number(limit) > MOST_ROWS)
    throw usageError(`--limit must be a whole number from 0 to ${MOST_ROWS}`);
  refuseUntaken(rest, declaredOptions(), previewOptions(), 'on preview');
  const options = parseOptions({ ...rest, target: '-', split: 'none' });
  const source = await openSource({
    address: parseAddress(substituteAddress(options.source), 'source'),
    options,
    signal,
  });
  try {
    const description = await source.describe();
    const untyped = [...description.columns.entries()].flatMap(([at, column]) => (isUntyped(column) ? at : []));
    const extents = untyped.length > 0 ? await description.measure(untyped) : [];
    const typed = renameColumns(description.columns, options.rename).map((column, at) => ({
      ...column,
      type: extents[untyped.indexOf(at)]?.type ?? column.intended ?? column.type,
    }));
    const { columns = description.columns, warnings = [] } = (await source.adapt?.(description.columns, typed)) ?? {};
    const plan = await planRead(source, { ...description, columns });
    const [conformer, rows, notes] = [new Conformer(columns, typed), [] as Row[], [...plan.warnings, ...warnings]];
    for await (const batch of source.read(plan, plan.split.chunks[0] as Chunk, {
      signal,
      warn: (message) => notes.push(message),
    })) {
      const conformed = conformer.conform(batch, placeOf(batch, rows.length, ''));
      const [reject] = conformed.rejects ?? [];
      if (reject)
        notes.push(
          `A load would reject ${plural(conformed.rejects?.length ?? 0, 'row')} near the start, which this leaves out. ${reject.error.message}`,
        );
      for (const row of rowsOf(conformed)) if (rows.length < Number(limit)) rows.push(row);
      if (rows.length >= Number(limit)) break;
    }
    const shown = typed.map(({ name, type, declared = null, nullable }) => ({
      name,
      type: typeName(type),
      declared,
      nullable,
    }));
    return { columns: shown, rows, warnings: notes };
  } finally {
    await source.close();
  }
}
