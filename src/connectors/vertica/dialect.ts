import { STANDARD, standardLiteral, type TargetDialect } from '../../statements/dialect.js';
import { nameList, quoteName } from '../../statements/quoting.js';
import { declare, needsExtent, parseType } from './types.js';

export const dialect: TargetDialect = {
  ...STANDARD,
  name: 'Vertica',
  maxNameBytes: 128,
  ignoresCase: true,
  keepsSubqueryOrder: false,
  chunksStartTogether: true,
  literal: (text, column) =>
    column.type.kind === 'binary' ? `HEX_TO_BINARY('${text}')` : standardLiteral(text, column),
  selectList: nameList,
  // HASH is never negative. It is believed not to be NULL either, which the vendor does not promise.
  hashBucket: (keys, buckets) => `COALESCE(MOD(HASH(${keys.map(({ sql }) => sql).join(', ')}), ${buckets}), 0)`,
  extent: ({ name }) => [`MAX(OCTET_LENGTH(${quoteName(name)}))`],
  same: (a, b) => `${a} <=> ${b}`,
  parseType,
  needsExtent,
  declare,
};
