import type { Column } from '../../core/columns.js';
import { STANDARD, standardLiteral, type TargetDialect } from '../../statements/dialect.js';
import { quoteName } from '../../statements/quoting.js';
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
  name: 'PostgreSQL',
  maxNameBytes: 63,
  ignoresCase: false,
  keepsSubqueryOrder: true,
  literal: (text, column) => standardLiteral(column.type.kind === 'binary' ? `\\x${text}` : text, column),
  selectList: (columns) => columns.map(canonical).join(', '),
  // Every type has a text form, but not every type a hash. The mask drops the sign without abs(), which can overflow.
  hashBucket: (keys, buckets) => `(hashtext(ROW(${keys.join(', ')})::text) & 2147483647) % ${buckets}`,
  extent(column) {
    const name = quoteName(column.name);
    if (column.type.kind === 'binary') return [`max(octet_length(${name}))`];
    const bytes = `max(octet_length(concat(${canonical(column)})))`;
    if (column.type.kind !== 'decimal') return [bytes];
    const number = canonical(column);
    const digits = `CASE WHEN ${number}::text ~ '[NI]' THEN 'NaN'::numeric ELSE length(trunc(abs(${number}))::text) END`;
    return [bytes, `max(${digits})`, `max(scale(${number}))`];
  },
  parseType,
  needsExtent: () => false,
  declare,
};
