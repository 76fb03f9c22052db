// Shares the options of a verification out between its two sides, each of which is opened as a source.

import { isSegmentFolder } from '../connectors/files/segment-folder.js';
import { selectColumns } from '../core/column-names.js';
import { type Column, findNamed } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import type { TableOptions } from '../database/options.js';
import { parseTableName, showTable } from '../database/sql/quoting.js';
import { fragment } from '../database/sql/user-sql.js';
import { checkExclude } from '../engine/patterns.js';
import { templateOf } from '../engine/target-path.js';
import { hasBatches } from '../files/batches/log.js';
import { type FileOptions, type OutputOptions, styleOptions, typeOptions } from '../files/options.js';
import { formatOf } from '../files/source/file-names.js';
import { intendedColumns } from '../files/staging/output-columns.js';
import type { CsvOptions } from '../formats/csv/options.js';
import { csvOutput } from '../formats/csv/output.js';
import { jsonColumns } from '../formats/json/output.js';
import type { Address } from '../spi/address.js';
import { noEffect, type OptionSet, pick, refuseUntaken } from '../spi/option.js';
import { commonOptions, type Options } from '../spi/options.js';
import { declaredOptions, parseOptions } from '../spi/parse-options.js';
import type { TableName } from '../spi/plan.js';
import { isFiles } from '../spi/registry.js';
import type { SourceDescription } from '../spi/source.js';
import type { CopyOptions } from './registry.js';

const SELECTING = [
  'table',
  'sql',
  'where',
  'exclude',
  'columns',
  'excludeColumns',
  'rename',
  'derive',
  'type',
  'hash',
] as const;
const READING = ['split', 'chunks', 'parallel', 'snapshot', 'enableRowSecurity'] as const;
const FILES_OUT = pick(styleOptions, 'outDelimiter', 'outNull', 'outHeader', 'outDecimalSeparator');
/** How files are read. Their types do not matter, since each side's say how the other's are to be read. */
export function filesIn(): OptionSet {
  const reading = Object.entries(declaredOptions()).filter(
    ([key, { heading }]) => heading === 'Files in:' && !(key in typeOptions),
  );
  return Object.fromEntries(reading);
}

/** Those of the copy that is to be verified. A key or a cursor needs no mode here. */
export function asLoaded(given: CopyOptions): CopyOptions {
  const mode = given?.key ? 'merge' : given?.cursor && 'append';
  return mode && !given.mode && !given.rawTable ? { ...given, mode } : given;
}

const only = (options: object, keys: readonly string[]) =>
  Object.fromEntries(Object.entries(options).filter(([key]) => keys.includes(key)));

const isCsv = async (address: Address) =>
  isFiles(address) && !(await isSegmentFolder(address.path)) && !(await hasBatches(address.path));

export type Addresses = Record<'source' | 'target', Address>;

/** The target's rows that stand for the source's: the current ones of the slice. */
export function targetCondition(options: Options, whole: boolean): string | undefined {
  const closed = options.mode.lifespan?.(options)?.closed;
  const where = whole ? undefined : options.where;
  if (!closed) return where;
  return `${where ? `(${fragment(where, '--where')}) AND ` : ''}${closed} IS NULL`;
}

