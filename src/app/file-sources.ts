import { CsvSource } from '../connectors/files/csv-source.js';
import { DocumentSource } from '../connectors/files/document-source.js';
import { FileSet } from '../connectors/files/file-set.js';
import { isSegmentFolder } from '../connectors/files/segment-folder.js';
import { SegmentSource } from '../connectors/files/segment-source.js';
import type { Source } from '../core/connector.js';
import { CSV_OPTIONS, type Options, refuseOptions } from '../core/options.js';

async function openDataFiles(format: 'parquet' | 'jsonl', files: FileSet, options: Options, signal: AbortSignal) {
  refuseOptions(options, ['table'], 'on a file source', 'To name the target table, use --into');
  refuseOptions(options, ['sql'], 'on a file source', 'Use --where and --columns');
  refuseOptions(options, [...CSV_OPTIONS, 'encoding'], `on ${format === 'jsonl' ? 'JSON Lines' : 'Parquet'}`);
  const paths = (await files.list()).map(({ stored, shown }) => ({ path: stored.name, shown }));
  const duckdb = await import('../connectors/duckdb/data-files.js');
  const source = await duckdb.openDataFiles(format, paths, files.table, options, signal);
  const [split, close] = [source.split.bind(source), source.close.bind(source)];
  source.split = async (shape, load) => {
    const reading = await split(shape, load);
    return { ...reading, warnings: [...files.warnings, ...reading.warnings] };
  };
  source.close = () => close().finally(() => files.close());
  return source;
}

/** Picks the reader for a file, a glob, a folder or standard input. */
export async function openFiles(path: string, options: Options, signal: AbortSignal): Promise<Source> {
  if (await isSegmentFolder(path)) return new SegmentSource(path, options, signal);
  const files = new FileSet(path, options, signal);
  try {
    if (options.flex) return new DocumentSource(files, options, signal);
    const format = await files.format();
    if (format === 'csv' || format === 'tsv') return new CsvSource(files, options, signal);
    return await openDataFiles(format, files, options, signal);
  } catch (error) {
    await files.close();
    throw error;
  }
}
