import { lstatSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf, usageError } from '../core/errors.js';
import { asWritten, escapeBraces, isSafeTemplate } from '../core/variables.js';
import { isDatabase, openDatabaseAt } from '../database/connector.js';
import { withSession } from '../database/database.js';
import { type Outline, outlinesOf } from '../database/source/outline.js';
import { showTable } from '../database/sql/quoting.js';
import type { Hooks } from '../engine/context.js';
import { checkPattern, listMatching, loadOf } from '../engine/patterns.js';
import { TableSpec } from '../engine/table-spec.js';
import { type Draft, type DraftEntry, renderDraft } from '../job/draft.js';
import { type Address, hasSecret, identityOf, isStorePath } from '../spi/address.js';
import { noEffect } from '../spi/option.js';
import { capabilitiesOf, connectorOf, isFiles, parseAddress, substituteAddress } from '../spi/registry.js';
import type { Listed } from '../state/history.js';
import type { CopyOptions } from './registry.js';
import './registry.js';

export type InitOptions = Pick<CopyOptions, 'source' | 'target' | 'table' | 'exclude' | 'into'> & {
  /** The job file, which must not exist. */
  out?: string | undefined;
};

export interface InitResult {
  file: string;
  /** The names of its entries. */
  tables: string[];
  /** The environment variables that it names in place of addresses with a secret. */
  variables: string[];
  warnings: string[];
}

const variableFor = (side: string) => `${side.toUpperCase()}_URL`;

/** The address as the job file is to have it: with no secret, and with a path that is good from the file's folder. */
function written(side: string, given: string, address: Address, folder: string): Draft['addresses']['source'] {
  if (given.startsWith('env:') || isSafeTemplate(given)) return { text: given };
  const exported = Object.keys(process.env).find((name) => /^[a-z]\w*$/i.test(name) && process.env[name] === given);
  if (hasSecret(address) && exported) return { text: `\${${exported}}` };
  if (hasSecret(address)) return { text: `\${${variableFor(side)}}`, note: `${address.shown}, with its secret` };
  if ('host' in address || isStorePath(address.path) || folder === process.cwd()) return { text: given };
  const [scheme, query] = [address.scheme ?? '', String(new URLSearchParams(address.settings))];
  const from = side === 'target' ? escapeBraces(process.cwd()) : process.cwd();
  const path = resolve(from, address.path) + (/[/\\]$/.test(address.path) ? '/' : '');
  return { text: asWritten(scheme + path + (query && `?${query}`)) };
}

function checkEnds({ into, target: given }: InitOptions, source: Address, target: Address): void {
  if (!isDatabase(connectorOf(source)))
    throw usageError('init reads a catalogue, so its source must be a database', 'For files, start from examples/');
  if (!connectorOf(target).target) throw usageError(`${connectorOf(target).title} cannot be a target`);
  if (isFiles(target) && into) throw noEffect('--into', 'on a file target');
  if (isFiles(target) && !given.includes('{table}') && (!/[/\\]$/.test(given) || given.startsWith('env:')))
    throw usageError('Every table would go to one place', 'End the target in /, or put {table} in it');
  if (!into && identityOf(source) === identityOf(target))
    throw usageError('Each table would be loaded into itself', "Name other tables with --into, as 'dw.{table}'");
}

/** Why an entry is written, but switched off. */
function obstacle({ columns, unreadable }: Outline, twin: string | undefined): string | undefined {
  if (unreadable) return unreadable;
  if (columns.every(({ type }) => type.kind === 'unsupported')) return 'None of its columns can be copied unchanged.';
  return twin && `It may go to the same place as ${twin}. Give it another target.`;
}

function entriesOf(pattern: TableSpec, tables: Listed[], outlines: Outline[]): DraftEntry[] {
  const loads = tables.map((table) => loadOf(pattern, table));
  const names = new Map(tables.map((table, at) => [showTable(table), String(loads[at]?.placement.name)]));
  const toFiles = isFiles(pattern.addresses.target);
  const places = loads.map(({ given }) => String(toFiles ? given.target : (given.into ?? given.table)).toLowerCase());
  return loads.map(({ given: { table, into, exclude, target }, placement }, at) => {
    const outline = outlines[at] as Outline;
    const first = places.indexOf(String(places[at]));
    return {
      ...outline,
      name: String(placement.name),
      place: { table, exclude, into, target: toFiles ? target : undefined },
      parents: [...new Set(outline.parents.flatMap((parent) => names.get(showTable(parent)) ?? []))].toSorted(),
      unreadable: obstacle(outline, first < at ? loads[first]?.placement.name : undefined),
    };
  });
}

function warningsOf({ name, unreadable, columns }: DraftEntry): string[] {
  if (unreadable) return [`${name} is not enabled. ${unreadable}`];
  const refused = columns.filter(({ type }) => type.kind === 'unsupported');
  return refused.map((column) => `"${column.name}" of ${name} is left out, since it cannot be copied unchanged.`);
}

/** Writes a job file for a database's tables, and does not connect to the target. Throws a BulkhaulError. */
export async function init(
  given: InitOptions,
  { signal = new AbortController().signal }: Hooks = {},
): Promise<InitResult> {
  const { out: file = 'job.yaml', exclude, into } = given;
  if (lstatSync(file, { throwIfNoEntry: false })) throw usageError(`${file} exists`, 'Name another with --out');
  const [source, target] = (['source', 'target'] as const).map((side) =>
    parseAddress(substituteAddress(String(given[side] ?? '')), side),
  ) as [Address, Address];
  checkEnds(given, source, target);
  const folder = dirname(resolve(file));
  const addresses = {
    source: written('source', given.source, source, folder),
    target: written('target', given.target, target, folder),
  };

  const table = given.table ?? (capabilitiesOf(source).schemasAreDatabases ? '*' : '*.*');
  const selection = new TableSpec({ source: given.source, target: 'unwritten', table, exclude });
  const { tables, warnings } = await listMatching(selection, signal);
  const { text } = addresses.target;
  const part = new Set(tables.map(({ name }) => name)).size < tables.length ? '{schema}/{table}/' : '{table}/';
  const place = !isFiles(target) ? given.target : text.includes('{table}') ? text : text + part;
  const pattern = new TableSpec({ source: given.source, target: place, table: '*', into });
  checkPattern(pattern);
  const database = await openDatabaseAt({ address: source, options: selection.options }, 'source');
  const outlines = await withSession(database, signal, (session) =>
    outlinesOf(database, session, source.kind, tables),
  ).finally(() => database.close?.());

  const entries = entriesOf(pattern, tables, outlines);
  try {
    writeFileSync(file, renderDraft({ addresses, toFiles: isFiles(target), entries }), { flag: 'wx' });
  } catch (error) {
    throw usageError(`Cannot write ${file}: ${messageOf(error)}`, 'Name another with --out');
  }
  return {
    file,
    tables: entries.map(({ name }) => name),
    variables: Object.entries(addresses).flatMap(([side, { note }]) => (note ? variableFor(side) : [])),
    warnings: [...warnings, ...entries.flatMap(warningsOf)],
  };
}
