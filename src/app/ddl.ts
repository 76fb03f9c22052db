import { refuseWorkNames, requireColumn } from '../core/column-names.js';
import { type Column, findNamed } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import { isPattern } from '../core/variables.js';
import { isDatabase } from '../database/connector.js';
import { newName, type TargetDialect } from '../database/sql/dialect.js';
import { parseTableName, quoteTable } from '../database/sql/quoting.js';
import { RAW_COLUMNS } from '../database/sql/raw.js';
import { mergeFromRaw, needsConverting } from '../database/sql/raw-merge.js';
import { splitAtFirstBrackets, splitList } from '../database/sql/user-sql.js';
import { fitNames, lengthsOf, loadKey, newColumns } from '../database/target/columns.js';
import { finishingOf, projectionsOf } from '../database/target/form.js';
import { lifespanColumns, planLifespan } from '../database/target/lifespan.js';
import { designTable, keyClause } from '../database/target/new-table.js';
import { createTable } from '../database/target/staging/work-tables.js';
import { transformed } from '../engine/make-plan.js';
import { openSource } from '../engine/open.js';
import { loadsOf } from '../engine/patterns.js';
import { safeKey, TableSpec } from '../engine/table-spec.js';
import { withSafeNames } from '../formats/csv/raw-feed.js';
import { pick, refuseUntaken } from '../spi/option.js';
import { type Options, sharedOptions } from '../spi/options.js';
import { declaredOptions, parseOptions } from '../spi/parse-options.js';
import type { QualifiedName, TableForm, TableName } from '../spi/plan.js';
import { parseAddress, registry, substituteAddress } from '../spi/registry.js';
import type { Source, SourceDescription } from '../spi/source.js';
import type { CopyOptions } from './registry.js';
import { asLoaded } from './verify-options.js';
import './registry.js';

export type DdlOptions = Omit<CopyOptions, 'target'> & { for: string };

export interface Ddl {
  statements: string[];
  warnings: string[];
}

const everyColumn = (description: SourceDescription, dialect: TargetDialect) =>
  newColumns(description, dialect, [...description.columns.keys()]);

/** A column a line, for people to read and edit. */
function spread(table: TableName, columns: Column[], more?: { form: TableForm | undefined }): string {
  const sql = createTable(table as QualifiedName, columns, more);
  const [head = '', list = '', tail = ''] = splitAtFirstBrackets(sql);
  return `${head}(\n  ${splitList(list).join(',\n  ')}\n)${tail}`;
}

function tableNamed(given: string | undefined, otherwise: TableName | undefined, dialect: TargetDialect): TableName {
  const namespaced = registry.connectors.some(
    ({ title, capabilities }) => title === dialect.name && capabilities.namespaces,
  );
  const table = given ? parseTableName(given, '--into', namespaced) : otherwise;
  if (!table) throw usageError('The table has no name', 'Give one with --into');
  const { schema, namespaces, name } = table;
  return { schema: schema && newName(schema, dialect), namespaces, name: newName(name, dialect) };
}

async function plainTable(
  source: Source,
  description: SourceDescription,
  dialect: TargetDialect,
  options: Options,
): Promise<Ddl> {
  const shaped = transformed(description, options);
  const named = fitNames(shaped.columns, dialect);
  const incoming = { ...shaped, columns: named.columns };
  const sized = await everyColumn(incoming, dialect);
  const lifespan = planLifespan(incoming.columns, undefined, dialect, options);
  const design = {
    description: incoming,
    dialect,
    options,
    columns: sized,
    key: await loadKey(incoming, options),
    lifespan,
  };
  const { columns, form, ...kept } = await designTable(design);
  const constraint = form.constraint ?? (form.key && keyClause(form.key));
  const table = tableNamed(options.into, description.table, dialect);
  const { warnings = [] } = (await source.adapt?.(description.columns, columns)) ?? {};
  const all = [...columns, ...lifespanColumns(lifespan)];
  return {
    statements: [
      spread(table, all, { form: { ...form, constraint } }),
      ...projectionsOf(table, all, form),
      ...(form.finishing ? [`ALTER TABLE ${quoteTable(table)} ${form.finishing}`] : []),
      ...finishingOf(table, form).map(({ sql }) => sql),
    ],
    warnings: [...named.warnings, ...warnings, ...kept.warnings],
  };
}

