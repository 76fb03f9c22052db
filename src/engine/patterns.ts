// `--table 'dw.*'` stands for one load of each table that matches.

import { matches, splitAtCommas } from '../core/column-names.js';
import { sourceError, usageError } from '../core/errors.js';
import { fillTokens, isPattern } from '../core/variables.js';
import { openDatabaseAt } from '../database/connector.js';
import { withSession } from '../database/database.js';
import { isExcluded } from '../database/source/exclusion.js';
import { parseTableName, quoteName, schemaParts, showTable, sqlFile } from '../database/sql/quoting.js';
import type { JobFile } from '../job/file.js';
import { type Address, identityOf } from '../spi/address.js';
import type { ConnectionPool } from '../spi/connection-pool.js';
import { noEffect } from '../spi/option.js';
import type { GivenOptions, Options } from '../spi/options.js';
import type { QualifiedName } from '../spi/plan.js';
import { capabilitiesOf, connectorFor, isFiles } from '../spi/registry.js';
import type { Listed, TableRecord, Task } from '../state/history.js';
import { checkWith, needsSchemaStep, schemaStepOf } from './schema-step.js';
import { type Entry, entryOf, TableSpec } from './table-spec.js';

const OUR_TABLES = /^bulkhaul_(log$|control$|staging_)/i;

/** Whether its tables are yet to be listed. */
export const isUnlisted = ({ options, addresses, placement }: TableSpec) =>
  isPattern(options.table) && !isFiles(addresses.source) && placement.step !== 'schema';

/** Without a pattern it names the children of a table that has them. */
export function checkExclude({ exclude, table }: Options, source: Address): void {
  if (exclude && !(table && capabilitiesOf(source).inheritance))
    throw noEffect('--exclude', 'without a pattern in --table');
}

/** Refuses a pattern whose tables would all go to one place. */
export function checkPattern(spec: TableSpec): void {
  checkWith(spec);
  const { table, into } = spec.options;
  if (!isPattern(table)) {
    checkExclude(spec.options, spec.addresses.source);
    return;
  }
  if (isFiles(spec.addresses.source)) return;
  const toFiles = isFiles(spec.addresses.target);
  const place = toFiles ? spec.given.target : into;
  if (place === undefined || place.includes('{table}')) return;
  throw usageError(
    `Every table of ${table} would go to one place`,
    `Put {table} in ${toFiles ? 'the target' : '--into'}`,
  );
}

const patternOf = ({ table }: Options) => parseTableName(String(table), '--table', true);

function selectsSchema(options: Options, schema: string, visible: boolean): boolean {
  const wanted = patternOf(options).schema;
  return wanted === undefined ? visible : matches(wanted, schema);
}

function fits(options: Options, { schema, name, visible }: Listed): boolean {
  return selectsSchema(options, schema, visible) && matches(patternOf(options).name, name) && !OUR_TABLES.test(name);
}

export const selects = ({ options }: TableSpec, table: Listed) =>
  fits(options, table) && !isExcluded(options.exclude, table);

/** A warning for each item of `--exclude` that leaves out none of these. A mistyped one would load what it is to hide. */
function unmatched({ exclude = [] }: Options, tables: QualifiedName[], what: string): string[] {
  const idle = exclude.flatMap(splitAtCommas).filter((item) => !tables.some((table) => isExcluded([item], table)));
  return idle.map((item) => `--exclude ${item.trim()} matches no ${what}.`);
}

/** The same for one table, whose children `--exclude` names. */
export async function unmatchedChildren(spec: TableSpec, signal: AbortSignal, pool?: ConnectionPool) {
  const { options, addresses, placement } = spec;
  if (!options.exclude || placement.order !== undefined || placement.listed || isFiles(addresses.source)) return [];
  async function ask(): Promise<string[]> {
    const database = await openDatabaseAt({ address: addresses.source, options }, 'source');
    const descents = await withSession(database, signal, async (session) => database.descents?.(session));
    const own = (descents ?? []).filter(({ ancestor }) => fits(options, { ...ancestor, visible: true }));
    return unmatched(
      options,
      own.map(({ child }) => child),
      `child of ${options.table}`,
    );
  }
  // The load meets the same fault, and knows when to try again.
  return (pool ? pool.beside(1, ask) : ask()).catch(() => []);
}

