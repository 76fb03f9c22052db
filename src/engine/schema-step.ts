// When a pattern is followed by a step that copies foreign keys, views and grants.

import { splitAtCommas } from '../core/column-names.js';
import { usageError } from '../core/errors.js';
import { isPattern } from '../core/variables.js';
import { openDatabaseAt } from '../database/connector.js';
import { withSession } from '../database/database.js';
import { parseTableName, sqlFile } from '../database/sql/quoting.js';
import { noEffect } from '../spi/option.js';
import { capabilitiesOf, registry } from '../spi/registry.js';
import { TableSpec } from './table-spec.js';

/** What `--with` names. */
export const broughtWith = ({ options }: TableSpec) =>
  ((options as { with?: string[] }).with ?? []).flatMap(splitAtCommas).map((item) => item.trim());

const sharesObjects = ({ addresses: { source, target } }: TableSpec) =>
  source.kind === target.kind && !!capabilitiesOf(source).schemaObjects;

export function checkWith(spec: TableSpec): void {
  const { table, into } = spec.options;
  if (broughtWith(spec).length === 0) return;
  if (!sharesObjects(spec))
    throw noEffect(
      '--with',
      `unless both sides are ${registry.connectors.find(({ capabilities }) => capabilities.schemaObjects)?.title}`,
    );
  if (!isPattern(table)) throw noEffect('--with', 'without a pattern in --table');
  if (broughtWith(spec).includes('views') && into && parseTableName(into, '--into', true).name !== '{table}')
    throw usageError(
      'Views cannot be copied when their tables get other names',
      "Change only the schema, as in --into 'dw2.{table}'",
    );
}

/** The step that follows a pattern's tables. */
export const schemaStepOf = ({ given, options, placement }: TableSpec, order?: number) =>
  new TableSpec(given, { ...placement, name: `${options.table} (schema)`, step: 'schema', order });

export async function needsSchemaStep(pattern: TableSpec, loads: TableSpec[], signal: AbortSignal): Promise<boolean> {
  const { options, addresses } = pattern;
  if (!sharesObjects(pattern) || broughtWith(pattern).length > 0) return sharesObjects(pattern);
  const tables = loads.flatMap(({ placement }) => placement.listed ?? []);
  const database = await openDatabaseAt({ address: addresses.source, options }, 'source');
  return withSession(database, signal, async (session) => {
    for (const schema of new Set(tables.map((table) => table.schema))) {
      const keys = await session.query(sqlFile(`${addresses.source.kind}/foreign-keys.sql`, { schema }));
      if (keys.some(([name]) => tables.some((table) => table.schema === schema && table.name === name))) return true;
    }
    return false;
  });
}
