import { type Column, standardSize } from '../../core/columns.js';
import { STANDARD, type TargetDialect } from '../../database/sql/dialect.js';
import { quoteName } from '../../database/sql/quoting.js';
import { withSpareScale } from '../../values/widening.js';
import { declare, floatSpelling, needsExtent, parseType } from './types.js';

const ESCAPES: Record<string, string> = {
  "'": "''",
  '\\': '\\\\',
  '\0': '\\x00',
  '\t': '\\t',
  '\n': '\\n',
  '\r': '\\r',
};

/** In Snowflake's strings a backslash always starts an escape. */
export function quoteString(text: string): string {
  return `'${text.replace(/['\\\0\t\n\r]/g, (character) => ESCAPES[character] as string)}'`;
}

export const RESERVED_COLUMNS = [
  'CURRENT_DATE',
  'CURRENT_TIME',
  'CURRENT_TIMESTAMP',
  'CURRENT_USER',
  'LOCALTIME',
  'LOCALTIMESTAMP',
];

const CLOCK = 'HH24:MI:SS.FF9';

/** The driver would round floats and times, so the server spells them out. */
function asText({ name, type }: Column): string {
  const value = quoteName(name);
  switch (type.kind) {
    case 'float':
      // 17 digits tell any two floats apart, but such a format has no spelling for NaN or the infinities.
      return `IFF(ABS(${value}) < 'inf'::FLOAT, TO_VARCHAR(${value}, 'S0.${'0'.repeat(16)}EE'), TO_VARCHAR(${value}))`;
    case 'binary':
      return `HEX_ENCODE(${value}, 0)`;
    case 'date':
      return `TO_VARCHAR(${value}, 'YYYY-MM-DD')`;
    case 'time':
      return `TO_VARCHAR(${value}, '${CLOCK}')`;
    case 'timestamp':
      return `TO_VARCHAR(${value}, 'YYYY-MM-DD ${CLOCK}')`;
    case 'timestamptz':
      return `TO_VARCHAR(CONVERT_TIMEZONE('UTC', ${value}), 'YYYY-MM-DD ${CLOCK}')`;
    default:
      return `TO_VARCHAR(${value})`;
  }
}

function literal(text: string, { type, declared }: Column): string {
  if (type.kind === 'boolean' || type.kind === 'integer') return text;
  if (type.kind === 'binary') return `TO_BINARY('${text}', 'HEX')`;
  if (type.kind === 'text' || type.kind === 'other') return quoteString(text);
  return `CAST(${quoteString(type.kind === 'float' ? floatSpelling(text) : text)} AS ${declared ?? declare(type)})`;
}

export const dialect: TargetDialect = {
  ...STANDARD,
  name: 'Snowflake',
  maxNameBytes: 255,
  ignoresCase: false,
  foldsUp: true,
  renamesAcrossSchemas: true,
  reservedColumns: RESERVED_COLUMNS,
  keepsSubqueryOrder: false,
  tokens:
    /(?:--|\/\/)[^\n\r]*|\/\*[\s\S]*?\*\/|'(?:[^'\\]|\\[\s\S]|'')*'|"[^"]*(?:""[^"]*)*"|\$\$[\s\S]*?\$\$|[\p{L}\d_][\p{L}\d_$]*|\S/gu,
  random: 'UNIFORM(0::FLOAT, 1::FLOAT, RANDOM())',
  string: quoteString,
  literal,
  selectList: (columns) => columns.map(asText).join(', '),
  hashBucket: (keys, buckets) => `ABS(MOD(HASH(${keys.map(({ sql }) => sql).join(', ')}), ${buckets}))`,
  extent: ({ name, type }) => [
    `MAX(OCTET_LENGTH(${type.kind === 'binary' ? quoteName(name) : `TO_VARCHAR(${quoteName(name)})`}))`,
  ],
  matches: (text, pattern) => `REGEXP_LIKE(${text}, ${quoteString(pattern)})`,
  same: (a, b) => `${a} IS NOT DISTINCT FROM ${b}`,
  differ: (pairs) =>
    pairs
      .map(([a, b, { type }]) =>
        [a, b].map((value) => (type.kind === 'text' ? `${value} COLLATE 'utf8'` : value)).join(' IS DISTINCT FROM '),
      )
      .join(' OR '),
  roomy: (size) => withSpareScale(size, 38),
  // ALTER changes neither the kind of a type, nor a scale, nor a BINARY's length.
  canWiden: (from, to) =>
    from.kind === 'text' ||
    ((from.kind === 'integer' || from.kind === 'decimal') &&
      (to.kind === 'integer' || to.kind === 'decimal') &&
      standardSize(from)?.scale === standardSize(to)?.scale),
  parseType,
  needsExtent,
  declare,
};
