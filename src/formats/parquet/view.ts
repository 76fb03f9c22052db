import {
  ColumnNames,
  type DataFile,
  FILE_NUMBER,
  type FilesView,
  readParquet,
  type ViewSetting,
} from '../../connectors/duckdb/file-view.js';
import { parseType } from '../../connectors/duckdb/types.js';
import { type Column, integerFits, integerType, standardSize } from '../../core/columns.js';
import { quoteName, quoteText } from '../../database/sql/quoting.js';
import { badFile } from '../../files/disk.js';
import { RANK } from '../../spi/plan.js';
import { timestampOf } from './int96.js';
import { inspectParquet, type ParquetColumn } from './schema.js';

/** Files whose columns and rank are the same. */
interface Group {
  shown: string;
  rank: number | undefined;
  paths: string[];
  /** Of its files, where they have them. */
  numbers: number[];
  columns: Map<string, ParquetColumn>;
}

/** A type that holds every value of both. */
function commonType(first: string, second: string): string | undefined {
  if (first === second) return first;
  if (String([first, second].sort()) === 'TIMESTAMP,TIMESTAMP_NS') return 'TIMESTAMP_NS';
  const [a, b] = [parseType(first), parseType(second)];
  if (a.kind === 'integer' && b.kind === 'integer') {
    if (integerFits(a, b)) return second;
    if (integerFits(b, a)) return first;
  }
  const [x, y] = [a, b].map((type) => (type.kind === 'integer' || type.kind === 'decimal') && standardSize(type));
  if (!x || !y) return undefined;
  const scale = Math.max(x.scale, y.scale);
  const precision = Math.max(x.precision - x.scale, y.precision - y.scale) + scale;
  return precision <= 38 ? `DECIMAL(${precision},${scale})` : undefined;
}

function unify(name: string, groups: Group[]): Column {
  const unsupported = (declared: string | undefined, why: string, remedy: string): Column => ({
    name,
    nullable: true,
    declared: declared ?? 'VARCHAR',
    type: { kind: 'unsupported', remedy: `${why}. ${remedy}` },
  });
  let common: { declared: string; shown: string } | undefined;
  for (const { shown, columns } of groups) {
    const { declared, loss } = columns.get(name) ?? {};
    if (loss)
      return unsupported(
        declared,
        `In ${shown} it holds ${loss}, which DuckDB does not read exactly`,
        'Write it as text',
      );
    if (!declared) continue;
    if (parseType(declared).kind === 'unsupported')
      return unsupported(declared, `In ${shown} it is ${declared}`, 'Write it as text');
    const both = commonType(common?.declared ?? declared, declared);
    if (!both) {
      const why = `It is ${common?.declared} in ${common?.shown} but ${declared} in ${shown}`;
      return unsupported(declared, why, 'Load the files separately');
    }
    if (both !== common?.declared) common = { declared: both, shown };
  }
  const declared = common?.declared ?? 'VARCHAR';
  return { name, nullable: true, declared, type: parseType(declared) };
}

function refuseMissing(names: string[], groups: Group[]): void {
  for (const { shown, columns } of groups) {
    const name = names.find((each) => !columns.has(each));
    if (name === undefined) continue;
    const other = groups.find((group) => group.columns.has(name))?.shown;
    throw badFile(
      shown,
      `it lacks the column "${name}" of ${other}`,
      'To fill it with NULL, give --allow-missing-columns',
    );
  }
}

export async function parquetView(
  files: DataFile[],
  { session, folder, options, signal }: ViewSetting,
): Promise<FilesView> {
  const allowMissing = !!options.allowMissingColumns;
  const taken = new ColumnNames();
  const bySchema = new Map<string, Group>();
  for (const file of files) {
    const { path, columns } = await inspectParquet(session, file, folder, signal);
    for (const { name } of columns) taken.add(name, file.shown);
    // A column of that name hides the one by which DuckDB tells files apart.
    const apart = columns.some(({ name }) => name.toLowerCase() === 'file_index') ? file.number : undefined;
    const schema = JSON.stringify([columns, file.rank, apart]);
    const byName = new Map(columns.map((column) => [column.name, column]));
    const group = bySchema.get(schema) ?? {
      shown: file.shown,
      rank: file.rank,
      paths: [],
      numbers: [],
      columns: byName,
    };
    bySchema.set(schema, group);
    group.paths.push(path);
    if (file.number !== undefined) group.numbers.push(file.number);
  }
  const groups = [...bySchema.values()];
  const names = [...new Set(groups.flatMap(({ columns }) => [...columns.keys()]))];
  if (!allowMissing) refuseMissing(names, groups);
  const columns = names.map((name) => unify(name, groups));

  // DuckDB adds these two to every file, unless the file has a column of that name.
  const counter = files.length === 1 ? 'file_row_number' : 'file_index';
  const counts = groups.length === 1 && taken.unused(counter) === counter;
  const selects = groups.map((group) => {
    const list = columns.map(({ name, declared, type }) => {
      // It is reached only by a condition that names the column.
      if (type.kind === 'unsupported')
        return `CAST(error(${quoteText(type.remedy)}) AS ${declared}) AS ${quoteName(name)}`;
      const own = group.columns.get(name);
      const value = own?.asBytes ? timestampOf(quoteName(name)) : own?.declared ? quoteName(name) : 'NULL';
      return `CAST(${value} AS ${declared}) AS ${quoteName(name)}`;
    });
    if (counts) list.push(counter);
    if (group.rank !== undefined) list.push(`CAST(${group.rank} AS BIGINT) AS ${RANK.name}`);
    const number = group.numbers.length > 1 ? `[${group.numbers}][CAST(file_index AS BIGINT) + 1]` : group.numbers[0];
    if (number !== undefined) list.push(`CAST(${number} AS BIGINT) AS ${FILE_NUMBER.name}`);
    return `SELECT ${list.join(', ')} FROM ${readParquet(group.paths)}`;
  });
  return {
    sql: selects.join(' UNION ALL '),
    columns,
    position: counts ? { name: counter, type: integerType(64), nullable: false, declared: 'BIGINT' } : undefined,
  };
}
