import type { Column, ColumnType } from '../../core/columns.js';
import { STANDARD, standardLiteral, type TargetDialect } from '../../database/sql/dialect.js';
import { nameList, quoteName, quoteText } from '../../database/sql/quoting.js';
import { withSpareScale } from '../../values/widening.js';
import { laidOutBy, layOut } from './design/arrangement.js';
import { formOf } from './design/definition.js';
import { declare, MAX_VARCHAR, needsExtent, parseType } from './types.js';
import { canWiden, widths } from './widths.js';

const SOME_VALUE: Partial<Record<ColumnType['kind'], string>> = {
  boolean: 'false',
  binary: '00',
  uuid: '00000000-0000-0000-0000-000000000000',
  date: '2000-01-01',
  time: '00:00:00',
  timetz: '00:00:00+00',
  timestamp: '2000-01-01 00:00:00',
  timestamptz: '2000-01-01 00:00:00+00',
};

export const dialect: TargetDialect = {
  ...STANDARD,
  name: 'Vertica',
  maxNameBytes: 128,
  ignoresCase: true,
  dropsByCascade: true,
  keepsSubqueryOrder: false,
  chunksStartTogether: true,
  literal: (text, column) =>
    column.type.kind === 'binary' ? `HEX_TO_BINARY('${text}')` : standardLiteral(text, column),
  selectList: nameList,
  // HASH is never negative. It is believed not to be NULL either, which the vendor does not promise.
  hashBucket: (keys, buckets) => `COALESCE(MOD(HASH(${keys.map(({ sql }) => sql).join(', ')}), ${buckets}), 0)`,
  extent: ({ name }) => [`MAX(OCTET_LENGTH(${quoteName(name)}))`],
  matches: (text, pattern) => `REGEXP_LIKE(${text}, ${quoteText(`^(${pattern})$`)}, 'b')`,
  same: (a, b) => `${a} <=> ${b}`,
  // NaN does not equal itself.
  differ: (pairs) =>
    pairs
      .map(
        ([a, b, { type }]) =>
          `NOT (${a} <=> ${b}${type.kind === 'float' ? ` OR COALESCE(${a} <> ${a} AND ${b} <> ${b}, false)` : ''})`,
      )
      .join(' OR '),
  roomy: (size) => withSpareScale(size, 37),
  canWiden,
  standIn: (column) => dialect.literal(SOME_VALUE[column.type.kind] ?? '0', column),
  laidOutBy,
  layOut,
  parseType,
  needsExtent,
  declare,
  widths,
  formOf,
  enforcedKey: ' ENABLED',
};

/** Which spelling stands for a group may differ between executions, so where a locale holds two equal, they hash alike. */
export const dialectUnder = (locale: () => string | undefined): TargetDialect => ({
  ...dialect,
  hashBucket(keys, buckets) {
    const isLoose = ({ type }: Column) =>
      locale() !== undefined && type.kind === 'text' && Number(type.maxBytes) <= MAX_VARCHAR;
    const collated = keys.map((key) => (isLoose(key.column) ? { ...key, sql: `COLLATION(${key.sql})` } : key));
    return dialect.hashBucket(collated, buckets);
  },
});
