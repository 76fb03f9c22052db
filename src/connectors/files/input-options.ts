import { basename } from 'node:path';
import { usageError } from '../../core/errors.js';
import { type Options, refuseOptions } from '../../core/options.js';

/** Refuses the options that only a database can act on. */
export function refuseTableOptions(options: Options): void {
  refuseOptions(options, ['table'], 'on a file source', 'To name the target table, use --into');
  refuseOptions(options, ['sql', 'where'], 'on a file source', 'Load the file into DuckDB, and select from there');
  refuseOptions(options, ['splitBy', 'chunks'], 'on a file source, which is read in one pass');
  if (options.split !== 'auto' && options.split !== 'none') {
    throw usageError(`A file cannot be split by ${options.split}`, 'Leave --split out');
  }
  refuseOptions(options, ['lookback', 'cursorFrom', 'fullReload'], 'on a file source, which is always read whole');
}

/** The default for `--into`. */
export function tableNameOf(path: string): string {
  return basename(path).replace(/(\.(csv|tsv|txt|json|jsonl|ndjson))?(\.gz)?$/i, '');
}