async function rawAndTyped(
  source: Source,
  description: SourceDescription,
  dialect: TargetDialect,
  options: Options,
): Promise<Ddl> {
  refuseUntaken(options, pick(sharedOptions, 'derive', 'audit'), {}, 'on the MERGE from a raw table');
  const safe = withSafeNames(description.columns, options.rename);
  refuseWorkNames(safe);
  const typed = await everyColumn({ ...description, columns: safe }, dialect);
  const texts = safe.map(({ name }): Column => ({ name, nullable: true, type: { kind: 'text' } }));
  const measure = async (positions: number[]) => (await lengthsOf(description, positions)).map((bytes) => ({ bytes }));
  const raw = await everyColumn({ columns: [...texts, ...RAW_COLUMNS], volume: {}, measure }, dialect);

  const rawTable = tableNamed(options.rawTable, undefined, dialect);
  const table = tableNamed(options.into, description.table, dialect);
  const { columns = [], warnings = [] } = (await source.adapt?.(description.columns, typed)) ?? {};
  const noted = typed.map((column, at) => ({ ...column, notation: columns[at]?.notation }));
  const key = safeKey(options.key ?? []).map((name) => requireColumn(noted, name, '--key'));
  const local = noted.filter(needsConverting).map(({ name }) => `"${name}"`);
  const unread = `The MERGE reads only plain numbers and ISO dates, so it may stop at ${local.join(', ')}. Convert those values in the MERGE, or let bulkhaul copy --raw-table do the merge.`;
  function laidOut(name: TableName, all: Column[], by: Column[]): string {
    const positions = by.map((column) => all.indexOf(column));
    const given = { columns: all, key: positions, volume: description.volume, grows: true, form: {} };
    const made = dialect.layOut?.({ ...given, options: by.length > 0 ? options : {} }) ?? given;
    return spread(name, made.columns, made);
  }
  const meta = RAW_COLUMNS.map(({ name }) => String(findNamed(raw, name)?.name));
  return {
    statements: [
      laidOut(rawTable, raw, []),
      laidOut(table, noted, key),
      mergeFromRaw({ table, columns: noted, key }, quoteTable(rawTable), meta, dialect),
    ],
    warnings: [...warnings, ...(local.length > 0 ? [unread] : [])],
  };
}

async function ofSource(options: Options, dialect: TargetDialect, signal: AbortSignal): Promise<Ddl> {
  const address = parseAddress(substituteAddress(options.source), 'source');
  const opened: Source[] = [];
  async function describe(enableRowSecurity: boolean | undefined) {
    const source = await openSource({
      address,
      options: { ...options, rawTable: undefined, enableRowSecurity },
      signal,
    });
    opened.push(source);
    return { source, description: await source.describe() };
  }
  try {
    // Hidden rows change nothing until values are measured.
    const { source, description } = await describe(true);
    if ('host' in address && !options.enableRowSecurity)
      description.measure = async (positions) => (await describe(false)).description.measure(positions);
    return await (options.rawTable ? rawAndTyped : plainTable)(source, description, dialect, options);
  } finally {
    await Promise.all(opened.map((source) => source.close()));
  }
}

/** The statements that make the tables which a load of this source would create. */
export async function ddl({ for: name, ...given }: DdlOptions, signal: AbortSignal): Promise<Ddl> {
  const targets = registry.connectors.filter(isDatabase).filter(({ dialect }) => dialect);
  const load = targets.find((connector) => connector.name === name)?.dialect;
  if (!load) throw usageError(`--for must be one of ${targets.map((connector) => connector.name).join(', ')}`);
  // A pattern needs a place for each table, though nothing is written there.
  const all = asLoaded({ ...given, target: isPattern(given.table) ? '{schema}/{table}/' : name });
  if (isPattern(given.table) && given.into && !given.into.includes('{table}'))
    throw usageError(`Every table of ${given.table} would have one name`, 'Put {table} in --into');
  const loads = isPattern(given.table) ? await loadsOf(new TableSpec(all), signal) : [{ options: parseOptions(all) }];
  const [dialect, found] = [await load(), [] as Ddl[]];
  const taken = targets.find((connector) => connector.name === name)?.target?.options ?? {};
  refuseUntaken(
    given,
    pick(declaredOptions(), 'orderBy', 'segmentBy', 'partitionBy'),
    taken,
    `on a table of ${dialect.name}`,
  );
  for (const { options } of loads) found.push(await ofSource(options, dialect, signal));
  return {
    statements: found.flatMap(({ statements }) => statements),
    warnings: found.flatMap(({ warnings }) => warnings),
  };
}
