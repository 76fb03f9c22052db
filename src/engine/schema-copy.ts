// Copies what belongs to several of a pattern's tables, once those are there.

import { targetError, type Warn } from '../core/errors.js';
import { openDatabaseAt } from '../database/connector.js';
import { type TargetDatabase, withSession } from '../database/database.js';
import type { CopiedTable, SchemaCopy, SchemaStatement } from '../database/schema-objects.js';
import { parseTableName } from '../database/sql/quoting.js';
import { workTables } from '../database/target/staging/work-tables.js';
import { isRefusal } from '../database/wire/server-errors.js';
import type { Opening } from '../spi/connector.js';
import type { QualifiedName } from '../spi/plan.js';
import type { Session } from '../spi/session.js';
import { loadOf, selects } from './patterns.js';
import { broughtWith } from './schema-step.js';
import type { Entry, TableSpec } from './table-spec.js';

/** The positions of the tables that the schema step at this one follows. */
export function tablesBefore(entries: Entry[], position: number): number[] {
  const { step, order } = entries[position]?.spec.placement ?? {};
  if (step !== 'schema') return [];
  return [...entries.keys()].filter((at) => at !== position && entries[at]?.record.task.order === order);
}

function copiedOf({ spec, record }: Entry): CopiedTable[] {
  const [from, plan] = [spec.placement.listed, record.plan ?? record.report.plan];
  if (!from || !plan) return [];
  const { target, exists } = workTables(plan);
  const columns = plan.columns.flatMap(({ name, derived }, at): [string, string][] =>
    derived ? [] : [[name, String(plan.write.columns[at]?.name)]],
  );
  return [{ from: { schema: from.schema, name: from.name }, to: target, created: !exists, columns: new Map(columns) }];
}

function copyOf(spec: TableSpec, loads: Entry[]): SchemaCopy {
  const tables = loads.flatMap(copiedOf);
  function placeOf(view: QualifiedName): QualifiedName | undefined {
    const sibling = loads.find((load) => load.spec.placement.listed?.schema === view.schema);
    const listed = { ...view, visible: !!sibling?.spec.placement.listed?.visible };
    if (!broughtWith(spec).includes('views') || !selects(spec, listed)) return undefined;
    const beside = tables.find(({ from }) => from.schema === view.schema)?.to;
    const { into } = loadOf(spec, listed).options;
    return { ...view, ...(beside ?? (into && parseTableName(into, '--into', true))), name: view.name } as QualifiedName;
  }
  return { tables, placeOf, grants: broughtWith(spec).includes('grants') };
}

async function runAll(session: Session, statements: SchemaStatement[], warn: Warn): Promise<void> {
  for (const { what, sql, needed } of statements) {
    await session.execute(sql).catch((error) => {
      if (!isRefusal(error)) throw error;
      const remedy = 'The tables are loaded. Remove the cause and resume, or leave it out with --exclude';
      if (needed) throw targetError(error.code, `Could not copy ${what}: ${error.problem}`, remedy);
      // An earlier attempt has added it.
      if (!/already exists/i.test(error.problem)) warn(`Left behind: ${what}. ${error.problem}.`);
    });
  }
}

/** In a dry run it only tells what it would do. */
export async function copySchema(
  spec: TableSpec,
  loads: Entry[],
  link: Pick<Opening, 'signal' | 'run'> & { warn: Warn },
) {
  const [{ options, addresses }, { signal, warn }] = [spec, link];
  const source = await openDatabaseAt({ ...link, options, address: addresses.source }, 'source');
  const target = (await openDatabaseAt({ ...link, options, address: addresses.target }, 'target')) as TargetDatabase;
  await withSession(target, signal, async (session) => {
    const planned = await withSession(source, signal, async (reading) =>
      target.schemaObjects?.plan(reading, session, copyOf(spec, loads)),
    );
    const { statements = [], left = [] } = planned ?? {};
    for (const what of left) warn(`Left behind: ${what}.`);
    if (!options.dryRun) return runAll(session, statements, warn);
    if (statements.length > 0)
      warn(`${spec.placement.name} copies ${[...new Set(statements.map(({ what }) => what))].join(', ')}.`);
  });
}