/** The target's options lack its table, which may come from the source. `whole`: the target holds no other rows. */
export async function optionsOfSides(given: OutputOptions, { source: from, target: to }: Addresses, whole: boolean) {
  // Chunks of values need a key, which the other side may name otherwise.
  const options: OutputOptions = given.split === 'values' ? { ...given, split: 'auto' } : given;
  if (from.shown === '-' && to.shown === '-') throw usageError('Only one side can be standard input');
  checkExclude(options, from);
  const [fromCsv, toCsv] = [await isCsv(from), await isCsv(to)];
  if (!fromCsv && !toCsv) refuseUntaken(options, filesIn(), {}, 'when neither side is a CSV file');
  if (!isFiles(to)) refuseUntaken(options, FILES_OUT, {}, 'unless the target is a CSV file');
  if (toCsv && options.into) throw noEffect('--into', 'on a file target');
  if (isFiles(from) && isFiles(to))
    refuseUntaken(options, pick(commonOptions, 'chunks', 'parallel'), {}, 'between files');

  const side = (address: Address, own: object): CsvOptions =>
    parseOptions({ ...only(options, ['source', 'target', 'timeout', ...(isFiles(address) ? [] : READING)]), ...own });
  const ofFiles = only(options, Object.keys(filesIn()));
  const source = side(from, {
    ...only(options, SELECTING),
    ...(fromCsv && { ...ofFiles, ...only(options, ['allText', 'filesDays', 'filesSince', 'timezone']) }),
  });
  const target = side(to, isFiles(to) ? { ...(!fromCsv && ofFiles) } : { where: targetCondition(options, whole) });
  if (!toCsv) return { source, target };
  target.delimiter = options.outDelimiter ?? target.delimiter;
  target.null = options.outNull ?? target.null;
  target.header = options.outHeader ?? target.header;
  if (options.outDecimalSeparator === ',') target.decimalSeparator = ',';
  // A target is as we wrote it: every row under its header is data.
  if (!/\.(parquet|jsonl?|ndjson)(\.(gz|zst|bz2|xz))?$/i.test(to.shown) && !target.format) {
    // It is no database's dump, unless the options say how it is one.
    if (formatOf(to.shown) !== 'xlsx') {
      target.escape ??= 'none';
      target.null ??= '';
      target.quote ??= '"';
    }
    target.emptyRows ??= 'keep';
    target.skipFooter ??= 0;
    if (target.header !== false) target.headerRows ??= 1;
  }
  return { source, target };
}

/** The source's columns with the types that a copy gave them, where the target's own types do not tell. */
export async function columnsAsWritten(
  source: SourceDescription,
  to: Address,
  target: CsvOptions,
  options: OutputOptions,
): Promise<Column[] | undefined> {
  if (options.outDecimalSeparator === ',') return csvOutput.columns(source, { options, file: to.shown });
  const isJsonLines = isFiles(to) && (target.format ?? formatOf(to.path)) === 'jsonl';
  if (isJsonLines) return jsonColumns(source, false);
  return options.type && isFiles(to) ? intendedColumns(source.columns) : undefined;
}

export function targetTable({ into }: Options, sourceTable: TableName | undefined): string {
  const table = into ? parseTableName(into, '--into', true) : sourceTable;
  if (!table) throw usageError('The target table has no name', 'Give one with --into');
  return showTable(table);
}

/** Why a load's target cannot be compared with its source, if it cannot. */
export function whyIncomparable(options: FileOptions & TableOptions, { target }: Addresses): string | undefined {
  const { mode, rawTable, filesDays, filesSince, valuesFrom, valuesSql } = options;
  if (!mode.inserts) return `--mode ${mode.name} does not put the source's rows into the target`;
  if (rawTable) return 'it is merged from a raw table, and only one row of each key reaches the target';
  if (filesDays ?? filesSince) return 'it reads only the files of some days';
  if (valuesFrom ?? valuesSql) return 'it reads only the rows of some values';
  return templateOf(target) && 'each run writes to another place';
}

/** The positions of `--key`. Each name is the target's, or else the source's. */
export function keyPositions(key: string[] | undefined, source: Column[], renamed: Column[]): number[] {
  if (!key) return [];
  const named = new Map(renamed.map((column, position) => [column, position]));
  for (const [position, column] of source.entries()) if (!findNamed(renamed, column.name)) named.set(column, position);
  try {
    return selectColumns([...named.keys()], { columns: key }).map((column) => named.get(column) as number);
  } catch {
    const names = renamed.map(({ name }) => name).join(', ');
    throw usageError(`--key ${key.join(',')} must name compared columns, each once`, `The columns are ${names}`);
  }
}
