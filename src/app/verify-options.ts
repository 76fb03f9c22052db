// Shares the options of a verification out between its two sides, each of which is opened as a source.

import { isSegmentFolder } from '../connectors/files/segment-folder.js';
import { selectColumns } from '../core/column-names.js';
import { type Column, findNamed } from '../core/columns.js';
import { usageError } from '../core/errors.js';
import { parseTableName, showTable } from '../database/sql/quoting.js';
import { checkExclude } from '../engine/patterns.js';
import { hasBatches } from '../files/batches/log.js';
import {
  type inputOptions,
  type notationOptions,
  type OutputOptions,
  styleOptions,
  typeOptions,
} from '../files/options.js';
import { formatOf } from '../files/source/file-names.js';
import type { CsvOptions, dialectOptions } from '../formats/csv/options.js';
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

const SELECTING = ['table', 'sql', 'sqlFile', 'where', 'exclude', 'columns'] as const;
const READING = ['split', 'chunks', 'parallel', 'snapshot', 'enableRowSecurity'] as const;
const FILES_OUT = pick(styleOptions, 'outDelimiter', 'outNull', 'outHeader', 'outDecimalSeparator');
const ACCEPTED = [...SELECTING, ...READING, 'source', 'target', 'rename', 'into', 'key', 'state'] as const;

type FilesIn = typeof dialectOptions & typeof notationOptions & typeof inputOptions;
export type VerifyOptions = Pick<
  CopyOptions,
  (typeof ACCEPTED)[number] | keyof typeof FILES_OUT | keyof FilesIn | 'format'
>;

/** How files are read. Their types do not matter, since each side's say how the other's are to be read. */
export function filesIn(): OptionSet {
  const reading = Object.entries(declaredOptions()).filter(
    ([key, { heading }]) => heading === 'Files in:' && !(key in typeOptions),
  );
  return Object.fromEntries(reading);
}

export function parseVerifyOptions(given: VerifyOptions): Options {
  // Here a key goes with no mode, and parsing it as a merge's lets it pass.
  const options = parseOptions(given?.key ? { ...given, mode: 'merge' } : given);
  const declared = declaredOptions();
  refuseUntaken(given, declared, { ...pick(declared, ...ACCEPTED), ...filesIn(), ...FILES_OUT }, 'on verify');
  return options;
}

const only = (options: object, keys: readonly string[]) =>
  Object.fromEntries(Object.entries(options).filter(([key]) => keys.includes(key)));

const isCsv = async (address: Address) =>
  isFiles(address) && !(await isSegmentFolder(address.path)) && !(await hasBatches(address.path));

/** The target's options lack its table, which may come from the source. */
export async function optionsOfSides(options: OutputOptions, from: Address, to: Address) {
  if (from.shown === '-' && to.shown === '-') throw usageError('Only one side can be standard input');
  checkExclude(options, from);
  const [fromCsv, toCsv] = [await isCsv(from), await isCsv(to)];
  if (!fromCsv && !toCsv) refuseUntaken(options, filesIn(), {}, 'when neither side is a CSV file');
  if (!toCsv) refuseUntaken(options, FILES_OUT, {}, 'unless the target is a CSV file');
  if (isFiles(to) && options.into) throw noEffect('--into', 'on a file target');
  if (isFiles(from) && isFiles(to))
    refuseUntaken(options, pick(commonOptions, 'chunks', 'parallel'), {}, 'between files');

  const side = (address: Address, own: object): CsvOptions =>
    parseOptions({ ...only(options, ['source', 'target', ...(isFiles(address) ? [] : READING)]), ...own });
  const ofFiles = only(options, Object.keys(filesIn()));
  const source = side(from, {
    ...only(options, SELECTING),
    ...(fromCsv && ofFiles),
  });
  const target = side(to, isFiles(to) ? { ...(!fromCsv && ofFiles) } : { where: options.where });
  target.delimiter = options.outDelimiter ?? target.delimiter;
  target.null = options.outNull ?? target.null;
  target.header = options.outHeader ?? target.header;
  if (options.outDecimalSeparator === ',') target.decimalSeparator = ',';
  // A target is as we wrote it: every row under its header is data.
  if (toCsv && !/\.(parquet|jsonl?|ndjson)(\.(gz|zst|bz2|xz))?$/i.test(to.shown) && !target.format) {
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
  return isJsonLines ? jsonColumns(source, false) : undefined;
}

export function targetTable({ into }: Options, sourceTable: TableName | undefined): string {
  const table = into ? parseTableName(into, '--into', true) : sourceTable;
  if (!table) throw usageError('The target table has no name', 'Give one with --into');
  return showTable(table);
}

/** The positions of `--key`. Each name is the target's, or else the source's. */
export function keyPositions(key: string[] | undefined, source: Column[], renamed: Column[]): number[] {
  if (!key) return [];
  const named = new Map(renamed.map((column, position) => [column, position]));
  for (const [position, column] of source.entries()) if (!findNamed(renamed, column.name)) named.set(column, position);
  try {
    return selectColumns([...named.keys()], key).map((column) => named.get(column) as number);
  } catch {
    const names = renamed.map(({ name }) => name).join(', ');
    throw usageError(`--key ${key.join(',')} must name compared columns, each once`, `The columns are ${names}`);
  }
}
