// The MERGE that users run by themselves. A cast rounds and cuts in silence, so each text is looked at first.
import type { ClockType, Column, ColumnType } from '../../core/columns.js';
import type { TableName } from '../../spi/plan.js';
import type { TargetDialect } from './dialect.js';
import { nameList, quoteName, quoteTable } from './quoting.js';
import { newestFirst, winningRows } from './raw.js';

const DAY = '[0-9]{4}-[0-9]{2}-[0-9]{2}';

/** The digits that a float always keeps, and the exponents under which those stay within its range. */
const FLOATS = { 32: [6, '[01]?[0-9]|2[0-7]'], 64: [15, '[01]?[0-9]{1,2}|2[0-8][0-9]'] } as const;

/** Zeros may follow the last place that is kept. */
const fraction = (places: number | undefined) => `([.]${places === undefined ? '[0-9]*' : `[0-9]{0,${places}}0*`})?`;

function decimal(scale: number | undefined): string {
  const withoutWhole = scale === 0 ? '' : `|[.][0-9]{1,${scale ?? ''}}`;
  return `[+-]?([0-9]+${fraction(scale)}${withoutWhole})`;
}

function float(bits: 32 | 64): string {
  const [digits, exponents] = FLOATS[bits];
  const small = `0?[.]0{0,9}[0-9]{1,${digits}}0*`;
  const others = Array.from({ length: digits }, (_, places) => `[0-9]{${digits - places}}${fraction(places)}`);
  return `[+-]?(${[small, ...others].join('|')})([eE][+-]?(${exponents}))?`;
}

function clock({ kind, precision }: ClockType): string {
  const time = `([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]${fraction(precision)})?`;
  const zone = kind.endsWith('tz') ? ' ?(Z|UTC|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)' : '';
  if (kind === 'timestamp') return `${DAY}([T ]${time})?`;
  return (kind === 'timestamptz' ? `${DAY}[T ]` : '') + time + zone;
}

/** The pattern of the texts that a cast keeps exactly, or else fails on. */
function exactSpelling(type: ColumnType): string | undefined {
  if (type.kind === 'integer') return '[+-]?[0-9]+';
  if (type.kind === 'decimal') return decimal(type.size?.scale);
  if (type.kind === 'float') return float(type.bits);
  if (type.kind === 'date') return DAY;
  return 'precision' in type ? clock(type) : undefined;
}

/** A cast to these changes no value. */
const isKept = (type: ColumnType) => ['boolean', 'uuid'].includes(type.kind) || (type.kind === 'json' && !type.parsed);

const hasDecimalComma = ({ notation }: Column) => !!notation && 'decimal' in notation && notation.decimal === ',';

/** Whether the MERGE stops at values that are sound, as this column's files write them. */
export const needsConverting = ({ type, notation }: Column) =>
  !!notation || !(type.kind === 'text' || isKept(type) || exactSpelling(type));

const raw = ({ name }: Column) => `r.${quoteName(name)}`;
const trimmed = (column: Column) => `NULLIF(TRIM(${raw(column)}), '')`;
const cast = (column: Column) => `CAST(${trimmed(column)} AS ${column.declared})`;

/** The conditions under which a value would change. Each is tried only if those before it do not hold. */
function changes(column: Column, dialect: TargetDialect): string[] {
  const { type } = column;
  // Spaces past the end are cut without an error.
  if (type.kind === 'text') return type.maxChars ? [`LENGTH(${raw(column)}) > ${type.maxChars}`] : [];
  if (isKept(type)) return [];
  const text = trimmed(column);

  const spelling = exactSpelling(type);
  if (!spelling) return [`${text} IS NOT NULL`];
  const unlike = `NOT ${dialect.matches(text, spelling)}`;
  // Beside decimal commas, 1.000 is a thousand.
  if (hasDecimalComma(column)) return [`${unlike} OR ${text} LIKE '%.%'`];
  // A longer float is exact if it is printed as it was written.
  if (type.kind === 'float') return [`${unlike} AND CAST(${cast(column)} AS VARCHAR) <> ${text}`];
  // A day that does not exist may be cast to NULL.
  return spelling.startsWith(DAY) ? [unlike, `${text} IS NOT NULL AND ${cast(column)} IS NULL`] : [unlike];
}

/** True, or else it fails. SQL has no way to raise an error, but a failed cast shows the text that it was given. */
function guard(columns: Column[], rowNumber: string, dialect: TargetDialect): string {
  const cases = columns.flatMap((column) => {
    const message = dialect.string(`Column ${column.name} would not keep this value unchanged: `);
    return changes(column, dialect).map((when) => `\n  WHEN ${when} THEN ${message} || ${raw(column)}`);
  });
  // Compared with a constant, a key's guard could be moved ahead of the ranking, and fail at a row that lost.
  return cases.length > 0
    ? `\nWHERE CAST(CASE${cases.join('')}\n  ELSE '1' END AS INTEGER) <= r.${quoteName(rowNumber)}`
    : '';
}

/** `meta` are the raw table's own columns, as it spells them. */
export function mergeFromRaw(
  { table, columns, key }: { table: TableName; columns: Column[]; key: Column[] },
  quoted: string,
  meta: string[],
  dialect: TargetDialect,
): string {
  const namesOf = (some: Column[]) => some.map(({ name }) => name);
  const typed = (column: Column) => (column.type.kind === 'text' ? raw(column) : cast(column));
  const winners = winningRows({ quoted, columns: namesOf(columns), key: namesOf(key), meta }, dialect);
  // 7 and 07 are one key once they have a type.
  const place = `ROW_NUMBER() OVER (PARTITION BY ${key.map(typed).join(', ')} ORDER BY ${newestFirst(meta, dialect)})`;
  const values = columns.map((column) => `${typed(column)} AS ${quoteName(column.name)}`);
  const given = (column: Column) => `s.${quoteName(column.name)}`;
  const settings = columns
    .filter((column) => !key.includes(column))
    .map((column) => `${quoteName(column.name)} = ${given(column)}`);
  return [
    `MERGE INTO ${quoteTable(table)} AS t`,
    `USING (SELECT ${nameList(columns)} FROM (SELECT ${values.join(', ')}, ${place} AS bulkhaul_place`,
    `FROM (${winners}) AS r${guard(columns, String(meta[2]), dialect)}) AS typed WHERE bulkhaul_place = 1) AS s`,
    `ON ${key.map((column) => dialect.same(`t.${quoteName(column.name)}`, given(column))).join(' AND ')}`,
    ...(settings.length > 0 ? [`WHEN MATCHED THEN UPDATE SET ${settings.join(', ')}`] : []),
    `WHEN NOT MATCHED THEN INSERT (${nameList(columns)}) VALUES (${columns.map(given).join(', ')})`,
  ].join('\n');
}