export async function listMatching(
  spec: TableSpec,
  signal: AbortSignal,
): Promise<{ tables: Listed[]; warnings: string[] }> {
  const { options, addresses } = spec;
  const database = await openDatabaseAt({ address: addresses.source, options }, 'source');
  const { rows, descents } = await withSession(database, signal, async (session) => ({
    rows: await (database.listTables?.(session, (schema, visible) => selectsSchema(options, schema, visible)) ??
      session.query(sqlFile(`${addresses.source.kind}/tables.sql`))),
    descents: (await database.descents?.(session)) ?? [],
  })).finally(() => database.close?.());
  const all = rows.map(([schema, name, visible]) => ({
    schema: String(schema),
    name: String(name),
    visible: /^t/.test(visible ?? ''),
  }));
  const found: Listed[] = all.filter((table) => selects(spec, table));
  const byName = new Map(found.map((table) => [qualified(table), table]));
  // A child that is loaded by itself must not come through its parent as well.
  for (const { child, ancestor } of descents) {
    const parent = byName.get(qualified(ancestor));
    if (parent && byName.has(qualified(child))) parent.children = [...(parent.children ?? []), qualified(child)];
  }
  const fitting = all.filter((table) => fits(options, table));
  const warnings = unmatched(options, fitting, `table of ${options.table}`);
  if (found.length > 0) return { tables: found.toSorted((a, b) => (showTable(a) < showTable(b) ? -1 : 1)), warnings };
  throw sourceError(
    'table_not_found',
    `No table of ${database.shown} matches ${options.table}`,
    "Check the pattern, and the user's rights",
  );
}

