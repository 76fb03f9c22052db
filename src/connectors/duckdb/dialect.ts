import { type Column, isDated } from '../../core/columns.js';
import { STANDARD, standardLiteral, type TargetDialect } from '../../database/sql/dialect.js';
import { quoteName, quoteText } from '../../database/sql/quoting.js';
import { lineExpression } from './lines.js';
import { declare, moveEra, needsExtent, parseType } from './types.js';

export const dialect: TargetDialect = {
  ...STANDARD,
  noSavepoints: true,
  name: 'DuckDB',
  maxNameBytes: Infinity,
  ignoresCase: true,
  keepsSubqueryOrder: true,
  literal(text, column) {
    if (column.type.kind === 'binary') return `unhex('${text}')`;
    return standardLiteral(isDated(column.type) ? moveEra(text) : text, column);
  },
  selectList: lineExpression,
  // Under NOCASE, two spellings are one value.
  hashBucket: (keys, buckets) =>
    `hash(${keys.map(({ sql, column }) => (column.type.kind === 'text' ? `lower(${sql})` : sql)).join(', ')}) % ${buckets}`,
  extent: ({ name, type }) => [
    type.kind === 'binary'
      ? `max(octet_length(${quoteName(name)}))`
      : `max(strlen(CAST(${quoteName(name)} AS VARCHAR)))`,
  ],
  matches: (text, pattern) => `regexp_full_match(${text}, ${quoteText(pattern)})`,
  same: (a, b) => `${a} IS NOT DISTINCT FROM ${b}`,
  differ(pairs) {
    // Equality would follow a collation, and pass over a day and 24 hours.
    const exactly = (value: string, { type }: Column) =>
      /^(text|json|other|float|interval|timetz)$/.test(type.kind) ? `encode(CAST(${value} AS VARCHAR))` : value;
    return pairs.map(([a, b, column]) => `${exactly(a, column)} IS DISTINCT FROM ${exactly(b, column)}`).join(' OR ');
  },
  keysUpTo: 1_000_000,
  parseType,
  needsExtent,
  declare,
};
