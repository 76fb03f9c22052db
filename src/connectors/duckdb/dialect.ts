import type { TargetDialect } from '../../statements/dialect.js';
import { quoteName } from '../../statements/quoting.js';
import { lineExpression } from './lines.js';
import { declare, needsExtent, parseType } from './types.js';

export const dialect: TargetDialect = {
  name: 'DuckDB',
  maxNameBytes: Infinity,
  ignoresCase: true,
  keepsSubqueryOrder: true,
  selectList: lineExpression,
  hashBucket: (keys, buckets) => `hash(${keys.join(', ')}) % ${buckets}`,
  extent: ({ name, type }) => [
    type.kind === 'binary'
      ? `max(octet_length(${quoteName(name)}))`
      : `max(strlen(CAST(${quoteName(name)} AS VARCHAR)))`,
  ],
  parseType,
  needsExtent,
  declare,
};
