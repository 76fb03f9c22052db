// A raw table holds every version of every file as text. The typed table is merged from the rows that win.
import type { Column } from '../../core/columns.js';
import { type BulkhaulError, targetError } from '../../core/errors.js';

import type { Dialect } from './dialect.js';

const TIMESTAMP = { kind: 'timestamp', precision: 6 } as const;

/** What a raw table knows of each record. A safe name never starts with an underscore, so none can clash. */
export const RAW_COLUMNS: Column[] = [
  { name: '_file_name', nullable: false, type: { kind: 'text', maxChars: 2000 } },
  { name: '_file_date', nullable: false, type: TIMESTAMP },
  { name: '_row_number', nullable: false, type: { kind: 'integer', min: '1', max: String(Number.MAX_SAFE_INTEGER) } },
  { name: '_loaded_at', nullable: false, type: TIMESTAMP },
];

export function lacksRawColumns(table: string): BulkhaulError {
  const names = RAW_COLUMNS.map(({ name }) => name).join(', ');
  return targetError(
    'column_refused',
    `${table} is not a raw table, which has the columns ${names}`,
    'Give --raw-table a new name',
  );
}

const LETTERS: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', þ: 'th', ð: 'd', ı: 'i' };
/** The least that a target allows, less room for a suffix. */
const MAX_BYTES = 56;

/** Lower case, without accents, and with one underscore for anything but letters and digits. */
export function safeName(name: string): string {
  const plain = name
    .toLowerCase()
    .normalize('NFKD')
    .replace(/(?<=[a-z])\p{M}+/gu, '')
    .normalize('NFC');
  const words = plain.replace(/[ßæœøłđþðı]/g, (letter) => String(LETTERS[letter])).match(/[\p{L}\p{M}\d]+/gu) ?? [];
  const safe = words.join('_').replace(/^(?=\d)/, 'c_') || 'column';
  return safe.slice(0, new TextEncoder().encodeInto(safe, new Uint8Array(MAX_BYTES)).read);
}

/** Names that come out alike are numbered in the order of their own spelling, so that a file's order does not matter. */
export function safeNames(names: string[]): string[] {
  const wanted = new Set(names.map(safeName));
  const given = new Map<string, string>();
  const taken = new Set<string>();
  const isSafe = (name: string) => Number(safeName(name) === name);
  for (const name of names.toSorted((a, b) => isSafe(b) - isSafe(a) || (a < b ? -1 : 1))) {
    const base = safeName(name);
    let safe = base;
    for (let number = 2; taken.has(safe) || (safe !== base && wanted.has(safe)); number++) safe = `${base}_${number}`;
    taken.add(safe);
    given.set(name, safe);
  }
  return names.map((name) => String(given.get(name)));
}

/** Names as the raw table spells them. `meta` are those of RAW_COLUMNS, in their order. */
interface RawTable {
  quoted: string;
  columns: string[];
  key: string[];
  meta: string[];
  /** Files whose latest version has no rows, and when it was loaded, both as SQL literals. */
  emptied?: { file: string; at: string }[];
}

/** The order in which the rows `r` of one key win. The length puts part_10 after part_9. */
export function newestFirst(meta: string[], { quote }: Pick<Dialect, 'quote'>): string {
  const [file, date, row] = meta.map((name) => `r.${quote(name)}`);
  return [date, `LENGTH(${file})`, file, row].map((part) => `${part} DESC`).join(', ');
}

/**
 * For each key, its last row in the latest file, among the files' latest versions. The load time that it gives is the
 * last at which any file with that key was loaded, since a corrected file may also hand a key back to an older one.
 */
export function winningRows(
  { quoted, columns, key, meta, emptied = [] }: RawTable,
  { quote }: Pick<Dialect, 'quote'>,
): string {
  const [file, , , loaded] = meta.map(quote);
  const own = (names: string[]) => names.map((name) => `r.${quote(name)}`).join(', ');
  const kept = [...columns, ...meta.slice(0, 3)];
  const current = `CASE WHEN r.${loaded} = f.latest THEN 1 ELSE 0 END`;
  const cases = emptied.map((each) => `WHEN ${file} = ${each.file} THEN ${each.at}`);
  const latest = cases.length > 0 ? `CASE ${cases.join(' ')} ELSE MAX(${loaded}) END` : `MAX(${loaded})`;

  return `SELECT ${kept.map(quote).join(', ')}, ${loaded} FROM (
  SELECT ${own(kept)},
    MAX(f.latest) OVER (PARTITION BY ${own(key)}) AS ${loaded},
    ${current} AS bulkhaul_current,
    ROW_NUMBER() OVER (PARTITION BY ${own(key)} ORDER BY ${current} DESC, ${newestFirst(meta, { quote })}) AS bulkhaul_place
  FROM ${quoted} AS r
  JOIN (SELECT ${file}, ${latest} AS latest FROM ${quoted} GROUP BY ${file}) AS f ON f.${file} = r.${file}
) AS ranked WHERE bulkhaul_place = 1 AND bulkhaul_current = 1`;
}