const spell = (part: string) => (/[.,"*?]|^\s|\s$/.test(part) ? quoteName(part) : part);
const qualified = ({ schema, name }: QualifiedName) => `${spell(schema)}.${spell(name)}`;

function optionsFor({ given }: TableSpec, table: Listed): GivenOptions {
  const fill = (text: string, encode: (part: string) => string) =>
    fillTokens(text, { table: encode(table.name), schema: encode(table.schema) });
  const template = given.into === undefined ? undefined : parseTableName(given.into, '--into', true);
  const into = template && [...schemaParts(template), template.name].map((part) => spell(fill(part, String))).join('.');
  // A table's name must not lead out of the folder, or be taken for a variable.
  const inPath = (part: string) =>
    part.replace(/^\.|[/\\%$:?#@\p{Cc}]/gu, (letter) => `%${Buffer.from(letter).toString('hex').toUpperCase()}`);
  return {
    ...given,
    table: qualified(table),
    into,
    exclude: table.children,
    target: fill(given.target, inPath),
  };
}

export function loadOf(pattern: TableSpec, table: Listed, order?: number): TableSpec {
  const name = showTable(table.visible && !pattern.options.table?.includes('.') ? { name: table.name } : table);
  return new TableSpec(
    { ...optionsFor(pattern, table), ...(name === table.name && { table: spell(name) }) },
    { ...pattern.placement, name, order, listed: table },
  );
}

/** The entries to which a pattern leaves their tables, whether or not they run: all but the patterns below it. */
export function rivalsOf({ entries }: JobFile, name: string): TableSpec[] {
  const own = entries.findIndex((entry) => entry.name === name);
  return entries.flatMap(({ name, exec, options }, at) => {
    if (exec || at === own) return [];
    const { source, target, table, into, exclude } = options;
    // One that does not run may be incomplete, and only its place matters.
    for (const given of [options, { source: source || target, target, table: table ?? into, into, exclude }]) {
      try {
        return TableSpec.steps(given, { name }).filter((spec) => at < own || !isUnlisted(spec));
      } catch {}
    }
    return [];
  });
}

/** Only the target knows whether `orders`, `ORDERS` and `public.orders` are one table. */
export function mayBeOnePlace(...specs: [TableSpec, TableSpec]): boolean {
  const [a, b] = specs.map(({ options: { into, table }, addresses: { target } }) => {
    const name = isFiles(target) ? undefined : (into ?? table);
    return name && { server: identityOf(target), ...parseTableName(name.toLowerCase(), '--into', true) };
  });
  return !!a && !!b && a.server === b.server && a.name === b.name && (a.schema ?? b.schema) === (b.schema ?? a.schema);
}

function isLeftToRival(pattern: TableSpec, table: Listed, load: TableSpec): boolean {
  const source = identityOf(pattern.addresses.source);
  const others = pattern.rivals.flatMap((rival) => {
    if (!isUnlisted(rival)) return [{ rival, other: rival }];
    const takes = identityOf(rival.addresses.source) === source && selects(rival, table);
    return takes ? [{ rival, other: loadOf(rival, table) }] : [];
  });
  if (others.some(({ other }) => other.targetKey === load.targetKey)) return true;
  const alike = others.find(({ other }) => mayBeOnePlace(other, load));
  if (!alike) return false;
  throw usageError(
    `${load.placement.name} may go to the same table as the entry ${alike.rival.placement.name}`,
    'Write both with their schema and in the same case, or exclude it',
  );
}

/** The loads that a pattern stands for now. */
export async function loadsOf(spec: TableSpec, signal: AbortSignal, order?: number): Promise<TableSpec[]> {
  const { tables, warnings } = await listMatching(spec, signal);
  const specs = tables.flatMap((table) => {
    const load = loadOf(spec, table, order);
    return isLeftToRival(spec, table, load) ? [] : [load];
  });
  specs[0]?.notes.push(...warnings);
  const places = specs.map(({ targetKey }) => targetKey);
  const twice = specs[places.findIndex((place, at) => places.indexOf(place) !== at)];
  if (!twice) return specs;
  throw usageError(
    `${twice.placement.name} and another table would go to one place`,
    "Put {schema} beside {table} in the target's name",
  );
}

/** The loads that a pattern stands for now, and then its schema step if it has one. */
export async function stepsOf(pattern: TableSpec, signal: AbortSignal, order?: number): Promise<TableSpec[]> {
  const loads = await loadsOf(pattern, signal, order);
  const hasStep = loads.length > 0 && (await needsSchemaStep(pattern, loads, signal));
  return hasStep ? [...loads, schemaStepOf(pattern, order)] : loads;
}

/** The first release noted no children, so any of the pattern's other tables may be one. */
export function withoutSiblings({ task }: TableRecord, tables: TableRecord[]): Task {
  if (task.order === undefined || task.listed || !connectorFor(task.identities.source)?.capabilities.inheritance)
    return task;
  const exclude = tables.flatMap((other) => (other.task.order === task.order && other.task.options.table) || []);
  return { ...task, options: { ...task.options, exclude } };
}

/**
 * Puts a pattern's first table in its place and the others at the end, so that positions which a resumed run has
 * recorded stay as they are. Gives the positions at the end.
 */
export async function expandPattern(entries: Entry[], position: number, signal: AbortSignal): Promise<number[]> {
  const entry = entries[position] as Entry;
  const { spec } = entry;
  try {
    const specs = await stepsOf(spec, signal, position);
    const places = specs.map(({ targetKey }) => targetKey);
    const listed = entries.map(({ record }) => record).filter(({ task }) => task.order !== undefined);
    const unordered = listed.find(
      ({ targetKey, task: { order = position, after } }) =>
        order !== position &&
        places.includes(targetKey) &&
        !after?.includes(position) &&
        !spec.placement.after?.includes(order),
    );
    if (unordered) {
      const problem = `${unordered.report.name} and a table of ${spec.options.table} would go to one place`;
      throw usageError(problem, 'Give one of the two entries an after key that names the other');
    }
    // A run that was killed while it recorded them has some already.
    const recorded = new Set(listed.filter(({ task }) => task.order === position).map(({ targetKey }) => targetKey));
    const [first, ...rest] = specs.filter(({ targetKey }) => !recorded.has(targetKey)).map(entryOf);
    if (!first) throw usageError(`Other entries load every table of ${spec.options.table}`, 'Remove this entry');
    entries[position] = first;
    return rest.map((entry) => entries.push(entry) - 1);
  } catch (error) {
    entry.failure = error;
    return [];
  }
}
