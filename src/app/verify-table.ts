import { setMaxListeners } from 'node:events';
import { renameColumns } from '../core/column-names.js';
import { type Column, findNamed } from '../core/columns.js';
import { BulkhaulError, codeOf, hideSecrets, targetError, usageError } from '../core/errors.js';
import type { TableOptions } from '../database/options.js';
import { mayRead } from '../database/sql/mentions.js';
import type { Hooks } from '../engine/context.js';
import { openSource } from '../engine/open.js';
import { readSource } from '../engine/read-source.js';
import type { CsvOptions } from '../formats/csv/options.js';
import type { Address } from '../spi/address.js';
import type { Options } from '../spi/options.js';
import { capabilitiesOf, isFiles } from '../spi/registry.js';
import { type Failure, failureOf, INTERRUPTED } from '../spi/report.js';
import type { Source, SourceDescription } from '../spi/source.js';
import { compare, type Rows } from '../verify/compare.js';
import type { SampleKey } from '../verify/samples.js';
import { expectedRows } from './verify-expected.js';
import {
  type Addresses,
  columnsAsWritten,
  keyPositions,
  optionsOfSides,
  targetCondition,
  targetTable,
} from './verify-options.js';
import './registry.js';

export interface VerifiedTable {
  name: string;
  status: 'equal' | 'different' | 'skipped' | 'failed' | 'interrupted';
  /** Where it failed. */
  error?: Failure;
  /** Null unless the rows were compared. */
  sourceRows: number | null;
  targetRows: number | null;
  /** What differs, in words, or why it was skipped. */
  difference: string | null;
  /** Those that differ or that the target lacks, by their names after `--rename`. */
  columns: string[];
  sampleKeys: SampleKey[];
}

/** Opens the sides of one verification, and closes them all at its end. */
class OpenSides {
  private readonly opened: Source[] = [];
  private readonly warned = new Set<string>();
  /** One side's failure stops the other. */
  private readonly stop = new AbortController();
  private readonly signal: AbortSignal;

  constructor(
    signal: AbortSignal,
    private readonly onEvent: Hooks['onEvent'],
  ) {
    this.signal = AbortSignal.any([signal, this.stop.signal]);
    setMaxListeners(0, this.signal);
  }

  /** `like` is the side whose way of comparing text this one is to follow. */
  async open(address: Address, options: Options, like?: Source) {
    const { signal } = this;
    signal.throwIfAborted();
    const source = await openSource({ address, options, signal, like: like && { locale: like.locale?.() } });
    this.opened.push(source);
    const description = await source.describe();
    /** `others` are the same columns on the other side, whose types say how a file's are to be read. */
    const rows = async (own: Column[], others: Column[]): Promise<Rows> => {
      const { columns = own } = (await source.adapt?.(own, others)) ?? {};
      return {
        columns,
        read: (take) => readSource(source, { ...description, columns }, { signal: this.signal, warn: this.warn, take }),
      };
    };
    return { source, description, rows };
  }

  async close(failed: boolean): Promise<void> {
    if (failed) this.stop.abort();
    await Promise.allSettled(this.opened.map((source) => source.close()));
  }

  private readonly warn = (message: string): void => {
    if (!this.warned.has(message)) this.onEvent?.({ type: 'warning', message, table: '' });
    this.warned.add(message);
  };
}

/** The target is read as a source, so its failures name the wrong side and the wrong flag. */
function blameTarget(error: unknown): never {
  if (!(error instanceof BulkhaulError) || error.side !== 'source') throw error;
  const remedy = error.remedy?.replace('--table', '--into');
  throw targetError(error.code, error.problem, remedy, error);
}

/** For each wanted column, the target's. A file without a header has only positions to go by. */
function matchColumns(
  wanted: Column[],
  { columns }: SourceDescription,
  { header }: CsvOptions,
): (Column | undefined)[] {
  return wanted.map(({ name }, position) => (header === false ? columns[position] : findNamed(columns, name)));
}

/** One load, to be verified. */
export interface Verifiable {
  options: Options;
  addresses: Addresses;
  name?: string | undefined;
  /** Its mode is known, and leaves the target no rows but those that it read. */
  whole: boolean;
}

