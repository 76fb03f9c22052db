import { requireColumn, unquote } from '../../../core/column-names.js';
import { type Column, findNamed, integerType } from '../../../core/columns.js';
import { usageError } from '../../../core/errors.js';
import type { Chunk } from '../../../spi/plan.js';
import { type Selection, select } from '../../sql/selection.js';
import { fragment, splitList, unstableWord } from '../../sql/user-sql.js';

/** What the catalogue says about how a table is stored. */
export interface Storage {
  /** The columns on which a range reads only its own rows, best first. */
  pruning: string[];
  /** A chunk of whole partitions skips the others' storage, and makes containers only in its own where it is loaded. */
  partitionKey?: SplitKey | undefined;
  /** On a row store, the columns that lead an index. */
  indexed?: string[];
  /** A hidden column that follows the order of storage. It holds still only within a snapshot. */
  position?: Column | undefined;
  /** To read all rows by it costs the server less than through any index. */
  positionIsCheapest?: boolean;
  /** Columns that spread rows evenly, where hash chunks are worth a scan each. Empty for "any". */
  hashKey?: string[];
  /** Why no snapshot covers the table. */
  unpinnable?: string | undefined;
  /** A clause that reads about so many of the table's pages, and the share of them that this is. */
  samplePages?(wanted: number): { clause: string; share: number };
}

/** A column or expression to split by. */
export interface SplitKey {
  shown: string;
  sql: string;
  /** Its type, under the name `split_key`. */
  column: Column;
}

/** What splitting may ask of a source. */
export interface Survey {
  selection: Selection;
  storage: Storage | undefined;
  /** The rows of a subquery with these columns, in canonical text, ordered by the first. */
  sorted(query: string, columns: Column[]): AsyncIterable<(string | null)[]>;
  /** How many rows the selection has, roughly. */
  rows(): Promise<number>;
}

export const KEY = 'split_key';

/** Enough rows, and enough pages, to judge a chunk's size to within a tenth or so. */
const ROWS_PER_CHUNK = 200;
const PAGES_PER_CHUNK = 250;
const MIN_ROWS = 8000;
const MAX_ROWS = 400_000;

export function sampleRows(chunks: number): number {
  return Math.min(Math.max(ROWS_PER_CHUNK * chunks, MIN_ROWS), MAX_ROWS);
}

/** A query for an expression's value in a random sample of the rows, and the share of them that it takes. */
export async function sampleOf(survey: Survey, expression: string, chunks: number) {
  const { selection, storage } = survey;
  const list = `${expression} AS ${selection.dialect.quote(KEY)}`;
  const share = Math.min(sampleRows(chunks) / (await survey.rows()), 1);
  if (share === 1) return { query: select(selection, list), share };
  // A condition's rows may lie on few pages, which a sample of pages would miss.
  const whole = !selection.query && !selection.where && !selection.filter;
  const pages = whole ? storage?.samplePages?.(PAGES_PER_CHUNK * Math.max(chunks, 8)) : undefined;
  const from = pages ? `${selection.from} ${pages.clause}` : selection.from;
  const ofPages = Math.min(share / (pages?.share ?? 1), 1);
  const query = select({ ...selection, from }, list, `${selection.dialect.random} < ${ofPages.toFixed(12)}`);
  return { query, share: ofPages * (pages?.share ?? 1) };
}

export function columnKey(column: Column, { dialect }: Selection): SplitKey {
  return {
    shown: column.name,
    sql: dialect.exact?.(column) ?? dialect.quote(column.name),
    column: { ...column, name: KEY },
  };
}

export function isRangeable({ type: { kind } }: Column): boolean {
  return ['integer', 'decimal', 'float', 'date', 'timestamp', 'timestamptz'].includes(kind);
}

/** Reads a list of columns and expressions. The source itself tells the type of an expression. */
export async function parseKeys(
  items: string[],
  selection: Selection,
  describe: (query: string) => Promise<Column[]>,
  flag: string,
): Promise<SplitKey[]> {
  const { columns, dialect } = selection;
  const keys: SplitKey[] = [];
  for (const item of items.flatMap((given) => (findNamed(columns, given) ? [given] : splitList(given, dialect)))) {
    if (findNamed(columns, item) || /^(\w*|"([^"]|"")*")$/.test(item)) {
      keys.push(columnKey(findNamed(columns, item) ?? requireColumn(columns, unquote(item), flag), selection));
      continue;
    }
    const word = unstableWord(item, dialect);
    if (word) throw usageError(`${flag} uses ${word}, so a row could fall into two chunks or none`);
    const sql = `(${fragment(item, flag, dialect)})`;
    const [column] = await describe(select(selection, `${sql} AS ${dialect.quote(KEY)}`));
    keys.push({ shown: item, sql, column: column as Column });
  }
  return keys;
}

export function onlyKey(keys: SplitKey[], kind: string): SplitKey {
  const [key] = keys;
  if (!key || keys.length > 1) throw usageError(`--split ${kind} takes one key`, 'Name one, or use --split hash');
  return key;
}

const integer = (name: string): Column => ({ name, type: integerType(64), nullable: false });
export const ROW_COUNT = integer('row_count');

/** `measured`: whether the chunks' sizes are worth one more pass over the source. */
export async function hashChunks(survey: Survey, keys: SplitKey[], count: number, measured: boolean): Promise<Chunk[]> {
  const { dialect } = survey.selection;
  const bucket = dialect.hashBucket(keys, count);
  const chunks: Chunk[] = Array.from({ length: count }, (_, index) => ({ index, predicate: `${bucket} = ${index}` }));
  if (!measured) return chunks;
  const { query, share } = await sampleOf(survey, bucket, count);
  const counts = `SELECT ${dialect.quote(KEY)}, COUNT(*) AS ${dialect.quote(ROW_COUNT.name)} FROM (${query}) AS sampled GROUP BY 1`;
  const sizes = new Map<number, number>();
  for await (const [index, rows] of survey.sorted(counts, [integer(KEY), ROW_COUNT])) {
    sizes.set(Number(index), Number(rows));
  }
  return chunks.map((chunk) => ({ ...chunk, rows: Math.round((sizes.get(chunk.index) ?? 0) / share) }));
}
