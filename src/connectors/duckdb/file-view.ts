// What the readers of Parquet and of JSON Lines have in common.
import type { Column } from '../../core/columns.js';
import { MAX_COLUMNS } from '../../csv/errors.js';
import { quoteText } from '../../database/sql/quoting.js';
import { badFile } from '../../files/disk.js';
import type { FileOptions } from '../../files/options.js';
import { RANK } from '../../spi/plan.js';
import type { DuckSession } from './session.js';

export interface DataFile {
  path: string;
  shown: string;
  /** Of its rows, where those of a newer day must win. The view then has it as its hidden `RANK` column. */
  rank?: number | undefined;
  /** Its number, where each row must tell its file. The view then has it as its hidden `FILE_NUMBER` column. */
  number?: number | undefined;
}

export const FILE_NUMBER: Column = { ...RANK, name: 'bulkhaul_file' };

/** The files' rows as one query. */
export interface FilesView {
  sql: string;
  /** The query may have more, which the user does not see. */
  columns: Column[];
  /** A hidden column on which a range reads only its own rows. */
  position?: Column | undefined;
  /** By a column's name, the hidden column that has its values as the file spells them. */
  spellings?: Map<string, string>;
  /** Of the longest record, where DuckDB must hold it whole. */
  recordBytes?: number;
}

export interface ViewSetting {
  session: DuckSession;
  /** For this view's own files. */
  folder: string;
  options: FileOptions;
  signal: AbortSignal;
}

export type MakeView = (files: DataFile[], setting: ViewSetting) => Promise<FilesView>;

/** DuckDB takes every path for a glob. */
export const literalPath = (path: string) => quoteText(path.replace(/[*?[]/g, '[$&]'));

export const readParquet = (paths: string[]) =>
  `read_parquet([${paths.map(literalPath).join(', ')}], hive_partitioning = false)`;

/** The names of a view's columns. DuckDB would rename those that it cannot tell apart. */
export class ColumnNames {
  private readonly byFolded = new Map<string, string>();

  add(name: string, place: string): void {
    const twin = this.byFolded.get(name.toLowerCase());
    if (twin === name) return;
    if (twin) throw badFile(place, `"${name}" and "${twin}" differ only in case`, 'Rename one of them');
    if (name === '' || name.includes('\0'))
      throw badFile(place, "a column's name is empty or holds NUL", 'Rename that column');
    if (this.byFolded.size === MAX_COLUMNS)
      throw badFile(place, 'there are more than 1,600 columns', 'Nest some of them, or leave them out of the file');
    this.byFolded.set(name.toLowerCase(), name);
  }

  unused(name: string): string {
    return this.byFolded.has(name) ? this.unused(`_${name}`) : name;
  }
}

/** Its binary is an optional dependency of its own. */
export const DUCKDB = '@duckdb/node-api';