async function compareSides(
  { options, addresses, name, whole }: Verifiable,
  sides: OpenSides,
  table: VerifiedTable,
): Promise<void> {
  const { source: from, target: to } = addresses;
  const own = await optionsOfSides(options, addresses, whole);
  const source = await sides.open(from, own.source);
  table.name = name ?? options.table ?? options.into ?? source.description.table?.name ?? table.name;
  const renamed = renameColumns(source.description.columns, options.rename);
  const names = renamed.map(({ name }) => name);
  const ownKey = options.changes ? (await source.description.key?.())?.names : undefined;
  const key = keyPositions(options.key ?? ownKey, source.description.columns, renamed);

  if (!isFiles(to)) own.target.table = targetTable(options, source.description.table);
  // The target has other values under such a name, so the condition means something else there.
  const isReplaced = ({ name, derived, hashed }: Column) => (derived || hashed) && mayRead(options.where ?? '', name);
  if (!isFiles(to) && source.description.columns.some(isReplaced)) own.target.where = targetCondition(options, true);
  // --where was written for the source, so the target must compare text as that does.
  const like =
    options.where && !whole && capabilitiesOf(to).locales && !capabilitiesOf(from).collations
      ? source.source
      : undefined;
  const target = await sides
    .open(to, own.target, like)
    .catch((error) => {
      // A column that cannot be read matters only if it is compared.
      if (codeOf(error) !== 'column_refused') throw error;
      return sides.open(to, { ...own.target, columns: names }, like);
    })
    .catch(blameTarget);
  const matched = matchColumns(renamed, target.description, own.target);
  const twice = matched.find((column, position) => column && matched.indexOf(column) !== position);
  if (twice) throw usageError(`Two source columns match "${twice.name}" of the target`, 'Change one with --rename');

  const shared = <T>(items: T[]) => items.filter((_, position) => matched[position]);
  const ignores = (options as TableOptions).onNewColumn === 'ignore' && matched.some(Boolean);
  const lacking = names.filter((_, position) => !matched[position] && !ignores);
  const differences = lacking.length > 0 ? [`The target has no column "${lacking.join('", "')}"`] : [];
  table.columns = lacking;
  if (lacking.length < names.length) {
    const sharedKey = key.map((position) => shared([...names.keys()]).indexOf(position));
    const [ours, theirs] = [shared(source.description.columns), shared(matched) as Column[]];
    const asWritten = await columnsAsWritten(source.description, to, own.target, options);
    const typed = asWritten && shared(asWritten);
    const targetRows = await target.rows(theirs, typed ?? ours).catch(blameTarget);
    const sourceRows = await source.rows(ours, typed ?? theirs);
    const keyed = sharedKey.includes(-1) ? [] : sharedKey;
    const expecting = { columns: theirs, key: keyed, options, isTable: !isFiles(to) };
    const { difference, columns, ...found } = await compare(
      expectedRows({ ...sourceRows, columns: typed ?? sourceRows.columns }, expecting),
      { ...targetRows, read: (take) => targetRows.read(take).catch(blameTarget) },
      shared(names),
      keyed,
    );
    if (difference) differences.push(difference);
    Object.assign(table, found, { columns: names.filter((name) => lacking.includes(name) || columns.includes(name)) });
  }
  table.status = differences.length > 0 ? 'different' : 'equal';
  table.difference = differences.map((sentence) => `${sentence}.`).join(' ') || null;
}

export const unverified = (name: string): VerifiedTable => ({
  name: hideSecrets(String(name)),
  status: 'failed',
  sourceRows: null,
  targetRows: null,
  difference: null,
  columns: [],
  sampleKeys: [],
});

export function failedTable(table: VerifiedTable, thrown: unknown, signal: AbortSignal): VerifiedTable {
  if (signal.aborted) return { ...table, status: 'interrupted', error: { ...INTERRUPTED, message: 'Interrupted.' } };
  return { ...table, status: 'failed', error: failureOf(thrown) };
}

/** Throws where a side cannot be read. */
export async function verifyTable(
  load: Verifiable,
  signal: AbortSignal,
  onEvent: Hooks['onEvent'],
): Promise<VerifiedTable> {
  const table = unverified(load.options.table ?? load.options.into ?? 'query');
  const sides = new OpenSides(signal, onEvent);
  try {
    await compareSides(load, sides, table);
  } finally {
    await sides.close(table.status === 'failed');
  }
  return { ...table, name: hideSecrets(table.name) };
}
