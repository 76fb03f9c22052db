import type { Column } from '../../core/columns.js';
import { STANDARD, standardLiteral, type TargetDialect } from '../../database/sql/dialect.js';
import { quoteName, quoteText } from '../../database/sql/quoting.js';
import { declare, parseType } from './types.js';

/** COPY's own text is canonical for every type but these. */
function canonical({ name, type, declared }: Column): string {
  const column = quoteName(name);
  if (type.kind === 'boolean') return `${column}::text`;
  if (type.kind === 'binary') return `encode(${column}, 'hex')`;
  return declared === 'money' ? `${column}::numeric` : column;
}

export const dialect: TargetDialect = {
  ...STANDARD,
  overriding: 'OVERRIDING SYSTEM VALUE',
  name: 'PostgreSQL',
  maxNameBytes: 63,
  ignoresCase: false,
  keepsSubqueryOrder: true,
  literal: (text, column) => standardLiteral(column.type.kind === 'binary' ? `\\x${text}` : text, column),
  selectList: (columns) => columns.map(canonical).join(', '),
  // An array is hashed by its type's own function, which agrees with its equality. Not every type has one.
  // The mask drops the sign without abs(), which can overflow.
  hashBucket(keys, buckets) {
    const hashes = keys.map(({ sql, column: { type, declared } }, at) => {
      const asText = type.kind === 'json' || type.kind === 'other' || declared === 'money';
      const hash = `hash_array(ARRAY[${asText ? `lower(${sql}::text)` : sql}])`;
      return at === 0 ? hash : `${2 * at + 1}::bigint * ${hash}`;
    });
    return `((${hashes.join(' + ')}) & 2147483647) % ${buckets}`;
  },
  extent(column) {
    const name = quoteName(column.name);
    if (column.type.kind === 'binary') return [`max(octet_length(${name}))`];
    const bytes = `max(octet_length(convert_to(concat(${canonical(column)}), 'UTF8')))`;
    if (column.type.kind !== 'decimal') return [bytes];
    const number = canonical(column);
    const digits = `CASE WHEN ${number}::text ~ '[NI]' THEN 'NaN'::numeric ELSE length(trunc(abs(${number}))::text) END`;
    return [bytes, `max(${digits})`, `max(scale(${number}))`];
  },
  longestLabel: ({ custom, declared = '' }) =>
    custom
      ? `SELECT max(octet_length(convert_to(enumlabel::text, 'UTF8'))) FROM pg_enum
        WHERE format_type(enumtypid, NULL) = ${quoteText(declared)}`
      : undefined,
  matches: (text, pattern) => `${text} ~ ${quoteText(`^(${pattern})$`)}`,
  // IS NOT DISTINCT FROM would compare every pair of rows.
  same: (a, b) => `ARRAY[${a}] = ARRAY[${b}]`,
  // Equality would pass over 1.0 and 1.00, or a day and 24 hours, and not every type has it.
  differ: (pairs) =>
    `ROW(${pairs.map(([a]) => a).join(', ')})::text <> ROW(${pairs.map(([, b]) => b).join(', ')})::text COLLATE "C"`,
  roomy: () => ({ kind: 'decimal' }),
  comparable: ({ name, type }) => quoteName(name) + (type.kind === 'json' || type.kind === 'other' ? '::text' : ''),
  parseType,
  needsExtent: () => false,
  declare,
};
